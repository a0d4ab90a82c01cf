"""Hierarchical LBP."""

from fastlbp import reference
from fastlbp._runtime.arrays import Array
from fastlbp.features.descriptors import descriptor
from fastlbp.features.gray import gray_rows
from fastlbp.features.inputs import ImageLike, as_image, as_mask


def _columns(_shape: tuple[int, ...], *, pool: int, levels: int) -> list[str]:
    return [f"hlbp{level + 1}_{code}" for level in range(levels) for code in range(256)]


@descriptor(transformer="HLBP", columns=_columns)
def hlbp(
    image: ImageLike, *, pool: int = 4, levels: int = 2, mask: ImageLike | None = None
) -> Array:
    """Compute Chen et al.'s hierarchical local binary patterns.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey.
    pool : int
        The side of the max-pooling window.
    levels : int
        How many times to pool and code.
    mask : array of shape (H, W), optional
        A code counts only if all the pixels behind it are inside.
    """
    pixels = as_image(image, levels * (pool + 1) + 1, "hlbp")
    inside = None if mask is None else as_mask(mask, pixels)
    return reference.hlbp(gray_rows(pixels), pool=pool, levels=levels, mask=inside)
