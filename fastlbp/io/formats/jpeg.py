"""JPEG, through libjpeg-turbo. It fills missing data with grey, so the markers are checked here."""

import re
import struct

import imagecodecs
import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats import pillow
from fastlbp.io.formats.rules import TRUNCATED, check_size, exif_orientation, pick_page
from fastlbp.io.picture import Picture

_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_END = b"\xff\xd9"
_SCAN, _EXIF, _INDEX = 0xDA, 0xE1, 0xE2
_PROGRESSIVE, _LOSSLESS, _JPEG_LS = 0xC2, 0xC3, 0xF7
_HUFFMAN_FRAMES = frozenset((0xC0, 0xC1, _PROGRESSIVE, _LOSSLESS))
_FRAMES = _HUFFMAN_FRAMES | {0xC5, 0xC6, 0xC7, 0xC9, 0xCA, 0xCB, 0xCD, 0xCE, 0xCF, _JPEG_LS}


def decode(data: bytes, page: int | None, colorspace: str | None = None) -> Picture:
    """With ``colorspace``, the samples are taken to be in it, and stay in it."""
    frame = bits = rows = cols = bands = 0
    orientation, position, has_index = 1, 2, False
    while segment := _SEGMENT.search(data, position):
        marker, start = segment[1][0], segment.end()
        position = start + max(int.from_bytes(segment[2]) - 2, 0)
        if marker == _SCAN or position > len(data):
            break
        if marker == _EXIF and orientation == 1 and data.startswith(b"Exif\0\0", start):
            orientation = exif_orientation(data[start:position])
        elif marker == _INDEX and data.startswith(b"MPF\0", start):
            has_index = True
        elif marker in _FRAMES:
            frame, (bits, rows, cols, bands) = marker, struct.unpack_from(">BHHB", data, start)
            check_size((rows, cols, bands), 1 if bits <= 8 else 2)
    # Huffman codes spend at least a bit on each 8 x 8 block.
    least_bytes = rows * cols // 512 if frame in _HUFFMAN_FRAMES else 0
    if not segment or data.rfind(_END, position) - position < least_bytes:
        raise ValueError(TRUNCATED)
    if frame == _PROGRESSIVE and _lacks_scans(data, segment.start(), bands):
        raise ValueError(TRUNCATED)
    pictures = pillow.jpeg_pages(data) if has_index else [0]
    picture = pictures[pick_page(page, len(pictures))]
    if frame == _JPEG_LS:
        return Picture(imagecodecs.jpegls_decode(data), orientation=orientation, is_lossy=None)
    if picture or bands == 4:  # Pillow knows which writers invert their inks.
        return pillow.decode_jpeg(data, picture)
    pixels = _samples(data, colorspace)
    # The decoder fills with mid-grey, which has only the top bit set.
    is_filled = least_bytes and pixels.item(-1) == 1 << bits - 1
    if is_filled and not np.array_equal(_samples(_padded(data, position), colorspace), pixels):
        raise ValueError(TRUNCATED)
    return Picture(pixels, orientation=orientation, is_lossy=frame != _LOSSLESS)


def _lacks_scans(data: bytes, position: int, bands: int) -> bool:
    """Whether no scan supplies the last bit of some of each band's 64 coefficients."""
    unfinished = 64 * bands
    while unfinished > 0 and (segment := _SEGMENT.search(data, position)):
        position = segment.end() + max(int.from_bytes(segment[2]) - 2, 0)
        if segment[1][0] == _SCAN:
            first, last, bit_positions = data[position - 3 : position]
            unfinished -= data[segment.end()] * (last - first + 1) * (bit_positions % 16 == 0)
    return unfinished > 0


def _samples(data: bytes, colorspace: str | None) -> Array:
    return imagecodecs.jpeg8_decode(data, colorspace=colorspace, outcolorspace=colorspace)


def _padded(data: bytes, scan: int) -> bytes:
    """Tells a grey corner from filling: only a decoder that ran out of data would use more."""
    return data[: data.find(_END, scan)].rstrip(b"\xff") + b"\x55" * 64 + _END
