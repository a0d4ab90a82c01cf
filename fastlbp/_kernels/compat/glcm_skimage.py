"""Passes over scikit-image's co-occurrence arrays, seen as (levels, levels * matrices).

The matrices are interleaved, so sums run down the columns, and the caller adds up what is left.
Rows hold whole vectors.
"""

import math
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd.operations import bitmask, convert, load, store
from fastlbp._runtime.simd.scalars import lowest_bit, without_lowest_bit

AT_ONCE = 16


@inline
def _add(out: Array, row: int, x: int, values: Any) -> None:
    store(out, (row, x), load(out, (row, x), AT_ONCE) + values)


@kernel
def add_each_pair(pixels: Array, steps: Array, symmetric: bool, side: int, counts: Array) -> None:
    """Add the pairs of each (0, down, right) step straight to flat counts."""
    (rows, cols), matrices, one = pixels.shape, len(steps), counts.dtype.type(1)
    # Mirroring a cell jumps through memory, and costs as much as mirroring a few pairs.
    by_pairs = symmetric and pixels.size < 4 * side * side
    for k in range(matrices):
        down, right = steps[k, 1], steps[k, 2]
        for row in range(max(-down, 0), rows - max(down, 0)):
            firsts, seconds = pixels[row][max(-right, 0) :], pixels[row + down][max(right, 0) :]
            for col in range(cols - abs(right)):
                i, j = firsts[col], seconds[col]
                counts[np.uint64((i * side + j) * matrices + k)] += one
                if by_pairs:
                    counts[np.uint64((j * side + i) * matrices + k)] += one
    if symmetric and not by_pairs:
        for i in range(side):
            for j in range(i + 1):
                below, above = (i * side + j) * matrices, (j * side + i) * matrices
                for k in range(matrices):
                    counts[below + k] = counts[above + k] = counts[below + k] + counts[above + k]


@kernel
def divide_counts(counts: Array, matrices: int, totals: Array) -> None:
    """Divide flat counts in place by their matrix's total; ``totals`` repeats for a vector more."""
    for x in range(0, counts.size, AT_ONCE):
        values = load(counts, x, AT_ONCE)
        if bitmask(values != 0):
            store(counts, x, values / load(totals, x % matrices, AT_ONCE))


@kernel
def sum_by_difference(p: Array, matrices: int, weights: Array, out: Array) -> None:
    """Add p to ``out[0]``, and to ``out[1]`` p times weights that start at the bottom left."""
    for i in range(len(p)):
        for x in range(0, p.shape[1], AT_ONCE):
            values = convert(load(p, (i, x), AT_ONCE), out)
            _add(out, 0, x, values)
            _add(out, 1, x, values * load(weights, (len(p) - 1 - i) * matrices + x, AT_ONCE))


@kernel
def sum_squares(p: Array, out: Array) -> None:
    """Add p to ``out[0]``, and its square to ``out[1]``."""
    for i in range(len(p)):
        for x in range(0, p.shape[1], AT_ONCE):
            values = convert(load(p, (i, x), AT_ONCE), out)
            _add(out, 0, x, values)
            _add(out, 1, x, values * values)


@kernel
def sum_logarithms(p: Array, out: Array) -> None:
    """Add p to ``out[0]``, and p log p to ``out[1]``."""
    for i in range(len(p)):
        for start in range(0, p.shape[1], AT_ONCE):
            filled = bitmask(load(p, (i, start), AT_ONCE) != 0)
            while filled:
                x = start + lowest_bit(filled)
                out[0, x] += p[i, x]
                out[1, x] += p[i, x] * math.log(p[i, x])
                filled = without_lowest_bit(filled)


@kernel
def sum_row_moments(p: Array, centers: Array, out: Array) -> None:
    """Add p times the powers 0, 1 and 2 of its row's distance from the column's centre."""
    for i in range(len(p)):
        for x in range(0, p.shape[1], AT_ONCE):
            values = convert(load(p, (i, x), AT_ONCE), out)
            gaps = i - load(centers, x, AT_ONCE)
            _add(out, 0, x, values)
            _add(out, 1, x, values * gaps)
            _add(out, 2, x, values * gaps * gaps)
