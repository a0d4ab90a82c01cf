"""Hierarchical LBP."""

from typing import Any, Unpack

import numpy as np

from fastlbp._kernels.counting.tally import KEPT_BYTES, PAIRS, PAIRS_PAY_FROM, SINGLES
from fastlbp._kernels.image.pooling import tile_items, tile_pitch
from fastlbp._kernels.lbp.hlbp import hlbp_counts
from fastlbp._runtime.arrays import Array, read_only
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import balanced_step, even_step, run_each, run_ranges
from fastlbp._runtime.scratch import scratch
from fastlbp.features.descriptors import descriptor
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.gray import plain_gray
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import NothingToMeasure, Tallied
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile, cut_tiles, tile_pixels, tile_width

MAX_LEVELS = 32

_BYTE = np.dtype(np.uint8)

_TILE_BYTES = 200_000
_TILE_COLS = 2048
_LEAST_PIXELS_A_THREAD = 150_000


class _HLBP(Tallied):
    name, empty = "hlbp with these options", 0

    def __init__(self, pool: Any, levels: Any) -> None:
        self.pool = whole_number("pool", pool, 1)
        self.levels = whole_number("levels", levels, 1, MAX_LEVELS)
        self.least, self.length = self.levels * (self.pool + 1) + 1, self.levels * 256
        self.reach = self.least - 1

    def columns(self, shape: Shape) -> list[str]:
        return [f"hlbp{level + 1}_{code}" for level in range(self.levels) for code in range(256)]

    def describe(self, scene: Scene) -> Array:
        if scene.mask is not None or scene.pixels.size >= 2 * _LEAST_PIXELS_A_THREAD:
            return super().describe(scene)
        out, gray = np.empty((1, self.levels, 256)), plain_gray(scene.pixels)
        _count(gray, None, len(gray), gray.shape, self.pool, True, out)
        return out.ravel()

    def tally(self, tile: Tile) -> Array:
        (pixels, mask, _), halo = tile.scene, self.reach
        width = tile_width(pixels)
        least, most = _LEAST_PIXELS_A_THREAD // width, tile_pixels(pixels, mask) // width
        rows = balanced_step(len(pixels), max(least, halo), max(most, halo))
        counts = np.zeros((self.levels, 256))
        for more in run_each(self._count_tile, cut_tiles(tile, (rows, width), (0, halo))):
            counts += more
        return counts

    def finish(self, total: Array, shape: Shape) -> Array:
        totals = total.sum(axis=1, keepdims=True)
        if not totals[-1, 0]:
            raise NothingToMeasure(
                f"the mask leaves no code: it needs a square of side {self.least} inside"
            )
        return (total / totals).ravel()

    def _count_tile(self, tile: Tile) -> Array:
        gray, inside = tile.scene.gray()
        rows, cols = tile.own
        counts = np.empty((1, self.levels, 256))
        own = rows.stop - rows.start, cols.stop - cols.start
        _count(gray, inside, len(gray), own, self.pool, False, counts)
        return counts[0]

    def describe_stack(self, stack: Array) -> Array | None:
        count, height, width = stack.shape[:3]
        images_a_band = tile_pixels(stack[0]) // (height * width)
        if not images_a_band:
            return None
        out = np.empty((count, self.levels, 256))

        def fill(start: int, stop: int) -> None:
            gray = plain_gray(stack[start:stop].reshape(-1, *stack.shape[2:]))
            _count(gray, None, height, (height, width), self.pool, True, out[start:stop])

        least = _LEAST_PIXELS_A_THREAD // (height * width)
        run_ranges(fill, count, balanced_step(count, least, images_a_band))
        return out.reshape(count, -1)


@descriptor(_HLBP, transformer="HLBP")
def hlbp(image: ImageLike, *, pool: int = 4, levels: int = 2, **where: Unpack[Where]) -> Array:
    """Compute hierarchical local binary patterns.

    Each level max-pools its input, codes the result with the 3x3 square, counts the codes, and
    hands the code map to the next level. A code counts only if all the pixels behind it are
    inside the mask.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey. Each side needs ``levels * (pool + 1) + 1`` pixels.
    pool : int
        The side of the max-pooling window.
    levels : int
        How many times to pool and code, up to 32.

    Returns
    -------
    array of shape (levels * 256,)
        One histogram a level; each sums to 1.

    References
    ----------
    Z. Chen, H. Zhang, Z. Chi and H. Fu, "Hierarchical Local Binary Pattern for Branch
    Retinal Vein Occlusion Recognition", 2014.

    Examples
    --------
    >>> from skimage.data import brick
    >>> features = fastlbp.hlbp(brick())
    >>> features.shape, round(float(features.sum()), 9)
    ((512,), 2.0)
    """
    return describe(_HLBP(pool, levels), image, **where)


def _count(
    gray: Array, inside: Array | None, height: int, own: Shape, pool: int, normalize: bool,
    out: Array,
) -> None:  # fmt: skip
    """Count the ``own`` rows and columns of the images, ``height`` rows each, in ``gray``."""
    levels, width = out.shape[1], gray.shape[1]
    halo = levels * (pool + 1)
    own_rows, own_cols = min(own[0], height - pool - 1), min(own[1], width - pool - 1)
    tile_cols = even_step(width, max(_TILE_COLS, halo))
    pitch = tile_pitch(min(tile_cols + halo, width))
    tile_rows = max(_TILE_BYTES // pitch, 2 * halo)
    size = tile_items(min(tile_rows + halo, height), pitch)
    table_size = PAIRS if own_rows * own_cols >= PAIRS_PAY_FROM else SINGLES
    codes = scratch("tile", size, _BYTE)
    # The kernel's Tiling and Scratch, as plain tuples: naming them would double a tiny call's time.
    tiling = height, width, own_rows, own_cols, tile_rows, tile_cols, pitch, table_size
    work = (
        scratch("tile", size, gray.dtype),
        codes,
        codes if inside is None else scratch("outside", size, _BYTE),
        scratch("kept", KEPT_BYTES, _BYTE),
        scratch("tables", levels * table_size, np.uint32),
        scratch("counted", levels, np.int64),
    )
    outside = None if inside is None else read_only(inside == 0).view(_BYTE).ravel()
    hlbp_counts(gray.ravel(), outside, pool, normalize, tiling, work, out)
