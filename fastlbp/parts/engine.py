"""Any descriptor on any part of any picture."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import unknown_option
from fastlbp._runtime.pool import run_each
from fastlbp.io.masks import open_labels, open_mask
from fastlbp.io.picture import Picture
from fastlbp.io.sources import is_path
from fastlbp.parts.blocks import Passes, describe_blocks, is_large
from fastlbp.parts.channels import TOGETHER, Channel, Channels, checked_channels
from fastlbp.parts.inputs import (
    ImageLike,
    checked_image,
    open_picture,
    require_lying_on,
    takes_no_mask,
    too_small,
)
from fastlbp.parts.layers import Layers
from fastlbp.parts.measure import Measure, NothingToMeasure
from fastlbp.parts.outputs import open_output
from fastlbp.parts.partitions import (
    ONE_KIND_OF_PART,
    WHOLE,
    Grid,
    Partition,
    PartOptions,
    Windows,
    checked_parts,
)
from fastlbp.parts.regions import Regions
from fastlbp.parts.routes import describe_parts, dtype_in
from fastlbp.parts.scene import Box, Scene, Shape, box_around, box_shape, whole_box
from fastlbp.parts.tiler import whole_tile

MAX_VALUES = 2**29

_PIXELS_WORTH_CROPPING = 10_000


class Where(TypedDict, total=False):
    """The options that say where to measure.

    Parameters
    ----------
    mask : array of the image's shape, path or image, optional
        Not zero inside. Nothing outside it changes a result.
    cell : int, optional
        Describe each whole square of this many pixels a side: (rows, cols, features).
    grid : tuple of ints, optional
        Describe each of rows x cols equal parts, whatever the image's size.
    window : int or tuple of ints, optional
        Describe the box of this odd side, or these sides, around each pixel, as a float32 map.
    step : int
        The distance between the windows' centres.
    regions : integer array of the image's shape, path or image, optional
        Describe each label from 1 up: (largest label, features).
    channel : int, list of ints or "each", optional
        Describe one band, or several along a new first axis.
    channel_axis : int, optional
        The axis of the bands, if the image does not name it.
    out : array or path, optional
        Fill this array, .tif or .npy file with the cells, grid or windows, a tile at a time.
    """

    mask: ImageLike | None
    cell: int | None
    grid: tuple[int, ...] | None
    window: int | tuple[int, ...] | None
    step: int
    regions: ImageLike | None
    channel: Channel
    channel_axis: int | None
    out: Any


def describe(
    measure: Measure,
    image: Any,
    mask: Any = None,
    regions: Any = None,
    channel: Any = None,
    channel_axis: Any = None,
    out: Any = None,
    **where: Any,
) -> Any:
    """Check an image and the options of ``Where``, and measure there."""
    parts, ndim = part_options(measure, where) if where else WHOLE, measure.ndim
    is_plain = type(image) is np.ndarray and (mask is None or type(mask) is np.ndarray)
    if is_plain and regions is channel_axis is out is None:
        if channel is None:
            return describe_array(measure, image, mask, parts)
        if (
            type(channel) is int
            and image.ndim == ndim + 1
            and 0 <= channel < image.shape[ndim] <= 4
        ):
            return describe_array(measure, image[..., channel], mask, parts)
    if regions is not None and parts != WHOLE:
        raise ValueError(ONE_KIND_OF_PART)
    layers = open_layers(image, ndim, checked_channels(channel, channel_axis), mask, regions)
    if out is not None:
        return describe_into(out, measure, layers, parts)
    if regions is None:
        return describe_all([measure], layers, parts)[0]
    return rows_by_label(describe_all([measure], layers, parts)[0], measure.empty, layers)


def describe_array(measure: Measure, image: Array, mask: Array | None, parts: PartOptions) -> Array:
    """Describe a plain array. Small ones would spend most of their time in ``Layers``."""
    ndim, is_free = measure.ndim, measure.takes_any_bands
    pixels = image if is_free else checked_image(image, measure.least, measure.name, ndim)
    if mask is not None and (mask.shape != pixels.shape[:ndim] or mask.dtype.kind not in "buif"):
        require_lying_on(Picture(mask), Picture(pixels), ndim, "the mask")
    is_whole = parts is WHOLE and measure.length <= MAX_VALUES
    partition = None if is_whole else partition_of(measure, parts, pixels.shape[:ndim])
    return _describe_scene(measure, Scene(pixels, mask, ndim), partition)


def rows_by_label(found: Array, empty: float, layers: Layers) -> Array:
    """Add empty rows for the labels that do not occur."""
    ids = layers.regions.ids
    if (largest := int(ids.max(initial=0))) == len(ids):
        return found
    _require_few_enough(len(layers.bands) * largest, found.shape[-1])
    rows = np.full(
        (*found.shape[:-2], largest, found.shape[-1]), empty, np.result_type(found, empty)
    )
    rows[..., ids - 1, :] = found
    return rows


def open_layers(
    image: Any, ndim: int = 2, channels: Channels = TOGETHER, mask: Any = None, regions: Any = None
) -> Layers:
    if not (is_path(image) and (is_path(mask) or is_path(regions))):
        return Layers(open_picture(image, ndim, channels), ndim, channels, mask, regions)
    decoders: list[Callable[[], Any]] = [
        lambda: open_picture(image, ndim, channels),
        lambda: None if mask is None else open_mask(mask, ndim),
        lambda: None if regions is None else open_labels(regions, ndim),
    ]
    picture, mask, regions = run_each(operator.call, decoders)
    return Layers(picture, ndim, channels, mask, regions)


def per_channel(
    function: Callable[[Array], Array], image: ImageLike, channel: Any, channel_axis: Any, name: str
) -> Array:
    """Apply a function that takes no mask to all the pixels, or to each band that is asked for."""
    if type(image) is np.ndarray and channel is channel_axis is None:
        return function(image)
    layers = open_layers(image, 2, checked_channels(channel, channel_axis))
    scenes = layers.whole()
    if any(scene.mask is not None for scene in scenes):
        raise takes_no_mask(name)
    return layers.channels.joined([function(scene.pixels) for scene in scenes])


def describe_all(measures: Sequence[Measure], layers: Layers, parts: PartOptions) -> list[Array]:
    """Return each descriptor's result. Labels give a row for each region that occurs."""
    if len({measure.takes_any_bands for measure in measures}) > 1:
        return [describe_all([measure], layers, parts)[0] for measure in measures]
    layers, partition = _checked(measures, layers, parts, is_limited=True)
    if partition is None:
        return _describe_whole(measures, layers)
    if not layers.lazy:
        scenes = layers.whole()
        bands = (
            [_describe_scene(measure, each, partition) for each in scenes] for measure in measures
        )
        return list(map(layers.channels.joined, bands))
    results = {
        measure: np.empty(_result_shape(measure, layers, partition), dtype_in(measure, partition))
        for measure in measures
    }
    _fill(results, layers, partition)
    return list(results.values())


