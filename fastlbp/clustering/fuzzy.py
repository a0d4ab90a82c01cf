"""Bezdek's fuzzy c-means."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastlbp._kernels.fuzzy import all_memberships, fuzzy_step
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import positive_number
from fastlbp.clustering.partition import Partition, Step, iterate, label_samples
from fastlbp.clustering.samples import (
    as_samples,
    as_weights,
    cluster_count,
    over_pieces,
    require_finite,
    tile_space,
    with_centers,
)

MAX_M = 50
# A typical weight is K ** -m. Below two to the minus this, float32 would lose it.
_FLOAT32_DEPTH = 64


def fuzziness(m: float | str, features: int) -> float:
    """Return ``m`` as a checked number.

    Above ``D / (D - 2)`` the overall mean can draw in every centre, so ``"auto"`` stops there.
    """
    if isinstance(m, str) and m == "auto":
        return features / (features - 2) if features > 4 else 2.0
    if isinstance(m, str) or not 1 < m <= MAX_M:
        raise ValueError(f'm must be "auto", or above 1 and at most {MAX_M}, not {m!r}')
    return positive_number("m", m)


def fuzzy_cmeans(
    samples: ArrayLike,
    centers: ArrayLike,
    *,
    m: float | str = "auto",
    weights: ArrayLike | None = None,
    max_iter: int = 300,
    tol: float = 1e-4,
) -> Partition:
    """Cluster (N, D) samples from (K, D) starting centres, with the stopping rule of k-means."""
    samples, centers = with_centers(samples, centers)
    count, dtype = cluster_count(len(centers), samples), samples.dtype
    m = fuzziness(m, samples.shape[1])
    if m * math.log2(count) > _FLOAT32_DEPTH:
        samples, centers = with_centers(as_samples(samples, np.float64), centers)
    weights, unit = as_weights(weights, samples)
    step = _soft_step(samples, weights, m)
    result = iterate(step, samples, centers, weights, max_iter, tol, _stay)
    return result._replace(centers=result.centers.astype(dtype), inertia=result.inertia * unit)


def memberships(samples: ArrayLike, centers: ArrayLike, m: float | str = "auto") -> Array:
    """Return (N, K) memberships; each row sums to 1."""
    samples, centers = with_centers(samples, centers)
    m = fuzziness(m, samples.shape[1])
    out = np.empty((len(samples), len(centers)), samples.dtype)

    def piece(start: int, stop: int) -> float:
        space = tile_space(samples, len(centers))
        return all_memberships(samples, start, stop, centers, m, *space, out)

    require_finite(sum(over_pieces(piece, samples, len(centers))), samples)
    return out


def objective(
    samples: ArrayLike, centers: ArrayLike, m: float | str, weights: ArrayLike | None = None
) -> float:
    """Return the weighted sum of ``membership ** m`` times squared distance."""
    samples, centers = with_centers(as_samples(samples, np.float64), centers)
    weights, unit = as_weights(weights, samples)
    step = _soft_step(samples, weights, fuzziness(m, samples.shape[1]))
    return label_samples(step, samples, centers)[1] * unit


def _soft_step(samples: Array, weights: Array, m: float) -> Step:
    def step(centers: Array, labels: Array, start: int, stop: int, sums: Array) -> float:
        space = tile_space(samples, len(centers))
        return fuzzy_step(samples, start, stop, centers, m, weights, *space, labels, sums)

    return step


def _stay(centers: Array, _labels: Array, sums: Array) -> None:
    """Leave a centre where it is if no sample has a share in it."""
    empty = sums[:, -1] == 0
    sums[empty, : centers.shape[1]], sums[empty, -1] = centers[empty], 1
