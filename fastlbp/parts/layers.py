"""A picture with the mask and the labels that lie over it, from which scenes are cut."""

import bisect
import collections
import copy
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array, native_dtype
from fastlbp._runtime.pool import in_background
from fastlbp.io.masks import open_labels, open_mask, require_an_outside, zero_where_missing
from fastlbp.io.picture import Picture, holds_nodata, pieces_of
from fastlbp.io.sources import is_lazy
from fastlbp.parts.channels import TOGETHER, Channels
from fastlbp.parts.inputs import colors_in, gray_or_rgb, require_lying_on
from fastlbp.parts.lazy import Edges, FrameReader, LazyArray
from fastlbp.parts.regions import Regions, find_regions
from fastlbp.parts.scene import Box, Scene, Shape
from fastlbp.parts.tiler import cut_tiles, strip_size

BLOCK_BYTES = 2**23  # of pixels, to read at a time

_FRAMES_AHEAD = 3
_LABELS_A_THREAD, _LABELS_AT_ONCE = 400_000, 2**22


class Layers:
    """Opens and checks them once, however many bands and descriptors are measured."""

    def __init__(
        self,
        picture: Picture,
        ndim: int = 2,
        channels: Channels = TOGETHER,
        mask: Any = None,
        regions: Any = None,
    ) -> None:
        self.picture, self.ndim, self.channels = picture, ndim, channels
        self.files, self.shape = [picture.name], picture.pixels.shape[:ndim]
        self.any_bands = False  # Whether a scene may be other than grey or RGB.
        native_dtype(picture.pixels.dtype)
        pixels: Any = picture.pixels
        self.bands = self._read_bands = channels.of(pixels.shape, ndim)
        if isinstance(pixels, LazyArray) and (numbers := [b for b in self.bands if b is not None]):
            pixels = pixels.with_bands(min(numbers), max(numbers) + 1)
            self._read_bands = [band - min(numbers) for band in numbers]
        if pixels.ndim < ndim:
            colors_in(pixels.shape, ndim)
        self.mask: Any = (
            None if mask is None else self._annotation(open_mask(mask, ndim), "the mask")
        )
        self.labels: Any = (
            None if regions is None else self._annotation(open_labels(regions, ndim), "regions")
        )
        self.pixels = _read_if_small(pixels)
        self._regions: Regions | None = None
        self._alpha: Any = None
        self._lacks: dict[int | None, bool] = {}

    def _annotation(self, annotation: Picture, kind: str) -> Any:
        require_lying_on(annotation, self.picture, self.ndim, kind)
        if kind == "the mask":
            require_an_outside(annotation)
        self.files.append(annotation.name)
        known = functools.partial(zero_where_missing, nodata=annotation.nodata)
        if is_lazy(annotation.pixels):
            return _read_if_small(LazyArray(annotation.pixels, then=known))
        return known(annotation.pixels)

    def for_any_bands(self) -> "Layers":
        other = copy.copy(self)
        other.any_bands, other._lacks = True, {}
        other._regions = None if self.labels is None else self.regions
        return other

    @property
    def lazy(self) -> list[LazyArray]:
        """Those of the pixels, the mask and the labels that are not in memory."""
        return [each for each in (self.pixels, self.mask, self.labels) if type(each) is LazyArray]

    @property
    def scene_shape(self) -> Shape:
        """The shape of the pixels of a whole scene."""
        if self.channels.wanted is not None:
            return self.shape
        shape: Shape = self.pixels.shape
        return shape if self.any_bands else self.shape + colors_in(shape, self.ndim)

    @property
    def may_lack_pixels(self) -> bool:
        """Whether there is a mask, or there may be missing pixels."""
        is_plain = type(self.pixels) in (np.ndarray, np.memmap) and self.picture.nodata is None
        return self.mask is not None or not is_plain

    @property
    def block_pixels(self) -> int:
        bands = math.prod(self.pixels.shape[self.ndim :])
        return int(max(BLOCK_BYTES // max(bands * self.pixels.dtype.itemsize, 2), 1))

    @property
    def regions(self) -> Regions:
        if self._regions is None:  # Before Python 3.12, cached_property makes threads take turns.
            self._regions = find_regions(self.labels, self._label_pieces())
        return self._regions

    def _label_pieces(self) -> Iterator[list[tuple[Box, Array]]]:
        """Yield the labels, in as many pieces at a time as are in memory."""
        if isinstance(self.labels, LazyArray):
            edges = self.labels.edges(
                _block_sides(self.labels.chunk, self.shape, self.block_pixels)
            )
            for sides in itertools.product(*map(itertools.pairwise, edges)):
                box = tuple(itertools.starmap(slice, sides))
                yield [(box, self.labels.read(box))]
            return
        scene = Scene(self.labels, ndim=self.ndim)
        size = strip_size(scene, _LABELS_A_THREAD, _LABELS_AT_ONCE)
        yield [(tile.own, tile.scene.pixels) for tile in cut_tiles(scene, size)]

    def whole(self, box: Box | None = None) -> list[Scene]:
        """Return each band's scene of the whole picture, or of one box, in memory."""
        return self._scenes(*(_piece(each, box) for each in (self.pixels, self.mask)))

    def block_edges(self, pixels: int, least: int) -> Edges:
        """Cut blocks of so many pixels at most, or ``least`` a side, along the source's chunks."""
        leader = next(iter(self.lazy), None)
        sides = _block_sides(leader.chunk if leader else (1,) * self.ndim, self.shape, pixels)
        sides = tuple([max(side, least) for side in sides])
        outer = leader.edges(sides) if leader else [[0, length] for length in self.shape]
        # A chunk that is larger than a block is measured in several.
        return [
            [
                *itertools.chain(*(_even_cuts(*span, side) for span in itertools.pairwise(cuts))),
                cuts[-1],
            ]
            for cuts, side in zip(outer, sides, strict=True)
        ]

    def read(
        self, frames: Sequence[Box], blocks: Edges, skips: bool = True
    ) -> Iterator[tuple[int, list[Scene], Array | None]]:
        """Yield each frame's number, scenes and labels, in the order that is best for the source.

        With ``skips``, a frame with nothing inside the mask has no scenes, and is not read.
        """
        sides = tuple([max(np.diff(cuts).tolist()) for cuts in blocks])
        order = list(range(len(frames)))
        if self.lazy:
            edges = self.lazy[0].edges(sides)
            order.sort(key=lambda k: [*map(bisect.bisect_left, edges, (s.stop for s in frames[k]))])
        pixels, mask, labels = (
            FrameReader(each, each.edges(sides), [frames[k] for k in order])
            if isinstance(each, LazyArray)
            else _InMemory(each)
            for each in (self.pixels, self.mask, self.labels)
        )
        with in_background() as submit:

            def request(k: int) -> tuple[int, Array | None, bool]:
                inside = mask.read(frames[k])
                if is_needed := inside is None or not skips or bool(inside.any()):
                    pixels.request(frames[k], submit)
                    labels.request(frames[k], submit)
                return k, inside, is_needed

            for k, inside, is_needed in _ahead(map(request, order)):
                if is_needed:
                    yield k, self._scenes(pixels.read(frames[k]), inside), labels.read(frames[k])
                else:
                    pixels.skip(frames[k])
                    labels.skip(frames[k])
                    yield k, [], None

    def _scenes(self, pixels: Array, mask: Array | None) -> list[Scene]:
        """Pick the bands of a piece, and take its missing pixels out of the mask."""
        scenes = []
        for band in self._read_bands:
            chosen = self._band(pixels, band)
            # What lies under a mask of 64-bit integers, such as netCDF's, may not fit a float.
            is_wide = chosen.dtype.kind in "iu" and chosen.itemsize == 8
            scene = Scene(
                np.asarray(np.ma.filled(chosen, 0) if is_wide else chosen), mask, self.ndim
            )
            missing = self._missing(chosen)
            if missing is not None and (missing.any() or self._lacks_elsewhere(band, pixels)):
                scene = scene.within(~missing)
            scenes.append(scene)
        return scenes

    def _band(self, pixels: Array, band: int | None) -> Array:
        if band is not None:
            return pixels[..., band] if pixels.ndim > self.ndim else pixels
        if self.any_bands or pixels.ndim == self.ndim:
            return pixels
        if self._alpha is None and pixels.shape[2:] == (4,) and pixels.size:
            self._alpha = np.asarray(pixels)[0, 0, 3]
        return gray_or_rgb(pixels, self.ndim, self._alpha)

    def _missing(self, pixels: Array) -> Array | None:
        """A pixel is missing if any of its bands is masked or NaN, or if all hold nodata."""
        join: Callable[..., Array] = np.logical_or
        if isinstance(pixels, np.ma.MaskedArray):
            flags = np.ma.getmaskarray(pixels)
        elif (nodata := self.picture.nodata) is None:
            return None
        else:
            flags, join = holds_nodata(pixels, nodata), join if np.isnan(nodata) else np.logical_and
        return (
            flags if flags.ndim == self.ndim else functools.reduce(join, np.moveaxis(flags, -1, 0))
        )

    def _lacks_elsewhere(self, band: int | None, piece: Array) -> bool:
        """A kernel may round otherwise under a mask, so a block gets one if the whole would."""
        if isinstance(self.pixels, LazyArray) or piece.shape == self.pixels.shape:
            return False
        if band not in self._lacks:
            pieces = (self._missing(self._band(each, band)) for each in pieces_of(self.pixels))
            self._lacks[band] = any(each is not None and each.any() for each in pieces)
        return self._lacks[band]


class _InMemory:
    """Stands in for a ``FrameReader``."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def request(self, frame: Box, submit: Any) -> None:
        pass

    def read(self, frame: Box) -> Any:
        return _piece(self.array, frame)

    def skip(self, frame: Box) -> None:
        pass


def _ahead(items: Iterator[Any]) -> Iterator[Any]:
    """Take items some steps before they are yielded."""
    waiting = collections.deque(itertools.islice(items, _FRAMES_AHEAD))
    while waiting:
        waiting.extend(itertools.islice(items, 1))
        yield waiting.popleft()


def _piece(array: Any, box: Box | None) -> Any:
    if isinstance(array, LazyArray):
        return array.read(box)
    return array if array is None or box is None else array[box]


def _read_if_small(array: Any) -> Any:
    """Read what takes no more memory than its blocks would, so that no pass decodes it again."""
    if not isinstance(array, LazyArray):
        return array
    is_one_chunk = all(
        side >= length for side, length in zip(array.chunk, array.extent, strict=True)
    )
    return array.read() if is_one_chunk or array.nbytes <= 2 * BLOCK_BYTES else array


def _block_sides(chunk: Shape, shape: Shape, pixels: int) -> Shape:
    """Double a chunk's shortest side, or halve its longest, until it has about so many pixels."""
    sides = list(map(min, chunk, shape))
    while 2 * math.prod(sides) <= pixels and sides != list(shape):
        growing = [axis for axis in reversed(range(len(sides))) if sides[axis] < shape[axis]]
        axis = min(growing, key=sides.__getitem__)
        sides[axis] = min(2 * sides[axis], shape[axis])
    while math.prod(sides) > pixels:
        sides[sides.index(max(sides))] = -(-max(sides) // 2)
    return tuple(sides)


def _even_cuts(start: int, stop: int, side: int) -> range:
    return range(start, stop, side if stop - start >= 1.5 * side else stop - start)