def describe_into(
    out: Any, measure: Measure, layers: Layers, parts: PartOptions, advance: Any = None
) -> Any:
    """Fill an array or a file with one descriptor's map. ``advance`` is told each block's share."""
    if parts == WHOLE:
        raise ValueError("out= takes a map: give window=, cell= or grid= too")
    layers, partition = _checked([measure], layers, parts, is_limited=False)
    assert isinstance(partition, Grid | Windows)
    names = column_names(measure, WHOLE, layers.channels, layers.picture.pixels.shape)
    shape = _result_shape(measure, layers, partition)
    with open_output(out, shape, dtype_in(measure, partition), names, layers, partition) as array:
        chunks = [side for side in array.chunks or () if isinstance(side, int)]  # Dask's are lists.
        align = tuple(chunks[layers.channels.are_several :][: layers.ndim])
        _fill({measure: array}, layers, partition, align, advance)
    return out


def describe_each(
    measure: Measure, stack: Array, channels: Channels, parts: PartOptions
) -> Array | None:
    """Return a flat row for each image of a stack with bands last, if there is a route for that."""
    bands, tables = channels.of(stack.shape[1:], 2), []
    for band in bands:
        is_picked = stack.ndim == 4 and (band is not None or stack.shape[3] == 1)
        images = stack[..., band or 0] if is_picked else stack
        if images.shape[3:] not in ((), (3,)):
            return None
        shape = checked_image(images[0], measure.least, measure.name).shape[:2]
        if (partition := partition_of(measure, parts, shape, len(bands))) is None:
            table = measure.describe_stack(images)
        else:
            table = (
                measure.describe_stack_in(images, partition) if type(partition) is Grid else None
            )
        if table is None:
            return None
        tables.append(table)
    return tables[0] if len(tables) == 1 else np.hstack(tables)


