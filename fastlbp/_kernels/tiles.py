"""Squared distances from a tile of samples to centres, for k-means, fuzzy c-means and the PNN.

A tile is a few dozen samples turned on their side, (features, lanes), so that each lane of a
vector follows one sample and finding its nearest centre needs no work across lanes. Tiles are
turned as they are needed, inside the cache: the samples are never copied.

Distances come from differences, not from ``|x|^2 - 2 x.c + |c|^2``, which loses every digit of
float32 far from the origin. CPUs with separate adders subtract at no cost beside the multiply.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, stage
from fastlbp._runtime.simd import (
    cpu_has,
    iota,
    load,
    minimum,
    multiply_add,
    part,
    primitive,
    splat,
    store,
    total,
    where,
)
from fastlbp._runtime.vector import lane_numbers

REGISTER_BYTES = 64 if cpu_has("avx512f") else 32 if cpu_has("avx") else 16
# Four centres' sums for a whole tile fill half of the CPU's vector registers.
TILE_BYTES = 256 if REGISTER_BYTES == 64 else 64
SPARE_ROWS = 16


def _lane_count(size: int) -> Any:
    def count(_: Any, array: Any) -> Any:
        lanes = size * 8 // array.dtype.bitwidth
        result = types.IntegerLiteral(lanes)
        return result(array), lambda context, *_: context.get_constant(types.intp, lanes)

    return primitive(count)


tile_lanes = _lane_count(TILE_BYTES)
_register_lanes = _lane_count(REGISTER_BYTES)


@primitive
def _turn_square(_: Any, samples: Any, start: Any, stride: Any, tile: Any, to: Any) -> Any:
    """Transpose a register's width of rows and columns, by swapping ever larger corners."""
    side, lanes = (size * 8 // tile.dtype.bitwidth for size in (REGISTER_BYTES, TILE_BYTES))

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        def row(kind: Any, array: Any, first: Any, step: Any, i: int) -> Any:
            data = context.make_array(kind)(context, builder, array).data
            pointer = builder.gep(data, [builder.add(first, builder.mul(step, step.type(i)))])
            return builder.bitcast(pointer, ir.VectorType(data.type.pointee, side).as_pointer())

        rows = [builder.load(row(samples, *values[:3], i), align=1) for i in range(side)]
        for half in (1 << bit for bit in range(side.bit_length() - 1)):
            low = [j - half + side if j & half else j for j in range(side)]
            for i in (i for i in range(side) if not i & half):
                pair = rows[i], rows[i + half]
                rows[i] = builder.shuffle_vector(*pair, lane_numbers(low))
                rows[i + half] = builder.shuffle_vector(*pair, lane_numbers(j + half for j in low))
        for i in range(side):
            builder.store(rows[i], row(tile, *values[3:], values[4].type(lanes), i), align=1)

    return types.none(samples, types.intp, types.intp, tile, types.intp), emit


_two_registers, _three_registers, _four_registers = (
    _lane_count(n * REGISTER_BYTES) for n in (2, 3, 4)
)


@inline
def _turn_pixels(samples: Array, first: int, tile: Array) -> None:
    """With up to four features, a few constant shuffles pull the interleaved values apart."""
    features, side = samples.shape[1], _register_lanes(tile)
    for i in range(0, tile_lanes(tile), side):
        start = (first + i) * features
        if features == 1:
            store(tile, (0, i), load(samples, start, side))
        elif features == 2:
            pairs = load(samples, start, _two_registers(tile))
            store(tile, (0, i), part(pairs, 0, 2, side))
            store(tile, (1, i), part(pairs, 1, 2, side))
        elif features == 3:
            triples = load(samples, start, _three_registers(tile))
            store(tile, (0, i), part(triples, 0, 3, side))
            store(tile, (1, i), part(triples, 1, 3, side))
            store(tile, (2, i), part(triples, 2, 3, side))
        else:
            fours = load(samples, start, _four_registers(tile))
            store(tile, (0, i), part(fours, 0, 4, side))
            store(tile, (1, i), part(fours, 1, 4, side))
            store(tile, (2, i), part(fours, 2, 4, side))
            store(tile, (3, i), part(fours, 3, 4, side))


@stage
def turn(samples: Array, first: int, tile: Array) -> None:
    """Fill ``tile`` from sample ``first`` on; lanes past the last sample repeat it.

    Squares run over into the next sample, so ``tile`` has ``SPARE_ROWS`` beyond the features.
    """
    n, features = samples.shape
    lanes, side = tile_lanes(tile), _register_lanes(tile)
    if (n - first - lanes) * features < -features % side:
        for i in range(lanes):
            for j in range(features):
                tile[j, i] = samples[min(first + i, n - 1), j]
    elif features <= 4:
        _turn_pixels(samples, first, tile)
    else:
        for i in range(0, lanes, side):
            for j in range(0, features, side):
                _turn_square(samples, (first + i) * features + j, features, tile, j * lanes + i)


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
def four_distances(tile: Array, centers: Array, c: int, stop: int) -> tuple[Any, Any, Any, Any]:
    """Return squared distances to centres ``c`` to ``c + 3``; the one before ``stop`` repeats."""
    first, second = centers[c], centers[min(c + 1, stop - 1)]
    third, fourth = centers[min(c + 2, stop - 1)], centers[min(c + 3, stop - 1)]
    sum1 = sum2 = sum3 = sum4 = filled(tile, 0)
    for j in range(centers.shape[1]):
        x = tile_row(tile, j)
        gap1, gap2, gap3, gap4 = x - first[j], x - second[j], x - third[j], x - fourth[j]
        sum1, sum2 = multiply_add(gap1, gap1, sum1), multiply_add(gap2, gap2, sum2)
        sum3, sum4 = multiply_add(gap3, gap3, sum3), multiply_add(gap4, gap4, sum4)
    return sum1, sum2, sum3, sum4


@stage
def distance_rows(tile: Array, centers: Array, start: int, stop: int, rows: Array) -> None:
    """Write a row of squared distances for each centre in a range, and up to three spare rows."""
    for c in range(start, stop, 4):
        first, second, third, fourth = four_distances(tile, centers, c, stop)
        store(rows, (c - start, 0), first)
        store(rows, (c - start + 1, 0), second)
        store(rows, (c - start + 2, 0), third)
        store(rows, (c - start + 3, 0), fourth)


@inline
def keep_nearer(distance: Any, center: int, least: Any, label: Any) -> tuple[Any, Any]:
    """Update the least distance and its centre. The first wins a tie, and NaN never wins."""
    return minimum(distance, least), where(distance < least, center, label)


@inline
def nearest_row(rows: Array, count: int) -> tuple[Any, Any]:
    """Return the least of ``count`` rows of distances, and which row holds it."""
    least, label = filled(rows, np.inf), splat(np.int32(0), tile_lanes(rows))
    for c in range(count):
        least, label = keep_nearer(tile_row(rows, c), c, least, label)
    return least, label


@inline
def add_tile(tile: Array, features: int, weight: Any, sums: Array) -> None:
    """Add the weighted samples to the start of float64 ``sums``, and the weights to its end."""
    for j in range(features):
        sums[j] += total(weight * tile_row(tile, j))
    sums[-1] += total(weight)


@stage
def turn_back(rows: Array, first: int, out: Array) -> None:
    """Copy rows of lanes to the columns of ``out``, from sample ``first`` on."""
    for i in range(min(tile_lanes(rows), len(out) - first)):
        sample = out[first + i]
        for c in range(sample.size):
            sample[c] = rows[c, i]
