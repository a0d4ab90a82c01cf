"""A large TIFF that stays on disk, and decodes the tiles or strips under each slice of it."""

import copy
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import run_each
from fastlbp.io.contents import decoding
from fastlbp.io.formats.rules import check_size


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
            first, *others = (
                range(span.start // side, -(-span.stop // side))
                for span, side in zip(box, self._tile, strict=True)
            )
            lines = list(itertools.product(first, others[0], others[2]))
            run_each(lambda line: self._fill(out, box, *line, others[1]), lines)
            piece = out.reshape([out.shape[axis] for axis in self._axes])
            for convert in self._converters:
                piece = convert(piece)
        return piece[(..., *key[2:])] if self._converters else piece

    def _fill(self, out: Array, box: list[range], z: int, y: int, plane: int, xs: range) -> None:
        """Decode some tiles of one row of one plane."""
        header, (_, tall, wide, _) = self._header, self._tile
        page, own_plane = self._pages[z][plane // header.shaped[0]], plane % header.shaped[0]
        down, across = -(-self._extent[1] // tall), -(-self._extent[2] // wide)
        with Path(self._name).open("rb", buffering=0) as file:
            for x in xs:
                index = (own_plane * down + y) * across + x
                here, there = [], []
                for span, at, side in zip(box, (z, y, x, plane), self._tile, strict=True):
                    start, stop = max(span.start, at * side), min(span.stop, (at + 1) * side)
                    here.append(slice(start - span.start, stop - span.start))
                    there.append(slice(start - at * side, stop - at * side))
                if not (page.dataoffsets[index] and page.databytecounts[index]):
                    out[tuple(here)] = self._blank  # A sparse file leaves out empty tiles.
                    continue
                file.seek(page.dataoffsets[index])
                data = file.read(page.databytecounts[index])
                tile = self._decode(
                    data, index, jpegtables=page.jpegtables, jpegheader=header.jpegheader
                )[0]
                out[tuple(here)] = tile[tuple(there)]
