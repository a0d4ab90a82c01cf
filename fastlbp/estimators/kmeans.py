"""K-means as a scikit-learn estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastlbp._runtime.arrays import Array
from fastlbp.clustering.kmeans import inertia, lloyd
from fastlbp.clustering.partition import Partition
from fastlbp.estimators.centers import CenterClustering
from fastlbp.estimators.tables import as_table


class KMeans(CenterClustering):
    """Lloyd's k-means, with the names and, but for near ties, the results of scikit-learn's.

    float32 samples stay float32, and others become float64. The result is the same on any
    number of threads.

    Parameters
    ----------
    n_clusters : int
        The number of centres.
    init : {"k-means++", "random"}, array of shape (n_clusters, features) or callable
        The starting centres. A callable takes ``(X, n_clusters, random_state)``.
    n_init : int or "auto"
        How many starts to try; "auto" is 1 for k-means++ and 10 otherwise. An array runs once.
    max_iter : int
        The most steps from each start.
    tol : float
        Stop when the centres' squared shift is at most this times the features' mean variance.
    random_state : int, RandomState or Generator, optional
        Seeds the starts.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, features)
        The centres.
    labels_ : int32 array of shape (N,)
        Each sample's nearest centre.
    inertia_ : float
        The weighted sum of squared distances to those centres.
    n_iter_ : int
        The steps taken.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> model = fastlbp.KMeans(2, init=[[0], [9]]).fit(X)
    >>> model.cluster_centers_.ravel().tolist(), model.predict([[8.0]]).tolist()
    ([0.5, 10.5], [1])
    """

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the samples' inertia, so that more is better."""
        return -inertia(as_table(self, X), self.cluster_centers_, sample_weight)

    def _better(self, best: Partition, rival: Partition) -> Partition:
        """Keep the first of two runs that found the same clusters, as scikit-learn does."""
        if rival.inertia >= best.inertia:
            return best
        renamed = np.empty(len(best.centers), np.int32)
        renamed[rival.labels] = best.labels
        return best if (renamed[rival.labels] == best.labels).all() else rival

    def _run(self, samples: Array, start: Array, weights: ArrayLike | None) -> Partition:
        return lloyd(samples, start, weights=weights, max_iter=self.max_iter, tol=self.tol)
