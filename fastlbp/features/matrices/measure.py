"""What the descriptors of grey levels share: their options, and binning a part or many."""

import itertools
import math
from typing import Any, ClassVar, Self

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, switch
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp.features.matrices.binning import (
    USUAL_BINS,
    Binning,
    Framed,
    Scale,
    frame,
    frame_whole,
    is_large,
    parts_in,
    ranges_in,
    ranges_of,
)
from fastlbp.features.matrices.pair_features import PairFeatures
from fastlbp.features.matrices.pair_tables import tables_of_scene
from fastlbp.features.matrices.range_checks import (
    may_not_suit,
    note_on,
    plainly_suits,
    require_suited,
)
from fastlbp.parts.measure import NothingToMeasure, Tallied
from fastlbp.parts.partitions import Grid
from fastlbp.parts.scene import Scene, Shape, box_within
from fastlbp.parts.small_boxes import SmallBoxes
from fastlbp.parts.tiler import Tile, whole_tile

# One of each two opposite steps to a neighbour, as (slices, rows, cols).
IN_PLANE = np.array([(0, 0, 1), (0, -1, 1), (0, -1, 0), (0, -1, -1)])
IN_SPACE = np.array([*IN_PLANE, *itertools.product([-1], (-1, 0, 1), (-1, 0, 1))])


