"""Counting one coder's codes in each part, a tile at a time, so that no code map is ever built.

A code lies in the cell or window that holds its centre. Counts are int64 (parts, maps * bins).
"""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from fastlbp._kernels.counting.histograms import FEW_BINS, count_regions
from fastlbp._kernels.counting.windows import BINS_AT_ONCE, Spans, slide_windows
from fastlbp._runtime.arrays import Array, flat_view
from fastlbp._runtime.pool import run_each
from fastlbp.features.lbp.coders import Coder, Places, code_tile, count_codes, labels_of
from fastlbp.parts.partitions import Grid, Windows
from fastlbp.parts.regions import Regions
from fastlbp.parts.scene import Scene, Shape, whole_box
from fastlbp.parts.tiler import Tile, add_up, cut_tiles, tile_width

_LARGE_PART = 1600  # pixels; from there on, a part repays a table of its own
_REGION_TILE_PIXELS = 2**17
_CACHED_COLUMN_COUNTS, _MOST_COLUMN_COUNTS = 2**15, 2**26


def code_tiles(
    coder: Coder, source: Scene | Tile, size: Shape, edges: Sequence[Sequence[int]] | None = None
) -> list[Tile]:
    """Cut tiles whose codes are those of their own pixels, and drop those that have none."""
    tiles, side = cut_tiles(source, size, (coder.reach, coder.reach), edges), coder.side
    return [tile for tile in tiles if min(tile.scene.pixels.shape[:2]) >= side]


def code_tile_size(coder: Coder, scene: Scene, counting: float = 0.25) -> Shape:
    """Choose the tiles' sides, given the nanoseconds that counting a code takes."""
    cols = tile_width(scene.pixels)
    return coder.tile_rows(scene.pixels, cols, counting), cols


def count_whole(coder: Coder, block: Tile) -> Array:
    def count(tile: Tile, counts: Array) -> None:
        count_codes(coder.bins, coder.mapping, code_tile(coder, tile.scene), None, counts)

    size = code_tile_size(
        coder, block.scene, 0.004 * coder.bins if coder.bins <= FEW_BINS else 0.25
    )
    return add_up(count, code_tiles(coder, block, size), (1, coder.maps * coder.bins))


def count_in_grid(coder: Coder, scene: Scene, grid: Grid) -> Array:
    length, rim = coder.maps * coder.bins, 2 * coder.reach
    if max(grid.edges[0][0], grid.edges[1][0]) > coder.reach:  # A wider coder set the margin.
        frame = grid.frame(every := whole_box(grid.shape), coder.reach, scene.shape)
        scene, grid = scene.crop(frame), grid.within(every, frame)
    down, across, are_large = _places(scene.shape, grid, coder.reach, length)

    def count(tile: Tile, counts: Array) -> None:
        rows, cols = tile.frame
        own = down[rows.start : rows.stop - rim], across[cols.start : cols.stop - rim]
        codes = code_tile(coder, tile.scene)
        count_codes(coder.bins, coder.mapping, codes, Places(*own, are_large), counts)

    size, shape = code_tile_size(coder, scene), (grid.shape[0] * grid.shape[1], length)
    if size[0] >= scene.shape[0] or any(map(operator.gt, grid.largest, size)):
        return add_up(count, code_tiles(coder, scene, size), shape)
    counts = np.zeros(shape, np.int64)  # Tiles hold whole parts, so the threads can share it.
    run_each(lambda tile: count(tile, counts), code_tiles(coder, scene, size, grid.edges))
    return counts


def count_in_regions(coder: Coder, scene: Scene, regions: Regions) -> Array:
    def count(tile: Tile, counts: Array) -> None:
        maps, (rows, cols), owners, pitch = code_tile(
            coder, tile.scene, regions.numbers(tile.frame)
        )
        for index, codes in enumerate(maps):
            labels = labels_of(codes, coder.mapping, rows * cols)
            count_regions(labels, rows, cols, owners, pitch, index * coder.bins, counts)

    rows, cols = code_tile_size(coder, scene, 1)
    size = min(rows, _REGION_TILE_PIXELS // cols + coder.side), cols
    return add_up(count, code_tiles(coder, scene, size), (*regions.shape, coder.maps * coder.bins))


def count_stack(coder: Coder, stack: Array, grid: Grid, counts: Array) -> None:
    """Fill ``counts``, (images * parts, maps * bins). The images are coded as one tall image."""
    n, height, width = stack.shape[:3]
    codes = code_tile(coder, Scene(stack.reshape(n * height, *stack.shape[2:])))
    own, across, are_large = _places((height, width), grid, coder.reach, counts.shape[1])
    down = np.full((n, height), -1)
    own = own[own >= 0]
    down[:, : own.size] = own + np.arange(0, counts.size, counts.size // n)[:, None]
    is_few = grid.shape[1] == 1 and coder.bins <= FEW_BINS
    counts.fill(0)
    places = Places(down.ravel()[: codes.shape[0]], across, are_large or is_few)
    count_codes(coder.bins, coder.mapping, codes, places, counts)


def window_tile(bins: int, windows: Windows) -> tuple[int, int]:
    """Keep the columns' histograms in the cache, and the halo a small share of a tile."""
    tall, wide = (2 * radius + 1 for radius in windows.radii)
    cols = max(_CACHED_COLUMN_COUNTS // max(bins + 1, BINS_AT_ONCE), 2 * wide)
    if (bins + 1) * min(cols + wide, windows.extent[1]) > _MOST_COLUMN_COUNTS:
        raise ValueError(f"{bins} bins are too many for such windows: use a mapping")
    cols = min(cols, windows.extent[1])
    rows, cols = max(2**18 // cols, 4 * tall) // windows.step + 1, cols // windows.step + 1
    return rows * cols, cols


def fill_windows(coder: Coder, scene: Scene, windows: Windows, normalize: bool, out: Array) -> None:
    """Fill a float32 view of (rows, cols, maps * bins)."""
    if min(scene.shape) < coder.side:
        out.fill(0)
        return
    maps, (rows, cols), owners, owners_pitch = code_tile(coder, scene)
    keep = None if owners is None else owners[: rows * owners_pitch].reshape(rows, -1)
    down, across = (
        np.minimum(np.maximum(s - coder.reach, 0), n)
        for s, n in zip(windows.spans, (rows, cols), strict=True)
    )
    pitch = max(coder.bins + (keep is not None), BINS_AT_ONCE)
    flat, strides = flat_view(out)
    for index, codes in enumerate(maps):
        labels = labels_of(codes, coder.mapping, rows * cols)[: rows * cols].reshape(rows, cols)
        work = *np.zeros((2, cols + 1, pitch), np.int32), np.ones(out.shape[1], np.float32)
        spans, place = Spans(*down, *across), (index * coder.bins, *strides[:2])
        slide_windows(labels, keep, spans, coder.bins, normalize, work, flat, place)


@functools.lru_cache(32)
def _places(shape: Shape, grid: Grid, reach: int, length: int) -> Places:
    def offsets(axis: int, stride: int) -> Array:
        centres = np.arange(reach, min(shape[axis] - reach, grid.edges[axis][-1]))
        return (np.searchsorted(grid.edges[axis], centres, "right") - 1) * stride

    down, counted = np.full(max(shape[0] - 2 * reach, 0), -1), offsets(0, grid.shape[1] * length)
    down[: counted.size] = counted
    tall, wide = grid.largest
    least = _LARGE_PART if grid.shape[1] > 1 else _LARGE_PART // 2  # Whole rows are one run.
    return Places(down, offsets(1, length), tall * wide >= least and wide >= 16)
