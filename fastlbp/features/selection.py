"""Several descriptors with their options, and the one table that they make of a picture."""

import collections
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.features.descriptors import Descriptor, find_descriptor
from fastlbp.features.own_functions import OwnFunction, takes
from fastlbp.parts.channels import Channels
from fastlbp.parts.engine import column_names, describe_all, part_options
from fastlbp.parts.layers import Layers
from fastlbp.parts.measure import Measure, Tallied
from fastlbp.parts.partitions import ONE_KIND_OF_PART, WHOLE, Partition, PartOptions
from fastlbp.parts.regions import Regions
from fastlbp.parts.scene import Scene, Shape, whole_box
from fastlbp.parts.tiler import Tile

Wanted = str | Callable[..., Any] | Descriptor


class Chosen(NamedTuple):
    """A descriptor whose options are checked."""

    name: str
    measure: Measure
    parts: PartOptions


def choose(wanted: Wanted, options: dict[str, Any], name: str | None = None) -> Chosen:
    """Check one of our descriptors, its name, or any function."""
    if not (isinstance(wanted, str | Descriptor) or callable(wanted)):
        raise TypeError(f"a descriptor must be a function or its name, not {wanted!r}")
    if declared := wanted if isinstance(wanted, Descriptor) else find_descriptor(wanted):
        return Chosen(name or declared.name, *declared.configure(options))
    assert callable(wanted)
    # An option that the function takes is its own, even if it is named cell or window.
    where = {k: v for k, v in options.items() if k in PartOptions._fields and not takes(wanted, k)}
    own = {key: value for key, value in options.items() if key not in where}
    measure = OwnFunction(wanted, name or getattr(wanted, "__name__", "function"), own)
    return Chosen(measure.name, measure, part_options(measure, where))


class Selection:
    """Descriptors that read the same kind of picture."""

    def __init__(self, chosen: Sequence[Chosen], channels: Channels) -> None:
        self.chosen, self.channels = chosen, channels
        if not chosen:
            raise ValueError("descriptors must name at least one descriptor")
        if len({each.measure.ndim for each in chosen}) > 1:
            raise ValueError(
                "some of these descriptors read a volume, and some not: give volume=True"
            )
        self.ndim = chosen[0].measure.ndim

    def require_masks(self, what: str = "masks") -> None:
        for each in self.chosen:
            if not each.measure.takes_masks:
                raise TypeError(f"{each.name} takes no {what}, since its length follows the shape")

    def require_regions(self) -> None:
        self.require_masks("regions")
        if any(each.parts != WHOLE for each in self.chosen):
            raise ValueError(ONE_KIND_OF_PART)

    def results(self, layers: Layers, *more: Measure) -> list[Array]:
        """Return each descriptor's result. Those with the same parts share one pass."""
        chosen = [*self.chosen, *(Chosen("", measure, WHOLE) for measure in more)]
        found: dict[Measure, Array] = {}
        for parts in dict.fromkeys(each.parts for each in chosen):
            measures = [each.measure for each in chosen if each.parts == parts]
            found |= zip(measures, describe_all(measures, layers, parts), strict=True)
        return [measure.unboxed(found[measure]) for _, measure, _ in chosen]

    def by_part(self, result: Array) -> Array:
        """Return a row for each part, with its bands side by side."""
        bands = np.moveaxis(result, 0, -2) if self.channels.are_several else result[..., None, :]
        return bands.reshape(math.prod(bands.shape[:-2]), math.prod(bands.shape[-2:]))

    def of_regions(self, layers: Layers) -> tuple[Array, Array, list[Array]]:
        """Return the labels that occur, their measured pixels, and each descriptor's rows."""
        counts = [_Area(self.ndim, self.chosen[0].measure.takes_any_bands)] * layers.may_lack_pixels
        tables, regions = list(map(self.by_part, self.results(layers, *counts))), layers.regions
        areas = tables.pop().max(axis=1) if counts else regions.areas
        fits = not regions.ids.size or regions.ids[-1] < 2**63
        return regions.ids.astype(np.int64) if fits else regions.ids, areas, tables

    def columns(
        self, shape: Shape, of_parts: bool, tables: Sequence[Array] = ()
    ) -> list[list[str]]:
        """Name each descriptor's values: those of all its parts, or of one.

        A function's names follow from its table. Descriptors whose columns would share a name put
        their own name in front, and a number if they share that too.
        """
        every = []
        for k, (name, measure, parts) in enumerate(self.chosen):
            if isinstance(measure, OwnFunction) and tables:
                bands = self.channels.of(shape, self.ndim)
                count = tables[k].shape[1] // len(bands)
                own = [name] if count == 1 else [f"{name}_{n}" for n in range(count)]
                every.append(self.channels.named(own, shape, self.ndim))
            else:
                every.append(
                    column_names(measure, parts if of_parts else WHOLE, self.channels, shape)
                )
        if len(every) == 1:
            return every
        names = [each.name for each in self.chosen]
        uses = collections.Counter(column for columns in every for column in columns)
        for k, name in enumerate(names):
            if any(uses[column] > 1 for column in every[k]):
                number = names[: k + 1].count(name) if names.count(name) > 1 else ""
                every[k] = [f"{name}{number}_{column}" for column in every[k]]
        return every


class _Area(Tallied):
    """Counts each region's pixels that are inside the mask and not missing."""

    dimensions, name, length, empty, dtype = (2, 3), "pixels", 1, 0, np.int64

    def __init__(self, ndim: int, takes_any_bands: bool) -> None:
        self.ndim, self.takes_any_bands = ndim, takes_any_bands

    def tally(self, tile: Tile) -> int:
        return int(np.count_nonzero(np.asarray(tile.scene.mask)))

    def finish(self, total: int, shape: Shape) -> Array:
        return np.array([total])

    def describe_parts(self, scene: Scene, partition: Partition) -> Array:
        assert isinstance(partition, Regions)
        if scene.mask is None:
            return partition.areas
        inside = partition.numbers(whole_box(scene.shape))[scene.inside() != 0]
        return np.bincount(inside.astype(np.intp), minlength=len(partition.ids) + 1)[1:]
