"""Accuracy, sensitivity, specificity and AUC, with 95% intervals.

The intervals count patients, not images, so a second eye or a repeated test narrows none.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array

TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}

_Z = 1.959964


class Estimate(NamedTuple):
    """A figure and its interval; all NaN where the images cannot give it."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


class Outcomes(NamedTuple):
    """Held-out predictions. Classes are numbers, and ``scores`` is (N, classes)."""

    truth: Array
    predicted: Array
    scores: Array
    group: Array
    fold: Array

    def of_fold(self, fold: int) -> "Outcomes":
        rows = np.flatnonzero(self.fold == fold)
        return Outcomes(*(column[rows] for column in self))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Figures:
    """How well some images were labelled. A figure that they cannot give is NaN.

    Attributes
    ----------
    accuracy, balanced_accuracy, auc, sensitivity, specificity : float
    intervals : dict
        Each figure's 95% interval, as (low, high).
    confusion : array of shape (classes, classes)
        Rows are the true classes, and columns the predicted ones.
    """

    accuracy: float
    balanced_accuracy: float
    auc: float
    sensitivity: float
    specificity: float
    intervals: dict[str, tuple[float, float]]
    confusion: Array

    def cell(self, name: str) -> str:
        """Return a figure and its interval as text."""
        value, (low, high) = getattr(self, name), self.intervals[name]
        return "n/a" if math.isnan(value) else f"{value:.3f} ({low:.2f} to {high:.2f})"

    def __repr__(self) -> str:
        return f"<{', '.join(f'{name} {getattr(self, name):.3f}' for name in TITLES)}>"


def figures_of(outcomes: Outcomes, positive: int | None) -> Figures:
    """Measure one class against the rest or, without a positive class, the mean over classes."""
    truth, predicted, scores, group, _ = outcomes
    count, is_right = scores.shape[1], truth == predicted
    recalls = [_share(is_right[truth == each], group[truth == each]) for each in range(count)]
    chosen = range(count) if positive is None else [positive]
    estimates = {
        "accuracy": _share(is_right, group),
        "balanced_accuracy": _mean(recalls),
        "auc": _mean([_auc(outcomes, each) for each in chosen]),
        "sensitivity": _mean([recalls[each] for each in chosen]),
        "specificity": _mean(
            [_share(predicted[truth != each] != each, group[truth != each]) for each in chosen]
        ),
    }
    return Figures(
        **{name: each.value for name, each in estimates.items()},
        intervals={name: (each.low, each.high) for name, each in estimates.items()},
        confusion=np.bincount(truth * count + predicted, minlength=count**2).reshape(count, count),
    )


def comparable_rows(outcomes: Outcomes, positive: int) -> list[Array]:
    """Return the rows of each fold that has both this class and another.

    Each fold's model has its own scale, so scores are ranked within folds. Only where no fold
    has both, as in leave-one-out, are they pooled.
    """
    is_positive = outcomes.truth == positive
    sizes, hits = np.bincount(outcomes.fold), np.bincount(outcomes.fold, is_positive)
    mixed = np.flatnonzero((hits > 0) & (hits < sizes))
    if not len(mixed) and 0 < hits.sum() < sizes.sum():
        return [np.arange(len(is_positive))]
    return [np.flatnonzero(outcomes.fold == fold) for fold in mixed]


def _auc(outcomes: Outcomes, positive: int) -> Estimate:
    """Return the mean AUC over folds, with Newcombe's (2006) score interval."""
    parts, is_positive = comparable_rows(outcomes, positive), outcomes.truth == positive
    if not parts:
        return Estimate()
    areas = []
    for rows in parts:
        scores = outcomes.scores[rows, positive]
        ill, well = scores[is_positive[rows]], np.sort(scores[~is_positive[rows]])
        beaten = np.searchsorted(well, ill, "left") + np.searchsorted(well, ill, "right")
        areas.append(beaten.mean() / (2 * len(well)))
    used = np.concatenate(parts)
    m, n = (len(set(outcomes.group[used][is_positive[used] == side])) for side in (True, False))

    def variance(area: float) -> float:
        spread = (1 - area) / (2 - area) + area / (1 + area)
        return area * (1 - area) * (1 + ((m + n) / 2 - 1) * spread) / (m * n)

    return _score_interval(float(np.mean(areas)), variance)


def _share(hits: Array, groups: Array) -> Estimate:
    """Return a proportion, with Wilson's interval."""
    if not (patients := len(set(groups.tolist()))):
        return Estimate()
    return _score_interval(float(hits.mean()), lambda share: share * (1 - share) / patients)


def _score_interval(value: float, variance: Callable[[float], float]) -> Estimate:
    """Find the true values from which ``value`` is at most 1.96 of their deviations away."""
    ends = []
    for outside in 0.0, 1.0:
        inside = value
        for _ in range(20):
            middle = (inside + outside) / 2
            if (middle - value) ** 2 <= _Z**2 * variance(middle):
                inside = middle
            else:
                outside = middle
        ends.append(inside)
    return Estimate(value, *ends)


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    """Average the estimates that exist; their intervals' arms add in squares."""
    known = [each for each in estimates if not math.isnan(each.value)]
    if not known:
        return Estimate()
    value = sum(each.value for each in known) / len(known)
    below = math.hypot(*(each.value - each.low for each in known)) / len(known)
    above = math.hypot(*(each.high - each.value for each in known)) / len(known)
    return Estimate(value, value - below, value + above)
