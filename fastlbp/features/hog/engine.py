"""Runs the HOG kernels over images or bands of rows, for ``hog`` and for the drop-in."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.hog import blocks as hog_blocks
from fastlbp._kernels.hog.cells import BAD_PIXEL, SLACK, Grid, hog_cells
from fastlbp._kernels.hog.gradients import LARGEST_PIXEL
from fastlbp._kernels.hog.nine_bins import BINS
from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.pool import balanced_step, run_each, run_ranges
from fastlbp._runtime.scratch import scratch
from fastlbp.parts.engine import MAX_VALUES
from fastlbp.parts.gray import as_stored
from fastlbp.parts.scene import Scene
from fastlbp.parts.tiler import Tile, cut_tiles

NORMS = {
    "L1": hog_blocks.L1,
    "L1-sqrt": hog_blocks.L1_SQRT,
    "L2": hog_blocks.L2,
    "L2-Hys": hog_blocks.L2_HYS,
}
MOST_ORIENTATIONS = 360


_LEAST_PIXELS, _MOST_PIXELS = 100_000, 1_000_000
# Gradients wait in the cache for their turn: so many pixels' worth, or the rows of a cell.
_STEP_PIXELS, _TALLEST_NINE_BIN_CELL = 2048, 64
_USUAL_BORDERLINE_ANGLES = 20_000


def _exact_hypot() -> float:
    """Return the square below which this system's ``hypot`` of integers is correctly rounded."""
    a, b = np.indices((64, 64), float)
    squares = a * a + b * b
    return float(squares[np.hypot(a, b) != np.sqrt(squares)].min(initial=64**2))


_EXACT_HYPOT = _exact_hypot()


class PixelRangeError(ValueError):
    """The image holds NaN, infinity or a value whose square could overflow."""


class Layout(NamedTuple):
    """Checked options. A cell's sides are in pixels and a block's in cells."""

    bins: int
    cell_height: int
    cell_width: int
    block_height: int
    block_width: int
    norm: int
    in_order: bool  # always add votes exactly as scikit-image does


