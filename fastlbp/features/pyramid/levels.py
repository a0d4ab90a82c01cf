"""Building the texture pyramid's levels, and summing features over the cells of one."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastlbp._kernels.pyramid.cells import (
    EDGE,
    GROUPS,
    LABELS,
    LIMIT,
    MOST_ROWS,
    SHAPES,
    THRESHOLDS,
    Cells,
    Features,
    Space,
    sum_cells,
    sum_shapes,
)
from fastlbp._kernels.pyramid.levels import (
    MARGIN,
    REACH,
    Level,
    deepen,
    halve,
    sum_inside,
    take_logs,
)
from fastlbp._runtime.arrays import Array, plain, read_only
from fastlbp._runtime.pool import balanced_step, run_each, run_ranges
from fastlbp._runtime.scratch import scratch, shaped_scratch
from fastlbp._runtime.simd.vector import LANES
from fastlbp.parts.gray import as_stored, require_finite
from fastlbp.parts.scene import Scene
from fastlbp.parts.tiler import Tile, cut_tiles

_MEAN_PLACE = 2048  # where the image's mean falls in the table
# Logarithms in 1024ths of a doubling. The last is under 8192, which halving a level relies on.
_LOGS = read_only(np.rint(1024 * np.log2(1 + np.arange(65_200) / 256)).astype(np.int16))
_BAND_PIXELS = 1 << 18


class Plan:
    """What to measure on a level.

    ``tests`` has a row for each pattern: its plane, its radius, a fixed threshold, and a further
    one as a share of the plane's mean edge. Patterns come in threes of one plane and radius.
    The first ``shapes`` (4 or 6) of ``channels`` are multiplied in pairs.
    """

    def __init__(self, tests: ArrayLike, channels: Sequence[int], shapes: int) -> None:
        table = np.reshape(tests, (-1, 4))
        fixed, self.shares = table[:, 2:].T.reshape(2, -1, THRESHOLDS)
        self.tests = np.hstack([table[::THRESHOLDS, :2], fixed]).astype(np.int64)
        self.channels, self.shapes = np.array(channels, np.int64), shapes
        self.planes = np.union1d(self.tests[:, 0], self.channels)
        self.factors = len(channels) * shapes
        self.features = len(table) * LABELS + self.factors * (self.factors + 1) // 2
        self.units = np.where(np.arange(self.features) < len(table) * LABELS, 1, LIMIT**2)


def levels_of(image: Array, mask: Array | None) -> Iterator[Level]:
    """Yield ever smaller levels, without end. Each is valid until the next but one is made."""
    for planes, depth, rows, cols in levels_of_stack(image[None], mask):
        yield Level(planes[0], depth[0], rows, cols)


def levels_of_stack(stack: Array, mask: Array | None) -> Iterator[Level]:
    """Do the same for images of one shape. Only a stack of one takes a mask."""
    level = _first_level(stack, mask)
    for name in itertools.cycle(("odd", "even")):
        deepen(level.depth)
        yield level
        level = _halved(level, name)


def blank_level(rows: int, cols: int, name: str, stack: tuple[int, ...] = ()) -> Level:
    """Return a level of depth 0 whose planes are this thread's scratch space of that name."""
    padded = rows + 2 * MARGIN, (cols // LANES + 1) * LANES
    planes = shaped_scratch(f"pyramid level {name}", (*stack, 5, *padded), np.int16)
    return Level(planes, np.zeros((*stack, *padded), np.uint8), rows, cols)


def cell_sums(level: Level, plan: Plan, cell_rows: int, cell_cols: int, skip: int = 1) -> Array:
    """Return (cells down, cells across, features) sums: label counts, and then products.

    A cell's sides are powers of two: up to 32 rows, and from 4 to 1024 columns. With ``skip=2``
    only the even rows count. The level of a stack gives a further first axis.
    """
    planes, depth, rows, cols = level
    if depth.ndim == 2:
        alone = Level(planes[None], depth[None], rows, cols)
        return cell_sums(alone, plan, cell_rows, cell_cols, skip)[0]
    padded = -(-plan.features // GROUPS) * GROUPS
    out = np.zeros((len(depth), -(-rows // cell_rows), -(-cols // cell_cols), padded), np.int32)
    step = -(-_step(level) // MOST_ROWS) * MOST_ROWS

    def measure(start: int, stop: int) -> Array:
        sums = np.zeros((*planes.shape[:2], SHAPES), np.int64)
        sum_shapes(level, plan.planes, start, stop, skip, sums)
        return sums

    area = int(np.count_nonzero(depth[0, MARGIN::skip] > REACH))
    means = np.sum(run_ranges(measure, rows, step), axis=0) / max(area, 1)
    gains = (LIMIT / (1.5 * means[..., : plan.shapes] + 0.5)).astype(np.float32)
    edges = means[..., EDGE].take(plan.tests[:, :1], axis=1)
    tests = plan.tests[None].repeat(len(depth), axis=0)
    tests[..., 2:] += np.rint(plan.shares * (edges + 0.5)).astype(np.int64)
    features, cells = Features(tests, plan.channels, gains), Cells(cell_rows, cell_cols, skip)

    def count(start: int, stop: int) -> None:
        space = Space(
            scratch("pyramid labels", THRESHOLDS * MOST_ROWS * LANES, np.uint8),
            scratch("pyramid shapes", plan.factors * MOST_ROWS * LANES, np.int16),
            scratch("pyramid sums", padded * GROUPS, np.int32),
            scratch("pyramid spare", padded * GROUPS, np.int32),
        )
        sum_cells(level, features, cells, start, stop, space, out)

    run_ranges(count, rows, step)
    return out[..., : plan.features]


def _first_level(stack: Array, mask: Array | None) -> Level:
    level = blank_level(stack.shape[1], stack.shape[2], "even", stack.shape[:1])
    inside = level.pixels(level.depth)
    stored, is_bgr = as_stored(stack if stack.ndim == 4 else stack[..., None])
    scene = Scene(stored, None if mask is None else mask[None], 3)

    def bands(rows: int) -> list[Tile]:
        return cut_tiles(scene, (len(stack), rows, level.cols))

    def look(band: Tile) -> list[list[float]]:
        inside[band.own] = True if mask is None else band.scene.inside() != 0
        pixels, kept = plain(band.scene.pixels), plain(inside[band.own][0])
        if pixels.dtype.kind == "f":
            require_finite(pixels, None if mask is None else plain(kept.repeat(pixels.shape[3], 1)))
        sum_inside(pixels, kept, found := np.empty((len(pixels), 3)))
        return found.tolist()

    blacks, gains = np.empty((2, len(stack)))
    # The same bands on any number of threads, since their sums are floats.
    seen = run_each(look, bands(max(_BAND_PIXELS // level.cols, 1)))
    for image, found in enumerate(zip(*seen, strict=True)):
        sums, leasts, counts = zip(*found, strict=True)
        blacks[image] = black = min(leasts)
        gains[image] = _gain(sum(sums) / max(sum(counts), 1) - black)

    def fill(band: Tile) -> None:
        pixels, top = plain(band.scene.pixels), band.own[1].start
        places = scratch("pyramid places", 3 * level.cols, np.uint16)
        take_logs(pixels, is_bgr, blacks, gains, _LOGS, top, level.planes, places)

    run_each(fill, bands(_step(level)))
    return level


def _gain(mean: float) -> float:
    if not (mean < 1e290 and not 0 < mean < 1e-290):
        raise ValueError("the pixels are too large or too small to average: scale them")
    # Twelve bits of the mean do not depend on the order of its sum.
    fraction, exponent = math.frexp(mean)
    return _MEAN_PLACE / math.ldexp(round(fraction * 4096), exponent - 12) if mean > 0 else 0.0


def _halved(level: Level, name: str) -> Level:
    half = blank_level(level.rows // 2, level.cols // 2, name, level.depth.shape[:1])
    run_ranges(lambda start, stop: halve(level, start, stop, half), half.rows, _step(half))
    return half


def _step(level: Level) -> int:
    cols = max(level.cols, 1)
    return balanced_step(level.rows, 25_000 // cols, 4 * _BAND_PIXELS // cols)
