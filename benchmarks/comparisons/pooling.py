"""Moments in windows: of Gabor magnitudes and of colours."""

import functools
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import skimage.filters

import fastlbp
from benchmarks.data import photograph
from benchmarks.table import Comparison, Contest

_PLANES = "the peer leaves its maps as separate arrays"


def _moments_opencv(planes, window):
    mean = cv2.boxFilter(planes, cv2.CV_32F, (window, window))
    squares = cv2.sqrBoxFilter(planes, cv2.CV_32F, (window, window))
    return mean, cv2.sqrt(cv2.absdiff(squares, cv2.multiply(mean, mean)))


def _check(window):
    def check(ours, theirs):
        inner = (slice(window // 2, -(window // 2)),) * 2  # OpenCV mirrors where we cut off.
        # Its float32 squares leave a deviation near 0 only a few digits.
        np.testing.assert_allclose(ours[inner], np.dstack(theirs)[inner], 1e-3, 0.15)

    return check


def _gabor(size, window):
    image, pool = photograph(size), ThreadPoolExecutor(fastlbp.get_num_threads())
    waves = [
        skimage.filters.gabor_kernel(frequency, k * np.pi / 4).astype(np.complex64)
        for frequency in (0.1, 0.2, 0.4)
        for k in range(4)
    ]

    def theirs():
        floats = image.astype(np.float32)

        def pooled(wave):
            parts = wave.real.copy(), wave.imag.copy()
            responses = (cv2.filter2D(floats, -1, k, borderType=cv2.BORDER_REFLECT) for k in parts)
            return _moments_opencv(cv2.magnitude(*responses), window)

        return [plane for pair in pool.map(pooled, waves) for plane in pair]

    return Contest(lambda: fastlbp.gabor_energies(image, window=window), theirs, _check(window))


def _colors(size, window):
    image = photograph(size, color=True)
    return Contest(
        lambda: fastlbp.color_moments(image, window=window),
        lambda: _moments_opencv(image, window),
        _check(window),
    )


def _rows():
    for name, kind, prepare in ("gabor_energies", "", _gabor), ("color_moments", " RGB", _colors):
        for size, window in (
            ("1024x1024", 31),
            ("1024x1024", 7),
            ("1024x1024", 127),
            ("300x200", 31),
        ):
            yield Comparison(
                f"{name}, window {window}",
                "function",
                f"{size} uint8{kind}",
                "OpenCV",
                functools.partial(prepare, size, window),
                differs=_PLANES,
            )


COMPARISONS = list(_rows())
