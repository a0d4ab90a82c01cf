"""The Gabor magnitudes in a tile, and their moments.

Pixels outside the mask are NaN in the strip. They spoil exactly those responses that they lie
behind, so the responses that count are the ones that are numbers.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.filters.separable import RUN, filter_columns, filter_lines_at
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd.operations import iota, load, splat, sqrt, store, total, where


class Bank(NamedTuple):
    """Square separable filters, each with ``reach + 1`` taps along either axis."""

    down: Array  # (frequencies, angles, taps, 2)
    across: Array
    reaches: Array  # (frequencies, angles); angle k is k / angles of a half turn


@stage
def _moments(values: Array, n: int, out: Array) -> None:
    counted = summed = squares = splat(0.0, RUN)
    for i in range(0, n, RUN):
        some = load(values, i, RUN)
        # Only NaN differs from itself.
        counted += where(some == some, 1.0, 0)
        summed += where(some == some, some, 0)
    mean = total(summed) / max(total(counted), 1)
    for i in range(0, n, RUN):
        gaps = load(values, i, RUN) - mean
        squares += where(gaps == gaps, gaps * gaps, 0)
    out[0], out[1], out[2] = total(counted), mean, total(squares)


@inline
def _magnitudes(real: Any, imag: Any, n: int) -> Any:
    """Return the first ``n`` magnitudes, and NaN in any lanes past them."""
    return where(iota(np.int64, RUN) < n, sqrt(real * real + imag * imag), np.nan)


@stage
def _filter_tile(strip: Array, shape: Any, bank: Bank, f: int, k: int, work: Any) -> int:
    """Write a filter's magnitudes to ``found[0]``, and any of its mirror image to ``found[1]``."""
    (rows, cols), (lines, found), angles = shape, work, bank.reaches.shape[1]
    margin, pitch, reach, n = bank.down.shape[2] - 1, strip.shape[1], bank.reaches[f, k], 0
    down, across = bank.down[f, k, : reach + 1], bank.across[f, k, : reach + 1]
    for row in range(rows):
        first = (row + margin) * pitch + margin - reach
        filter_columns(strip, first, pitch, cols + 2 * reach, down, lines)
        for col in range(0, cols, RUN):
            if k == 0:  # The taps down are real.
                rr, ri, _, _ = filter_lines_at(lines, col, across)
                store(found, (0, n), _magnitudes(rr, ri, cols - col))
            elif 2 * k == angles:  # The taps across are real.
                rr, _, ir, _ = filter_lines_at(lines, col, across)
                store(found, (0, n), _magnitudes(rr, ir, cols - col))
            else:  # The mirrored angle's taps across are these ones' conjugates.
                rr, ri, ir, ii = filter_lines_at(lines, col, across)
                store(found, (0, n), _magnitudes(rr - ii, ir + ri, cols - col))
                store(found, (1, n), _magnitudes(rr + ii, ir - ri, cols - col))
            n += RUN
    return n


@kernel
def magnitude_moments(strips: Array, shape: Any, bank: Bank, work: Any, out: Array) -> None:
    """Write counts, means and sums of squared deviations to ``out[strip, frequency, angle]``.

    A strip is a tile of that shape with the widest filter's margin around it. ``work`` is the
    lines of ``filter_columns``, and two rows, each with room for a tile's whole runs.
    """
    (frequencies, angles), found = bank.reaches.shape, work[1]
    for index, f, k in np.ndindex(len(strips), frequencies, angles // 2 + 1):
        n = _filter_tile(strips[index], shape, bank, f, k, work)
        _moments(found[0], n, out[index, f, k])
        if 0 < 2 * k < angles:
            _moments(found[1], n, out[index, f, angles - k])


@kernel
def magnitude_planes(strip: Array, bank: Bank, f: int, work: Any, out: Array) -> None:
    """Write one frequency's magnitudes in such a strip to ``out[row, col, angle]``."""
    (rows, cols, angles), found = out.shape, work[1]
    for row, k in np.ndindex(rows, angles // 2 + 1):  # A row stays in the cache for all angles.
        _filter_tile(strip[row:], (1, cols), bank, f, k, work)
        for mirrored in range(2 if 0 < 2 * k < angles else 1):
            some, plane = found[mirrored], out[row, :, angles - k if mirrored else k]
            for col in range(cols):
                plane[col] = some[col]
