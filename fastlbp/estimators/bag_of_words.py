"""Bags of visual words: local descriptors, a k-means codebook, and each image's frequencies."""

import functools
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, whole_number
from fastlbp._runtime.signatures import public
from fastlbp.batch.extraction import map_images
from fastlbp.batch.sources import as_batch
from fastlbp.clustering.codebook import MAX_SAMPLES, MAX_WORDS, frequencies, learn_words
from fastlbp.clustering.samples import as_samples, require_finite
from fastlbp.estimators.tables import as_random
from fastlbp.features.hog.descriptor import hog_blocks
from fastlbp.features.lbp.histogram import lbp_histogram
from fastlbp.parts.inputs import ImageLike, complete_pixels

_SAMPLES_A_WORD = 256
_KEPT_BYTES = 2**24


def local_descriptors(
    image: ImageLike, descriptor: str = "lbp", *, cell: int | None = None
) -> Array:
    """Describe each cell of one image, as ``BagOfWords`` does. Nothing here is fitted.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        The image.
    descriptor : {"lbp", "hog"}
        A histogram of 59 uniform patterns for each cell, or 36 HOG values for each 2 x 2 cells.
    cell : int, optional
        A cell's side in pixels: by default 16 for "lbp" and 8 for "hog".

    Returns
    -------
    float32 array of shape (cells, values)

    Examples
    --------
    >>> local_descriptors(np.zeros((64, 32), np.uint8)).shape
    (8, 59)
    """
    if one_of("descriptor", descriptor, ("lbp", "hog")) == "lbp":
        cells = lbp_histogram(image, mapping="u2", cell=16 if cell is None else cell)
    else:
        cells = hog_blocks(image, cell=8 if cell is None else cell)
    return as_samples(cells.reshape(-1, cells.shape[-1]), np.float32)


class BagOfWords(TransformerMixin, BaseEstimator):
    """Describe an image by how often its cells resemble each word of a learnt codebook.

    It takes images or paths of any sizes, as ``extract`` does, and streams them.

    Parameters
    ----------
    descriptor : {"lbp", "hog", "precomputed"}
        The local descriptor. With "precomputed", each image is given as a (cells, values) array,
        such as ``local_descriptors`` returns.
    n_words : int
        The size of the codebook.
    cell : int, optional
        A cell's side in pixels: by default 16 for "lbp" and 8 for "hog".
    max_samples : int, optional
        How many cells, drawn from all training images, k-means sees: by default 256 a word.
    random_state : int, RandomState or Generator, optional
        Seeds that draw and k-means.
    n_jobs : int, optional
        The number of threads that describe images, by default ``get_num_threads()``.

    Attributes
    ----------
    words_ : float32 array of shape (n_words, values)
        The codebook.

    Examples
    --------
    >>> images = np.random.default_rng(0).integers(0, 256, (3, 64, 64), np.uint8)
    >>> features = fastlbp.BagOfWords("hog", n_words=8).fit_transform(images)
    >>> features.shape, features.sum(axis=1).round(6).tolist()
    ((3, 8), [1.0, 1.0, 1.0])
    """

    @public
    def __init__(
        self,
        descriptor: str = "lbp",
        n_words: int = 128,
        *,
        cell: int | None = None,
        max_samples: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.descriptor = descriptor
        self.n_words = n_words
        self.cell = cell
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the codebook, in one pass over the images."""
        self._learn(self._each(lambda cells: cells, self._batch(X)))
        return self

    def transform(self, X: Any) -> Array:
        """Return (N, n_words) word frequencies for N images or paths; each row sums to 1."""
        check_is_fitted(self)
        return self._rows(self._each(self._count, self._batch(X)))

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit and transform, describing the images only once while their descriptors are few."""
        images = self._batch(X)
        kept: list[Array] = []
        # What memory does not hold is described again or, if X cannot be read twice, set aside.
        with tempfile.SpooledTemporaryFile(max_size=1) as aside:
            n_aside = 0

            def keeping() -> Iterator[Array]:
                nonlocal n_aside
                room = _KEPT_BYTES
                for cells in self._each(lambda cells: cells, images):
                    room -= cells.nbytes
                    if room >= 0:
                        kept.append(cells)
                    elif isinstance(images, Iterator):
                        np.save(aside, cells)
                        n_aside += 1
                    yield cells

            self._learn(keeping())
            aside.seek(0)
            described = itertools.chain(kept, (np.load(aside) for _ in range(n_aside)))
            first = map_images(self._count, described, n_jobs=self.n_jobs)
            rest = self._each(self._count, itertools.islice(images, len(kept), None))
            return self._rows(itertools.chain(first, rest))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        check_is_fitted(self)
        return np.array([f"{self.descriptor}_word_{i}" for i in range(len(self.words_))], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _batch(self, X: Any) -> Iterable[Any]:
        one_of("descriptor", self.descriptor, ("lbp", "hog", "precomputed"))
        if self.cell is not None:
            whole_number("cell", self.cell, 1)
        if self.descriptor == "precomputed" and isinstance(X, np.ndarray) and X.ndim == 3:
            return list(X)
        return as_batch(X)

    def _each(self, use: Callable[[Array], Array], images: Iterable[Any]) -> Iterator[Array]:
        """Yield ``use`` of each image's local descriptors."""
        describe: Callable[[Array], Array] = _given_descriptors
        if self.descriptor != "precomputed":
            describe = functools.partial(
                local_descriptors, descriptor=self.descriptor, cell=self.cell
            )
        return map_images(
            lambda image: use(describe(image)), images, load=_pixels, n_jobs=self.n_jobs
        )

    def _learn(self, described: Iterable[Array]) -> None:
        n_words = whole_number("n_words", self.n_words, 1, MAX_WORDS)
        most = self.max_samples
        most = min(_SAMPLES_A_WORD * n_words, MAX_SAMPLES) if most is None else most
        most = whole_number("max_samples", most, n_words, MAX_SAMPLES)
        self.words_ = learn_words(described, n_words, most, as_random(self.random_state))

    def _count(self, cells: Array) -> Array:
        return frequencies(cells, self.words_)

    def _rows(self, rows: Iterable[Array]) -> Array:
        return np.fromiter(rows, np.dtype((np.float64, (len(self.words_),))))


def _pixels(image: Any) -> Array:
    return complete_pixels(image, "BagOfWords")


def _given_descriptors(cells: Array) -> Array:
    cells = as_samples(cells, np.float32)
    require_finite(np.abs(cells).max(), cells)
    return cells