def column_names(
    measure: Measure, parts: PartOptions, channels: Channels, shape: Shape
) -> list[str]:
    """Name each value of a flattened result, for an image of this shape with any bands last."""
    bands = channels.of(shape, measure.ndim) if channels.are_several else ()
    partition = partition_of(measure, parts, shape[: measure.ndim], len(bands) or 1)
    names = measure.columns(shape[: measure.ndim])
    if partition:
        axes = "zyx"[-measure.ndim :]
        places = ["".join(map("{}{}".format, axes, at)) for at in np.ndindex(partition.shape)]
        names = [measure.column_in(name, place) for place in places for name in names]
    return channels.named(names, shape, measure.ndim)


def part_options(measure: Measure, where: dict[str, Any]) -> PartOptions:
    """Check the options that choose cells, a grid or windows."""
    try:
        parts = checked_parts(measure.ndim, measure.least_part, measure.name, **where)
    except TypeError:
        if unknown := where.keys() - set(PartOptions._fields):
            raise unknown_option(measure.function_name, unknown, measure.keywords) from None
        raise
    if parts.window and not _can_measure(measure, parts.window):
        least = min(measure.least, measure.least_part)
        raise ValueError(f"window={parts.window} is too thin: {measure.name} needs {least} a side")
    return parts


def partition_of(
    measure: Measure, parts: PartOptions, shape: Shape, bands: int = 1
) -> Grid | Windows | None:
    """Cut an image of this shape, unless the result would be empty or too large."""
    _require_few_enough(bands * parts.number(shape), measure.length)
    partition = parts.partition(shape)
    if parts.grid and isinstance(partition, Grid) and not _can_measure(measure, partition.largest):
        least = tuple(n * measure.least_part for n in parts.grid)
        raise too_small(shape, f"{measure.name} in grid={parts.grid}", least)
    return partition


def _require_few_enough(parts: int, length: int) -> None:
    if parts * length > MAX_VALUES:
        raise ValueError(
            f"{parts} parts of {length} features are more than {MAX_VALUES} values: use "
            "fewer parts or features; out=, which writes a map to disk; or region_table, which "
            "passes over labels that do not occur"
        )


def _can_measure(measure: Measure, sides: Shape) -> bool:
    """A part may be as thin as an image may: one slice of a volume has pairs of pixels too."""
    return max(sides) >= measure.least_part and min(sides) >= min(measure.least, measure.least_part)


def _checked(
    measures: Sequence[Measure], layers: Layers, parts: PartOptions, is_limited: bool
) -> tuple[Layers, Partition | None]:
    """Return the layers as these descriptors take them, and their parts."""
    layers = layers.for_any_bands() if measures[0].takes_any_bands else layers
    shape, bands = layers.scene_shape, len(layers.bands) * is_limited
    partition: Partition | None = None
    for measure in measures:
        if min(layers.shape) < measure.least:
            raise too_small(shape, measure.name, (measure.least,) * layers.ndim)
        if layers.labels is None:
            partition = partition_of(measure, parts, layers.shape, bands)
        else:
            _require_few_enough(bands * len((partition := layers.regions).ids), measure.length)
    return layers, partition


