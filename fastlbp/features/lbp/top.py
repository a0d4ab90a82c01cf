"""Local binary patterns on three orthogonal planes."""

import functools
import operator
from typing import Any, Unpack

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.options import switch
from fastlbp._runtime.pool import even_step
from fastlbp.features.descriptors import descriptor
from fastlbp.features.lbp.coders import Codes, PatternCoder, count_codes, new_owners
from fastlbp.features.lbp.histogram import find_patterns, pattern_name
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import NothingToMeasure, Tallied
from fastlbp.parts.scene import Shape
from fastlbp.parts.tiler import Tile, add_up, cut_tiles

# Each plane's name, and the axes that stack such planes: across them, down, and to the right.
_PLANES = {"yx": (0, 1, 2), "zx": (1, 0, 2), "zy": (2, 0, 1)}
_TILE = 16, 128, 256


class _TOP(Tallied):
    dimensions, ndim, empty = (3,), 3, 0

    def __init__(self, points: Any, radius: Any, mapping: Any, normalize: Any, volume: Any) -> None:
        if not switch("volume", volume):
            raise ValueError("lbp_top describes only volumes: leave volume= out")
        if np.ndim(points) or np.ndim(radius):
            raise TypeError("lbp_top takes one number of points and one radius, for all planes")
        self.coder = PatternCoder(*find_patterns(points, radius, mapping))
        self.name, self.least = f"lbp_top with {self.coder.name}", self.coder.side
        self.length, self.reach = len(_PLANES) * self.coder.bins, self.coder.reach
        self.normalize = switch("normalize", normalize)
        self.dtype = np.float64 if normalize else np.int64

    def columns(self, shape: Shape) -> list[str]:
        name, labels = f"lbptop{pattern_name(self.coder.pattern)}", range(self.coder.bins)
        return [f"{name}_{plane}_{label}" for plane in _PLANES for label in labels]

    def tally(self, tile: Tile) -> Array:
        reach = self.reach
        size = tuple(map(even_step, tile.scene.shape, (max(side, 2 * reach) for side in _TILE)))
        tiles = [t for t in cut_tiles(tile, size, (reach, reach)) if min(t.scene.shape) > 2 * reach]
        return add_up(self._count, tiles, (len(_PLANES), self.coder.bins))

    def finish(self, total: Array, shape: Shape) -> Array:
        if not (voxels := total[0].sum()):
            raise NothingToMeasure(
                f"the mask leaves no code: {self.name} needs a voxel whose three squares of side "
                f"{self.least} are inside it"
            )
        return total.ravel() / voxels if self.normalize else total.ravel()

    def _count(self, tile: Tile, counts: Array) -> None:
        """Code each stack of planes as one tall image, and keep the codes of the valid voxels."""
        coder, reach = self.coder, self.coder.reach
        voxels, inside = tile.scene.gray()
        valid = None if inside is None else _valid_voxels((inside != 0).view(np.uint8), reach)
        if inside is not None and voxels.dtype.kind == "f":
            voxels = plain(np.where(inside, voxels, 0))
        for axes, histogram in zip(_PLANES.values(), counts, strict=True):
            count, height, width = voxels.transpose(axes)[reach:-reach].shape
            keep, shaped = new_owners((count * height, width), coder.side, np.uint8)
            shaped[:] = 0
            corners = shaped.reshape(count, height, width)[:, : -2 * reach, : -2 * reach]
            corners[:] = True if valid is None else valid.transpose(axes)
            tall = voxels.transpose(axes)[reach:-reach].reshape(shaped.shape)
            shape = len(tall) - 2 * reach, width - 2 * reach
            codes = Codes(coder.code(tall, None), shape, keep, width)
            count_codes(coder.bins, coder.mapping, codes, None, histogram)


def _valid_voxels(inside: Array, reach: int) -> Array:
    """Say which voxels, ``reach`` or more from the edges, have their three squares inside."""

    def squares_across(normal: int) -> Array:
        flags = inside
        for axis in range(3):
            shifts = np.moveaxis(sliding_window_view(flags, 2 * reach + 1, axis), -1, 0)
            flags = shifts[reach] if axis == normal else functools.reduce(operator.and_, shifts)
        return flags

    return plain(squares_across(0) & squares_across(1) & squares_across(2))


@descriptor(_TOP, transformer="LBPTOP")
def lbp_top(
    image: ImageLike,
    *,
    points: int = 8,
    radius: float | None = None,
    mapping: str | None = None,
    normalize: bool = True,
    volume: bool = True,
    **where: Unpack[Where],
) -> Array:
    """Count local binary patterns on three orthogonal planes of a volume or a video.

    The planes are (row, col), (slice, col) and (slice, row). A voxel counts if its squares in all
    three are inside the volume and the mask. Parts have three axes, and each is described alone.

    Parameters
    ----------
    image : array of shape (slices, rows, cols), or path
        Grey voxels, or the grey frames of a video.
    points : int
        The number of neighbours in each plane.
    radius : float, optional
        The circle's radius, in voxels along every axis. The default is the 3x3 square.
    mapping : {"u2", "ri", "riu2"}, optional
        Label uniform codes (u2), codes up to rotation (ri), or uniform codes up to rotation (riu2).
    normalize : bool
        Make each of the three histograms sum to 1. Otherwise give the counts.
    volume : bool
        Always true; it lets one set of options serve all descriptors of volumes.

    Returns
    -------
    array of shape (3 * labels,), or one such for each part
        Three histograms of float64 shares or int64 counts. A part that has no code is zeros.

    References
    ----------
    Zhao and Pietikainen, "Dynamic texture recognition using local binary patterns with an
    application to facial expressions", IEEE TPAMI 29(6), 2007.

    Examples
    --------
    >>> video = np.random.default_rng(0).integers(0, 256, (10, 48, 64), np.uint8)
    >>> fastlbp.lbp_top(video, mapping="u2", grid=(1, 2, 2)).shape
    (1, 2, 2, 177)
    """
    return describe(_TOP(points, radius, mapping, normalize, volume), image, **where)