class LevelMeasure(SmallBoxes, Tallied):
    """A descriptor of grey levels. Only co-occurrence, or a mean over slices, adds up in tiles."""

    dimensions: ClassVar[tuple[int, ...]] = (2, 3)
    crops_to_mask = True
    distance = 1  # the longest step
    steps: Array  # (slices, rows, cols), for which parts are framed
    pairs: PairFeatures
    own_scale: Scale | None = None  # of a whole scene, once it is knowing

    def __init__(self, volume: Any, slices: Any, *binning: Any) -> None:
        self.ndim = 3 if switch("volume", volume) else 2
        if one_of("slices", slices, (None, "mean", "merge")) and not volume:
            raise ValueError("slices says how to treat a volume's slices: give volume=True too")
        self.by_slice = slices == "mean"
        self.steps = IN_SPACE if volume and slices is None else IN_PLANE
        self.binning = Binning(*binning)

    @property
    def least_part(self) -> int:
        return self.distance + 1

    @property
    def reach(self) -> int:  # type: ignore[override]
        return 0 if self.by_slice else self.distance

    def describe_small(self, framed: Framed) -> Array:
        """Return a row for each part."""
        raise NotImplementedError

    def describe_large(self, scene: Scene, scale: Scale) -> Array:
        """Return the row of one part that is worth tables of its own, and threads."""
        raise NotImplementedError

    def had_too_little(self, rows: Array) -> Array:
        """Say of each row whether its part counts as having nothing to measure."""
        raise NotImplementedError

    def admit(self, scene: Scene, labels: Array | None, notes: list[Any]) -> Scene:
        binning = self.binning
        if (dtype := scene.pixels.dtype) != np.uint8:
            binning.scale(dtype)  # It asks for value_range.
        if may_not_suit(binning, dtype):
            notes.append(note_on(binning, scene, labels))
        if not (binning.excludes and (scale := binning.given)):
            return scene
        gray = scene._replace(mask=np.zeros(scene.shape, bool)).gray()[0]  # NaN is named later.
        return scene.within(~((gray < np.float64(scale.low)) | (gray > np.float64(scale.high))))

    def vet(self, notes: list[Any]) -> None:
        require_suited(self.binning, notes)

    def needs_first_pass(self, scene: Scene) -> bool:
        return self.binning.is_own and not self.own_scale

    def first_pass(self, tile: Tile) -> list[Array]:
        return ranges_in(tile)

    def knowing(self, total: list[Array]) -> Self:
        return self.but(own_scale=self._scale_between(total))

    def _scale_between(self, ranges: list[Array]) -> Scale:
        lows, highs = zip(*ranges, strict=True)
        return self.binning.scale_between(float(min(lows)), float(max(highs)))

    def scale_of(self, scene: Scene) -> Scale:
        if self.needs_first_pass(scene):
            return self._scale_between(ranges_in(whole_tile(scene)))
        return self.own_scale or self.binning.scale(scene.pixels.dtype)

    def describe(self, scene: Scene) -> Array:
        if self.by_slice:
            return super().describe(scene)
        if is_large(math.prod(scene.shape), (scale := self.scale_of(scene)).levels):
            return self._checked(self.describe_large(scene, scale))
        return self._checked(self.describe_small(frame_whole(scene, scale, self.steps))[0])

    def _checked(self, row: Array) -> Array:
        if self.had_too_little(row[None])[0]:
            raise NothingToMeasure(
                f"the mask leaves no pair of pixels {self.distance} apart, or the image is "
                "too small"
            )
        return row

    def fixed_tile(self, shape: Shape, dtype: np.dtype[Any]) -> Shape | None:
        return (1, *shape[1:]) if self.by_slice else None

    def tally(self, tile: Tile) -> Any:
        """Return the co-occurrence tables, or a list of the slices' rows."""
        scale = self.scale_of(tile.scene)
        if not self.by_slice:
            return _Counts(tables_of_scene(tile, scale, self.pairs.steps.reshape(-1, 3)), scale)
        scene = tile.scene.crop(box_within(tile.own, tile.frame))
        depth, *sides = scene.shape

        def of_slices(start: int, stop: int) -> Array:
            some = scene.crop((slice(start, stop),))
            if is_large(math.prod(sides), scale.levels):
                return self.describe_large(some, scale)[None]
            boxes = np.array([[(z, 0, 0), (z + 1, *sides)] for z in range(stop - start)])
            return self.describe_small(
                frame(*some.gray(), parts_in(boxes, scale), scale.width, self.steps)
            )

        most = (
            1 if is_large(math.prod(sides), scale.levels) else self.chunk_pixels // math.prod(sides)
        )
        return run_ranges(of_slices, depth, balanced_step(depth, most // 12, most))

    def finish(self, total: Any, shape: Shape) -> Array:
        if self.by_slice:
            return self._checked(_means(np.concatenate(total), np.array([0]))[0])
        return self._checked(self.pairs.of_tables(total.tables.__getitem__, total.scale.levels)[0])

    def is_small(self, pixels: Array) -> Array:
        given = self.binning.given
        usual = USUAL_BINS if self.binning.is_own else 256
        return np.asarray(~is_large(pixels, given.levels if given else self.binning.bins or usual))

    def describe_boxes(self, gray: Array, owners: Array | None, boxes: Array, ids: Array) -> Array:
        binning = self.binning
        parts = parts_in(boxes, binning.scale(gray.dtype))
        parts["label"] = ids
        if binning.is_own:
            least, parts["high"] = ranges_of(gray, owners, parts).T
            parts["low"] = binning.start(least)
            parts["levels"] = binning.count_levels(parts["low"], parts["high"])
        if self.by_slice:  # Each slice becomes a part, in the range of the whole.
            depths = parts["slices"]
            firsts, parts = np.cumsum(depths) - depths, parts.repeat(depths)
            parts["front"] += np.arange(len(parts)) - firsts.repeat(depths)
            parts["slices"] = 1
        rows = np.empty((len(parts), self.length))
        for levels in np.unique(parts["levels"]) if binning.is_own else parts["levels"][:1]:
            alike = np.flatnonzero(parts["levels"] == levels)
            rows[alike] = self.describe_small(
                frame(gray, owners, parts[alike], binning.width, self.steps)
            )
        rows = _means(rows, firsts) if self.by_slice else rows
        rows[self.had_too_little(rows)] = np.nan
        return rows

    def describe_stack(self, stack: Array) -> Array | None:
        rows = super().describe_stack(stack)
        return None if rows is None or self.had_too_little(rows).any() else rows

    def describe_stack_in(self, stack: Array, grid: Grid) -> Array | None:
        binning = self.binning
        binning.scale(stack.dtype)
        if binning.excludes:
            return None
        if may_not_suit(binning, stack.dtype):
            middles = stack[(slice(None), *(side // 2 for side in stack.shape[1:]))]
            is_clear = plainly_suits(binning, stack.dtype, middles) & (stack.ndim == 1 + self.ndim)
            for image in stack[~is_clear]:
                self.vet([note_on(binning, Scene(image, None, self.ndim), None)])
        return super().describe_stack_in(stack, grid)


class _Counts:
    """Co-occurrence tables that add up without overflowing, and the scale of their levels."""

    def __init__(self, tables: Array, scale: Scale) -> None:
        self.tables, self.scale = tables.astype(np.int64, copy=False), scale

    def __iadd__(self, other: Self) -> Self:
        self.tables += other.tables
        return self


def _means(rows: Array, firsts: Array) -> Array:
    """Average each run of rows, passing over NaN."""
    measured = np.add.reduceat(~np.isnan(rows), firsts, dtype=np.int64)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.add.reduceat(np.nan_to_num(rows), firsts) / measured)
