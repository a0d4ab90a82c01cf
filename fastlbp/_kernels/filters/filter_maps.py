"""The filters' maps of one block of pixels.

Rows are smoothed a band at a time into rings, which keep the last few rows of every scale in the
cache. So all of a pixel's values are written together, and the result passes through memory once.
"""

from typing import NamedTuple

import numpy as np

from fastlbp._kernels.filters.derivatives import RING, hessian, neighbours, sobel, store_eigenvalues
from fastlbp._kernels.filters.gaussian import smooth_across, smooth_down
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import kernel, stage
from fastlbp._runtime.simd.operations import convert, lanes_of, load, sqrt, store
from fastlbp._runtime.simd.transpose import load_rows, store_rows, transposed

SMOOTH, EDGES, HESSIAN, STRUCTURE = range(4)
RIM = 2  # How far a difference of differences reaches.
BAND = RING // 2  # rows
_SQUARE = 4


class Bank(NamedTuple):
    """What to compute."""

    filters: Array
    taps: Array  # (scales, greatest radius + 1)
    radii: Array


class Work(NamedTuple):
    """Scratch space in one float dtype. Its rows have room for whole vectors."""

    planes: Array  # (1 or 4, rows, pitch): the pixels, and the three products of their slopes
    lines: Array  # (BAND, margin + pitch + margin)
    rings: Array  # (scales, planes, RING, columns)
    maps: Array  # (maps, columns), of one row; always float32


class Target(NamedTuple):
    """A float32 array of (rows, cols, maps) with any strides, as the items that it spans."""

    items: Array
    steps: tuple[int, ...]


@kernel
def write_maps(
    bank: Bank, work: Work, width: int, rows: tuple[int, int], cols: tuple[int, int], out: Target
) -> None:
    """Write the maps of a box of ``work.planes[0]``, whose rows hold ``width`` pixels."""
    height = work.planes.shape[1]
    if len(work.planes) > 1:
        _multiply_slopes(work.planes, width, work.lines)
    rimmed = max(cols[0] - RIM, 0), min(cols[1] + RIM, width)
    smoothed, bottom = max(rows[0] - RIM, 0), min(rows[1] + RIM, height)
    for row in range(*rows):
        if smoothed <= min(row + RIM, height - 1):
            band = smoothed, min(smoothed + BAND, bottom)
            _smooth_band(bank, work, width, band, rimmed)
            smoothed = band[1]
        _derive_row(bank, work, row, rimmed[1] - rimmed[0])
        at = (row - rows[0]) * out.steps[0]
        _put_row(work.maps, cols[0] - rimmed[0], cols[1] - cols[0], out, at)


@stage
def _smooth_band(
    bank: Bank, work: Work, width: int, rows: tuple[int, int], cols: tuple[int, int]
) -> None:
    margin = (work.lines.shape[1] - work.planes.shape[2]) // 2
    for scale, radius in enumerate(bank.radii):
        taps = bank.taps[scale][: radius + 1]
        reached = max(cols[0] - radius, 0), min(cols[1] + radius, width)
        for plane in range(len(work.planes)):
            smooth_down(work.planes[plane], rows, reached, taps, work.lines, margin)
            for row in range(*rows):
                line, ring = work.lines[row - rows[0]], work.rings[scale, plane]
                before, after = line[margin - radius :], line[margin + width :]
                first, last = line[margin], line[margin + width - 1]
                for k in range(radius):
                    before[k], after[k] = first, last
                smooth_across(line, margin + cols[0], cols[1] - cols[0], taps, ring[row % RING])


@stage
def _multiply_slopes(planes: Array, width: int, lines: Array) -> None:
    pixels, lanes = planes[0], lanes_of(planes)
    for row in range(len(pixels)):
        above, below, _ = neighbours(row, len(pixels))
        sobel((pixels[above], pixels[row], pixels[below]), width, lines[0], lines[1])
        for j in range(0, width, lanes):
            down, across = load(lines, (0, j)), load(lines, (1, j))
            store(planes, (1, row, j), down * down)
            store(planes, (2, row, j), down * across)
            store(planes, (3, row, j), across * across)


@stage
def _derive_row(bank: Bank, work: Work, row: int, n: int) -> None:
    """Fill ``work.maps``. The rings' ends pass for the image's: any others lie in the rim."""
    lines, lanes, height, made = work.lines, lanes_of(work.lines), work.planes.shape[1], 0
    above, below, _ = neighbours(row, height)
    for scale in range(len(work.rings)):
        rings, smooth, level = work.rings[scale], work.rings[scale, 0], row % RING
        for kind in bank.filters:
            out = work.maps[made:]
            if kind == SMOOTH:
                for j in range(0, n, lanes):
                    store(out, j, convert(load(smooth, (level, j)), out))
            elif kind == EDGES:
                three = smooth[above % RING], smooth[level], smooth[below % RING]
                sobel(three, n, lines[0], lines[1])
                for j in range(0, n, lanes):
                    down, across = load(lines, (0, j)), load(lines, (1, j))
                    store(out, j, convert(sqrt((down * down + across * across) / 32), out))
            elif kind == HESSIAN:
                hessian(smooth, row, (height, n), out)
            else:
                for j in range(0, n, lanes):
                    first, second = load(rings, (1, level, j)), load(rings, (3, level, j))
                    store_eigenvalues(out, j, first, load(rings, (2, level, j)), second)
            made += 1 if kind < HESSIAN else 2


@stage
def _put_row(maps: Array, start: int, n: int, out: Target, at: int) -> None:
    (count, pitch), (_, col_step, map_step) = maps.shape, out.steps
    if map_step == 1 and min(count, n) >= _SQUARE:
        for col in range(0, n, _SQUARE):
            j = min(col, n - _SQUARE)  # The last square overlaps the one before it.
            for first in range(0, count, _SQUARE):
                k = min(first, count - _SQUARE)
                square = transposed(load_rows(maps, k * pitch + start + j, pitch, _SQUARE))
                store_rows(out.items, at + j * col_step + k, col_step, square)
        return
    for k in range(count):
        values, items = maps[k][start:], out.items[at + k * map_step :]
        for j in range(n):
            items[np.uint64(j * col_step)] = values[j]
