"""HOG's cells: each pixel's gradient votes, with its length, for one bin of its cell.

Votes are added in one of two ways. In order: one by one, with scikit-image's order and rounding,
which gives its sums bit for bit. Or by columns: a vector of sums for each bin runs down the
cell, which is twice as fast for few bins and differs only by float32's rounding.
"""

from typing import Any

import numpy as np

from fastlbp._kernels.hog_angles import find_bins
from fastlbp._kernels.hog_gradients import LANES, load_row, row_gradients
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd import (
    convert,
    evens,
    load,
    minimum,
    odds,
    splat,
    sqrt,
    store,
    where,
)

WILD = -1
# Each step takes this many pixels, or one row, in a loop short enough for the CPU to overlap.
BATCH = 2048
# The most bins that can be added by columns: their sums stay in registers.
COLUMN_BINS = 9
_ALL_LANES = COLUMN_BINS * LANES


@inline
def _length(down: Any, right: Any, dtype: Any) -> Any:
    y, x = convert(down, dtype), convert(right, dtype)
    return sqrt(y * y + x * x)


@stage
def _add_in_order(downs: Array, rights: Array, found: Array, size: int, span: int, cols: int, cell_width: int, bins: int, lengths: Array, cells: Array) -> None:
    for i in range(0, size, LANES):
        length = _length(load(downs, i, LANES), load(rights, i, LANES), np.float64)
        each = load(found, i, LANES)
        store(lengths, i, where(each < bins, length, 0))
        store(found, i, minimum(each, bins - 1))
    for row in range(0, size, span):
        # Cells take turns, so that no addition waits for the one before.
        for first in range(row, row + cell_width):
            for col in range(cols):
                x = np.uint64(first + col * cell_width)
                cells[np.uint64(col * bins + found[x])] += lengths[x]


@inline
def _vote(sums: Any, first: int, found: Any, length: Any) -> Any:
    a, b, c = sums
    return (
        where(found == first, a + length, a),
        where(found == first + 1, b + length, b),
        where(found == first + 2, c + length, c),
    )


@inline
def _keep(sums: Any, is_first: bool, columns: Array, at: int) -> None:
    for each in sums:
        store(columns, at, each if is_first else each + load(columns, at, LANES))
        at += LANES


@stage
def _add_to_columns(downs: Array, rights: Array, found: Array, size: int, span: int, is_first: bool, columns: Array) -> None:
    zero = splat(np.float32(0), LANES)
    for x in range(0, span, LANES):
        low = middle = high = (zero, zero, zero)
        i = x
        while i < size:
            length = _length(load(downs, i, LANES), load(rights, i, LANES), np.float32)
            each = load(found, i, LANES)
            low = _vote(low, 0, each, length)
            middle = _vote(middle, 3, each, length)
            high = _vote(high, 6, each, length)
            i += span
        _keep(low + middle + high, is_first, columns, x * COLUMN_BINS)


@stage
def _fold_columns(columns: Array, cols: int, cell_width: int, bins: int, cells: Array) -> None:
    """Add up each cell's columns, in pairs while their number is even."""
    side = cell_width
    while side % 2 == 0:
        side //= 2
        for x in range(0, cols * side * COLUMN_BINS, _ALL_LANES):
            for at in range(0, _ALL_LANES, LANES):
                low = load(columns, 2 * x + at, LANES)
                high = load(columns, 2 * x + at + _ALL_LANES, LANES)
                store(columns, x + at, evens(low, high) + odds(low, high))
    for col in range(cols):
        for x in range(col * side, (col + 1) * side):
            at = (x - x % LANES) * COLUMN_BINS + x % LANES
            for each in range(COLUMN_BINS):
                if each < bins:
                    cells[np.uint64(col * bins + each)] += columns[np.uint64(at + each * LANES)]


@kernel
def hog_cells(
    pixels: Array,
    shape: tuple[int, int, int, int],
    is_bgr: bool,
    top: int,
    rows: int,
    cell_height: int,
    cell_width: int,
    bins: int,
    in_order: bool,
    trusted: float,
    gradients: Array,
    found: Array,
    columns: Array,
    lengths: Array,
    angles: Array,
    known_angles: int,
    cells: Array,
) -> int:
    """Fill ``cells`` (N, rows, cols, bins) from row ``top`` of ``pixels`` (N, H, W, C) on.

    All arrays are flat. With ``pitch`` = (W // ``LANES`` + 3) ``LANES``, ``planes`` holds 3 C
    pitches and ``columns`` and ``lengths`` one each, but ``columns`` one a bin unless ``in_order``.
    ``cells`` has ``LANES`` to spare. Returns ``WILD`` for a pixel that is NaN or too large, and
    otherwise the number of delicate angles (see ``exact_bins``).
    """
    count, height, width, bands = shape
    cols, pitch = width // cell_width, (width // LANES + 3) * LANES
    span = -(-cols * cell_width // LANES) * LANES
    room = BATCH + pitch
    downs, rights, planes = gradients, gradients[room:], gradients[2 * room :]
    for i in range(3 * bands * pitch):
        planes[i] = 0
    for i in range(count * rows * cols * bins):
        cells[i] = 0
    delicate = 0
    for n in range(count):
        above, level, below = LANES, LANES + bands * pitch, LANES + 2 * bands * pitch
        first, in_cell, size = n * rows * cols * bins, 0, 0
        for y in range(-1, height):
            above, level, below = level, below, above
            row = (n * height + y + 1) * width * bands
            if y + 1 < height and load_row(pixels, row, width, bands, is_bgr, planes, below, pitch):
                return WILD
            if not top <= y < top + rows * cell_height:
                continue
            ring = (above, level, below) if 0 < y < height - 1 else (level, level, level)
            row_gradients(planes, ring, span, bands, pitch, trusted, found, downs, rights, size)
            size, in_cell = size + span, in_cell + 1
            if in_cell < cell_height and size + span <= BATCH:
                continue
            delicate = find_bins(downs, rights, size, bins, angles, known_angles, delicate, found)
            if in_order:
                _add_in_order(downs, rights, found, size, span, cols, cell_width, bins, lengths, cells[first:])
            else:
                _add_to_columns(downs, rights, found, size, span, size == in_cell * span, columns)
            size = 0
            if in_cell == cell_height:
                if not in_order:
                    _fold_columns(columns, cols, cell_width, bins, cells[first:])
                first, in_cell = first + cols * bins, 0
    for i in range(count * rows * cols * bins):
        cells[i] /= np.float32(cell_height * cell_width)
    return delicate
