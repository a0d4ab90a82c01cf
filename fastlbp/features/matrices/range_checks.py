"""Refusing levels that were meant for other units, and would make any image flat."""

import math

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.features.matrices.binning import Binning
from fastlbp.parts.scene import Scene
from fastlbp.parts.tiler import cut_tiles

# A block's least and greatest value, and whether any lies in the range.
Note = tuple[float, float, bool]

_SUITED: Note = -np.inf, np.inf, True
_PIECE_PIXELS = 2**14
_WIDE_LEVEL = 0.9  # Floats from 0 to 1 fill at most two such levels.


def may_not_suit(binning: Binning, dtype: np.dtype) -> bool:
    return bool(binning.given) or _has_wide_levels(binning, dtype)


def plainly_suits(binning: Binning, dtype: np.dtype, values: Array) -> Array:
    """Say of each value whether it alone clears its image."""
    low, high = binning.given[:2] if binning.given else (-np.inf, np.inf)
    suits = (values >= low) & (values <= high)
    return suits & ((values < 0) | (values > 1)) if _has_wide_levels(binning, dtype) else suits


def note_on(binning: Binning, scene: Scene, labels: Array | None) -> Note:
    """Look at the pixels that count until one clears the image, which the first mostly does."""
    (pixels, mask, _), shape = scene, scene.shape
    middle = tuple([side // 2 for side in shape])
    counts = (mask is None or mask[middle]) and (labels is None or labels[middle])
    if (
        counts
        and pixels.ndim == len(shape)
        and plainly_suits(binning, pixels.dtype, pixels.item(middle))
    ):
        return _SUITED
    least, greatest, holds = np.inf, -np.inf, False
    low, high = binning.given[:2] if binning.given else (-np.inf, np.inf)
    size = max(_PIECE_PIXELS * shape[0] // math.prod(shape), 1), *shape[1:]
    for tile in sorted(cut_tiles(scene, size), key=lambda tile: abs(tile.own[0].start - middle[0])):
        piece = tile.scene if labels is None else tile.scene.within(labels[tile.own] != 0)
        gray, inside = piece.gray()
        values = (gray if inside is None else gray[inside != 0]).astype(np.float64)
        if plainly_suits(binning, pixels.dtype, values).any():
            return _SUITED
        least, greatest = values.min(initial=least), values.max(initial=greatest)
        holds |= bool(((values >= low) & (values <= high)).any())
    return least, greatest, holds


def require_suited(binning: Binning, notes: list[Note]) -> None:
    if _SUITED in notes:
        return
    leasts, greatests, holds = zip(*notes, strict=True)
    if not (least := min(leasts)) < (greatest := max(greatests)):
        return
    values = f"the image's values, from {least:g} to {greatest:g}"
    if any(holds):
        width = f"bin_width={binning.width:g}" if binning.width else "this value_range"
        raise ValueError(
            f"{width} leaves one level for {values}, and so no texture: give value_range and "
            "bin_width in the image's own units"
        )
    assert binning.given
    raise ValueError(
        f"value_range=({binning.given.low:g}, {binning.given.high:g}) holds none of {values}: "
        'give it in the image\'s own units, or use "own"'
    )


def _has_wide_levels(binning: Binning, dtype: np.dtype) -> bool:
    given = binning.given
    width = binning.width or ((given.high - given.low) / given.levels if given else 0)
    return dtype.kind == "f" and width > _WIDE_LEVEL
