"""The step of k-means and of fuzzy c-means for few features and centres, such as pixels' colours.

With so little arithmetic for each sample, every loop and every sum across lanes would show. So
the clusters' sums grow lane by lane. They join the float64 sums after a short run of tiles,
before float32 loses a digit.
"""

from typing import Any

import numpy as np

from fastlbp._kernels.clustering.distances import keep_nearer
from fastlbp._kernels.clustering.fuzzy import to_shares
from fastlbp._kernels.clustering.tiles import (
    ALL,
    Piece,
    filled,
    tile_lanes,
    tile_row,
    tile_weights,
    transpose,
    transpose_colours,
)
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd.operations import (
    convert,
    load,
    multiply_add,
    multiply_add_parts,
    register_lanes,
    splat,
    store,
    total,
    where,
)

MOST_FEATURES, MOST_CENTERS = 4, 32
# A row of distances for each centre, then a register for each of its sums.
PIXEL_ROWS = MOST_CENTERS * (MOST_FEATURES + 2)
_TILES_A_RUN = 32


@inline
def _slot(rows: Array, center: int, j: int) -> int:
    """Return where a centre's sum of feature ``j`` grows; the weight is feature -1."""
    slot = center * (MOST_FEATURES + 1) + j + 1
    return MOST_CENTERS * tile_lanes(rows) + slot * register_lanes(rows)


@inline
def _add(rows: Array, center: int, j: int, share: Any, values: Any) -> None:
    slot = _slot(rows, center, j)
    store(rows, slot, multiply_add_parts(load(rows, slot, register_lanes(rows)), share, values))


@kernel
def pixel_step(
    piece: Piece, centers: Array, m: float, weights: Array, labels: Array, sums: Array
) -> float:
    """Do what ``fuzzy_step`` does or, if ``m`` is 1, k-means. The last two may be empty."""
    samples, start, stop, tile, rows = piece
    lanes, (count, features) = tile_lanes(tile), centers.shape
    objective, ones = 0.0, filled(tile, 1)
    for run in range(start, stop, _TILES_A_RUN * lanes):
        for slot in range(_slot(rows, 0, -1), _slot(rows, len(sums), -1), register_lanes(rows)):
            store(rows, slot, splat(rows.dtype.type(0), register_lanes(rows)))
        cost = filled(tile, 0)
        for first in range(run, min(run + _TILES_A_RUN * lanes, stop), lanes):
            if features == 3 and first + lanes <= len(samples):  # Even a call would show.
                transpose_colours(samples, first, tile)
            else:
                transpose(samples, first, ALL, tile)
            least, label = filled(tile, np.inf), filled(tile, 0)
            for c in range(count):
                gap = tile_row(tile, 0) - centers[c, 0]
                square = gap * gap
                for j in range(1, features):
                    gap = tile_row(tile, j) - centers[c, j]
                    square = multiply_add(gap, gap, square)
                least, label = keep_nearer(square, c, least, label)
                if m != 1:
                    store(rows, (c, 0), square)
            if labels.size:
                store(labels, first, convert(label, labels))
            weight = tile_weights(weights, first, stop)
            if m != 1:
                whole, scale = to_shares(rows, count, least, m)
                weight, least = weight * scale, least * whole
            cost = multiply_add(least, weight, cost)
            for c in range(len(sums)):
                share = where(label == c, weight, 0) if m == 1 else tile_row(rows, c) * weight
                _add(rows, c, -1, share, ones)
                for j in range(features):
                    _add(rows, c, j, share, tile_row(tile, j))
        objective += total(convert(cost, np.float64))
        for c in range(len(sums)):
            for j in range(-1, features):
                grown = load(rows, _slot(rows, c, j), register_lanes(rows))
                sums[c, j] += total(convert(grown, np.float64))
    return objective
