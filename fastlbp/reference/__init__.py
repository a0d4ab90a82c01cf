"""Slow, plain NumPy definitions of every kernel. Nothing here imports the code that it checks."""

from . import clustering
from .color import color_moments
from .filter_maps import filter_maps
from .gabor import gabor_energies
from .gray import to_gray
from .histogram_distances import histogram_distances
from .hlbp import hlbp, hlbp_maps, max_pool, square_codes
from .hog import hog
from .intensity import intensity_statistics
from .lbp import lbp_codes, lbp_histogram
from .lbp_family import clbp_histogram, lbp_top, lpq_histogram, ltp_histogram
from .matrices import glcm, glcm_features, radiomic_textures
from .pyramid import texture_pyramid
from .resize import resize
from .wavelets import wavelet_energies

__all__ = [
    "clbp_histogram",
    "clustering",
    "color_moments",
    "filter_maps",
    "gabor_energies",
    "glcm",
    "glcm_features",
    "histogram_distances",
    "hlbp",
    "hlbp_maps",
    "hog",
    "intensity_statistics",
    "lbp_codes",
    "lbp_histogram",
    "lbp_top",
    "lpq_histogram",
    "ltp_histogram",
    "max_pool",
    "radiomic_textures",
    "resize",
    "square_codes",
    "texture_pyramid",
    "to_gray",
    "wavelet_energies",
]
