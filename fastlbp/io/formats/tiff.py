"""TIFF, through tifffile, which returns samples as stored and leaves their meaning to us."""

import io
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats.rules import (
    ORIENTATION_TAG,
    TRUNCATED,
    at_least_8_bits,
    check_size,
    cmyk_to_rgb,
    pick_page,
    upright,
)

_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
_DECODED_TO_RGB = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def decode(data: bytes, page: int | None) -> Array:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        stored = _pick(file, page, len(data))
        if stored.dtype is None or stored.imagedepth > 1:
            raise ValueError("TIFF volumes and unusual sample formats are not supported")
        check_size(stored.shape, stored.dtype.itemsize)
        check_size(stored.chunks, stored.dtype.itemsize)
        ends = map(sum, zip(stored.dataoffsets, stored.databytecounts, strict=False))
        if len(stored.dataoffsets) < np.prod(stored.chunked) or max(ends) > len(data):
            raise ValueError(TRUNCATED)
        samples = stored.asarray(maxworkers=1)
        if stored.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        pixels = _interpret(_without_alpha(samples, stored.extrasamples), stored)
        return upright(pixels, stored.tags.valueof(ORIENTATION_TAG, 1))


def _pick(file: Any, page: int | None, file_size: int) -> Any:
    """Thumbnails and the smaller levels of a pyramid are not pages."""
    pages = [each for each in file.pages if not each.is_reduced] or list(file.pages)
    file.filehandle.seek(file.pages.next_page_offset)
    following = file.filehandle.read(file.tiff.offsetsize)
    if (
        not pages
        or int.from_bytes(following, "big" if file.byteorder == ">" else "little") >= file_size
    ):
        raise ValueError(TRUNCATED)
    if (file.imagej_metadata or {}).get("images", 1) > len(pages):
        raise ValueError("the file is an ImageJ stack without pages: read it with tifffile")
    return pages[pick_page(page, len(pages))]


def _without_alpha(samples: Array, extra: tuple[int, ...]) -> Array:
    if samples.ndim == 2:
        return samples
    first_extra = samples.shape[2] - len(extra)
    alpha = [first_extra + index for index, kind in enumerate(extra) if kind in _ALPHA]
    kept = np.delete(samples, alpha, axis=2) if alpha else samples
    return kept[..., 0] if kept.shape[2] == 1 else kept


def _interpret(samples: Array, stored: Any) -> Array:
    meaning = stored.photometric
    if meaning == PHOTOMETRIC.PALETTE:
        # Some writers leave 8-bit colours in the 16-bit table.
        colors = stored.colormap >> 8 if stored.colormap.max() > 255 else stored.colormap
        return colors.T.astype(np.uint8).take(samples, axis=0)
    if meaning == PHOTOMETRIC.SEPARATED and samples.shape[2:] == (4,):
        return cmyk_to_rgb(samples)
    is_rgb = meaning == PHOTOMETRIC.YCBCR and stored.compression in _DECODED_TO_RGB
    if not (is_rgb or meaning in _PLAIN or meaning == PHOTOMETRIC.MINISWHITE):
        raise ValueError(f"TIFF colour space {getattr(meaning, 'name', meaning)} is not supported")
    if samples.dtype.kind in "bu" and isinstance(stored.bitspersample, int):
        white = 2**stored.bitspersample - 1
        if meaning == PHOTOMETRIC.MINISWHITE:
            samples = samples ^ samples.dtype.type(white)
        return at_least_8_bits(samples, white)
    if meaning == PHOTOMETRIC.MINISWHITE:
        return -samples if samples.dtype.kind == "f" else ~samples
    return samples
