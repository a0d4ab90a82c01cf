"""The route for descriptors whose kernel takes many small parts in one call."""

import functools

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import balanced_step, run_each
from fastlbp.parts.measure import Measure
from fastlbp.parts.partitions import Grid, Partition, whole_grid
from fastlbp.parts.plain_route import Crops
from fastlbp.parts.regions import box_of_all, plain_labels
from fastlbp.parts.scene import Scene

_LEAST_CHUNK_PIXELS = 8000
_PIXELS_A_PART = 64  # what any part costs, however small
_NEARBY = 128  # pixels


class SmallBoxes(Measure):
    """Its small parts go to ``describe_boxes``, some neighbours at a time, on all threads."""

    chunk_pixels = 100_000  # that such a call gets at most

    def is_small(self, pixels: Array) -> Array:
        """Say which of the boxes with so many pixels are small."""
        return pixels <= self.chunk_pixels

    def describe_boxes(self, gray: Array, owners: Array | None, boxes: Array, ids: Array) -> Array:
        """Return a row for each box of plain pixels.

        A pixel counts where ``owners``, a mask or labels, holds the box's int64 id. The id 0 stands
        for any that is not 0.
        """
        raise NotImplementedError

    def describe_parts(self, scene: Scene, partition: Partition) -> Array | None:
        return self._fill(Crops(self, scene, partition.boxes, partition))

    def describe_stack(self, stack: Array) -> Array | None:
        return self.describe_stack_in(stack, whole_grid(stack.shape[1 : 1 + self.ndim]))

    def describe_stack_in(self, stack: Array, grid: Grid) -> Array | None:
        joined = Scene(stack.reshape(-1, *stack.shape[2:]), None, self.ndim)
        boxes = np.tile(grid.boxes, (len(stack), 1, 1, 1))
        boxes[..., 0] += np.arange(len(stack))[:, None, None] * stack.shape[1]
        return self._fill(Crops(self, joined, boxes.reshape(-1, 2, self.ndim))).reshape(
            len(stack), -1
        )

    def _fill(self, crops: Crops) -> Array:
        pixels = crops.sides[crops.wanted].prod(axis=1)
        is_small = self.is_small(pixels)
        if not is_small.all():
            crops.fill_singly(crops.wanted[~is_small])
        if is_small.any():
            small = crops.wanted[is_small]
            order = np.lexsort((crops.boxes[small, 0] // _NEARBY).T[::-1])
            work = np.cumsum(pixels[is_small][order] + _PIXELS_A_PART)
            step = balanced_step(int(work[-1]), _LEAST_CHUNK_PIXELS, self.chunk_pixels)
            chunks = np.split(small[order], np.flatnonzero(np.diff((work - 1) // step)) + 1)
            run_each(functools.partial(self._fill_chunk, crops), chunks)
        return crops.out

    def _fill_chunk(self, crops: Crops, parts: Array) -> None:
        frame = box_of_all(boxes := crops.boxes[parts])
        scene, boxes = crops.scene.crop(frame), boxes - [side.start for side in frame]
        if crops.regions is None:
            crops.out[parts] = self.describe_boxes(
                *scene.gray(), boxes, np.zeros(len(parts), np.int64)
            )
            return
        labels, inside = crops.regions.labels[frame], scene.inside()
        owners = plain_labels(labels if inside is None else labels * (inside != 0))
        must_be_finite = owners != 0 if scene.pixels.dtype.kind == "f" else None
        gray, _ = scene._replace(mask=must_be_finite).gray()
        ids = crops.regions.ids[parts].view(np.int64)
        crops.out[parts] = self.describe_boxes(gray, owners, boxes, ids)
