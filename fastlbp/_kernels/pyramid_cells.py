"""Patterns and products of one level of the texture pyramid, summed over cells.

Work goes down strips of 64 columns and at most 32 rows, which stay in the first cache. Nothing is
scattered into a histogram: each label is counted by comparing whole vectors with it, and a column's
sums fit the narrow lanes that its values have.
"""

from typing import Any

import numpy as np

from fastlbp._kernels.pyramid_levels import LANES, MARGIN, REACH
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd import (
    absolute,
    convert,
    evens,
    load,
    maximum,
    minimum,
    odds,
    popcount,
    reinterpret,
    splat,
    store,
    total,
    where,
)

MOST_ROWS = 32
GROUP = 4  # columns, summed in vectors; a cell is whole groups
LABELS = 10
SHAPES = 6
EDGE = 2  # its place among the shapes
LIMIT = 31  # of a scaled shape: 32 products fit int16

_HALF = LANES // 2


@inline
def _origin(planes: Array, channel: int, row: int, col: int) -> int:
    return (channel * planes.shape[1] + MARGIN + row) * planes.shape[2] + col


@inline
def _wide(values: Any) -> Any:
    return convert(values, np.int32)


@inline
def _shapes(planes: Array, at: int) -> tuple[Any, ...]:
    """Return the valley, ridge, edge, spot and two slopes of 32 pixels, as int32."""
    pitch = planes.shape[2]
    twice = load(planes, at) * 2
    ahead, behind = load(planes, at + 1), load(planes, at - 1)
    valley = ridge = ahead + behind - twice
    across = ahead - behind
    edge = absolute(across)
    for step in range(pitch - 1, pitch + 2):
        ahead, behind = load(planes, at + step), load(planes, at - step)
        bend = ahead + behind - twice
        valley, ridge = maximum(valley, bend), minimum(ridge, bend)
        edge = maximum(edge, absolute(ahead - behind))
    spot = splat(np.int32(0), _HALF)
    for step in 3, 2 * pitch - 2, 3 * pitch, 2 * pitch + 2:
        spot += _wide(twice - load(planes, at + step) - load(planes, at - step))
    down = load(planes, at + pitch) - load(planes, at - pitch)
    return _wide(valley), _wide(ridge), _wide(edge), spot, _wide(down), _wide(across)


@inline
def _counts(depth: Array, row: int, col: int) -> Any:
    return load(depth, (MARGIN + row, col), _HALF) > REACH


@inline
def _grown(sums: Any, values: Any, counts: Any) -> Any:
    return where(counts, sums + absolute(values), sums)


@kernel
def sum_shapes(
    planes: Array, depth: Array, channels: Array, start: int, stop: int, cols: int, out: Array
) -> None:
    """Add the absolute shapes of the pixels that count to (planes, SHAPES) ``out``."""
    for channel in channels:
        for top in range(start, stop, MOST_ROWS):
            for col in range(0, cols, _HALF):
                a = b = c = d = e = f = splat(np.int32(0), _HALF)
                for row in range(top, min(top + MOST_ROWS, stop)):
                    counts = _counts(depth, row, col)
                    shapes = _shapes(planes, _origin(planes, channel, row, col))
                    a, b = _grown(a, shapes[0], counts), _grown(b, shapes[1], counts)
                    c, d = _grown(c, shapes[2], counts), _grown(d, shapes[3], counts)
                    e, f = _grown(e, shapes[4], counts), _grown(f, shapes[5], counts)
                for shape, sums in enumerate((a, b, c, d, e, f)):
                    out[channel, shape] += total(sums)


@inline
def _sum_bytes(counts: Any) -> Any:
    return (reinterpret(counts, np.int32) * 0x01010101 >> 24) & 255


