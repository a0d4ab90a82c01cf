"""Fuzzy c-means as a scikit-learn estimator."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import ArrayLike

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.clustering.fuzzy import fuzziness, fuzzy_cmeans, memberships, objective
from fastlbp.clustering.kmeans import lloyd
from fastlbp.clustering.partition import Partition
from fastlbp.estimators.centers import CenterClustering
from fastlbp.estimators.tables import as_table


class FuzzyCMeans(CenterClustering):
    """Bezdek's fuzzy c-means, in which each sample has a share in every cluster.

    float32 samples stay float32, and others become float64. The result is the same on any
    number of threads, and fitting never holds the memberships.

    Parameters
    ----------
    n_clusters : int
        The number of centres.
    m : float or "auto"
        The fuzziness, above 1. "auto" is 2 for up to four features and ``D / (D - 2)`` for D
        features beyond, which keeps the centres from merging.
    init, n_init, max_iter, tol, random_state
        As in ``KMeans``, but a named ``init`` is followed by one step of k-means.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, features)
        The centres.
    labels_ : int32 array of shape (N,)
        Each sample's cluster of largest membership.
    inertia_ : float
        The weighted sum of ``membership ** m`` times squared distance.
    n_iter_ : int
        The steps taken.
    m_ : float
        The fuzziness used.

    Examples
    --------
    >>> X = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> model = fastlbp.FuzzyCMeans(2, init=[[0], [9]]).fit(X)
    >>> model.predict_proba([[3.0], [5.5]]).round(2).tolist()
    [[0.9, 0.1], [0.5, 0.5]]
    """

    @public
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float | str = "auto",
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_clusters,
            init=init,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            random_state=random_state,
        )
        self.m = m

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return (N, n_clusters) memberships; each row sums to 1."""
        return memberships(as_table(self, X), self.cluster_centers_, self.m_)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the samples' objective, so that more is better."""
        return -objective(as_table(self, X), self.cluster_centers_, self.m_, sample_weight)

    def _starts(self, samples: Array, weights: ArrayLike | None) -> Iterator[Array]:
        # A centre on a sample owns it wholly. With a large m or many clusters, that one sample
        # outweighs all others, so the centre barely moves and the fit would stop at once.
        for start in super()._starts(samples, weights):
            if isinstance(self.init, str):
                yield lloyd(samples, start, weights=weights, max_iter=1, tol=0).centers
            else:
                yield start

    def _run(self, samples: Array, start: Array, weights: ArrayLike | None) -> Partition:
        self.m_ = fuzziness(self.m, samples.shape[1])
        return fuzzy_cmeans(
            samples, start, m=self.m_, weights=weights, max_iter=self.max_iter, tol=self.tol
        )
