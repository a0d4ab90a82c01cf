"""The one route from images, or rows of features, to a model's labels, scores and reasons."""

import itertools
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from fastlbp._runtime.arrays import Array
from fastlbp.batch.mapping import Failure, map_images
from fastlbp.recipes.calibrated import class_scores
from fastlbp.recipes.colors import ColorCheck
from fastlbp.recipes.familiarity import Familiarity
from fastlbp.recipes.labels import with_ungradable
from fastlbp.recipes.photographs import ImageFeatures

_BATCH_BYTES = 2**23
_BATCH_ROWS = 1024


class Batch(NamedTuple):
    """Images as a classifier takes them, and why each is ungradable: "" if it is not."""

    classifier: Any
    rows: Any
    reasons: Array

    def labels(self) -> Array:
        """Return each image's class, or what stands for "ungradable"."""
        labels, gradable = np.asarray(self.classifier.predict(self.rows)), self.reasons == ""
        if gradable.all():
            return labels
        return with_ungradable(labels, gradable, self.classifier.classes_)

    def scores(self) -> Array:
        """Return (N, classes) probabilities, or else margins. Ungradable images favour no class."""
        scores = class_scores(self.classifier, self.rows)
        has_shares = hasattr(self.classifier, "predict_proba")
        scores[self.reasons != ""] = 1 / scores.shape[1] if has_shares else 0
        return scores

    def margins(self) -> Array:
        """Return the classifier's ``decision_function``; 0 for an ungradable image."""
        margins = np.asarray(self.classifier.decision_function(self.rows))
        margins[self.reasons != ""] = 0
        return margins


def steps_of(model: Any) -> list[Any]:
    """Return a model's steps, with nested pipelines laid flat."""
    if not isinstance(model, Pipeline):
        return [model]
    active = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [inner for step in active for inner in steps_of(step)]


def is_recipe(model: Any) -> bool:
    """Whether a model starts as a recipe does, and so can describe one decoded image at a time."""
    return isinstance(steps_of(model)[0], ImageFeatures)


def prepare(steps: list[Any], rows: Any) -> Batch:
    """Take what the first of some fitted steps accepts through all of them but the classifier."""
    *transformers, classifier = steps
    reasons = None
    for step in transformers:
        if isinstance(step, ColorCheck):
            _check_colors(transformers, rows)
            rows = np.nan_to_num(rows["features"]) if rows["is_blank"].any() else rows["features"]
        elif not isinstance(step, Familiarity):
            rows = step.transform(rows)
        elif step.abstain:
            reasons = step.reasons(rows)
    count = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    return Batch(classifier, rows, np.full(count, "") if reasons is None else reasons)


def batches(
    model: Any,
    images: Any,
    note: Callable[[Array, Array], Any] = lambda image, row: None,
    progress: bool = False,
) -> Generator[tuple[list[Any], Batch | None]]:
    """Take images or paths through a recipe, a few megabytes of rows at a time.

    Yields, for each image, its ``Failure`` or what ``note`` makes of its pixels and its row; and
    the batch of those that did not fail.
    """
    features, *steps = steps_of(model)

    def describe(image: Array) -> tuple[Array, Any]:
        _check_colors(steps, row := features.row(image))  # Here an error gets the file's name.
        return row, note(image, row)

    outcomes = map_images(describe, images, on_error="yield", progress=progress)
    for first in outcomes:
        if isinstance(first, Failure):
            yield [first], None
            continue
        some = [first, *itertools.islice(outcomes, rows_in_a_batch(first[0]) - 1)]
        rows = np.array([each[0] for each in some if not isinstance(each, Failure)])
        notes = [each if isinstance(each, Failure) else each[1] for each in some]
        yield notes, prepare(steps, rows)


def rows_in_a_batch(row: Array) -> int:
    """Return how many such rows to classify at a time."""
    return min(_BATCH_BYTES // row.nbytes + 1, _BATCH_ROWS)


def _check_colors(steps: list[Any], rows: Array) -> None:
    """Refuse reversed or grey copies of familiar images. A picture of something else is neither."""
    for check in (step for step in steps if isinstance(step, ColorCheck)):
        if (is_odd := check.refuses(rows)).any():
            odd = rows[is_odd]
            for step in (step for step in steps if isinstance(step, Familiarity)):
                odd = odd[step.reasons(odd) == ""]
            check.transform(odd)
