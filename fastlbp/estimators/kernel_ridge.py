"""The classifier of the recipes "fundus" and "texture"."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastlbp._runtime.arrays import Array


class TunedRidge(ClassifierMixin, BaseEstimator):
    """Class-weighted ridge regression on the labels, with probabilities."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit (N, features) scaled rows."""
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(self.classes_) < 2:
            raise ValueError("training needs two classes or more, but the labels hold one class")
        weights = 1 / (counts[labels] * len(counts))
        middle = weights @ rows
        weighted = (rows - middle).T * weights
        scatter = weighted @ (rows - middle) + 0.3 * np.eye(len(middle))
        self.coef_ = 6 * np.linalg.solve(scatter, weighted @ np.eye(len(counts))[labels])
        self.intercept_ = -middle @ self.coef_
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each row's probability of each class."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(softmax(rows @ self.coef_ + self.intercept_, axis=1))

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
