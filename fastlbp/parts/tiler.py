"""Cutting a scene into tiles that overlap, so that threads share it and memory stays small."""

import collections
import functools
import itertools
import math
import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import balanced_step, get_num_threads, limit_threads, run_each
from fastlbp.parts.scene import Box, Scene, Shape

_WIDEST_TILE, _COLUMN_MAJOR_TILE = 8192, 512
_SPARE_COUNTS = 2**23  # What all threads' private tables may hold together.


class Tile(NamedTuple):
    """A box of an image, and a view of it with the halo around it, cut off at the image's edge."""

    own: Box  # Each pixel is one tile's own.
    frame: Box  # with the halo
    scene: Scene  # of the frame
    extent: Shape  # of the image


def whole_tile(scene: Scene) -> Tile:
    box = tuple(map(slice, (0, 0, 0), shape := scene.pixels.shape[: scene.ndim]))
    return Tile(box, box, scene, shape)


def tile_pixels(pixels: Array, mask: Array | None = None) -> int:
    """Say how many pixels to take as plain grey at a time."""
    if (
        pixels.flags.c_contiguous
        and pixels.ndim == 2
        and mask is None
        and pixels.dtype.char in "BH"
    ):
        return 16_000_000  # Rows come as they are, so only Ctrl-C's wait sets a limit.
    return 1_000_000  # Rows that are converted or checked should stay in the cache.


def tile_width(pixels: Array, ndim: int = 2) -> int:
    """Narrow tiles bound memory, and read a column-major image along its columns."""
    is_column_major = abs(pixels.strides[0]) < abs(pixels.strides[ndim - 1])
    return min(pixels.shape[ndim - 1], _COLUMN_MAJOR_TILE if is_column_major else _WIDEST_TILE)


def strip_size(scene: Scene, least: int, most: int) -> Shape:
    """Return the sides of whole rows or slices that hold from ``least`` to ``most`` pixels."""
    length, *others = scene.shape
    area = max(math.prod(others), 1)
    return (balanced_step(length, least // area, most // area), *others)


def cut_tiles(
    source: Scene | Tile,
    size: Shape,
    halo: tuple[int, int] = (0, 0),
    edges: Sequence[Sequence[int]] | None = None,
) -> list[Tile]:
    """Cut a scene, or a tile's own box, into tiles of about ``size``.

    Each has a halo of so many pixels before and after on each axis. Given ``edges``, sorted places
    on each axis, tiles are cut only there.
    """
    tile = whole_tile(source) if isinstance(source, Scene) else source
    if tile.own is tile.frame and all(map(operator.le, tile.scene.pixels.shape, size)):
        return [tile]
    (before, after), axes = halo, []
    for axis, (own, frame, side) in enumerate(zip(tile.own, tile.frame, size, strict=True)):
        cuts: Sequence[int] = range(own.start + side, own.stop, side)
        spans = []
        for start, stop in itertools.pairwise(
            [own.start, *(cuts if edges is None else _nearest(edges[axis], cuts, own)), own.stop]
        ):
            first, last = max(start - before, frame.start), min(stop + after, frame.stop)
            local = slice(first - frame.start, last - frame.start)
            spans.append((slice(start, stop), slice(first, last), local))
        axes.append(spans)
    boxes = (zip(*sides, strict=True) for sides in itertools.product(*axes))
    return [Tile(own, frame, tile.scene.crop(local), tile.extent) for own, frame, local in boxes]


def _nearest(edges: Sequence[int], cuts: Sequence[int], own: slice) -> list[int]:
    """Return the edges that are nearest to some cuts."""
    places = np.array(edges)
    nearest = np.searchsorted((places[:-1] + places[1:]) / 2, cuts)
    return sorted(set(places[nearest].tolist()) - {own.start, own.stop})


def add_up(
    count: Callable[[Any, Array], None], tiles: list[Any], shape: Shape, dtype: Any = np.int64
) -> Array:
    """Return the table that ``count(tile, table)`` adds to. Each thread has its own."""
    if len(tiles) <= 1:
        table = np.zeros(shape, dtype)
        for tile in tiles:
            count(tile, table)
        return table
    private: dict[int, Array] = collections.defaultdict(lambda: np.zeros(shape, dtype))
    affordable = _SPARE_COUNTS // max(math.prod(shape), 1) + 1
    with limit_threads(min(get_num_threads(), affordable)):
        run_each(lambda tile: count(tile, private[threading.get_ident()]), tiles)
    return functools.reduce(operator.iadd, private.values())
