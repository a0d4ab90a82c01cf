"""Histograms of labels in sliding windows, at a cost that does not grow with the window.

Each column keeps the histogram of its labels within the window's rows: one label enters and one
leaves for each row. A window's histogram is the difference of two running sums of the columns'.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd.operations import convert, load, store
from fastlbp._runtime.simd.scalars import item

BINS_AT_ONCE = 8  # Where the bins are no multiple of it, the last vector overlaps the one before.
_COLUMNS_AT_ONCE = 16  # Their histograms stay in the cache while we go through the bins.


class Spans(NamedTuple):
    """Where each row of windows starts and stops among the labels, and each column of them."""

    tops: Array
    bottoms: Array
    lefts: Array
    rights: Array


@inline
def _add_row(labels: Array, keep: Array | None, row: int, change: int, columns: Array) -> None:
    """With a mask, a column's last entry counts all its labels."""
    some, total = labels[row], np.uint64(columns.shape[1] - 1)
    for col in range(some.size):
        if keep is None:
            columns[col, some[col]] += change
        elif keep[row, col]:
            columns[col, some[col]] += change
            columns[col, total] += change


@inline
def _run_across(columns: Array, sums: Array) -> None:
    """Let ``sums[x]`` be the sum of the columns before x."""
    cols, pitch = len(sums) - 1, sums.shape[1]
    for start in range(0, cols, _COLUMNS_AT_ONCE):
        for each in range(0, pitch, BINS_AT_ONCE):
            at = start * pitch + min(each, pitch - BINS_AT_ONCE)
            running = load(sums, at, BINS_AT_ONCE)
            for _ in range(min(_COLUMNS_AT_ONCE, cols - start)):
                running += load(columns, at, BINS_AT_ONCE)
                at += pitch
                store(sums, at, running)


@inline
def _write(sums: Array, left: int, right: int, divisor: Any, out: Array, at: int) -> None:
    counts = load(sums, right, BINS_AT_ONCE) - load(sums, left, BINS_AT_ONCE)
    store(out, at, convert(counts, np.float32) / divisor)


@stage
def _write_windows(
    sums: Array, spans: Spans, divisors: Array, bins: int, out: Array, place: Any
) -> None:
    """Write the windows of a row. ``place`` holds the row's offset, and the windows' stride."""
    (first, stride), pitch = place, sums.shape[1]
    for x in range(divisors.size):
        left, right = item(spans.lefts, x) * pitch, item(spans.rights, x) * pitch
        divisor, at = item(divisors, x), first + x * stride
        if bins < BINS_AT_ONCE:
            for k in range(bins):
                out[at + k] = np.float32(item(sums, right + k) - item(sums, left + k)) / divisor
        else:
            for each in range(0, bins, BINS_AT_ONCE):
                k = min(each, bins - BINS_AT_ONCE)
                _write(sums, left + k, right + k, divisor, out, at + k)


@kernel
def slide_windows(
    labels: Array, keep: Array | None, spans: Spans, bins: int, normalize: bool,
    scratch: tuple[Array, Array, Array], out: Array, place: tuple[int, int, int],
) -> None:  # fmt: skip
    """Write each window's histogram to flat ``out``, leaving out the labels where ``keep`` is 0.

    ``place`` holds the first window's offset, and the strides between rows and between columns.
    ``scratch`` is twice int32 zeros (cols + 1, pitch), then a float32 one for each column of
    windows.
    """
    columns, sums, divisors = scratch
    first, row_stride, col_stride = place
    top = bottom = 0  # of the rows that the columns hold
    for y in range(spans.tops.size):
        for row in range(top, min(spans.tops[y], bottom)):
            _add_row(labels, keep, row, -1, columns)
        for row in range(max(spans.tops[y], bottom), spans.bottoms[y]):
            _add_row(labels, keep, row, 1, columns)
        is_as_tall = y > 0 and spans.bottoms[y] - spans.tops[y] == bottom - top
        top, bottom, at = spans.tops[y], spans.bottoms[y], first + y * row_stride
        _run_across(columns, sums)
        if normalize and (keep is not None or not is_as_tall):
            for x in range(divisors.size):
                left, right = spans.lefts[x], spans.rights[x]
                area = (bottom - top) * (right - left)
                divisors[x] = max(area if keep is None else sums[right, -1] - sums[left, -1], 1)
        _write_windows(sums, spans, divisors, bins, out, (at, col_stride))
