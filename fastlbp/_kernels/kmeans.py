"""The steps of k-means. Arrays with a value for each sample are padded to whole tiles.

A step moves only the samples that change cluster from one float64 sum to the other. A row of
sums starts with the features and ends with the weight; label -1 means no cluster yet.
"""

import numpy as np

from fastlbp._kernels.distances import (
    Centers,
    distance_rows,
    fill_picked_tile,
    fill_tile,
    squared_gap,
    two_nearest,
)
from fastlbp._kernels.tiles import filled, tile_lanes, tile_row, tile_weights, turn_back
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd import (
    convert,
    load,
    minimum,
    sqrt,
    store,
    total,
)

SUM_LANES = 8
# Rounding cannot change a distance by this share.
_SLACK = 1e-3


@inline
def _add_sample(samples: Array, i: int, weight: float, row: Array) -> None:
    """Add a sample to a row of sums. What a vector reads past the sample lands in padding."""
    features = samples.shape[1]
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
    centers: Centers,
    weights: Array,
    tile: Array,
    rows: Array,
    labels: Array,
) -> float:
    """Label samples by their nearest centre. Return the inertia, finite only if they are."""
    inertia = 0.0
    for first in range(start, stop, tile_lanes(tile)):
        least, label, _ = two_nearest(tile, centers, fill_tile(samples, first, centers, tile), rows)
        store(labels, first, label)
        inertia += total(least * tile_weights(weights, first, stop))
    return inertia


@kernel
def assign_doubtful(
    samples: Array,
    start: int,
    stop: int,
    centers: Centers,
    weights: Array,
    drifts: Array,
    tile: Array,
    rows: Array,
    picks: Array,
    margins: Array,
    labels: Array,
    sums: Array,
) -> float:
    """Label only the samples whose label may have changed (Hamerly); update ``sums`` if any.

    A sample's margin is how much nearer its centre is than any other, at the least. It shrinks
    by its cluster's drift, and is measured again when nothing is left. The result is not finite
    if a sample is not.
    """
    lanes, checksum, i = tile_lanes(tile), 0.0, start
    while i < stop:
        n = 0
        while n < lanes and i < stop:
            margins[i] -= drifts[labels[i]]
            picks[n] = i
            n += not margins[i] > 0
            i += 1
        if not n:
            break
        for spare in range(n, lanes):
            picks[spare] = picks[n - 1]
        ahead = fill_picked_tile(samples, picks, centers, tile)
        least, label, second = two_nearest(tile, centers, ahead, rows)
        checksum += total(least)
        second = minimum(second, np.finfo(tile.dtype).max)
        store(rows, 0, sqrt(second) * (1 - _SLACK) - sqrt(least) * (1 + _SLACK))
        store(picks, lanes, convert(label, picks))
        for k in range(n):
            pick, new = picks[k], picks[lanes + k]
            if len(sums) and labels[pick] != new:
                weight = np.float64(weights[pick] if weights.size else 1)
                _add_sample(samples, pick, weight, sums[new])
                if labels[pick] >= 0:
                    _add_sample(samples, pick, -weight, sums[labels[pick]])
            margins[pick], labels[pick] = rows[0, k], new
    return checksum


@kernel
def own_gaps(
    samples: Array, start: int, stop: int, centers: Array, labels: Array, out: Array
) -> None:
    """Write each sample's squared distance to its own centre."""
    for i in range(start, stop):
        out[i] = squared_gap(samples[i], centers[labels[i]])


@kernel
def all_distances(
    samples: Array, start: int, stop: int, centers: Centers, tile: Array, rows: Array, out: Array
) -> float:
    """Write the distance from each sample to each centre, and return their sum."""
    checksum, count = 0.0, out.shape[1]
    for first in range(start, stop, tile_lanes(tile)):
        distance_rows(tile, centers, 0, count, fill_tile(samples, first, centers, tile), rows)
        tile_sum = filled(tile, 0)
        for c in range(count):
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
    seeds: Centers,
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
    lanes, count = tile_lanes(tile), len(seeds[0])
    for first in range(start, stop, lanes):
        distance_rows(tile, seeds, 0, count, fill_tile(samples, first, seeds, tile), rows)
        weight, cost = tile_weights(weights, first, stop), load(costs, first, lanes)
        for seed in range(count):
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
        place, _ = _find_share(costs[tile * lanes : (tile + 1) * lanes], rest)
        sample = samples[min(tile * lanes + place, len(samples) - 1)]
        for j in range(sample.size):
            seeds[seed, j] = sample[j]
