"""Grey conversion."""

import functools

import cv2
import numpy as np

import fastlbp
from benchmarks.data import photograph
from benchmarks.table import Comparison, Contest


def _contest(size, dtype):
    image = photograph(size, dtype, color=True)
    # OpenCV's weights differ from MATLAB's in the fourth decimal.
    tolerance = 0.004 * float(image.max()) + (image.dtype.kind == "u")
    return Contest(
        lambda: fastlbp.to_gray(image),
        lambda: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
        functools.partial(np.testing.assert_allclose, atol=tolerance),
    )


COMPARISONS = [
    Comparison(
        "to_gray",
        "function",
        f"{size} {dtype}",
        "OpenCV",
        functools.partial(_contest, size, dtype),
        differs="we sum in float64 and search for NaN" if dtype == "float32" else "",
    )
    for size in ("512x512", "1411x1411", "4288x2848")
    for dtype in ("uint8", "uint16", "float32")
]
