"""The padded float64 tiles that separable filters read."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.filters.separable import RUN, gather_strips
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import even_step
from fastlbp._runtime.scratch import shaped_scratch
from fastlbp.parts.scene import Box

_TILE_COLS = 256


class Padding(NamedTuple):
    """What lies around an image."""

    above: int  # pixels, and as many below
    beside: int
    mode: str  # of np.pad
    outside: float  # That mode's constant. It also stands in for the pixels outside a mask.


def whole_runs(n: int) -> int:
    return -(-n // RUN) * RUN


def filter_tile(shape: tuple[int, ...], pixels: int) -> tuple[int, int]:
    """Return the sides of tiles of about so many pixels, whatever the number of threads."""
    wide = whole_runs(even_step(shape[1], _TILE_COLS))
    return even_step(shape[0], pixels // wide), wide


def padded_strips(
    images: Array, place: Box, padding: Padding, inside: Array | None = None
) -> tuple[Array, Array]:
    """Return a tile of each plain image with its margins, and room for ``filter_columns``.

    Both are this thread's scratch space. A plain mask ``inside`` goes with a single image.
    """
    (count, height, width), (down, across), (above, beside, mode, _) = images.shape, place, padding
    rows = _padded_indices(height, above, mode)[down.start : down.stop + 2 * above]
    cols = _padded_indices(width, beside, mode)[across.start : across.stop + 2 * beside]
    unpadded = max(beside - across.start, 0), min(width + beside - across.start, len(cols))
    # An odd number of cache lines a row, so that a column spreads over the cache's sets.
    pitch = (len(cols) // RUN + 3 | 1) * RUN
    strips = shaped_scratch("filter strips", (count, len(rows), pitch), np.float64)
    gather_strips(images, inside, (rows, cols), unpadded, padding.outside, strips)
    return strips, shaped_scratch("filter lines", (2, pitch), np.float64)


@functools.lru_cache(256)
def _padded_indices(size: int, margin: int, mode: Any) -> Array:
    """Return the pixel behind each padded place, or -1 for the constant."""
    return np.pad(np.arange(1, size + 1), margin, mode) - 1
