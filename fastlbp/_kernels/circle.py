"""Codes of a circle, as byte planes: plane k holds bits 8k to 8k + 7 of every code.

``reference.lbp.circle_bit`` states the arithmetic. ``taps`` lists each pixel that the circle reads
once, as (down, right); ``corners`` gives each point's four taps, and ``weights`` their weights.
The first weight is 1, the last two are negated, and a point on a pixel has no others.
"""

from typing import Any

import numpy as np

from fastlbp._kernels.strips import aligned_start, drain_strip, fill_strip
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd import (
    absolute,
    convert,
    lanes_of,
    load,
    maximum,
    multiply_add,
    reinterpret,
    splat,
    store,
    where,
)

LANES = 64
LIFT = 2.0**-20


@inline
def _reaches_centre(a: Any, b: Any, c: Any, d: Any, weights: Array, point: int) -> Any:
    return a + b * weights[point, 1] >= c * weights[point, 2] + d * weights[point, 3]


@stage
def _code_run(
    strip: Array,
    centre: int,
    pitch: int,
    n: int,
    taps: Array,
    corners: Array,
    weights: Array,
    steps: Array,
    codes: Array,
) -> None:
    """Subtract the centre from each tap once, then let all the points share the differences."""
    base = aligned_start(steps)
    points = len(corners)
    for i in range(0, n, LANES):
        middle = load(strip, centre + i, LANES)
        for tap in range(len(taps)):
            pixel = load(strip, centre + i + taps[tap, 0] * pitch + taps[tap, 1], LANES)
            step = convert(pixel - middle, np.float32)
            # The product is exact, so fusing it changes nothing.
            store(steps, base + tap * LANES, multiply_add(absolute(step), LIFT, step))
        for plane in range(len(codes)):
            code = splat(np.uint8(0), LANES)
            for turn in range(min(8, points - 8 * plane)):
                point = min(8 * plane + 8, points) - 1 - turn
                a = load(steps, base + corners[point, 0] * LANES, LANES)
                code += code
                if corners[point, 0] == corners[point, 1]:
                    code = where(a >= 0, code + 1, code)
                else:
                    b = load(steps, base + corners[point, 1] * LANES, LANES)
                    c = load(steps, base + corners[point, 2] * LANES, LANES)
                    d = load(steps, base + corners[point, 3] * LANES, LANES)
                    code = where(_reaches_centre(a, b, c, d, weights, point), code + 1, code)
            store(codes, (plane, i), code)


@stage
def _is_moderate(strip: Array, n: int) -> bool:
    """Say whether float32 holds every difference and product without being rescaled."""
    extreme = False
    for i in range(n):
        size = abs(strip[i])
        extreme |= (size > np.float32(2.0**32)) | ((size < np.float32(2.0**-32)) & (size != 0))
    return not extreme


@inline
def _largest(a: Any, b: Any, c: Any, d: Any) -> Any:
    return maximum(maximum(absolute(a), absolute(b)), maximum(absolute(c), absolute(d)))


@inline
def _rescaled(step: Any, scale: Any) -> Any:
    narrow = convert(step * scale * 2.0**62, np.float32)
    return narrow + absolute(narrow) * LIFT


@inline
def _tap(strip: Array, at: int, pitch: int, taps: Array, tap: int) -> Any:
    return convert(load(strip, at + taps[tap, 0] * pitch + taps[tap, 1], 8), np.float64)


@stage
def _code_extreme_run(
    strip: Array,
    centre: int,
    pitch: int,
    n: int,
    taps: Array,
    corners: Array,
    weights: Array,
    codes: Array,
) -> None:
    """Give the same bits for huge or tiny values, by scaling each point's differences."""
    for i in range(0, n, 8):
        middle = convert(load(strip, centre + i, 8), np.float64)
        code = splat(np.uint8(0), 8)
        for point in range(len(corners)):
            a = _tap(strip, centre + i, pitch, taps, corners[point, 0])
            b = _tap(strip, centre + i, pitch, taps, corners[point, 1])
            c = _tap(strip, centre + i, pitch, taps, corners[point, 2])
            d = _tap(strip, centre + i, pitch, taps, corners[point, 3])
            half = where(_largest(a - middle, b - middle, c - middle, d - middle) == np.inf, 0.5, 1)
            level = middle * half
            a, b, c, d = a * half - level, b * half - level, c * half - level, d * half - level
            exponent = maximum(reinterpret(_largest(a, b, c, d), np.int64) >> 52, 1)
            scale = reinterpret((2047 - exponent) << 52, np.float64)
            bit = _reaches_centre(
                _rescaled(a, scale),
                _rescaled(b, scale),
                _rescaled(c, scale),
                _rescaled(d, scale),
                weights,
                point,
            )
            if point % 8 == 0:
                code = splat(np.uint8(0), 8)
            code = where(bit, code + (1 << point % 8), code)
            store(codes, (point // 8, i), code)


@kernel
def circle_band(
    gray: Array,
    first: int,
    rows: int,
    margin: int,
    border: int,
    reach: int,
    taps: Array,
    corners: Array,
    weights: Array,
    strip: Array,
    steps: Array,
    codes: Array,
    planes: Array,
) -> None:
    """Write ``rows`` rows of codes to flat ``planes``; the first square's top is row ``first``.

    The scratch is ``strip`` (float32, or float64 for such an image), ``steps`` (float32, ``LANES``
    for each tap and one more) and ``codes`` (bytes, a strip's size for each plane).
    """
    pitch = gray.shape[1] + 2 * margin
    cols = pitch - 2 * reach
    centre = reach * pitch + reach
    step = (strip.size - LANES) // pitch - 2 * reach
    holds_integers = lanes_of(gray) > 16
    for top in range(0, rows, step):
        tall = min(step, rows - top)
        n = tall * pitch - 2 * reach
        fill_strip(gray, first + top, tall + 2 * reach, margin, border, strip)
        if holds_integers or _is_moderate(strip, (tall + 2 * reach) * pitch):
            _code_run(strip, centre, pitch, n, taps, corners, weights, steps, codes)
        else:
            _code_extreme_run(strip, centre, pitch, n, taps, corners, weights, codes)
        for plane in range(len(codes)):
            at = (plane * rows + top) * cols
            drain_strip(codes, plane * codes.shape[1], pitch, tall, cols, planes, at)
