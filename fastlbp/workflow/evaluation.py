"""Measuring a method by cross-validation, and a fitted model on new images."""

import contextlib
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import gen_batches
from tqdm import tqdm

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.recipes.labels import classes_of
from fastlbp.recipes.photographs import naming_all_failures, row_hashes
from fastlbp.recipes.prediction import is_recipe, prepare, steps_of
from fastlbp.recipes.scaling import scaling_in_place
from fastlbp.workflow.cohort import as_cohort, positive_side
from fastlbp.workflow.explanation import can_explain
from fastlbp.workflow.models import (
    Answer,
    answer_each,
    answers_to,
    describe_model,
    fit_model,
    pipeline_of,
    run_first_steps,
    threshold_of,
)
from fastlbp.workflow.provenance import Provenance, provenance_of, provenances_of
from fastlbp.workflow.results import Evaluation
from fastlbp.workflow.shortcuts import shortcut_figures
from fastlbp.workflow.splits import (
    RowsOnDisk,
    are_sites,
    describe_grouping,
    describe_left_out,
    make_splits,
    stratified_splits,
    take,
    tie_together,
)

_MOST_BYTES_IN_MEMORY = 2**30  # of a recipe's rows
_TESTED_AT_A_TIME = 512
_FOLDS_OF_THE_SHORTCUT = 5


@public
def evaluate(
    model: Any,
    images: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    sites: Any = None,
    folds: Any = 10,
    positive: Any = None,
    random_state: int | None = 0,
    progress: bool = False,
) -> Evaluation:
    """Measure a method by cross-validation, on images that each fold's model was not trained on.

    The first steps of a pipeline run once if they learn nothing. All others are fitted anew on
    each fold's training images. An image that the model finds ungradable counts as wrong.

    Parameters
    ----------
    model : unfitted scikit-learn classifier or pipeline
        Such as a ``recipe``. It is left as it is. For a fitted one, see ``validate``.
    images : Dataset, or images or paths as for ``extract``, or array of shape (N, features)
    labels, groups, sites : arrays of shape (N,), optional
        Each image's class, patient and site; by default the dataset's.
    folds : int, "site" or scikit-learn splitter
        A number gives stratified folds that keep each patient, and copies of one image, on one
        side. There are fewer if no class has that many patients. "site" leaves out one site at a
        time, and the AUC is then the mean of the sites' own.
    positive : label or list of labels, optional
        The class or classes that sensitivity and AUC are about. Of two, the default is the one
        that is not healthy by its name. Without one, the figures are means over the classes.
    random_state : int
        Seeds the folds.
    progress : bool
        Show progress bars.

    Returns
    -------
    Evaluation
        With ``accuracy``, ``balanced_accuracy``, ``auc``, ``sensitivity``, ``specificity``, their
        ``intervals``, ``confusion``, ``folds`` and ``predictions``. Print it for a summary.

    Examples
    --------
    >>> import skimage.data
    >>> textures = skimage.data.brick(), skimage.data.grass()
    >>> patches = [patch for image in textures for patch in np.split(image[:64], 8, axis=1)]
    >>> model = fastlbp.recipe("hlbp-svm", size=64)
    >>> result = fastlbp.evaluate(model, patches, 8 * ["brick"] + 8 * ["grass"], folds=4)
    >>> result.auc, result.positive, len(result.predictions)
    (1.0, None, 16)
    """
    if _is_fitted(model):
        raise ValueError(
            "the model is fitted, and evaluate would train it anew on these images. To test it as "
            "it is, call fastlbp.validate(model, ...); to cross-validate its method, pass "
            "sklearn.base.clone(model)"
        )
    cohort = as_cohort(images, labels, groups, sites)
    classes = classes_of(cohort.labels).tolist()
    truth, side = cohort.positions_in(classes), positive_side(classes, positive)
    if isinstance(folds, int | str):  # What can be refused before the images are read, is.
        own_ties = np.arange(len(truth)) if cohort.patients is None else cohort.patients
        make_splits(folds, cohort, own_ties, random_state)

    rows, provenances, first, rest = run_first_steps(model, cohort.images, progress)
    ties, copies = tie_together(provenances, cohort.patients)
    splits = make_splits(folds, cohort, ties, random_state)
    answered, models = [], []
    with contextlib.ExitStack() as stack:
        if is_recipe(model) and rows.nbytes > _MOST_BYTES_IN_MEMORY:
            rows = stack.enter_context(contextlib.closing(RowsOnDisk(rows)))
        for train, test in tqdm(splits, unit=" folds") if progress else splits:
            fitted = pipeline_of(steps := clone(rest))
            with scaling_in_place(steps):  # Taking the rows has copied them.
                fit_model(fitted, take(rows, train), cohort.labels[train], ties[train])
            runs = (take(rows, test[run]) for run in gen_batches(len(test), _TESTED_AT_A_TIME))
            answered.append(
                (test, [one for run in runs for one in answers_to(prepare(steps, run))])
            )
            if can_explain(whole := pipeline_of(first + steps)):
                models.append(whole)

    folds_are_sites = are_sites(splits, cohort.sites)
    grouping = describe_grouping(splits, ties, cohort.patients is not None, copies)
    if isinstance(folds, str):
        grouping += describe_left_out(splits, len(ties))
    return Evaluation.of(
        fitted,
        cohort,
        ties,
        answered,
        side,
        model_name=describe_model(model),
        method=f"{len(splits)} folds" + ", each of one site" * folds_are_sites,
        folds_are_sites=folds_are_sites,
        grouping=grouping,
        seed=random_state if isinstance(folds, int | np.integer) else None,
        shortcut=shortcut_figures(provenances, truth, ties, splits, side, folds_are_sites),
        models=models,
    )


