"""A circle's geometry as tables, and the coding of a band of rows with them."""

import functools
import math

import numpy as np

from fastlbp._kernels.circle import LANES, band_kernel
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import Compiled
from fastlbp._runtime.scratch import scratch

_TILE_ROWS, _TILE_COLS = 32, 512
_by_leaps, _rescaled = band_kernel("leaps"), band_kernel("rescaled")


class Circle:
    """``points`` samples at ``radius``. Those that most people use get a kernel of their own."""

    def __init__(self, points: int, radius: float) -> None:
        self.reach, self.planes = math.ceil(radius), -(-points // 8)
        self.tables = _tables(points, radius)
        self.is_common = _is_common(points, radius)
        self.kernel = _own_kernel(points, radius) if self.is_common else _by_leaps

    def code(
        self, gray: Array, first: int, rows: int, margin: int, border: int, out: Array
    ) -> None:
        """Write the byte planes of ``rows`` rows of squares, whose tops lie from ``first`` on."""
        rim = 2 * self.reach
        width = gray.shape[1] + 2 * margin - rim
        wide = -(-width // -(-width // max(_TILE_COLS, rim)))
        tall = -(-rows // -(-rows // max(_TILE_ROWS * _TILE_COLS // (wide + rim), rim // 2)))
        # Whole cache lines, and an odd number of them, so that rows fall into different sets.
        size = ((tall + rim + 1) * (wide + rim) // LANES + 2 | 1) * LANES
        strip = scratch("strip", size, np.float64 if gray.itemsize == 8 else np.float32)
        codes = shaped_scratch("codes", (self.planes, tall * (wide + rim) + LANES), np.uint8)
        length = max(size * self.is_common, 4 * len(self.tables[0]))  # for rises, or for steps
        work = shaped_scratch("rises", (4, length), np.float32)
        job = gray, first, rows, margin, border, self.reach, *self.tables, tall, wide
        if not self.kernel(*job, strip, work, codes, out):
            _rescaled(*job, strip, work, codes, out)


def _is_common(points: int, radius: float) -> bool:
    """Say whether taps are reached by hops. This is part of the arithmetic: it must not change."""
    return points <= 32 and 2 * radius in range(2, 9)


def shaped_scratch(name: str, shape: tuple[int, ...], dtype: type) -> Array:
    """Return this thread's ``scratch`` in an exact shape."""
    size = math.prod(shape)
    return scratch(name, size, dtype)[:size].reshape(shape)


@functools.cache
def _own_kernel(points: int, radius: float) -> Compiled:
    return band_kernel(f"p{points}_d{2 * radius:g}", _tables(points, radius))


def _tables(points: int, radius: float) -> tuple[Array, Array, Array]:
    """Return the taps, corners and weights that ``_kernels/circle.py`` describes."""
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
    heaviest_first = np.arange(points)[:, None], weights.argmax(axis=1)[:, None] ^ np.arange(4)
    offsets, weights = offsets[heaviest_first], weights[heaviest_first]
    weights = weights / weights[:, :1]

    taps = {(0, 0): (0, 0)}  # Each one's number, and its parent's.

    def number(down: int, right: int) -> int:
        if (down, right) not in taps:
            parent = number(*_hop_back(down, right)) if _is_common(points, radius) else 0
            taps[down, right] = len(taps), parent
        return taps[down, right][0]

    corners = np.array([[number(*corner) for corner in cell] for cell in offsets.tolist()])
    listed = np.array([(*offset, parent) for offset, (_, parent) in taps.items()])
    return listed, corners, weights.astype(np.float32)


def _hop_back(down: int, right: int) -> tuple[int, int]:
    """Step towards the nearer axis, or along it; from a diagonal, clockwise."""
    if not right or (down and (abs(down), down * right > 0) < (abs(right), True)):
        return down - (1 if down > 0 else -1), right
    return down, right - (1 if right > 0 else -1)
