"""The one table of comparisons. Each module in ``comparisons/`` adds its rows."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import comparisons

# What `make bench` runs and the manual leads with, beside the whole jobs: each operation on a
# typical input, against the fastest peer that we know of.
HEADLINES = {
    "3x3 LBP codes": "lbp_codes 3x3 | function | 1411x1411 uint8 | OpenCV",
    "circular LBP codes": "lbp_codes (16,2) | function | 512x512 uint8 | scikit-image",
    "LBP in a grid": "lbp_histogram (8,1), grid 8 | function | 200x200 uint8 | OpenCV LBPH",
    "LBP in windows": (
        "lbp_histogram riu2, window 15 | function | 512x512 uint8 | our codes and OpenCV"
    ),
    "HLBP": "hlbp | function | 1411x1411 uint8 | OpenCV",
    "co-occurrence": "glcm_features | function | 2048x2048 grass | scikit-image",
    "co-occurrence of cells": (
        "glcm_features, regions | function | 2,500 cells in 1000x1000 uint16 | cp_measure"
    ),
    "co-occurrence in windows": (
        "glcm_features, 7x7 windows, merge | function | 256x256 retina | ITK"
    ),
    "radiomic textures": (
        "radiomic_textures, five families | function | 64x128x128 ball | pictologics"
    ),
    "intensities of cells": (
        "intensity_statistics, regions | function | 2,500 cells in 1000x1000 uint16 | cp_measure"
    ),
    "Gabor energies": "gabor_energies, 12 filters | function | 512x512 float32 | OpenCV filter2D",
    "Gabor energies in windows": "gabor_energies, window 31 | function | 1024x1024 uint8 | OpenCV",
    "filter maps": "filter_maps, scales 1 to 16 | function | 2048x2048 uint8 | OpenCV",
    "HOG": "hog | function | 1411x1411 uint8 | OpenCV",
    "wavelet energies": "wavelet_energies | function | 1411x1411 uint8 | PyWavelets",
    "max-pooling": "max_pool 4 | function | 1411x1411 uint8 | OpenCV",
    "colour moments": "color_moments | function | 1411x1411 uint8 RGB | OpenCV",
    "pixel classifier": (
        "PixelClassifier predict | estimator | 2048x2048 uint8 | scikit-image and a forest"
    ),
    "chi-square distances": (
        "histogram_distances | function | 200x200 LBP grids of 3,776 bins, float64 | scikit-learn"
    ),
    "k-means": "k-means fit | estimator | 200000x59 float32 LBP cells, k=128 | scikit-learn Lloyd",
    "fuzzy c-means": "fuzzy c-means m=2 | drop-in | 500000x3 float64 pixels, k=4 | scikit-fuzzy",
    "PNN": "PNN | estimator | 5000x30 float32 blobs, examples=5000 | NumPy",
}


@dataclasses.dataclass(frozen=True)
class Contest:
    """Two calls, and a check that their work is the same, unless the row says otherwise."""

    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    check: Callable[[Any, Any], None] = np.testing.assert_array_equal
    decoding: Callable[[], Any] | None = None  # of a whole job's files, and nothing else


@dataclasses.dataclass(frozen=True)
class Comparison:
    """One row. ``prepare`` loads the input, untimed; peers get ``get_num_threads()`` threads."""

    operation: str
    interface: str  # function, extract, estimator, command, drop-in or whole job
    size: str
    peer: str
    prepare: Callable[[], Contest]
    differs: str = ""  # how the two sides' work differs, if it does

    @property
    def is_job(self):
        return self.interface == "whole job"

    @property
    def is_headline(self):
        return self.is_job or str(self) in HEADLINES.values()

    def __str__(self):
        return " | ".join((self.operation, self.interface, self.size, self.peer))


def all_comparisons():
    return [
        row
        for module in pkgutil.iter_modules(comparisons.__path__)
        for row in importlib.import_module(f"{comparisons.__name__}.{module.name}").COMPARISONS
    ]
