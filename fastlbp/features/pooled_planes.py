"""Moments of planes of values over parts: what Gabor energies, colours and intensities share."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastlbp._kernels.counting.moments import (
    PLANES,
    Layout,
    Line,
    Planes,
    Slices,
    finish_regions,
    pool_regions,
    pool_windows,
)
from fastlbp._runtime.arrays import Array, flat_view
from fastlbp._runtime.pool import stream
from fastlbp._runtime.scratch import scratch
from fastlbp.parts.partitions import Windows
from fastlbp.parts.regions import Regions
from fastlbp.parts.tiler import Tile

_LARGEST_RAISED = 1e300


def new_planes(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Return this thread's flat room for values with the planes last, and a view in their shape."""
    size = math.prod(shape)
    flat = scratch("planes", size + PLANES, np.float64)[: size + PLANES]
    flat[size:] = 0
    return flat, flat[:size].reshape(shape)


def planes_of(pixels: Array, inside: Array | None, power: int) -> Array:
    """Return pixels as ``pool_in_windows`` takes them, if they can be raised to this power."""
    flat, shaped = new_planes(pixels.shape)
    shaped[...] = pixels
    if pixels.dtype.kind == "f":
        counts = (
            True
            if inside is None
            else (inside != 0).reshape(inside.shape + (1,) * (pixels.ndim - inside.ndim))
        )
        if not abs(shaped).max(initial=0, where=counts) < _LARGEST_RAISED ** (1 / power):
            where = "" if inside is None else " inside the mask"
            raise ValueError(
                f"the image holds NaN or infinity{where}, or values too large to square"
            )
    return flat


def pooling_tile(windows: Windows, side: int) -> tuple[int, int]:
    """Return a ``window_tile`` of about so many pixels a side, or more if the halo is wide."""
    count = max(side, 8 * max(windows.radii)) // windows.step + 1
    return count * count, count


def pool_in_windows(
    values: Array, inside: Array | None, windows: Windows, out: Array, centre: bool
) -> None:
    """Fill (*windows.shape, planes, statistics): 2 are the mean and the deviation, and 5 all.

    Without ``centre`` it is twice as fast, but gives only those two, and a deviation only to 1e-7
    of the mean unless the values are small integers.
    """
    down, across = (
        Line(size, radius, centres.start, centres.step, len(centres), origin)
        for radius, centres, size, origin in list(zip(*windows, strict=True))[-2:]
    )
    rows = min(2 * down.radius // down.step + 1, down.windows)
    count = 4 * max(down.radius, across.radius) + 4 + rows * (across.size | 1)
    pools = scratch("pools", 3 * PLANES * count, np.float64)
    centred = scratch("centred pools", 3 * PLANES * count, np.float64) if centre else None
    mask, planes, area = (
        None if inside is None else inside.ravel(),
        out.shape[-2],
        down.size * across.size,
    )
    pages: Any = [(None, out)]
    if len(windows.extent) == 3:
        pages = zip(
            [Slices(a, b, area) for a, b in (area * windows.spans[0].T).tolist()], out, strict=True
        )
    for (slices, page), first in itertools.product(pages, range(0, planes, PLANES)):
        flat, strides = flat_view(page[:, :, first:])
        layout = Layout._make((*strides, planes - first, out.shape[-1]))
        some = Planes(values[first:], planes)
        pool_windows(some, mask, slices, down, across, pools, centred, flat, layout)


def pool_in_regions(
    planes_of: Callable[[Tile], list[Array]], shape: tuple[int, int], tiles: list[Tile],
    regions: Regions, mask: Array | None,
) -> Array:  # fmt: skip
    """Return (regions, sets, planes, 2) means and deviations, given a tile's sets of planes."""

    def values_of(tile: Tile) -> tuple[list[Array], Array] | None:
        owners = regions.numbers(tile.own) * (True if mask is None else mask[tile.own] != 0)
        return (planes_of(tile), owners.astype(np.int32).ravel()) if owners.any() else None

    (sets, planes), count = shape, len(regions.ids)
    pools = np.zeros((2, sets, 3 * count * -(-planes // PLANES) * PLANES))
    # The threads filter, and this one adds in order, so that no sum depends on their number.
    for values, owners in filter(None, stream(values_of, tiles)):
        for k, each in enumerate(values):
            pool_regions(each, planes, owners, *pools[:, k])
    finish_regions(*pools.reshape(2, -1), out := np.empty(pools.size // 3))
    return out.reshape(sets, count, -1, 2)[:, :, :planes].swapaxes(0, 1)
