"""A band of codes that read 3x3 pixels: the square's, and the unit circle's on bytes."""

from typing import Any

import numpy as np

from fastlbp._kernels.square import LANES, square_codes_at
from fastlbp._kernels.strips import CONSTANT, VALID, drain_strip, fill_strip, mirrored
from fastlbp._kernels.unroll import named
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import Compiled, inline, kernel
from fastlbp._runtime.simd import convert, lane, load, store, where

_SIDE_WEIGHT = round((2**0.5 - 1) * 2**16)  # beside the far corner's 1


@inline
def _diagonal_bit(corner: Any, one_side: Any, other_side: Any, centre: Any) -> Any:
    level = convert(centre, np.int16)
    sides = convert(one_side, np.int16) + convert(other_side, np.int16) - (level + level)
    weighed = convert(convert(sides, np.int32) * _SIDE_WEIGHT >> 16, np.int16)
    return convert(corner, np.int16) + weighed >= level


@inline
def _circle_codes_at(source: Array, above: int, level: int, below: int) -> Any:
    """Code 8 points at radius 1 in 16-bit integers. For bytes, that gives ``circle.py``'s bits."""
    centre = load(source, level + 1)
    east, north = load(source, level + 2), load(source, above + 1)
    west, south = load(source, level), load(source, below + 1)
    codes = where(east >= centre, np.uint8(1), 0)
    codes = where(_diagonal_bit(load(source, above + 2), east, north, centre), codes + 2, codes)
    codes = where(north >= centre, codes + 4, codes)
    codes = where(_diagonal_bit(load(source, above), north, west, centre), codes + 8, codes)
    codes = where(west >= centre, codes + 16, codes)
    codes = where(_diagonal_bit(load(source, below), west, south, centre), codes + 32, codes)
    codes = where(south >= centre, codes + 64, codes)
    return where(_diagonal_bit(load(source, below + 2), south, east, centre), codes + 128, codes)


@inline
def _rim_code(gray: Array, above: int, level: int, below: int, col: int, border: int) -> Any:
    """Code one square in the first or the last column."""
    west, east = mirrored(col - 1, gray.shape[1], border), mirrored(col + 1, gray.shape[1], border)
    upper = level + east, above + east, above + col, above + west
    lower = level + west, below + west, below + col, below + east
    centre, code = _pixel(gray, level + col), 0
    for bit in range(4):
        code |= (_pixel(gray, upper[bit]) >= centre) << bit
        code |= (_pixel(gray, lower[bit]) >= centre) << bit + 4
    return code


@inline
def _pixel(gray: Array, at: int) -> Any:
    return lane(load(gray, at, 1), 0)


def _band_kernel(shape: str) -> Compiled:
    is_circle = shape == "circle"

    def band(
        gray: Array, first: int, rows: int, margin: int, border: int,
        strip: Array, codes: Array, out: Array,
    ) -> None:  # fmt: skip
        """Write ``rows`` rows of codes to flat ``out``; the first square's top is row ``first``.

        Wide rows are read where they lie. Others pass through ``strip`` and ``codes``, which are
        scratch in the image's dtype and in bytes, for at least three padded rows and ``2 * LANES``.
        """
        height, width = gray.shape
        pitch = width + 2 * margin
        cols = pitch - 2
        if width - 2 >= LANES and (border == VALID or (border != CONSTANT and not is_circle)):
            for row in range(rows):
                above = mirrored(first + row, height, border) * width
                below = mirrored(first + row + 2, height, border) * width
                level, at = (first + row + 1) * width, row * cols
                for step in range(0, width - 2, LANES):
                    i = min(step, width - 2 - LANES)
                    if is_circle:
                        some = _circle_codes_at(gray, above + i, level + i, below + i)
                    else:
                        some = square_codes_at(gray, above + i, level + i, below + i)
                    store(out, at + margin + i, some)
                if margin:
                    out[at] = _rim_code(gray, above, level, below, 0, border)
                    out[at + cols - 1] = _rim_code(gray, above, level, below, cols - 1, border)
            return
        step = (min(strip.size, codes.size) - 2 * LANES) // pitch - 2
        for top in range(0, rows, step):
            tall = min(step, rows - top)
            fill_strip(gray, first + top, -margin, tall + 2, pitch, border, strip)
            for i in range(0, tall * pitch, LANES):
                if is_circle:
                    store(codes, i, _circle_codes_at(strip, i, i + pitch, i + 2 * pitch))
                else:
                    store(codes, i, square_codes_at(strip, i, i + pitch, i + 2 * pitch))
            drain_strip(codes, 0, pitch, tall, cols, out, top * cols, cols)

    return kernel(named(shape, band))


square_band, unit_circle_band = _band_kernel("square"), _band_kernel("circle")
