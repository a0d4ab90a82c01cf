"""Statistics of wavelet detail, a tile at a time, with no band ever stored whole.

A tile is split into four planes by the parity of row and column. Filtering and halving, down or
across, is then one sum of shifted planes, taken as flat arrays: no row has a scalar tail. The
high-pass, which is often the shorter filter, goes first, and two bands share its result.
"""

from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd import (
    absolute,
    convert,
    iota,
    load,
    multiply_add,
    part,
    splat,
    store,
    total,
    where,
)

# Several registers' worth, so that no multiplication waits for the one before.
LANES = 64
PAIRS = 16
_PIXELS = 2 * PAIRS
# Four of the tile, two of a high-pass, and one that numbers the columns.
PLANES = 7
LOW, HIGH = range(2)


@inline
def _mirrored(place: int, size: int) -> int:
    while not 0 <= place < size:
        place = -1 - place if place < 0 else 2 * size - 1 - place
    return place


@inline
def _split_row(
    row: Array, left: int, pairs: int, sources: Array, base: Any, planes: Array, at: int, gap: int
) -> None:
    """Write ``pairs`` pairs of pixels from column ``left`` on, less ``base``, to two planes."""
    start, stop = max(-left // 2, 0), min((row.size - left) // 2, pairs)
    if stop - start < PAIRS:
        start = stop = 0
    for each in range(start, stop, PAIRS):
        i = min(each, stop - PAIRS)
        values = convert(load(row, left + 2 * i, _PIXELS), planes) - base
        store(planes, at + i, part(values, 0, 2, PAIRS))
        store(planes, at + gap + i, part(values, 1, 2, PAIRS))
    for first, last in (0, start), (stop, pairs):
        for i in range(first, last):
            planes[np.uint64(at + i)] = row[sources[np.uint64(2 * i)]] - base
            planes[np.uint64(at + gap + i)] = row[sources[np.uint64(2 * i + 1)]] - base


@inline
def _filtered(planes: Array, at: int, gap: int, step: int, taps: Array, span: Array) -> Any:
    """Filter values that alternate between planes ``gap`` apart, and advance by ``step``."""
    at += span[0] * step
    value = splat(planes.dtype.type(0), LANES)
    for pair in range(span[0], span[1]):
        value = multiply_add(load(planes, at, LANES), taps[np.uint64(2 * pair)], value)
        value = multiply_add(load(planes, at + gap, LANES), taps[np.uint64(2 * pair + 1)], value)
        at += step
    return value


@stage
def _keep(
    planes: Array, at: int, gap: int, step: int, taps: Array, span: Array, size: int, to: int
) -> None:
    for i in range(0, size, LANES):
        store(planes, to + i, _filtered(planes, at + i, gap, step, taps, span))


@stage
def _measure(
    planes: Array, plane: int, step: int, taps: Array, span: Array, size: int, cols: int, out: Array
) -> None:
    """Filter the high-pass planes, and add |d| and d^2 of their first ``cols`` columns."""
    sizes = squares = splat(planes.dtype.type(0), LANES)
    for i in range(0, size, LANES):
        detail = _filtered(planes, 4 * plane + i, plane, step, taps, span)
        detail = where(load(planes, 6 * plane + i, LANES) < cols, detail, 0)
        if size - i < LANES:
            detail = where(convert(iota(np.int32, LANES), planes) < size - i, detail, 0)
        sizes += absolute(detail)
        squares = multiply_add(detail, detail, squares)
    out[0] += total(sizes)
    out[1] += total(squares)


@stage
def _measure_bands(
    planes: Array, plane: int, pitch: int, rows: int, cols: int, taps: Array, spans: Array,
    out: Array,
) -> None:  # fmt: skip
    """Add a tile's horizontal, vertical and diagonal sums for one wavelet."""
    low, high, size = taps[LOW], taps[HIGH], rows * pitch
    for odd in range(2):
        _keep(planes, odd * plane, 2 * plane, pitch, high, spans[HIGH], size, (4 + odd) * plane)
    _measure(planes, plane, 1, low, spans[LOW], size, cols, out)
    skipped = min(spans[LOW, 0], spans[HIGH, 0]) * pitch
    needed = size + (max(spans[LOW, 1], spans[HIGH, 1]) - 1) * pitch - skipped
    for odd in range(2):
        at, to = 2 * odd * plane + skipped, (4 + odd) * plane + skipped
        _keep(planes, at, plane, 1, high, spans[HIGH], needed, to)
    _measure(planes, plane, pitch, low, spans[LOW], size, cols, out[2:])
    _measure(planes, plane, pitch, high, spans[HIGH], size, cols, out[4:])


@kernel
def wavelet_statistics(
    pixels: Array, first_row: int, height: int, start: int, stop: int, tile_rows: int, pitch: int,
    plane: int, taps: Array, spans: Array, facts: Array, centred: bool, planes: Array,
    sources: Array, out: Array,
) -> bool:  # fmt: skip
    """Fill ``out`` (N, wavelets * 6) with the share of the bands' rows ``start`` to ``stop``.

    ``pixels`` (N, rows, W) starts at ``first_row`` of images ``height`` high. ``taps``
    (wavelets, 2, longest) holds reversed filters with zeros in front, and ``spans`` the range of
    each one's pairs of taps that are not zero. ``facts`` holds each wavelet's length and the first
    wavelet that equals it. If ``centred``, a tile's first pixel is taken from all, which keeps
    rounding small. Says whether the squares stayed within the range of ``planes``' dtype.
    """
    width, longest = pixels.shape[2], taps.shape[2]
    reach = longest // 2 - 1
    tile_cols = pitch - reach
    all_cols = (width + longest - 1) // 2
    for at in range(6 * plane, 6 * plane + min(tile_rows, stop - start) * pitch, pitch):
        for i in range(0, pitch, PAIRS):
            store(planes, at + i, convert(iota(np.int32, PAIRS) + i, planes))
    out[:] = 0
    for col in range(0, all_cols, tile_cols):
        left, pairs = 2 * (col - reach), min(tile_cols, all_cols - col) + reach
        for i in range(2 * pairs):
            sources[i] = _mirrored(left + i, width)
        for n in range(len(pixels)):
            for row in range(start, stop, tile_rows):
                top, tall = 2 * (row - reach), min(tile_rows, stop - row)
                corner = pixels[n, _mirrored(top, height) - first_row, sources[0]]
                base = planes.dtype.type(corner if centred else 0)
                for y in range(2 * (tall + reach)):
                    source = pixels[n, _mirrored(top + y, height) - first_row]
                    at = (y & 1) * 2 * plane + (y >> 1) * pitch
                    _split_row(source, left, pairs, sources, base, planes, at, plane)
                for each in range(len(taps)):
                    length, twin = facts[each, 0], facts[each, 1]
                    rows = min(tall, (height + length - 1) // 2 - row)
                    cols = min(tile_cols, (width + length - 1) // 2 - col)
                    if twin == each and rows > 0 and cols > 0:
                        sums = out[n, 6 * each :]
                        _measure_bands(
                            planes, plane, pitch, rows, cols, taps[each], spans[each], sums
                        )
    in_range = True
    for n in range(len(out)):
        for each in range(len(taps) - 1, -1, -1):
            length, twin = facts[each, 0], facts[each, 1]
            size = float((height + length - 1) // 2) * ((width + length - 1) // 2)
            for i in range(0, 6, 2):
                sizes, squares = out[n, 6 * twin + i], out[n, 6 * twin + i + 1]
                in_range &= sizes == 0 or 1e-25 < squares < np.inf
                out[n, 6 * each + i], out[n, 6 * each + i + 1] = sizes / size, squares / size**2
    return in_range
