"""The commonest TIFF, without tifffile, which takes longer to open a small file than to read it.

That is one upright page of 8- or 16-bit grey or RGB, in raw or LZW strips. Any other file, and
any damaged one, goes to ``tiff``.
"""

import contextlib
import importlib
import struct

import imagecodecs
import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats.rules import MAX_DECODED_BYTES, ORIENTATION_TAG

_COLS, _ROWS, _BITS, _COMPRESSION, _MEANING = 256, 257, 258, 259, 262
_OFFSETS, _BANDS, _BYTE_COUNTS = 273, 277, 279
# Subfile type, fill order, orientation, planes and sample format, where they change nothing.
_DEFAULTS = {254: 0, 266: 1, ORIENTATION_TAG: 1, 284: 1, 339: 1}
_TILES_ALPHA_OR_DEPTH = frozenset((322, 338, 32997))
_WANTED = frozenset((_COLS, _ROWS, _BITS, _COMPRESSION, _MEANING, _OFFSETS, _BANDS, _BYTE_COUNTS))
_WANTED |= _TILES_ALPHA_OR_DEPTH | _DEFAULTS.keys()
_BANDS_OF_MEANING: dict[tuple[int, ...], int] = {(1,): 1, (2,): 3}
_RAW, _LZW = (1,), (5,)  # Deflate is left out, since libtiff ignores its checksum.
_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_CODE_OF_TYPE = {3: "H", 4: "I"}


def decode(data: bytes, page: int | None) -> Array:
    if not page:
        with contextlib.suppress(LookupError, ValueError, struct.error, imagecodecs.TiffError):
            if (pixels := _plain_pixels(data)) is not None:
                return pixels
    decoded: Array = importlib.import_module("fastlbp.io.formats.tiff").decode(data, page)
    return decoded


def _plain_pixels(data: bytes) -> Array | None:
    order = _ORDERS[data[:4]]
    tags = _only_page(data, order)
    (rows,), (cols,), bits = tags[_ROWS], tags[_COLS], tags[_BITS]
    bands = _BANDS_OF_MEANING[tags[_MEANING]]
    size = rows * cols * bands * bits[0] // 8
    if not (
        bits in ((8,) * bands, (16,) * bands)
        and tags.get(_BANDS, (1,)) == (bands,)
        and 0 < size <= MAX_DECODED_BYTES
        and _TILES_ALPHA_OR_DEPTH.isdisjoint(tags)
        and all({_DEFAULTS[tag]}.issuperset(tags[tag]) for tag in tags.keys() & _DEFAULTS)
    ):
        return None
    starts, shape = tags[_OFFSETS], (rows, cols, 3) if bands == 3 else (rows, cols)
    ends = tuple([start + count for start, count in zip(starts, tags[_BYTE_COUNTS], strict=True)])
    if max(ends) > len(data) or 0 in tags[_BYTE_COUNTS]:
        return None
    if tags[_COMPRESSION] == _LZW:
        return imagecodecs.tiff_decode(data, out=np.empty(shape, f"u{bits[0] // 8}"))
    if tags[_COMPRESSION] == _RAW and starts[1:] == ends[:-1] and ends[-1] - starts[0] == size:
        return np.ndarray(shape, f"{order}u{bits[0] // 8}", data, starts[0]).copy()
    return None


def _only_page(data: bytes, order: str) -> dict[int, tuple[int, ...]]:
    """Return the wanted tags' values, or none if the file may have more pages."""
    (start,) = struct.unpack_from(f"{order}I", data, 4)
    stop = start + 2 + 12 * struct.unpack_from(f"{order}H", data, start)[0]
    if data[stop : stop + 4] != b"\0\0\0\0":
        return {}
    tags: dict[int, tuple[int, ...]] = {}
    first = 0 if order == "<" else 16  # Where in a four-byte value its first short lies.
    for tag, kind, count, value in struct.iter_unpack(f"{order}HHII", data[start + 2 : stop]):
        if tag in _WANTED:
            code = _CODE_OF_TYPE[kind]
            if count == 1:
                tags[tag] = (value if code == "I" else value >> first & 0xFFFF,)
            elif count == 2 and code == "H":
                tags[tag] = value >> first & 0xFFFF, value >> 16 - first & 0xFFFF
            else:
                tags[tag] = struct.unpack_from(f"{order}{count}{code}", data, value)
        elif kind == 2 and data.startswith(b"ImageJ", value):  # It may hide a stack in one page.
            return {}
    return tags
