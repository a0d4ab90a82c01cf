"""Codes of a circle, as byte planes: plane k holds bits 8k to 8k + 7 of every code.

``reference.lbp.lbp_bits`` states the arithmetic. Each row of ``taps`` is a pixel that the circle
reads: (down, right, the earlier tap that it is reached from). Tap 0 is the centre. ``corners``
gives each point's four taps, diagonal by diagonal, and ``weights`` their weights: the first is 1.

A common circle gets a kernel of its own. Its taps are reached by hops of one pixel, so the rise of
each hop is taken once for a tile, in float32, and shared by all the circles that cross it. A tap
then costs one addition in any dtype. The tables are constants, so taps stay in registers.
"""

from typing import Any

import numpy as np

from fastlbp._kernels.strips import drain_strip, fill_strip
from fastlbp._kernels.unroll import named, registers, unrolled
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import Compiled, inline, kernel, stage
from fastlbp._runtime.simd import (
    absolute,
    bitmask,
    convert,
    lanes_of,
    load,
    maximum,
    minimum,
    multiply_add,
    reinterpret,
    splat,
    store,
    where,
)

LANES = 64
GAIN, LIFT = 2.0**50, 2.0**-20
# For pixels within this factor of 1, no step overflows or underflows, so none needs rescaling.
MODERATE = 2.0**60


@inline
def _lifted(rise: Any, gain: float) -> Any:
    rise = convert(rise, np.float32)
    # The product with the gain is exact, so fusing it changes nothing. A zero comes out positive.
    return multiply_add(rise, gain, absolute(rise) * (GAIN * LIFT))


@inline
def _weighed(a: Any, b: Any, c: Any, d: Any, weights: Array, point: int) -> Any:
    return (a + b * weights[point, 1]) + (c * weights[point, 2] + d * weights[point, 3])


@inline
def _excess(steps: Array, corners: Array, weights: Array, point: int) -> Any:
    """Return a multiple of a point's sample less the centre, given each tap's step."""
    a = load(steps, corners[point, 0] * 16, 16)
    if corners[point, 0] == corners[point, 1]:  # The point lies on a pixel.
        return a
    b, c = load(steps, corners[point, 1] * 16, 16), load(steps, corners[point, 2] * 16, 16)
    return _weighed(a, b, c, load(steps, corners[point, 3] * 16, 16), weights, point)


@inline
def _offset(taps: Array, tap: int, pitch: int) -> int:
    return taps[np.uint64(tap), 0] * pitch + taps[np.uint64(tap), 1]


@inline
def _leap(strip: Array, at: int, middle: Any) -> Any:
    return _lifted(load(strip, at, LANES) - middle, GAIN)


@stage
def _code_by_leaps(
    strip: Array, centre: int, pitch: int, n: int,
    taps: Array, corners: Array, weights: Array, codes: Array,
) -> None:  # fmt: skip
    for i in range(0, n, LANES):
        at = centre + i
        middle = load(strip, at, LANES)
        for plane in range(len(codes)):
            code, bit = splat(np.uint8(0), LANES), splat(np.uint8(1), LANES)
            for point in range(np.uint64(8 * plane), np.uint64(min(8 * plane + 8, len(corners)))):
                a = _leap(strip, at + _offset(taps, corners[point, 0], pitch), middle)
                if corners[point, 0] != corners[point, 1]:
                    b = _leap(strip, at + _offset(taps, corners[point, 1], pitch), middle)
                    c = _leap(strip, at + _offset(taps, corners[point, 2], pitch), middle)
                    d = _leap(strip, at + _offset(taps, corners[point, 3], pitch), middle)
                    a = _weighed(a, b, c, d, weights, point)
                code, bit = where(a >= 0, code + bit, code), bit + bit
            store(codes, (plane, i), code)


@inline
def _wide(strip: Array, at: int) -> Any:
    return convert(load(strip, at, 16), np.float64)


@stage
def _code_rescaled(
    strip: Array, centre: int, pitch: int, n: int,
    taps: Array, corners: Array, weights: Array, steps: Array, codes: Array,
) -> None:  # fmt: skip
    """Give the same bits for huge or tiny values, by scaling each neighbourhood first."""
    store(steps, 0, splat(np.float32(0), 16))
    for at in range(centre, centre + n, 16):
        largest = splat(2.0**-1022, 16)
        for tap in range(len(taps)):
            largest = maximum(absolute(_wide(strip, at + _offset(taps, tap, pitch))), largest)
        scale = reinterpret(2047 - (reinterpret(largest, np.int64) >> 52) << 52, np.float64)
        for tap in range(1, len(taps)):
            parent = taps[tap, 2]
            rise = _wide(strip, at + _offset(taps, tap, pitch)) * scale
            rise -= _wide(strip, at + _offset(taps, parent, pitch)) * scale
            step = load(steps, parent * 16, 16) + _lifted(rise * (MODERATE / 4), GAIN)
            store(steps, tap * 16, step)
        for plane in range(len(codes)):
            code, bit = splat(np.uint8(0), 16), splat(np.uint8(1), 16)
            for point in range(8 * plane, min(8 * plane + 8, len(corners))):
                is_set = _excess(steps, corners, weights, point) >= 0
                code, bit = where(is_set, code + bit, code), bit + bit
            store(codes, (plane, at - centre), code)


