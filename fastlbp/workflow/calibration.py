"""Fitting a trained model to another clinic, from a few of its labelled images."""

import copy
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special, stats
from sklearn.pipeline import Pipeline

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.batch.mapping import map_images
from fastlbp.datasets.classes import healthy_class
from fastlbp.recipes.calibrated import Calibrated, fit_logits, log_odds, logits_of
from fastlbp.recipes.colors import ColorCheck
from fastlbp.recipes.familiarity import Familiarity
from fastlbp.recipes.photographs import refuse_blank, row_hashes
from fastlbp.recipes.prediction import is_recipe, prepare, steps_of
from fastlbp.workflow.cohort import as_cohort, label_of, named_side


@public
def calibrate(
    model: Any,
    images: Any,
    labels: Any = None,
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: float | Mapping[Any, float] | None = None,
    positive: Any = None,
    progress: bool = False,
) -> Any:
    """Return a new model for the cameras that took these labelled images.

    Its probabilities and its threshold are fitted to them, and it takes their like as familiar.
    Ten images of each class are a start. Measure the new model with ``validate``, on other images.

    Parameters
    ----------
    model : fitted classifier or pipeline
        Such as one from ``load_model``. It is left as it is.
    images, labels, progress
        As for ``evaluate``. Two or more of the model's classes must occur, in any proportion.
    sensitivity, specificity : float, optional
        One of the two: the share, between 0 and 1, that new images should reach on average.
        Without either, mistakes on all classes weigh the same.
    prevalence : float or dict, optional
        The share of positive images in the clinic, or each class's share. It changes the
        probabilities, and no label. By default they hold for classes that are equally common.
    positive : label or list of labels, optional
        The classes that those three are about, scored by their summed probabilities. By default
        they are all but the one that is healthy by its name.

    Returns
    -------
    fitted classifier or pipeline
        ``save_model`` keeps all that it has learnt.

    Examples
    --------
    >>> model = fastlbp.PNNClassifier(2.0).fit([[0], [1], [4], [5]], ["normal"] * 2 + ["dr"] * 2)
    >>> local, labels = [[3], [4], [7], [8]], ["normal"] * 2 + ["dr"] * 2
    >>> model.predict(local).tolist()
    ['dr', 'dr', 'dr', 'dr']
    >>> fastlbp.calibrate(model, local, labels).predict(local).tolist()
    ['normal', 'normal', 'dr', 'dr']
    """
    if not hasattr(model, "predict"):
        raise TypeError(f"calibrate takes a fitted classifier and then images, not {model!r:.80}")
    if not hasattr(model, "classes_"):
        raise ValueError("the model is not fitted: fit or load it first")
    if sensitivity is not None and specificity is not None:
        raise ValueError("one threshold cannot fix both: give a sensitivity or a specificity")
    name = "specificity" if sensitivity is None else "sensitivity"
    wanted = specificity if sensitivity is None else sensitivity
    wanted = None if wanted is None else _share(name, wanted)
    cohort, classes = as_cohort(images, labels, None, None), np.asarray(model.classes_).tolist()
    truth = cohort.positions_in(classes)
    if len(np.unique(truth)) < 2:
        raise ValueError(f"calibrating needs two classes or more, not only {classes[truth[0]]!r}")
    needs_side = wanted is not None or not isinstance(prevalence, Mapping | None)
    side = _positives(classes, positive, needs_side)
    shares = _prevalences(prevalence, classes, side)
    sought = side == (name == "sensitivity")  # A specificity is the other side's sensitivity.
    if wanted is not None and not sought[truth].any():
        raise ValueError(f"the {name} needs images of {np.array(classes)[sought].tolist()}")

    model = copy.deepcopy(model)
    last, rows, _ = prepare(*_make_familiar(model, cohort.images, truth, progress))
    calibrated = Calibrated(last.classifier if isinstance(last, Calibrated) else last).reset()
    logits = logits_of(calibrated.classifier, rows)
    calibrated.slope_, calibrated.bias_ = fit_logits(logits, truth)
    calibrated.prevalence_ = shares
    if wanted is not None:
        leads = log_odds(calibrated.slope_ * logits + calibrated.bias_, sought)
        calibrated.lean_, calibrated.side_ = -_cut(leads, sought[truth], wanted) * sought, side
    # One probability parts the two sides only if the classes of each are equally common.
    has_cut = side.any() and (wanted is not None or len(classes) == 2)
    if has_cut and not (np.ptp(shares[side]) or np.ptp(shares[~side])):
        odds = np.log(shares) - calibrated.lean_
        threshold = float(special.expit(odds[side][0] - odds[~side][0]))
        calibrated.threshold_ = label_of(np.flatnonzero(side).tolist(), classes), threshold
    return _with_last_step(model, calibrated)


