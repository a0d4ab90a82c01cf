"""The flow of Mathew and Jeevan's glaucoma paper: classify, then segment."""

import dataclasses
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of
from fastlbp._runtime.signatures import public
from fastlbp.datasets.classes import healthy_class
from fastlbp.fundus.disc import OpticDisc, disc_of, find_rim
from fastlbp.fundus.exudates import METHODS, exudates_of
from fastlbp.fundus.field import Photograph, as_photograph
from fastlbp.parts.inputs import ImageLike


@dataclasses.dataclass(frozen=True, eq=False)
class Examination:
    """A photograph's label, and what was then looked for.

    Attributes
    ----------
    label : object
        One of the model's classes, or its answer for an ungradable photograph.
    disc : OpticDisc or None
        None for a diseased eye or an ungradable photograph.
    exudates : bool array of shape (H, W), or None
        None for a healthy eye or an ungradable photograph.
    """

    label: Any
    disc: OpticDisc | None
    exudates: Array | None = dataclasses.field(repr=False)


@public
def examine(
    image: ImageLike, model: Any, *, method: str = "fcm", healthy: Any = None
) -> Examination:
    """Label a photograph, then find a healthy eye's disc or a diseased eye's exudates.

    If the model finds the photograph ungradable, that is the label, and nothing is looked for.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
    model : fitted classifier of images
        Such as a fitted ``recipe``, or what ``load_model`` returns.
    method : {"fcm", "kmeans"}
        As in ``segment_exudates``.
    healthy : label, optional
        By default the class that its name shows to be healthy, such as normal, or the 0 of 0 and 1.
        If there is none, both the disc and the exudates are returned.

    Returns
    -------
    Examination
        With ``label``, ``disc`` and ``exudates``.

    Examples
    --------
    >>> import skimage.data
    >>> from sklearn.dummy import DummyClassifier
    >>> model = DummyClassifier().fit([0, 0, 0], ["normal", "normal", "glaucoma"])
    >>> result = fastlbp.fundus.examine(skimage.data.retina(), model)
    >>> print(result.label, result.disc.mask.shape, result.exudates)
    normal (1411, 1411) None
    """
    one_of("method", method, METHODS)
    if not hasattr(model, "classes_"):
        raise TypeError(
            "model must be a fitted classifier, such as load_model(path) or "
            f"recipe(name).fit(images, labels), not this {type(model).__name__}"
        )
    classes = np.asarray(model.classes_).tolist()
    healthy = _healthy_label(classes, healthy)
    pixels = as_photograph(image)
    label = np.asarray(model.predict([pixels])).tolist()[0]
    if label == "ungradable" or label not in classes:  # For numeric classes it is another number.
        return Examination(label, None, None)
    photograph = Photograph.of(pixels)
    found = find_rim(photograph)
    return Examination(
        label,
        disc_of(photograph, found) if healthy is None or label == healthy else None,
        exudates_of(photograph, found, method) if label != healthy else None,
    )


def _healthy_label(classes: list[Any], given: Any) -> Any:
    if given is not None:
        if given not in classes:
            raise ValueError(f"healthy must be one of the model's classes {classes}, not {given!r}")
        return given
    position = healthy_class(classes)
    return None if position is None else classes[position]
