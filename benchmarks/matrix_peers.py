"""Other libraries' texture matrices, each as a call that returns values in our order.

pictologics, cp_measure, ITK and pyradiomics are optional: whatever needs one skips without it.
"""

import logging
import os

import numpy as np
import pytest

import fastlbp
from fastlbp.features.matrices.radiomics import FAMILIES

# pictologics lists the other emphases of runs and zones last.
_EMPHASES_LAST = [0, 1, *range(10, 16), *range(2, 10)]


def pictologics_textures(levels, mask, count, families=tuple(FAMILIES)):
    """Describe a volume of levels from 1, with the directions merged."""
    os.environ.setdefault("PICTOLOGICS_DISABLE_WARMUP", "1")
    texture = pytest.importorskip("pictologics.features.texture")
    levels, mask = levels.astype(np.float64), (mask != 0).view(np.uint8)
    order = []
    for family in families:
        is_reordered = family in ("glrlm", "glszm", "gldzm")
        places = _EMPHASES_LAST if is_reordered else range(len(FAMILIES[family]))
        order += [len(order) + place for place in places]

    def describe():
        found = texture.calculate_all_texture_features(levels, mask, count, families=families)
        return np.array(list(found.values()))[order]

    return describe


def pyradiomics_textures(levels, mask):
    """Describe a volume of levels from 1 by the five families that it has, as a dict."""
    radiomics, itk = pytest.importorskip("radiomics"), pytest.importorskip("SimpleITK")
    radiomics.setVerbosity(logging.ERROR)
    image, inside = itk.GetImageFromArray(levels), itk.GetImageFromArray(mask.view(np.uint8))
    classes = radiomics.getFeatureClasses()

    def describe():
        return {
            family: classes[family](image, inside, binWidth=1).execute()
            for family in ("glcm", "glrlm", "glszm", "ngtdm", "gldm")
        }

    return describe


def cp_measure(kind):
    """Return ``measure(labels, pixels from 0 to 1)``, on cp_measure's Numba path."""
    pytest.importorskip("cp_measure").set_accelerator("numba")
    return pytest.importorskip("cp_measure.bulk").get_core_measurements()[kind]


def itk_texture_map(levels, count, window):
    """Map eight features of a uint8 image of levels from 0, with the directions merged."""
    itk = pytest.importorskip("itk")
    if not hasattr(itk, "CoocurrenceTextureFeaturesImageFilter"):
        pytest.skip("needs itk-texturefeatures")
    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(fastlbp.get_num_threads())

    def describe():
        mapper = itk.CoocurrenceTextureFeaturesImageFilter.New(itk.image_view_from_array(levels))
        mapper.SetNumberOfBinsPerAxis(count)
        mapper.SetHistogramMinimum(0)
        mapper.SetHistogramMaximum(count)
        mapper.SetNeighborhoodRadius([window // 2] * 2)
        mapper.Update()
        return itk.array_from_image(mapper.GetOutput())

    return describe
