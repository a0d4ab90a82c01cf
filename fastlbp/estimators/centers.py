"""What k-means and fuzzy c-means share as scikit-learn estimators."""

import abc
import functools
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, whole_number
from fastlbp._runtime.signatures import public
from fastlbp.clustering.kmeans import distances, nearest
from fastlbp.clustering.partition import Partition
from fastlbp.clustering.samples import cluster_count, require_apart
from fastlbp.clustering.seeding import kmeans_plus_plus, random_rows
from fastlbp.estimators.tables import as_random, as_table

MAX_N_INIT = 10_000

_SEEDINGS = {"k-means++": kmeans_plus_plus, "random": random_rows}


class CenterClustering(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator, abc.ABC
):
    """A clustering that moves centres from one or more starts, and keeps the best result."""

    @public
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    @abc.abstractmethod
    def _run(self, samples: Array, start: Array, weights: ArrayLike | None) -> Partition:
        """Cluster the samples from one start."""

    def _better(self, best: Partition, rival: Partition) -> Partition:
        return rival if rival.inertia < best.inertia else best

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the centres of (N, features) samples, each with an optional weight."""
        samples = as_table(self, X, reset=True)
        starts = self._starts(samples, sample_weight)
        runs = (self._run(samples, start, sample_weight) for start in starts)
        best = functools.reduce(self._better, runs)
        if best.inertia < len(samples) * float(np.finfo(samples.dtype).tiny):
            require_apart(samples)
        self.cluster_centers_, self.labels_, self.inertia_, self.n_iter_ = best
        if (distinct := len(set(map(bytes, best.centers)))) < self.n_clusters:
            warnings.warn(
                f"only {distinct} of the {self.n_clusters} centres are distinct: "
                "the samples may have fewer distinct rows than that",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the index of each sample's nearest centre, as (N,) int32."""
        return nearest(as_table(self, X), self.cluster_centers_)

    def transform(self, X: ArrayLike) -> Array:
        """Return the (N, n_clusters) distances from samples to centres."""
        return distances(as_table(self, X), self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _starts(self, samples: Array, weights: ArrayLike | None) -> Iterator[Array]:
        count = cluster_count(self.n_clusters, samples)
        is_named = isinstance(self.init, str)
        if isinstance(self.n_init, str):
            one_of("n_init, if not a number,", self.n_init, ["auto"])
            runs = 1 if is_named and self.init == "k-means++" else 10
        else:
            runs = whole_number("n_init", self.n_init, 1, MAX_N_INIT)
        if not (is_named or callable(self.init)):
            yield _checked_start(self.init, count, samples)
            return
        rng = as_random(self.random_state)
        for _ in range(runs):
            if is_named:
                yield _SEEDINGS[one_of("init", self.init, _SEEDINGS)](samples, count, rng, weights)
            else:
                yield _checked_start(self.init(samples, count, random_state=rng), count, samples)


def _checked_start(centers: ArrayLike, count: int, samples: Array) -> Array:
    start, shape = np.asarray(centers), (count, samples.shape[1])
    if start.shape != shape:
        raise ValueError(f"init has shape {start.shape}, not (n_clusters, features) = {shape}")
    return start
