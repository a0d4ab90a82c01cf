"""HOG's blocks: overlapping rectangles of cells, each normalised alone.

A block is a few short runs of ``cells``. Each pass covers a whole row of blocks, so that the
square roots and divisions between the passes vectorise.
"""

from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd import convert, iota, load, minimum, sqrt, store, total, where

LANES = 8
L1, L1_SQRT, L2, L2_HYS = range(4)
_EPSILON = 1e-5
_CLIP = 0.2


@inline
def _piece(cells: Array, at: int, left: int, like: Array) -> Any:
    """Load the next values of a run that has ``left`` more, and zeros past its end."""
    return convert(where(iota(np.int32, LANES) < left, load(cells, at, LANES), 0), like)


@inline
def _normalize_row(cells: Array, first: int, pitch: int, cols: int, bins: int, runs: int, run: int, norm: int, scales: Array, rescales: Array, row: Array) -> None:
    zero = convert(iota(np.int32, LANES) * 0, row)
    for col in range(cols):
        size = zero
        for down in range(runs):
            for i in range(0, run, LANES):
                piece = _piece(cells, first + down * pitch + col * bins + i, run - i, row)
                size += piece if norm < L2 else piece * piece
        scales[col] = total(size)
    for col in range(0, cols, LANES):
        size = load(scales, col, LANES)
        store(scales, col, 1 / (size + _EPSILON if norm < L2 else sqrt(size + _EPSILON**2)))
    if norm == L2_HYS:
        for col in range(cols):
            size = zero
            for down in range(runs):
                for i in range(0, run, LANES):
                    piece = _piece(cells, first + down * pitch + col * bins + i, run - i, row)
                    piece = minimum(piece * scales[col], _CLIP)
                    size += piece * piece
            rescales[col] = total(size)
        for col in range(0, cols, LANES):
            store(rescales, col, 1 / sqrt(load(rescales, col, LANES) + _EPSILON**2))
    for col in range(cols):
        scale, rescale = scales[col], rescales[col]
        for down in range(runs):
            for i in range(0, run, LANES):
                piece = convert(load(cells, first + down * pitch + col * bins + i, LANES), row) * scale
                if norm == L2_HYS:
                    piece = minimum(piece, _CLIP) * rescale
                elif norm == L1_SQRT:
                    piece = sqrt(piece)
                # What spills past a run's end is overwritten by the next run.
                store(row, (col * runs + down) * run + i, piece)


@kernel
def normalize_blocks(cells: Array, bins: int, block_height: int, block_width: int, norm: int, spare: Array, out: Array) -> None:
    """Fill ``out`` (N, rows, cols * values) from flat ``cells``, which has ``LANES`` to spare.

    ``spare`` has ``out``'s dtype and holds a row of it, two values a block and 3 ``LANES`` more.
    """
    run = block_width * bins
    count, rows, cols = out.shape[0], out.shape[1], out.shape[2] // (block_height * run)
    pitch = (cols + block_width - 1) * bins
    scales, rescales, row = spare, spare[cols + LANES :], spare[2 * (cols + LANES) :]
    for n in range(count):
        for y in range(rows):
            first = (n * (rows + block_height - 1) + y) * pitch
            if block_height == 2 and run == 18 and norm == L2_HYS:
                # With the defaults as constants, the short loops unroll.
                _normalize_row(cells, first, pitch, cols, bins, 2, 18, L2_HYS, scales, rescales, row)
            else:
                _normalize_row(cells, first, pitch, cols, bins, block_height, run, norm, scales, rescales, row)
            target = out[n, y]
            for i in range(target.size):
                target[i] = row[i]
