"""Lloyd's k-means."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from fastlbp._kernels.kmeans import all_distances
from fastlbp._runtime.arrays import Array
from fastlbp.clustering.partition import Partition, hard_step, iterate, label_samples
from fastlbp.clustering.samples import (
    as_weights,
    cluster_count,
    over_pieces,
    require_finite,
    tile_space,
    with_centers,
)

_VALUES_AT_ONCE = 2**16


def lloyd(
    samples: ArrayLike,
    centers: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
) -> Partition:
    """Cluster (N, D) samples from (K, D) starting centres, with scikit-learn's stopping rule."""
    samples, centers = with_centers(samples, centers)
    cluster_count(len(centers), samples)
    weights, unit = as_weights(weights, samples)
    relocate = functools.partial(_relocate, samples, weights)
    result = iterate(
        hard_step(samples, weights), samples, centers, weights, max_iter, tol, relocate
    )
    return result._replace(inertia=result.inertia * unit)


def nearest(samples: ArrayLike, centers: ArrayLike) -> Array:
    """Return the int32 index of each sample's nearest centre; the first wins a tie."""
    samples, centers = with_centers(samples, centers)
    return label_samples(hard_step(samples, as_weights(None, samples)[0]), samples, centers)[0]


def inertia(samples: ArrayLike, centers: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Return the weighted sum of squared distances to the nearest centres."""
    samples, centers = with_centers(samples, centers)
    weights, unit = as_weights(weights, samples)
    return label_samples(hard_step(samples, weights), samples, centers)[1] * unit


def distances(samples: ArrayLike, centers: ArrayLike) -> Array:
    """Return the (N, K) distances from samples to centres."""
    samples, centers = with_centers(samples, centers)
    out, checksum = unchecked_distances(samples, centers)
    require_finite(checksum, samples)
    return out


def unchecked_distances(samples: Array, centers: Array) -> tuple[Array, float]:
    """Return the distances between plain arrays, NaN and all, and their sum."""
    out = np.empty((len(samples), len(centers)), samples.dtype)

    def piece(start: int, stop: int) -> float:
        return all_distances(samples, start, stop, centers, *tile_space(samples, len(centers)), out)

    return out, sum(over_pieces(piece, samples, len(centers)))


def _relocate(samples: Array, weights: Array, centers: Array, labels: Array, sums: Array) -> None:
    """Give each empty cluster one of the samples that lie farthest from their centres."""
    n, features = samples.shape

    def gaps_of(start: int, stop: int) -> Array:
        gaps, step = np.empty(stop - start, samples.dtype), _VALUES_AT_ONCE // features + 1
        for first in range(start, stop, step):
            rows = slice(first, min(first + step, stop))
            offsets = samples[rows] - centers.take(labels[rows], axis=0)
            gaps[first - start :][:step] = np.einsum("ij,ij->i", offsets, offsets)
        return gaps

    gaps = np.concatenate(over_pieces(gaps_of, samples, 1))
    if weights.size:
        gaps[weights[:n] == 0] = 0
    empty = np.flatnonzero(sums[:, -1] == 0)
    far = np.flatnonzero((gaps >= np.partition(gaps, -len(empty))[-len(empty)]) & (gaps > 0))
    for cluster, i in zip(empty, far[np.argsort(-gaps[far], kind="stable")], strict=False):
        sums[cluster, :features], sums[cluster, -1] = samples[i], 1
        sums[labels[i]] -= sums[cluster] * (weights[i] if weights.size else 1)
    # With fewer distinct samples than clusters, the spare centres join the largest cluster's.
    sums[sums[:, -1] <= 0] = sums[sums[:, -1].argmax()]
