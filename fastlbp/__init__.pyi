from . import compat, fundus, reference
from ._runtime.pool import get_num_threads, set_num_threads
from .estimators.bag_of_words import BagOfWords
from .estimators.fuzzy_cmeans import FuzzyCMeans
from .estimators.kmeans import KMeans
from .estimators.pnn import PNNClassifier
from .estimators.transformers import (
    HLBP,
    HOG,
    ColorMoments,
    LBPHistogram,
    TexturePyramid,
    WaveletEnergies,
)
from .features.batch import extract
from .features.color import color_moments
from .features.gray import to_gray
from .features.hlbp import hlbp
from .features.hog import hog
from .features.lbp import lbp_codes, lbp_histogram
from .features.pooling import max_pool
from .features.pyramid import texture_pyramid
from .features.wavelets import wavelet_energies
from .io.datasets import load_dataset
from .io.images import read_image
from .workflow.evaluation import evaluate
from .workflow.model_files import load_model, save_model
from .workflow.recipes import recipe

__version__: str
__all__ = [
    "HLBP",
    "HOG",
    "BagOfWords",
    "ColorMoments",
    "FuzzyCMeans",
    "KMeans",
    "LBPHistogram",
    "PNNClassifier",
    "TexturePyramid",
    "WaveletEnergies",
    "color_moments",
    "compat",
    "evaluate",
    "extract",
    "fundus",
    "get_num_threads",
    "hlbp",
    "hog",
    "lbp_codes",
    "lbp_histogram",
    "load_dataset",
    "load_model",
    "max_pool",
    "read_image",
    "recipe",
    "reference",
    "save_model",
    "set_num_threads",
    "texture_pyramid",
    "to_gray",
    "wavelet_energies",
]