@functools.lru_cache(64)
def blocks_shape(layout: Layout, height: int, width: int) -> tuple[int, int, int]:
    """Return an image's rows and columns of blocks, and the values in each."""
    bins, cell_height, cell_width, block_height, block_width, _, _ = layout
    rows = max(height // cell_height - block_height + 1, 0)
    cols = max(width // cell_width - block_width + 1, 0)
    values = block_height * block_width * bins
    if rows * cols * values > MAX_VALUES:
        raise ValueError(
            f"hog would give {rows * cols * values:,} values, and the limit is {MAX_VALUES:,}: "
            "use larger cells, smaller blocks or a part of the image"
        )
    return rows, cols, values


def describe(stack: Array, layout: Layout, dtype: type, cells: Array | None = None) -> Array:
    """Return the blocks (N, rows, cols, values) of images (N, H, W, C) that hold one or more.

    ``cells``, if given, receives the cells (N, rows, cols, bins).
    """
    count, height, width, _ = stack.shape
    rows, cols, values = blocks_shape(layout, height, width)
    out: Array = np.empty((count, rows, cols, values), dtype)
    if count * height * width < 2 * _LEAST_PIXELS:
        _fill(stack, 0, layout, out, cells)
    elif count > 1 and height * width <= _MOST_PIXELS:
        _fill_by_images(stack, layout, out, cells)
    else:
        for n in range(count):
            kept = None if cells is None else cells[n : n + 1]
            _fill_by_bands(stack[n : n + 1], layout, out[n : n + 1], kept)
    return out


def _fill_by_images(stack: Array, layout: Layout, out: Array, cells: Array | None) -> None:
    def fill(start: int, stop: int) -> None:
        kept = None if cells is None else cells[start:stop]
        _fill(stack[start:stop], 0, layout, out[start:stop], kept)

    count, area = len(stack), stack.shape[1] * stack.shape[2]
    run_ranges(fill, count, balanced_step(count, _LEAST_PIXELS // area, _MOST_PIXELS // area))


def _fill_by_bands(image: Array, layout: Layout, out: Array, cells: Array | None) -> None:
    rows, side, overlap = out.shape[1], layout.cell_height, layout.block_height - 1

    def fill(band: Tile) -> None:
        start, stop = band.own[0].start // side, min(band.own[0].stop // side, rows)
        if start < stop:
            kept = None if cells is None else cells[:, start : stop + overlap]
            _fill(band.scene.pixels[None], min(start, 1), layout, out[:, start:stop], kept)

    # Neighbouring bands both compute the cells that they share, so bands are several blocks high.
    area = side * image.shape[2]
    most = max(_MOST_PIXELS // area, 8 * layout.block_height)
    size = balanced_step(rows, _LEAST_PIXELS // area, most) * side, image.shape[2]
    run_each(fill, cut_tiles(Scene(image[0]), size, (1, overlap * side + 1)))


@functools.lru_cache(64)
def _plan(
    layout: Layout, out_shape: tuple[int, ...], width: int, bands: int, are_bytes: bool
) -> tuple[Any, ...]:
    """Return the grid that ``hog_cells`` takes, then the sizes of its scratch arrays."""
    bins, cell_height, cell_width, block_height, _, _, in_order = layout
    count, block_rows, cols, values = out_shape
    pitch, rows = width + SLACK, block_rows + block_height - 1
    by_nine_bins = bins == BINS and cell_height <= _TALLEST_NINE_BIN_CELL and not in_order
    step = cell_height if by_nine_bins else _STEP_PIXELS // pitch + 1
    return (
        tuple(Grid(rows, cell_height, cell_width, bins, step, by_nine_bins)),
        (2 * step + 3 * bands) * pitch,
        step * pitch,
        0 if by_nine_bins and are_bytes else 3 * _USUAL_BORDERLINE_ANGLES + pitch,
        count * rows * (width // cell_width) * bins + 10 * pitch,
        cols * (values + 2) + SLACK,
    )


def _fill(stack: Array, top: int, layout: Layout, out: Array, kept_cells: Array | None) -> None:
    _, _, width, bands = stack.shape
    stored, is_bgr = as_stored(stack)
    pixels = plain(stored)
    grid, n_floats, n_bins, n_angles, n_cells, n_spare = _plan(
        layout, out.shape, width, bands, pixels.itemsize == 1
    )
    floats = scratch("hog gradients", n_floats, "d" if pixels.itemsize == 8 else "f")
    found, cells = scratch("hog bins", n_bins, "i"), scratch("hog cells", n_cells, "f")
    exact_hypot = 0.0 if stack.dtype.kind == "f" else _EXACT_HYPOT
    job = pixels, is_bgr, top, exact_hypot, grid, (floats, found, cells)
    angles: Any = scratch("hog angles", n_angles, "d") if n_angles else None
    if borderline := hog_cells(*job, angles, 0):
        _follow_numpy(functools.partial(hog_cells, *job), borderline, angles, width + SLACK)
    bins, _, _, block_height, block_width, norm, _ = layout
    spare = scratch("hog blocks", n_spare, out.dtype)
    hog_blocks.normalize_blocks(cells, bins, block_height, block_width, norm, spare, out)
    if kept_cells is not None:
        kept_cells[...] = cells[: kept_cells.size].reshape(kept_cells.shape)


def _follow_numpy(
    run: Callable[[Array, int], int], borderline: int, angles: Array, pitch: int
) -> None:
    """Count the cells again if NumPy rounds an angle at a bin's very edge otherwise than we did."""
    if borderline == BAD_PIXEL:
        raise PixelRangeError(
            f"the image holds NaN or infinity, or values beyond {LARGEST_PIXEL:g}"
        )
    if 3 * borderline + pitch > angles.size:
        angles = np.empty(3 * borderline + pitch)
        run(angles, 0)
    down, right, ours = angles[: 3 * borderline].reshape(-1, 3).T
    numpys = np.arctan2(down.copy(), right.copy())
    if (numpys != ours).any():
        ours[:] = numpys
        run(angles, borderline)