def _result_shape(measure: Measure, layers: Layers, partition: Partition) -> Shape:
    bands = (len(layers.bands),) * layers.channels.are_several
    return bands + partition.shape + (() if measure.is_one_value else (measure.length,))


def _describe_whole(measures: Sequence[Measure], layers: Layers) -> list[Array]:
    box: Box | None = None
    if isinstance(layers.mask, np.ndarray) and all(measure.crops_to_mask for measure in measures):
        box = box_around(layers.mask)
    adds_up = bool(layers.lazy) and is_large(layers, box_shape(box) if box else layers.shape)
    scenes, results = None, []
    for measure in measures:
        if adds_up and measure.is_tallied:
            (rows,) = (passes := Passes(measure, layers)).describe_large(
                [box or whole_box(layers.shape)]
            )
            passes.vet()
            if error := next((each for each in rows if isinstance(each, NothingToMeasure)), None):
                raise error
        else:
            scenes = scenes or layers.whole(box)
            rows = [_describe_scene(measure, scene, None) for scene in scenes]
        results.append(layers.channels.joined(rows))  # type: ignore[arg-type]
    return results


def _describe_scene(measure: Measure, scene: Scene, partition: Partition | None) -> Array:
    """Describe all of one band, which is in memory."""
    if scene.mask is not None:
        if not measure.takes_masks:
            raise takes_no_mask(measure.name)
        if partition is None and measure.crops_to_mask and scene.mask.size > _PIXELS_WORTH_CROPPING:
            scene = scene.crop(box_around(scene.mask) or whole_box((1,) * scene.ndim))
    notes: list[Any] = []
    scene = measure.admit(
        scene, partition.labels if isinstance(partition, Regions) else None, notes
    )
    if notes:
        measure.vet(notes)
    if partition is None:
        return measure.describe(scene)
    knowing = measure
    if isinstance(partition, measure.looks_around) and measure.needs_first_pass(scene):
        knowing = measure.knowing(measure.first_pass(whole_tile(scene)))
    rows = describe_parts(knowing, scene, partition)
    if scene.mask is not None and rows.size and _are_empty(rows, measure):
        if not isinstance(partition, Regions):
            measure.describe(scene)  # It raises if the fault is the mask's and not the parts'.
        elif not scene.mask.any():
            raise NothingToMeasure("the mask leaves no pixel")
    return rows[..., 0] if measure.is_one_value else rows


def _fill(
    results: dict[Measure, Any], layers: Layers, partition: Partition, align: Shape = (),
    advance: Any = None,
) -> None:  # fmt: skip
    """Fill each descriptor's array, a block at a time."""
    empty = set(results)
    for measure, some, bands in describe_blocks(list(results), layers, partition, align):
        index = (slice(None),) * layers.channels.are_several + (
            some if type(some) is tuple else (some,)
        )
        values = layers.channels.joined(bands)
        results[measure][index] = values[..., 0] if measure.is_one_value else values
        if measure in empty and not all(_are_empty(rows, measure) for rows in bands):
            empty.remove(measure)
        if advance:
            advance(math.prod(bands[0].shape[:-1]) / math.prod(partition.shape))
    if empty and layers.may_lack_pixels and not isinstance(partition, Regions):
        _describe_whole(list(empty), layers)


def _are_empty(rows: Array, measure: Measure) -> bool:
    if measure.empty is None or measure.may_be_empty:
        return False
    # The middle settles it without a pass over all of a large map.
    for some in rows[tuple(side // 2 for side in rows.shape[:-1])], rows[..., 0], rows:
        if not np.isnan(some).all() if math.isnan(measure.empty) else some.any():
            return False
    return True
