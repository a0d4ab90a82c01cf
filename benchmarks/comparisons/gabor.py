"""Gabor energies, and the drop-in for scikit-image's filter."""

import functools
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import skimage.filters

import fastlbp
from benchmarks.data import photograph
from benchmarks.table import Comparison, Contest
from fastlbp import compat

# Each has a label, the dtype of its image, and the drop-in's arguments.
_FILTERS = (
    ("0.1", "float64", {"frequency": 0.1}),
    ("0.2 at 45 degrees", "float64", {"frequency": 0.2, "theta": np.pi / 4}),
    ("0.4 at 45 degrees", "uint8", {"frequency": 0.4, "theta": np.pi / 4}),
    ("0.2, oblique envelope", "float32", {"frequency": 0.2, "theta": 1, "sigma_x": 4}),
)


@functools.cache
def _kernels():
    kernels = (
        skimage.filters.gabor_kernel(frequency, k * np.pi / 4)
        for frequency in (0.1, 0.2, 0.4)
        for k in range(4)
    )
    return [(each.real.astype(np.float32), each.imag.astype(np.float32)) for each in kernels]


def _energies_opencv(image, each=map):
    floats = image.astype(np.float32)

    def moments(parts):
        responses = (
            cv2.filter2D(floats, -1, part, borderType=cv2.BORDER_REFLECT) for part in parts
        )
        return cv2.meanStdDev(cv2.magnitude(*responses))

    return np.ravel(list(each(moments, _kernels())))


_check_energies = functools.partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-4)


def _energies(size, dtype):
    image, pool = photograph(size, dtype), ThreadPoolExecutor(fastlbp.get_num_threads())
    return Contest(
        lambda: fastlbp.gabor_energies(image),
        lambda: _energies_opencv(image, pool.map),
        _check_energies,
    )


def _patches():
    stack = photograph("512x512").reshape(16, 32, 16, 32).swapaxes(1, 2).reshape(-1, 32, 32)
    pool = ThreadPoolExecutor(fastlbp.get_num_threads())
    return Contest(
        lambda: fastlbp.extract(stack, "gabor_energies"),
        lambda: np.array(list(pool.map(_energies_opencv, stack))),
        _check_energies,
    )


def _drop_in(size, dtype, options):
    image = photograph(size, dtype)

    def check(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6 * np.abs(theirs).max())

    return Contest(
        lambda: compat.skimage.gabor(image, **options),
        lambda: skimage.filters.gabor(image, **options),
        check,
    )


def _rows():
    name, peer = "gabor_energies, 12 filters", "OpenCV filter2D"
    for size, dtype in ("512x512", "float32"), ("1411x1411", "uint8"):
        prepare = functools.partial(_energies, size, dtype)
        yield Comparison(name, "function", f"{size} {dtype}", peer, prepare)
    yield Comparison(name, "extract", "256 of 32x32", peer, _patches)
    for label, dtype, options in _FILTERS:
        prepare = functools.partial(_drop_in, "512x512", dtype, options)
        yield Comparison(f"gabor {label}", "drop-in", f"512x512 {dtype}", "scikit-image", prepare)


COMPARISONS = list(_rows())