def _share(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, such as 0.9, not {value!r}")
    is_whole_allowed = name in ("sensitivity", "specificity")
    if not (0 < float(value) < 1 or (value == 1 and is_whole_allowed)):
        raise ValueError(f"{name} must be a share between 0 and 1, such as 0.9, not {value}")
    return float(value)


def _positives(classes: list[Any], positive: Any, is_needed: bool) -> Array:
    """Return which classes count as positive: none, if nothing says so and nothing needs it."""
    places = np.arange(len(classes))
    if positive is not None:
        return np.isin(places, named_side("positive", positive, classes))
    if (healthy := healthy_class(classes)) is not None:
        return np.asarray(places != healthy)
    if is_needed:
        raise ValueError(
            f"the names of the classes {classes!r:.200} do not say which is healthy, so name the "
            "positive ones with positive= (--positive)"
        )
    return np.zeros(len(classes), bool)


def _prevalences(prevalence: Any, classes: list[Any], side: Array) -> Array:
    if prevalence is None:
        return np.full(len(classes), 1 / len(classes))
    if not isinstance(prevalence, Mapping):
        share = _share("prevalence", prevalence)
        return np.where(side, share / side.sum(), (1 - share) / (~side).sum())
    if set(prevalence) != set(classes):
        raise ValueError(f"prevalence needs a share for each of {classes}, not {list(prevalence)}")
    shares = np.array([_share(f"the prevalence of {each!r}", prevalence[each]) for each in classes])
    if not math.isclose(shares.sum(), 1, abs_tol=0.02):
        raise ValueError(f"the prevalences must add up to 1, not {shares.sum():g}")
    return np.asarray(shares / shares.sum())


def _make_familiar(model: Any, images: Any, truth: Array, progress: bool) -> tuple[list[Any], Any]:
    """Make the images familiar to a recipe. Return the steps that are still to run, and on what."""
    steps, rows = steps_of(model), images
    if is_recipe(model):
        features, *steps = steps

        def describe(image: Array) -> Array:
            row = refuse_blank(features.row(image))
            for check in (step for step in steps if isinstance(step, ColorCheck)):
                check.transform(row)
            return row

        rows = np.array(list(map_images(describe, images, progress=progress)))
        seen = getattr(features, "seen_", np.empty(0, np.uint64))
        features.seen_ = np.union1d(seen, row_hashes(rows))
    if isinstance(steps[0], Familiarity):
        steps[0].add_source(rows, truth)
    return steps, rows


def _cut(leads: Array, is_sought: Array, wanted: float) -> float:
    """Return the lead that the wanted share of new images of the sought classes will pass."""
    own = np.sort(leads[is_sought])
    # A new image is as likely to fall into one gap between n others as into any of the n + 1.
    spared = math.floor((len(own) + 1) * (1 - wanted) + 1e-9)
    cut = own[min(max(spared - 1, 0), len(own) - 1)]
    if not spared and len(own) > 1 and wanted < 1:  # Too few to count on: take them for normal.
        reach = stats.t.ppf(wanted, len(own) - 1) * own.std(ddof=1) * np.sqrt(1 + 1 / len(own))
        cut = min(cut, own.mean() - reach)
    # Half of the way down to the next image costs nothing that these images can show.
    below = leads[leads < cut]
    return float((cut + below.max()) / 2 if len(below) else cut - 1e-3)


def _with_last_step(model: Any, step: Any) -> Any:
    if not isinstance(model, Pipeline):
        return step
    name, last = model.steps[-1]
    model.steps = [*model.steps[:-1], (name, _with_last_step(last, step))]
    return model
