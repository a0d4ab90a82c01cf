"""Pooling planes of values over windows and regions, four planes to a vector.

A *pool* is a count, and the sums of some values and of their squares. Given room in ``centred``, it
also sums two higher powers, and first takes a pivot off each value. The pivot is one of the pool's
own values, so that a small spread far from zero does not cancel.

Nothing is ever taken out of a pool, so nothing drifts. Every window holds just one *anchor*, a
multiple of its side in the whole picture, and joins a pool before the anchor with one from it on.
Its value therefore depends on neither its tile nor any pixel outside it.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd.operations import convert, lane, load, splat, sqrt, store, where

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


class Planes(NamedTuple):
    """Flat float64 values with a vector to spare, and how many of them each pixel has."""

    values: Array
    depth: int


class Slices(NamedTuple):
    """The flat places at which a window's slices start."""

    start: int
    stop: int
    step: int


class Layout(NamedTuple):
    """The strides of a result, in items, and how many planes and statistics it has."""

    row: int
    col: int
    plane: int
    statistic: int
    planes: int
    statistics: int


@inline
def _empty() -> Any:
    zero = splat(0.0, PLANES)
    return zero, zero, zero, zero, zero, zero


@inline
def _joined(one: Any, other: Any, centred: Array | None) -> Any:
    """Move the other pool to the first one's pivot, by the binomial theorem, and add the two."""
    (n, s1, s2, pivot, s3, s4), (m, t1, t2, theirs, t3, t4) = one, other
    if centred is not None:
        pivot = where(n > 0, pivot, theirs)
        d = theirs - pivot
        moved = t1 + m * d
        s3 += t3 + d * (3 * t2 + d * (2 * t1 + moved))
        s4 += t4 + d * (4 * t3 + d * (6 * t2 + d * (3 * t1 + moved)))
        t1, t2 = moved, t2 + d * (t1 + moved)
    return n + m, s1 + t1, s2 + t2, pivot, s3, s4


@inline
def _with(pool: Any, values: Any, centred: Array | None) -> Any:
    n, s1, s2, pivot, s3, s4 = pool
    if centred is not None:
        pivot = where(n > 0, pivot, values)
        values -= pivot
        s3, s4 = s3 + values * values * values, s4 + values * values * values * values
    return n + 1, s1 + values, s2 + values * values, pivot, s3, s4


@inline
def _three(array: Array, k: int) -> Any:
    at = 3 * k * PLANES
    return (
        load(array, at, PLANES),
        load(array, at + PLANES, PLANES),
        load(array, at + 2 * PLANES, PLANES),
    )


@inline
def _load(pools: Array, centred: Array | None, k: int) -> Any:
    if centred is not None:
        return _three(pools, k) + _three(centred, k)
    return _three(pools, k) + _empty()[:3]


@inline
def _store(pools: Array, centred: Array | None, k: int, pool: Any) -> None:
    for field in range(3):
        store(pools, (3 * k + field) * PLANES, pool[field])
        if centred is not None:
            store(centred, (3 * k + field) * PLANES, pool[3 + field])


@inline
def _write(pool: Any, centred: Array | None, out: Array, at: int, layout: Layout) -> None:
    """Write the statistics of four planes to flat ``out``. An empty pool gives NaN."""
    n, s1, s2, pivot, s3, s4 = pool
    share = 1 / n
    shift, second = s1 * share, s2 * share
    variance = (s2 * n - s1 * s1) * (share * share)  # For whole numbers, the difference is exact.
    _put(pivot + shift, out, at + MEAN * layout.statistic, layout)
    _put(sqrt(where(variance < 0, 0, variance)), out, at + DEVIATION * layout.statistic, layout)
    if centred is not None and layout.statistics > 2:
        third = s3 * share - shift * (3 * second - 2 * shift * shift)
        fourth = s4 * share - shift * (4 * s3 * share - shift * (6 * second - 3 * shift * shift))
        _put(n, out, at + COUNT * layout.statistic, layout)
        _put(third, out, at + THIRD * layout.statistic, layout)
        _put(fourth, out, at + FOURTH * layout.statistic, layout)


@inline
def _put(values: Any, out: Array, at: int, layout: Layout) -> None:
    """Lanes past the last plane go to its place too, and are overwritten."""
    narrowed = convert(values, out)
    for k in range(PLANES - 1, -1, -1):
        out[np.uint64(at + min(k, layout.planes - 1) * layout.plane)] = lane(narrowed, k)


