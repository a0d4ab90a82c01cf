"""What holds for every format: the size limit, pages, orientation, depth and scaling."""

import contextlib
import gzip
import io
import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array

MAX_DECODED_BYTES = 2**30
ORIENTATION_TAG = 0x0112
TRUNCATED = "the file is truncated"


def native(values: Array) -> Array:
    """Return a C-contiguous array in this machine's byte order."""
    return np.asarray(values, values.dtype.newbyteorder("="), order="C")


def split_alpha(samples: Array) -> tuple[Array, Array | None]:
    """Part grey or RGB from the alpha that follows it, if there is any."""
    if samples.ndim == 2 or samples.shape[2] == 3:
        return samples, None
    return samples[..., 0] if samples.shape[2] == 2 else samples[..., :3], samples[..., -1]


def check_real(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "buif":
        raise ValueError(f"pixels must be real numbers, but the file holds {dtype}")


def check_size(shape: Sequence[int], sample_bytes: int) -> None:
    """Refuse what a header claims, before anything is allocated for it."""
    claimed = math.prod(shape) * sample_bytes
    if not 0 < claimed <= MAX_DECODED_BYTES:
        raise ValueError(
            f"the file claims pixels of shape {tuple(shape)}, {claimed:,} bytes; "
            f"the limit is from 1 to {MAX_DECODED_BYTES:,}"
        )


def gunzipped(data: bytes, size: int) -> bytearray:
    """Return the first bytes in a gzip archive, once its checksum is found right."""
    if int.from_bytes(data[-4:], "little") == size:  # It is one member, of just those bytes.
        import imagecodecs

        with contextlib.suppress(imagecodecs.GzipError):  # zlib then says what is wrong.
            if len(imagecodecs.gzip_decode(data, out=(out := bytearray(size)))) == size:
                return out  # That was three times as fast.
    with gzip.open(io.BytesIO(data)) as stream:
        return bytearray(stream.read(size + 1)[:size])


def pick_page(page: int | None, pages: int) -> int:
    """Return the index of the page to read; a file with several needs the caller's choice."""
    if page is None and pages > 1:
        raise ValueError(
            f"the file has {pages} pages: pick one with read_image(path, page=). If they are "
            "slices, give volume=True; if they are a TIFF's bands, channel_axis=0"
        )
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


def at_least_8_bits(pixels: Array, white: int) -> Array:
    """Stretch samples of fewer than 8 bits to 0..255; deeper ones stay as stored."""
    if white >= 128:
        return pixels
    shades = np.rint(np.linspace(0, 255, white + 1)).astype(np.uint8)
    return shades[pixels.view(np.uint8) if pixels.itemsize == 1 else pixels]


def is_display_table(colors: Array, *, may_darken: bool = False) -> bool:
    """Tell a ramp that tints one channel's levels from a palette of a picture's own colours.

    ``colors`` is (entries, 3), of 8 bits. The palette of a grey photograph may be sorted from
    white to black, so such a ramp counts only if the caller knows better.
    """
    steps = np.diff(colors[1:-1].astype(int), axis=0)  # The ends may flag clipped levels.
    is_smooth = np.count_nonzero(steps.any(axis=1)) >= 16 and np.all(np.abs(steps) <= 32)
    return len(colors) > 256 or bool(is_smooth and (may_darken or (steps > 0).any()))


def rescaled(stored: Array, slope: Array | float, intercept: Array | float) -> Array:
    """Apply a stored scale, in float32 where that is exact, as for CT, and else in float64."""
    if np.all(slope == 1) and np.all(intercept == 0):
        return stored
    is_shift = np.all(slope == 1) and np.all((intercept % 1 == 0) & (np.abs(intercept) < 2**23))
    dtype = np.dtype("f4" if is_shift and stored.dtype.char in "bBhH" else "f8")
    check_size(stored.shape, dtype.itemsize)
    values = np.multiply(stored, slope, dtype=dtype)
    values += intercept
    return values


def cmyk_to_rgb(inks: Array) -> Array:
    """Convert as Pillow does, without a colour profile, but at the inks' own depth."""
    white = np.iinfo(inks.dtype).max
    light = white - inks
    mixed = np.multiply(light[..., :3], light[..., 3:4], dtype=f"u{2 * inks.itemsize}")
    return ((mixed + white // 2) // white).astype(inks.dtype)
