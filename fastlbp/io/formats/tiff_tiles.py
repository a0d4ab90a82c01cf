"""A large TIFF that stays on disk, and decodes the tiles or strips under each slice of it."""

import copy
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import run_each
from fastlbp.io.contents import decoding
from fastlbp.io.formats.rules import check_size


class Overlap(NamedTuple):
    """Where a span of pixels meets one tile, on one axis."""

    tile: int
    in_span: slice
    in_tile: slice


def overlaps(span: range | slice, side: int) -> list[Overlap]:
    found = []
    for first in range(span.start // side * side, span.stop, side):
        start, stop = max(span.start, first), min(span.stop, first + side)
        places = (slice(start - origin, stop - origin) for origin in (span.start, first))
        found.append(Overlap(first // side, *places))
    return found


class TiffTiles:
    """An array of ([slices,] rows, cols[, bands]) that takes slices, and holds no open file.

    ``pages`` lists each slice's pages. Their samples are the bands, one after another.
    """

    def __init__(self, pages: list[list[Any]], is_volume: bool, blank: float) -> None:
        self._pages, self._header, self._blank = pages, pages[0][0].keyframe, blank
        self._name, self._decode = self._header.parent.filehandle.path, self._header.decode
        self._converters: tuple[Callable[[Array], Array], ...] = ()
        planes, _, rows, cols, samples = self._header.shaped
        self._extent = len(pages), rows, cols, len(pages[0]) * planes * samples
        if self._header.is_tiled:
            self._tile = 1, self._header.tilelength, self._header.tilewidth, samples
        else:
            self._tile = 1, min(self._header.rowsperstrip, rows), cols, samples
        self._axes = [0] * is_volume + [1, 2] + [3] * (self._extent[3] > 1)
        self.shape = tuple(self._extent[axis] for axis in self._axes)
        self.chunks = tuple(self._tile[axis] for axis in self._axes)
        self.dtype, self.ndim = self._header.dtype, len(self.shape)

    def converted(self, convert: Callable[[Array], Array]) -> "TiffTiles":
        """Return an image that a function makes of this one's bands, a piece at a time."""
        other, corner = copy.copy(self), convert(np.zeros((1, 1, *self.shape[2:]), self.dtype))
        other._converters = (*self._converters, convert)
        other.shape, other.chunks = (n[:2] + corner.shape[2:] for n in (self.shape, self.chunks))
        other.dtype, other.ndim = corner.dtype, corner.ndim
        return other

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self[()], dtype)

    def __getitem__(self, key: Any) -> Array:
        box = list(map(range, self._extent))
        for axis, side in zip(self._axes, key[:2] if self._converters else key, strict=False):
            box[axis] = box[axis][side]
        with decoding(self._name):
            check_size(list(map(len, box)), self._header.dtype.itemsize)
            out = np.empty(list(map(len, box)), self._header.dtype)
            slices, rows, cols, planes = map(overlaps, box, self._tile)
            lines = list(itertools.product(slices, rows, planes))
            run_each(lambda line: self._fill(out, *line, cols), lines)
            piece = out.reshape([out.shape[axis] for axis in self._axes])
            for convert in self._converters:
                piece = convert(piece)
        return piece[(..., *key[2:])] if self._converters else piece

    def _fill(self, out: Array, z: Overlap, y: Overlap, plane: Overlap, xs: list[Overlap]) -> None:
        """Decode some tiles of one row of one plane."""
        header, (_, tall, wide, _) = self._header, self._tile
        channel, own_plane = divmod(plane.tile, header.shaped[0])
        page, line = self._pages[z.tile][channel], out[z.in_span, y.in_span, :, plane.in_span]
        first = (own_plane * -(-self._extent[1] // tall) + y.tile) * -(-self._extent[2] // wide)
        tables = {"jpegtables": page.jpegtables, "jpegheader": header.jpegheader}
        with Path(self._name).open("rb", buffering=0) as file:
            for x in xs:
                at, size = page.dataoffsets[first + x.tile], page.databytecounts[first + x.tile]
                if at and size:
                    file.seek(at)
                    tile = self._decode(file.read(size), first + x.tile, **tables)[0]
                    line[:, :, x.in_span] = tile[:, y.in_tile, x.in_tile, plane.in_tile]
                else:  # A sparse file leaves out empty tiles.
                    line[:, :, x.in_span] = self._blank
