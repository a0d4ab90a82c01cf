"""The first step of the recipe "fundus", which explains the options."""

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.features.image.resize import resize
from fastlbp.fundus.descriptor import Retina, feature_count, measure_retina, split_features
from fastlbp.fundus.disc_position import locate_disc
from fastlbp.fundus.field import Photograph, Square, to_square
from fastlbp.fundus.outline import BlankImageError
from fastlbp.fundus.shares import Score, lay_over, trace_shares
from fastlbp.recipes.bit_depth import White, eight_bit
from fastlbp.recipes.familiarity import GREEN, MOST_ROUGHNESS
from fastlbp.recipes.photographs import Description, ImageFeatures
from fastlbp.recipes.quality import VESSEL_SIDE, Quality, quality_of, vessel_contrast
from fastlbp.recipes.texture_features import pyramid_size

_INSET = 3 / 16  # The middle of the square lies wholly in the field.
_MIDDLE = (slice(round(_INSET * VESSEL_SIDE), round((1 - _INSET) * VESSEL_SIDE)),) * 2


class FundusFeatures(ImageFeatures):
    """The texture pyramid in each region of a photograph's field, its spots, and its disc's shape.

    With ``quality``, it also measures what ``Familiarity`` reads. Without, a blank image is an
    error.
    """

    def __init__(
        self, *, size: int = 512, spots: bool = True, white: White = "auto", quality: bool = True
    ) -> None:
        self.size = size
        self.spots = spots
        self.white = white
        self.quality = quality

    def describe(self, image: Array) -> Description:
        size = pyramid_size(self.size)
        try:
            photograph = Photograph.of(image)
        except BlankImageError:
            if not self.quality:
                raise
            nothing = np.full(feature_count(size, spots=self.spots), np.nan, np.float32)
            quality = quality_of(image, 320)
            quality = quality._replace(whiteout=quality.glare)
            return Description(nothing, quality, self._green(nothing), True)
        square = to_square(photograph, size)
        features = self._retina(square).features()
        if not self.quality:
            return Description(features)
        return Description(features, _quality(photograph, square), self._green(features))

    def shares(self, image: Array, score: Score) -> Array:
        """Return each pixel's share in a score of the features."""
        photograph = Photograph.of(eight_bit(image, self._white_of(image)))
        square = to_square(photograph, pyramid_size(self.size))
        grid, total = trace_shares(self._retina(square), score)
        return lay_over(grid, total, square, photograph)

    def _retina(self, square: Square) -> Retina:
        disc = locate_disc(square.image, square.mask)
        return measure_retina(square.image, square.mask, disc, spots=self.spots)

    def _green(self, features: Array) -> Array:
        """Return the green features of the field's middle, at two levels."""
        # The first level tells of the camera's noise, so it serves only where there are just two.
        return split_features(features, spots=self.spots)[0][:3][-2:, 0, GREEN]


def _quality(photograph: Photograph, square: Square) -> Quality:
    size, quality = len(square.image), quality_of(square.image, 320, _INSET)
    fine = square if size >= VESSEL_SIDE else to_square(photograph, VESSEL_SIDE)
    pixels = np.atleast_3d(resize(fine.image, (VESSEL_SIDE, VESSEL_SIDE)))
    green = pixels[*_MIDDLE, pixels.shape[2] // 2]
    if quality.roughness > MOST_ROUGHNESS and _has_colored_contrast(pixels[_MIDDLE]):
        quality = quality._replace(roughness=MOST_ROUGHNESS)
    return quality._replace(
        vessels=vessel_contrast(pixels, fine.mask),
        whiteout=np.count_nonzero(green == 255) / green.size,
        width=min(max(photograph.outline.box[2:]), size),
    )


def _has_colored_contrast(pixels: Array) -> bool:
    """Tell a patchy retina, as in myopia, from a scene, whose shades change all colours alike."""
    bends = np.diff(np.log(pixels + np.float32(16)), 2, axis=1)
    green = bends[..., [bends.shape[2] // 2]]
    return bool(np.abs(bends - green).sum() > np.abs(green).sum())
