"""The first step of the recipe "texture", which explains the options."""

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import whole_number
from fastlbp.features.image.color import color_moments
from fastlbp.features.image.resize import resize
from fastlbp.features.pyramid.descriptor import LEVELS, texture_pyramid
from fastlbp.recipes.bit_depth import White
from fastlbp.recipes.familiarity import GREEN
from fastlbp.recipes.photographs import Description, ImageFeatures
from fastlbp.recipes.quality import COARSE_SHARE, Quality, quality_of, speckle_of

COLOR_FEATURES = 6

_MOST_SIZE = 1024
_MOST_ASPECT = 16


def pyramid_size(size: int) -> int:
    """Return the option ``size`` of a recipe that is built on the pyramid, once checked."""
    if whole_number("size", size, 64, _MOST_SIZE) % 32:
        raise ValueError(f"size must be a multiple of 32, not {size}")
    return int(size)


class TextureFeatures(ImageFeatures):
    """The texture pyramid of an image at one area, then its colour moments.

    With ``quality``, it also measures what ``Familiarity`` reads.
    """

    def __init__(self, *, size: int = 256, white: White = "auto", quality: bool = True) -> None:
        self.size = size
        self.white = white
        self.quality = quality

    def describe(self, image: Array) -> Description:
        size = pyramid_size(self.size)
        stretch = np.clip(len(image) / image.shape[1], 1 / _MOST_ASPECT, _MOST_ASPECT) ** 0.5
        pixels = resize(image, (round(size * stretch), round(size / stretch)))
        levels = texture_pyramid(pixels).reshape(LEVELS, -1)
        roots = np.copysign(np.sqrt(np.abs(levels)), levels)
        # Sums of neighbouring levels change less with the camera's distance than single levels.
        sums = roots[:-1] + roots[1:]
        features = np.concatenate([sums, color_moments(pixels)], axis=None, dtype=np.float32)
        if not self.quality:
            return Description(features)
        return Description(features, _quality(image, pixels), sums[:, GREEN] / 2)


def _quality(image: Array, resized: Array) -> Quality:
    quality = quality_of(resized, 256)
    return quality._replace(
        # A material in dim light is still in focus.
        sharpness=quality.sharpness - (1 - COARSE_SHARE) * quality.light,
        # Once resized, noise passes for a fine material. Only its own pixels give it away.
        speckle=speckle_of(image),
    )
