"""Descriptors on windows and on regions."""

import functools

import cv2
import numpy as np

import fastlbp
from benchmarks.data import photograph
from benchmarks.table import Comparison, Contest
from fastlbp.features.descriptors import all_descriptors
from fastlbp.parts.regions import Regions


def _windows_by_box_filters(image, window):
    """Each bin's plane is filtered and divided by OpenCV; the planes are not even interleaved."""
    labels = np.pad(fastlbp.lbp_codes(image, mapping="riu2", border="valid"), 1, constant_values=99)

    def count(chosen):
        side = window, window
        return cv2.boxFilter(chosen, cv2.CV_32F, side, normalize=False, borderType=0)

    total = count(cv2.compare(labels, 99, cv2.CMP_NE))
    planes = (count(cv2.compare(labels, label, cv2.CMP_EQ)) for label in range(10))
    return [cv2.divide(plane, total, plane) for plane in planes]


def _windows(size, window):
    image = photograph(size)
    return Contest(
        lambda: fastlbp.lbp_histogram(image, mapping="riu2", window=window),
        lambda: _windows_by_box_filters(image, window),
        lambda ours, theirs: np.testing.assert_allclose(ours, np.dstack(theirs), atol=1e-6),
    )


def _wide_against_narrow(size):
    def check(wide, narrow):
        assert wide.shape == narrow.shape

    call = functools.partial(fastlbp.lbp_histogram, photograph(size), mapping="riu2")
    return Contest(lambda: call(window=63), lambda: call(window=15), check)


def _regions_against_loop(declared):
    from scipy.ndimage import find_objects

    image, measure = photograph("2048x2048"), declared.configure({})[0]
    disc = np.hypot(*np.indices((32, 32)) - 15.5) < 14
    labels = np.kron(np.arange(1, 4097, dtype=np.int32).reshape(64, 64), disc)

    def alone(label, box):
        try:
            return declared.function(image[box], mask=labels[box] == label)
        except ValueError:
            return np.full(measure.length, measure.empty)

    return Contest(
        lambda: declared.function(image, regions=labels),
        lambda: np.array([alone(*each) for each in enumerate(find_objects(labels), 1)]),
        functools.partial(np.testing.assert_allclose, rtol=1e-6, atol=1e-9),
    )


def _rows():
    def row(operation, size, peer, prepare, *arguments, **fields):
        prepare = functools.partial(prepare, *arguments)
        return Comparison(operation, "function", size, peer, prepare, **fields)

    for size in "512x512", "1411x1411":
        name, label = "lbp_histogram riu2, window", f"{size} uint8"
        peer = "our codes and OpenCV"
        yield row(f"{name} 15", label, peer, _windows, size, 15)
        differs = "the peer's window is 15"
        peer = "the same call"
        yield row(f"{name} 63", label, peer, _wide_against_narrow, size, differs=differs)
    for name, each in all_descriptors().items():
        is_like_its_crop = Regions not in each.measure.looks_around
        if each.takes_parts and 2 in each.measure.dimensions and is_like_its_crop:
            size, peer = "4,096 regions of 2048x2048", "a loop over our function"
            yield row(f"{name}, regions", size, peer, _regions_against_loop, each)


COMPARISONS = list(_rows())
