"""The pixels to learn from: a fixed number, drawn from a bounded number of cells of the images."""

import collections
import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import even_step, stream
from fastlbp.io.masks import open_strokes
from fastlbp.io.picture import Picture
from fastlbp.io.sources import is_path, picture_of
from fastlbp.parts.channels import Channels
from fastlbp.parts.inputs import open_picture, require_lying_on
from fastlbp.parts.layers import Layers
from fastlbp.parts.scene import Box, box_shape, box_within, whole_box, widened
from fastlbp.pixels.features import LEAST_SIDE, MASKS_REACH, Piece, cut_box, finite_pixels, shrunk

Result = TypeVar("Result")

MAX_CLASSES, MAX_BANDS = 255, 512
DRAWS = 2**15

_CELL_SIDE = 640
# A class has enough cells once they are this large together, and hold so many of its pixels.
_AREA_OF_ALL_CLASSES, _LEAST_AREA, _ENOUGH_PIXELS = 2**24, 2**20, 8 * DRAWS
# A class's share of the draws follows its size to a power, and has a floor.
_POWER, _LEAST_SHARE = 0.7, 0.15


def open_bands(image: Any, channel_axis: int | None) -> Picture:
    """Open an image of any number of bands, which must not be in doubt."""
    picture = picture_of(image, 2, channel_axis)
    # A model that learnt from arrays with their bands first takes files that name their axes.
    picture = open_picture(
        picture, 2, bands := Channels("each", None if picture.ndim else channel_axis)
    )
    if (count := len(bands.of(picture.pixels.shape, 2))) > MAX_BANDS:
        raise ValueError(f"an image may have {MAX_BANDS} bands, and this has {count}")
    return picture


def kind_of(picture: Picture) -> str:
    """Say what images must have in common to share a model."""
    bands = (*picture.pixels.shape, 1)[2]
    return f"{bands} band{'s' * (bands > 1)} of {picture.pixels.dtype.name}"


class _Cell(NamedTuple):
    image: int
    box: Box
    counts: dict[int, int]  # of each label: its pixels, and later its draws