@inline
def _around_anchor(line: Line, window: int) -> tuple[int, int, int, int]:
    """Return a window's anchor, where those that share it stop, and their first and last pixel."""
    side = 2 * line.radius + 1
    centre = line.first + window * line.step
    anchor = (centre + line.radius + line.origin) // side * side - line.origin
    stop = min((anchor + line.radius - line.first) // line.step + 1, line.windows)
    last = min(line.first + (stop - 1) * line.step + line.radius, line.size - 1)
    return min(max(anchor, 0), line.size), stop, max(centre - line.radius, 0), last


@inline
def _window(line: Line, window: int, anchor: int, halves: Array, centred: Array | None) -> Any:
    """Join a window's halves. A half of length k lies at 2k, or at 2k + 1 if from the anchor on."""
    centre = line.first + window * line.step
    before = anchor - max(centre - line.radius, 0)
    after = min(centre + line.radius + 1, line.size) - anchor
    return _joined(
        _load(halves, centred, 2 * before), _load(halves, centred, 2 * after + 1), centred
    )


@inline
def _add_pixel(
    pool: Any, centred: Array | None, planes: Planes, inside: Array | None, slices: Any, pixel: int
) -> Any:
    if slices is None:
        if inside is None or inside[np.uint64(pixel)]:
            pool = _with(pool, load(planes.values, pixel * planes.depth, PLANES), centred)
    else:
        for place in range(slices.start + pixel, slices.stop, slices.step):
            if inside is None or inside[np.uint64(place)]:
                pool = _with(pool, load(planes.values, place * planes.depth, PLANES), centred)
    return pool


@stage
def _pool_down(
    planes: Planes, inside: Array | None, slices: Any, line: Line, top: int, cols: int,
    pools: Array, centred: Array | None, columns: int,
) -> int:  # fmt: skip
    """Pool each column of the windows that share the anchor of ``top``; say where they stop."""
    anchor, bottom, first, last = _around_anchor(line, top)
    for x in range(cols):
        pool = _empty()
        for taken in range(1, anchor - first + 1):
            pool = _add_pixel(pool, centred, planes, inside, slices, (anchor - taken) * cols + x)
            _store(pools, centred, 2 * taken, pool)
        pool = _empty()
        for taken in range(1, last + 2 - anchor):
            pool = _add_pixel(
                pool, centred, planes, inside, slices, (anchor + taken - 1) * cols + x
            )
            _store(pools, centred, 2 * taken + 1, pool)
        for y in range(top, bottom):
            pool = _window(line, y, anchor, pools, centred)
            _store(pools, centred, columns + (y - top) * (cols | 1) + x, pool)
    return bottom


@stage
def _pool_across(
    line: Line,
    pools: Array,
    centred: Array | None,
    columns: int,
    out: Array,
    at: int,
    layout: Layout,
) -> None:
    """Join the pools of one row's columns, which start at ``columns``, into its windows."""
    left = 0
    while left < line.windows:
        anchor, right, first, last = _around_anchor(line, left)
        pool = _empty()
        for taken in range(1, anchor - first + 1):
            pool = _joined(pool, _load(pools, centred, columns + anchor - taken), centred)
            _store(pools, centred, 2 * taken, pool)
        pool = _empty()
        for taken in range(1, last + 2 - anchor):
            pool = _joined(pool, _load(pools, centred, columns + anchor + taken - 1), centred)
            _store(pools, centred, 2 * taken + 1, pool)
        for x in range(left, right):
            _write(
                _window(line, x, anchor, pools, centred), centred, out, at + x * layout.col, layout
            )
        left = right


@kernel
def pool_windows(
    planes: Planes, inside: Array | None, slices: Slices | None, down: Line, across: Line,
    pools: Array, centred: Array | None, out: Array, layout: Layout,
) -> None:  # fmt: skip
    """Write the statistics of the first four planes in each window to flat ``out``.

    ``pools`` has room for the halves of a window, and then for a row of pixels for each row of
    windows that share an anchor.
    """
    _store(pools, centred, 0, _empty())
    _store(pools, centred, 1, _empty())
    top, columns = 0, 4 * max(down.radius, across.radius) + 4
    while top < down.windows:
        bottom = _pool_down(planes, inside, slices, down, top, across.size, pools, centred, columns)
        for y in range(top, bottom):
            row = columns + (y - top) * (across.size | 1)
            _pool_across(across, pools, centred, row, out, y * layout.row, layout)
        top = bottom


@kernel
def pool_regions(values: Array, planes: int, owners: Array, pools: Array, centred: Array) -> None:
    """Add each pixel to the pools of region ``owner - 1``, unless its owner is 0."""
    groups = -(-planes // PLANES)
    for pixel in range(owners.size):
        for group in range(groups if owners[pixel] else 0):
            k = (np.int64(owners[pixel]) - 1) * groups + group
            some = load(values, pixel * planes + group * PLANES, PLANES)
            _store(pools, centred, k, _with(_load(pools, centred, k), some, centred))


@kernel
def finish_regions(pools: Array, centred: Array, out: Array) -> None:
    """Fill flat ``out`` with each plane's mean and deviation, for each of such pools."""
    for k in range(out.size // (2 * PLANES)):
        _write(
            _load(pools, centred, k), centred, out, 2 * PLANES * k, Layout(0, 0, 2, 1, PLANES, 2)
        )
