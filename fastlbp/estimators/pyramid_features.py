"""The first steps of the recipes "fundus" and "texture"."""

from fastlbp._runtime.arrays import Array
from fastlbp.estimators.paper_features import one_size
from fastlbp.estimators.photographs import ImageFeatures
from fastlbp.features.pyramid import texture_pyramid


class FundusFeatures(ImageFeatures):
    """The texture of a photograph's field of view."""

    def measure(self, image: Array) -> Array:
        pixels, inside = one_size(image, 256, True)
        return texture_pyramid(pixels, mask=inside)


class TextureFeatures(ImageFeatures):
    """The texture pyramid of an image at one size."""

    def __init__(self, *, size: int = 192) -> None:
        self.size = size

    def measure(self, image: Array) -> Array:
        return texture_pyramid(one_size(image, self.size, False)[0])
