"""Label images: their regions, and where each lies."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.counting.boxes import grow_boxes
from fastlbp._runtime.arrays import Array, read_only
from fastlbp._runtime.pool import run_each
from fastlbp.parts.scene import Box, Shape, widened

_LARGEST_LISTED = 2**18  # Up to this label, a table with a row for each is cheap.


class Regions(NamedTuple):
    """Some of the labels that occur in a label image, in rising order."""

    labels: Any
    ids: Array  # uint64
    boxes: Array
    areas: Array

    @property
    def shape(self) -> Shape:
        return self.ids.shape

    def numbers(self, box: Box) -> Array:
        """Return a piece of the labels, as 1 for the first of the regions, and 0 for no region."""
        labels, largest = plain_labels(self.labels[box]), int(self.ids[-1])
        if largest == len(self.ids) and labels.max(initial=0) <= largest:
            return labels
        if largest <= max(labels.size, 2**12):
            table = np.zeros(largest + 2, np.int32)
            table[self.ids] = np.arange(1, len(self.ids) + 1)
            return table.take(np.minimum(labels, np.uint64(largest + 1)).view(np.int64))
        places = np.searchsorted(self.ids, labels, "right")
        return np.where(self.ids[places - 1] == labels, places, 0)

    def frame(self, some: Array, reach: int, shape: Shape) -> Box:
        """Return the box around some of the regions, and so many pixels more."""
        return widened(box_of_all(self.boxes[some]), reach, shape)

    def within(self, some: Array, frame: Box, labels: Array) -> "Regions":
        """Return some of the regions as they lie in a frame, given its labels."""
        boxes = self.boxes[some] - [side.start for side in frame]
        return Regions(labels, self.ids[some], boxes, self.areas[some])


def box_of_all(boxes: Array) -> Box:
    return tuple(map(slice, boxes[:, 0].min(axis=0).tolist(), boxes[:, 1].max(axis=0).tolist()))


def find_regions(labels: Any, batches: Iterable[list[tuple[Box, Array]]]) -> Regions:
    """Find all regions in one pass over the pieces of a label image."""
    found = [each for pieces in batches for each in run_each(_regions_in, pieces)]
    if len(found) == 1:
        return Regions(labels, *found[0])
    ids, boxes, areas = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(ids, kind="stable")
    ids, boxes = ids[order], boxes[order]
    firsts = np.flatnonzero(np.diff(ids, prepend=np.uint64(0)))
    ends = np.minimum.reduceat(boxes[:, 0], firsts), np.maximum.reduceat(boxes[:, 1], firsts)
    return Regions(labels, ids[firsts], np.stack(ends, 1), np.add.reduceat(areas[order], firsts))


def _regions_in(piece: tuple[Box, Array]) -> tuple[Array, Array, Array]:
    box, labels = piece[0], plain_labels(piece[1])
    largest = int(labels.max(initial=0))
    if piece[1].dtype.kind == "i" and largest >> 8 * labels.itemsize - 1:  # the sign's bit
        raise ValueError("regions holds a negative label: use 0 for the background")
    if largest <= _LARGEST_LISTED:
        ids = np.arange(1, largest + 1, dtype=np.uint64)
    else:  # Only where a label changes can a new one start.
        flat = labels.ravel()
        ids = np.trim_zeros(np.unique(np.append(flat[1:][flat[1:] != flat[:-1]], flat[0])), "f")
        labels = plain_labels(np.searchsorted(ids, labels, "right"))
    boxes, areas = np.zeros((len(ids), 2, 3), np.int64), np.zeros(len(ids), np.int64)
    boxes[:, 0] = 2**62
    corner = (0, *(side.start for side in box))[-3:]
    grow_boxes(labels.reshape((1, *labels.shape)[-3:]), corner, boxes, areas)
    occurs: Any = slice(None) if np.count_nonzero(areas) == len(ids) else np.flatnonzero(areas)
    return ids[occurs].astype(np.uint64), boxes[occurs, :, -len(box) :], areas[occurs]


def plain_labels(labels: Array) -> Array:
    """Return plain labels of one of four dtypes. A negative one wraps round to a huge one."""
    if not (labels.flags.c_contiguous and labels.flags.aligned and labels.dtype.isnative):
        labels = labels.astype(labels.dtype.newbyteorder("="), order="C")
    return read_only(np.asarray(labels).view(f"u{labels.itemsize}"))
