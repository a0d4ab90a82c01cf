"""Co-occurrence counts of a whole scene, which is read and binned a tile at a time."""

import math
from typing import Any

import numpy as np

from fastlbp._kernels.matrices.pairs import (
    BLOCK,
    HALO,
    SPARE,
    add_pairs,
    count_pairs,
    spread_triangles,
)
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import balanced_step, even_step
from fastlbp._runtime.scratch import scratch
from fastlbp.features.matrices.binning import Framed, Scale, frame_whole
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile, add_up, cut_tiles, tile_width

_LEAST_TILE, _MOST_TILE, _TILE_SLICES = 2**15, 2**18, 16


def triangle_size(levels: int) -> int:
    """Count the places of a symmetric matrix's table, with place 0."""
    return levels * (levels + 1) // 2 + 1


def place_dtype(levels: int) -> type:
    """Return the narrowest dtype in which places of a triangle can be worked out."""
    return np.uint16 if levels <= 256 else np.uint32


def _table_shape_and_dtype(steps: int, levels: int, pixels: int, ordered: bool) -> Any:
    size = levels * levels + 1 if ordered else triangle_size(levels)
    return (steps, SPARE + size), np.uint32 if pixels * steps < 2**32 else np.int64


def _count(framed: Framed, ordered: bool, tables: Array) -> None:
    levels = framed.level_count
    places = scratch("places", BLOCK, place_dtype(levels + ordered))
    count_pairs(*framed, levels if ordered else 0, places, tables)


def tables_of_framed(framed: Framed) -> Array:
    """Return a triangle for each offset of one framed part, as ``count_pairs`` lays it out."""
    sizes = framed.offsets.size, framed.level_count, framed.levels.size
    _count(framed, False, tables := np.zeros(*_table_shape_and_dtype(*sizes, ordered=False)))
    return tables


def tables_of_scene(
    source: Scene | Tile, scale: Scale, steps: Array, *, ordered: bool = False
) -> Array:
    """Return such a table for each step, or a square of ordered pairs. Threads share the tiles."""

    def count(tile: Tile, tables: Array) -> None:
        inside = tile.scene.inside()
        if inside is None or inside.any():
            framed = frame_whole(tile.scene._replace(mask=inside), scale, steps)
            _mark_halo(framed, tile)
            _count(framed, ordered, tables)

    scene = source.scene if isinstance(source, Tile) else source
    halo, pixels = int(abs(steps).max()), math.prod(scene.shape)
    tiles = cut_tiles(source, _tile_size(scene, halo), (halo, halo))
    return add_up(count, tiles, *_table_shape_and_dtype(len(steps), scale.levels, pixels, ordered))


def add_matrices(
    scene: Scene | Tile, scale: Scale, steps: Array, symmetric: bool, out: Array
) -> None:
    """Count into (steps, levels, levels) zeros, of any layout and dtype."""
    side = scale.levels
    if isinstance(scene, Scene) and math.prod(scene.shape) < min(side * side // 2, 2**22):
        add_pairs(*frame_whole(scene, scale, steps), symmetric, out)
    elif symmetric:
        spread_triangles(tables_of_scene(scene, scale, steps), out)
    else:
        squares = tables_of_scene(scene, scale, steps, ordered=True)[:, SPARE + 1 :]
        out[:] = squares.reshape(out.shape)


def _tile_size(scene: Scene, halo: int) -> Shape:
    """Return sides that keep a tile's levels in the cache, and its halo a small share of it."""
    depth = [even_step(slices, max(_TILE_SLICES, 4 * halo)) for slices in scene.shape[:-2]]
    cols = max(tile_width(scene.pixels, scene.ndim), halo)
    pixels = balanced_step(math.prod(scene.shape), _LEAST_TILE, _MOST_TILE)
    return (*depth, max(-(-pixels // math.prod([*depth, cols])), 4 * halo), cols)


def _mark_halo(framed: Framed, tile: Tile) -> None:
    """Keep pairs from starting in a tile's halo."""
    ((*_, first, _, plane, pitch),) = framed.parts.tolist()
    # Strides and offsets count bytes, of which a level has two.
    strides = [2 * stride for stride in (plane, pitch, 1)[-len(tile.own) :]]
    levels = np.ndarray(tile.scene.shape, np.uint16, framed.levels, 2 * first, strides)
    for axis, (own, frame) in enumerate(zip(tile.own, tile.frame, strict=True)):
        along = levels.swapaxes(0, axis)
        if own.start > frame.start:
            along[: own.start - frame.start] |= HALO
        if own.stop < frame.stop:
            along[own.stop - frame.start :] |= HALO