class Strokes:
    """Images with their label images. Without any, all pixels are of one class."""

    def __init__(self, images: Sequence[Any], labels: Sequence[Any], channel_axis: Any) -> None:
        self.images, self.labels, self.channel_axis, self.kind = images, labels, channel_axis, ""
        self.cross_edges = False  # whether two classes are painted right up to each other
        cells = [cell for number in range(len(images)) for cell in self._cells_of(number)]
        sizes = sum((collections.Counter(each.counts) for each in cells), collections.Counter())
        if not sizes and labels[0] is None:
            raise ValueError("all pixels are missing")
        if not sizes:
            raise ValueError("there are no strokes: every label is 0, which means not labelled")
        _require_classes(sorted(sizes))
        self.classes = np.array(sorted(sizes), np.min_scalar_type(max(sizes)))
        shares = np.array([sizes[label] for label in sorted(sizes)]) ** _POWER
        shares = np.maximum(shares / shares.sum(), _LEAST_SHARE / len(shares))
        self.shares, self.size = shares / shares.sum(), sizes.total()
        self.cells = self._with_draws(cells)

    def each(
        self, task: Callable[[Piece, Array], Result], reach: int
    ) -> tuple[list[Result], Array]:
        """Run a task on each cell and the (N, 2) places drawn in it. Return their labels too."""

        def run(job: tuple[int, Piece, Array | None]) -> tuple[int, Result, Array]:
            number, piece, labels = job
            with self._naming(self.cells[number].image):
                places, truth = self._draw(number, piece, labels)
                return number, task(piece, places), truth

        done = sorted(stream(run, self._pieces(reach + MASKS_REACH)), key=lambda each: each[0])
        truth = np.concatenate([each[2] for each in done])
        if lacking := set(self.classes.tolist()) - set(truth.tolist()):
            raise ValueError(f"the pixels to learn class {min(lacking)} from are all missing")
        return [each[1] for each in done], truth

    def some_pixels(self) -> Array:
        """Return (N, bands) pixels from all over the cells, labelled or not."""

        def some(piece: Piece, places: Array) -> Array:
            scene = piece.scene.crop(piece.own)
            pixels, inside = finite_pixels(scene), scene.inside()
            known = pixels.reshape(-1, pixels.shape[2]) if inside is None else pixels[inside != 0]
            return np.asarray(known[:: len(known) // 2**14 | 1].copy())

        return np.concatenate(self.each(some, 0)[0])

    def balanced(self, truth: Array, total: int) -> Array:
        """Pick about so many of the draws, in the classes' shares. A small class's are repeated."""
        random = np.random.default_rng(0)
        return np.concatenate([
            np.resize(random.permutation(np.flatnonzero(truth == label)), int(total * share) + 1)
            for label, share in zip(self.classes, self.shares, strict=True)
        ])  # fmt: skip

    def _open(self, number: int) -> Layers:
        picture, labels = open_bands(self.images[number], self.channel_axis), self.labels[number]
        self.kind = self.kind or kind_of(picture)
        if kind_of(picture) != self.kind:
            raise ValueError(f"it has {kind_of(picture)}, but the first image {self.kind}")
        if not all(picture.pixels.shape):
            raise ValueError("it has no pixels")
        if labels is not None:
            require_lying_on(labels := open_strokes(labels), picture, 2, "the label image")
        return Layers(picture, regions=labels)

    @contextlib.contextmanager
    def _naming(self, number: int) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            image = self.images[number]
            name = os.fsdecode(image) if is_path(image) else f"image {number}"
            if name in str(error) if is_path(image) else len(self.images) == 1:
                raise
            kind = ValueError if isinstance(error, ValueError) else TypeError
            raise kind(f"{name}: {error}") from error

    def _cells_of(self, number: int) -> Iterator[_Cell]:
        with self._naming(number):
            layers = self._open(number)
            most = shrunk(_CELL_SIDE, (*layers.pixels.shape, 1)[2], LEAST_SIDE)
            sides = tuple(even_step(side, most) for side in layers.shape)
            boxes = list(cut_box(whole_box(layers.shape), sides))
            # Read alone, the labels decode no image.
            source = (
                layers.for_any_bands() if layers.labels is None else Layers(Picture(layers.labels))
            )
            counts = [{1: int(np.prod(box_shape(box)))} for box in boxes]
            if layers.labels is not None or layers.may_lack_pixels:
                for k, (scene,), _ in source.read(
                    boxes, source.block_edges(source.block_pixels, 1)
                ):
                    labels = scene.inside() if layers.labels is None else scene.pixels
                    if labels is not None:
                        found, sizes = np.unique(labels[labels != 0], return_counts=True)
                        counts[k] = dict(zip(map(int, found), sizes.tolist(), strict=True))
                        _require_classes(list(counts[k]))
                        self.cross_edges = self.cross_edges or _touch(labels) or _touch(labels.T)
        return (_Cell(number, *each) for each in zip(boxes, counts, strict=True))

    def _with_draws(self, cells: list[_Cell]) -> list[_Cell]:
        """Choose cells at random until each class has enough, and share out its draws."""
        random, chosen = np.random.default_rng(0), []
        enough = max(_AREA_OF_ALL_CLASSES // len(self.classes), _LEAST_AREA), _ENOUGH_PIXELS
        wanted = {label: np.array(enough) for label in self.classes.tolist()}
        for k in random.permutation(len(cells)):
            if any((wanted[label] > 0).any() for label in cells[k].counts):
                chosen.append(k)
                for label, count in cells[k].counts.items():
                    wanted[label] -= np.prod(box_shape(cells[k].box)), count
        cells = [cells[k] for k in sorted(chosen)]
        for label, share in zip(wanted, self.shares, strict=True):
            sizes = [cell.counts.get(label, 0) for cell in cells]
            draws = random.multivariate_hypergeometric(
                sizes, min(int(DRAWS * share) + 1, sum(sizes))
            )
            for cell, count in zip(cells, draws.tolist(), strict=True):
                cell.counts[label] = count
        return [cell for cell in cells if any(cell.counts.values())]

    def _pieces(self, reach: int) -> Iterator[tuple[int, Piece, Array | None]]:
        for image, group in itertools.groupby(enumerate(self.cells), lambda each: each[1].image):
            numbers, layers = [number for number, _ in group], self._open(image)
            layers.any_bands = True
            frames = [widened(self.cells[k].box, reach, layers.shape) for k in numbers]
            for k, (scene,), labels in layers.read(
                frames, layers.block_edges(layers.block_pixels, 1)
            ):
                own = box_within(self.cells[numbers[k]].box, frames[k])
                yield numbers[k], Piece(scene, tuple(span.start for span in frames[k]), own), labels

    def _draw(self, number: int, piece: Piece, labels: Array | None) -> tuple[Array, Array]:
        random, inside = np.random.default_rng(number), piece.scene.crop(piece.own).inside()
        own = np.ones(box_shape(piece.own), np.uint8) if labels is None else labels[piece.own]
        own = own if inside is None else np.where(inside, own, 0)
        draws = []
        for label, count in self.cells[number].counts.items():
            known = np.flatnonzero(own == label)
            draws.append(random.choice(known, min(count, len(known)), replace=False))
        places = np.column_stack(np.unravel_index(np.concatenate(draws), own.shape))
        return places, own[*places.T].astype(self.classes.dtype)


def _touch(labels: Array) -> bool:
    above, below = labels[:-1], labels[1:]
    return bool(((above != below) & (above != 0) & (below != 0)).any())


def _require_classes(labels: list[int]) -> None:
    if min(labels, default=0) < 0:
        raise ValueError(f"labels count from 1, and 0 means not labelled, but one is {min(labels)}")
    if len(labels) > MAX_CLASSES:
        raise ValueError(
            f"there may be {MAX_CLASSES} classes, but there are {len(labels)} labels or more: give "
            "each class one label, not each object"
        )
