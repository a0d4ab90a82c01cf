"""Masks as people save them: grey, colour, palette, one bit, transparent, or JPEG."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

from fastlbp._runtime.arrays import Array
from fastlbp.io.images import SIGNATURE_BYTES, format_of, read_image, read_pillow


def read_mask(source: "str | os.PathLike[str] | Image.Image") -> Array:
    """Return (H, W) values that are not zero where a picture is neither black nor transparent."""
    if isinstance(source, Image.Image):
        is_jpeg = source.format in ("JPEG", "MPO")
        return _inside(read_pillow(source), is_jpeg, _opaque(source))
    pixels = read_image(source)
    with Path(source).open("rb") as file:
        kind = format_of(file.read(SIGNATURE_BYTES))
        file.seek(0)
        opaque = _opaque(PngImagePlugin.PngImageFile(file)) if kind == "png" else True
    return _inside(pixels, kind == "jpeg", opaque)


def _inside(pixels: Array, is_jpeg: bool, opaque: Any) -> Array:
    plane = pixels.max(axis=2) if pixels.ndim == 3 else pixels
    if is_jpeg:  # Its ripples leave no pixel near an edge quite black.
        return plane > plane.max() / 2
    return plane if opaque is True else np.where(opaque, plane, 0)


def _opaque(picture: Image.Image) -> Any:
    """A drawing program may leave any colour under a transparent pixel."""
    if not picture.has_transparency_data:
        return True
    return np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))[..., 3] != 0
