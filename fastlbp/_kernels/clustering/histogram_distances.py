"""Distances between histograms, from one row to a vector's worth of others at a time.

Division is the slow step of chi-square. Where the one row's bin is empty, the term is just the
other's value. The remaining bins share a division in pairs: a/s + b/t = (at + bs) / st. That
cubes the values, so they are first scaled by a power of two.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd.operations import (
    absolute,
    convert,
    lanes_of,
    load,
    multiply_add,
    splat,
    store,
)
from fastlbp._runtime.simd.transpose import load_rows, store_rows, transposed

CHUNK = 256  # bins of a row that are at hand together
ROOM = CHUNK + 4  # with the bins that fill up the last group
_ONES, _ZEROS = CHUNK, CHUNK + 1  # Those bins: they add nothing beside a 1, and beside a 0.
_SHORT_SUM = 64  # bins that may be added up in float32


class Workspace(NamedTuple):
    """How values are scaled, and room for a chunk of them."""

    scale: Any
    floor: Any  # A scaled value below it counts as empty.
    values: Array  # (len(X), ROOM): each row's bins that are not empty
    places: Array  # (len(X), 2, ROOM): where those bins, and the empty ones, are in ``columns``
    counts: Array  # (len(X), 2): how many there are of each
    others: Array  # (lanes, CHUNK): some rows of Y
    columns: Array  # (ROOM, lanes): those, transposed


@kernel
def extreme_bits(bits: Array) -> tuple[int, int]:
    """Return the least value but for 0, and the greatest, of floats read as unsigned integers."""
    integer = bits.dtype.type
    below_least, greatest = integer(-1), integer(0)
    for i in range(bits.size):
        # Floats from 0 up sort as their bits do. Less 1, a zero wraps to the top and never wins.
        below_least = min(below_least, integer(bits[i] - integer(1)))
        greatest = max(greatest, bits[i])
    return integer(below_least + integer(1)), greatest


@stage
def _sort_bins(X: Array, start: int, space: Workspace) -> None:
    lanes = lanes_of(X)
    for row in range(len(X)):
        bins, values, n = X[row, start : start + CHUNK], space.values[row], 0
        filled, empty = space.places[row, 0], space.places[row, 1]
        for k in range(bins.size):
            values[np.uint64(n)] = value = bins[k] * space.scale
            filled[np.uint64(n)] = empty[np.uint64(k - n)] = k * lanes
            n += value >= space.floor
        space.counts[row, 0], space.counts[row, 1] = n, bins.size - n
        values[n], filled[n] = 1, _ONES * lanes
        empty[bins.size - n : bins.size - n + 3] = _ZEROS * lanes


@stage
def _fill_columns(Y: Array, first: int, start: int, space: Workspace) -> None:
    """Transpose rows from ``first`` on, repeating the last one if they run out."""
    lanes = lanes_of(Y)
    for lane in range(lanes):
        bins = Y[min(first + lane, len(Y) - 1), start : start + CHUNK]
        for k in range(bins.size):
            value = bins[k] * space.scale
            space.others[lane, k] = value if value >= space.floor else np.float32(0)
        space.columns[_ONES, lane], space.columns[_ZEROS, lane] = 1, 0
    for k in range(0, min(CHUNK, Y.shape[1] - start), 4):
        for lane in range(0, lanes, 4):
            square = load_rows(space.others, lane * CHUNK + k, CHUNK, 4)
            store_rows(space.columns, k * lanes + lane, lanes, transposed(square))


@inline
def _others(columns: Array, places: Array, k: int) -> tuple[Any, Any]:
    return load(columns, places[np.uint64(k)]), load(columns, places[np.uint64(k + 1)])


@inline
def _two_terms(values: Array, k: int, y0: Any, y1: Any, is_chi2: bool) -> Any:
    x0, x1 = values[np.uint64(k)], values[np.uint64(k + 1)]
    gap0, gap1, sum0, sum1 = x0 - y0, x1 - y1, x0 + y0, x1 + y1
    if is_chi2:
        return multiply_add(gap0 * gap0, sum1, gap1 * gap1 * sum0) / (sum0 * sum1)
    return absolute(gap0) + absolute(gap1)


@stage
def _add_chunk(space: Workspace, is_chi2: bool, totals: Array, left: int) -> None:
    columns, lanes = space.columns, lanes_of(space.columns)
    span = _SHORT_SUM if columns.itemsize == 4 else CHUNK
    for row in range(len(totals)):
        values, filled, empty = space.values[row], space.places[row, 0], space.places[row, 1]
        total = load(totals, (row, left), lanes)
        for start in range(0, CHUNK, span):
            summed = convert(splat(0, lanes), values)
            for k in range(start, min(start + span, space.counts[row, 0]), 2):
                y0, y1 = _others(columns, filled, k)
                summed += _two_terms(values, k, y0, y1, is_chi2)
            for k in range(start, min(start + span, space.counts[row, 1]), 4):
                (y0, y1), (y2, y3) = _others(columns, empty, k), _others(columns, empty, k + 2)
                summed += (y0 + y1) + (y2 + y3)
            total += convert(summed, np.float64)
        store(totals, (row, left), total)


@kernel
def add_distances(X: Array, Y: Array, is_chi2: bool, space: Workspace, totals: Array) -> None:
    """Add the scaled chi-square or city-block distances to float64 ``totals``.

    Its rows have room for whole vectors of Y's.
    """
    for start in range(0, X.shape[1], CHUNK):
        _sort_bins(X, start, space)
        for left in range(0, len(Y), lanes_of(Y)):
            _fill_columns(Y, left, start, space)
            _add_chunk(space, is_chi2, totals, left)
