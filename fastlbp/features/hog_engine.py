"""Runs the HOG kernels over images or bands of rows, for ``hog`` and for the drop-in."""

import functools
from typing import NamedTuple

import numpy as np

from fastlbp._kernels import hog_blocks
from fastlbp._kernels.hog_cells import BATCH, COLUMN_BINS, WILD, hog_cells
from fastlbp._kernels.hog_gradients import LANES, LARGEST_PIXEL
from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp._runtime.scratch import scratch

NORMS = {
    "L1": hog_blocks.L1,
    "L1-sqrt": hog_blocks.L1_SQRT,
    "L2": hog_blocks.L2,
    "L2-Hys": hog_blocks.L2_HYS,
}
MOST_ORIENTATIONS = 360

_LEAST_PIXELS, _MOST_PIXELS = 50_000, 1_000_000

_USUAL_DELICATE = 20_000
# float32 holds the squares of uint8 gradients exactly, but not those of uint16.
_GRADIENT_DTYPE = {"B": np.float32, "H": np.float64, "f": np.float32, "d": np.float64}


def _exact_hypot() -> float:
    """Return the square below which this system's ``hypot`` of integers is correctly rounded."""
    a, b = np.mgrid[:64.0, :64.0]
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
    in_order: bool  # add votes exactly as scikit-image does

    def blocks(self, height: int, width: int) -> tuple[int, int, int]:
        """Return an image's rows and columns of blocks, and the values in each."""
        bins, cell_height, cell_width, block_height, block_width, _, _ = self
        rows, cols = height // cell_height - block_height + 1, width // cell_width - block_width + 1
        return rows, cols, block_height * block_width * bins


def describe(stack: Array, layout: Layout, dtype: type, cells: Array | None = None) -> Array:
    """Return blocks (N, rows, cols * values) of images (N, H, W, C) that hold one or more.

    ``cells``, if given, receives the cells (N, cell rows, cell columns * bins).
    """
    count, height, width, _ = stack.shape
    rows, cols, values = layout.blocks(height, width)
    out = np.empty((count, rows, cols * values), dtype)
    if count * height * width < 2 * _LEAST_PIXELS:
        _fill(stack, 0, layout, out, cells)
        return out

    def fill_images(start: int, stop: int) -> None:
        _fill(stack[start:stop], 0, layout, out[start:stop], None if cells is None else cells[start:stop])

    def fill_band(n: int, start: int, stop: int) -> None:
        end = stop + layout.block_height - 1
        top = min(start, 1)
        first, last = start * layout.cell_height - top, end * layout.cell_height + 1
        band = stack[n : n + 1, first : None if stop == rows else last]
        kept = None if cells is None else cells[n : n + 1, start:end]
        _fill(band, top, layout, out[n : n + 1, start:stop], kept)

    if count > 1 and (area := height * width) <= _MOST_PIXELS:
        run_ranges(fill_images, count, balanced_step(count, _LEAST_PIXELS // area, _MOST_PIXELS // area))
        return out
    # Neighbouring bands both compute the cells that they share, so bands are several blocks high.
    area = layout.cell_height * width
    most = max(_MOST_PIXELS // area, 8 * layout.block_height)
    step = balanced_step(rows, _LEAST_PIXELS // area, most)
    for n in range(count):
        run_ranges(functools.partial(fill_band, n), rows, step)
    return out


def _fill(stack: Array, top: int, layout: Layout, out: Array, kept_cells: Array | None) -> None:
    bins, cell_height, cell_width, block_height, block_width, norm, in_order = layout
    count, _, width, bands = stack.shape
    is_bgr = stack.strides[3] < 0
    pixels = plain(stack[..., ::-1] if is_bgr else stack).ravel()
    rows, cols = out.shape[1] + block_height - 1, width // cell_width
    trusted = _EXACT_HYPOT if pixels.dtype.kind == 'u' else 0.0
    pitch = width + 3 * LANES
    cells = scratch("hog cells", count * rows * cols * bins + LANES, np.float32)
    found = scratch("hog bins", BATCH + pitch, np.int32)
    gradients = scratch("hog gradients", 2 * BATCH + (2 + 3 * bands) * pitch, _GRADIENT_DTYPE[pixels.dtype.char])
    columns = scratch("hog columns", COLUMN_BINS * pitch, np.float32)
    lengths = scratch("hog lengths", BATCH + pitch, np.float64)
    job = pixels, stack.shape, is_bgr, top, rows, cell_height, cell_width, bins, in_order, trusted, gradients, found, columns, lengths
    angles = scratch("hog angles", 3 * _USUAL_DELICATE, np.float64)
    delicate = hog_cells(*job, angles, 0, cells)
    if delicate == WILD:
        raise PixelRangeError(f"the image holds NaN or infinity, or values beyond {LARGEST_PIXEL:g}")
    if 3 * delicate > angles.size:
        angles = np.empty(3 * delicate)
        hog_cells(*job, angles, 0, cells)
    if delicate:
        down, right, ours = angles[: 3 * delicate].reshape(-1, 3).T
        numpys = np.arctan2(down.copy(), right.copy())
        if (numpys != ours).any():
            ours[:] = numpys
            hog_cells(*job, angles, delicate, cells)
    spare = scratch("hog blocks", out.shape[2] + 2 * cols + 3 * LANES, out.dtype)
    hog_blocks.normalize_blocks(cells, bins, block_height, block_width, norm, spare, out)
    if kept_cells is not None:
        kept_cells[...] = cells[: kept_cells.size].reshape(kept_cells.shape)
