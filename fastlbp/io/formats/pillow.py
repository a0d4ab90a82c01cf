"""Formats of at most 8 bits a sample, which Pillow reads without loss, and images in memory."""

import contextlib
import io
from typing import TYPE_CHECKING

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats.rules import ORIENTATION_TAG, TRUNCATED, check_size, pick_page, upright

if TYPE_CHECKING:
    import PIL.Image

_FORMATS = ("BMP", "GIF", "PNG", "PPM", "WEBP")
_GRAY_OF_MODE = {"1": "L", "LA": "L", "La": "LA"}


class _Strict(io.BytesIO):
    """Fails at its end, even in a program that has set Pillow's ``LOAD_TRUNCATED_IMAGES``."""

    def read(self, size: int | None = -1) -> bytes:
        if not (data := super().read(size)) and size:
            raise ValueError(TRUNCATED)
        return data


def decode(data: bytes, page: int | None) -> Array:
    from PIL import Image

    with Image.open(_Strict(data), formats=_FORMATS) as image:
        check_size((image.height, image.width, len(image.getbands())), 1)
        image.seek(pick_page(page, getattr(image, "n_frames", 1)))
        return pixels_of(image)


def decode_jpeg(data: bytes, picture: int) -> Array:
    from PIL.JpegImagePlugin import jpeg_factory

    with jpeg_factory(_Strict(data)) as image:
        image.seek(picture)
        return pixels_of(image)


def jpeg_pages(data: bytes) -> list[int]:
    """List a JPEG's pictures that are like its first. Cameras add previews and gain maps too."""
    from PIL.JpegImagePlugin import jpeg_factory

    pages = [0]
    # Editors drop the further pictures and keep their index.
    with contextlib.suppress(SyntaxError, ValueError), jpeg_factory(_Strict(data)) as image:
        kind = image.size, image.mode
        for picture in range(1, getattr(image, "n_frames", 1)):
            image.seek(picture)
            if (image.size, image.mode) == kind:
                pages.append(picture)
    return pages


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