@public
def validate(
    model: Any,
    images: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    sites: Any = None,
    positive: Any = None,
    progress: bool = False,
) -> Evaluation:
    """Measure a fitted model, as it is, on new images.

    The labels are those of ``model.predict``, so a calibrated model keeps its threshold. An image
    that the model finds ungradable counts as wrong. A recipe recognises its own training images,
    and then both a warning and the result say how many there are.

    Parameters
    ----------
    model : fitted scikit-learn classifier or pipeline
        Such as one from ``load_model`` or ``calibrate``. It is left as it is.
    images, labels, groups, sites, positive, progress
        As for ``evaluate``. Each label must be one of the model's classes, but not every class
        need occur.

    Returns
    -------
    Evaluation
        As from ``evaluate``, with a single fold.

    Examples
    --------
    >>> import skimage.data
    >>> textures = skimage.data.brick(), skimage.data.grass()
    >>> labels = 8 * ["brick"] + 8 * ["grass"]
    >>> top, bottom = (
    ...     [patch for image in textures for patch in np.split(image[rows], 8, axis=1)]
    ...     for rows in (slice(64), slice(-64, None))
    ... )
    >>> model = fastlbp.recipe("hlbp-svm", size=64).fit(top, labels)
    >>> fastlbp.validate(model, bottom, labels).auc
    1.0
    """
    if not _is_fitted(model):
        raise ValueError(
            "the model is not fitted. Fit or load it first; or to cross-validate its method on "
            "these images, call fastlbp.evaluate(model, ...)"
        )
    cohort, classes = as_cohort(images, labels, groups, sites), np.asarray(model.classes_).tolist()
    truth = cohort.positions_in(classes)
    if positive is None and (threshold := threshold_of(model)):
        positive = threshold[0]
    side = positive_side(classes, positive)

    answers, provenances, is_known = _answer_all(model, cohort.images, progress)
    ties, _ = tie_together(provenances, cohort.patients)
    splits = stratified_splits(truth, ties, _FOLDS_OF_THE_SHORTCUT, 0)
    units = f"{len(np.unique(ties))} {'images' if cohort.patients is None else 'patients'}"
    result = Evaluation.of(
        model,
        cohort,
        ties,
        [(np.arange(len(truth)), answers)],
        side,
        model_name=describe_model(model),
        method="labelled by the model as it is",
        grouping=f"the intervals count {units}",
        shortcut=shortcut_figures(provenances, truth, ties, splits, side),
        models=[model] if can_explain(model) else [],
        is_known=is_known,
    )
    if result.trained_on:
        warnings.warn(result.cautions()[0], stacklevel=3)
    return result


def _is_fitted(model: Any) -> bool:
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise TypeError(
            "model must be a classifier, such as fastlbp.recipe(name) or fastlbp.load_model(path), "
            f"not {model!r}"
        )
    return hasattr(model, "classes_")


def _answer_all(
    model: Any, images: Any, progress: bool
) -> tuple[list[Answer], list[Provenance], list[bool]]:
    """Return the answers, each image's provenance, and whether the model learnt from it."""
    if not is_recipe(model):
        return answers_to(prepare(steps_of(model), images)), provenances_of(images), []

    def note(image: Array, row: Array) -> tuple[Provenance, int]:
        return provenance_of(image), row_hashes(row)[0]

    answers = list(naming_all_failures(answer_each(model, images, progress, note)))
    provenances, hashes = zip(*(each.note for each in answers), strict=True)
    seen = getattr(steps_of(model)[0], "seen_", np.empty(0, np.uint64))
    return answers, list(provenances), np.isin(hashes, seen).tolist()
