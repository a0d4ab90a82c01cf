"""Pooling planes of values over windows and regions, four planes to a vector.

A *pool* is a count, a pivot, and the sums of the first powers of the values less that pivot. The
pivot is one of the pool's own values, so a small spread far from zero does not cancel.

Nothing is ever taken out of a pool, so nothing drifts. Every window holds just one *anchor*, a
multiple of its side in the whole picture, and joins a pool before the anchor with one from it on.
Its value therefore depends on neither its tile nor any pixel outside it.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd.operations import lane, load, maximum, splat, sqrt, store, where

PLANES = 4
MEAN, DEVIATION, COUNT, THIRD, FOURTH = range(5)  # the last two are central moments


class Line(NamedTuple):
    """The windows along one axis."""

    size: int  # in pixels
    radius: int
    first: int  # centre
    step: int
    windows: int
    origin: int  # of the pixels, in the whole picture


@inline
def _empty() -> Any:
    zero = splat(0.0, PLANES)
    return zero, zero, zero, zero, zero, zero


@inline
def _joined(one: Any, other: Any) -> Any:
    """Move the other pool to the first one's pivot, by the binomial theorem, and add the two."""
    (n, pivot, s1, s2, s3, s4), (m, theirs, t1, t2, t3, t4) = one, other
    pivot = where(n > 0, pivot, theirs)
    d = theirs - pivot
    moved = t1 + m * d
    s3 += t3 + d * (3 * t2 + d * (2 * t1 + moved))
    s4 += t4 + d * (4 * t3 + d * (6 * t2 + d * (3 * t1 + moved)))
    return n + m, pivot, s1 + moved, s2 + t2 + d * (t1 + moved), s3, s4


@inline
def _with(pool: Any, values: Any) -> Any:
    n, pivot, s1, s2, s3, s4 = pool
    pivot = where(n > 0, pivot, values)
    d = values - pivot
    return n + 1, pivot, s1 + d, s2 + d * d, s3 + d * d * d, s4 + d * d * d * d


@inline
def _load(pools: Array, higher: Array | None, k: int) -> Any:
    """Without room for the higher powers, the compiler drops their arithmetic too."""
    s3 = s4 = splat(0.0, PLANES)
    if higher is not None:
        s3, s4 = load(higher, 2 * k * PLANES, PLANES), load(higher, (2 * k + 1) * PLANES, PLANES)
    at = 4 * k * PLANES
    n, pivot = load(pools, at, PLANES), load(pools, at + PLANES, PLANES)
    return (
        n,
        pivot,
        load(pools, at + 2 * PLANES, PLANES),
        load(pools, at + 3 * PLANES, PLANES),
        s3,
        s4,
    )


@inline
def _store(pools: Array, higher: Array | None, k: int, pool: Any) -> None:
    at = 4 * k * PLANES
    store(pools, at, pool[0])
    store(pools, at + PLANES, pool[1])
    store(pools, at + 2 * PLANES, pool[2])
    store(pools, at + 3 * PLANES, pool[3])
    if higher is not None:
        store(higher, 2 * k * PLANES, pool[4])
        store(higher, (2 * k + 1) * PLANES, pool[5])


@inline
def _write(pool: Any, higher: Array | None, first: int, out: Array) -> None:
    """Fill (planes, statistics) from plane ``first`` on. An empty pool gives NaN."""
    n, pivot, s1, s2, s3, s4 = pool
    shift, second = s1 / n, s2 / n
    mean, deviation = pivot + shift, sqrt(maximum(second - shift * shift, 0))
    third = s3 / n - shift * (3 * second - 2 * shift * shift)
    fourth = s4 / n - shift * (4 * s3 / n - shift * (6 * second - 3 * shift * shift))
    deviation = where(n > 0, deviation, mean)
    for k in range(PLANES):
        if first + k < len(out):
            plane = np.uint64(first + k)
            out[plane, MEAN], out[plane, DEVIATION] = lane(mean, k), lane(deviation, k)
            if higher is not None:
                out[plane, COUNT], out[plane, THIRD] = lane(n, k), lane(third, k)
                out[plane, FOURTH] = lane(fourth, k)


