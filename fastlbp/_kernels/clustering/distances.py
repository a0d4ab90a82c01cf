"""Squared distances from a tile of samples to centres, for k-means, fuzzy c-means and the PNN.

``|x|^2 - 2 x.c + |c|^2`` takes half the arithmetic of ``|x - c|^2``, but loses digits when ``x``
is much nearer to ``c`` than to the origin. So the origin moves to the centres' mean, and any
distance that is still too small beside ``|x|^2`` is taken again from differences. A sample's
distances never depend on the other samples.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.clustering.long_samples import are_long, long_distance_rows
from fastlbp._kernels.clustering.tiles import (
    ALL,
    TILE_BYTES,
    filled,
    tile_lanes,
    tile_row,
    transpose,
)
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd.operations import (
    bitmask,
    iota,
    lanes_of,
    load,
    minimum,
    multiply_add,
    splat,
    store,
    total,
    where,
)
from fastlbp._runtime.simd.prefetch import address_of, prefetch

# The centres whose distances stay in the cache at once, and the rows written past the last.
BLOCK, SPARE_DISTANCES = 48, 5


class Centers(NamedTuple):
    """The centres, in the form that kernels take."""

    points: Array  # (K, D)
    shifted: Array  # what ``shift_centers`` makes of them; empty where products would not pay


@kernel
def shift_centers(centers: Array, too_near: float, out: Array) -> bool:
    """Write a row of ``-2 c`` and ``|c|^2`` for each centre, then the origin and ``too_near``.

    Say whether the lengths are safe from overflow.
    """
    count, features = centers.shape
    origin, some = out[count], range(0, count, count // 256 + 1)
    for j in range(features):
        origin[j] = 0
    for c in some:
        center, share = centers[c], out.dtype.type(1 / len(some))
        for j in range(features):
            origin[j] += center[j] * share
    origin[features], is_safe = too_near, True
    for c in range(count):
        center, row = centers[c], out[c]
        for j in range(features):
            row[j] = (origin[j] - center[j]) * out.dtype.type(2)
        row[features] = squared_gap(center, origin)
        is_safe &= row[features] < np.finfo(out.dtype).max / 16
    return is_safe


@inline
def squared_gap(row: Array, other: Array) -> float:
    """Return the squared distance between one row and the start of another."""
    lanes = lanes_of(row)
    squares = splat(row.dtype.type(0))
    if row.size < lanes:
        square = row.dtype.type(0)
        for j in range(row.size):
            square += (row[j] - other[j]) * (row[j] - other[j])
        return square
    last = row.size - lanes
    for j in range(0, last, lanes):
        gap = load(row, j) - load(other, j)
        squares = multiply_add(gap, gap, squares)
    # The last vector overlaps the one before, and counts only the features that are new.
    gap = where(iota(np.int32, lanes) >= -last % lanes, load(row, last) - load(other, last), 0)
    return total(multiply_add(gap, gap, squares))


@stage
def _shift_tile(tile: Array, origin: Array) -> None:
    """Add rows to a tile: its samples less the origin, then their squared lengths."""
    features, length = origin.size - 1, filled(tile, 0)
    for j in range(features):
        x = tile_row(tile, j) - origin[j]
        store(tile, (features + j, 0), x)
        length = multiply_add(x, x, length)
    store(tile, (2 * features, 0), length)


@inline
def fill_tile(samples: Array, first: int, order: Array, centers: Centers, tile: Array) -> int:
    """Do what ``transpose`` does. Return where the next tile's samples lie, if that is known."""
    transpose(samples, first, order, tile)
    if centers.shifted.size:
        _shift_tile(tile, centers.shifted[-1])
    return address_of(tile, 0) if order.size else address_of(samples, first + tile_lanes(tile))


@inline
def _add_term(sum_: Any, x: Any, value: float, by_products: bool) -> Any:
    return multiply_add(x, value, sum_) if by_products else multiply_add(x - value, x - value, sum_)


@inline
def _center_at(which: Array, place: int, stop: int) -> Any:
    place = min(place, stop - 1)
    return which[place] if which.size else place


