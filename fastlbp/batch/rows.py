"""Descriptors with their options chosen: from images to rows, and the rows' column names."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import unknown_option
from fastlbp.batch.mapping import Failure
from fastlbp.batch.sources import Item, as_batch, open_item, present
from fastlbp.features.descriptors import find_descriptor
from fastlbp.features.own_functions import takes
from fastlbp.features.selection import Selection, choose
from fastlbp.io.picture import Picture
from fastlbp.parts.channels import TOGETHER, checked_channels
from fastlbp.parts.engine import describe_array, describe_each, rows_by_label
from fastlbp.parts.layers import Layers
from fastlbp.parts.scene import Shape

_SMALL_BYTES = 2**16
_OF_EXTRACT = "masks", "channel", "channel_axis", "on_error", "n_jobs", "executor", "progress"


class Row(NamedTuple):
    """The flat features of one image."""

    name: str
    image_shape: Shape
    values: Array


def row_maker(
    descriptor: Any, channel: Any, channel_axis: Any, options: dict[str, Any]
) -> "RowMaker":
    """Return the maker of ``extract``'s arguments."""
    if isinstance(descriptor, functools.partial) and find_descriptor(descriptor.func):
        descriptor, options = descriptor.func, descriptor.keywords | options
    options = dict(options)
    channel, channel_axis = (
        options.pop(name, None) if given is None else given
        for name, given in (("channel", channel), ("channel_axis", channel_axis))
    )
    # A function of the user's that takes the labels gets them, and not each region's crop.
    is_own = callable(descriptor) and not find_descriptor(descriptor)
    regions = None if is_own and takes(descriptor, "regions") else options.pop("regions", None)
    mask = options.pop("mask", None)
    # A worker may lack the module that declares it.
    wanted = (
        find_descriptor(descriptor) if callable(descriptor) or isinstance(descriptor, str) else None
    )
    if wanted and (unknown := options.keys() - wanted.options.keys()):
        raise unknown_option(f"extract of {wanted.name}", unknown, [*wanted.options, *_OF_EXTRACT])
    return RowMaker([(wanted or descriptor, options)], channel, channel_axis, mask, regions)


