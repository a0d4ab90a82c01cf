"""PNG, through libpng, which keeps 16-bit colour."""

import logging
import struct
from collections.abc import Iterator

import imagecodecs

from fastlbp.io.formats import pillow
from fastlbp.io.formats.rules import (
    TRUNCATED,
    check_size,
    exif_orientation,
    pick_page,
    split_alpha,
)
from fastlbp.io.picture import Picture

_PALETTE = 3
_BANDS_OF_COLOR_TYPE = {0: 1, 2: 3, _PALETTE: 3, 4: 2, 6: 4}

# libpng remarks on sound files: on any interlaced one, and on colour profiles, which we ignore.
_IDLE_REMARKS = ("PNG warning: Interlace handling", "PNG warning: iCCP")
logging.getLogger("imagecodecs").addFilter(
    lambda record: not record.getMessage().startswith(_IDLE_REMARKS)
)


def decode(data: bytes, page: int | None) -> Picture:
    chunks = dict(_chunks(data))
    cols, rows, bits, color_type = struct.unpack_from(">16xIIBB", data)
    check_size((rows, cols, _BANDS_OF_COLOR_TYPE[color_type]), 1 if bits <= 8 else 2)
    if b"acTL" in chunks:
        if bits > 8:
            raise ValueError("animated PNG of 16 bits is not supported")
        return pillow.decode(data, page)
    pick_page(page, 1)
    pixels, alpha = split_alpha(imagecodecs.png_decode(data))
    orientation = exif_orientation(bytes(chunks[b"eXIf"])) if b"eXIf" in chunks else 1
    picture = Picture(pixels, orientation=orientation, alpha=alpha)
    if color_type == _PALETTE:  # libpng gives only the colours.
        return picture._replace(stored=lambda: pillow.png_indices(data), palette=True)
    if bits < 8:
        return picture._replace(stored=lambda: pixels // (255 // (2**bits - 1)))
    return picture


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    position, view = 8, memoryview(data)
    while position + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        if kind == b"IEND":
            return
        yield kind, view[position + 8 : position + 8 + length]
        position += length + 12
    raise ValueError(TRUNCATED)
