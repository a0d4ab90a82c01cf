"""Circle samples in scikit-image's arithmetic: float64, weighed by absolute coordinates.

The weights' last bits vary by column and by row, so each point runs down a block of columns. The
columns' weights then stay in registers, and one row's lower blend is the next row's upper blend.
``offsets`` holds each point's (down, right); no offset is longer than ``reach``.
"""

from typing import Any

import numpy as np

from fastlbp._kernels.strips import CONSTANT, aligned_start, drain_strip, fill_strip
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd import convert, iota, load, splat, store, where

LANES = 32


@inline
def _blend(strip: Array, at: int, right: int, share: Any) -> Any:
    return (1 - share) * load(strip, at, LANES) + share * load(strip, at + right, LANES)


@inline
def _start(strip: Array, centre: int, pitch: int, left: int, dy: float, dx: float) -> Any:
    """Return where a point's lower row lies, its step to the right, its weights and upper blend."""
    cols = convert(iota(np.int32, LANES), np.float64) + left
    share = (cols + dx) - (cols + np.floor(dx))
    right = int(np.ceil(dx) - np.floor(dx))
    at = centre + int(np.floor(dx))
    upper = _blend(strip, at + int(np.floor(dy)) * pitch, right, share)
    return at + int(np.ceil(dy)) * pitch, right, share, upper


@inline
def _sample(upper: Any, lower: Any, row: int, dy: float) -> Any:
    if dy == np.floor(dy):
        return lower + 0 * lower  # As in the original, infinity becomes NaN.
    share = (row + dy) - (row + np.floor(dy))
    return (1 - share) * upper + share * lower


@stage
def _code_strip(
    strip: Array, first: int, tall: int, cols: int, reach: int, offsets: Array, codes: Array
) -> None:
    pitch = cols + 2 * reach
    for left in range(0, cols, LANES):
        centre = reach * pitch + reach + left
        for point in range(len(offsets)):
            dy, dx = offsets[point, 0], offsets[point, 1]
            at, right, share, upper = _start(strip, centre, pitch, left, dy, dx)
            for row in range(tall):
                lower = _blend(strip, at + row * pitch, right, share)
                step = _sample(upper, lower, first + row, dy) - load(
                    strip, centre + row * pitch, LANES
                )
                place = point // 8, row, left
                code = load(codes, place, LANES) if point % 8 else splat(np.uint8(0), LANES)
                store(codes, place, where(step >= 0, code + (1 << point % 8), code))
                upper = lower


@kernel
def skimage_codes(
    gray: Array,
    first: int,
    rows: int,
    reach: int,
    offsets: Array,
    strip: Array,
    codes: Array,
    planes: Array,
) -> None:
    """Write the byte planes of ``rows`` rows from ``first`` on.

    The scratch is ``codes``, (planes, strip's rows, columns rounded up to ``LANES``), and ``strip``.
    """
    cols = gray.shape[1]
    _, step, wide = codes.shape
    for top in range(0, rows, step):
        tall = min(step, rows - top)
        fill_strip(gray, first + top - reach, tall + 2 * reach, reach, CONSTANT, strip)
        _code_strip(strip, first + top, tall, cols, reach, offsets, codes)
        for plane in range(len(codes)):
            drain_strip(
                codes, plane * step * wide, wide, tall, cols, planes, (plane * rows + top) * cols
            )


@stage
def _vary_strip(
    strip: Array,
    first: int,
    tall: int,
    cols: int,
    reach: int,
    offsets: Array,
    sums: Array,
    variances: Array,
) -> None:
    pitch, points = cols + 2 * reach, len(offsets)
    base = aligned_start(sums)
    for left in range(0, cols, LANES):
        for i in range(2 * tall):
            store(sums, base + i * LANES, splat(0.0, LANES))
        for point in range(points):
            dy, dx = offsets[point, 0], offsets[point, 1]
            at, right, share, upper = _start(
                strip, reach * pitch + reach + left, pitch, left, dy, dx
            )
            for row in range(tall):
                lower = _blend(strip, at + row * pitch, right, share)
                sample = _sample(upper, lower, first + row, dy)
                i = base + 2 * row * LANES
                store(sums, i, load(sums, i, LANES) + sample)
                store(sums, i + LANES, load(sums, i + LANES, LANES) + sample * sample)
                upper = lower
        for row in range(tall):
            plain = load(sums, base + 2 * row * LANES, LANES)
            squared = load(sums, base + (2 * row + 1) * LANES, LANES)
            variance = (squared - plain * plain / points) / points
            store(variances, (row, left), where(variance != 0, variance, np.nan))


@kernel
def skimage_variances(
    gray: Array,
    first: int,
    reach: int,
    offsets: Array,
    strip: Array,
    sums: Array,
    variances: Array,
    out: Array,
) -> None:
    """Write the samples' variance, or NaN for none, for the rows from ``first`` on.

    The scratch is ``variances``, shaped as a plane of ``skimage_codes``, ``sums`` and ``strip``.
    """
    rows, cols = out.shape
    step, wide = variances.shape
    for top in range(0, rows, step):
        tall = min(step, rows - top)
        fill_strip(gray, first + top - reach, tall + 2 * reach, reach, CONSTANT, strip)
        _vary_strip(strip, first + top, tall, cols, reach, offsets, sums, variances)
        drain_strip(variances, 0, wide, tall, cols, out, top * cols)
