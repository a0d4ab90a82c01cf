"""What ``out=`` takes: an array of the result's shape, or a file to write."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlbp.io.map_files import MapLayout, writing_map
from fastlbp.io.sources import is_path
from fastlbp.parts.layers import Layers
from fastlbp.parts.lazy import LazyArray
from fastlbp.parts.partitions import Grid, Windows
from fastlbp.parts.scene import Shape


@contextlib.contextmanager
def open_output(
    out: Any, shape: Shape, dtype: np.dtype[Any], names: list[str], layers: Layers,
    partition: Grid | Windows,
) -> Iterator[Any]:  # fmt: skip
    """Yield something that takes slices. A file is in its place only if the block succeeds."""
    if is_path(out):
        grid = partition.first_centre, partition.pitch
        axes = layers.ndim, layers.channels.are_several
        layout = MapLayout(shape, dtype, *axes, names, layers.picture.place, *grid)
        with writing_map(out, layout, filter(None, layers.files)) as file:
            yield file
        return
    if not (hasattr(out, "shape") and hasattr(out, "__setitem__")):
        raise TypeError(
            f"out must be an array, or the path of a .tif or .npy file, not {out!r:.60}"
        )
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result {shape}")
    if not np.can_cast(dtype, out.dtype, "same_kind" if dtype.kind == "f" else "safe"):
        raise TypeError(f"out holds {out.dtype}, but the result is {dtype}")
    inputs = layers.picture.pixels, layers.mask
    if any(_are_one(out, each.source if isinstance(each, LazyArray) else each) for each in inputs):
        raise ValueError("out is one of the inputs, which would change while it is read")
    yield out


def _are_one(out: Any, source: Any) -> bool:
    are_arrays = isinstance(out, np.ndarray) and isinstance(source, np.ndarray)
    return np.shares_memory(out, source) if are_arrays else out is source
