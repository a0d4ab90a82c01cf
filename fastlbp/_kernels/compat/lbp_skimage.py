"""Circle samples in scikit-image's arithmetic: float64, weighed by absolute coordinates.

The weights' last bits vary by column and by row, so each point runs down a block of columns. The
columns' weights then stay in registers, and one row's lower blend is the next row's upper blend.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.lbp.strips import CONSTANT, drain_strip, fill_strip
from fastlbp._kernels.variants import variant
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import Compiled, inline, stage
from fastlbp._runtime.simd.operations import (
    REGISTER_BYTES,
    convert,
    iota,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    where,
)

BLOCK_COLS = max(REGISTER_BYTES // 2, 16)  # four registers of float64
_LOWEST = np.finfo(np.float64).min


class Points(NamedTuple):
    """A circle's points."""

    reach: int  # No offset is longer.
    offsets: Array  # each one's (down, right)


class Tile(NamedTuple):
    """Scratch space for a tile of ``wide`` columns, which is coded a block at a time."""

    wide: int
    pitch: int
    strip: Array  # its pixels, with their rim, in rows of ``pitch``
    shares: Array  # (points, rows, 2): the weights of the rows above and below a sample
    work: Array  # (rows, BLOCK_COLS), flat: the centres, or the samples' summed squares
    block: Array  # (planes, rows, BLOCK_COLS): the codes, or the samples' sums


@inline
def _alone(values: Any) -> Any:
    return multiply_add(values, 0.0, values)  # As in the original, infinity becomes NaN.


@inline
def _blend(strip: Array, at: int, share: Any, on_col: bool) -> Any:
    if on_col:
        return _alone(load(strip, at, BLOCK_COLS))
    return (1 - share) * load(strip, at, BLOCK_COLS) + share * load(strip, at + 1, BLOCK_COLS)


@inline
def _sample(upper: Any, lower: Any, shares: Array, point: int, row: int, on_row: bool) -> Any:
    if on_row:
        return _alone(lower)
    return shares[point, row, 0] * upper + shares[point, row, 1] * lower


@inline
def _set_bit(sample: Any, point: int, row: int, work: Array, codes: Array) -> None:
    # Bit ``point % 8`` of plane ``point // 8``.
    at = (point >> 3) * codes.shape[1] * BLOCK_COLS + row * BLOCK_COLS
    code, is_set = load(codes, at, BLOCK_COLS), sample >= load(work, row * BLOCK_COLS, BLOCK_COLS)
    store(codes, at, where(is_set, code + (1 << (point & 7)), code))


@inline
def _add_up(sample: Any, _point: int, row: int, squares: Array, sums: Array) -> None:
    store(sums, row * BLOCK_COLS, load(sums, row * BLOCK_COLS, BLOCK_COLS) + sample)
    store(squares, row * BLOCK_COLS, load(squares, row * BLOCK_COLS, BLOCK_COLS) + sample * sample)


@inline
def _sample_block(take: Any, tile: Tile, centre: int, rows: int, left: int, points: Points) -> None:
    """Call ``take`` with each point's samples, for ``BLOCK_COLS`` columns from ``left`` on."""
    _, pitch, strip, shares, work, block = tile
    cols = convert(iota(np.int32, BLOCK_COLS), np.float64) + left
    for point in range(len(points.offsets)):
        dy, dx = points.offsets[point, 0], points.offsets[point, 1]
        on_row, on_col = dy == np.floor(dy), dx == np.floor(dx)
        share = (cols + dx) - (cols + np.floor(dx))
        at = centre + int(np.floor(dx))
        upper = _blend(strip, at + int(np.floor(dy)) * pitch, share, on_col)
        at += int(np.ceil(dy)) * pitch
        for row in range(rows):
            lower = _blend(strip, at + row * pitch, share, on_col)
            take(_sample(upper, lower, shares, point, row, on_row), point, row, work, block)
            upper = lower


@stage
def _code_block(tile: Tile, centre: int, rows: int, left: int, points: Points) -> None:
    _, pitch, strip, _, least, codes = tile
    for row in range(rows):
        middle = load(strip, centre + row * pitch, BLOCK_COLS)
        # The original tests sample - centre >= 0, which fails for two equal infinities.
        store(least, row * BLOCK_COLS, where(middle == np.inf, np.nan, maximum(_LOWEST, middle)))
        for plane in range(len(codes)):
            store(codes, (plane, row, 0), splat(np.uint8(0), BLOCK_COLS))
    _sample_block(_set_bit, tile, centre, rows, left, points)


@stage
def _vary_block(tile: Tile, centre: int, rows: int, left: int, points: Points) -> None:
    squares, sums, count = tile.work, tile.block, len(points.offsets)
    for at in range(0, rows * BLOCK_COLS, BLOCK_COLS):
        store(sums, at, splat(0.0, BLOCK_COLS))
        store(squares, at, splat(0.0, BLOCK_COLS))
    _sample_block(_add_up, tile, centre, rows, left, points)
    for at in range(0, rows * BLOCK_COLS, BLOCK_COLS):
        summed = load(sums, at, BLOCK_COLS)
        variance = (load(squares, at, BLOCK_COLS) - summed * summed / count) / count
        store(sums, at, where(variance != 0, variance, np.nan))


@stage
def _weigh_rows(offsets: Array, top: int, shares: Array) -> None:
    for point in range(len(offsets)):
        dy = offsets[point, 0]
        for row in range(shares.shape[1]):
            share = (top + row + dy) - (top + row + np.floor(dy))
            shares[point, row, 0], shares[point, row, 1] = 1 - share, share


def _band_kernel(result: str) -> Compiled:
    gives_codes = result == "codes"

    def skimage(gray: Array, first: int, rows: int, points: Points, tile: Tile, out: Array) -> None:
        """Write byte planes, or variances with NaN for none, for rows from ``first`` on."""
        (reach, offsets), (wide, pitch, strip, shares, _, block) = points, tile
        cols, tall = gray.shape[1], block.shape[1]
        for top in range(first, first + rows, tall):
            down = min(tall, first + rows - top)
            _weigh_rows(offsets, top, shares)
            for left in range(0, cols, BLOCK_COLS):
                if left % wide == 0:
                    high = down + 2 * reach
                    fill_strip(gray, top - reach, left - reach, high, pitch, CONSTANT, strip)
                at = reach * pitch + reach + left % wide
                if gives_codes:
                    _code_block(tile, at, down, left, points)
                else:
                    _vary_block(tile, at, down, left, points)
                for plane in range(len(block)):
                    start, across = plane * tall * BLOCK_COLS, min(BLOCK_COLS, cols - left)
                    at = (plane * rows + top - first) * cols + left
                    drain_strip(block, start, BLOCK_COLS, down, across, out, at, cols)

    return variant(result, skimage)


skimage_codes, skimage_variances = _band_kernel("codes"), _band_kernel("variances")
