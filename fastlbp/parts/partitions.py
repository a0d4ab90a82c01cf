"""The ways to cut an image into parts: cells or a grid, windows, and regions.

Each has the ``shape`` of its parts in a result, and their ``boxes``: (parts, 2, axes), where each
part starts and stops on each axis, in the result's order. For some of its parts it gives the
``frame`` of pixels that holds them, and the same parts as they lie ``within`` that frame.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import whole_number
from fastlbp.parts.inputs import too_small
from fastlbp.parts.regions import Regions
from fastlbp.parts.scene import Box, Shape, box_shape, widened


class Grid(NamedTuple):
    """The boxes between some edges on each axis."""

    shape: Shape
    edges: tuple[Sequence[int], ...]
    largest: Shape  # the sides that no part exceeds

    @property
    def spans(self) -> list[Array]:
        """Where the parts start and stop on each axis."""
        return [np.array([edges[:-1], edges[1:]]) for edges in self.edges]

    @property
    def boxes(self) -> Array:
        return _crossed(self.spans)

    @property
    def pitch(self) -> tuple[float, ...]:
        return tuple([(edges[-1] - edges[0]) / (len(edges) - 1) for edges in self.edges])

    @property
    def first_centre(self) -> tuple[float, ...]:
        return tuple([(pitch - 1) / 2 for pitch in self.pitch])

    def frame(self, some: Box, reach: int, shape: Shape) -> Box:
        pairs = zip(self.edges, some, strict=True)
        return widened(tuple([slice(e[s.start], e[s.stop]) for e, s in pairs]), reach, shape)

    def within(self, some: Box, frame: Box, labels: None = None) -> "Grid":
        edges = [
            tuple([edge - at.start for edge in edges[side.start : side.stop + 1]])
            for edges, side, at in zip(self.edges, some, frame, strict=True)
        ]
        return Grid(box_shape(some), tuple(edges), self.largest)


def whole_grid(shape: Shape) -> Grid:
    """Return the grid whose one part is all of an image."""
    return Grid((1,) * len(shape), tuple([(0, side) for side in shape]), shape)


class Windows(NamedTuple):
    """The boxes that reach so far from some centres, cut off at the edge of ``extent``."""

    radii: Shape
    centres: tuple[range, ...]
    extent: Shape
    origin: Shape  # where the first pixel lies in the whole picture

    @property
    def shape(self) -> Shape:
        return tuple(map(len, self.centres))

    @property
    def step(self) -> int:
        return self.centres[0].step

    @property
    def spans(self) -> list[Array]:
        """Where the parts start and stop on each axis."""
        return list(map(_spans, self.centres, self.radii, self.extent))

    @property
    def boxes(self) -> Array:
        return _crossed(self.spans)

    @property
    def pitch(self) -> tuple[float, ...]:
        return (self.step,) * len(self.extent)

    @property
    def first_centre(self) -> tuple[float, ...]:
        return (0,) * len(self.extent)

    def frame(self, some: Box, reach: int, shape: Shape) -> Box:
        sides = zip(self.centres, some, self.radii, strict=True)
        box = [slice(at[s.start] - radius, at[s.stop - 1] + radius + 1) for at, s, radius in sides]
        return widened(tuple(box), reach, shape)

    def within(self, some: Box, frame: Box, labels: None = None) -> "Windows":
        sides = zip(self.centres, some, frame, strict=True)
        centres = [
            range(c[s].start - at.start, c[s][-1] + 1 - at.start, c.step) for c, s, at in sides
        ]
        origin = [first + at.start for first, at in zip(self.origin, frame, strict=True)]
        return Windows(self.radii, tuple(centres), box_shape(frame), tuple(origin))

    def touching(self, box: Box) -> Box:
        """Return the windows that hold any of a box of pixels."""
        some = []
        for at, radius, side in zip(self.centres, self.radii, box, strict=True):
            ends = side.start - radius, side.stop + radius
            some.append(
                slice(*(min(max(-((at.start - end) // at.step), 0), len(at)) for end in ends))
            )
        return tuple(some)


Partition: TypeAlias = Grid | Windows | Regions


class PartOptions(NamedTuple):
    """The checked options that choose cells, a grid or windows, before there is an image."""

    cell: int | None = None
    grid: Shape | None = None
    window: Shape | None = None
    step: int = 1

    def number(self, shape: Shape) -> int:
        """Say how many parts an image of this shape has."""
        if self.window:
            return math.prod([-(-size // self.step) for size in shape])
        return math.prod([size // self.cell for size in shape] if self.cell else self.grid or ())

    @functools.lru_cache(64)  # noqa: B019 (a tuple of numbers)
    def partition(self, shape: Shape) -> Grid | Windows | None:
        """Cut an image of this shape; None stands for the whole."""
        if self.cell:
            if self.cell > min(shape):
                raise too_small(shape, f"cell={self.cell}", (self.cell,) * len(shape))
            edges = tuple([range(0, size + 1, self.cell) for size in shape])
            return Grid(tuple([len(each) - 1 for each in edges]), edges, (self.cell,) * len(shape))
        if self.grid:
            sides = list(zip(self.grid, shape, strict=True))
            cuts = tuple([tuple([k * size // n for k in range(n + 1)]) for n, size in sides])
            return Grid(self.grid, cuts, tuple([-(-size // n) for n, size in sides]))
        if self.window:
            # Larger values would describe the same parts, and could overflow.
            radii = [
                min(side // 2, size - 1) for side, size in zip(self.window, shape, strict=True)
            ]
            centres = [range(0, size, min(self.step, max(shape))) for size in shape]
            return Windows(tuple(radii), tuple(centres), shape, (0,) * len(shape))
        return None


WHOLE = PartOptions()
ONE_KIND_OF_PART = "give only one of cell, grid, window and regions"


def checked_parts(
    ndim: int, least: int, purpose: str, cell: Any = None, grid: Any = None, window: Any = None,
    step: Any = 1,
) -> PartOptions:  # fmt: skip
    """Check what a user gave. A cell or a window needs ``least`` pixels a side."""
    if (cell is not None) + (grid is not None) + (window is not None) > 1:
        raise ValueError(ONE_KIND_OF_PART)
    if (step := whole_number("step", step, 1)) > 1 and window is None:
        raise ValueError("step is the distance between windows: give window= too")
    if grid is not None:
        return PartOptions(grid=_one_an_axis("grid", grid, ndim))
    if cell is not None:
        if (cell := whole_number("cell", cell, 1)) < least:
            raise ValueError(f"cell={cell} is too small: {purpose} needs at least {least} a side")
        return PartOptions(cell)
    if window is None:
        return WHOLE
    is_square = not isinstance(window, tuple | list) and not getattr(window, "ndim", 0)
    sides = _one_an_axis("window", (window,) * ndim if is_square else window, ndim)
    if max(sides) < least:
        raise ValueError(f"window={window} is too small: {purpose} needs at least {least} a side")
    if not all(side % 2 for side in sides):
        raise ValueError(f"window must be odd, so that it has a centre, not {window}")
    return PartOptions(window=sides, step=step)


def _one_an_axis(name: str, given: Any, ndim: int) -> Shape:
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != ndim:
        axes = "(rows, cols)" if ndim == 2 else "(slices, rows, cols)"
        raise TypeError(f"{name} must be {axes}, not {given!r}")
    return tuple([whole_number(name, each, 1) for each in given])


@functools.lru_cache(256)
def _spans(centres: range, radius: int, size: int) -> Array:
    ends = np.add.outer((-radius, radius + 1), np.arange(centres.start, centres.stop, centres.step))
    return ends.clip(0, size)


def _crossed(spans: list[Array]) -> Array:
    """Return the boxes of all combinations of each axis' (2, n) starts and stops."""
    boxes = np.empty((*(each.shape[1] for each in spans), 2, len(spans)), np.int64)
    for axis, each in enumerate(spans):
        np.moveaxis(boxes[..., axis], axis, -2)[...] = each.T
    return boxes.reshape(-1, 2, len(spans))
