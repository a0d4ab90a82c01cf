"""Maps of Gaussian filters, and the drop-in for scikit-image's."""

import functools
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import skimage.feature

import fastlbp
from benchmarks.data import photograph
from benchmarks.table import Comparison, Contest
from fastlbp import compat

_SCALES = (1, 2, 4, 8, 16)
_SECOND = np.float32([[0.25, 0, -0.5, 0, 0.25]])


def _maps_opencv(image, each):
    """Leave the maps as separate planes, which is quicker than what we do."""
    floats, nearest = image.astype(np.float32), {"borderType": cv2.BORDER_REPLICATE}

    def at_scale(scale):
        smooth = cv2.GaussianBlur(floats, (8 * scale + 1,) * 2, scale, **nearest)
        slopes = (cv2.Sobel(smooth, -1, x, 1 - x, scale=32**-0.5, **nearest) for x in (0, 1))
        first, second = (cv2.filter2D(smooth, -1, k / 2) for k in (_SECOND.T, _SECOND))
        mixed = cv2.Sobel(smooth, -1, 1, 1, scale=0.25)
        middle, gap = cv2.add(first, second), cv2.magnitude(cv2.subtract(first, second), mixed)
        return smooth, cv2.magnitude(*slopes), cv2.add(middle, gap), cv2.subtract(middle, gap)

    return [plane for planes in each(at_scale, _SCALES[::-1]) for plane in planes[::-1]][::-1]


def _maps(size, dtype):
    image, pool = photograph(size, dtype), ThreadPoolExecutor(fastlbp.get_num_threads())

    def check(ours, theirs):
        # OpenCV has no one-sided differences for the image's edge.
        for k, plane in enumerate(theirs):
            assert abs(ours[..., k] - plane)[2:-2, 2:-2].max() <= 1e-5 * image.max()

    return Contest(
        lambda: fastlbp.filter_maps(image, scales=_SCALES),
        lambda: _maps_opencv(image, pool.map),
        check,
    )


def _drop_in(size, dtype, color):
    image = photograph(size, dtype, color=color)
    options = {"sigma_min": 1, "channel_axis": -1 if color else None}

    def check(ours, theirs):
        assert ours.shape == theirs.shape
        assert max(abs(a - b).max() for a, b in zip(ours, theirs, strict=True)) <= 1e-6

    return Contest(
        lambda: compat.skimage.multiscale_basic_features(image, **options),
        lambda: skimage.feature.multiscale_basic_features(image, **options),
        check,
    )


def _rows():
    for size, dtype in (
        ("2048x2048", "uint8"),
        ("2048x2048", "uint16"),
        ("2048x2048", "float32"),
        ("256x256", "float32"),
    ):
        prepare = functools.partial(_maps, size, dtype)
        name = "filter_maps, scales 1 to 16"
        yield Comparison(name, "function", f"{size} {dtype}", "OpenCV", prepare)
    for size, dtype, color in (
        ("2048x2048", "uint8", False),
        ("1024x1024", "uint8", True),
        ("64x64", "float64", False),
    ):
        name, label = "multiscale_basic_features", f"{size} {dtype}{' RGB' * color}"
        prepare = functools.partial(_drop_in, size, dtype, color)
        yield Comparison(name, "drop-in", label, "scikit-image", prepare)


COMPARISONS = list(_rows())
