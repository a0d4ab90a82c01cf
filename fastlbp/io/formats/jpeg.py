"""JPEG, through libjpeg-turbo. It fills missing data with grey, so the markers are checked here."""

import re
import struct
import threading

import imagecodecs
import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats import pillow
from fastlbp.io.formats.rules import TRUNCATED, check_size, exif_orientation, pick_page, upright

_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_END = b"\xff\xd9"
_SCAN, _EXIF = 0xDA, 0xE1
_HUFFMAN_FRAMES = frozenset((0xC0, 0xC1, 0xC2, 0xC3))
_FRAMES = _HUFFMAN_FRAMES | {0xC5, 0xC6, 0xC7, 0xC9, 0xCA, 0xCB, 0xCD, 0xCE, 0xCF}


class Canvas(threading.local):
    """Memory that a thread decodes one large photograph after another into.

    Fresh memory of that size comes from the system each time, and clearing it costs a tenth of
    the decoding.
    """

    pixels: Array | None = None

    def of_shape(self, shape: tuple[int, ...]) -> Array:
        if self.pixels is None or self.pixels.shape != shape:
            self.pixels = np.empty(shape, np.uint8)
        return self.pixels


def decode(data: bytes, page: int | None, canvas: Canvas | None = None) -> Array:
    pick_page(page, 1)
    bits = rows = cols = bands = least_bytes = 0
    orientation, position = 1, 2
    while segment := _SEGMENT.search(data, position):
        marker, start = segment[1][0], segment.end()
        position = start + max(int.from_bytes(segment[2]) - 2, 0)
        if marker == _SCAN or position > len(data):
            break
        if marker == _EXIF and orientation == 1 and data.startswith(b"Exif\0\0", start):
            orientation = exif_orientation(data[start:position])
        elif marker in _FRAMES:
            bits, rows, cols, bands = struct.unpack_from(">BHHB", data, start)
            check_size((rows, cols, bands), 1 if bits <= 8 else 2)
            # Huffman codes spend at least a bit on each 8 x 8 block.
            least_bytes = rows * cols // 512 if marker in _HUFFMAN_FRAMES else 0
    if not segment or data.rfind(_END, position) - position < least_bytes:
        raise ValueError(TRUNCATED)
    if bands == 4:
        return pillow.decode(data, None)  # It knows which writers invert their inks.
    is_large_rgb = bits == 8 and bands == 3 and rows * cols > 2**20
    out = canvas.of_shape((rows, cols, 3)) if canvas and is_large_rgb else None
    return upright(imagecodecs.jpeg8_decode(data, out=out), orientation)