@inline
def _around_anchor(line: Line, window: int) -> tuple[int, int]:
    """Return a window's anchor, and where the windows that share it stop."""
    side = 2 * line.radius + 1
    centre = line.first + window * line.step
    anchor = (centre + line.radius + line.origin) // side * side - line.origin
    return anchor, min((anchor + line.radius - line.first) // line.step + 1, line.windows)


@inline
def _add_pixel(pool: Any, values: Array, inside: Array | None, at: Any, slices: Any) -> Any:
    """Add a pixel of each of some slices. ``at`` is the pixel, the planes and the first of four."""
    (pixel, planes, first), (start, stop, area) = at, slices
    for place in range(start * area + pixel, stop * area, area):
        if inside is None or inside[np.uint64(place)]:
            pool = _with(pool, load(values, place * planes + first, PLANES))
    return pool


@kernel
def pool_windows(
    values: Array, inside: Array | None, slices: tuple[int, int], down: Line, across: Line,
    pools: Array, higher: Array | None, out: Array,
) -> None:  # fmt: skip
    """Fill ``out``, (rows, cols, planes, statistics), with the windows of a range of slices.

    ``values`` is (slices, rows, cols, planes) as flat float64, with a vector to spare. ``pools``
    has room for a row of pixels for each window that shares an anchor, and for a row of windows.
    """
    planes, cols, depth = out.shape[2], across.size, (*slices, down.size * across.size)
    top = 0
    while top < down.windows:
        anchor, bottom = _around_anchor(down, top)
        for first in range(0, planes, PLANES):
            for x in range(cols):
                pool, row = _empty(), min(anchor, down.size)
                for y in range(bottom - 1, top - 1, -1):
                    while row > max(down.first + y * down.step - down.radius, 0):
                        row -= 1
                        pool = _add_pixel(
                            pool, values, inside, (row * cols + x, planes, first), depth
                        )
                    _store(pools, higher, across.windows + (y - top) * (cols | 1) + x, pool)
                pool, row = _empty(), max(anchor, 0)
                for y in range(top, bottom):
                    while row < min(down.first + y * down.step + down.radius + 1, down.size):
                        pool = _add_pixel(
                            pool, values, inside, (row * cols + x, planes, first), depth
                        )
                        row += 1
                    k = across.windows + (y - top) * (cols | 1) + x
                    _store(pools, higher, k, _joined(_load(pools, higher, k), pool))
            for y in range(top, bottom):
                columns = across.windows + (y - top) * (cols | 1)
                _pool_across(across, pools, higher, columns, first, out[y])
        top = bottom


@inline
def _pool_across(
    line: Line, pools: Array, higher: Array | None, columns: int, first: int, out: Array
) -> None:
    """Join the pools of one row's columns, which start at ``columns``, into its windows."""
    left = 0
    while left < line.windows:
        anchor, right = _around_anchor(line, left)
        pool, col = _empty(), min(anchor, line.size)
        for x in range(right - 1, left - 1, -1):
            while col > max(line.first + x * line.step - line.radius, 0):
                col -= 1
                pool = _joined(pool, _load(pools, higher, columns + col))
            _store(pools, higher, x, pool)
        pool, col = _empty(), max(anchor, 0)
        for x in range(left, right):
            while col < min(line.first + x * line.step + line.radius + 1, line.size):
                pool = _joined(pool, _load(pools, higher, columns + col))
                col += 1
            _write(_joined(_load(pools, higher, x), pool), higher, first, out[np.uint64(x)])
        left = right


@kernel
def pool_regions(values: Array, planes: int, owners: Array, pools: Array) -> None:
    """Add each pixel to the pools of region ``owner - 1``, unless its owner is 0."""
    groups = -(-planes // PLANES)
    for pixel in range(owners.size):
        for group in range(groups if owners[pixel] else 0):
            k = (np.int64(owners[pixel]) - 1) * groups + group
            some = load(values, pixel * planes + group * PLANES, PLANES)
            _store(pools, None, k, _with(_load(pools, None, k), some))


@kernel
def finish_regions(pools: Array, out: Array) -> None:
    """Fill (regions, planes, statistics) from such pools."""
    groups = -(-out.shape[1] // PLANES)
    for region, group in np.ndindex(len(out), groups):
        _write(_load(pools, None, region * groups + group), None, group * PLANES, out[region])
