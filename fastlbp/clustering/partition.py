"""The loop that k-means and fuzzy c-means share: sum each cluster's samples, move its centre."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastlbp._kernels.clustering.distances import BLOCK
from fastlbp._kernels.clustering.fuzzy import fuzzy_step
from fastlbp._kernels.clustering.kmeans import assign
from fastlbp._kernels.clustering.means import move_centers
from fastlbp._kernels.clustering.pixels import MOST_CENTERS, MOST_FEATURES, PIXEL_ROWS, pixel_step
from fastlbp._runtime.arrays import Array, read_only
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import run_each
from fastlbp._runtime.scratch import shaped_scratch
from fastlbp.clustering.samples import (
    for_kernels,
    over_pieces,
    piece_of,
    piece_size,
    require_finite,
    whole_tiles,
)

MAX_ITER = 10**9
_LEAST_PIECE, _SMALL_SUMS = 2048, 2**22
NO_SUMS = np.empty((0, 0))
_NO_LABELS = np.empty(0, np.int32)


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
    shape = count, features + 1
    # Pieces that run at once have sums of their own. Those must cost little time and memory.
    affordable = max(n // (16 * count), _SMALL_SUMS // math.prod(shape))
    most = max(2, min(n // _LEAST_PIECE, affordable))
    step = piece_size(samples, count, most)
    starts, results = range(0, n, step), []
    sums = shaped_scratch("cluster sums", (min(len(starts), most), *shape), np.float64)

    def piece(start: int) -> Any:
        own = sums[start // step % most]
        if start < most * step:
            own.fill(0)
        return task(start, min(start + step, n), own)

    if len(starts) == 1:
        return [piece(0)], sums[0].copy()
    for wave in range(0, len(starts), most):
        results += run_each(piece, starts[wave : wave + most])
    return results, np.add.reduce(sums)


def fits_registers(centers: Array) -> bool:
    """Say whether the features and centres are few enough for ``pixel_step``."""
    return len(centers) <= MOST_CENTERS and centers.shape[1] <= MOST_FEATURES


def _whole_step(
    samples: Array, centers: Array, weights: Array, m: float, labels: Array
) -> Callable[..., float]:
    """Return the task that labels a range, adds it to the sums, and returns its cost.

    An ``m`` of 1 means k-means, which takes sums here only if the centres fit the registers.
    """
    is_small = fits_registers(centers)
    ready = centers if is_small else for_kernels(centers, only_to_compare=bool(labels.size))
    rows = PIXEL_ROWS if is_small else BLOCK if m == 1 else len(centers)
    step = pixel_step if is_small else fuzzy_step

    def piece(start: int, stop: int, sums: Array = NO_SUMS) -> float:
        part = piece_of(samples, start, stop, rows)
        if m == 1 and not is_small:
            return assign(part, ready, weights, labels, sums)
        return step(part, ready, m, weights, labels, sums)

    return piece


def whole_sums(samples: Array, centers: Array, weights: Array, m: float = 1.0) -> Array:
    """Return the clusters' sums, from all the samples."""
    piece = _whole_step(samples, centers, weights, m, _NO_LABELS)
    costs, sums = sum_clusters(piece, samples, len(centers))
    require_finite(sum(costs), samples)
    return sums


def label_samples(
    samples: Array, centers: Array, weights: Array, m: float = 1.0
) -> tuple[Array, float]:
    """Return each sample's nearest centre, and the objective."""
    labels = np.empty(whole_tiles(samples), np.int32)
    costs = over_pieces(_whole_step(samples, centers, weights, m, labels), samples, len(centers))
    return labels[: len(samples)], require_finite(sum(costs), samples)


def iterate(steps: Steps, centers: Array, max_iter: int, tol: float) -> Partition:
    """Move centres until their squared shift is at most ``tol`` times the features' variance."""
    max_iter = whole_number("max_iter", max_iter, 1, MAX_ITER)
    if not (isinstance(tol, numbers.Real) and 0 <= float(tol) < math.inf):
        raise ValueError(f"tol must be a finite number, at least 0, not {tol!r}")
    n_iter, shift, enough = 0, math.inf, 0.0
    while n_iter < max_iter and shift > enough:
        sums = steps.sums(centers)
        if not n_iter and tol:
            enough = float(tol) * _variance(steps.samples, steps.weights, sums)
        moved = np.empty_like(centers)
        shift = move_centers(sums, centers, moved)
        centers, n_iter = read_only(moved), n_iter + 1
    return Partition(centers.copy(), *steps.outcome(centers), n_iter)


def _variance(samples: Array, weights: Array, sums: Array) -> float:
    """Return the features' mean variance around the mean of the clusters' sums."""
    whole = sums.sum(axis=0, keepdims=True)
    mean = (whole[:, : samples.shape[1]] / whole[:, -1:]).astype(samples.dtype)
    _, spread = label_samples(samples, read_only(mean), weights)
    return spread / samples.shape[1] / (float(weights.sum()) if weights.size else len(samples))
