"""Any classifier's score for each class, and the step that makes local probabilities of them."""

from typing import Any, Self

import numpy as np
from scipy import optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from fastlbp._runtime.arrays import Array

# The deviations of the priors, for logits that have been standardised.
_SLOPE_SPREAD, _BIAS_SPREAD = 3, 1
_LEAST_SLOPE = 0.02
_LEAST_PROBABILITY = 1e-15


class Calibrated(ClassifierMixin, BaseEstimator):
    """A fitted classifier, with the probabilities and the threshold of one clinic.

    ``fastlbp.calibrate`` makes it. With z for ``logits_of`` the classifier, the probabilities are
    the softmax of ``slope_ * z + bias_ + log(prevalence_)``. The label is the class of the highest
    ``slope_ * z + bias_ + lean_``; with a ``side_``, among the side whose softmax sums highest.

    Attributes
    ----------
    slope_ : float
    bias_, lean_, prevalence_ : arrays of shape (classes,)
    side_ : bool array of shape (classes,), or None
        The positive classes, if a sensitivity or a specificity was asked of them.
    threshold_ : tuple or None
        The positive class, or a list of them, and the probability from which it is predicted.
    """

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train the classifier anew. The calibration belonged to the old one, and is dropped."""
        told = {"groups": groups} if has_fit_parameter(self.classifier, "groups") else {}
        self.classifier.fit(X, y, **told)
        return self.reset()

    def reset(self) -> Self:
        """Take the fitted classifier's scores as they are."""
        self.classes_ = np.asarray(self.classifier.classes_)
        self.bias_, self.lean_ = np.zeros((2, len(self.classes_)))
        self.slope_, self.prevalence_ = 1.0, np.full(len(self.classes_), 1 / len(self.classes_))
        self.side_: Array | None = None
        self.threshold_: tuple[Any, float] | None = None
        return self

    def predict(self, X: Any) -> Array:
        """Return the class of each row."""
        logits = self._balanced(X) + self.lean_
        if self.side_ is not None:
            is_positive = log_odds(logits, self.side_) >= 0
            logits[is_positive[:, None] != self.side_] = -np.inf
        return self.classes_[logits.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each class."""
        return np.asarray(special.softmax(self._balanced(X) + np.log(self.prevalence_), axis=1))

    def _balanced(self, X: Any) -> Array:
        check_is_fitted(self)
        return np.asarray(self.slope_ * logits_of(self.classifier, X) + self.bias_)


def log_odds(logits: Array, side: Array) -> Array:
    """Return the log odds of some classes' summed probabilities."""
    return np.asarray(
        np.subtract(*(special.logsumexp(logits[:, s], axis=1) for s in (side, ~side)))
    )


def fit_logits(logits: Array, truth: Array) -> tuple[float, Array]:
    """Return the slope and the biases that make logits fit classes that are equally common.

    Unlike scikit-learn's sigmoid, this never reverses the order of a few unlucky images, and it
    leaves a class without images where it was.
    """
    present, truth, counts = np.unique(truth, return_inverse=True, return_counts=True)
    weights = len(truth) / len(present) / counts[truth]
    own = logits[:, present] - logits[:, present].mean(axis=1, keepdims=True)
    center = np.average(own, 0, weights)
    spread = np.sqrt(np.average(np.square(own - center).sum(axis=1), 0, weights)) or 1
    standard, is_true = (own - center) / spread, np.eye(len(present))[truth]
    spreads = np.append(_SLOPE_SPREAD * len(present) / 2, np.full(len(present), _BIAS_SPREAD))

    def loss(factors: Array) -> tuple[float, Array]:
        logs = special.log_softmax(factors[0] * standard + factors[1:], axis=1)
        errors, z_scores = weights[:, None] * (np.exp(logs) - is_true), factors / spreads
        gradient = np.append((errors * standard).sum(), errors.sum(axis=0))
        return z_scores @ z_scores / 2 - weights @ logs[is_true > 0], z_scores / spreads + gradient

    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(present)
    best = optimize.minimize(loss, np.eye(len(bounds))[0], jac=True, bounds=bounds).x
    slope, bias = best[0] / spread, np.zeros(logits.shape[1])
    bias[present] = best[1:] - slope * center
    return float(slope), bias


def logits_of(classifier: Any, rows: Any) -> Array:
    """Return (N, classes) logarithms of probabilities, or else margins."""
    scores = class_scores(classifier, rows).astype(np.float64)
    if hasattr(classifier, "predict_proba"):
        return np.log(np.maximum(scores, _LEAST_PROBABILITY))
    return scores


def class_scores(classifier: Any, rows: Any) -> Array:
    """Return (N, classes) probabilities, else margins, else 1 for each row's label."""
    if hasattr(classifier, "predict_proba"):
        return np.asarray(classifier.predict_proba(rows))
    if not hasattr(classifier, "decision_function"):
        return (np.asarray(classifier.predict(rows))[:, None] == classifier.classes_).astype(float)
    margins = np.asarray(classifier.decision_function(rows))
    if margins.ndim == 1:
        return np.column_stack([-margins, margins])
    return _votes(margins, len(classifier.classes_)) if _scores_pairs(classifier) else margins


def _scores_pairs(classifier: Any) -> bool:
    """Whether it is, or wraps, an SVM that gives a margin for each pair of classes."""
    if isinstance(classifier, Pipeline):
        return _scores_pairs(classifier[-1])
    for name in "best_estimator_", "final_estimator_", "estimator_":
        if hasattr(classifier, name):
            return _scores_pairs(getattr(classifier, name))
    return getattr(classifier, "decision_function_shape", None) == "ovo"


def _votes(margins: Array, n_classes: int) -> Array:
    """Return each class's wins, and by less than a third of one, the sum of its margins."""
    first, second = (np.eye(n_classes)[side] for side in np.triu_indices(n_classes, 1))
    sums = margins @ (first - second)
    return (margins >= 0) @ first + (margins < 0) @ second + sums / (3 * (np.abs(sums) + 1))
