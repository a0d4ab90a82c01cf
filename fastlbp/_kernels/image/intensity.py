"""Gathering the values of small parts, and the statistics of sorted values."""

import numpy as np

from fastlbp._kernels.counting.moments import COUNT, DEVIATION, FOURTH, MEAN, THIRD
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel

# A summary is the five numbers of a pool, the percentiles, and three mean absolute deviations.
PERCENTS = (0, 10, 25, 50, 75, 90, 100)
PERCENTILES, FROM_MEAN, ROBUST, FROM_MEDIAN, SUMMARY = 5, 12, 13, 14, 15


@kernel
def gather_boxes(
    pixels: Array, owners: Array | None, boxes: Array, ids: Array, starts: Array, out: Array,
    counts: Array,
) -> None:  # fmt: skip
    """Copy the pixels of each box that have its id, or any but 0 if that is 0, from its start on.

    A box may spoil the one place after its values, so ``out`` needs a place to spare for each.
    """
    for k in range(len(boxes)):
        (front, top, left), (back, bottom, right) = boxes[k, 0], boxes[k, 1]
        at, label = np.uint64(starts[k]), ids[k]
        for z in range(front, back):
            for y in range(top, bottom):
                row = pixels[z, y, left:right]
                for x in range(row.size):
                    out[at] = row[x]  # One outside is overwritten by the next, without a branch.
                    if owners is None:
                        at += np.uint64(1)
                    else:
                        owner = np.int64(owners[z, y, np.uint64(left + x)])
                        at += np.uint64(owner == label if label else owner != 0)
        out[at], counts[k] = np.inf, np.int64(at) - starts[k]


@inline
def _percentile(values: Array, percent: int) -> float:
    """Interpolate as NumPy does, from the nearer of the two values."""
    place = (values.size - 1) * (percent / 100)
    below = int(place)
    low, high = np.float64(values[below]), np.float64(values[min(below + 1, values.size - 1)])
    share = place - below
    return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)


@inline
def _mean(values: Array) -> float:
    """Add from the middle value, so that flat values give just that."""
    middle, total = np.float64(values[values.size // 2]), 0.0
    for k in range(values.size):
        total += values[k] - middle
    return middle + total / values.size


@kernel
def summarize_sorted(values: Array, starts: Array, counts: Array, out: Array) -> None:
    """Fill a row of ``SUMMARY`` numbers for each run of sorted values that is not empty."""
    for k in range(len(starts)):
        if not counts[k]:
            continue
        some, row = values[starts[k] : starts[k] + counts[k]], out[k]
        for j in range(len(PERCENTS)):
            row[PERCENTILES + j] = _percentile(some, PERCENTS[j])
        mean, median, n = _mean(some), row[PERCENTILES + 3], some.size
        second = third = fourth = from_mean = from_median = robust = 0.0
        for j in range(n):
            gap = some[j] - mean
            second, third, fourth = second + gap * gap, third + gap * gap * gap, fourth + gap**4
            from_mean, from_median = from_mean + abs(gap), from_median + abs(some[j] - median)
        row[MEAN], row[DEVIATION], row[COUNT] = mean, np.sqrt(second / n), n
        row[THIRD], row[FOURTH] = third / n, fourth / n
        row[FROM_MEAN], row[FROM_MEDIAN] = from_mean / n, from_median / n

        first, stop = 0, n
        while some[first] < row[PERCENTILES + 1]:
            first += 1
        while some[stop - 1] > row[PERCENTILES + 5]:
            stop -= 1
        inner = some[first:stop]
        centre = _mean(inner) if inner.size else 0.0
        for j in range(inner.size):
            robust += abs(inner[j] - centre)
        row[ROBUST] = robust / inner.size