@stage
def _patterns(
    planes: Array, depth: Array, test: Array, top: int, rows: int, col: int, labels: Array,
    sums: Array, first: int,
) -> None:  # fmt: skip
    """Count a strip's labels for one (plane, radius, threshold)."""
    channel, radius, threshold = test[0], test[1], test[2]
    pitch, slant = planes.shape[2], (2 * radius + 1) // 3
    ring = radius, slant - slant * pitch, -radius * pitch, -slant - slant * pitch
    for row in range(rows):
        at = _origin(planes, channel, top + row, col)
        limit = load(planes, at, LANES) + threshold
        code = splat(np.uint8(0))
        for bit in range(4):
            code = where(load(planes, at + ring[bit], LANES) >= limit, code + (1 << bit), code)
            code = where(load(planes, at - ring[bit], LANES) >= limit, code + (16 << bit), code)
        label = where(popcount(code ^ (code << 1 | code >> 7)) > 2, LABELS - 1, popcount(code))
        counts = load(depth, (MARGIN + top + row, col)) > REACH
        store(labels, row * LANES, where(counts, label, LABELS))
    for wanted in range(0, LABELS, 2):
        even = odd = splat(np.uint8(0))
        for row in range(rows):
            label = load(labels, row * LANES)
            even = where(label == wanted, even + 1, even)
            odd = where(label == wanted + 1, odd + 1, odd)
        store(sums, (first + wanted, col // GROUP), _sum_bytes(even))
        store(sums, (first + wanted + 1, col // GROUP), _sum_bytes(odd))


@inline
def _sum_pairs(values: Any) -> Any:
    pairs = reinterpret(values, np.int32)
    return (pairs << 16 >> 16) + (pairs >> 16)


@stage
def _products(
    planes: Array, depth: Array, channels: Array, gains: Array, top: int, rows: int, col: int,
    scaled: Array, sums: Array, first: int,
) -> None:  # fmt: skip
    """Sum, over a strip, the product of every pair of scaled shapes."""
    size, shapes = rows * LANES, gains.shape[1]
    for number, channel in enumerate(channels):
        for i in range(0, size, _HALF):
            row, left = top + i // LANES, col + i % LANES
            counts = _counts(depth, row, left)
            values = _shapes(planes, _origin(planes, channel, row, left))
            for shape in range(shapes):
                real = convert(values[shape], np.float32) * gains[channel, shape]
                whole = convert(_wide(maximum(minimum(real, LIMIT), -LIMIT)), np.int16)
                store(scaled, (number * shapes + shape) * size + i, where(counts, whole, 0))
    end = len(channels) * shapes * size
    for one in range(0, end, size):
        for other in range(one, end, size):
            left = right = splat(np.int16(0))
            for i in range(0, size, LANES):
                left += load(scaled, one + i) * load(scaled, other + i)
                right += load(scaled, one + i + _HALF) * load(scaled, other + i + _HALF)
            a, b = _sum_pairs(left), _sum_pairs(right)
            store(sums, (first, col // GROUP), evens(a, b) + odds(a, b))
            first += 1


@kernel
def sum_cells(
    planes: Array, depth: Array, tests: Array, channels: Array, gains: Array, start: int, stop: int,
    cols: int, cell_rows: int, cell_cols: int, labels: Array, scaled: Array, sums: Array, out: Array,
) -> None:  # fmt: skip
    """Fill (cells down, cells across, features) ``out`` for rows ``start`` to ``stop``.

    ``sums`` is (features, groups) scratch, with a group for each 4 columns of whole strips.
    """
    groups = cell_cols // GROUP
    for top in range(start, stop, cell_rows):
        rows = min(cell_rows, stop - top)
        for col in range(0, cols, LANES):
            for k in range(len(tests)):
                _patterns(planes, depth, tests[k], top, rows, col, labels, sums, k * LABELS)
            first = len(tests) * LABELS
            _products(planes, depth, channels, gains, top, rows, col, scaled, sums, first)
        for across in range(out.shape[1]):
            cell, left = out[top // cell_rows, across], across * groups
            for feature in range(len(cell)):
                line, value = sums[feature, left : left + groups], np.int32(0)
                for group in range(len(line)):
                    value = np.int32(value + line[group])
                cell[feature] = value


@kernel
def weigh_cells(cells: Array, weights: Array, out: Array) -> None:
    """Add ``weights @ cells`` to float32 ``out``, in one order on every CPU. Most weights are 0."""
    for cell in range(len(cells)):
        values = cells[cell]
        for region in range(len(weights)):
            weight, sums = weights[region, cell], out[region]
            if weight:
                for feature in range(len(values)):
                    sums[feature] += weight * np.float32(values[feature])
