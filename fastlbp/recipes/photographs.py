"""The first step of every recipe: streaming images to rows of features."""

import contextlib
import copy
import hashlib
import itertools
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, positive_number
from fastlbp.batch.mapping import Failure, map_images
from fastlbp.batch.sources import as_batch, count_of
from fastlbp.io.images import stored_pixels
from fastlbp.io.sources import is_path
from fastlbp.parts.inputs import as_image
from fastlbp.recipes.bit_depth import (
    White,
    eight_bit,
    finite_range,
    peak_white,
    usual_white,
    white_of,
)
from fastlbp.recipes.colors import describe_colors
from fastlbp.recipes.quality import Quality

_MOST_FAILURES = 20
_QUALITY = np.dtype([(name, np.float32) for name in Quality._fields])


class Description(NamedTuple):
    """What a recipe measures of one image. Only ``features`` reach the classifier."""

    features: Array
    quality: Quality = Quality()
    green: Array = np.empty(0)  # the pyramid's features of the green plane
    is_blank: bool = False  # Its features are then NaN.


class ImageFeatures(TransformerMixin, BaseEstimator):
    """The first step of a recipe. It learns only the bit depth in which images are stored.

    A subclass defines ``describe``. ``transform`` gives a structured array, whose rows have the
    fields of ``Description``, and ``warmth`` and ``is_color``. ``Familiarity`` and ``ColorCheck``
    read those, and the latter passes on the ``features`` alone.

    Parameters
    ----------
    white : "auto", "peak" or float
        The value that stands for white in images other than uint8. "auto" learns it in ``fit``,
        and "peak" takes the top of the least depth that holds each image's brightest pixel.

    Attributes
    ----------
    white_ : int
        The white of the deep training images, or 0.
    seen_ : array of uint64
        A hash of each training image's row.
    """

    white: White

    def describe(self, image: Array) -> Description:
        """Measure one uint8 image, grey or RGB, of any size."""
        raise NotImplementedError

    def row(self, image: Array) -> Array:
        """Return the row of one decoded image."""
        pixels = as_image(image)
        return self._row(eight_bit(pixels, self._white_of(pixels)))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the bit depth of images or paths."""
        self.fit_rows(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit, and return one row for each image or path."""
        return self.fit_rows(X)[0]

    def fit_rows(
        self, images: Any, note: Callable[[Array], Any] | None = None
    ) -> tuple[Array, list[Any]]:
        """Fit, and return the rows and what ``note`` makes of each decoded image.

        Only a deep image that is darker or brighter than the others is decoded twice.
        """
        for name in "white_", "seen_":
            self.__dict__.pop(name, None)
        batch, whites, notes = as_batch(images), [], []
        sources: Any = batch
        if isinstance(batch, Iterator):
            batch = self._keeping_deep(batch, sources := [])

        def describe(image: Array) -> tuple[Array, float, Any]:
            white = self._white_of(pixels := as_image(image))
            return refuse_blank(self._row(eight_bit(pixels, white))), white, note and note(image)

        def rows_only() -> Iterator[Array]:
            for row, white, seen in _all_results(describe, batch):
                whites.append(white)
                notes.append(seen)
                yield row

        rows, own = _stacked(rows_only(), count_of(batch)), np.array(whites)
        self.white_ = usual_white(own) if self.white == "auto" else 0
        if self.white_ and (is_odd := (own > 1) & (own != self.white_)).any():
            again = _all_results(self.row, itertools.compress(sources, is_odd))
            for at, row in zip(np.flatnonzero(is_odd), again, strict=True):
                rows[at] = row
        self.seen_ = np.unique(row_hashes(rows))
        return rows, notes

    def transform(self, X: Any) -> Array:
        """Return one row for each image or path."""
        return _stacked(_all_results(self.row, X), count_of(as_batch(X)))

    def _row(self, pixels: Array) -> Array:
        features, quality, green, is_blank = self.describe(pixels)
        kind = features.dtype if features.dtype.kind == "f" else np.dtype(np.float64)
        fields = [
            ("features", kind, (features.size,)),
            ("quality", _QUALITY),
            ("green", np.float32, (green.size,)),
            ("is_blank", bool),
            ("warmth", kind),
            ("is_color", bool),
        ]
        values = features.ravel(), quality, green.ravel(), is_blank, *describe_colors(pixels)
        return np.array(values, np.dtype(fields, align=True))

    def _white_of(self, pixels: Array) -> float:
        """Return 0 for uint8, which is taken as it is."""
        if pixels.dtype == np.uint8:
            return 0
        if not isinstance(self.white, str):
            finite_range(pixels)
            return positive_number("white", self.white)
        if one_of("white", self.white, ("auto", "peak")) == "peak":
            return peak_white(pixels)
        return white_of(pixels, getattr(self, "white_", 0))

    def _keeping_deep(self, images: Iterator[Any], kept: list[Any]) -> Iterator[Any]:
        """Pass on images that come only once, and keep those that may be needed again."""
        for image in images:
            source, is_deep = image, True
            with contextlib.suppress(OSError, TypeError, ValueError):  # Describing reports it.
                if not is_path(image):
                    source = stored_pixels(image)
                    is_deep = self._white_of(as_image(source)) > 1
            kept.append(copy.copy(source) if is_deep else None)
            yield source

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The depth is a fact about the files, so cross-validation may learn it once for all folds.
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def refuse_blank(row: Array) -> Array:
    """Return the row of an image that is to be learnt from."""
    if row["is_blank"]:
        raise ValueError("the image is blank: it shows no fundus")
    return row


def row_hashes(rows: Array) -> Array:
    """Return a number for each row, by which an image is known again. Model files hold these."""
    digests = []
    for row in np.atleast_1d(rows):
        quality = row["quality"].item()[:6] if row["green"].size else ()
        parts = quality, row["green"], row["features"], [row["warmth"], row["is_color"]]
        values = np.concatenate(parts, dtype=row["features"].dtype)
        sample = values[:: len(values) // 1024 + 1]
        digests.append(hashlib.blake2b(sample.tobytes(), digest_size=8).digest())
    return np.frombuffer(b"".join(digests), "<u8")


def _stacked(rows: Iterator[Array], count: int | None) -> Array:
    """Return the rows as one array, which never holds them twice if their count is known."""
    if (first := next(rows, None)) is None:
        raise ValueError("there are no images")
    stacked = np.fromiter(itertools.chain([first], rows), first.dtype, count or -1)
    next(rows, None)  # Lets the source finish.
    return stacked


def _all_results(describe: Callable[[Array], Any], images: Any) -> Generator[Any]:
    return naming_all_failures(map_images(describe, images, on_error="yield"))


def naming_all_failures(outcomes: Generator[Any]) -> Generator[Any]:
    """Yield results. After a failure look for more, so that nobody mends one file a run."""
    with contextlib.closing(outcomes):
        for at, outcome in enumerate(outcomes):
            if not isinstance(outcome, Failure):
                yield outcome
                continue
            later = (each for each in outcomes if isinstance(each, Failure))
            # If the very first image fails, the options may be at fault.
            if not (more := list(itertools.islice(later, _MOST_FAILURES - 1 if at else 0))):
                raise outcome.error
            count = f"{len(more) + 1}{' or more' * (len(more) + 1 == _MOST_FAILURES)}"
            causes = "; ".join(map(str, [outcome, *more]))
            raise ValueError(f"{count} images failed: {causes}") from outcome.error
