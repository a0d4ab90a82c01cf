"""Arrays that stay where they are until a piece is needed: slides, Zarr, HDF5, Dask and such."""

import bisect
import contextlib
import copy
import itertools
import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.parts.scene import Box, Shape, box_shape, box_within, whole_box

Edges = list[list[int]]  # the places at which each axis is cut, from 0 to its length

# Readers such as netCDF's break if two threads call them at once, even on different files.
one_at_a_time = threading.RLock()


class LazyArray:
    """A source with an array's shape, dtype and slicing, seen with any bands last."""

    def __init__(
        self, source: Any, band_axis: int | None = None, then: Callable[..., Array] | None = None
    ) -> None:
        self.source, self.dtype, self.then = source, source.dtype, then
        self._band_axis, sides = band_axis, list(source.shape)
        self._bands = range(sides.pop(band_axis)) if band_axis is not None else None
        self.extent: Shape = tuple(sides)
        self._chunks = [each for axis, each in enumerate(_chunks(source)) if axis != band_axis]

    @property
    def shape(self) -> Shape:
        return self.extent if self._bands is None else (*self.extent, len(self._bands))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return int(math.prod(self.shape) * self.dtype.itemsize)

    @property
    def chunk(self) -> Shape:
        """The sides of the largest piece that the source decodes as one."""
        return tuple(max(each) if isinstance(each, tuple) else each for each in self._chunks)

    def with_bands(self, start: int, stop: int) -> "LazyArray":
        view = copy.copy(self)
        view._bands = self._bands and self._bands[start:stop]
        return view

    def edges(self, sides: Shape) -> Edges:
        """Join whole chunks into blocks of at least these sides."""
        edges = []
        for chunks, side, length in zip(self._chunks, sides, self.extent, strict=True):
            if isinstance(chunks, int):
                cuts = list(range(0, length, -(-side // chunks) * chunks))
            else:
                cuts = [0]
                for edge in itertools.accumulate(chunks[:-1]):
                    cuts += [edge] if cuts[-1] + side <= edge < length else []
            edges.append([*cuts, length])
        return edges

    def read(self, box: Box | None = None) -> Array:
        """Return a piece in memory, with its mask if the source gives one."""
        key = list(box or whole_box(self.extent))
        if self._bands is not None and self._band_axis is not None:
            key.insert(self._band_axis, slice(self._bands.start, self._bands.stop))
        # Dask may run our own functions on its threads, and our TIFFs share no state.
        is_safe = hasattr(self.source, "__dask_graph__") or hasattr(self.source, "converted")
        with contextlib.nullcontext() if is_safe else one_at_a_time:
            piece = self.source[tuple(key)]
            piece = np.asanyarray(piece.compute() if hasattr(piece, "compute") else piece)
        if not np.can_cast(piece.dtype, self.dtype):
            raise TypeError(
                f"this {type(self.source).__name__} says that it holds {self.dtype}, but gives "
                f"{piece.dtype}: read it first, with np.asanyarray(source[:])"
            )
        piece = piece.astype(self.dtype, copy=False)
        piece = piece if self._band_axis is None else np.moveaxis(piece, self._band_axis, -1)
        return self.then(piece) if self.then else piece


class FrameReader:
    """Reads boxes that are all known beforehand, in order, and decodes each chunk once.

    It reads the blocks between ``edges``, and keeps of each what later boxes need of it.
    """

    def __init__(self, array: LazyArray, edges: Edges, frames: Sequence[Box]) -> None:
        self.array, self.edges = array, edges
        self.held: dict[Shape, tuple[Box, Array]] = {}
        self.coming: dict[Shape, tuple[Box, Future[Array]]] = {}
        # For each block, what its last frame needs, then what its last two need, and so on.
        self.needs: dict[Shape, list[Box]] = {}
        for frame in reversed(frames):
            for block, box in self._pieces(frame):
                later = self.needs.setdefault(block, [])
                later.append(_union(box, later[-1]) if later else box)

    def request(self, frame: Box, submit: Callable[..., Future[Array]]) -> None:
        """Start on the blocks of a frame that is soon to be read."""
        for block, _ in self._pieces(frame):
            if block not in self.held and block not in self.coming:
                self.coming[block] = (box := self.needs[block][-1]), submit(self.array.read, box)

    def read(self, frame: Box) -> Array:
        """Return the next of the frames."""
        pieces = []
        for block, box in self._pieces(frame):
            if coming := self.coming.pop(block, None):
                self.held[block] = coming[0], coming[1].result()
            elif block not in self.held:
                self.held[block] = self.needs[block][-1], self.array.read(self.needs[block][-1])
            around, values = self.held[block]
            pieces.append((box_within(box, frame), values[box_within(box, around)]))
        self.skip(frame)
        if len(pieces) == 1:
            return pieces[0][1]
        last = pieces[-1][1]
        out = np.empty_like(np.asarray(last), shape=box_shape(frame) + last.shape[len(frame) :])
        if any(np.ma.is_masked(values) for _, values in pieces):
            out = np.ma.MaskedArray(out, False)
        for place, values in pieces:
            out[place] = values
        return out

    def skip(self, frame: Box) -> None:
        """Pass over the next of the frames, and free what only it needed."""
        for block, _ in self._pieces(frame):
            (later := self.needs[block]).pop()
            if not later:
                self.held.pop(block, None)
            elif block in self.held:
                around, values = self.held[block]
                if 2 * math.prod(box_shape(later[-1])) < math.prod(box_shape(around)):
                    self.held[block] = later[-1], values[box_within(later[-1], around)].copy("K")

    def _pieces(self, frame: Box) -> list[tuple[Shape, Box]]:
        """Cut a frame at the edges. Return each piece's block and box."""
        axes = [
            [
                (k, slice(max(side.start, edges[k]), min(side.stop, edges[k + 1])))
                for k in range(
                    bisect.bisect(edges, side.start) - 1, bisect.bisect_left(edges, side.stop)
                )
            ]
            for side, edges in zip(frame, self.edges, strict=True)
        ]
        return [tuple(zip(*sides, strict=True)) for sides in itertools.product(*axes)]


def _union(one: Box, other: Box) -> Box:
    pairs = zip(one, other, strict=True)
    return tuple([slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in pairs])


def _chunks(source: Any) -> list[Any]:
    """Return each axis' chunk side or, from Dask, all of its sides. Without chunks it is 1."""
    chunks = source.chunking() if hasattr(source, "chunking") else getattr(source, "chunks", None)
    if not isinstance(chunks, tuple | list) or len(chunks) != len(source.shape):
        return [1] * len(source.shape)
    return [tuple(each) if np.ndim(each) else max(int(each), 1) for each in chunks]


if hasattr(os, "register_at_fork"):  # A child would wait for ever for a thread that it lacks.
    os.register_at_fork(
        before=one_at_a_time.acquire,
        after_in_parent=one_at_a_time.release,
        after_in_child=one_at_a_time.release,
    )
