"""Moments of planes of values over parts: what Gabor energies, colours and intensities share."""

import math
from collections.abc import Callable

import numpy as np

from fastlbp._kernels.counting.moments import (
    PLANES,
    Line,
    finish_regions,
    pool_regions,
    pool_windows,
)
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import stream
from fastlbp._runtime.scratch import scratch
from fastlbp.parts.partitions import Windows
from fastlbp.parts.regions import Regions
from fastlbp.parts.scene import box_shape
from fastlbp.parts.tiler import Tile

_LARGEST_RAISED = 1e300


def new_planes(shape: tuple[int, ...], is_kept: bool = False) -> tuple[Array, Array]:
    """Return flat room for values of this shape, with the planes last, and a view in that shape."""
    size = math.prod(shape)
    flat = np.empty(size + PLANES) if is_kept else scratch("planes", size + PLANES, np.float64)
    flat[size : size + PLANES] = 0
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


def pool_in_windows(values: Array, inside: Array | None, windows: Windows, out: Array) -> None:
    """Fill (*windows.shape, planes, statistics): 2 are the mean and the deviation, and 5 all."""
    down, across = (
        Line(size, radius, centres.start, centres.step, len(centres), origin)
        for radius, centres, size, origin in list(zip(*windows, strict=True))[-2:]
    )
    count = across.windows + min(2 * down.radius // down.step + 1, down.windows) * (across.size | 1)
    pools = scratch("pools", 4 * PLANES * count, np.float64)
    higher = scratch("higher pools", 2 * PLANES * count, np.float64) if out.shape[-1] > 2 else None
    mask = None if inside is None else inside.ravel()
    is_flat = len(windows.extent) == 2
    for slices, plane in zip(
        [(0, 1)] if is_flat else windows.spans[0].T.tolist(), [out] if is_flat else out, strict=True
    ):
        pool_windows(values, mask, tuple(slices), down, across, pools, higher, plane)


def pool_in_regions(
    fill: Callable[[Tile, Array], None], planes: int, tiles: list[Tile], regions: Regions,
    mask: Array | None,
) -> Array:  # fmt: skip
    """Return (regions, planes, 2) means and deviations. ``fill`` writes a tile's own planes."""

    def values_of(tile: Tile) -> tuple[Array, Array] | None:
        owners = regions.numbers(tile.own) * (True if mask is None else mask[tile.own] != 0)
        if not owners.any():
            return None
        flat, shaped = new_planes((*box_shape(tile.own), planes), is_kept=True)
        fill(tile, shaped)
        return flat, owners.astype(np.int32).ravel()

    pools = np.zeros(len(regions.ids) * -(-planes // PLANES) * 4 * PLANES)
    # The threads filter, and this one adds in order, so that no sum depends on their number.
    for values, owners in filter(None, stream(values_of, tiles)):
        pool_regions(values, planes, owners, pools)
    finish_regions(pools, out := np.empty((len(regions.ids), planes, 2)))
    return out
