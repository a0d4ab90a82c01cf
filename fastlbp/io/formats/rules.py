"""What holds for every format: the size limit, pages, orientation and bit depth."""

import contextlib
import math
import struct
from collections.abc import Sequence

import numpy as np

from fastlbp._runtime.arrays import Array

MAX_DECODED_BYTES = 2**30
ORIENTATION_TAG = 0x0112
TRUNCATED = "the file is truncated"


def check_size(shape: Sequence[int], sample_bytes: int) -> None:
    """Refuse what a header claims, before anything is allocated for it."""
    claimed = math.prod(shape) * sample_bytes
    if not 0 < claimed <= MAX_DECODED_BYTES:
        raise ValueError(
            f"the file claims pixels of shape {tuple(shape)}, {claimed:,} bytes; "
            f"the limit is from 1 to {MAX_DECODED_BYTES:,}"
        )


def pick_page(page: int | None, pages: int) -> int:
    """Return the index of the page to read; a file with several needs the caller's choice."""
    if page is None and pages > 1:
        raise ValueError(f"the file has {pages} pages: pick one with read_image(path, page=)")
    if (page or 0) >= pages:
        raise ValueError(f"there is no page {page or 0}: the file has {pages}, counted from 0")
    return page or 0


def exif_orientation(exif: bytes) -> int:
    """Return the orientation in an EXIF block. Viewers take a damaged block as upright."""
    from PIL import Image

    with contextlib.suppress(SyntaxError, ValueError, struct.error):
        tags = Image.Exif()
        tags.load(exif)
        return tags.get(ORIENTATION_TAG, 1)
    return 1


def upright(pixels: Array, orientation: int) -> Array:
    """Return a view that undoes one of the eight EXIF orientations."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels


def at_least_8_bits(pixels: Array, white: int) -> Array:
    """Stretch samples of fewer than 8 bits to 0..255; deeper ones stay as stored."""
    if white >= 128:
        return pixels
    shades = np.rint(np.linspace(0, 255, white + 1)).astype(np.uint8)
    return shades[pixels.view(np.uint8)]


def cmyk_to_rgb(inks: Array) -> Array:
    """Convert as Pillow does, without a colour profile, but at the inks' own depth."""
    white = np.iinfo(inks.dtype).max
    light = white - inks
    mixed = np.multiply(light[..., :3], light[..., 3:4], dtype=f"u{2 * inks.itemsize}")
    return ((mixed + white // 2) // white).astype(inks.dtype)
