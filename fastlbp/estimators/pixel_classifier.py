"""From a few strokes to a class for every pixel."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_outlier_detector, is_regressor
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastlbp._runtime.signatures import public
from fastlbp.io.sources import is_encoded
from fastlbp.parts.channels import checked_channels
from fastlbp.parts.engine import describe_all, describe_into
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.layers import Layers
from fastlbp.pixels.features import REACH, Features, Scaling, feature_weights, tones_of
from fastlbp.pixels.label_maps import EstimatorMap, NetworkMap
from fastlbp.pixels.network import learn_network
from fastlbp.pixels.strokes import DRAWS, Strokes, kind_of, open_bands

_LEAST_SCALE = 1e-3  # The features' units are fixed, so less than this is rounding noise.


class PixelClassifier(BaseEstimator):
    """Learns from a few labelled strokes, and gives every pixel of an image its class.

    Images are grey, colour or of any number of bands, and of any dtype. Those to predict must have
    the bands and the dtype of those that it learnt from.

    Parameters
    ----------
    classifier : scikit-learn classifier or clusterer, optional
        The default is a small network, which is far the fastest. A clusterer, such as ``KMeans``,
        needs no labels.
    channel_axis : int, optional
        The axis of one image's bands, if the images do not name it.

    Attributes
    ----------
    classes_ : array
        The labels in rising order, which is that of the probabilities. Clusters count from 1.

    Examples
    --------
    >>> from skimage.data import brick, grass
    >>> image = np.hstack([brick()[:128, :128], grass()[:128, :128]])
    >>> strokes = np.zeros(image.shape, np.uint8)
    >>> strokes[30::60, :100], strokes[30::60, 150:] = 1, 2
    >>> fastlbp.PixelClassifier().fit(image, strokes).predict(image)[64, [40, 200]].tolist()
    [1, 2]
    """

    @public
    def __init__(self, classifier: Any = None, *, channel_axis: int | None = None) -> None:
        self.classifier = classifier
        self.channel_axis = channel_axis

    @public
    def fit(self, images: Any, labels: Any = None) -> Self:
        """Learn from one image and its label image, or from a list of each.

        A label image has a whole number from 1 for each class, and 0 where nothing is labelled.
        """
        strokes = self._strokes(images, labels)
        tones = tones_of(strokes.some_pixels())
        tables, truth = strokes.each(lambda piece, at: Features(piece, tones).at(at), REACH)
        rows, picks = np.concatenate(tables), strokes.balanced(truth, min(strokes.size, DRAWS))
        del tables  # With many bands, each copy is large.
        scale = np.maximum(rows[picks].std(axis=0), _LEAST_SCALE, dtype=float)
        scale /= feature_weights(tones.shape[1], self._clusters)
        scaling = Scaling(tones, rows[picks].mean(axis=0, dtype=float), scale)
        rows, classes = scaling.standardized(rows), strokes.classes
        fitted, weights, smoothing = None, None, 0
        if self.classifier is None:
            weights, smoothing = learn_network(strokes, rows, truth, scaling)
        elif self._clusters:
            fitted = clone(self.classifier).fit(rows)
            stated = getattr(fitted, "n_clusters", None) or getattr(fitted, "n_components", 0)
            count = max(stated, int(fitted.predict(rows).max()) + 1)
            classes = np.arange(1, count + 1).astype(np.min_scalar_type(count))
        else:
            fitted = clone(self.classifier).fit(rows[picks], truth[picks])
        self.classes_, self.image_kind_, self.scaling_ = classes, strokes.kind, list(scaling)
        self.classifier_, self.weights_, self.smoothing_ = fitted, weights, smoothing
        return self

    @public
    def predict(self, image: ImageLike, *, mask: ImageLike | None = None, out: Any = None) -> Any:
        """Return (H, W) labels, which are 0 outside the mask and where pixels are missing.

        ``out`` is an array, or the path of a .tif or .npy file, to fill a tile at a time.
        """
        return map_pixels(self, image, mask, out)

    @available_if(lambda self: self.classifier is None or hasattr(self.classifier, "predict_proba"))
    @public
    def predict_proba(
        self, image: ImageLike, *, mask: ImageLike | None = None, out: Any = None
    ) -> Any:
        """Return float32 (H, W, classes), which is NaN where ``predict`` gives 0."""
        return map_pixels(self, image, mask, out, labels=False)

    @property
    def _clusters(self) -> bool:
        return self.classifier is not None and not is_classifier(self.classifier)

    def _strokes(self, images: Any, labels: Any) -> Strokes:
        if self.classifier is not None and not (
            hasattr(self.classifier, "predict")
            and isinstance(self.classifier, BaseEstimator)
            and not (is_regressor(self.classifier) or is_outlier_detector(self.classifier))
        ):
            raise TypeError(
                "classifier must be a scikit-learn classifier, or a clusterer that can predict, "
                f"not {self.classifier!r:.60}"
            )
        if self._clusters and labels is not None:
            raise ValueError("a clusterer would ignore the labels: leave out one or the other")
        if len(getattr(labels, "shape", ())) > 2:
            raise ValueError("a label image has two axes: give several images as lists")
        images = _listed(images)
        labels = [None] * len(images) if self._clusters else _listed(labels)
        if not self._clusters and any(each is None for each in labels):
            raise ValueError("each image needs labels, unless classifier= is a clusterer")
        if len(images) != len(labels) or not images:
            raise ValueError(f"there are {len(images)} images and {len(labels)} label images")
        strokes = Strokes(images, labels, checked_channels(None, self.channel_axis).axis)
        if len(strokes.classes) < 2 and not self._clusters:
            raise ValueError(
                f"the strokes are all of one class, {strokes.classes[0]}: paint the background as "
                "a class too, since 0 means not labelled"
            )
        return strokes


def map_pixels(
    model: PixelClassifier,
    image: Any,
    mask: Any,
    out: Any,
    labels: bool = True,
    advance: Any = None,
) -> Any:
    """Return labels or probabilities. ``advance`` is told each finished block's share."""
    check_is_fitted(model)
    if isinstance(image, list | tuple) and image and _is_one(image[0]):
        raise TypeError("predict takes one image: call it for each")
    wanted = Scaling(*model.scaling_), model.classes_, labels
    if model.weights_ is not None:
        measure: Any = NetworkMap(model.weights_, model.smoothing_, *wanted)
    else:
        measure = EstimatorMap(model.classifier_, not is_classifier(model.classifier_), *wanted)
    picture = open_bands(image, checked_channels(None, model.channel_axis).axis)
    if (kind := kind_of(picture)) != model.image_kind_:
        raise ValueError(
            f"{picture.name or 'the image'} has {kind}, but the model learnt from "
            f"{model.image_kind_}: convert it, or train on images like it"
        )
    layers = Layers(picture, mask=mask)
    if out is not None:
        return describe_into(out, measure, layers, measure.own_parts, advance)
    return describe_all([measure], layers, measure.own_parts)[0]


def _is_one(images: Any) -> bool:
    return is_encoded(images) or len(getattr(images, "shape", ())) > 1


def _listed(images: Any) -> list[Any]:
    return [images] if _is_one(images) or not np.iterable(images) else list(images)
