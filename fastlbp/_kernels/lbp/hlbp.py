"""Hierarchical LBP, fused.

Each tile is read once. Every level then pools, codes and counts it in place, so no map leaves
the cache. Tiles overlap by the pixels that their codes look ahead to, and count only their own.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.counting.tally import blank, clear, fold, tally_rows
from fastlbp._kernels.image.pooling import pool_into_tile
from fastlbp._kernels.lbp.square import square_codes_at
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd.operations import convert, frozen, load, store
from fastlbp._runtime.simd.vector import LANES


class Tiling(NamedTuple):
    """An image's size, its first rows and columns whose codes count, and how it is cut."""

    height: int
    width: int
    own_rows: int
    own_cols: int
    tile_rows: int
    tile_cols: int
    pitch: int  # between a tile's rows
    table_size: int  # of each level's tally


class Scratch(NamedTuple):
    """Room for one tile, and for the counts."""

    pooled: Array  # in the pixels' dtype; it may be ``codes`` itself
    codes: Array
    hidden: Array  # not zero where a code's square leaves the mask
    kept: Array
    tables: Array
    counted: Array  # how many codes each level has


@stage
def _code(pooled: Array, pitch: int, rows: int, codes: Array) -> None:
    for i in range(0, rows * pitch, LANES):
        store(codes, i, square_codes_at(pooled, i, i + pitch, i + 2 * pitch))


@stage
def _blank_outside(codes: Array, outside: Array, pitch: int, rows: int, cols: int) -> int:
    """Set the codes outside the mask to 255, which is not tallied, and return their number."""
    blanked = 0
    for row in range(rows):
        blanked += blank(codes, row * pitch, outside, row * pitch, cols, False)
    return blanked


@inline
def _write_shares(tables: Array, at: int, divisor: int, out: Array, image: int, level: int) -> None:
    for code in range(0, 256, 8):
        counts = convert(load(tables, at + code, 8), np.float64)
        store(out, (image, level, code), counts / divisor)


@kernel
def hlbp_counts(
    pixels: Array, outside: Array | None, pool: int, normalize: bool, tiling: Any, scratch: Any,
    out: Array,
) -> None:  # fmt: skip
    """Fill ``out`` (images, levels, 256) from flat stacks of images and of inverted masks."""
    height, width, own_rows, own_cols, tile_rows, tile_cols, pitch, table_size = Tiling(*tiling)
    pooled, codes, hidden, kept, tables, counted = Scratch(*scratch)
    levels = out.shape[1]
    reach, side = pool + 1, pool + 2
    for image in range(out.shape[0]):
        clear(tables, 0, levels * table_size)
        for level in range(levels):
            counted[level] = 0
        for top in range(0, own_rows, tile_rows):
            for left in range(0, own_cols, tile_cols):
                first = (image * height + top) * width + left
                tall, wide = min(tile_rows, own_rows - top), min(tile_cols, own_cols - left)
                rows = min(tall + levels * reach, height - top)
                cols = min(wide + levels * reach, width - left)
                pool_into_tile(pixels, first, width, rows, cols, pool, pooled, pitch)
                _code(pooled, pitch, rows - reach, codes)
                if outside is not None:
                    pool_into_tile(outside, first, width, rows, cols, side, hidden, pitch)
                for level in range(levels):
                    if min(rows, cols) <= reach:
                        break
                    if level:
                        pool_into_tile(frozen(codes), 0, pitch, rows, cols, pool, codes, pitch)
                        _code(codes, pitch, rows - reach, codes)
                        if outside is not None:
                            pool_into_tile(
                                frozen(hidden), 0, pitch, rows, cols, side, hidden, pitch
                            )
                    rows, cols = rows - reach, cols - reach
                    down, across = min(rows, tall), min(cols, wide)
                    counted[level] += down * across
                    if outside is not None:
                        counted[level] -= _blank_outside(codes, hidden, pitch, down, across)
                    at = level * table_size
                    tally_rows(codes, 0, pitch, down, across, kept, tables, at, table_size)
        for level in range(levels):
            fold(tables, level * table_size, table_size, counted[level])
            divisor = counted[level] if normalize else 1
            _write_shares(tables, level * table_size, divisor, out, image, level)
