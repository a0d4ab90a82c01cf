"""Hierarchical LBP, fused.

Each tile is read once. Every level then pools, codes and counts it in place, so no map leaves
the cache. Tiles overlap by the pixels that their codes look ahead to, and count only their own.
"""

import numpy as np

from fastlbp._kernels.pooling import pool_into_tile
from fastlbp._kernels.square import LANES, square_codes_at
from fastlbp._kernels.tally import clear, fold, tally_rows
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import kernel, stage
from fastlbp._runtime.simd import bitmask, convert, frozen, iota, load, popcount, store, where


@stage
def _code(pooled: Array, pitch: int, rows: int, codes: Array) -> None:
    for i in range(0, rows * pitch, LANES):
        store(codes, i, square_codes_at(pooled, i, i + pitch, i + 2 * pitch))


@stage
def _blot(codes: Array, outside: Array, pitch: int, rows: int, cols: int) -> int:
    """Set the codes outside the mask to 255, which is not tallied, and return their number."""
    blotted = 0
    for row in range(rows):
        for col in range(0, cols, LANES):
            i = row * pitch + col
            blot = (load(outside, i) != 0) & (iota(np.uint8, LANES) < min(cols - col, LANES))
            store(codes, i, where(blot, 255, load(codes, i)))
            blotted += popcount(bitmask(blot))
    return blotted


@kernel
def hlbp_counts(
    pixels: Array, outside: Array | None, height: int, width: int, own_rows: int, pool: int,
    tile_rows: int, tile_cols: int, pitch: int, table_size: int, normalize: bool,
    pooled: Array, codes: Array, hidden: Array, kept: Array, tables: Array, counted: Array,
    out: Array,
) -> None:  # fmt: skip
    """Fill ``out`` (images, levels, 256) from a flat stack, for codes in the first ``own_rows``.

    ``pooled`` has the pixels' dtype and may be ``codes`` itself. ``outside`` is a flat stack of
    inverted masks.
    """
    levels = out.shape[1]
    reach, side = pool + 1, pool + 2
    for image in range(out.shape[0]):
        clear(tables, 0, levels * table_size)
        for level in range(levels):
            counted[level] = 0
        for top in range(0, own_rows, tile_rows):
            for left in range(0, width - reach, tile_cols):
                first = (image * height + top) * width + left
                mine = min(tile_rows, own_rows - top)
                rows = min(mine + levels * reach, height - top)
                cols = min(tile_cols + levels * reach, width - left)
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
                    down, across = min(rows, mine), min(cols, tile_cols)
                    counted[level] += down * across
                    if outside is not None:
                        counted[level] -= _blot(codes, hidden, pitch, down, across)
                    at = level * table_size
                    tally_rows(codes, 0, pitch, down, across, kept, tables, at, table_size)
        for level in range(levels):
            fold(tables, level * table_size, table_size, counted[level])
            divisor = counted[level] if normalize else 1
            for code in range(0, 256, 8):
                counts = convert(load(tables, level * table_size + code, 8), np.float64)
                store(out, (image, level, code), counts / divisor)
