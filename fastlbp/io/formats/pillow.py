"""Formats of at most 8 bits a sample, which Pillow reads without loss, and images in memory."""

import contextlib
import io
from typing import TYPE_CHECKING

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats.rules import (
    ORIENTATION_TAG,
    TRUNCATED,
    check_size,
    is_display_table,
    pick_page,
    split_alpha,
)
from fastlbp.io.picture import Picture

if TYPE_CHECKING:
    import PIL.Image

_FORMATS = ("AVIF", "BMP", "GIF", "PNG", "PPM", "WEBP")
_LOSSY = ("AVIF", "JPEG", "MPO", "WEBP")
_LOSSLESS_WEBP = b"VP8L"
_PHOTOMETRIC_TAG, _WHITE_IS_ZERO = 262, 0


class _Strict(io.BytesIO):
    """Fails at its end, even in a program that has set Pillow's ``LOAD_TRUNCATED_IMAGES``."""

    def read(self, size: int | None = -1) -> bytes:
        if not (data := super().read(size)) and size:
            raise ValueError(TRUNCATED)
        return data


def decode(data: bytes, page: int | None) -> Picture:
    from PIL import Image

    with Image.open(_Strict(data), formats=_FORMATS) as image:
        check_size((image.height, image.width, len(image.getbands())), 1)
        image.seek(pick_page(page, getattr(image, "n_frames", 1)))
        picture = picture_of(image)
    return picture._replace(is_lossy=picture.is_lossy and _LOSSLESS_WEBP not in data)


def decode_jpeg(data: bytes, picture: int) -> Picture:
    from PIL.JpegImagePlugin import jpeg_factory

    with jpeg_factory(_Strict(data)) as image:
        image.seek(picture)
        return picture_of(image)


def png_indices(data: bytes) -> Array:
    from PIL.PngImagePlugin import PngImageFile

    return np.array(PngImageFile(_Strict(data)))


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


def picture_of(image: "PIL.Image.Image") -> Picture:
    """Return the current frame as grey or RGB."""
    image.load()  # For TIFF this turns the pixels upright and drops the tag.
    # An image that Pillow derived has no format. It inherits the tag, even if it was turned.
    orientation = image.getexif().get(ORIENTATION_TAG, 1) if image.format else 1
    pixels, alpha = _pixels_and_alpha(image)
    is_lossy = image.format in _LOSSY or "jpeg" in str(image.info.get("compression"))
    picture = Picture(
        pixels,
        orientation=orientation,
        alpha=alpha,
        means_stored=image.format == "TIFF",
        is_lossy=None if image.format == "JPEG2000" else is_lossy,
    )
    if image.mode in ("P", "PA"):
        indices = np.array(image.getchannel(0))
        colors = np.reshape(image.getpalette() or [], (-1, 3))
        if image.format == "TIFF" and is_display_table(colors):
            return picture._replace(pixels=indices)
        return picture._replace(stored=lambda: indices, palette=True)
    if image.mode not in ("1", "L"):
        return picture
    is_negative = getattr(image, "tag_v2", {}).get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO
    step = 255 if image.mode == "1" else 1
    return picture._replace(stored=lambda: (~pixels if is_negative else pixels) // step)


def _pixels_and_alpha(image: "PIL.Image.Image") -> tuple[Array, Array | None]:
    if image.getbands() in (("I",), ("F",)):
        return np.array(image), None
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode += "A" * image.has_transparency_data
    return split_alpha(np.array(image if image.mode == mode else image.convert(mode)))
