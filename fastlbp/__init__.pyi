from . import compat, extending, fundus, reference
from ._runtime.pool import get_num_threads, set_num_threads
from .batch.extraction import extract
from .clustering.histogram_distances import histogram_distances
from .datasets.dataset import Dataset, load_dataset
from .estimators.bag_of_words import BagOfWords
from .estimators.fuzzy_cmeans import FuzzyCMeans
from .estimators.kmeans import KMeans
from .estimators.pixel_classifier import PixelClassifier
from .estimators.pnn import PNNClassifier
from .estimators.transformers import (
    HLBP,
    HOG,
    LBPTOP,
    CLBPHistogram,
    ColorMoments,
    GaborEnergies,
    GLCMFeatures,
    IntensityStatistics,
    LBPHistogram,
    LPQHistogram,
    LTPHistogram,
    RadiomicTextures,
    TexturePyramid,
    WaveletEnergies,
)
from .features.filters.gabor import gabor_energies
from .features.filters.maps import filter_maps
from .features.filters.wavelets import wavelet_energies
from .features.hog.descriptor import hog
from .features.image.color import color_moments
from .features.image.gray import to_gray
from .features.image.intensity import intensity_statistics
from .features.image.pooling import max_pool
from .features.lbp.clbp import clbp_histogram
from .features.lbp.codes import lbp_codes
from .features.lbp.histogram import lbp_histogram
from .features.lbp.hlbp import hlbp
from .features.lbp.lpq import lpq_histogram
from .features.lbp.ltp import ltp_histogram
from .features.lbp.top import lbp_top
from .features.matrices.cooccurrence import glcm, glcm_features
from .features.matrices.radiomics import radiomic_textures
from .features.pyramid.descriptor import texture_pyramid
from .features.region_table import region_table
from .io.folders import find_images
from .io.images import read_image
from .io.volumes import read_volume
from .parts.measure import NothingToMeasure
from .recipes.catalog import recipe
from .workflow.calibration import calibrate
from .workflow.evaluation import evaluate, validate
from .workflow.explanation import explain
from .workflow.model_files import load_model, save_model
from .workflow.results import Evaluation

__version__: str
__all__ = [
    "HLBP",
    "HOG",
    "LBPTOP",
    "BagOfWords",
    "CLBPHistogram",
    "ColorMoments",
    "Dataset",
    "Evaluation",
    "FuzzyCMeans",
    "GLCMFeatures",
    "GaborEnergies",
    "IntensityStatistics",
    "KMeans",
    "LBPHistogram",
    "LPQHistogram",
    "LTPHistogram",
    "NothingToMeasure",
    "PNNClassifier",
    "PixelClassifier",
    "RadiomicTextures",
    "TexturePyramid",
    "WaveletEnergies",
    "calibrate",
    "clbp_histogram",
    "color_moments",
    "compat",
    "evaluate",
    "explain",
    "extending",
    "extract",
    "filter_maps",
    "find_images",
    "fundus",
    "gabor_energies",
    "get_num_threads",
    "glcm",
    "glcm_features",
    "histogram_distances",
    "hlbp",
    "hog",
    "intensity_statistics",
    "lbp_codes",
    "lbp_histogram",
    "lbp_top",
    "load_dataset",
    "load_model",
    "lpq_histogram",
    "ltp_histogram",
    "max_pool",
    "radiomic_textures",
    "read_image",
    "read_volume",
    "recipe",
    "reference",
    "region_table",
    "save_model",
    "set_num_threads",
    "texture_pyramid",
    "to_gray",
    "validate",
    "wavelet_energies",
]