@stage
def _is_moderate(strip: Array, n: int) -> bool:
    """Say whether each of ``n`` values is 0, NaN, or within a factor ``MODERATE`` of 1."""
    most = least = convert(splat(1, 32), strip)
    store(strip, n, most)  # over whatever follows them
    for i in range(0, n, 32):
        size = absolute(load(strip, i, 32))
        most, least = maximum(size, most), where(size > 0, minimum(size, least), least)
    return not bitmask((most > MODERATE) | (least < 1 / MODERATE))


@stage
def _take_rises(strip: Array, pitch: int, n: int, rises: Array) -> None:
    """Fill rows 0 to 3 with the lifted rises of hops east, west, south and north.

    Each stands at the earlier of its two pixels.
    """
    for i in range(0, n, 16):
        pixel = load(strip, i, 16)
        across, down = load(strip, i + 1, 16) - pixel, load(strip, i + pitch, 16) - pixel
        store(rises, (0, i), _lifted(across, GAIN))
        store(rises, (1, i), _lifted(across, -GAIN))
        store(rises, (2, i), _lifted(down, GAIN))
        store(rises, (3, i), _lifted(down, -GAIN))


@inline
def _hop(steps: Array, tap: int, rises: Array, at: int, pitch: int, taps: Array) -> Array:
    step = splat(np.float32(-0.0), 16)  # LLVM drops the addition of this zero, not of the other.
    if tap:
        parent = taps[tap, 2]
        down, right = taps[tap, 0] - taps[parent, 0], taps[tap, 1] - taps[parent, 1]
        at += _offset(taps, parent if down + right > 0 else tap, pitch)
        rise = load(rises, (2 * abs(down) + (down + right < 0), at), 16)
        step = load(steps, parent * 16, 16) + rise
    store(steps, tap * 16, step)
    return steps


@inline
def _shift_in_sign(signs: Any, turn: int, steps: Array, corners: Array, weights: Array) -> Any:
    """Take the points from last to first. A sign bit is cheaper to move than a comparison's."""
    excess = _excess(steps, corners, weights, len(corners) - 1 - turn)
    return signs << 1 | reinterpret(excess, np.uint32) >> 31


def band_kernel(name: str, own: tuple[Array, Array, Array] | None = None) -> Compiled:
    """Make the kernel "leaps", the kernel "rescaled", or one for a common circle's own tables."""
    own_taps, own_corners, own_weights = own or ((), (), ())
    n_taps, n_points, rescales = len(own_taps), len(own_corners), name == "rescaled"

    def circle_band(
        gray: Array, first: int, rows: int, margin: int, border: int, reach: int,
        taps: Array, corners: Array, weights: Array, tall: int, wide: int,
        strip: Array, work: Array, codes: Array, planes: Array,
    ) -> bool:  # fmt: skip
        """Write ``rows`` rows of codes to flat ``planes``, or give up if values need rescaling.

        The first square's top is row ``first``. Tiles are ``tall`` x ``wide`` codes. ``strip``
        holds a tile's pixels as floats, ``work`` its rises or steps, and ``codes`` its planes.
        """
        width = gray.shape[1] + 2 * (margin - reach)
        for top in range(0, rows, tall):
            for left in range(0, width, wide):
                down, across = min(tall, rows - top), min(wide, width - left)
                pitch = across + 2 * reach
                centre, n = reach * pitch + reach, down * pitch - 2 * reach
                fill_strip(gray, first + top, left - margin, down + 2 * reach, pitch, border, strip)
                holds_floats = lanes_of(gray) <= 16
                if rescales:
                    _code_rescaled(strip, centre, pitch, n, taps, corners, weights, work, codes)
                elif holds_floats and not _is_moderate(strip, n + 2 * centre):
                    return False
                elif n_points:
                    _take_rises(strip, pitch, n + 2 * centre, work)
                    for i in range(0, n, 16):
                        steps = registers(n_taps, splat(np.float32(0), 16))
                        unrolled(_hop, n_taps, steps, (work, centre + i, pitch, own_taps))
                        ones, tables = splat(np.uint32(255), 16), (steps, own_corners, own_weights)
                        code = ~unrolled(_shift_in_sign, n_points, ones, tables)
                        for plane in range((n_points + 7) // 8):
                            store(codes, (plane, i), convert(code >> 8 * plane, np.uint8))
                else:
                    _code_by_leaps(strip, centre, pitch, n, taps, corners, weights, codes)
                for plane in range(len(codes)):
                    start, at = plane * codes.shape[1], (plane * rows + top) * width + left
                    drain_strip(codes, start, pitch, down, across, planes, at, width)
        return True

    return kernel(named(name, circle_band))
