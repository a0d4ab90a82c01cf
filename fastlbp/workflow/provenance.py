"""Where an image comes from: whose copy it is, and how it was taken."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import stream
from fastlbp.features.image.gray import to_gray
from fastlbp.features.image.resize import resize
from fastlbp.fundus.field import as_photograph
from fastlbp.io.sources import is_path, is_pillow
from fastlbp.workflow.copies import THUMBNAIL, exact_fingerprint, fingerprint

# Smaller images of different things look alike in a thumbnail.
_LEAST_SIDE = 32
_ENOUGH_ROWS = 512


class Provenance(NamedTuple):
    """An image's fingerprint, and the cues of its camera, as far as it has them."""

    fingerprint: bytes | None = None
    cues: Array | None = None


def provenance_of(image: Any) -> Provenance:
    """Look at an image or its file. Of what is no grey or RGB picture, only the bytes count."""
    try:
        pixels = as_photograph(image)
        step = max(len(pixels) // _ENOUGH_ROWS, 1)
        small = resize(pixels[step // 2 :: step], (THUMBNAIL, THUMBNAIL))
    except (OSError, ValueError, TypeError):  # Whether it is of any use is for the model to say.
        return Provenance(_fingerprint_of_bytes(image))
    near = fingerprint(to_gray(small)) if min(pixels.shape[:2]) >= _LEAST_SIDE else None
    return Provenance(near or exact_fingerprint(pixels.tobytes()), _cues(pixels.shape, small))


def provenances_of(images: Any) -> list[Provenance]:
    """Look at each image, for a model that does not share its decoded pixels."""
    if getattr(images, "ndim", None) == 2:  # ready-made features
        return [Provenance()] * len(images)
    # Pillow's images may share one open file, which only one thread can read.
    if any(map(is_pillow, images)):
        return [provenance_of(image) for image in images]
    return list(stream(provenance_of, images))


def _fingerprint_of_bytes(image: Any) -> bytes | None:
    if is_path(image):
        return exact_fingerprint(Path(image).read_bytes()) if Path(image).is_file() else None
    # Equal rows of ready-made features need not be one image.
    return exact_fingerprint(np.asarray(image).tobytes()) if getattr(image, "ndim", 0) > 1 else None


def _cues(shape: tuple[int, ...], thumbnail: Array) -> Array:
    """Return the frame's size and proportions, the surround's area and shade, the mean colour."""
    pixels = np.atleast_3d(thumbnail[1::3, 1::3]).astype(np.float32)
    shades = np.einsum("rck->rc", pixels)
    # The second darkest corner, since another may hold a label.
    surround = sorted(shades[:: len(shades) - 1, :: len(shades) - 1].flat)[1]
    is_field = np.abs(shades - surround) >= 0.05 * np.abs(shades).max()
    area = np.count_nonzero(is_field)
    cues = np.empty(8)
    cues[:5] = *np.log([*shape[:2], shape[0] / shape[1]]), area, surround / pixels.shape[2]
    cues[5:] = np.einsum("rck,rc->k", pixels, is_field) / area if area else pixels[0, 0]
    return cues
