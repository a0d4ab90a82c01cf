"""What ``out=`` takes: an array of the result's shape, or a file to write."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import in_background
from fastlbp.io.map_files import MapLayout, writing_map
from fastlbp.io.sources import is_path
from fastlbp.parts.layers import Layers
from fastlbp.parts.lazy import one_at_a_time
from fastlbp.parts.partitions import Grid, Windows
from fastlbp.parts.scene import Box, Shape


@contextlib.contextmanager
def open_output(
    out: Any, shape: Shape, dtype: np.dtype[Any], names: list[str], layers: Layers,
    partition: Grid | Windows,
) -> Iterator[Any]:  # fmt: skip
    """Yield something that takes slices. A file is in its place only if the block succeeds."""
    inputs = [getattr(each, "source", each) for each in (layers.picture.pixels, layers.mask)]
    if is_path(out):
        grid = partition.first_centre, partition.pitch
        axes = layers.ndim, layers.channels.are_several
        layout = MapLayout(shape, dtype, *axes, names, layers.picture.place, *grid)
        files = filter(None, [*layers.files, *map(_mapped_file, inputs)])
        with writing_map(out, layout, files) as file, in_background() as submit:
            yield (behind := _WrittenBehind(file, submit))
            behind.wait()
        return
    if not (hasattr(out, "shape") and hasattr(out, "__setitem__")):
        raise TypeError(
            f"out must be an array, or the path of a .tif or .npy file, not {out!r:.60}"
        )
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result {shape}")
    if not np.can_cast(dtype, out.dtype, "same_kind" if dtype.kind == "f" else "safe"):
        raise TypeError(f"out holds {out.dtype}, but the result is {dtype}")
    if any(_are_one(out, each) for each in inputs):
        raise ValueError("out is one of the inputs, which would change while it is read")
    yield _Guarded(out)


class _WrittenBehind:
    """Writes each box to a file while the next is measured."""

    def __init__(self, file: Any, submit: Any) -> None:
        self.file, self.submit, self.chunks = file, submit, getattr(file, "chunks", None)
        self.last: Future[None] | None = None

    def __setitem__(self, box: Box, values: Array) -> None:
        self.wait()
        self.last = self.submit(self.file.__setitem__, box, values)

    def wait(self) -> None:
        if self.last:
            self.last.result()


class _Guarded:
    """Another thread may be reading the picture, through the library that holds this array."""

    def __init__(self, array: Any) -> None:
        self.array, self.chunks = array, getattr(array, "chunks", None)

    def __setitem__(self, box: Box, values: Array) -> None:
        with one_at_a_time:
            self.array[box] = values


def _mapped_file(array: Any) -> Any:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return array.filename if isinstance(array, np.memmap) else None


def _are_one(out: Any, source: Any) -> bool:
    if isinstance(out, np.ndarray) and isinstance(source, np.ndarray):
        return np.shares_memory(out, source) or (_mapped_file(out) or 0) == _mapped_file(source)
    # HDF5 and Zarr give a new object each time that an array is opened.
    if type(out) is type(source) and hasattr(out, "store_path"):
        return str(out.store_path) == str(source.store_path)
    return out is source or getattr(out, "id", 0) == getattr(source, "id", None)
