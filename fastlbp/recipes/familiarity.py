"""Whether an image is like those that a model learnt from, and if it is not, why.

An image's quality, and its pyramid's features of the green plane, stay the same if red and blue
change places, and nearly so in grey. Such copies of a familiar image thus reach the colour check.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, switch
from fastlbp.features.descriptors import find_descriptor
from fastlbp.features.pyramid.descriptor import texture_pyramid


def _green_places() -> Array:
    """Return the places, in one level of the pyramid, of the features of green alone."""
    declared = find_descriptor(texture_pyramid)
    assert declared is not None
    names = [name.removeprefix("pyramid1_").split("_x_") for name in declared.measure().columns(())]
    return np.flatnonzero([all(factor.startswith("g_") for factor in name) for name in names])


GREEN = _green_places()

MOST_ROUGHNESS = -2.75  # of a fundus photograph

_SHRINKAGE = 0.1
_MOST_ROWS_TO_PAIR = 1000  # Among more, a single copy teaches little.

_FLOOR, _CEILING = -1, 1
# In the order in which they are tested: what limits each quality, and the reason that it gives.
_TESTS = {
    "width": (_FLOOR, "too small"),
    "light": (_FLOOR, "too dark"),
    "glare": (_CEILING, "too bright"),
    "whiteout": (_CEILING, "too bright"),
    "vessels": (_FLOOR, "hazy"),
    "sharpness": (_FLOOR, "hazy"),
    "color": (_CEILING, "unfamiliar"),
    "roughness": (_CEILING, "unfamiliar"),
    "speckle": (_CEILING, "unfamiliar"),
}
_REASONS = np.array([*(reason for _, reason in _TESTS.values()), "unfamiliar", ""])

_LEAST_VESSELS = 1.08
# A class with more hazy eyes than this share, such as cataract, teaches the model haze.
_HAZY_CLASS = 0.25
# The oddest images of a class may be spoilt ones, and must not excuse their like.
_ODD_SHARE = 0.1


class _Subject(NamedTuple):
    least_deviation: float  # of a feature, however alike the training images are
    least_reach: float
    # For each quality, what is always accepted, and how far beyond the bulk of a training class.
    limits: dict[str, tuple[float, float]]


_SUBJECTS = {
    # These limits hold 99% of the photographs of three clinics, which few training images
    # could not tell. Many cameras saturate red, so only green tells of too much light.
    "fundus": _Subject(
        least_deviation=0.02,
        least_reach=0.5,
        limits={
            "light": (5.0, 1),
            "whiteout": (0.2, 0.2),
            "sharpness": (-0.45, 0.3),
            "roughness": (MOST_ROUGHNESS, 0.4),
        },
    ),
    "texture": _Subject(
        least_deviation=0.04,
        least_reach=0.42,
        limits={
            "light": (8.0, 1.5),
            "glare": (0.0, 0.2),
            "color": (0.0, 0.1),
            "sharpness": (-4.7, 0.4),
            "speckle": (0.94, 0.05),
        },
    ),
}


class Familiarity(TransformerMixin, BaseEstimator):
    """Learn what the training images look like, so that a recipe can abstain on others.

    An image is familiar if each of its qualities is within its limit, and its green features are
    within reach of the training images', by Mahalanobis distance.

    Parameters
    ----------
    subject : {"fundus", "texture"}
        The recipe whose rows it reads.
    abstain : bool
        False makes the recipe choose a class for unfamiliar images too.

    Attributes
    ----------
    sources_ : list of dict
        What is familiar from training, and then from each calibration: the qualities' ``limits``,
        and the ``mean``, ``metric`` and ``reach`` of the distance.
    """

    def __init__(self, subject: str = "fundus", *, abstain: bool = True) -> None:
        self.subject = subject
        self.abstain = abstain

    def fit(self, X: Array, y: Any = None) -> Self:
        """Learn from the rows of the recipe's first step."""
        switch("abstain", self.abstain)
        self.sources_: list[dict[str, Any]] = []
        return self.add_source(X, y)

    def add_source(self, X: Array, y: Any = None) -> Self:
        """Take images like these as familiar too."""
        subject = _SUBJECTS[one_of("subject", self.subject, _SUBJECTS)]
        labels = np.zeros(len(X)) if y is None else np.asarray(y)
        classes = [X["quality"][labels == label] for label in np.unique(labels)]
        limits = {name: _limit(classes, name, *each) for name, each in subject.limits.items()}
        if self.subject == "fundus":
            limits["vessels"] = _least_vessels(classes)
            limits["width"] = float(np.median(X["quality"]["width"])) / 2
        mean, metric, reach = _fit_distance(_without_copies(X["green"]), subject.least_deviation)
        reach = max(reach, subject.least_reach)
        self.sources_.append({"limits": limits, "mean": mean, "metric": metric, "reach": reach})
        return self

    def reasons(self, X: Array) -> Array:
        """Return "" for each familiar row, or else the test that it fails at its nearest source."""
        check_is_fitted(self)
        furthest = np.zeros(len(X), int)
        for source in self.sources_:
            # A quality that has no limit here, or is NaN as in a blank image, fails no test.
            fails = [
                side * X["quality"][name] > side * source["limits"].get(name, np.nan)
                for name, (side, _) in _TESTS.items()
            ]
            is_near = _distances(X["green"] - source["mean"], source["metric"]) <= source["reach"]
            furthest = np.maximum(furthest, np.argmax([*fails, ~is_near, is_near], axis=0))
        return _REASONS[furthest]

    def transform(self, X: Array) -> Array:
        """Return the rows as they are. The recipe asks for their ``reasons``."""
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def _limit(classes: list[Array], name: str, usual: float, margin: float) -> float:
    """Return a quality's usual limit, moved outwards to hold the bulk of each class."""
    side = _TESTS[name][0]
    bulks = [np.quantile(side * own[name], 1 - _ODD_SHARE, method="lower") for own in classes]
    return side * max(side * usual, float(max(bulks)) + margin)


