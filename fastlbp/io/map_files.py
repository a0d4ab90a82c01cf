"""Writing a map to a tiled TIFF or a ``.npy`` file, a box at a time and in any order."""

import contextlib
import itertools
import json
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.sax.saxutils import escape

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.atomic import check_output, writing
from fastlbp.io.folders import PathLike
from fastlbp.io.formats.geotiff import NODATA_TAG, tags_of_map
from fastlbp.io.formats.tiff_tiles import overlaps
from fastlbp.io.places import Place

SUFFIXES = (".tif", ".tiff", ".npy")

_BAND_NAMES_TAG = 42112  # GDAL's metadata
_MOST_TIFF_BANDS = 2**16 - 1
_SOFTWARE = "fastlbp map"
_TILE_BYTES = 2**22


class MapLayout(NamedTuple):
    """A result of shape ([bands,] [slices,] rows, cols[, values]), and where it lies."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    ndim: int  # of the axes in space
    has_bands: bool
    names: list[str]  # of each band's values, one band after another
    place: Place | None  # of the source
    first_centre: tuple[float, ...]  # among the source's pixels
    pitch: tuple[float, ...]


@contextlib.contextmanager
def writing_map(path: PathLike, layout: MapLayout, inputs: Iterable[PathLike]) -> Iterator[Any]:
    """Yield an object that takes boxes of values. The file appears whole, or not at all."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise ValueError(f"cannot write {path}: a map's name must end in .tif or .npy")
    check_output(path, inputs)
    with writing(path) as file:
        yield (_NpyMap if suffix == ".npy" else _TiffMap)(file, layout)


def is_our_map(path: PathLike) -> bool:
    """Whether ``writing_map`` wrote this TIFF."""
    import tifffile

    with contextlib.suppress(Exception), tifffile.TiffFile(path) as file:
        return bool(file.pages.first.software == _SOFTWARE)
    return False


def _write(file: IO[bytes], at: int, values: Array) -> None:
    file.seek(at)
    rest = values.reshape(-1).view(np.uint8)
    while rest.size:  # The system may take less, as when the disk is nearly full.
        rest = rest[file.write(rest.data) :]


class _NpyMap:
    def __init__(self, file: IO[bytes], layout: MapLayout) -> None:
        header = {"descr": layout.dtype.str, "fortran_order": False, "shape": layout.shape}
        np.lib.format.write_array_header_1_0(file, header)
        self.file, self.start, self.shape = file, file.tell(), layout.shape

    def __setitem__(self, box: tuple[slice, ...], values: Array) -> None:
        corner = [side.start or 0 for side in box] + [0] * (len(self.shape) - len(box))
        for row in np.ndindex(values.shape[: len(box) - 1]):
            at = [*map(sum, itertools.zip_longest(corner, row, fillvalue=0))]
            place = int(np.ravel_multi_index(at, self.shape))
            _write(self.file, self.start + place * values.itemsize, values[row])


class _TiffMap:
    """A page for each slice, whose samples are the values of all bands. Tiles are not packed."""

    def __init__(self, file: IO[bytes], layout: MapLayout) -> None:
        import tifffile

        self.file, self.layout, samples = file, layout, len(layout.names)
        if samples > _MOST_TIFF_BANDS:
            raise ValueError(f"a TIFF holds {_MOST_TIFF_BANDS} bands, not {samples}: write .npy")
        extent = layout.shape[layout.has_bands :][: layout.ndim]
        side = 256
        while side > 16 and side * side * samples * layout.dtype.itemsize > _TILE_BYTES:
            side //= 2
        self.side, self.across = side, -(-extent[-1] // side)
        self.chunks = (1,) * (layout.has_bands + layout.ndim - 2) + (side, side)
        pages, tiles = math.prod(extent[:-2]), -(-extent[-2] // side) * self.across
        # A label map has no axis of values, and its 0 is what NaN is elsewhere.
        self.has_values = len(layout.shape) > layout.has_bands + layout.ndim
        size = side * side * samples * layout.dtype.itemsize
        samples_axis = (samples,) * self.has_values
        axes = "ZYX"[-layout.ndim :] + "S" * self.has_values
        description = json.dumps({"shape": extent + samples_axis, "axes": axes})
        handle = tifffile.FileHandle(file, "wb", name="map.tif")
        with tifffile.TiffWriter(handle, bigtiff=pages * tiles * size > 2**32 - 2**25) as writer:
            for page in range(pages):
                writer.write(
                    (b"" for _ in range(tiles)) if tiles > 1 else None,
                    shape=extent[-2:] + samples_axis * (samples > 1),
                    dtype=layout.dtype,
                    photometric="minisblack",
                    planarconfig="contig" if samples > 1 else None,
                    tile=(side, side),
                    metadata=None,
                    description=None if page else description,
                    software=_SOFTWARE,
                    extratags=() if page else self._tags(),
                )
        # Those tiles are empty, since writing zeros would take as long as writing the values.
        start = -(-file.seek(0, os.SEEK_END) // 4096) * 4096
        self.offsets = (start + size * np.arange(pages * tiles)).reshape(pages, tiles).tolist()
        file.truncate(start + size * pages * tiles)
        file.seek(0)
        with tifffile.TiffFile(file, name="map.tif") as written:
            for each, offsets in zip(written.pages, self.offsets, strict=True):
                each.aspage().tags["TileOffsets"].overwrite(offsets)
                each.aspage().tags["TileByteCounts"].overwrite([size] * len(offsets))

    def _tags(self) -> list[Any]:
        layout = self.layout
        items = "".join(
            f'<Item name="DESCRIPTION" sample="{band}" role="description">{escape(name)}</Item>'
            for band, name in enumerate(layout.names)
        )
        tags = [(_BAND_NAMES_TAG, "s", 0, f"<GDALMetadata>{items}</GDALMetadata>".encode(), True)]
        if layout.dtype.kind == "f" or not self.has_values:
            tags.append((NODATA_TAG, "s", 0, b"nan" if self.has_values else b"0", False))
        return tags + tags_of_map(layout.place, layout.first_centre[-2:], layout.pitch[-2:])

    def __setitem__(self, box: tuple[slice, ...], values: Array) -> None:
        if self.layout.has_bands:
            box, values = box[1:], np.moveaxis(values, 0, -2)
        *slices, rows, cols = box
        planes = values.reshape(
            -1, rows.stop - rows.start, cols.stop - cols.start, len(self.layout.names)
        )
        for page, plane in enumerate(planes, slices[0].start if slices else 0):
            for y, x in itertools.product(overlaps(rows, self.side), overlaps(cols, self.side)):
                at = self.offsets[page][y.tile * self.across + x.tile]
                self._write_tile(at, y.in_tile, x.in_tile, plane[y.in_span, x.in_span])

    def _write_tile(self, at: int, rows: slice, cols: slice, values: Array) -> None:
        lines = np.empty((len(values), self.side, values.shape[2]), values.dtype)
        at += rows.start * lines[0].nbytes
        if values.shape[1] < self.side:  # Another box has the rest of these rows.
            self.file.seek(at)
            self.file.readinto(lines.reshape(-1).view(np.uint8).data)  # type: ignore[attr-defined]
        lines[:, cols] = values
        _write(self.file, at, lines)
