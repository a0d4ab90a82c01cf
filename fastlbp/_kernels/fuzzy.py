"""The steps of fuzzy c-means. Arrays with a value for each sample are padded to whole tiles.

A membership is ``(least / distance) ** (1 / (m - 1))`` over the sum of these for all centres.
Dividing into the least squared distance keeps every term between 0 and 1, whatever ``m``.
"""

from typing import Any

import numpy as np

from fastlbp._kernels.distances import Centers, distance_rows, fill_tile, measure, nearest_row
from fastlbp._kernels.powers import power
from fastlbp._kernels.tiles import add_tile, filled, tile_lanes, tile_row, tile_weights, turn_back
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd import load, maximum, store, total, where

EPSILON = float(np.finfo(np.float64).eps)


@inline
def _closeness(distance: Any, least: Any) -> Any:
    return where(distance > least, least / distance, 1)


@inline
def to_shares(rows: Array, count: int, least: Any, m: float) -> tuple[Any, Any]:
    """Replace rows of squared distances by ``r ** m``; return the sum of ``r``, and it to the -m.

    With ``r = closeness ** (1 / (m - 1))``, ``r ** m`` is ``r * closeness``: one power serves both.
    """
    whole = filled(rows, 0)
    for c in range(count):
        closeness = _closeness(tile_row(rows, c), least)
        share = power(closeness, 1 / (m - 1))
        store(rows, (c, 0), share * closeness)
        whole += share
    return whole, power(1 / whole, m)


@kernel
def fuzzy_step(
    samples: Array,
    start: int,
    stop: int,
    centers: Centers,
    m: float,
    weights: Array,
    tile: Array,
    rows: Array,
    labels: Array,
    sums: Array,
) -> float:
    """Label samples, add them to ``sums`` by membership to the ``m``, and return the objective.

    Memberships never leave the tile.
    """
    count, features = centers[0].shape
    objective = 0.0
    for first in range(start, stop, tile_lanes(tile)):
        distance_rows(tile, centers, 0, count, fill_tile(samples, first, centers, tile), rows)
        least, label = nearest_row(rows, count)
        if labels.size:
            store(labels, first, label)
        whole, scale = to_shares(rows, count, least, m)
        scale *= tile_weights(weights, first, stop)
        objective += total(scale * whole * least)
        for c in range(len(sums)):
            add_tile(tile, features, tile_row(rows, c) * scale, sums[c])
    return objective


@stage
def _to_memberships(rows: Array, count: int, m: float) -> float:
    """Replace rows of squared distances by memberships; return the sum of the least distances."""
    least, _ = nearest_row(rows, count)
    whole = filled(rows, 0)
    for c in range(count):
        share = power(_closeness(tile_row(rows, c), least), 1 / (m - 1))
        store(rows, (c, 0), share)
        whole += share
    scale = 1 / whole
    for c in range(count):
        store(rows, (c, 0), tile_row(rows, c) * scale)
    return total(least)


@kernel
def all_memberships(
    samples: Array,
    start: int,
    stop: int,
    centers: Centers,
    m: float,
    tile: Array,
    rows: Array,
    out: Array,
) -> float:
    """Write each sample's memberships. The result is not finite if a sample is not."""
    checksum, count = 0.0, out.shape[1]
    for first in range(start, stop, tile_lanes(tile)):
        measure(samples, first, centers, tile, rows)
        checksum += _to_memberships(rows, count, m)
        turn_back(rows, first, out)
    return checksum


@stage
def _stored_weights(stored: Array, first: int, stop: int, m: float, out: Array) -> None:
    """Write scikit-fuzzy's weights for a tile: memberships normalised, floored, to the ``m``."""
    lanes = tile_lanes(out)
    whole = filled(out, 0)
    for c in range(len(stored)):
        whole += load(stored, (c, first), lanes)
    scale, inside = 1 / whole, tile_weights(stored[0, :0], first, stop)
    for c in range(len(stored)):
        membership = maximum(load(stored, (c, first), lanes) * scale, EPSILON)
        store(out, (c, 0), power(membership, m) * inside)


@kernel
def stored_step(
    samples: Array,
    start: int,
    stop: int,
    centers: Centers,
    given: Array,
    m: float,
    stored: Array,
    tile: Array,
    rows: Array,
    weights: Array,
    sums: Array,
) -> tuple[float, float]:
    """Take scikit-fuzzy's step, which keeps (centres, samples) memberships in ``stored``.

    Update them from ``centers``, if any, or from the squared distances ``given`` in another
    metric; then add the samples to ``sums``. Return the objective and the squared change.
    """
    lanes, count = tile_lanes(tile), len(centers[0])
    objective = change = 0.0
    for first in range(start, stop, lanes):
        ahead = fill_tile(samples, first, centers, tile)
        if count:
            _stored_weights(stored, first, stop, m, weights)
            if not given.size:
                distance_rows(tile, centers, 0, count, ahead, rows)
            cost = farthest = moved = filled(tile, 0)
            for c in range(count):
                raw = load(given, (c, first), lanes) if given.size else tile_row(rows, c)
                distance = maximum(raw, EPSILON**2)
                store(rows, (c, 0), distance)
                cost += tile_row(weights, c) * distance
                farthest = maximum(distance, farthest)
            for c in range(count):
                store(rows, (c, 0), maximum(tile_row(rows, c), farthest * EPSILON**2))
            _to_memberships(rows, count, m)
            for c in range(count):
                gap = tile_row(rows, c) - load(stored, (c, first), lanes)
                moved += gap * gap
                store(stored, (c, first), tile_row(rows, c))
            objective += total(cost)
            change += total(moved * tile_weights(stored[0, :0], first, stop))
        if len(sums):
            _stored_weights(stored, first, stop, m, weights)
            for c in range(len(sums)):
                add_tile(tile, samples.shape[1], tile_row(weights, c), sums[c])
    return objective, change
