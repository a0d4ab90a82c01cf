"""The loop that k-means and fuzzy c-means share: sum each cluster's samples, move its centre."""

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.kmeans import SUM_LANES, assign
from fastlbp._runtime.arrays import Array, read_only
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import run_ranges
from fastlbp._runtime.scratch import scratch
from fastlbp.clustering.samples import (
    over_pieces,
    piece_size,
    require_finite,
    tile_space,
    whole_tiles,
)

MAX_ITER = 10**9
NO_SUMS = np.empty((0, 0))

# step(centers, labels, start, stop, sums) labels a range, adds it to sums, and returns its cost.
Step = Callable[[Array, Array, int, int, Array], float]


class Partition(NamedTuple):
    """(K, D) centres, each sample's nearest centre, the objective, and the steps taken."""

    centers: Array
    labels: Array
    inertia: float
    n_iter: int


def sum_clusters(
    task: Callable[[int, int, Array], Any], samples: Array, count: int
) -> tuple[list[Any], Array]:
    """Run ``task(start, stop, sums)`` over the samples; return its results and the total sums.

    A row of sums starts with the features and ends with the weight.
    """
    n, features = samples.shape
    # Each piece has sums of its own: together they stay smaller than the samples.
    step = piece_size(samples, count, max(2, n // (16 * count)))
    shape = -(-n // step), count, features + -features % SUM_LANES + SUM_LANES
    sums = scratch("cluster sums", math.prod(shape), np.float64)[: math.prod(shape)].reshape(shape)

    def piece(start: int, stop: int) -> Any:
        own = sums[start // step]
        own.fill(0)
        return task(start, stop, own)

    return run_ranges(piece, n, step), np.add.reduce(sums)


def hard_step(samples: Array, weights: Array) -> Step:
    """Return the step of k-means, in which a sample belongs to its nearest centre alone."""

    def step(centers: Array, labels: Array, start: int, stop: int, sums: Array) -> float:
        return assign(samples, start, stop, centers, weights, tile_space(samples)[0], labels, sums)

    return step


def label_samples(
    step: Step, samples: Array, centers: Array, labels: Array | None = None
) -> tuple[Array, float]:
    """Return each sample's nearest centre and the total cost, in ``labels`` if given."""
    out = np.empty(whole_tiles(samples), np.int32) if labels is None else labels
    costs = over_pieces(lambda *piece: step(centers, out, *piece, NO_SUMS), samples, len(centers))
    return out[: len(samples)], require_finite(sum(costs), samples)


def iterate(
    step: Step,
    samples: Array,
    centers: Array,
    weights: Array,
    max_iter: int,
    tol: float,
    fill_empty: Callable[[Array, Array, Array], None],
) -> Partition:
    """Move centres until their squared shift is at most ``tol`` times the features' variance.

    ``fill_empty(centers, labels, sums)`` mends the sums when a cluster has no weight.
    """
    max_iter = whole_number("max_iter", max_iter, 1, MAX_ITER)
    if not (isinstance(tol, numbers.Real) and 0 <= float(tol) < math.inf):
        raise ValueError(f"tol must be a finite number, at least 0, not {tol!r}")
    n, count = len(samples), len(centers)
    labels = np.empty(whole_tiles(samples), np.int32)
    n_iter, shift, enough = 0, math.inf, 0.0
    while n_iter < max_iter and shift > enough:
        costs, sums = sum_clusters(functools.partial(step, centers, labels), samples, count)
        cost = require_finite(sum(costs), samples)
        if not n_iter and tol:
            enough = tol * _variance(samples, weights, sums)
        if not sums[:, -1].all():
            fill_empty(centers, labels[:n], sums)
        before, centers = centers, _means(sums, samples)
        moves = np.subtract(centers, before, dtype=np.float64)
        shift, n_iter = np.add.reduce(moves * moves, axis=None), n_iter + 1
    if shift:
        _, cost = label_samples(step, samples, centers, labels)
    return Partition(centers.copy(), labels[:n], cost, n_iter)


def _means(sums: Array, samples: Array) -> Array:
    return read_only((sums[:, : samples.shape[1]] / sums[:, -1:]).astype(samples.dtype))


def _variance(samples: Array, weights: Array, sums: Array) -> float:
    """Return the features' mean variance around the mean of the clusters' sums."""
    mean = _means(sums.sum(axis=0, keepdims=True), samples)
    _, spread = label_samples(hard_step(samples, weights), samples, mean)
    return spread / samples.shape[1] / (float(weights.sum()) if weights.size else len(samples))
