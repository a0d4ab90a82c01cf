"""K-means, fuzzy c-means and the probabilistic neural network, in float64 with whole matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def squared_distances(samples: Array, centers: Array) -> Array:
    """Return the (N, K) squared distances."""
    return np.square(samples[:, None].astype(float) - centers).sum(axis=2)


def nearest(samples: Array, centers: Array) -> Array:
    """Return the index of each sample's nearest centre; the first wins a tie."""
    return squared_distances(samples, centers).argmin(axis=1)


def memberships(samples: Array, centers: Array, m: float) -> Array:
    """Return the (N, K) memberships. Centres that a sample lies on share it equally."""
    squares = squared_distances(samples, centers)
    least = squares.min(axis=1, keepdims=True)
    closeness = np.divide(least, squares, out=np.ones_like(squares), where=squares > least)
    shares = closeness ** (1 / (m - 1))
    return shares / shares.sum(axis=1, keepdims=True)


def lloyd_step(samples: Array, centers: Array, weights: Array) -> Array:
    """Move each centre to the weighted mean of the samples nearest to it; none may be without."""
    return _means(samples, np.eye(len(centers))[nearest(samples, centers)] * weights[:, None])


def fuzzy_step(samples: Array, centers: Array, weights: Array, m: float) -> Array:
    """Move each centre to the mean of all samples, weighted by membership to the ``m``."""
    return _means(samples, memberships(samples, centers, m) ** m * weights[:, None])


def _means(samples: Array, shares: Array) -> Array:
    return shares.T @ samples / shares.sum(axis=0)[:, None]


def kmeans_plus_plus(samples: Array, n_clusters: int, rng: Any, weights: Array) -> Array:
    """Pick each centre as the best of a few samples drawn by weighted squared distance."""

    def draw(chances: Array, count: int) -> Array:
        running = chances.cumsum(dtype=float)
        return running.searchsorted(rng.random(count) * running[-1], side="right")

    chosen = list(draw(weights, 1))
    while len(chosen) < n_clusters:
        costs = squared_distances(samples, samples[chosen]).min(axis=1) * weights
        seeds = draw(costs, 2 + int(np.log(n_clusters)))
        new_costs = np.minimum(squared_distances(samples, samples[seeds]).T * weights, costs)
        chosen.append(seeds[new_costs.sum(axis=1).argmin()])
    return samples[chosen]


def pnn_probabilities(queries: Array, examples: Array, labels: Array, sigma: float) -> Array:
    """Return each class's mean Gaussian over their sum, for the sorted classes."""
    squares = squared_distances(queries, examples)
    gaussians = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * sigma**2))
    scores = np.stack([gaussians[:, labels == each].mean(axis=1) for each in np.unique(labels)], 1)
    return scores / scores.sum(axis=1, keepdims=True)
