"""Accuracy, AUC, sensitivity, specificity and predictive values of some predictions."""

import dataclasses
import math
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.workflow.intervals import Estimate, auc_of, kappa_of, mean_of, share_of

TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "kappa": "Quadratic kappa",
}
HEADLINE = "accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity"
UNGRADABLE = -1  # in place of a predicted class

Side = list[int]  # The positions of the classes that count as positive.


@dataclasses.dataclass(frozen=True)
class Outcomes:
    """Held-out predictions. Classes are numbers, and ``scores`` is (N, classes)."""

    truth: Array
    predicted: Array
    scores: Array
    group: Array  # An image shares it with its patient's other images, and with its copies.
    stratum: Array  # Scores are ranked only within one.
    has_probabilities: bool = True
    grades: Array | None = None  # the classes as numbers, if they are whole grades

    def where(self, kept: Array, **changed: Any) -> "Outcomes":
        """Return some of the outcomes, with any fields replaced."""
        columns = "truth", "predicted", "scores", "group", "stratum"
        return dataclasses.replace(self, **{k: getattr(self, k)[kept] for k in columns} | changed)

    def score_of(self, side: Side) -> Array:
        """Return the summed probabilities of some classes, or else their best margin's lead."""
        own = self.scores[:, side]
        if self.has_probabilities or len(side) == 1:
            return np.asarray(own.sum(axis=1))
        return np.asarray(own.max(axis=1) - np.delete(self.scores, side, axis=1).max(axis=1))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Figures:
    """How well some images were labelled. A figure that they cannot give is NaN.

    Attributes
    ----------
    accuracy, balanced_accuracy, auc, sensitivity, specificity : float
    ppv, npv : float
        The positive and negative predictive values, at the prevalence of these images.
    kappa : float
        Quadratic kappa over the gradable images; NaN unless the classes are whole grades.
    intervals : dict
        Each figure's 95% interval, as (low, high).
    confusion : array of shape (classes, classes)
        Rows are the true classes, and columns the predicted ones.
    tested : array of shape (classes,)
        Each class's images. The ungradable ones are in no column of ``confusion``.
    ungradable : int
        How many images the model declined to label. They count as wrong.
    """

    accuracy: float
    balanced_accuracy: float
    auc: float
    sensitivity: float
    specificity: float
    ppv: float
    npv: float
    intervals: dict[str, tuple[float, float]]
    confusion: Array
    tested: Array
    ungradable: int
    kappa: float = math.nan

    def cell(self, name: str) -> str:
        """Return a figure and its interval as text."""
        if math.isnan(value := getattr(self, name)):
            return "n/a"
        return "{:.3f} ({:.2f} to {:.2f})".format(value, *self.intervals[name])

    def __repr__(self) -> str:
        return f"<{', '.join(f'{name} {getattr(self, name):.3f}' for name in HEADLINE)}>"


def figures_of(outcomes: Outcomes, positive: Side | None) -> Figures:
    """Measure some classes against the rest or, without a positive side, the mean over classes."""
    truth, predicted, group = outcomes.truth, outcomes.predicted, outcomes.group
    count, is_graded = outcomes.scores.shape[1], predicted != UNGRADABLE
    tested = np.bincount(truth, minlength=count)
    present = np.flatnonzero(tested).tolist()
    sides = [[each] for each in present] if positive is None else [positive]

    def share(hits: Array, among: Array) -> Estimate:
        return share_of(hits[among], group[among])

    def of_side(side: Side) -> dict[str, Estimate]:
        is_ill, is_flagged = np.isin(truth, side), np.isin(predicted, side)
        is_cleared, score = is_graded & ~is_flagged, outcomes.score_of(side)
        strata = (outcomes.stratum == each for each in np.unique(outcomes.stratum))
        return {
            "auc": mean_of([auc_of(is_ill[each], score[each], group[each]) for each in strata]),
            "sensitivity": share(is_flagged, is_ill),
            "specificity": share(is_cleared, ~is_ill),
            "ppv": share(is_ill, is_flagged),
            "npv": share(~is_ill, is_cleared),
        }

    each_side = list(map(of_side, sides))
    # Two classes' AUCs rank the same pairs, and among more, each two share a part of theirs.
    shared = {"auc": 1 / max(len(sides) - 1, 1)}
    estimates = {
        "accuracy": share_of(truth == predicted, group),
        "balanced_accuracy": mean_of([share(predicted == k, truth == k) for k in present]),
        **{k: mean_of([each[k] for each in each_side], shared.get(k, 0)) for k in each_side[0]},
    }
    if (grades := outcomes.grades) is not None:
        graded = outcomes.where(is_graded)
        estimates["kappa"] = kappa_of(grades[graded.truth], grades[graded.predicted], graded.group)
    pairs = (truth * count + predicted)[is_graded]
    return Figures(
        **{name: each.value for name, each in estimates.items()},
        intervals={name: (each.low, each.high) for name, each in estimates.items()},
        confusion=np.bincount(pairs, minlength=count**2).reshape(count, count),
        tested=tested,
        ungradable=len(truth) - len(pairs),
    )
