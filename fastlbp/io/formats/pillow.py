"""Formats of at most 8 bits a sample, which Pillow reads without loss, and images in memory."""

import io
from typing import TYPE_CHECKING

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats.rules import ORIENTATION_TAG, check_size, pick_page, upright

if TYPE_CHECKING:
    import PIL.Image

_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "WEBP")
_GRAY_OF_MODE = {"1": "L", "LA": "L", "La": "LA"}


def decode(data: bytes, page: int | None) -> Array:
    from PIL import Image

    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        check_size((image.height, image.width, len(image.getbands())), 1)
        image.seek(pick_page(page, getattr(image, "n_frames", 1)))
        return pixels_of(image)


def pixels_of(image: "PIL.Image.Image") -> Array:
    """Return the current frame as upright grey or RGB."""
    image.load()  # For TIFF this turns the pixels upright and drops the tag.
    orientation = image.getexif().get(ORIENTATION_TAG, 1)
    while image.mode in _GRAY_OF_MODE:
        image = image.convert(_GRAY_OF_MODE[image.mode])
    if image.mode in ("P", "PA"):
        return upright(np.array(image.convert("RGBA"))[..., :3], orientation)
    if len(image.getbands()) > 1 and image.mode != "RGB":
        image = image.convert("RGB")
    return upright(np.array(image), orientation)
