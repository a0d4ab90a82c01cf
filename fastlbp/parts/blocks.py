"""Measuring a block at a time: for pictures that are not in memory, and results that are not."""

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.parts.layers import Layers
from fastlbp.parts.lazy import Edges
from fastlbp.parts.measure import Measure, NothingToMeasure, Tallied
from fastlbp.parts.partitions import Partition, Windows
from fastlbp.parts.plain_route import split_by
from fastlbp.parts.regions import Regions
from fastlbp.parts.routes import describe_parts, dtype_in, reach_in
from fastlbp.parts.scene import Box, Scene, Shape, box_shape, box_within, whole_box, widened
from fastlbp.parts.tiler import Tile

_RESULT_BYTES = 2**25  # of a block
_BLOCKS_AT_ONCE = 4  # A part that takes more is added up from tiles.


class Passes:
    """One descriptor's passes over the blocks of one picture."""

    def __init__(self, measure: Measure, layers: Layers) -> None:
        self.measure, self.layers = measure, layers
        # Each band's measure is replaced once it has had its first pass.
        self.of_bands = [measure] * len(layers.bands)
        self.notes: list[list[Any]] = [[] for _ in layers.bands]

    def vet(self) -> None:
        """Call this once all blocks are seen."""
        for notes in filter(None, self.notes):
            self.measure.vet(notes)

    def describe_block(
        self, scenes: list[Scene], labels: Array | None, partition: Partition
    ) -> list[Array]:
        """Return each band's rows for the parts of a block."""
        scenes = self._admitted(scenes, labels)
        if isinstance(partition, self.measure.looks_around):
            self._first_pass(scenes)
        pairs = zip(self.of_bands, scenes, strict=True)
        return [describe_parts(measure, scene, partition) for measure, scene in pairs]

    def describe_large(
        self, boxes: Sequence[Box], ids: Sequence[int] | None = None, around: bool = False
    ) -> list[list[Array | NothingToMeasure]]:
        """Return each band's outcome for parts whose tiles are added up, all in one pass."""
        blank = np.zeros((1,) * self.layers.ndim, self.layers.pixels.dtype)
        if around:
            self._first_pass([Scene(blank)] * len(self.of_bands))
        measures: list[list[Any]] = [self.of_bands] * len(boxes)
        if self.of_bands[0].needs_first_pass(Scene(blank)):
            firsts = self._add_up("first_pass", measures, boxes, ids, around)
            measures = [list(map(_knowing, self.of_bands, totals)) for totals in firsts]
        tallies = self._add_up("tally", measures, boxes, ids, around)
        return [
            [_finished(*each, box_shape(box)) for each in zip(of_bands, totals, strict=True)]
            for of_bands, totals, box in zip(measures, tallies, boxes, strict=True)
        ]

    def _admitted(self, scenes: list[Scene], labels: Array | None) -> list[Scene]:
        return [
            self.measure.admit(each, labels, notes)
            for each, notes in zip(scenes, self.notes, strict=False)
        ]

    def _first_pass(self, scenes: list[Scene]) -> None:
        """It is left until a block needs it, since it takes a pass of its own."""
        if any(
            measure.needs_first_pass(each)
            for measure, each in zip(self.of_bands, scenes, strict=True)
        ):
            whole = [whole_box(self.layers.shape)]
            (totals,) = self._add_up("first_pass", [self.of_bands], whole, None, around=False)
            self.of_bands = list(map(_knowing, self.of_bands, totals))

    def _add_up(
        self, method: str, measures: list[list[Any]], boxes: Sequence[Box],
        ids: Sequence[int] | None, around: bool,
    ) -> list[list[Any]]:  # fmt: skip
        """Return the sum of a method over the tiles of each part, for each band."""
        layers, reach = self.layers, self.measure.reach
        blocks = layers.block_edges(layers.block_pixels, 2 * reach)
        images = [widened(box, reach * around, layers.shape) for box in boxes]
        tiles = [
            (part, own, _overlap(widened(own, reach, layers.shape), images[part]))
            for part, box in enumerate(boxes)
            for own in self._tiles(box, blocks, is_fixed=method == "tally")
        ]
        totals: list[list[Any]] = [[None] * len(layers.bands) for _ in boxes]
        frames = [frame for *_, frame in tiles]
        for k, scenes, labels in layers.read(frames, blocks, skips=False):
            part, own, frame = tiles[k]
            place = box_within(own, images[part]), box_within(frame, images[part])
            for band, scene in enumerate(self._admitted(scenes, labels)):
                scene = scene if ids is None else scene.within(np.asarray(labels == ids[part]))
                share = getattr(measures[part][band], method)(
                    Tile(*place, scene, box_shape(images[part]))
                )
                total = totals[part][band]
                totals[part][band] = share if total is None else operator.iadd(total, share)
        return totals

    def _tiles(self, box: Box, blocks: Edges, is_fixed: bool) -> Iterator[Box]:
        """Cut a part so that each tile's halo ends where a block does."""
        layers, measure, sides = self.layers, self.measure, box_shape(box)
        cuts = [[edge - measure.reach for edge in edges[1:-1]] for edges in blocks]
        if is_fixed and isinstance(measure, Tallied):
            colors = layers.scene_shape[layers.ndim :]
            if size := measure.fixed_tile(sides + colors, layers.pixels.dtype):
                rows = max(layers.block_pixels // math.prod(sides[1:]) // size[0], 1) * size[0]
                cuts = [list(range(box[0].start, box[0].stop, rows))] + [[]] * (layers.ndim - 1)
        return itertools.product(*map(_spans, box, cuts))


def is_large(layers: Layers, sides: Any) -> Any:
    """Say whether parts of these (..., axes) sides are too large to read as one."""
    block = [max(np.diff(edges)) for edges in layers.block_edges(layers.block_pixels, 1)]
    spanned = np.prod(np.maximum(sides, block), axis=-1, dtype=float)
    return (spanned > _BLOCKS_AT_ONCE * math.prod(block)) & bool(layers.lazy)


def describe_blocks(
    measures: Sequence[Measure], layers: Layers, partition: Partition, align: Shape = ()
) -> Iterator[tuple[Measure, Any, list[Array]]]:
    """Yield a descriptor, an index of some parts, and their rows for each band, until all are done.

    The picture is read once for all the descriptors. Where it costs little, blocks of parts start
    at multiples of ``align``.
    """
    every = [Passes(measure, layers) for measure in measures]
    reach = max(reach_in(measure, partition) for measure in measures)
    size = sum(m.length * dtype_in(m, partition).itemsize for m in measures) * len(layers.bands)
    density = math.prod(partition.shape) / math.prod(layers.shape) * size
    halo = reach + (max(partition.radii) if isinstance(partition, Windows) else 0)
    pixels = min(layers.block_pixels, int(_RESULT_BYTES / max(density, 1)) + 1)
    blocks = layers.block_edges(pixels, 4 * halo)
    groups, large = _groups(partition, layers, blocks, reach, align)
    # Pooled regions are no sum of a descriptor's tiles.
    tallied = [
        each
        for each in every
        if each.measure.is_tallied
        and not (isinstance(partition, Regions) and reach_in(each.measure, partition))
    ]
    others = [each for each in every if each not in tallied]
    for some, of_whom in (groups, every), (large, others):
        if some and of_whom:
            yield from _describe_groups(of_whom, layers, partition, some, (blocks, reach))
    for passes in tallied if large else ():
        yield from _describe_large(passes, partition, large)
    for passes in every:
        passes.vet()


def _describe_groups(
    every: list[Passes], layers: Layers, partition: Any, groups: list[Any], cut: tuple[Edges, int]
) -> Iterator[tuple[Measure, Any, list[Array]]]:
    frames = [partition.frame(group, cut[1], layers.shape) for group in groups]
    for k, scenes, labels in layers.read(frames, cut[0]):
        local = partition.within(groups[k], frames[k], labels)
        for passes in every:
            measure = passes.measure
            if scenes and all(box_shape(frames[k])):
                yield measure, groups[k], passes.describe_block(scenes, labels, local)
            else:
                empty = np.full(
                    (*local.shape, measure.length), measure.empty, dtype_in(measure, local)
                )
                yield measure, groups[k], [empty] * len(layers.bands)


def _describe_large(
    passes: Passes, partition: Any, parts: list[Any]
) -> Iterator[tuple[Measure, Any, list[Array]]]:
    measure, shape = passes.measure, passes.layers.shape
    ids = (
        [int(partition.ids[part][0]) for part in parts] if isinstance(partition, Regions) else None
    )
    boxes = [partition.frame(part, 0, shape) for part in parts]
    outcomes = passes.describe_large(boxes, ids, isinstance(partition, measure.looks_around))
    row = functools.partial(
        np.full, (1,) * len(partition.shape) + (measure.length,), dtype=measure.dtype
    )
    for part, bands in zip(parts, outcomes, strict=True):
        values = [each.values if isinstance(each, NothingToMeasure) else each for each in bands]
        yield measure, part, [row(measure.empty if each is None else each) for each in values]


def _groups(
    partition: Partition, layers: Layers, blocks: Edges, reach: int, align: Shape
) -> tuple[list[Any], list[Any]]:
    """Return the groups of parts that end in one block, and the large parts, each as a group."""
    if isinstance(partition, Regions):
        starts, stops = partition.boxes.swapaxes(0, 1)
        large = is_large(layers, stops - starts)
        ends = np.column_stack([*map(np.searchsorted, blocks, (stops + reach).T)])
        return split_by(ends[~large], np.flatnonzero(~large)), list(np.argwhere(large))
    if not isinstance(partition, Windows) and is_large(layers, partition.largest):
        return [], [tuple(slice(k, k + 1) for k in at) for at in np.ndindex(partition.shape)]
    axes = []
    for (_, stops), edges, unit in itertools.zip_longest(partition.spans, blocks, align):
        cuts = np.searchsorted(stops + reach, edges[1:-1], "right")
        if unit and unit <= len(stops) / (len(edges) - 1) * 1.5:
            cuts = (cuts + unit // 2) // unit * unit
        axes.append(_spans(slice(0, len(stops)), cuts.tolist()))
    return list(itertools.product(*axes)), []


def _spans(side: slice, cuts: list[int]) -> list[slice]:
    inner = sorted({cut for cut in cuts if side.start < cut < side.stop})
    return list(itertools.starmap(slice, itertools.pairwise([side.start, *inner, side.stop])))


def _overlap(one: Box, other: Box) -> Box:
    pairs = zip(one, other, strict=True)
    return tuple([slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in pairs])


def _knowing(measure: Measure, total: Any) -> Measure:
    return measure.knowing(total)


def _finished(measure: Tallied, total: Any, shape: Shape) -> Array | NothingToMeasure:
    try:
        return measure.finish(total, shape)
    except NothingToMeasure as error:
        return error
