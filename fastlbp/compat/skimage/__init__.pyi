from ._basic_features import multiscale_basic_features
from ._gabor import gabor
from ._glcm import graycomatrix, graycoprops
from ._hog import hog
from ._lbp import local_binary_pattern

__all__ = [
    "gabor",
    "graycomatrix",
    "graycoprops",
    "hog",
    "local_binary_pattern",
    "multiscale_basic_features",
]
