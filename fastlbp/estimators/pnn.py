"""The probabilistic neural network as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, positive_number, switch
from fastlbp._runtime.signatures import public
from fastlbp.clustering.pnn import best_classes, choose_sigma, probabilities, unit_rows
from fastlbp.clustering.samples import as_samples, require_apart, require_finite
from fastlbp.estimators.tables import as_table


class PNNClassifier(ClassifierMixin, BaseEstimator):
    """Specht's probabilistic neural network.

    A class's score is the mean over its examples ``e`` of ``exp(-|x - e|^2 / (2 sigma^2))``, so
    a large class does not win by count. Scale the features first, as for any distance.

    Parameters
    ----------
    sigma : float or "auto"
        The Gaussians' width. "auto" takes the one of best balanced leave-one-out accuracy.
    normalize : bool
        Scale each row to length 1 first, which gives the network's dot-product form.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The labels, sorted.
    class_count_ : array of shape (classes,)
        The number of examples of each.
    examples_ : array of shape (N, features)
        The training samples, sorted by class.
    sigma_ : float
        The width used.

    Examples
    --------
    >>> model = fastlbp.PNNClassifier(sigma=1).fit([[0.0], [1.0], [4.0]], ["low", "low", "high"])
    >>> model.predict([[0.5], [100.0]]).tolist()
    ['low', 'high']
    """

    @public
    def __init__(self, sigma: float | str = "auto", *, normalize: bool = False) -> None:
        self.sigma = sigma
        self.normalize = normalize

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Keep (N, features) examples with their N labels, and choose sigma."""
        y = validate_data(self, y=y)
        check_classification_targets(y)
        samples = self._scaled(as_table(self, X, reset=True))
        if len(y) != len(samples):
            raise ValueError(f"there are {len(samples)} samples but {len(y)} labels")
        require_finite(np.abs(samples).max(), samples)
        require_apart(samples)
        classes, index, counts = np.unique(y, return_inverse=True, return_counts=True)
        examples = samples[np.argsort(index, kind="stable")]
        if isinstance(self.sigma, str):
            one_of("sigma, if not a number,", self.sigma, ["auto"])
            self.sigma_ = choose_sigma(as_samples(examples), counts)
        else:
            self.sigma_ = positive_number("sigma", self.sigma)
        self.classes_, self.class_count_, self.examples_ = classes, counts, examples
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the most probable label of each of (N, features) samples."""
        best = best_classes(*self._problem(X))
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return (N, classes) probabilities: the classes' scores over their sum."""
        problem = self._problem(X)
        return probabilities(*problem).astype(problem[0].dtype, order="C")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "examples_")

    def _scaled(self, samples: Array) -> Array:
        switch("normalize", self.normalize)
        return unit_rows(samples) if self.normalize else samples

    def _problem(self, X: ArrayLike) -> tuple[Array, Array, Array, float]:
        """Return queries, examples, counts and sigma, checked: they may come from a model file."""
        queries = self._scaled(as_table(self, X))
        examples, counts = as_samples(self.examples_), np.asarray(self.class_count_, np.int64)
        if (
            examples.shape != (sum(counts.ravel().tolist()), queries.shape[1])
            or counts.shape != (len(self.classes_),)
            or counts.min() < 1
        ):
            raise ValueError("the fitted examples do not match the classes or the features")
        if examples.dtype != queries.dtype:
            queries, examples = as_samples(queries, np.float64), as_samples(examples, np.float64)
        return queries, examples, counts, positive_number("sigma", self.sigma_)
