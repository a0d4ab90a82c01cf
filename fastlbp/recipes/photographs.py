"""The first step of every recipe: streaming images to rows of features."""

import contextlib
import copy
import hashlib
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, positive_number
from fastlbp.batch.extraction import Failure, map_images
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
from fastlbp.recipes.colors import COLOR_VALUES, describe_colors

_BLOCK_BYTES = 2**23
_BLOCK_ROWS = 1024
_MOST_FAILURES = 20


class ImageFeatures(TransformerMixin, BaseEstimator):
    """The first step of a recipe. It learns only the bit depth in which images are stored.

    A subclass defines ``measure``. Each row of ``transform`` ends with two more values, which
    describe the image's colours to ``ColorCheck``.

    Parameters
    ----------
    white : "auto", "peak" or float
        The value that stands for white in images other than uint8. "auto" learns it in ``fit``,
        and "peak" takes the top of the least depth that holds each image's brightest pixel.

    Attributes
    ----------
    white_ : int
        The white of the deep training images, or 0.
    n_values_ : int
        The length of what ``measure`` returns.
    seen_ : array of uint64
        A hash of each training image's row.
    """

    white: White

    def measure(self, image: Array) -> Array:
        """Return the flat features of one uint8 image, grey or RGB, of any size."""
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
        self, images: Any, glance: Callable[[Array], Any] | None = None
    ) -> tuple[Array, list[Any]]:
        """Fit, and return the rows and what ``glance`` makes of each decoded image.

        Only a deep image that is darker or brighter than the others is decoded twice.
        """
        for name in "white_", "n_values_", "seen_":
            self.__dict__.pop(name, None)
        batch, whites, glances = as_batch(images), [], []
        sources: Any = batch
        if isinstance(batch, Iterator):
            batch = self._keeping_deep(batch, sources := [])

        def describe(image: Array) -> tuple[Array, float, Any]:
            white = self._white_of(pixels := as_image(image))
            return self._row(eight_bit(pixels, white)), white, glance and glance(image)

        def rows_only() -> Iterator[Array]:
            for row, white, seen in _all_results(describe, batch):
                whites.append(white)
                glances.append(seen)
                yield row

        rows, own = _stacked(rows_only(), count_of(batch)), np.array(whites)
        self.white_ = usual_white(own) if self.white == "auto" else 0
        if self.white_ and (is_odd := (own > 1) & (own != self.white_)).any():
            again = _all_results(self.row, itertools.compress(sources, is_odd))
            for at, row in zip(np.flatnonzero(is_odd), again, strict=True):
                rows[at] = row
        self.n_values_, self.seen_ = rows.shape[1] - COLOR_VALUES, np.unique(row_hashes(rows))
        return rows, glances

    def transform(self, X: Any) -> Array:
        """Return one row for each image or path."""
        return _stacked(_all_results(self.row, X), count_of(as_batch(X)))

    def blocks(self, X: Any) -> Iterator[Array]:
        """Yield the rows a few megabytes at a time."""
        rows = _not_empty(map_images(self.row, X))
        for first in rows:
            rest = itertools.islice(rows, rows_in_a_block(first) - 1)
            yield _stacked(itertools.chain([first], rest), None)

    def _row(self, pixels: Array) -> Array:
        values = self.measure(pixels)
        dtype = values.dtype if values.dtype.kind == "f" else np.dtype(np.float64)
        return np.concatenate([values.ravel(), describe_colors(pixels)], dtype=dtype)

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


def rows_in_a_block(row: Array) -> int:
    """Return how many such rows to classify at a time."""
    return min(_BLOCK_BYTES // row.nbytes + 1, _BLOCK_ROWS)


def row_hashes(rows: Array) -> Array:
    """Return a number for each row, by which an image is known again."""
    samples = rows[:, :: rows.shape[1] // 1024 + 1]
    digests = (hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in samples)
    return np.frombuffer(b"".join(digests), "<u8")


def _stacked(rows: Iterable[Array], count: int | None) -> Array:
    """Return the rows as one array, which never holds them twice if their count is known."""
    rows = _not_empty(rows)
    first = next(rows)
    dtype = np.dtype((first.dtype, first.shape))
    stacked = np.fromiter(itertools.chain([first], rows), dtype, count or -1)
    next(rows, None)  # Lets the source finish.
    return stacked


def _not_empty(rows: Iterable[Array]) -> Iterator[Array]:
    is_empty = True
    for row in rows:
        is_empty = False
        yield row
    if is_empty:
        raise ValueError("there are no images")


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
