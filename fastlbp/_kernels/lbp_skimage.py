"""Circle samples in scikit-image's arithmetic: float64, weighed by absolute coordinates.

The weights' last bits vary by column and by row, so each point runs down a block of columns. The
columns' weights then stay in registers, and one row's lower blend is the next row's upper blend.
``offsets`` holds each point's (down, right); no offset is longer than ``reach``.
"""

from typing import Any

import numpy as np

from fastlbp._kernels.strips import CONSTANT, drain_strip, fill_strip
from fastlbp._kernels.unroll import named
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import Compiled, inline, kernel, stage
from fastlbp._runtime.simd import convert, iota, load, multiply_add, splat, store, where

LANES = 32


@inline
def _blend(strip: Array, at: int, share: Any) -> Any:
    return (1 - share) * load(strip, at, LANES) + share * load(strip, at + 1, LANES)


@inline
def _whole(strip: Array, at: int) -> Any:
    pixels = load(strip, at, LANES)
    return multiply_add(pixels, 0.0, pixels)  # As in the original, infinity becomes NaN.


@inline
def _set_bit(sample: Any, point: int, row: int, strip: Array, centre: int, codes: Array) -> None:
    at = (point >> 3) * (codes.shape[1] * codes.shape[2]) + row * LANES
    code = load(codes, at, LANES) & (255 if point & 7 else 0)
    is_set = sample - load(strip, centre, LANES) >= 0
    store(codes, at, where(is_set, code | 1 << (point & 7), code))


@inline
def _add_up(sample: Any, point: int, row: int, _strip: Array, _centre: int, sums: Array) -> None:
    store(sums, (0, row, 0), load(sums, (0, row, 0), LANES) + sample)
    store(sums, (1, row, 0), load(sums, (1, row, 0), LANES) + sample * sample)


@inline
def _sample_block(
    take: Any, strip: Array, centre: int, pitch: int, rows: int, left: int,
    offsets: Array, row_shares: Array, block: Array,
) -> None:  # fmt: skip
    """Call ``take`` with each point's samples, for ``LANES`` columns from ``left`` on."""
    cols = convert(iota(np.int32, LANES), np.float64) + left
    for point in range(len(offsets)):
        dy, dx = offsets[point, 0], offsets[point, 1]
        at = centre + int(np.floor(dy)) * pitch + int(np.floor(dx))
        on_row, on_col = dy == np.floor(dy), dx == np.floor(dx)
        if on_row and on_col:
            for row in range(rows):
                take(
                    _whole(strip, at + row * pitch), point, row, strip, centre + row * pitch, block
                )
            continue
        share = (cols + dx) - (cols + np.floor(dx))
        upper = _whole(strip, at) if on_col else _blend(strip, at, share)
        for row in range(rows):
            at += 0 if on_row and not row else pitch
            lower = _whole(strip, at) if on_col else _blend(strip, at, share)
            if on_row:
                sample = multiply_add(lower, 0.0, lower)
            else:
                sample = row_shares[point, row, 0] * upper + row_shares[point, row, 1] * lower
            take(sample, point, row, strip, centre + row * pitch, block)
            upper = lower


@stage
def _code_block(
    strip: Array, centre: int, pitch: int, rows: int, left: int,
    offsets: Array, row_shares: Array, codes: Array,
) -> None:  # fmt: skip
    _sample_block(_set_bit, strip, centre, pitch, rows, left, offsets, row_shares, codes)


@stage
def _vary_block(
    strip: Array, centre: int, pitch: int, rows: int, left: int,
    offsets: Array, row_shares: Array, sums: Array,
) -> None:  # fmt: skip
    for row in range(rows):
        store(sums, (0, row, 0), splat(0.0, LANES))
        store(sums, (1, row, 0), splat(0.0, LANES))
    _sample_block(_add_up, strip, centre, pitch, rows, left, offsets, row_shares, sums)
    for row in range(rows):
        plain, squared = load(sums, (0, row, 0), LANES), load(sums, (1, row, 0), LANES)
        variance = (squared - plain * plain / len(offsets)) / len(offsets)
        store(sums, (0, row, 0), where(variance != 0, variance, np.nan))


def _band_kernel(result: str) -> Compiled:
    gives_codes = result == "codes"

    def skimage(
        gray: Array, first: int, rows: int, reach: int, offsets: Array, wide: int, pitch: int,
        strip: Array, row_shares: Array, block: Array, out: Array,
    ) -> None:  # fmt: skip
        """Write byte planes, or variances with NaN for none, for ``rows`` rows from ``first`` on.

        ``block`` is (planes or 2, a tile's rows, LANES) and ``row_shares`` (points, those rows, 2).
        ``strip`` holds a tile of ``wide`` columns, with its rim, in rows of ``pitch``.
        """
        cols, tall = gray.shape[1], block.shape[1]
        for top in range(first, first + rows, tall):
            down = min(tall, first + rows - top)
            for point in range(len(offsets)):
                dy = offsets[point, 0]
                for row in range(down):
                    share = (top + row + dy) - (top + row + np.floor(dy))
                    row_shares[point, row, 0], row_shares[point, row, 1] = 1 - share, share
            for left in range(0, cols, LANES):
                if left % wide == 0:
                    fill_strip(
                        gray, top - reach, left - reach, down + 2 * reach, pitch, CONSTANT, strip
                    )
                centre = reach * pitch + reach + left % wide
                if gives_codes:
                    _code_block(strip, centre, pitch, down, left, offsets, row_shares, block)
                else:
                    _vary_block(strip, centre, pitch, down, left, offsets, row_shares, block)
                for plane in range(len(block) if gives_codes else 1):
                    start, at = plane * tall * LANES, (plane * rows + top - first) * cols + left
                    drain_strip(block, start, LANES, down, min(LANES, cols - left), out, at, cols)

    return kernel(named(result, skimage))


skimage_codes, skimage_variances = _band_kernel("codes"), _band_kernel("variances")
