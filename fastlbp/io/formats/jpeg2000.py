"""JPEG 2000, as a JP2 file or a bare codestream, through OpenJPEG."""

import struct

import imagecodecs

from fastlbp.io.formats.rules import (
    TRUNCATED,
    at_least_8_bits,
    check_size,
    pick_page,
    split_alpha,
)
from fastlbp.io.picture import Picture

_CODESTREAM, _CODING_STYLE = b"\xff\x4f\xff\x51", b"\xff\x52"
# The SIZ segment: its length, the image's box, its bands and the first one's depth.
_SIZES = struct.Struct(">4xH2x4I16xHB")
_IRREVERSIBLE = 0


def decode(data: bytes, page: int | None) -> Picture:
    pick_page(page, 1)
    if (start := data.find(_CODESTREAM)) < 0:
        raise ValueError(TRUNCATED)
    length, right, bottom, left, top, bands, depth = _SIZES.unpack_from(data, start)
    bits = depth % 128 + 1  # The top bit is the sign.
    check_size((bottom - top, right - left, bands), -(-bits // 8))
    samples = imagecodecs.jpeg2k_decode(data, planar=False)
    # Only a box of channel definitions makes a band alpha.
    has_alpha = bands in (2, 4) and b"cdef" in data[:start]
    stored, alpha = split_alpha(samples) if has_alpha else (samples, None)
    # The reversible wavelet is lossy too, if the encoder stopped early.
    is_lossy = data[data.index(_CODING_STYLE, start + 4 + length) + 13] == _IRREVERSIBLE or None
    picture = Picture(stored, alpha=alpha, is_lossy=is_lossy)
    if stored.dtype.kind == "i" or bits >= 8 or b"pclr" in data[:start]:
        return picture
    return picture._replace(pixels=at_least_8_bits(stored, 2**bits - 1), stored=lambda: stored)


def is_subsampled(data: bytes) -> bool:
    """Whether the second band has fewer columns. The decoder then turns YCbCr into RGB itself."""
    return data[data.index(_CODESTREAM) + _SIZES.size + 3] > 1
