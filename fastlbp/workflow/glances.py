"""What a thumbnail tells of an image: whose copy it is, and how it was taken."""

import contextlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import stream
from fastlbp.features.image.gray import to_gray
from fastlbp.features.image.resize import resize
from fastlbp.io.images import stored_pixels
from fastlbp.io.sources import is_path, is_pillow
from fastlbp.parts.inputs import as_image
from fastlbp.workflow.copies import THUMBNAIL, exact_fingerprint, fingerprint

# Smaller images of different things look alike in a thumbnail.
_LEAST_SIDE = 32
_ENOUGH_ROWS = 512


class Glance(NamedTuple):
    """An image's fingerprint, and the cues of its camera, as far as it has them."""

    fingerprint: bytes | None = None
    cues: Array | None = None


def glance(image: Any) -> Glance:
    """Look at an image or its file. Of what is no grey or RGB picture, only the bytes count."""
    with contextlib.suppress(OSError, ValueError, TypeError):  # The model reports what it refuses.
        pixels = as_image(stored_pixels(image))
        step = max(len(pixels) // _ENOUGH_ROWS, 1)
        small = resize(pixels[step // 2 :: step], (THUMBNAIL, THUMBNAIL))
        near = fingerprint(to_gray(small)) if min(pixels.shape[:2]) >= _LEAST_SIDE else None
        return Glance(near or exact_fingerprint(pixels.tobytes()), _cues(pixels.shape, small))
    with contextlib.suppress(OSError, ValueError, TypeError):
        if is_path(image) and Path(image).is_file():
            return Glance(exact_fingerprint(Path(image).read_bytes()))
        if np.ndim(image) > 1:  # Equal rows of ready-made features need not be one image.
            return Glance(exact_fingerprint(np.asarray(image).tobytes()))
    return Glance()


def glance_at_all(images: Any) -> list[Glance]:
    """Look at each image, for a model that does not share its decoded pixels."""
    if getattr(images, "ndim", None) == 2:  # ready-made features
        return [Glance()] * len(images)
    # Pillow's images may share one open file, which only one thread can read.
    if any(map(is_pillow, images)):
        return [glance(image) for image in images]
    return list(stream(glance, images))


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
