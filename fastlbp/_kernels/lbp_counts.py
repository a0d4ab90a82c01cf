"""Histograms of labels: for whole images, for cells and for regions. Counts are int64."""

import numpy as np

from fastlbp._kernels.count import count_bytes
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd import convert, load, splat, store, total, where

LANES = 64
FEW_BINS = 32
_BLOCK = 128 * LANES  # A byte lane counts to 255.


@inline
def _count_few(labels: Array, first: int, n: int, counts: Array) -> None:
    """Compare whole vectors with two labels at a time, which beats one increment a pixel."""
    whole = n - n % LANES
    for start in range(0, whole, _BLOCK):
        for label in range(0, counts.size, 2):
            even = odd = splat(np.uint8(0), LANES)
            for i in range(start, min(start + _BLOCK, whole), LANES):
                some = load(labels, first + i, LANES)
                even = where(some == label, even + 1, even)
                odd = where(some == label + 1, odd + 1, odd)
            counts[label] += total(convert(even, np.uint16))
            if label + 1 < counts.size:
                counts[label + 1] += total(convert(odd, np.uint16))
    for i in range(first + whole, first + n):
        if labels[i] < counts.size:
            counts[labels[i]] += 1


@kernel
def count_runs(
    labels: Array, step: int, n: int, scratch: Array, tally: Array, counts: Array
) -> None:
    """Add ``n`` flat uint8 labels to each row of ``counts``; the runs start ``step`` apart.

    Labels past the last bin are left out. ``tally`` is scratch of 256 counts.
    """
    for run in range(len(counts)):
        row = counts[run]
        if row.size <= FEW_BINS:
            _count_few(labels, run * step, n, row)
        else:
            for label in range(256):
                tally[label] = 0
            count_bytes(labels, run * step, n, scratch, tally)
            for label in range(row.size):
                row[label] += tally[label]


@kernel
def blank_labels(labels: Array, keep: Array) -> int:
    """Set uint8 labels to 255 where ``keep``, which may be wider, is zero; return how many."""
    blanked = 0
    for row in range(labels.shape[0]):
        some, kept = labels[row], keep[row]
        dropped = np.uint32(0)
        for col in range(some.size):
            dropped = np.uint32(dropped + np.uint32(kept[col] == 0))
            some[col] |= np.uint8(0 if kept[col] else 255)
        blanked += dropped
    return blanked


@kernel
def count_parts(
    labels: Array, down: Array, across: Array, keep: Array | None, counts: Array
) -> None:
    """Count each label at flat ``counts[down[row] + across[col] + label]``.

    Rows whose offset is negative are left out, as are columns past the end of ``across``.
    """
    for row in range(labels.shape[0]):
        if down[row] >= 0:
            some, part = labels[row], counts[down[row] :]
            for col in range(across.size):
                at = np.uint64(across[col]) + np.uint64(some[col])
                if keep is None:
                    part[at] += 1
                else:
                    part[at] += keep[row, col]


@kernel
def count_regions(labels: Array, owners: Array, counts: Array) -> None:
    """Count each label in row ``owner - 1``, unless that is 0. ``owners`` may be wider."""
    for row in range(labels.shape[0]):
        some, owner = labels[row], owners[row]
        for col in range(some.size):
            if owner[col]:
                counts[np.uint64(owner[col] - 1), np.uint64(some[col])] += 1


@kernel
def erode(owners: Array, rows: int, pitch: int, side: int) -> None:
    """Zero each owner that does not fill the square of which it is the top left corner.

    ``owners`` is flat, with ``side + LANES`` to spare; ``rows`` rows of squares are wanted.
    """
    for stride in pitch, 1:
        for i in range(0, rows * pitch, LANES):
            kept = load(owners, i, LANES)
            for step in range(1, side):
                kept = where(load(owners, i + step * stride, LANES) == kept, kept, 0)
            store(owners, i, kept)


@kernel
def to_shares(counts: Array, shares: Array) -> None:
    """Divide each row by its sum, if it has one. ``shares`` may be the same memory as float64."""
    bins = counts.shape[1]
    whole = bins - bins % 8
    for row in range(len(counts)):
        some = counts[row]
        count = 0
        for label in range(bins):
            count += some[label]
        divisor = float(max(count, 1))
        for label in range(0, whole, 8):
            store(shares, (row, label), convert(load(some, label, 8), np.float64) / divisor)
        for label in range(whole, bins):
            shares[row, label] = some[label] / divisor