@inline
def _six_distances(
    tile: Array, table: Array, which: Array, c: int, stop: int, fetch: Any, by_products: bool
) -> tuple[Any, ...]:
    """Return distances to centres ``c`` to ``c + 5``; the one before ``stop`` repeats.

    The six sums stay in registers, and those that a caller drops are never computed. Meanwhile
    memory delivers what ``_to_fetch`` chose.
    """
    features, (ahead, pace) = table.shape[1] - by_products, fetch
    c0, c1 = table[_center_at(which, c, stop)], table[_center_at(which, c + 1, stop)]
    c2, c3 = table[_center_at(which, c + 2, stop)], table[_center_at(which, c + 3, stop)]
    c4, c5 = table[_center_at(which, c + 4, stop)], table[_center_at(which, c + 5, stop)]
    s0 = s1 = s2 = s3 = s4 = s5 = filled(tile, 0)
    if by_products:
        length = tile_row(tile, 2 * features)
        s0, s1, s2 = length + c0[features], length + c1[features], length + c2[features]
        s3, s4, s5 = length + c3[features], length + c4[features], length + c5[features]
    for j in range(features):
        prefetch(ahead + j * pace, TILE_BYTES)
        x = tile_row(tile, features * by_products + j)
        s0, s1 = _add_term(s0, x, c0[j], by_products), _add_term(s1, x, c1[j], by_products)
        s2, s3 = _add_term(s2, x, c2[j], by_products), _add_term(s3, x, c3[j], by_products)
        s4, s5 = _add_term(s4, x, c4[j], by_products), _add_term(s5, x, c5[j], by_products)
    return s0, s1, s2, s3, s4, s5


@inline
def _to_fetch(table: Array, c: int, width: int, ahead: int) -> tuple[int, int]:
    """Return ``width`` centres' share of the next tile: its address, and the bytes a step."""
    pace = TILE_BYTES // ((len(table) + width - 1) // width)
    return ahead + c // width * table.shape[1] * pace, pace


@inline
def _store_pair(rows: Array, row: int, first: Any, second: Any) -> None:
    store(rows, (row, 0), first)
    store(rows, (row + 1, 0), second)


@stage
def difference_rows(
    tile: Array, centers: Array, which: Array, start: int, stop: int, ahead: int, rows: Array
) -> None:
    for c in range(start, stop, 4):
        fetch = _to_fetch(centers, c, 4, ahead)
        s = _six_distances(tile, centers, which, c, stop, fetch, False)
        _store_pair(rows, c - start, s[0], s[1])
        _store_pair(rows, c - start + 2, s[2], s[3])


@stage
def _product_rows(
    tile: Array, centers: Centers, which: Array, start: int, stop: int, ahead: int, rows: Array
) -> None:
    features, shifted = centers.points.shape[1], centers.shifted
    for c in range(start, stop, 6):
        fetch, row = _to_fetch(shifted, c, 6, ahead), c - start
        s = _six_distances(tile, shifted, which, c, stop, fetch, True)
        _store_pair(rows, row, s[0], s[1])
        _store_pair(rows, row + 2, s[2], s[3])
        _store_pair(rows, row + 4, s[4], s[5])
        least = minimum(minimum(s[2], s[3]), minimum(s[4], s[5]))
        limit = tile_row(tile, 2 * features) * shifted[-1, -1]
        if not bitmask(minimum(minimum(s[0], s[1]), least) < limit):
            continue
        for pair in range(row, min(row + 6, stop - start), 2):
            first, second = tile_row(rows, pair), tile_row(rows, pair + 1)
            if bitmask(minimum(first, second) < limit):
                s = _six_distances(tile, centers.points, which, start + pair, stop, fetch, False)
                first = where(first < limit, s[0], first)
                _store_pair(rows, pair, first, where(second < limit, s[1], second))


@inline
def distance_rows(
    tile: Array, centers: Centers, which: Array, start: int, stop: int, ahead: int, rows: Array
) -> None:
    """Write a row of squared distances for each centre in ``which[start:stop]``."""
    if centers.shifted.size:
        _product_rows(tile, centers, which, start, stop, ahead, rows)
    else:
        difference_rows(tile, centers.points, which, start, stop, ahead, rows)


@inline
def measure(samples: Array, first: int, centers: Centers, tile: Array, rows: Array) -> None:
    """Write the squared distances from a tile's worth of samples to all the centres."""
    if are_long(centers.points):
        long_distance_rows(samples, first, centers.points, rows)
    else:
        ahead = fill_tile(samples, first, ALL, centers, tile)
        distance_rows(tile, centers, ALL, 0, len(centers.points), ahead, rows)


@inline
def keep_nearer(distance: Any, center: int, least: Any, label: Any) -> tuple[Any, Any]:
    """Update the least distance and its centre. The first wins a tie, and NaN never wins."""
    return minimum(distance, least), where(distance < least, center, label)


@inline
def nearest_row(rows: Array, count: int, which: Array) -> tuple[Any, Any]:
    """Return the least of ``count`` rows of distances, and its centre."""
    least, label = filled(rows, np.inf), splat(np.int32(0), tile_lanes(rows))
    for c in range(count):
        least, label = keep_nearer(tile_row(rows, c), _center_at(which, c, count), least, label)
    return least, label
