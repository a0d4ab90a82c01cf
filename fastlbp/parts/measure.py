"""What the engine needs to know of a descriptor."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import run_each
from fastlbp.parts.partitions import Grid, Partition, PartOptions, Windows
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile, cut_tiles, whole_tile


class NothingToMeasure(ValueError):
    """The mask leaves a descriptor nothing, such as no pair of neighbouring pixels.

    A whole image raises it. A cell, window or region gets NaN instead, or zeros for a histogram.

    Examples
    --------
    >>> try:
    ...     fastlbp.color_moments(np.ones((4, 4)), mask=np.zeros((4, 4)))
    ... except fastlbp.NothingToMeasure as error:
    ...     print(error)
    the mask leaves no pixel
    """

    def __init__(self, message: str = "", values: Array | None = None) -> None:
        super().__init__(message)
        self.values = values  # what a part gets, if some of its values could be measured


class Measure:
    """A descriptor with its options chosen. It says what to measure, and nothing of where.

    A subclass checks its options in ``__init__``, sets ``length``, and defines ``columns`` and
    ``describe``. All else is optional. It only ever sees pixels that are in memory.
    """

    dimensions: ClassVar[tuple[int, ...]] = (2,)  # that it is defined in
    # Those of its public function, once ``descriptor`` has declared that.
    function_name: ClassVar[str] = "this descriptor"
    keywords: ClassVar[tuple[str, ...]] = ()

    name: str  # what an error calls it
    length: int  # of its vector; 0 if that follows the image's shape
    ndim = 2  # of the input that these options take
    least = 1  # pixels a side that an image needs
    empty: Any = math.nan  # or 0: what a part with nothing to measure gives
    dtype: Any = np.float64
    map_dtype: Any = np.float32  # for windows
    own_parts: PartOptions | None = None  # if it is a map by nature
    is_one_value = False  # so that its map has no axis of values
    may_be_empty = False  # whether a mask that leaves nothing is no error
    takes_masks = True
    takes_any_bands = False  # rather than grey or RGB
    crops_to_mask = False  # whether the box around a mask gives what the whole image does
    is_tallied = False  # whether it is a ``Tallied`` that these options let add up tiles

    @property
    def least_part(self) -> int:
        """The least side of a cell or a window."""
        return self.least

    def columns(self, shape: Shape) -> list[str]:
        """Name each value, for an image of this shape."""
        raise NotImplementedError

    def column_in(self, column: str, part: str) -> str:
        """Name a value of one part."""
        return f"{part}_{column}"

    def describe(self, scene: Scene) -> Array:
        """Return the flat vector of a whole scene, or raise ``NothingToMeasure``.

        The scene has ``least`` pixels a side. Its ``gray()`` gives what kernels take.
        """
        raise NotImplementedError

    def unboxed(self, result: Array) -> Array:
        """Return a result as numbers, which it is unless ``dtype`` is ``object``."""
        return result

    def but(self, **changes: Any) -> Self:
        """Return a copy with some other attributes."""
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | changes
        return other

    # Faster routes to the same values. By default they decline.

    def describe_parts(self, scene: Scene, partition: Partition) -> Array | None:
        """Return (parts, length) in one pass over the scene."""
        return None

    def fill_windows(self, scene: Scene, windows: Windows, out: Array) -> bool:
        """Fill a tile of a map, on this thread, and say whether it did. ``out`` has any strides."""
        return False

    def window_tile(self, windows: Windows) -> tuple[int, int]:
        """Say how many windows a tile of a map should have at most, and how many in a row."""
        return 4096, 4096

    def describe_stack(self, stack: Array) -> Array | None:
        """Return (images, length) for grey or RGB images of one shape, with no mask."""
        return None

    def describe_stack_in(self, stack: Array, grid: Grid) -> Array | None:
        """Return (images, parts * length) for such images, each cut by the grid."""
        return None

    # For values that depend on more than their own part.

    reach = 0  # how many pixels further a tile or a part must see
    looks_around: tuple[type, ...] = ()  # the kinds of part that see their surroundings

    def needs_first_pass(self, scene: Scene) -> bool:
        """Whether such parts of this scene depend on all of the picture, as on its mean."""
        return False

    def first_pass(self, tile: Tile) -> Any:
        """Return a tile's share of that knowledge, which adds up with ``+``."""
        raise NotImplementedError

    def knowing(self, total: Any) -> Self:
        """Return a copy that knows the picture, and needs no first pass."""
        raise NotImplementedError

    # For options that must suit the pixels.

    def admit(self, scene: Scene, labels: Array | None, notes: list[Any]) -> Scene:
        """Return a block of the picture as it is to be measured, and note what ``vet`` needs."""
        return scene

    def vet(self, notes: list[Any]) -> None:
        """Refuse a picture, given the notes on all its blocks. It is called if there are any."""


class Tallied(Measure):
    """A descriptor whose tiles add up, so that it can describe an image larger than memory."""

    is_tallied = True

    def fixed_tile(self, shape: Shape, dtype: np.dtype[Any]) -> Shape | None:
        """Return the tiles' sides, if sums of floats must be cut alike on every route."""
        return None

    def tally(self, tile: Tile) -> Any:
        """Return the share of a tile's own pixels, which adds up with ``+``.

        By default that is a list with ``tally_fixed`` of each of the fixed tiles in it.
        """
        pixels = tile.scene.pixels
        size = self.fixed_tile(tile.extent + pixels.shape[self.ndim :], pixels.dtype)
        return run_each(self.tally_fixed, cut_tiles(tile, size or tile.extent, (self.reach,) * 2))

    def tally_fixed(self, tile: Tile) -> Any:
        raise NotImplementedError

    def finish(self, total: Any, shape: Shape) -> Array:
        """Return the vector of a scene of this shape, or raise ``NothingToMeasure``."""
        raise NotImplementedError

    def describe(self, scene: Scene) -> Array:
        tile = whole_tile(scene)
        measure = self.knowing(self.first_pass(tile)) if self.needs_first_pass(scene) else self
        return measure.finish(measure.tally(tile), tile.extent)
