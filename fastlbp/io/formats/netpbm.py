"""PGM and PPM. Pillow would rescale 12-bit values and cut 16-bit colour to 8."""

import math
import re

import numpy as np

from fastlbp.io.formats.rules import TRUNCATED, at_least_8_bits, check_size, pick_page
from fastlbp.io.picture import Picture

_COMMENT = rb"#[^\r\n]*+"
_HEADER = re.compile(rb"\s*+P([2356])" + 3 * (rb"(?:\s|" + _COMMENT + rb")++(\d{1,10})") + rb"\s")


def decode(data: bytes, page: int | None) -> Picture:
    pages, position = [], 0
    while header := _HEADER.match(data, position):
        picture, position = _read_page(data, header)
        pages.append(picture)
    if not pages:
        raise ValueError("the PGM or PPM header is damaged")
    return pages[pick_page(page, len(pages))]


def _read_page(data: bytes, header: re.Match[bytes]) -> tuple[Picture, int]:
    kind, cols, rows, white = map(int, header.groups())
    if not 0 < white < 2**16:
        raise ValueError(f"the header's largest value must be from 1 to 65535, not {white}")
    shape = (rows, cols, 3) if kind in (3, 6) else (rows, cols)
    dtype, count, start = np.dtype("u1" if white < 256 else "u2"), math.prod(shape), header.end()
    check_size(shape, dtype.itemsize)
    if kind in (2, 3):
        stop = len(data)
        samples = np.fromstring(re.sub(_COMMENT, b"", data[start:]).strip(), np.int64, sep=" ")
    else:
        stop = start + count * dtype.itemsize
        if stop > len(data):
            raise ValueError(TRUNCATED)
        if header[0].endswith(b"\r") and data[start:stop].startswith(b"\n") and len(data) > stop:
            start, stop = start + 1, stop + 1  # The header's lines end as on Windows.
        samples = np.frombuffer(data, dtype.newbyteorder(">"), count, start)
    if samples.size != count:
        raise ValueError(f"the file holds {samples.size} values, but its header says {count}")
    if samples.min() < 0 or samples.max() > white:
        raise ValueError(f"the file holds values outside its header's range, 0 to {white}")
    stored = samples.astype(dtype).reshape(shape)
    return Picture(at_least_8_bits(stored, white), stored=lambda: stored), stop
