"""LTP, CLBP, LPQ and LBP-TOP. No library has them, so the peer computes only plain LBP codes."""

import functools
import warnings

import numpy as np
from skimage.feature import local_binary_pattern

import fastlbp
from benchmarks.data import photograph
from benchmarks.table import Comparison, Contest
from fastlbp import reference


def _plain_lbp(planes):
    with warnings.catch_warnings(action="ignore"):  # scikit-image warns of every float image.
        return [local_binary_pattern(plane, 8, 1) for plane in planes]


def _checked_by_twin(name, piece, options):
    """The peer's result is another one, so check ours against the twin, on a piece of the input."""

    def check(_ours, _theirs):
        ours, twin = (getattr(room, name)(piece, **options) for room in (fastlbp, reference))
        np.testing.assert_array_equal(ours, twin)

    return check


def _image(name, size, dtype, options):
    image = photograph(size, dtype)
    if name == "ltp_histogram" and dtype == "float32":
        options = options | {"threshold": 0.02}
    return Contest(
        lambda: getattr(fastlbp, name)(image, **options),
        lambda: _plain_lbp([image]),
        _checked_by_twin(name, image[100:200, 100:200], options),
    )


def _patches(name):
    stack = photograph("2048x2048").reshape(64, 32, 64, 32).swapaxes(1, 2).reshape(-1, 32, 32)

    def check(rows, _theirs):
        np.testing.assert_array_equal(rows[2000], getattr(reference, name)(stack[2000]))

    return Contest(
        lambda: fastlbp.extract(stack, name), lambda: _plain_lbp([stack.reshape(-1, 32)]), check
    )


def _video(shape, dtype, options):
    frames, rows, cols = shape
    image = photograph("1411x1411", dtype)
    video = np.array([image[400 + k :, 400 + 2 * k :][:rows, :cols] for k in range(frames)])
    return Contest(
        lambda: fastlbp.lbp_top(video, **options),
        lambda: [_plain_lbp(np.moveaxis(video, axis, 0)) for axis in range(3)],
        _checked_by_twin("lbp_top", video[:9, :20, :20], options),
    )


def _row(operation, interface, size, prepare):
    differs = "the peer computes plain LBP codes, and counts nothing"
    return Comparison(operation, interface, size, "scikit-image", prepare, differs)


def _rows():
    for name in "ltp_histogram", "clbp_histogram", "lpq_histogram":
        inputs = [("", "512x512", "uint8", {}), ("", "1411x1411", "float32", {})]
        if name != "lpq_histogram":
            inputs.append((" (8,1)", "1411x1411", "uint8", {"radius": 1}))
        for suffix, size, dtype, options in inputs:
            prepare = functools.partial(_image, name, size, dtype, options)
            yield _row(name + suffix, "function", f"{size} {dtype}", prepare)
        yield _row(name, "extract", "4,096 of 32x32", functools.partial(_patches, name))
    for shape, dtype, suffix, options in (
        ((32, 128, 128), "uint8", "", {}),
        ((60, 240, 320), "uint8", " (8,1) u2", {"radius": 1, "mapping": "u2"}),
        ((64, 128, 128), "float32", "", {}),
    ):
        prepare = functools.partial(_video, shape, dtype, options)
        size = f"{'x'.join(map(str, shape))} {dtype}"
        yield _row(f"lbp_top{suffix}", "function", size, prepare)


COMPARISONS = list(_rows())
