"""Means and standard deviations in one pass over interleaved pixels.

Three vectors in a row hold whole pixels, so each of their lanes keeps to one channel. Values are
measured from the first pixel inside, so that a small spread far from zero does not cancel.

Both kernels fill ``out`` (N, 6) from N images of 1 or 3 ``bands`` in flat ``pixels``. They return
how many pixels of an image are inside the flat mask, or -1 if a result is not finite.
"""

import math
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd import (
    bitmask,
    convert,
    iota,
    lanes_of,
    load,
    multiply_add,
    popcount,
    reinterpret,
    shuffler,
    splat,
    total,
    where,
)

_FLOATS, _BYTES = 16, 64
# 16-bit lanes hold the sum of 256 bytes.
_RUN = 256 * 3 * _BYTES

_first_third = shuffler(lambda lanes: [i // 3 for i in range(lanes)])
_second_third = shuffler(lambda lanes: [i // 3 for i in range(lanes, 2 * lanes)])
_last_third = shuffler(lambda lanes: [i // 3 for i in range(2 * lanes, 3 * lanes)])


@inline
def _first_inside(inside: Array | None, size: int) -> int:
    if inside is None:
        return 0
    i = 0
    while i + _BYTES <= size and not bitmask(load(inside, i) != 0):
        i += _BYTES
    while i < size and not inside[i]:
        i += 1
    return i


@inline
def _count(flags: Any) -> int:
    return popcount(bitmask(flags != 0))


@inline
def _flags(inside: Array | None, i: int, bands: int, like: Any) -> Any:
    """Return the mask's bytes for the three vectors from ``i`` on, and how many are not zero."""
    lanes = lanes_of(like)
    if inside is None:
        every = splat(np.uint8(1), lanes)
        return every, every, every, 3 * lanes
    if bands == 1:
        a, b = load(inside, i, lanes), load(inside, i + lanes, lanes)
        c = load(inside, i + 2 * lanes, lanes)
        return a, b, c, _count(a) + _count(b) + _count(c)
    x = load(inside, np.uint64(i) // np.uint64(3), lanes)
    return _first_third(x, x), _second_third(x, x), _last_third(x, x), 3 * _count(x)


@inline
def _in_turn(lanes: Any, shift: int, a: Any, b: Any, c: Any) -> Any:
    """Take lane i from a, b or c as (i + ``shift``) % 3 says."""
    i = iota(np.uint16, lanes_of(lanes)) + shift
    turn = i - (i * 171 >> 9) * 3
    return where(turn == 0, a, where(turn == 1, b, c))


@inline
def _add_channels(a: Any, b: Any, c: Any, stride: int, first: int, out: Array) -> None:
    """Add lane i of three vectors in a row to ``out[(first + stride * i) % 3]``."""
    if lanes_of(a) % 3 == 2:
        b, c = c, b
    out[first % 3] += total(_in_turn(a, 0, a, c, b))
    out[(first + stride) % 3] += total(_in_turn(a, 2, a, c, b))
    out[(first + 2 * stride) % 3] += total(_in_turn(a, 1, a, c, b))


@inline
def _finish(
    values: Array, inside: Array | None, first: int, stop: int, bands: int, counted: int, row: Array
) -> int:
    """Add the values from ``stop`` on, and turn three sums and three of squares into moments."""
    if bands == 1:
        row[0], row[3] = row[0] + row[1] + row[2], row[3] + row[4] + row[5]
    count = 0
    for band in range(bands):
        base, sums, squares = np.float64(values[first + band]), row[band], row[3 + band]
        count = counted // bands
        for pixel in range(stop // bands, values.size // bands):
            if inside is None or inside[np.uint64(pixel)]:
                step = values[np.uint64(pixel * bands + band)] - base
                sums, squares, count = sums + step, squares + step * step, count + 1
        if not squares < np.inf:
            return -1
        mean = sums / count
        row[band], row[3 + band] = base + mean, math.sqrt(max(squares / count - mean**2, 0))
    if bands == 1:
        row[1], row[2], row[4], row[5] = row[0], row[0], row[3], row[3]
    return count


@inline
def _add_floats(sums: Any, values: Array, i: int, flags: Any, base: Any) -> Any:
    step = where(flags != 0, convert(load(values, i, _FLOATS), np.float64) - base, 0)
    return sums[0] + step, multiply_add(step, step, sums[1])


@kernel
def float_moments(pixels: Array, inside: Array | None, bands: int, out: Array) -> int:
    size, zero, count = pixels.size // len(out), splat(0.0, _FLOATS), 0
    first = _first_inside(inside, size // bands) * bands
    stop = size - (size - first) % (3 * _FLOATS)
    for n in range(len(out) if first < size else 0):
        values, row = pixels[n * size : (n + 1) * size], out[n]
        red, green = zero + values[first], zero + values[first + bands // 3]
        blue = zero + values[first + bands - 1]
        bases = _in_turn(zero, 0, red, green, blue), _in_turn(zero, 1, red, green, blue)
        last_base = _in_turn(zero, 2, red, green, blue)
        a, b, c = (zero, zero), (zero, zero), (zero, zero)
        counted = 0
        for i in range(first, stop, 3 * _FLOATS):
            flags = _flags(inside, i, bands, zero)
            a = _add_floats(a, values, i, flags[0], bases[0])
            b = _add_floats(b, values, i + _FLOATS, flags[1], bases[1])
            c = _add_floats(c, values, i + 2 * _FLOATS, flags[2], last_base)
            counted += flags[3]
        row[:] = 0
        _add_channels(a[0], b[0], c[0], 1, 0, row)
        _add_channels(a[1], b[1], c[1], 1, 0, row[3:])
        count = _finish(values, inside, first, stop, bands, counted, row)
        if count < 0:
            break
    return count


@inline
def _add_pairs(sums: Any, pairs: Any) -> Any:
    """Add lanes that each hold two halves: whole, wrapping round, and the upper half alone."""
    return sums[0] + pairs, sums[1] + (pairs >> (8 if lanes_of(pairs) == _BYTES // 2 else 16))


@inline
def _add_bytes(sums: Any, values: Array, i: int, flags: Any) -> Any:
    """Bytes are never widened: two share a 16-bit lane, and two of their squares a 32-bit one."""
    pairs = reinterpret(where(flags != 0, load(values, i), 0), np.uint16)
    even, odd = pairs & 255, pairs >> 8
    return (
        _add_pairs(sums[0], pairs),
        _add_pairs(sums[1], reinterpret(even * even, np.uint32)),
        _add_pairs(sums[2], reinterpret(odd * odd, np.uint32)),
    )


@inline
def _add_halves(a: Any, b: Any, c: Any, first: int, out: Array) -> None:
    """Undo ``_add_pairs`` for lanes whose lower half starts at byte ``first``."""
    stride = _BYTES // lanes_of(a[0])
    bits = 4 * stride
    lower = a[0] - (a[1] << bits), b[0] - (b[1] << bits), c[0] - (c[1] << bits)
    for x, y, z, start in (*lower, first), (a[1], b[1], c[1], first + stride // 2):
        wide = convert(x, np.int32), convert(y, np.int32), convert(z, np.int32)
        _add_channels(wide[0], wide[1], wide[2], stride, start, out)


@kernel
def byte_moments(pixels: Array, inside: Array | None, bands: int, out: Array) -> int:
    size, count = pixels.size // len(out), 0
    first = _first_inside(inside, size // bands) * bands
    stop = size - (size - first) % (3 * _BYTES)
    narrow, wide = splat(np.uint16(0)), splat(np.uint32(0))
    for n in range(len(out) if first < size else 0):
        values, row = pixels[n * size : (n + 1) * size], out[n]
        row[:] = 0
        counted = 0
        for run in range(first, stop, _RUN):
            a = b = c = (narrow, narrow), (wide, wide), (wide, wide)
            for i in range(run, min(run + _RUN, stop), 3 * _BYTES):
                flags = _flags(inside, i, bands, values)
                a = _add_bytes(a, values, i, flags[0])
                b = _add_bytes(b, values, i + _BYTES, flags[1])
                c = _add_bytes(c, values, i + 2 * _BYTES, flags[2])
                counted += flags[3]
            _add_halves(a[0], b[0], c[0], 0, row)
            _add_halves(a[1], b[1], c[1], 0, row[3:])
            _add_halves(a[2], b[2], c[2], 1, row[3:])
        # These sums are exact, so they can be measured from the first pixel afterwards.
        for band in range(3):
            base = np.float64(values[first + band % bands])
            bases = base * (counted // bands if band < bands else 0)
            row[3 + band] += base * (bases - 2 * row[band])
            row[band] -= bases
        count = _finish(values, inside, first, stop, bands, counted, row)
    return count
