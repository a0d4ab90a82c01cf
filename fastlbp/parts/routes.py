"""Describing the parts of a scene by the fastest route that a descriptor offers."""

import itertools
import math

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import balanced_step, even_step, run_each
from fastlbp.parts.measure import Measure
from fastlbp.parts.partitions import Partition, Windows
from fastlbp.parts.plain_route import describe_crops
from fastlbp.parts.scene import Box, Scene, box_around, box_shape, whole_box

_LEAST_SHARE_OF_A_TILE = 12  # A smaller piece is not worth waking a thread.


def reach_in(measure: Measure, partition: Partition) -> int:
    """Say how many pixels around them such parts must see."""
    return measure.reach if isinstance(partition, measure.looks_around) else 0


def dtype_in(measure: Measure, partition: Partition | None) -> np.dtype:
    return np.dtype(measure.map_dtype if isinstance(partition, Windows) else measure.dtype)


def describe_parts(measure: Measure, scene: Scene, partition: Partition) -> Array:
    """Return (*partition.shape, length)."""
    if isinstance(partition, Windows):
        return _map(measure, scene, partition)
    if not math.prod(partition.shape):
        return np.empty((*partition.shape, measure.length), measure.dtype)
    return _rows(measure, scene, partition)


def _rows(measure: Measure, scene: Scene, partition: Partition) -> Array:
    rows = measure.describe_parts(scene, partition)
    if rows is None:
        rows = describe_crops(measure, scene, partition)
    return rows.reshape(*partition.shape, measure.length)


def _map(measure: Measure, scene: Scene, windows: Windows) -> Array:
    """Measure windows a tile at a time, and only where they hold any of the mask."""
    out = np.empty((*windows.shape, measure.length), measure.map_dtype)
    reach = reach_in(measure, windows)

    def fill(crop: Scene, some: Windows, view: Array) -> None:
        if crop.mask is not None and not crop.mask.any():
            view[...] = measure.empty
        elif not measure.fill_windows(crop, some, view):
            view[...] = _rows(measure, crop, some)

    def fill_tile(tile: Box) -> None:
        frame = windows.frame(tile, reach, scene.shape)
        fill(scene.crop(frame), windows.within(tile, frame), out[tile])

    most, widest = measure.window_tile(windows)
    if out.size // measure.length <= most // _LEAST_SHARE_OF_A_TILE:
        fill(scene, windows, out)
        return out
    near = whole_box(windows.shape)
    if scene.mask is not None:
        box = box_around(scene.mask)
        near = windows.touching(box) if box else whole_box((0,) * scene.ndim)
        _fill_around(out, near, measure.empty)
    if all(box_shape(near)):
        run_each(fill_tile, _tiles(near, most, widest))
    return out


def _fill_around(out: Array, box: Box, value: float) -> None:
    slabs = [
        out[(*box[:axis], side)]
        for axis, inner in enumerate(box)
        for side in (slice(inner.start), slice(inner.stop, None))
    ]
    for slab in slabs:
        slab.fill(value)


def _tiles(box: Box, most: int, widest: int) -> list[Box]:
    """Cut a box of windows into tiles of at most so many, which the threads can share evenly."""
    *depth, height, width = box_shape(box)
    cols = even_step(width, widest)
    rows = max(most // cols, 1)
    if depth and depth[0] > 1:
        sides = [balanced_step(depth[0], 1, rows // height), even_step(height, rows), cols]
    else:
        sides = [*depth, balanced_step(height, rows // _LEAST_SHARE_OF_A_TILE, rows), cols]
    cuts = (
        [slice(start, min(start + side, span.stop)) for start in range(span.start, span.stop, side)]
        for span, side in zip(box, sides, strict=True)
    )
    return list(itertools.product(*cuts))
