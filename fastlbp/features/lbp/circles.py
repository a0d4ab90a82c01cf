"""A circle's geometry as tables, and the coding of a band of rows with them."""

import functools
import math

import numpy as np

from fastlbp._kernels.lbp.circle import CHUNK, Band, Tables, Tile, band_direct, band_rescaled
from fastlbp._kernels.lbp.small_circle import PITCH, RING_ROWS, small_circle_kernel
from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.jit import Compiled
from fastlbp._runtime.pool import even_step
from fastlbp._runtime.scratch import scratch, shaped_scratch
from fastlbp._runtime.simd.vector import LANES
from fastlbp.parts.gray import require_finite

_TILE_ROWS, _TILE_COLS = 32, 512


class Circle:
    """``points`` samples at ``radius``. Those that most people use get a kernel of their own."""

    def __init__(self, points: int, radius: float) -> None:
        self.reach, self.planes = math.ceil(radius), -(-points // 8)
        self.tables = _tables(points, radius)
        self.own_kernel = _own_kernel(points, radius) if _is_small(points, radius) else None

    def code(self, gray: Array, inside: Array | None, band: Band, out: Array) -> None:
        """Write the byte planes of a band of codes.

        The pixels need no check beforehand. They must be finite, or where ``inside`` is not zero.
        """
        if not self._code_unscaled(gray, band, out):
            require_finite(gray, inside)
            gray = plain(np.where(np.isfinite(gray), gray, 0))
            if not self._code_unscaled(gray, band, out):
                self._code_tiles(band_rescaled, gray, band, out)

    def _code_unscaled(self, gray: Array, band: Band, out: Array) -> bool:
        if self.own_kernel is None:
            return self._code_tiles(band_direct, gray, band, out)
        lines = scratch("lbp strip", 2 * PITCH, _float_for(gray))
        ring = scratch("lbp ring", 4 * RING_ROWS * PITCH, np.float32)
        codes = scratch("lbp codes", 4 * PITCH, np.uint8)
        return bool(self.own_kernel(gray, band, lines, ring, codes, out))

    def _code_tiles(self, kernel: Compiled, gray: Array, band: Band, out: Array) -> bool:
        rim = 2 * self.reach
        wide = even_step(gray.shape[1] + 2 * band.margin - rim, max(_TILE_COLS, rim))
        tall = even_step(band.rows, max(_TILE_ROWS * _TILE_COLS // (wide + rim), self.reach))
        strip = scratch("lbp strip", (tall + rim) * (wide + rim) + LANES, _float_for(gray))
        differences = scratch("lbp differences", CHUNK * len(self.tables.taps), np.float32)
        codes = shaped_scratch("lbp codes", (self.planes, tall * (wide + rim) + LANES), np.uint8)
        tile = Tile(tall, wide, strip, codes, differences)
        return bool(kernel(gray, band, self.reach, self.tables, tile, out))


def _float_for(gray: Array) -> type:
    return np.float64 if gray.itemsize == 8 else np.float32


def _is_small(points: int, radius: float) -> bool:
    """Say whether ``small_circle.py`` codes this circle.

    Its sums round differently, so moving this limit would change codes at near ties.
    """
    return points <= 32 and 2 * radius in range(2, 9)


@functools.cache
def _own_kernel(points: int, radius: float) -> Compiled:
    return small_circle_kernel(f"p{points}_d{2 * radius:g}", _tables(points, radius))


def circle_cells(points: int, radius: float) -> tuple[Array, Array]:
    """Return the (points, 4, 2) pixels around each point and their weights, heaviest first."""
    quadrant, rest = np.divmod(4 * np.arange(points), points)
    # One table of sines serves every octant, so a quarter turn gives the very same weights.
    lengths = np.array([radius * math.sin(math.pi / 2 * k / points) for k in range(points + 1)])
    lengths = np.where(abs(lengths - lengths.round()) < 2**-20, lengths.round(), lengths)
    rise = np.where(quadrant % 2, points - rest, rest)
    sizes = lengths[np.stack([rise, points - rise], axis=1)][:, None]
    signs = np.array([(-1, 1), (-1, -1), (1, -1), (1, 1)])[quadrant][:, None]

    is_far = np.array([(0, 0), (1, 1), (0, 1), (1, 0)], bool)  # Diagonal by diagonal.
    offsets = signs * np.where(is_far, np.ceil(sizes), np.floor(sizes)).astype(np.intp)
    weights = np.where(is_far, sizes % 1, 1 - sizes % 1).prod(axis=2)
    # XOR with the heaviest corner's place puts that first, and keeps each diagonal together.
    heaviest_first = np.arange(points)[:, None], weights.argmax(axis=1)[:, None] ^ np.arange(4)
    return offsets[heaviest_first], weights[heaviest_first]


def _tables(points: int, radius: float) -> Tables:
    offsets, weights = circle_cells(points, radius)
    taps = {(0, 0): (0, 0)}  # Each one's number, and its parent's.

    def number(down: int, right: int) -> int:
        if (down, right) not in taps:
            parent = number(*_towards_centre(down, right)) if _is_small(points, radius) else 0
            taps[down, right] = len(taps), parent
        return taps[down, right][0]

    corners = np.array([[number(*corner) for corner in cell] for cell in offsets.tolist()])
    listed = np.array([(*offset, parent) for offset, (_, parent) in taps.items()])
    return Tables(listed, corners, (weights / weights[:, :1]).astype(np.float32))


def _towards_centre(down: int, right: int) -> tuple[int, int]:
    """Step towards the nearer axis, or along it; from a diagonal, clockwise."""
    if not right or (down and (abs(down), down * right > 0) < (abs(right), True)):
        return down - (1 if down > 0 else -1), right
    return down, right - (1 if right > 0 else -1)
