"""The optic disc."""

import dataclasses

import numpy as np
from scipy import ndimage

from fastlbp._runtime.arrays import Array
from fastlbp.features.inputs import ImageLike
from fastlbp.features.resize import resize
from fastlbp.fundus.field import to_square


@dataclasses.dataclass(frozen=True, eq=False)
class OpticDisc:
    """The optic disc, in the pixels of the photograph."""

    row: float
    col: float
    radius: float
    mask: Array


def locate_disc(image: Array, mask: Array) -> tuple[float, float]:
    """Return the disc's (row, col) in a standardized image."""
    small = resize(image, (128, 128)).astype(np.float32)
    green = small[..., 1] if small.ndim == 3 else small
    inside = resize(mask.view(np.uint8) * np.uint8(255), (128, 128)) == 255

    def mean(values: Array, side: int) -> Array:
        weight = ndimage.uniform_filter(inside.astype(np.float32), side)
        return ndimage.uniform_filter(values * inside, side) / (weight + 1e-3)

    vessels = ndimage.grey_closing(green, (1, 5)) - green
    score = np.maximum(mean(green, 13) - mean(green, 41), 0) * mean(vessels, 21) * inside
    row, col = divmod(int(score.argmax()), 128)
    return (row + 0.5) * len(image) / 128 - 0.5, (col + 0.5) * len(image) / 128 - 0.5


def find_optic_disc(image: ImageLike) -> OpticDisc:
    """Find the optic disc."""
    square = to_square(image, 512)
    scale = max(square.box[2:]) / 512
    center = np.add(locate_disc(square.image, square.mask), 0.5) - square.place[:2]
    row, col = center * scale + square.box[:2] - 0.5
    rows, cols = np.ogrid[: square.source_shape[0], : square.source_shape[1]]
    radius = 38 * scale
    return OpticDisc(row, col, radius, (rows - row) ** 2 + (cols - col) ** 2 <= radius**2)
