"""The definition of every part: the descriptor of that part's crop."""

import math

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp.parts.measure import Measure, NothingToMeasure
from fastlbp.parts.partitions import Partition
from fastlbp.parts.regions import Regions
from fastlbp.parts.scene import Scene

_STACK_PIXELS = 2**21
# On smaller crops, threads lose more in passing the GIL around than they gain.
_PIXELS_WORTH_THREADS = 2**14


def describe_crops(measure: Measure, scene: Scene, partition: Partition) -> Array:
    """Return (parts, length), with ``measure.empty`` where there is nothing to measure."""
    crops = Crops(measure, scene, partition.boxes, partition)
    if scene.mask is not None or crops.regions is not None:
        crops.fill_singly(crops.wanted)
        return crops.out
    for equal in split_by(crops.sides[crops.wanted], crops.wanted):
        if not crops.fill_stacked(equal):
            crops.fill_singly(equal)
    return crops.out


def split_by(keys: Array, items: Array) -> list[Array]:
    """Split items into the groups whose rows of keys are equal, in the keys' order."""
    if not len(items):
        return []
    order = np.lexsort(keys.T[::-1])
    return np.split(items[order], np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1)


class Crops:
    """Fills the rows of ``out`` from boxes of one scene."""

    def __init__(
        self, measure: Measure, scene: Scene, boxes: Array, partition: Partition | None = None
    ) -> None:
        self.measure, self.scene, self.boxes = measure, scene, boxes
        self.regions = partition if isinstance(partition, Regions) else None
        self.sides = boxes[:, 1] - boxes[:, 0]
        self.wanted = np.flatnonzero((self.sides >= measure.least).all(axis=1))
        self.out = np.full((len(boxes), measure.length), measure.empty, measure.dtype)

    def fill_stacked(self, parts: Array) -> bool:
        """Give crops of one size to the route for stacks, and say whether there is one."""
        size = tuple(self.sides[parts[0]].tolist())
        step, axes = _STACK_PIXELS // math.prod(size), tuple(range(len(size)))
        if step < 2:
            return False
        crops = np.lib.stride_tricks.sliding_window_view(self.scene.pixels, size, axes)
        if self.scene.pixels.ndim > len(size):
            crops = np.moveaxis(crops, len(size), -1)  # Colours come last.
        for some in np.split(parts, range(step, len(parts), step)):
            rows = self.measure.describe_stack(crops[tuple(self.boxes[some, 0].T)])
            if rows is None:
                return False
            self.out[some] = rows
        return True

    def fill_singly(self, parts: Array) -> None:
        areas = self.sides[parts].prod(axis=1)
        outweighs = 2 * areas > areas.sum()  # Such a part gets all the threads to itself.
        self._fill(parts[outweighs])
        others = parts[~outweighs]
        if areas[~outweighs].sum() <= len(others) * _PIXELS_WORTH_THREADS:
            self._fill(others)
        else:
            step = balanced_step(len(others), 1, 16)
            run_ranges(lambda start, stop: self._fill(others[start:stop]), len(others), step)

    def _fill(self, parts: Array) -> None:
        for part, (starts, stops) in zip(parts.tolist(), self.boxes[parts].tolist(), strict=True):
            crop = self.scene.crop(box := tuple(map(slice, starts, stops)))
            if self.regions is not None:
                crop = crop.within(self.regions.labels[box] == int(self.regions.ids[part]))
            if self.scene.mask is not None and not np.any(crop.mask):
                continue
            try:
                self.out[part] = self.measure.describe(crop)
            except NothingToMeasure as error:
                self.out[part] = self.measure.empty if error.values is None else error.values
