"""Binning, the step from values to grey levels that every matrix shares."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastlbp._kernels.matrices.levels import AT_ONCE, PART, bin_parts, find_ranges, lay_out
from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.options import one_of, positive_number, whole_number
from fastlbp._runtime.pool import run_each
from fastlbp._runtime.scratch import scratch
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile, cut_tiles, strip_size

MAX_LEVELS = 4096
MOST_HELD_LEVELS = 2**15 - 1  # The drop-ins follow their originals past our limit, up to this.
USUAL_BINS = 32

_RANGE_PIXELS = 2**18
_MOST_SMALL_PIXELS = 2**20
_CORNER, _SIDES = ("front", "top", "left"), ("slices", "rows", "cols")

ValueRange: TypeAlias = Sequence[float] | str | None


class Scale(NamedTuple):
    """A range of values cut into levels of a given width, or into equal ones if that is 0."""

    low: float
    high: float
    levels: int
    width: float = 0.0


class Binning:
    """The checked options ``bins``, ``bin_width``, ``value_range`` and ``outside``."""

    def __init__(self, bins: Any, bin_width: Any, value_range: Any, outside: Any) -> None:
        if bins is not None and bin_width is not None:
            raise ValueError("give bins or bin_width, not both")
        self.bins = None if bins is None else whole_number("bins", bins, 2, MAX_LEVELS)
        self.width = 0.0 if bin_width is None else positive_number("bin_width", bin_width)
        self.is_own = isinstance(value_range, str) and value_range in ("own", "rounded")
        self.is_rounded = self.is_own and value_range == "rounded"
        if self.is_rounded and not self.width:
            raise ValueError('value_range="rounded" starts at a multiple of bin_width: give one')
        self.given: Scale | None = None
        if not (value_range is None or self.is_own):
            low, high = _checked_range(value_range)
            self._require_several_levels(low, high)
            self.given = self.scale_between(low, high)
        self.excludes = outside != "clip" and bool(one_of("outside", outside, ("clip", "exclude")))
        if self.excludes and not self.given:
            raise ValueError('outside="exclude" needs value_range=(low, high)')

    def scale(self, dtype: np.dtype[Any]) -> Scale:
        """Return the scale that all parts share. For ``"own"``, each replaces it with its own."""
        if self.given:
            return self.given
        if self.is_own:
            return Scale(0.0, 0.0, 1, self.width)
        if dtype != np.uint8:
            raise ValueError(
                f"{dtype} pixels need value_range, since a guess would make images incomparable: "
                'pass value_range=(low, high) to bin all images alike, or value_range="own" to '
                "bin each between its own least and greatest value"
            )
        if not self.width:
            return Scale(0.0, 256.0, self.bins or 256)
        self._require_several_levels(0.0, 255.0)
        return self.scale_between(0.0, 256.0)

    def scale_between(self, low: float, high: float) -> Scale:
        low = float(self.start(low))
        return Scale(low, high, int(self.count_levels(low, high)), self.width)

    def start(self, least: Any) -> Any:
        """Return where the levels of a range, or of arrays of ranges, start."""
        if not self.is_rounded:
            return least
        return least - np.mod(np.where(np.isfinite(least), least, 0), self.width)

    def count_levels(self, low: Any, high: Any) -> Any:
        """Count the levels of a range, or of arrays of ranges. An empty range has one."""
        with np.errstate(over="ignore"):
            span = np.maximum(high - low, 0.0)
            widest = float(span.max(initial=0))
            if not math.isfinite(widest * MAX_LEVELS):
                raise ValueError("the range of values is too wide to bin: scale the image down")
            if not self.width:
                return self.bins or USUAL_BINS
            if widest / self.width >= MAX_LEVELS:
                raise ValueError(
                    f"bin_width={self.width:g} cuts a range of {widest:g} into more than "
                    f"{MAX_LEVELS} levels: use a wider bin_width, a narrower value_range, or bins="
                )
            return np.floor(span / self.width) + 1

    def _require_several_levels(self, low: float, high: float) -> None:
        if high - low < self.width:
            raise ValueError(
                f"bin_width={self.width:g} leaves one level for the values from {low:g} to "
                f"{high:g}, and so no texture: use a narrower bin_width, or bins="
            )


def _checked_range(given: Any) -> tuple[float, float]:
    ends = list(given) if isinstance(given, Sequence | np.ndarray) else []
    if len(ends) != 2 or not all(isinstance(end, numbers.Real) for end in ends):
        error = ValueError if ends else TypeError
        raise error(f'value_range must be (low, high), "own" or "rounded", not {given!r}')
    low, high = map(float, ends)
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"value_range must be finite, with low below high, not {given!r}")
    return low, high


def as_levels(values: Array, levels: int) -> tuple[Array, Scale]:
    """Return whole numbers below ``levels`` as pixels, and the scale that gives v level v + 1."""
    dtype = np.uint8 if values.itemsize == 1 or levels <= 256 else np.uint16
    return values.astype(dtype, copy=False), Scale(0.0, float(levels), levels)


def is_large(pixels: Any, levels: int) -> Any:
    """Whether a part is worth whole tables, which have to be cleared and searched."""
    return pixels > min(6000 + levels * levels // 4, _MOST_SMALL_PIXELS)


def parts_in(boxes: Array, scale: Scale) -> Array:
    """Return a ``PART`` for each of (boxes, 2, axes) starts and stops."""
    parts = whole_part((1, 1), scale).repeat(len(boxes))
    for axis in range(-boxes.shape[2], 0):
        parts[_CORNER[axis]] = boxes[:, 0, axis]
        parts[_SIDES[axis]] = boxes[:, 1, axis] - boxes[:, 0, axis]
    return parts


def whole_part(shape: Shape, scale: Scale) -> Array:
    """Return a whole image or volume as an array of one ``PART``."""
    sides = (1, *shape)[-3:]
    return np.array([(0, 0, 0, *sides, 0, scale.low, scale.high, scale.levels, 0, 0, 0, 0)], PART)


def _flat(pixels: Array, owners: Array | None) -> tuple[Array, Array | None, tuple[int, int]]:
    rows, cols = pixels.shape[-2:]
    return _vectors(pixels), None if owners is None else _vectors(owners), (rows * cols, cols)


def _vectors(array: Array) -> Array:
    """Flatten a plain array, and pad it if it is shorter than a vector."""
    return array.ravel() if array.size >= AT_ONCE else plain(np.resize(array, AT_ONCE))


def ranges_of(pixels: Array, owners: Array | None, parts: Array) -> Array:
    """Return the least and the greatest value of each part. ``owners`` is a mask or labels."""
    find_ranges(*_flat(pixels, owners), parts, ends := np.empty((len(parts), 2)))
    return ends


def ranges_in(block: Tile) -> list[Array]:
    """List the least and the greatest value inside each piece of a block."""

    def of_tile(tile: Tile) -> Array:
        return ranges_of(*tile.scene.gray(), whole_part(tile.scene.shape, Scale(0.0, 0.0, 1)))[0]

    return run_each(
        of_tile, cut_tiles(block, strip_size(block.scene, _RANGE_PIXELS, _RANGE_PIXELS))
    )


class Framed(NamedTuple):
    """Parts as levels in one flat array, and the flat length of some steps in each part."""

    levels: Array
    parts: Array
    offsets: Array

    @property
    def level_count(self) -> int:
        """The number of levels, which the parts share."""
        return int(self.parts["levels"][0])


def frame(pixels: Array, owners: Array | None, parts: Array, width: float, steps: Array) -> Framed:
    """Bin parts into this thread's flat array, each framed for some (slices, rows, cols) steps."""
    offsets = np.empty((len(parts), len(steps)), np.int64)
    size = lay_out(parts, steps, offsets)
    levels = scratch("levels", size, np.uint16)[:size]
    levels.fill(0)
    bin_parts(*_flat(pixels, owners), parts, width, levels)
    return Framed(levels, parts, offsets)


def frame_whole(scene: Scene, scale: Scale, steps: Array) -> Framed:
    """Bin a scene as one part."""
    return frame(*scene.gray(), whole_part(scene.shape, scale), scale.width, steps)