def _least_vessels(classes: list[Array]) -> float:
    """Return the usual limit, which a few hazy eyes do not move, or one below a hazy class."""
    contrasts = [own["vessels"] for own in classes]
    taught = [own for own in contrasts if np.mean(own < _LEAST_VESSELS) > _HAZY_CLASS]
    return min((float(own.min()) / 2 for own in taught), default=_LEAST_VESSELS)


def _fit_distance(greens: Array, least_deviation: float) -> tuple[Array, Array, float]:
    """Return the mean, the matrix of the distance, and how far a new image may lie."""
    count, width = greens.shape
    mean = greens.mean(axis=0, dtype=np.float64)
    centred = greens - mean
    covariance = centred.T @ centred / count
    covariance += np.diag(_SHRINKAGE * (covariance.diagonal() + least_deviation**2))
    precision = np.linalg.inv(covariance)
    # Each training image's squared distance as if it had been left out, by Sherman and Morrison.
    seen = np.vecdot(centred @ precision, centred)
    others = max(count - 1, 1)
    unseen = seen / np.maximum(1 - seen / others, 1e-9) * (count / others) ** 2
    unit = _SHRINKAGE / width
    # The fewer the images, the less their range says of the next one.
    reach = np.sqrt(unit * np.quantile(unseen, 0.95, method="lower")) * (1.5 + 3 / count**0.5)
    return mean.astype(np.float32), (unit * precision).astype(np.float32), float(reach)


def _without_copies(greens: Array) -> Array:
    """An image whose copy stays in would seem familiar when left out, and shrink the reach."""
    if not 12 <= len(greens) <= _MOST_ROWS_TO_PAIR:
        return greens
    gaps = euclidean_distances(greens)
    usual = np.median(np.partition(gaps, 3)[:, 3])  # to a row's third neighbour
    return greens[~np.tril(gaps < 0.4 * usual, -1).any(axis=1)]


def _distances(centred: Array, metric: Array) -> Array:
    # Not BLAS, whose threads would go on spinning while the next images are described.
    return np.sqrt(np.abs(np.vecdot(np.einsum("nf,gf->ng", centred, metric), centred)))
