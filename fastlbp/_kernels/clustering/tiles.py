"""The tiles that clustering works on: a few dozen samples, transposed to (features, lanes).

Each lane of a vector then follows one sample, so finding its nearest centre needs no work across
lanes. Tiles are filled as they are needed, inside the cache: the samples are never copied. Arrays
with a value for each sample are padded to whole tiles.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, stage
from fastlbp._runtime.simd.operations import (
    REGISTER_BYTES,
    iota,
    lane_count,
    load,
    multiply_add_parts,
    part,
    register_lanes,
    splat,
    store,
    total,
    where,
)
from fastlbp._runtime.simd.transpose import load_rows, store_rows, transposed

# Six centres' sums for a whole tile fill three quarters of the CPU's vector registers.
TILE_BYTES = 256 if REGISTER_BYTES == 64 else 64
SPARE_ROWS = 16
# An empty list of samples or centres stands for all of them, in their own order.
ALL = np.zeros(1, np.int64)[:0]


class Piece(NamedTuple):
    """The samples from ``start`` to ``stop``, and the scratch space of the thread that has them."""

    samples: Array
    start: int
    stop: int
    tile: Array
    rows: Array  # the tile's squared distances: a row for each centre


tile_lanes = lane_count(TILE_BYTES)


_three_registers = lane_count(3 * REGISTER_BYTES)


@inline
def transpose_colours(samples: Array, first: int, tile: Array) -> None:
    """With three features, constant shuffles pull the interleaved values apart."""
    side = register_lanes(tile)
    for i in range(0, tile_lanes(tile), side):
        triples = load(samples, 3 * (first + i), _three_registers(tile))
        store(tile, (0, i), part(triples, 0, 3, side))
        store(tile, (1, i), part(triples, 1, 3, side))
        store(tile, (2, i), part(triples, 2, 3, side))


@stage
def transpose(samples: Array, first: int, order: Array, tile: Array) -> None:
    """Fill ``tile`` from sample ``first`` on, in an ``order`` unless that is empty.

    Lanes past the last sample repeat it. Squares run over into the next sample, so ``tile`` has
    ``SPARE_ROWS`` beyond the features.
    """
    n, features = samples.shape
    lanes, side = tile_lanes(tile), register_lanes(tile)
    last = 0 if order.size else first + lanes - 1
    for i in range(lanes if order.size else 0):
        last = max(last, order[first + i])
    if (n - 1 - last) * features < -features % side:  # A square would leave the samples.
        for i in range(lanes):
            sample = samples[order[first + i] if order.size else min(first + i, n - 1)]
            for j in range(features):
                tile[j, i] = sample[j]
    elif order.size:
        for i in range(0, lanes, side):
            picks = order[first + i :]
            for j in range(0, features, side):
                square = load_rows(samples, j, features, side, picks)
                store_rows(tile, j * lanes + i, lanes, transposed(square))
    elif features == 1:
        store(tile, 0, load(samples, first, lanes))
    elif features == 3:
        transpose_colours(samples, first, tile)
    else:
        for i in range(0, lanes, side):
            for j in range(0, features, side):
                square = load_rows(samples, (first + i) * features + j, features, side)
                store_rows(tile, j * lanes + i, lanes, transposed(square))


@inline
def filled(tile: Array, value: float) -> Any:
    """Return a row of the tile's type with one value in every lane."""
    return splat(tile.dtype.type(value), tile_lanes(tile))


@inline
def tile_row(rows: Array, row: int) -> Any:
    return load(rows, row * tile_lanes(rows), tile_lanes(rows))


@inline
def tile_weights(weights: Array, first: int, n: int) -> Any:
    """Return a tile's weights, which are 1 if ``weights`` is empty, and 0 past sample ``n``."""
    lanes = tile_lanes(weights)
    if weights.size:
        return load(weights, first, lanes)
    if first + lanes <= n:
        return filled(weights, 1)
    return where(iota(np.int32, lanes) < n - first, filled(weights, 1), 0)


@inline
def add_tile(tile: Array, features: int, weight: Any, sums: Array) -> None:
    """Add the weighted samples to the start of float64 ``sums``, and the weights to its end."""
    zero = splat(tile.dtype.type(0), register_lanes(tile))
    for j in range(features):
        sums[j] += total(multiply_add_parts(zero, weight, tile_row(tile, j)))
    sums[-1] += total(weight)


@stage
def transpose_back(rows: Array, first: int, out: Array) -> None:
    """Transpose rows of lanes into the columns of ``out``, from sample ``first`` on."""
    for i in range(min(tile_lanes(rows), len(out) - first)):
        sample = out[first + i]
        for c in range(sample.size):
            sample[c] = rows[c, i]
