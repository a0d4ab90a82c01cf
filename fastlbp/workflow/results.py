"""What ``evaluate`` and ``validate`` return."""

import dataclasses
import itertools
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import result_class
from fastlbp.datasets.classes import as_number
from fastlbp.io.atomic import check_output
from fastlbp.io.csv_text import write_csv
from fastlbp.io.folders import PathLike
from fastlbp.io.sources import is_path
from fastlbp.recipes.labels import as_column
from fastlbp.workflow import screening
from fastlbp.workflow.cohort import Cohort, label_of, named_side
from fastlbp.workflow.figures import UNGRADABLE, Figures, Outcomes, Side, figures_of
from fastlbp.workflow.models import Answer, threshold_of
from fastlbp.workflow.outputs import check_predictions_name
from fastlbp.workflow.summary import cautions_of, summary_of


class Prediction(NamedTuple):
    """One held-out image. ``path`` is its position if it was no file.

    ``score`` is that of the positive side or, without one, of the predicted class.
    """

    path: str | int
    label: Any
    predicted: Any
    score: float
    fold: int


@result_class
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Figures):
    """The figures over all tested images, and each image's outcome. Print it for a summary.

    Attributes
    ----------
    classes : list
        In the order of the confusion matrix.
    positive : label, list of labels, or None
        None means that AUC, sensitivity and specificity are means over the classes.
    threshold : float or None
        The score from which the positive side was predicted, if there is such a score.
    shortcut : Figures or None
        What the frame's size, the surround and the mean colour reach alone. Only images have it.
    grouping : str
        What the folds kept on one side.
    seed : int or None
        What the folds were dealt with.
    folds : list of Figures
        ``validate`` has one.
    predictions : list of Prediction
        In the images' order.
    reasons : array of str
        Why each prediction's image is ungradable, or "".
    patients, sites : array or None
        Those of each prediction.
    left_out : dict
        The dataset's count of the files that it left out, for each cause.
    trained_on : tuple
        The paths or positions of the images that a validated model recognises from its training.
    images : sequence
        What was evaluated, from which the report takes its thumbnails.
    models : list
        Each fold's fitted model, if ``explain`` takes it: the report draws their heat maps.
    """

    classes: list[Any]
    positive: Any
    threshold: float | None
    shortcut: Figures | None
    grouping: str
    folds: list[Figures]
    predictions: list[Prediction]
    reasons: Array
    patients: Array | None
    sites: Array | None
    left_out: dict[str, int]
    images: Any
    models: list[Any]
    model_name: str
    method: str
    outcomes: Outcomes
    positions: Array  # of each prediction among the images
    side: Side | None
    folds_are_sites: bool
    seed: int | None = None
    trained_on: tuple[str | int, ...] = ()

    @classmethod
    def of(
        cls,
        model: Any,
        cohort: Cohort,
        ties: Array,
        folds: list[tuple[Array, list[Answer]]],
        side: Side | None,
        *,
        folds_are_sites: bool = False,
        is_known: Sequence[bool] = (),
        **facts: Any,
    ) -> Self:
        """Gather each fold's tested positions and answers, from models that are like this one."""
        gathered = [
            (at, fold, *answer[:3])
            for fold, (test, answers) in enumerate(folds)
            for at, answer in zip(test.tolist(), answers, strict=True)
        ]
        columns = list(zip(*sorted(gathered, key=lambda each: each[:2]), strict=True))
        tested, fold_of, _, scores, reasons = map(np.array, columns)
        classes, given = np.asarray(model.classes_).tolist(), columns[2]
        position = {name: at for at, name in enumerate(classes)}
        predicted = np.array([position.get(label, UNGRADABLE) for label in given])
        predicted[reasons != ""] = UNGRADABLE  # A dataset may have a class called "ungradable".
        outcomes = Outcomes(
            cohort.positions_in(classes)[tested],
            predicted,
            scores,
            ties[tested],
            fold_of * folds_are_sites,
            hasattr(model, "predict_proba"),
            screening.grades_of(classes),
        )
        score = outcomes.score_of(side) if side else scores[np.arange(len(scores)), predicted]
        images = np.asarray(cohort.images) if hasattr(cohort.images, "iloc") else cohort.images
        paths = [os.fspath(images[at]) if is_path(images[at]) else at for at in tested.tolist()]
        labels = [classes[at] for at in outcomes.truth]
        return cls(
            **vars(figures_of(outcomes, side)),
            classes=classes,
            positive=side and label_of(side, classes),
            threshold=_threshold(model, outcomes, side) if side else None,
            folds=[figures_of(outcomes.where(fold_of == n), side) for n in range(len(folds))],
            predictions=list(map(Prediction, paths, labels, given, score.tolist(), columns[1])),
            reasons=reasons,
            patients=None if cohort.patients is None else cohort.patients[tested],
            sites=None if cohort.sites is None else cohort.sites[tested],
            left_out=cohort.left_out,
            images=images,
            outcomes=outcomes,
            positions=tested,
            side=side,
            folds_are_sites=folds_are_sites,
            trained_on=tuple(itertools.compress(paths, is_known)),
            **facts,
        )

    @property
    def scores(self) -> Array:
        """Each prediction's score for each class."""
        return self.outcomes.scores

    @property
    def brier(self) -> float:
        """The mean squared error of the probabilities; NaN if the scores are none."""
        if not self.outcomes.has_probabilities:
            return math.nan
        return screening.brier_score(self.outcomes, self.side)

    def per_class(self) -> dict[Any, Figures]:
        """Return the figures of each class against the rest."""
        return {name: figures_of(self.outcomes, [at]) for at, name in enumerate(self.classes)}

    def per_fold(self) -> dict[int, Figures]:
        """Return the folds' figures, unless they only repeat those of the whole or of the sites."""
        return {} if self.folds_are_sites or len(self.folds) < 2 else dict(enumerate(self.folds))

    def per_site(self) -> dict[Any, Figures]:
        """Return the figures of each site's images."""
        return {} if self.sites is None else self._split(self.sites)

    def by(self, values: Any) -> dict[Any, Figures]:
        """Return the figures of the images that share each value, such as a camera or a sex.

        ``values`` has one for each image, in the order in which the images were given.
        """
        return self._split(as_column("values", values, len(self.images))[self.positions])

    def by_patient(self) -> Figures | None:
        """Return the figures with patients in place of images, if the patients are known.

        A patient is positive, and found so, if any of their images is; the ``confusion`` is then
        of the rest and the positive side. Without a positive side, a patient's images of one
        class get their commonest label, and their mean scores break ties.
        """
        if self.patients is None:
            return None
        if self.side is None:
            return figures_of(screening.by_vote(self.outcomes, self.patients), None)
        return figures_of(screening.by_worst_image(self.outcomes, self.patients, self.side), [1])

    def at_threshold(self, threshold: float, label: Any = None) -> Figures:
        """Return the figures if some classes, by default the positive ones, began at this score."""
        side = self._needed_side() if label is None else named_side("label", label, self.classes)
        return figures_of(screening.against_the_rest(self.outcomes, side, threshold), [1])

    def if_referred(self) -> Figures:
        """Return the figures if every ungradable image counted as predicted positive."""
        return figures_of(screening.referring_ungradable(self.outcomes, self._needed_side()), [1])

    def mistakes(self) -> list[Prediction]:
        """Return the wrong predictions: the surest first, and the ungradable images last."""
        truth, predicted = self.outcomes.truth, self.outcomes.predicted
        wrong = np.flatnonzero(truth != predicted)
        if self.threshold is not None and len(self.classes) == 2:
            sureness = np.abs(self.outcomes.score_of(self._needed_side())[wrong] - self.threshold)
        else:
            sureness = self.scores[wrong, predicted[wrong]] - self.scores[wrong, truth[wrong]]
        order = np.lexsort((-sureness, predicted[wrong] == UNGRADABLE))
        return [self.predictions[at] for at in wrong[order]]

    def cautions(self) -> list[str]:
        """Say, in whole sentences, why the figures may promise too much."""
        return cautions_of(self)

    def summary(self, *, by: Mapping[str, Any] | None = None, **more: str) -> list[str]:
        """Return the lines that ``print`` shows, below any more facts.

        ``by`` adds a table for each of its titles, from values as ``by`` takes them.
        """
        return summary_of(self, by or {}, more)

    def write_report(
        self, path: PathLike, *, title: str = "Evaluation", by: Mapping[str, Any] | None = None
    ) -> None:
        """Write one HTML file with the figures, their plots, and pictures of the mistakes.

        ``by`` is as for ``summary``.
        """
        from fastlbp.workflow.report.page import write_page  # Matplotlib is slow to import.

        self._spare_images(path)
        write_page(self, path, title, by or {})

    def write_predictions(self, path: PathLike) -> None:
        """Write a CSV file of the predictions, with patients, sites and every class's score.

        An ungradable image's scores are empty.
        """
        self._spare_images(path)
        check_predictions_name(path)
        known = {"patient": self.patients, "site": self.sites}
        more = {name: column for name, column in known.items() if column is not None}
        header = [*Prediction._fields, *more, *(f"score_{name}" for name in self.classes)]
        rows = []
        for at, each in enumerate(self.predictions):
            scores: list[Any] = [each.score, *self.scores[at]]
            score, *scores = [None] * len(scores) if self.reasons[at] else scores
            rows.append([*each[:3], score, each.fold, *(one[at] for one in more.values()), *scores])
        write_csv(path, header, rows)

    def __str__(self) -> str:
        return "\n".join(self.summary())

    def _split(self, values: Array) -> dict[Any, Figures]:
        names = sorted(np.unique(values).tolist(), key=lambda name: as_number(str(name)) or 0)
        return {name: figures_of(self.outcomes.where(values == name), self.side) for name in names}

    def _needed_side(self) -> Side:
        if self.side is None:
            raise ValueError("there is no positive class: name one with positive= (--positive)")
        return self.side

    def _spare_images(self, output: PathLike) -> None:
        check_output(output, (each.path for each in self.predictions if isinstance(each.path, str)))


def _threshold(model: Any, outcomes: Outcomes, side: Side) -> float | None:
    """Return the score from which the positive side was predicted, if it is known."""
    classes = np.asarray(model.classes_).tolist()
    if calibrated := threshold_of(model):
        own = named_side("positive", calibrated[0], classes)
        if sorted(own + side) == list(range(len(classes))):
            return 1 - calibrated[1]
        return calibrated[1] if own == side else None
    if len(classes) != 2 or not screening.highest_wins(outcomes):
        return None
    return 0.0 if hasattr(model, "decision_function") and not outcomes.has_probabilities else 0.5
