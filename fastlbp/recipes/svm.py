"""The SVM of Chen's and Xu's recipes: libsvm, with parameters from two-fold cross-validation."""

import itertools
from typing import Any, Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of
from fastlbp._runtime.pool import run_each
from fastlbp.recipes.folds import deal_folds
from fastlbp.recipes.kernel_matrices import pairs_of

# Both are for kernels divided by the number of features. A tie goes to the earlier value.
COSTS = (1.0, 4.0, 0.25, 16.0, 64.0)
GAMMAS = {"linear": (1.0,), "rbf": (1.0, 0.25, 0.0625)}

# A kernel matrix from BLAS is far quicker than libsvm's own, but its size is quadratic.
_MOST_ROWS_IN_A_MATRIX = 6000


class TunedSVM(ClassifierMixin, BaseEstimator):
    """A class-weighted SVM that tunes itself, on balanced accuracy, inside its training data.

    Parameters
    ----------
    kernel : {"linear", "rbf"}
        Both expect scaled features.
    random_state : int
        Seeds the split into two halves.

    Attributes
    ----------
    cost_, gamma_ : float
        The chosen C, and the kernel's factor on the dot product or the squared distance.
    support_vectors_, support_counts_, dual_coef_, intercept_ : arrays
        libsvm's one-against-one machines, in its layout.
    """

    def __init__(self, kernel: str = "linear", *, random_state: int | None = 0) -> None:
        self.kernel = kernel
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit (N, features) rows. Rows of one group stay in one half while tuning."""
        one_of("kernel", self.kernel, GAMMAS)
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("training needs two classes or more, but the labels hold one class")

        parts = -(-len(rows) // _MOST_ROWS_IN_A_MATRIX)
        fold_of = deal_folds(labels, groups, 2 * parts, self.random_state)
        tuning = np.flatnonzero(fold_of < 2)[:_MOST_ROWS_IN_A_MATRIX]
        sample = rows[tuning]
        pairs = pairs_of(self.kernel, sample, sample)
        self.cost_, self.gamma_ = self._tune(pairs, labels[tuning], fold_of[tuning] == 0)
        if parts == 1:
            machine = _fit(self._kernel(pairs, self.gamma_), labels, self.cost_)
        else:
            scaled = rows * self.gamma_**0.5 if self.kernel == "linear" else rows
            machine = _fit(scaled, labels, self.cost_, self.kernel, gamma=self.gamma_)

        self.support_vectors_ = rows[machine.support_]
        self.support_counts_ = machine.n_support_
        self.dual_coef_, self.intercept_ = _coefficients(machine)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return (N,) margins for the second of two classes, or (N, classes) scores for more."""
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each row."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        one_of("kernel", self.kernel, GAMMAS)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        kernel = self._kernel(pairs_of(self.kernel, rows, self.support_vectors_), self.gamma_)
        return _class_scores(kernel, self.support_counts_, self.dual_coef_, self.intercept_)

    def _kernel(self, pairs: Array, gamma: float) -> Array:
        return gamma * pairs if self.kernel == "linear" else np.exp(-gamma * pairs)

    def _tune(self, pairs: Array, labels: Array, in_first: Array) -> tuple[float, float]:
        gammas = [gamma / self.n_features_in_ for gamma in GAMMAS[self.kernel]]
        choices = [(cost, gamma) for gamma in gammas for cost in COSTS]

        def merits(train: Array) -> Array:
            """Return each choice's sum of recalls on the other half."""
            known, truth, sums = np.unique(labels[train]), labels[~train], []
            if len(known) < 2 or not len(truth):
                return np.zeros(len(choices))
            weights = 1 / np.bincount(truth)[truth]
            inner, outer = (pairs[side].compress(train, axis=1) for side in (train, ~train))
            for gamma in gammas:
                seen, unseen = self._kernel(inner, gamma), self._kernel(outer, gamma)
                for cost in COSTS:
                    machine = _fit(seen, labels[train], cost)
                    scores = _class_scores(
                        unseen[:, machine.support_], machine.n_support_, *_coefficients(machine)
                    )
                    sums.append(weights[known[scores.argmax(axis=1)] == truth].sum())
            return np.array(sums)

        return choices[np.add(*run_each(merits, [in_first, ~in_first])).round(9).argmax()]


def _fit(rows: Array, labels: Array, cost: float, kernel: str = "precomputed", **more: Any) -> SVC:
    # This equals class_weight="balanced", whose checks take longer than a small libsvm run.
    counts = np.bincount(labels)
    weights = len(labels) / np.count_nonzero(counts) / counts[labels]
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return SVC(C=cost, kernel=kernel, random_state=0, **more).fit(rows, labels, weights)


def _coefficients(machine: SVC) -> tuple[Array, Array]:
    """Return libsvm's own signs, which scikit-learn turns round for two classes."""
    sign = -1 if len(machine.classes_) == 2 else 1
    return sign * machine.dual_coef_, sign * machine.intercept_


def _class_scores(kernel: Array, counts: Array, dual_coef: Array, intercept: Array) -> Array:
    """Score each class by its worst margin against another, so that a clear winner is above 0.

    Unlike libsvm's votes, this ranks images finely enough for a ROC curve.
    """
    n_classes = len(counts)
    if dual_coef.shape != (n_classes - 1, kernel.shape[1]) or counts.sum() != kernel.shape[1]:
        raise ValueError("the SVM's coefficients do not match its support vectors")
    ends = np.cumsum(counts)
    sums = [
        kernel[:, start:stop] @ dual_coef[:, start:stop].T
        for start, stop in zip(ends - counts, ends, strict=True)
    ]
    scores = np.full((n_classes, len(kernel)), np.inf)
    for (a, b), offset in zip(itertools.combinations(range(n_classes), 2), intercept, strict=True):
        margin = sums[a][:, b - 1] + sums[b][:, a] + offset
        np.minimum(scores[a], margin, out=scores[a])
        np.minimum(scores[b], -margin, out=scores[b])
    return scores.T
