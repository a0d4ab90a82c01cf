"""A few numbers that say whether a picture is fit to be judged. None depends on channel order."""

import functools
import math
from typing import NamedTuple

import numpy as np

from fastlbp._kernels.image.lines import sum_lines
from fastlbp._kernels.image.vessels import CELL, clearest_lines
from fastlbp._runtime.arrays import Array, plain, read_only
from fastlbp._runtime.scratch import shaped_scratch

COARSE_SHARE = 0.3
VESSEL_SIDE = 256  # of a standardized square in which a vessel is 1 to 3 pixels wide

_LINES = 24
_SCALES = 5
# Contrast is relative, except in the dark, where a logarithm would blow up the noise.
_LOGS = 100 * np.log(np.arange(256, dtype=np.float32) + 32)


class Quality(NamedTuple):
    """Light and contrasts are in octaves of grey levels: 1 more is twice as much.

    What a recipe does not measure is NaN.
    """

    light: float = math.nan  # the brightest channel's mean: 8 is white
    glare: float = math.nan  # the share of pixels with a channel at white
    color: float = math.nan  # saturation: 0 for grey
    sharpness: float = math.nan  # contrast over 1 to 4 pixels, less a share of that over 16
    roughness: float = math.nan  # typical contrast over 8 pixels, relative to the brightness
    speckle: float = math.nan  # see ``speckle_of``
    vessels: float = math.nan  # see ``vessel_contrast``
    whiteout: float = math.nan  # the share of pixels whose green is at white
    width: float = math.nan  # of the field in pixels, up to the recipe's size


def quality_of(pixels: Array, length: int, inset: float = 0) -> Quality:
    """Measure uint8 pixels along some rows and columns, each sampled at ``length`` places.

    ``length`` is a multiple of 16, and ``inset`` the share of each side left out at both ends.
    """
    places = line_places(*pixels.shape[:2], length, inset)
    flat = plain(pixels).reshape(len(pixels) * pixels.shape[1], -1)
    bends = np.zeros((_SCALES, 2), np.int64)
    sums = sum_lines(flat, places, np.empty(length, np.int64), bends)
    total, brightest, dimmest, glare = (each / places.size for each in sums)
    steps = 2 ** np.arange(_SCALES)
    absolute, squared = bends.T / (len(places) * (length // steps - 2))
    typical = np.log2((absolute / (3 * steps) + 0.1) / (total / 3 + 1))
    strong = np.log2(np.sqrt(squared / (3 * steps) ** 2 + 0.01))
    return Quality(
        light=np.log2(brightest + 1),
        glare=glare,
        color=1 - (dimmest + 1) / (brightest + 1),
        sharpness=strong[:3].mean() - COARSE_SHARE * strong[4],
        roughness=typical[3],
    )


@functools.lru_cache(16)
def line_places(rows: int, cols: int, length: int, inset: float) -> Array:
    """Return the flat places of evenly spread rows, and then columns."""

    def spread(side: int, count: int) -> Array:
        return (side * (inset + (1 - 2 * inset) * np.arange(0.5, count) / count)).astype(np.intp)

    across = cols * spread(rows, _LINES)[:, None] + spread(cols, length)
    down = spread(cols, _LINES)[:, None] + cols * spread(rows, length)
    return read_only(np.vstack([across, down]))


def speckle_of(image: Array) -> float:
    """Return how little a pixel says of its next neighbours: 1 in pure noise, less in a picture."""
    rows = np.atleast_3d(image[:: len(image) // 16 + 1, :256])
    green = rows[..., rows.shape[2] // 2].astype(np.float32).ravel()
    green -= green.mean()
    products = [np.vecdot(green[lag:], green[:-lag]) for lag in (1, 2, 3)]
    return float(1 - np.abs(products).max() / (np.vecdot(green, green) + 1))


def vessel_contrast(pixels: Array, field: Array) -> float:
    """Return the contrast, in per cent, of the dark lines in the clearest quarter of the field.

    ``pixels`` is a uint8 square of ``VESSEL_SIDE``, and ``field`` its mask at any size. A pixel's
    contrast is the greater eigenvalue of green's Hessian less the size of the other, so that spots
    and noise count little.
    """
    cells = VESSEL_SIDE // CELL - 2  # all but the outermost
    planes = shaped_scratch("vessels", (2, VESSEL_SIDE, VESSEL_SIDE), np.float32)
    peaks = np.full((cells, cells * CELL), -np.inf, np.float32)
    clearest_lines(plain(np.atleast_3d(pixels)), _LOGS, planes, peaks)
    clearest = np.maximum.reduce([peaks[:, col::CELL] for col in range(CELL)])
    # The rim is no vessel. A field is convex, so four corners tell that a cell is well inside it.
    middles = np.arange(CELL // 2, VESSEL_SIDE, CELL) * len(field) // VESSEL_SIDE
    marks = field[middles[:, None], middles]
    is_inside = marks[:-2, :-2] & marks[:-2, 2:] & marks[2:, :-2] & marks[2:, 2:]
    ranked = np.sort(clearest[is_inside])
    return float(ranked[3 * len(ranked) // 4]) if len(ranked) else 0.0
