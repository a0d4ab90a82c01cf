"""HLBP and max-pooling of one image."""

import functools

import numpy as np

import fastlbp
from benchmarks.data import photograph
from benchmarks.peers import assert_same_axial_bits, best_layout, hlbp_opencv, max_pool_opencv
from benchmarks.table import Comparison, Contest
from fastlbp.workflow.demo import hlbp_skimage

_INTERPOLATES = "scikit-image interpolates the diagonal neighbours"

SIZES = ("512x512", "1411x1411", "4288x2848")

# Each turns a colour photograph into another kind of input.
VARIANTS = {
    "RGB": lambda rgb: rgb,
    "BGR view": lambda rgb: rgb[..., ::-1].copy()[..., ::-1],
    "green view": lambda rgb: rgb[..., 1],
    "transposed": lambda rgb: fastlbp.to_gray(rgb).T,
    "flat": lambda rgb: np.full(rgb.shape[:2], 99, np.uint8),
    "noise": lambda rgb: np.random.default_rng(0).integers(0, 256, rgb.shape[:2], np.uint8),
}


def _against_opencv(image, **options):
    # OpenCV's grey weights differ in the fourth decimal, and it counts in float32.
    tolerance, theirs = 2e-3 if image.ndim == 3 else 1e-7, best_layout(image)
    return Contest(
        lambda: fastlbp.hlbp(image, **options),
        lambda: hlbp_opencv(theirs, **options),
        functools.partial(np.testing.assert_allclose, atol=tolerance),
    )


def _gray(size, dtype="uint8", **options):
    return _against_opencv(photograph(size, dtype), **options)


def _variant(name):
    return _against_opencv(VARIANTS[name](photograph("1411x1411", color=True)))


def _masked(size):
    image = photograph(size)
    return _against_opencv(image, mask=(image > 12).view(np.uint8))


def _against_skimage(size):
    image = photograph(size)
    return Contest(lambda: fastlbp.hlbp(image), lambda: hlbp_skimage(image), assert_same_axial_bits)


def _pooling(size, dtype, side):
    image = photograph(size, dtype)
    return Contest(lambda: fastlbp.max_pool(image, side), lambda: max_pool_opencv(image, side))


def _rows():
    def row(operation, size, prepare, *arguments, peer="OpenCV", **fields):
        prepare = functools.partial(prepare, *arguments)
        return Comparison(operation, "function", size, peer, prepare, **fields)

    for size in SIZES:
        label = f"{size} uint8"
        yield row("hlbp", label, _gray, size)
        fields = {"peer": "SciPy + scikit-image", "differs": _INTERPOLATES}
        yield row("hlbp", label, _against_skimage, size, **fields)
        yield row("hlbp, masked", label, _masked, size)
        for side in 4, 31:
            yield row(f"max_pool {side}", label, _pooling, size, "uint8", side)
    for side in 2, 7:
        yield row(f"max_pool {side}", "1411x1411 uint8", _pooling, "1411x1411", "uint8", side)
    for size in "32x32", "200x200", "6000x4000":
        yield row("hlbp", f"{size} uint8", _gray, size)
        yield row("max_pool 4", f"{size} uint8", _pooling, size, "uint8", 4)
    for dtype in "uint16", "float32", "float64":
        yield row("hlbp", f"1411x1411 {dtype}", _gray, "1411x1411", dtype)
        yield row("max_pool 9", f"1411x1411 {dtype}", _pooling, "1411x1411", dtype, 9)
    for name in VARIANTS:
        yield row("hlbp", f"1411x1411 {name}", _variant, name)
    for pool, levels in (2, 1), (8, 2), (3, 4):
        prepare = functools.partial(_gray, pool=pool, levels=levels)
        yield row(f"hlbp, pool {pool}, {levels} levels", "1411x1411 uint8", prepare, "1411x1411")


COMPARISONS = list(_rows())
