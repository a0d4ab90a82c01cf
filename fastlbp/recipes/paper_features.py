"""The three papers' features, as steps of a recipe. ``catalog.py`` explains the options."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import PIL.Image
import pywt
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, whole_number
from fastlbp.estimators.bag_of_words import BagOfWords, local_descriptors
from fastlbp.features.filters.wavelets import wavelet_energies
from fastlbp.features.image.color import color_moments
from fastlbp.features.image.gray import to_gray
from fastlbp.features.image.resize import resize
from fastlbp.features.lbp.hlbp import hlbp
from fastlbp.fundus.field import standardize
from fastlbp.recipes.bit_depth import White
from fastlbp.recipes.photographs import Description, ImageFeatures
from fastlbp.recipes.similarity import TILE, tiles_of

MAX_SIZE = 4096
PAPER_WAVELETS = ("db3", "sym3", "bior3.3", "bior3.5", "bior3.7")

_CELL_VALUES = {"lbp": 59, "hog": 36}


def one_size(image: Array, size: int, field: bool) -> tuple[Array, Array | None]:
    """Return the field of view in a square and its mask, or else the whole frame and None."""
    size = whole_number("size", size, 32, MAX_SIZE)
    if one_of("field", field, (True, False)):
        return standardize(image, size)
    return resize(image, (size, size)), None


def equalized(image: Array, size: int, field: bool) -> Array:
    """Return the grey image at one size, with the histogram of its field made flat."""
    pixels, inside = one_size(image, size, field)
    gray = to_gray(pixels)
    mask = None if inside is None else PIL.Image.fromarray(inside.view(np.uint8))
    # Pillow counts, and bytes look up, several times as fast as NumPy does.
    shares = np.cumsum(PIL.Image.fromarray(gray).histogram(mask))
    table = np.rint(shares * (255 / shares[-1])).astype(np.uint8)
    return np.frombuffer(gray.tobytes().translate(table.tobytes()), np.uint8).reshape(gray.shape)


class HLBPFeatures(ImageFeatures):
    """Chen et al.'s two histograms."""

    def __init__(
        self,
        *,
        size: int = 512,
        field: bool = True,
        pool: int = 4,
        levels: int = 2,
        white: White = "auto",
    ) -> None:
        self.size = size
        self.white = white
        self.field = field
        self.pool = pool
        self.levels = levels

    def describe(self, image: Array) -> Description:
        pixels, inside = one_size(image, self.size, self.field)
        return Description(hlbp(pixels, pool=self.pool, levels=self.levels, mask=inside))


class WaveletFeatures(ImageFeatures):
    """Mathew and Jeevan's averages and energies, after histogram equalisation."""

    def __init__(
        self,
        *,
        size: int = 256,
        field: bool = True,
        wavelets: Sequence[str] = PAPER_WAVELETS,
        white: White = "auto",
    ) -> None:
        self.size = size
        self.white = white
        self.field = field
        self.wavelets = wavelets

    def describe(self, image: Array) -> Description:
        gray = equalized(image, self.size, self.field)
        return Description(wavelet_energies(gray, wavelets=self.wavelets))


class DetailBands(ImageFeatures):
    """One wavelet's three detail bands, tile by tile. The approximation is thrown away."""

    def __init__(
        self, *, size: int = 128, field: bool = True, wavelet: str = "db3", white: White = "auto"
    ) -> None:
        self.size = size
        self.white = white
        self.field = field
        self.wavelet = wavelet

    def describe(self, image: Array) -> Description:
        wavelet = one_of("wavelet", self.wavelet, pywt.wavelist(kind="discrete"))
        gray = equalized(image, whole_number("size", self.size, 2 * TILE, 1024), self.field)
        _, details = pywt.dwt2(gray.astype(np.float32), wavelet)
        return Description(np.array([tiles_of(band) for band in details], np.float16))


class CellFeatures(ImageFeatures):
    """Xu et al.'s colour moments and local descriptors, before any codebook.

    A row starts with its layout: the number of moments, then of LBP and HOG cells along a side.
    It is float16, so that a whole training set's rows take less room than its pixels.
    """

    def __init__(
        self,
        *,
        size: int = 320,
        field: bool = True,
        parts: Sequence[str] = ("color", "lbp", "hog"),
        cell: int = 10,
        white: White = "auto",
    ) -> None:
        self.size = size
        self.white = white
        self.field = field
        self.parts = parts
        self.cell = cell

    def describe(self, image: Array) -> Description:
        if isinstance(self.parts, str) or not len(self.parts):
            raise ValueError(f"features must be a list of color, lbp or hog, not {self.parts!r}")
        parts = {one_of("each of features", part, ("color", *_CELL_VALUES)) for part in self.parts}
        pixels, inside = one_size(image, self.size, self.field)
        cell = whole_number("cell", self.cell, max(4, self.size // 256), self.size // 2)
        values = [color_moments(pixels, mask=inside) if "color" in parts else np.empty(0)]
        layout, gray = [len(values[0])], to_gray(pixels)
        for name in _CELL_VALUES:
            values.append(
                local_descriptors(gray, name, cell=cell) if name in parts else np.empty(0)
            )
            layout.append(round(len(values[-1]) ** 0.5))
        return Description(np.concatenate([layout, *values], axis=None, dtype=np.float16))


class WordFrequencies(TransformerMixin, BaseEstimator):
    """Turn the rows of ``CellFeatures`` into the moments and a bag of words for each descriptor."""

    def __init__(self, n_words: int = 128, *, random_state: int | None = 0) -> None:
        self.n_words = n_words
        self.random_state = random_state

    def fit(self, X: Array, y: Any = None) -> Self:
        """Learn a codebook for each descriptor."""
        self.bags_ = [
            BagOfWords("precomputed", self.n_words, random_state=self.random_state).fit(cells)
            for cells in _cells(X)
        ]
        return self

    def transform(self, X: Array) -> Array:
        """Return the moments, and then each word's frequency."""
        check_is_fitted(self)
        counted = [bag.transform(cells) for bag, cells in zip(self.bags_, _cells(X), strict=True)]
        return np.hstack([X[:, 3 : 3 + int(X[0, 0])], *counted], dtype=np.float64)


def _cells(rows: Array) -> list[Array]:
    """Return an (N, cells, values) view for each descriptor that the rows hold."""
    moments, *sides = map(int, rows[0, :3])
    start, views = 3 + moments, []
    for side, values in zip(sides, _CELL_VALUES.values(), strict=True):
        if side:
            stop = start + side**2 * values
            views.append(rows[:, start:stop].reshape(len(rows), side**2, values))
            start = stop
    return views