class RowMaker:
    """Computes a row for each image. It pickles, so that other processes can make them.

    Options are checked before any image is read. ``mask`` and ``regions`` serve all images.
    """

    keys: tuple[str, ...] = ()  # If there are any, an image's values are several rows, end to end.

    def __init__(
        self, wanted: Sequence[tuple[Any, dict[str, Any]]], channel: Any = None,
        channel_axis: Any = None, mask: Any = None, regions: Any = None,
    ) -> None:  # fmt: skip
        self.wanted, self.mask, self.regions = wanted, mask, regions
        self.channels = checked_channels(channel, channel_axis)
        self.selection = Selection([choose(*each) for each in wanted], self.channels)
        self.ndim, chosen = self.selection.ndim, self.selection.chosen
        if mask is not None:
            self.selection.require_masks()
        if regions is not None:
            self.selection.require_regions()
        is_named = not any(each.measure.takes_any_bands for each in chosen)
        self.takes_stacks = (
            is_named and self.ndim == 2 and mask is regions is None and not self.keys
        )
        self._is_plain = len(chosen) == 1 and self.channels.wanted is None and not self.keys
        self.has_fixed_columns = (
            is_named
            and self.channels.wanted != "each"
            and regions is None
            and all(m.length and (self.keys or not (p.cell or p.window)) for _, m, p in chosen)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker makes its own measures, which may hold large tables."""
        return type(self), (self.wanted, *self.channels, self.mask, self.regions)

    def make_rows(self, items: Iterable[Item]) -> list[Row | Failure]:
        """Return each item's row. Patches of one kind, as from a generator, go together."""
        outcomes: list[Row | Failure] = []
        for kind, group in itertools.groupby(items, self._kind_of_patch):
            run: Any = list(group) if kind else group  # noqa: B031 (Ctrl-C can stop a lazy one)
            is_stack = kind and len(run) > 1
            rows = self.stack_rows(stacked([item.image for item in run])) if is_stack else None
            if rows is None:
                outcomes += map(self._row, run)
            else:
                shape = self.open(run[0].image).pixels.shape
                outcomes += (
                    Row(item.name, shape, row) for item, row in zip(run, rows, strict=True)
                )
        return outcomes

    def as_batch(self, images: Any) -> Iterable[Any]:
        return as_batch(images, has_bands=self.channels != TOGETHER, volume=self.ndim == 3)

    def open(self, image: Any) -> Picture:
        """Return an image's picture. One that is not in memory stays unread."""
        return open_item(image, self.ndim, self.channels)

    def stack_rows(self, stack: Array) -> Array | None:
        """Return a stack's rows at once, or None: single calls then give them, or the cause."""
        tables, channels = [], self.channels
        try:
            if (axis := channels.axis_in(stack.shape[1:], 2)) is not None:
                stack = np.moveaxis(stack, axis + 1, -1)
            for _, measure, parts in self.selection.chosen:
                if (table := describe_each(measure, stack, channels, parts)) is None:
                    return None
                tables.append(table)
        except (ValueError, TypeError):
            return None
        return tables[0] if len(tables) == 1 else np.hstack(tables)

    def columns(self, shape: Shape) -> list[str]:
        """Name a row's values for an image of this shape. A user's function has no names."""
        return [name for names in self.selection.columns(shape, not self.keys) for name in names]

    @property
    def fixed_columns(self) -> list[str] | None:
        """The column names, if they are the same for every image."""
        return self.columns((2**30,) * (self.ndim + 1)) if self.has_fixed_columns else None

    def values(self, layers: Layers) -> Array:
        results = self.selection.results(layers)
        if self.regions is not None:
            results = [
                rows_by_label(*each, layers) for each in zip(results, self._empties(), strict=True)
            ]
        return results[0].ravel() if len(results) == 1 else np.concatenate(results, axis=None)

    def _kind_of_patch(self, item: Item) -> Any:
        is_patch = self.takes_stacks and item.mask is item.regions is None and is_small(item.image)
        return is_patch and (item.image.shape, item.image.dtype)

    def _empties(self) -> list[Any]:
        return [np.nan if m.empty is None else m.empty for _, m, _ in self.selection.chosen]

    def _row(self, item: Item) -> Row | Failure:
        try:
            picture = self.open(item.image)
            mask = self.mask if item.mask is None else present(item.mask)
            regions = self.regions if item.regions is None else present(item.regions)
            pixels = picture.pixels
            is_plain = type(pixels) is np.ndarray and picture.nodata is regions is None
            if self._is_plain and is_plain and (mask is None or type(mask) is np.ndarray):
                _, measure, parts = self.selection.chosen[0]
                values = measure.unboxed(describe_array(measure, pixels, mask, parts)).ravel()
            else:
                values = self.values(Layers(picture, self.ndim, self.channels, mask, regions))
            return Row(item.name, pixels.shape, values)
        except Exception as error:
            return Failure.of(item.name, error)


class Layout:
    """Makes sure that a column means the same in every row, and as for a ``fitted`` shape."""

    def __init__(self, maker: RowMaker, fitted: Shape | None = None) -> None:
        self.maker, self.fitted = maker, fitted
        self.first: Row | None = None
        self._fits = functools.lru_cache(1024)(self._has_the_same_columns)

    def admit(self, outcome: Row | Failure) -> Row | Failure:
        """Return the outcome, or a failure in place of a row that does not fit."""
        if isinstance(outcome, Failure):
            return outcome
        shape, first = outcome.image_shape, self.first or outcome
        is_as_long = outcome.values.size == first.values.size or bool(self.maker.keys)
        if not self.allows(shape):
            other = f"those in fit, from shape {self.fitted}"
        elif is_as_long and self._fits(shape, first.image_shape):
            self.first = first
            return outcome
        else:
            other = f"the {first.values.size} of {first.name}, from shape {first.image_shape}"
        cause = f"its {outcome.values.size} features, from shape {shape}, do not line up with"
        return Failure.of(outcome.name, ValueError(f"{cause} {other}: use images of one shape"))

    def allows(self, shape: Shape) -> bool:
        return self.fitted is None or self._fits(shape, self.fitted)

    def _has_the_same_columns(self, shape: Shape, other: Shape) -> bool:
        """Equal lengths are not enough: HOG of a portrait is as long as HOG of a landscape."""
        if shape == other or self.maker.has_fixed_columns:
            return True
        return self.maker.columns(shape) == self.maker.columns(other)


def is_small(image: Any) -> bool:
    """Whether a call would cost more than copying the image into a stack."""
    return (
        type(image) is np.ndarray
        and image.ndim in (2, 3)
        and 0 < image.nbytes <= _SMALL_BYTES
        and image.dtype.kind in "buif"
    )


def stacked(images: Sequence[Array]) -> Array:
    """Stack arrays of one shape and dtype. Joining their bytes is four times as fast as NumPy."""
    buffers: Sequence[Any] = images
    try:
        flat = np.frombuffer(b"".join(buffers), images[0].dtype)
    except TypeError:  # Some are views with gaps.
        flat = np.concatenate(images)
    return flat.reshape(len(images), *images[0].shape)
