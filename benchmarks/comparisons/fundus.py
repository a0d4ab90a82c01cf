"""The field of view, standardizing, and the disc with the exudates."""

import functools
import io

import cv2
import numpy as np
from PIL import Image

from benchmarks.data import data_path, photograph
from benchmarks.table import Comparison, Contest
from fastlbp import fundus

_IDRID, _IDRID_SIZE = "idrid/images/IDRiD_03.jpg", "4288x2848"
_OTHER_FIELD = "OpenCV traces a fixed threshold, and we fit an ellipse; the masks agree to 97%"


def _field_opencv(image):
    """Threshold the red, and take the largest outline, which drops labels and keeps lesions."""
    red = cv2.extractChannel(image, 0) if image.ndim == 3 else image
    white = {"uint8": 255, "uint16": 65535}.get(image.dtype.name, 1)
    lit = cv2.compare(red, 0.12 * white, cv2.CMP_GT)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(outlines, key=cv2.contourArea)


def _filled(outline, shape):
    return cv2.fillPoly(np.zeros(shape, np.uint8), [outline], 1)


def _standardize_opencv(image, size):
    outline = _field_opencv(image)
    left, top, cols, rows = cv2.boundingRect(outline)
    if cols > 0.98 * image.shape[1] and rows > 0.98 * len(image):  # already cropped, as for ours
        left, top, cols, rows = 0, 0, image.shape[1], len(image)
    scale = size / max(rows, cols)
    new = np.array([round(cols * scale), round(rows * scale)])
    x, y = (size - new) // 2
    square = np.zeros((size, size, *image.shape[2:]), image.dtype)
    crop = image[top : top + rows, left : left + cols]
    # INTER_AREA is the one filter of OpenCV's that does not alias when shrinking.
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    square[y : y + new[1], x : x + new[0]] = cv2.resize(crop, new.tolist(), interpolation=how)
    mask = _filled(
        ((outline - (left, top)) * scale + (x, y)).round().astype(np.int32), (size, size)
    )
    return cv2.copyTo(square, mask), mask.view(bool)


def _same_field(ours, theirs):
    assert np.mean(ours != theirs) < 0.03


def _same_square(ours, theirs):
    _same_field(ours[1], theirs[1])
    assert np.abs(ours[0].astype(float) - theirs[0]).mean() < 0.02 * ours[0].max()


def _eye(size, dtype="uint8", *, color=True):
    """Return one eye: ``photograph`` would put several side by side in the largest size."""
    if size == _IDRID_SIZE:
        return np.array(Image.open(data_path(_IDRID)))
    return photograph(size, dtype, color=color)


def _field(size):
    image = _eye(size)
    return Contest(
        lambda: fundus.field_of_view(image),
        lambda: _filled(_field_opencv(image), image.shape[:2]).view(bool),
        _same_field,
    )


def _standardize(size, dtype, color, side):
    image = _eye(size, dtype, color=color)
    return Contest(
        lambda: fundus.standardize(image, side),
        lambda: _standardize_opencv(image, side),
        _same_square,
    )


def _segment(method):
    jpeg = data_path(_IDRID).read_bytes()
    image = np.array(Image.open(io.BytesIO(jpeg)))

    def decode():
        picture = Image.open(io.BytesIO(jpeg))
        picture.load()
        return picture

    def check(masks, picture):
        assert all(mask.shape == picture.size[::-1] and mask.any() for mask in masks)

    return Contest(
        lambda: (fundus.find_optic_disc(image).mask, fundus.segment_exudates(image, method=method)),
        decode,
        check,
    )


COMPARISONS = [
    *(
        Comparison(
            f"disc and exudates ({method})",
            "function",
            _IDRID_SIZE,
            "Pillow, only decoding the JPEG",
            functools.partial(_segment, method),
            differs="a yardstick: no library finds these, and Pillow only reads the file",
        )
        for method in ("fcm", "kmeans")
    ),
    *(
        Comparison(
            "field_of_view",
            "function",
            size,
            "OpenCV's threshold and contour",
            functools.partial(_field, size),
            differs=_OTHER_FIELD,
        )
        for size in ("512x512", "1411x1411", _IDRID_SIZE)
    ),
    *(
        Comparison(
            f"standardize to {side}",
            "function",
            f"{size} {dtype} {'RGB' if color else 'grey'}",
            "OpenCV's contour and area filter",
            functools.partial(_standardize, size, dtype, color, side),
            differs=f"{_OTHER_FIELD}, and the resizing filters differ",
        )
        for size, dtype, color, side in [
            ("640x640", "uint8", True, 512),
            ("1411x1411", "uint8", True, 512),
            ("1411x1411", "uint8", False, 256),
            ("1411x1411", "uint16", True, 512),
            ("1411x1411", "float32", True, 512),
            (_IDRID_SIZE, "uint8", True, 512),
        ]
    ),
]
