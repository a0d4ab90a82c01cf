"""A network of one hidden layer on (rows, maps, cols). Each lane of a vector follows one pixel.

Rows have room for whole vectors, and a layer's units come in fours. BLAS could do the products,
but would round them differently in each shape of tile.
"""

from typing import NamedTuple

import numpy as np

from fastlbp._kernels.clustering.tiles import TILE_BYTES
from fastlbp._kernels.pixels.maps import interpolate_row
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import kernel, stage
from fastlbp._runtime.simd.operations import load, maximum, multiply_add, splat, store, where
from fastlbp._runtime.simd.powers import exp2

LANES, UNITS_AT_ONCE = TILE_BYTES // 4, 4


class Layers(NamedTuple):
    fine: Array  # (maps, units)
    last: Array  # (units, classes), for logits in bits
    bias: Array  # (classes,)


class Rows(NamedTuple):
    """Scratch space for one row of pixels."""

    line: Array
    hidden: Array
    logits: Array


@stage
def _add_products(maps: Array, weights: Array, least: float, sums: Array) -> None:
    """``sums = maximum(sums + weights.T @ maps, least)``."""
    for j in range(0, sums.shape[1], LANES):
        for h in range(0, len(sums), UNITS_AT_ONCE):
            a, b = load(sums, (h, j), LANES), load(sums, (h + 1, j), LANES)
            c, d = load(sums, (h + 2, j), LANES), load(sums, (h + 3, j), LANES)
            for k in range(len(weights)):
                x, w = load(maps, (k, j), LANES), weights[k][h:]
                a, b = multiply_add(x, w[0], a), multiply_add(x, w[1], b)
                c, d = multiply_add(x, w[2], c), multiply_add(x, w[3], d)
            store(sums, (h, j), maximum(a, least))
            store(sums, (h + 1, j), maximum(b, least))
            store(sums, (h + 2, j), maximum(c, least))
            store(sums, (h + 3, j), maximum(d, least))


@stage
def _linear(maps: Array, weights: Array, bias: Array, out: Array) -> None:
    for h in range(len(out)):
        out[h, :] = bias[h]
    _add_products(maps, weights, -np.inf, out)


@kernel
def project(maps: Array, weights: Array, bias: Array, out: Array) -> None:
    for row in range(len(out)):
        _linear(maps[row], weights, bias, out[row])


@stage
def _softmax(logits: Array, out: Array) -> None:
    for j in range(0, out.shape[1], LANES):
        most = load(logits, (0, j), LANES)
        for c in range(1, len(out)):
            most = maximum(most, load(logits, (c, j), LANES))
        whole = splat(np.float32(0), LANES)
        for c in range(len(out)):
            power = exp2(load(logits, (c, j), LANES) - most)
            store(out, (c, j), power)
            whole += power
        for c in range(len(out)):
            store(out, (c, j), load(out, (c, j), LANES) / whole)


@kernel
def score(
    fine: Array, units: Array, place: tuple[int, int, int], layers: Layers, rows: Rows, out: Array
) -> None:
    """Write probabilities. ``units`` is the blocks' share, at ``place`` as for ``interpolate``."""
    count, top, first = place
    for row in range(len(out)):
        interpolate_row(units, count, top + row, first, rows.line, rows.hidden)
        _add_products(fine[row], layers.fine, 0.0, rows.hidden)
        _linear(rows.hidden, layers.last, layers.bias, rows.logits)
        _softmax(rows.logits, out[row])


@kernel
def pick_likeliest(maps: Array, labels: Array, out: Array) -> None:
    for row in range(len(maps)):
        for j in range(0, maps.shape[2], LANES):
            most, label = load(maps, (row, 0, j), LANES), splat(labels[0], LANES)
            for c in range(1, maps.shape[1]):
                chance = load(maps, (row, c, j), LANES)
                most, label = maximum(chance, most), where(chance > most, labels[c], label)
            store(out, (row, j), label)
