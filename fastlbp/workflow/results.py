"""What ``evaluate`` and ``validate`` return, and how it prints and is written."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.atomic import check_output
from fastlbp.io.csv_text import write_csv
from fastlbp.io.folders import PathLike
from fastlbp.io.sources import is_path
from fastlbp.workflow.figures import HEADLINE, UNGRADABLE, Figures, Outcomes, figures_of
from fastlbp.workflow.findings import Findings, Prediction
from fastlbp.workflow.models import Verdicts, threshold_of
from fastlbp.workflow.outputs import check_predictions_name
from fastlbp.workflow.screening import highest_wins
from fastlbp.workflow.study import Study

_MOST_CLASSES_IN_A_LINE = 6


class Evaluation(Findings):
    """The findings of ``evaluate`` or ``validate``. Print it for a summary."""

    @classmethod
    def of(
        cls,
        model: Any,
        study: Study,
        truth: Array,
        ties: Array,
        folds: list[tuple[Array, Verdicts]],
        positive: int | None,
        is_known: Sequence[bool] = (),
        **facts: Any,
    ) -> Self:
        """Gather each fold's tested positions and verdicts, from models that are like this one."""
        parts = [
            (test, np.full(len(test), fold), *verdicts)
            for fold, (test, verdicts) in enumerate(folds)
        ]
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        tested, fold_of, given, scores, gradable = (column[order] for column in columns)

        classes = np.asarray(model.classes_).tolist()
        position = {name: at for at, name in enumerate(classes)}
        predicted = np.array([position.get(label, UNGRADABLE) for label in given.tolist()])
        predicted[~gradable] = UNGRADABLE  # A dataset may have a class called "ungradable".
        outcomes = Outcomes(truth[tested], predicted, scores, ties[tested])
        score = scores[np.arange(len(scores)), predicted if positive is None else positive]
        images = np.asarray(study.images) if hasattr(study.images, "iloc") else study.images
        paths = [os.fspath(images[at]) if is_path(images[at]) else at for at in tested.tolist()]
        labels = [classes[at] for at in outcomes.truth]
        rows = zip(paths, labels, given.tolist(), score.tolist(), fold_of.tolist(), strict=True)
        return cls(
            **vars(figures_of(outcomes, positive)),
            classes=classes,
            positive=None if positive is None else classes[positive],
            threshold=_threshold(model, outcomes, positive),
            folds=[figures_of(outcomes.where(fold_of == n), positive) for n in range(len(folds))],
            predictions=[Prediction(*row) for row in rows],
            patients=None if study.patients is None else study.patients[tested],
            sites=None if study.sites is None else study.sites[tested],
            images=images,
            outcomes=outcomes,
            has_probabilities=hasattr(model, "predict_proba"),
            trained_on=tuple(itertools.compress(paths, is_known)),
            **facts,
        )

    def write_report(self, path: PathLike, *, title: str = "Evaluation") -> None:
        """Write one HTML file with the figures, their plots, and pictures of the mistakes."""
        from fastlbp.workflow.report.page import write_page  # Matplotlib is slow to import.

        self._spare_images(path)
        write_page(self, path, title)

    def write_predictions(self, path: PathLike) -> None:
        """Write a CSV file of the predictions, with patients, sites and every class's score."""
        self._spare_images(path)
        check_predictions_name(path)
        known = {"patient": self.patients, "site": self.sites}
        more = {name: column for name, column in known.items() if column is not None}
        header = [*Prediction._fields, *more, *(f"score_{name}" for name in self.classes)]
        rows = zip(self.predictions, *more.values(), *self.scores.T, strict=True)
        write_csv(path, header, ([*prediction, *rest] for prediction, *rest in rows))

    def summary(self, **more: str) -> list[str]:
        """Return the lines that ``print`` shows, below any more facts."""
        figures = {self.title_of(name): self.cell(name) for name in HEADLINE}
        if not math.isnan(self.kappa):
            figures["Quadratic kappa"] = f"{self.kappa:.3f}"
        parts = [_listed(more | self.facts()), _listed(figures)]
        parts += [[caution] for caution in self.cautions()]
        tables = {"Site": self.per_site(), "Fold": self.per_fold()}
        parts += [self._table(what, rows) for what, rows in tables.items() if rows]
        parts.append(self._counts())
        return [line for part in parts for line in ("", *part)][1:]

    def __str__(self) -> str:
        return "\n".join(self.summary())

    def _table(self, what: str, parts: Mapping[Any, Figures]) -> list[str]:
        rows = [
            [key, *(f"{getattr(each, name):.3f}".replace("nan", "n/a") for name in HEADLINE)]
            for key, each in parts.items()
        ]
        return _aligned([[what, *map(self.title_of, HEADLINE)], *rows])

    def _counts(self) -> list[str]:
        columns: dict[Any, Any] = dict(zip(self.classes, self.confusion.T, strict=True))
        corner = "True \\ predicted"
        if len(self.classes) > _MOST_CLASSES_IN_A_LINE:
            corner, columns = "Class", {"Tested": self.tested, "Right": self.confusion.diagonal()}
        if self.ungradable:
            columns["ungradable"] = self.tested - self.confusion.sum(axis=1)
        rows = zip(self.classes, *columns.values(), strict=True)
        return _aligned([[corner, *columns], *map(list, rows)])

    def _spare_images(self, output: PathLike) -> None:
        check_output(output, (each.path for each in self.predictions if isinstance(each.path, str)))


def _threshold(model: Any, outcomes: Outcomes, positive: int | None) -> float | None:
    """Return the score from which the positive one of two classes was predicted, if it is known."""
    if positive is None or len(model.classes_) != 2:
        return None
    if calibrated := threshold_of(model):
        label, threshold = calibrated
        return float(threshold if label == model.classes_[positive] else 1 - threshold)
    if not highest_wins(outcomes):
        return None
    is_margin = hasattr(model, "decision_function") and not hasattr(model, "predict_proba")
    return 0.0 if is_margin else 0.5


def _listed(facts: Mapping[str, str]) -> list[str]:
    width = max(18, *map(len, facts))
    return [f"{title:<{width}} {text}" for title, text in facts.items()]


def _aligned(rows: list[list[Any]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [
        "  ".join([str(name).ljust(widths[0]), *map(str.rjust, map(str, cells), widths[1:])])
        for name, *cells in rows
    ]
