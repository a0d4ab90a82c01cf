"""The steps of k-means. Arrays with a value for each sample are padded to whole tiles."""

import numpy as np

from fastlbp._kernels.tiles import (
    add_tile,
    distance_rows,
    filled,
    four_distances,
    keep_nearer,
    tile_lanes,
    tile_row,
    tile_weights,
    turn,
    turn_back,
)
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd import convert, load, minimum, splat, sqrt, store, total, where

SUM_LANES = 8
# Up to this many sums, adding a masked tile to each beats adding the samples one by one.
_FEW_SUMS = 40


@inline
def _add_samples(
    samples: Array, first: int, stop: int, weights: Array, labels: Array, sums: Array
) -> None:
    """Add samples to their clusters' sums. What a vector reads past a sample lands in padding."""
    features = samples.shape[1]
    for i in range(first, stop):
        row, weight = sums[labels[i]], np.float64(weights[i] if weights.size else 1)
        if (len(samples) - i - 1) * features >= SUM_LANES:
            for j in range(0, features, SUM_LANES):
                values = convert(load(samples, i * features + j, SUM_LANES), np.float64)
                store(row, j, load(row, j, SUM_LANES) + values * weight)
        else:
            for j in range(features):
                row[j] += samples[i, j] * weight
        row[-1] += weight


@kernel
def assign(
    samples: Array,
    start: int,
    stop: int,
    centers: Array,
    weights: Array,
    tile: Array,
    labels: Array,
    sums: Array,
) -> float:
    """Label samples by their nearest centre, add them to ``sums`` if any, and return the inertia.

    The inertia is not finite if a sample is not.
    """
    count, features = centers.shape
    inertia = 0.0
    for first in range(start, stop, tile_lanes(tile)):
        turn(samples, first, tile)
        least, label = filled(tile, np.inf), splat(np.int32(0), tile_lanes(tile))
        for c in range(0, count, 4):
            distances = four_distances(tile, centers, c, count)
            least, label = keep_nearer(distances[0], c, least, label)
            least, label = keep_nearer(distances[1], c + 1, least, label)
            least, label = keep_nearer(distances[2], c + 2, least, label)
            least, label = keep_nearer(distances[3], c + 3, least, label)
        store(labels, first, label)
        weight = tile_weights(weights, first, stop)
        inertia += total(least * weight)
        if len(sums) * (features + 1) <= _FEW_SUMS:
            for c in range(len(sums)):
                add_tile(tile, features, where(label == c, weight, 0), sums[c])
        else:
            _add_samples(samples, first, min(first + tile_lanes(tile), stop), weights, labels, sums)
    return inertia


@kernel
def all_distances(
    samples: Array, start: int, stop: int, centers: Array, tile: Array, rows: Array, out: Array
) -> float:
    """Write the distance from each sample to each centre, and return their sum."""
    checksum = 0.0
    for first in range(start, stop, tile_lanes(tile)):
        turn(samples, first, tile)
        distance_rows(tile, centers, 0, len(centers), rows)
        tile_sum = filled(tile, 0)
        for c in range(len(centers)):
            distance = sqrt(tile_row(rows, c))
            store(rows, (c, 0), distance)
            tile_sum += distance
        turn_back(rows, first, out)
        checksum += total(tile_sum)
    return checksum


@kernel
def try_seeds(
    samples: Array,
    start: int,
    stop: int,
    seeds: Array,
    weights: Array,
    costs: Array,
    tile: Array,
    rows: Array,
    new_costs: Array,
    tile_costs: Array,
) -> None:
    """For each seed, write what each sample and each tile would cost if it joined the centres.

    A sample's cost is its weight times its squared distance to the nearest centre.
    """
    lanes = tile_lanes(tile)
    for first in range(start, stop, lanes):
        turn(samples, first, tile)
        distance_rows(tile, seeds, 0, len(seeds), rows)
        weight, cost = tile_weights(weights, first, stop), load(costs, first, lanes)
        for seed in range(len(seeds)):
            new_cost = minimum(tile_row(rows, seed) * weight, cost)
            store(new_costs, (seed, first), new_cost)
            tile_costs[seed, first // lanes] = total(new_cost)


@inline
def _find_share(values: Array, share: float) -> tuple[int, float]:
    """Return where the running sum passes ``share``, or the last positive value, and the rest."""
    found = 0
    for i in range(values.size):
        if values[i] > 0:
            found = i
            if share < values[i]:
                break
            share -= values[i]
    return found, share


@kernel
def draw_seeds(
    samples: Array, costs: Array, tile_costs: Array, shares: Array, seeds: Array
) -> None:
    """Copy to ``seeds`` the samples at which the running cost passes each of ``shares``."""
    lanes = tile_lanes(costs)
    for seed in range(shares.size):
        tile, rest = _find_share(tile_costs, shares[seed])
        lane, _ = _find_share(costs[tile * lanes : (tile + 1) * lanes], rest)
        sample = samples[min(tile * lanes + lane, len(samples) - 1)]
        for j in range(sample.size):
            seeds[seed, j] = sample[j]
