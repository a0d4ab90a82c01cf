"""The loop that k-means and fuzzy c-means share: sum each cluster's samples, move its centre."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastlbp._kernels.kmeans import SUM_LANES, assign
from fastlbp._runtime.arrays import Array, read_only
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import run_ranges
from fastlbp._runtime.scratch import scratch
from fastlbp.clustering.samples import (
    for_kernels,
    over_pieces,
    piece_size,
    require_finite,
    tile_space,
    whole_tiles,
)

MAX_ITER = 10**9
NO_SUMS = np.empty((0, 0))


class Partition(NamedTuple):
    """(K, D) centres, each sample's nearest centre, the objective, and the steps taken."""

    centers: Array
    labels: Array
    inertia: float
    n_iter: int


class Steps(Protocol):
    """One way of sharing samples among clusters."""

    samples: Array
    weights: Array

    def sums(self, centers: Array) -> Array:
        """Return the clusters' sums, none of them without weight."""

    def outcome(self, centers: Array) -> tuple[Array, float]:
        """Return each sample's nearest centre, and the objective."""


def sum_clusters(
    task: Callable[[int, int, Array], Any], samples: Array, count: int
) -> tuple[list[Any], Array]:
    """Run ``task(start, stop, sums)`` over the samples; return its results and the total sums.

    A row of sums starts with the features and ends with the weight.
    """
    n, features = samples.shape
    # Each piece has sums of its own: together they stay smaller than the samples.
    step = piece_size(samples, count, max(2, n // (32 * count)))
    shape = -(-n // step), count, features + -features % SUM_LANES + SUM_LANES
    sums = scratch("cluster sums", math.prod(shape), np.float64)[: math.prod(shape)].reshape(shape)

    def piece(start: int, stop: int) -> Any:
        own = sums[start // step]
        own.fill(0)
        return task(start, stop, own)

    return run_ranges(piece, n, step), np.add.reduce(sums)


def label_samples(samples: Array, centers: Array, weights: Array) -> tuple[Array, float]:
    """Return each sample's nearest centre, and the weighted sum of their squared distances."""
    labels = np.empty(whole_tiles(samples), np.int32)
    ready = for_kernels(centers, only_to_compare=True)

    def piece(start: int, stop: int) -> float:
        return assign(samples, start, stop, ready, weights, *tile_space(samples), labels, NO_SUMS)

    cost = sum(over_pieces(piece, samples, len(centers)))
    return labels[: len(samples)], require_finite(cost, samples)


def iterate(steps: Steps, centers: Array, max_iter: int, tol: float) -> Partition:
    """Move centres until their squared shift is at most ``tol`` times the features' variance."""
    max_iter = whole_number("max_iter", max_iter, 1, MAX_ITER)
    if not (isinstance(tol, numbers.Real) and 0 <= float(tol) < math.inf):
        raise ValueError(f"tol must be a finite number, at least 0, not {tol!r}")
    n_iter, shift, enough = 0, math.inf, 0.0
    while n_iter < max_iter and shift > enough:
        sums = steps.sums(centers)
        if not n_iter and tol:
            enough = tol * _variance(steps.samples, steps.weights, sums)
        before, centers = centers, _means(sums, steps.samples)
        moves = np.subtract(centers, before, dtype=np.float64)
        shift, n_iter = np.einsum("ij,ij", moves, moves), n_iter + 1
    return Partition(centers.copy(), *steps.outcome(centers), n_iter)


def _means(sums: Array, samples: Array) -> Array:
    means = np.empty((len(sums), samples.shape[1]), samples.dtype)
    return read_only(np.divide(sums[:, : samples.shape[1]], sums[:, -1:], out=means))


def _variance(samples: Array, weights: Array, sums: Array) -> float:
    """Return the features' mean variance around the mean of the clusters' sums."""
    _, spread = label_samples(samples, _means(sums.sum(axis=0, keepdims=True), samples), weights)
    return spread / samples.shape[1] / (float(weights.sum()) if weights.size else len(samples))
