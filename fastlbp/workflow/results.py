"""What ``evaluate`` returns, and how it prints."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from fastlbp.io.folders import PathLike
from fastlbp.workflow.figures import TITLES, Figures, Outcomes, figures_of

_MOST_CLASSES_IN_A_LINE = 6


class Prediction(NamedTuple):
    """One held-out image. ``path`` is its position if it was no file.

    ``score`` is that of the positive class or, without one, of the predicted class.
    """

    path: str | int
    label: Any
    predicted: Any
    score: float
    fold: int


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Figures):
    """The figures over all folds: ``auc`` is the folds' mean, and the others are pooled.

    Attributes
    ----------
    classes : list
        In the order of the confusion matrix.
    positive : label or None
        None means that AUC, sensitivity and specificity are means over the classes.
    grouping : str
        What the folds kept on one side.
    folds : list of Figures
    predictions : list of Prediction
        In the images' order.
    images : sequence
        What was evaluated, from which the report takes its thumbnails.
    """

    classes: list[Any]
    positive: Any
    grouping: str
    folds: list[Figures]
    predictions: list[Prediction]
    outcomes: Outcomes
    images: Any

    def per_class(self) -> dict[Any, Figures]:
        """Return the figures of each class against the rest."""
        return {name: figures_of(self.outcomes, at) for at, name in enumerate(self.classes)}

    def facts(self) -> dict[str, str]:
        """Say what was measured, and how."""
        means = "none: AUC, sensitivity and specificity are means over the classes"
        images = len({each.path for each in self.predictions})
        return {
            "Images": f"{images} in {len(self.classes)} classes, {len(self.folds)} folds",
            "Grouping": self.grouping,
            "Positive class": means if self.positive is None else str(self.positive),
        }

    def mistakes(self) -> list[Prediction]:
        """Return the wrong predictions, the surest first."""
        truth, predicted, scores, *_ = self.outcomes
        wrong = np.flatnonzero(truth != predicted)
        lead = scores[wrong, predicted[wrong]] - scores[wrong, truth[wrong]]
        return [self.predictions[at] for at in wrong[np.argsort(-lead, kind="stable")]]

    def write_report(self, path: PathLike, *, title: str = "Evaluation") -> None:
        """Write one HTML file with the figures, ROC curve, confusion matrix and mistakes."""
        from fastlbp.workflow.report import write_report

        write_report(self, path, title)

    def summary(self, **more: str) -> list[str]:
        """Return the lines that ``print`` shows, below any more facts."""
        facts = more | self.facts() | {title: self.cell(name) for name, title in TITLES.items()}
        lines = [f"{title:<18} {text}" for title, text in facts.items()]
        folds = [
            [fold, *(f"{getattr(each, name):.3f}".replace("nan", "n/a") for name in TITLES)]
            for fold, each in enumerate(self.folds)
        ]
        lines += ["", *_aligned([["Fold", *TITLES.values()], *folds]), ""]
        counts = zip(self.classes, self.confusion.tolist(), strict=True)
        if len(self.classes) <= _MOST_CLASSES_IN_A_LINE:
            rows = [["True \\ predicted", *self.classes], *([name, *row] for name, row in counts)]
        else:
            rows = [["Class", "Tested", "Right"]]
            rows += [[name, sum(row), row[at]] for at, (name, row) in enumerate(counts)]
        return lines + _aligned(rows)

    def __str__(self) -> str:
        return "\n".join(self.summary())


def _aligned(rows: list[list[Any]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  ".join([str(name).ljust(widths[0]), *map(str.rjust, map(str, cells), widths[1:])])
        for name, *cells in rows
    ]
