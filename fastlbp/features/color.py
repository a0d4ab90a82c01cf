"""Colour moments."""

from fastlbp._runtime.arrays import Array
from fastlbp.features.descriptors import descriptor
from fastlbp.features.inputs import ImageLike, as_image, as_mask
from fastlbp.reference import color as twin


def _columns(_shape: tuple[int, ...]) -> list[str]:
    return [f"{moment}_{band}" for moment in ("mean", "std") for band in ("red", "green", "blue")]


@descriptor(transformer="ColorMoments", columns=_columns)
def color_moments(image: ImageLike, *, mask: ImageLike | None = None) -> Array:
    """Compute the mean and the standard deviation of each colour.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        A grey image counts as three equal channels.
    mask : array of shape (H, W), optional
        Only the pixels inside count.
    """
    pixels = as_image(image)
    return twin.color_moments(pixels, mask=None if mask is None else as_mask(mask, pixels))
