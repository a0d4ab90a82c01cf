"""Why a "fundus" model decided as it did: each place's share in a score."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.fundus.field import as_photograph
from fastlbp.fundus.shares import Score
from fastlbp.parts.inputs import ImageLike
from fastlbp.recipes.fundus_features import FundusFeatures
from fastlbp.recipes.kernel_ridge import TunedRidge
from fastlbp.recipes.prediction import prepare, steps_of
from fastlbp.recipes.scaling import Scaler
from fastlbp.workflow.cohort import class_position
from fastlbp.workflow.models import scoring_steps


@public
def explain(model: Any, image: ImageLike, *, label: Any = None) -> Array:
    """Return each place's share in the score that a "fundus" model gives a photograph.

    The score is the label's log-odds: against the other class, or against the mean of the others.
    The shares add up to how far it lies above the score of the average training image.

    Parameters
    ----------
    model : fitted "fundus" recipe
        It may be calibrated, or loaded from a file. Any other model is a ``ValueError``.
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
    label : one of ``model.classes_``, optional
        By default the predicted one.

    Returns
    -------
    float32 array of shape (H, W)
        Positive where the photograph speaks for the label, negative where it speaks against, and
        0 outside the field. An ungradable image has no score, so all its shares are 0.

    Examples
    --------
    >>> import skimage.data
    >>> eye = skimage.data.retina()[::5, ::5]
    >>> eyes = np.random.default_rng(0).poisson(4, (9, *eye.shape)) + eye * 0.9
    >>> eyes[4:, 190:194, 160:164] /= 2
    >>> model = fastlbp.recipe("fundus", size=256).fit(eyes[:8], ["normal"] * 4 + ["spot"] * 4)
    >>> shares = fastlbp.explain(model, eyes[8])
    >>> [int(place) // 25 for place in np.unravel_index(shares.argmax(), shares.shape)]
    [7, 6]
    """
    require_explainable(model)
    features, scaler, ridge = scoring_steps(model)
    classes = np.asarray(model.classes_).tolist()
    position = None if label is None else class_position("label", label, classes)
    pixels = as_photograph(image)
    classifier, scaled, [reason] = prepare(steps_of(model)[1:], (row := features.row(pixels))[None])
    if reason or row["is_blank"]:
        return np.zeros(pixels.shape[:2], np.float32)
    if position is None:
        position = classes.index(classifier.predict(scaled)[0])

    slopes = ridge.slopes(scaled[0])
    against_others = slopes[:, position] - np.delete(slopes, position, axis=1).mean(axis=1)
    weights = getattr(classifier, "slope_", 1) * against_others
    return features.shares(pixels, Score(weights, scaler.mean_, scaler.scale_))


def can_explain(model: Any) -> bool:
    """Return whether ``explain`` takes a model of this kind."""
    match scoring_steps(model):
        case [FundusFeatures(), Scaler(root=False), TunedRidge(kernel="linear")]:
            return True
    return False


def require_explainable(model: Any) -> None:
    """Refuse a model that ``explain`` does not take."""
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"explain takes a fitted model and then an image, not {model!r:.80}")
    if not can_explain(model):
        names = ", ".join(type(step).__name__ for step in scoring_steps(model))
        raise ValueError(
            'only a model of the recipe "fundus" can be explained, since its score is a sum over '
            f"places; this one has the steps {names}"
        )
    check_is_fitted(model)
