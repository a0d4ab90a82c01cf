"""AVIF, through Pillow. imagecodecs decodes samples of 10 or 12 bits, which Pillow cuts to 8."""

import io
import re

import imagecodecs
from PIL.AvifImagePlugin import AvifImageFile

from fastlbp.io.formats import pillow
from fastlbp.io.formats.rules import ORIENTATION_TAG, check_size, pick_page, split_alpha
from fastlbp.io.picture import Picture

_CODEC_FLAGS, _HIGH_DEPTH = re.compile(rb"av1C\x81.(.)", re.DOTALL), 0x40


def decode(data: bytes, page: int | None) -> Picture:
    if not ((flags := _CODEC_FLAGS.search(data)) and flags[1][0] & _HIGH_DEPTH):
        return pillow.decode(data, page)
    header = AvifImageFile(io.BytesIO(data))
    if header.n_frames > 1:  # Asked for one frame, imagecodecs writes past its buffer.
        raise ValueError("animated AVIF of more than 8 bits is not supported")
    pick_page(page, 1)
    check_size((header.height, header.width, len(header.getbands())), 2)
    pixels, alpha = split_alpha(imagecodecs.avif_decode(data))
    orientation = header.getexif().get(ORIENTATION_TAG, 1)
    return Picture(pixels, orientation=orientation, alpha=alpha, is_lossy=True)
