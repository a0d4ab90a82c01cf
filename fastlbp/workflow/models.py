"""Fitting any scikit-learn classifier or pipeline on images, and predicting with it."""

import itertools
import warnings
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import gen_batches, get_tags
from sklearn.utils.validation import has_fit_parameter
from tqdm import tqdm

from fastlbp._runtime.arrays import Array
from fastlbp.batch.mapping import Failure, progress_bar
from fastlbp.datasets.dataset import Dataset
from fastlbp.recipes.calibrated import Calibrated
from fastlbp.recipes.catalog import RECIPES
from fastlbp.recipes.colors import ColorCheck
from fastlbp.recipes.familiarity import Familiarity
from fastlbp.recipes.labels import classes_of
from fastlbp.recipes.prediction import Batch, batches, is_recipe, prepare, steps_of
from fastlbp.recipes.scaling import scaling_in_place
from fastlbp.workflow.provenance import Provenance, provenance_of, provenances_of
from fastlbp.workflow.splits import tie_together

_FILES_AT_A_TIME = 64


class Answer(NamedTuple):
    """A model's label for one image, its score for each class, and why it declined, or ""."""

    label: Any
    scores: Array
    reason: str
    note: Any = None


def answers_to(batch: Batch) -> list[Answer]:
    """Return the answer for each image of a batch."""
    return list(map(Answer, batch.labels().tolist(), batch.scores(), batch.reasons.tolist()))


def answer_each(
    model: Any, images: Any, progress: bool, note: Any = lambda image, row: None
) -> Generator[Answer | Failure]:
    """Yield an answer or a failure for each image or path, in constant memory.

    A recipe's answers hold what ``note`` makes of the image's pixels and its row.
    """
    if not is_recipe(model):
        with progress_bar(len(images), progress) as advance:
            for run in gen_batches(len(images), _FILES_AT_A_TIME):
                yield from _answer_files(model, images[run])
                advance(len(images[run]))
        return
    for notes, batch in batches(model, images, note, progress):
        answers = iter(answers_to(batch) if batch else ())
        for each in notes:
            yield each if isinstance(each, Failure) else next(answers)._replace(note=each)


def run_first_steps(
    model: Any, images: Any, progress: bool
) -> tuple[Any, list[Provenance], list[Any], list[Any]]:
    """Run a copy of the leading steps that learn nothing.

    Returns their rows, each image's provenance, those steps, and copies of the others.
    """
    steps = steps_of(clone(model))
    skip_color_check(steps)  # An odd image of the set itself is no reason to stop.
    first = list(itertools.takewhile(_learns_nothing, steps[:-1]))
    rows = images
    if progress and first and isinstance(images, Sequence):
        rows = tqdm(images, unit=" images")
    if is_recipe(model):  # It decodes each image once, for both purposes.
        rows, provenances = first[0].fit_rows(rows, provenance_of)
    else:
        provenances = provenances_of(images)
    for step in first[is_recipe(model) :]:
        rows = step.fit_transform(rows)
    return rows, provenances, first, steps[len(first) :]


def pipeline_of(steps: list[Any]) -> Pipeline:
    """Undo ``steps_of``."""
    return Pipeline([(f"step{number}", step) for number, step in enumerate(steps)])


def fit_model(model: Pipeline, images: Any, labels: Array, groups: Array) -> Pipeline:
    """Fit, and tell the steps that tune themselves which rows belong together."""
    for _, step in model.steps:
        # Ready-made splits reach every kind of search, whether or not it passes groups on.
        if hasattr(getattr(step, "cv", None), "split"):
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The groups parameter is ignored")
                step.cv = list(step.cv.split(np.zeros((len(labels), 1)), labels, groups))
    name, classifier = model.steps[-1]
    told = {f"{name}__groups": groups} if has_fit_parameter(classifier, "groups") else {}
    with sklearn.config_context(enable_metadata_routing=False):
        return model.fit(images, labels, **told)


def train(model: Pipeline, dataset: Dataset, progress: bool) -> Pipeline:
    """Fit a recipe on a whole dataset, as ``evaluate`` fits it on a fold."""
    classes_of(dataset.labels)
    paths = tqdm(dataset.paths, unit=" images") if progress else dataset.paths
    rows, provenances = model[0].fit_rows(paths, provenance_of)
    ties, _ = tie_together(provenances, dataset.groups)
    with scaling_in_place(steps_of(model)):
        fit_model(model[1:], rows, dataset.labels, ties)
    return model


def skip_color_check(steps: list[Any]) -> None:
    """Let images of any colour through."""
    for step in steps:
        if isinstance(step, ColorCheck):
            step.enabled = False


def threshold_of(model: Any) -> tuple[Any, float] | None:
    """Return a calibrated model's positive class or classes, and the score from which they win."""
    last = steps_of(model)[-1]
    return last.threshold_ if isinstance(last, Calibrated) else None


def scoring_steps(model: Any) -> list[Any]:
    """Return a model's steps without its checks and its calibration."""
    steps = [step for step in steps_of(model) if not isinstance(step, Familiarity | ColorCheck)]
    return [step.classifier if isinstance(step, Calibrated) else step for step in steps]


def describe_model(model: Any) -> str:
    """Name a model's recipe, and its steps with the options that were set."""
    first, *_ = steps = scoring_steps(model)
    names = [f"the recipe {k}: " for k, make in RECIPES.items() if type(make()[0]) is type(first)]
    shown = ", ".join(f"{' '.join(repr(step).split()):.200}" for step in steps)
    return "".join(names) + shown + "; calibrated" * isinstance(steps_of(model)[-1], Calibrated)


def _answer_files(model: Any, paths: Sequence[str]) -> Sequence[Answer | Failure]:
    """Let a model read files in its own way. It fails as a whole, so then each goes alone."""
    try:
        return answers_to(prepare(steps_of(model), paths))
    except (OSError, ValueError, TypeError) as error:
        if len(paths) == 1:
            return [Failure.of(paths[0], error)]
    return [answer for path in paths for answer in _answer_files(model, [path])]


def _learns_nothing(step: Any) -> bool:
    """Whether a transformer gives the same rows whatever it was fitted on."""
    if isinstance(step, FeatureUnion):
        parts = [part for _, part in step.transformer_list if not isinstance(part, str)]
        return all(_learns_nothing(inner) for part in parts for inner in steps_of(part))
    return hasattr(step, "__sklearn_tags__") and not get_tags(step).requires_fit
