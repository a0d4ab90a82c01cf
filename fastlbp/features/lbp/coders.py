"""What turns pixels into local codes, and the counting of one tile's codes."""

from typing import NamedTuple

import numpy as np

from fastlbp._kernels.counting.histograms import FEW_BINS, count_rectangles, count_singly, erode
from fastlbp._kernels.counting.tally import KEPT_BYTES, PAIRS
from fastlbp._kernels.lbp.strips import VALID
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import balanced_step
from fastlbp._runtime.scratch import scratch
from fastlbp._runtime.simd.vector import LANES
from fastlbp.features.lbp.mappings import Mapping
from fastlbp.features.lbp.patterns import Pattern
from fastlbp.parts.scene import Scene, Shape, plain_mask

_BYTES = np.arange(256, dtype=np.uint8)


class Coder:
    """Gives a code to each pixel that has ``reach`` pixels on every side."""

    name: str  # what an error calls it
    reach: int
    bins: int  # of each histogram
    maps = 1  # how many codes a pixel gets; each has a histogram of its own
    mapping: Mapping | None = None  # With one, codes are its byte planes; else they are labels.

    @property
    def side(self) -> int:
        return 2 * self.reach + 1

    def code(self, pixels: Array, inside: Array | None) -> list[Array]:
        """Return each map of a tile's codes: flat, with ``LANES`` to spare, and free to change.

        The arguments are those of ``plain_gray``, but ``inside`` comes only with floats.
        """
        raise NotImplementedError

    def tile_rows(self, pixels: Array, cols: int, counting: float) -> int:
        """Choose a tile's rows, given its columns and the nanoseconds of counting a code."""
        return balanced_step(len(pixels), 30_000 // cols, max(2**18 // cols, 4 * self.side))


class PatternCoder(Coder):
    """The signs of a square or a circle: plain LBP."""

    mapping: Mapping

    def __init__(self, pattern: Pattern) -> None:
        self.pattern, self.name, self.reach = pattern, pattern.name, pattern.reach
        self.mapping, self.bins = pattern.mapping, pattern.mapping.bins

    def code(self, pixels: Array, inside: Array | None) -> list[Array]:
        rows, cols = pixels.shape[0] - 2 * self.reach, pixels.shape[1] - 2 * self.reach
        planes = self.mapping.planes_for(rows * cols)
        self.pattern.code(pixels, 0, rows, VALID, planes, inside)
        return [planes]

    def tile_rows(self, pixels: Array, cols: int, counting: float) -> int:
        return self.pattern.band_rows(pixels, len(pixels), cols, counting)


class Codes(NamedTuple):
    """The codes of one tile."""

    maps: list[Array]
    shape: Shape
    owners: Array | None  # of each code: 0 where its square leaves the mask or its region
    pitch: int  # between the rows of ``owners``, which is flat


class Places(NamedTuple):
    """The offset at which each row and each column of codes is counted; see the kernels."""

    down: Array
    across: Array
    are_large: bool  # whether a part repays a table of its own


def code_tile(coder: Coder, scene: Scene, regions: Array | None = None) -> Codes:
    """Code a tile of at least ``coder.side`` pixels a side."""
    pixels, rim = scene.pixels, 2 * coder.reach
    height, width = pixels.shape[:2]
    if regions is None and scene.mask is None:
        return Codes(coder.code(pixels, None), (height - rim, width - rim), None, width)
    owners, shaped = new_owners((height, width), rim + 1, np.uint8 if regions is None else np.int32)
    inside = scene.inside()
    if regions is not None:
        shaped[:] = regions
        if inside is not None:
            shaped *= inside != 0
    elif inside is not None:
        np.not_equal(inside, 0, out=shaped.view(bool))
    maps = coder.code(pixels, plain_mask(shaped) if pixels.dtype.kind == "f" else None)
    erode(owners, height - rim, width, rim + 1)
    return Codes(maps, (height - rim, width - rim), owners, width)


def new_owners(shape: Shape, side: int, dtype: type) -> tuple[Array, Array]:
    """Return flat room for a tile's owners, with what ``erode`` needs to spare, and a 2-D view."""
    size = shape[0] * shape[1]
    flat = scratch("lbp owners", size + side + LANES, dtype)
    return flat, flat[:size].reshape(shape)


def labels_of(codes: Array, mapping: Mapping | None, n: int) -> Array:
    """Return the bin of each of ``n`` codes."""
    if mapping is None or mapping.keeps_bytes:
        return codes
    labels = scratch("lbp labels", n + LANES, mapping.dtype)
    mapping.label(codes, labels[:n])
    return labels


def count_codes(
    bins: int, mapping: Mapping | None, codes: Codes, places: Places | None, counts: Array
) -> None:
    """Add a tile's codes to ``counts``, (parts, maps * bins): in their places, or in one part."""
    maps, (rows, cols), keep, pitch = codes
    down, across, are_large = places or (np.zeros(rows, np.int64), np.zeros(cols, np.int64), True)
    if not across.size:  # The tile lies past the last whole cell.
        return
    flat = counts.ravel()
    for each in maps:
        if not are_large or bins > 256:
            count_singly(
                labels_of(each, mapping, rows * cols), cols, down, across, keep, pitch, flat
            )
        else:
            if mapping and mapping.points == 8 and (bins > FEW_BINS or across[-1] > 0):
                labels, bin_of = each, mapping.table  # Mapping 256 counts beats mapping each code.
            else:
                labels, bin_of = labels_of(each, mapping, rows * cols), _BYTES[:bins]
            work = scratch("kept", KEPT_BYTES, np.uint8), scratch("tables", PAIRS, np.uint32)
            count_rectangles(labels, cols, down, across, keep, pitch, bin_of, work, flat)
        flat = flat[bins:]
