"""Counting one pattern's labels a tile at a time, so that no code map is ever built."""

import collections
import dataclasses
import functools
import operator
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastlbp._kernels.count import COUNT_SCRATCH
from fastlbp._kernels.lbp_counts import (
    FEW_BINS,
    LANES,
    blank_labels,
    count_parts,
    count_regions,
    count_runs,
    erode,
    to_shares,
)
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import get_num_threads, limit_threads, run_each, run_ranges
from fastlbp.features.gray import gray_rows
from fastlbp.features.inputs import mask_rows
from fastlbp.features.lbp_patterns import Pattern

Tile = tuple[slice, slice]

_WIDEST_TILE = 8192
_CACHED_COUNTS = 2**16
_SPARE_COUNTS = 2**23  # What all threads' private histograms may hold together.


@dataclasses.dataclass(frozen=True)
class Parts:
    """An image's first ``height`` x ``width`` pixels, cut into ``rows`` x ``cols`` equal parts."""

    rows: int
    cols: int
    height: int
    width: int


@functools.lru_cache(32)
def _offsets(size: int, covered: int, parts: int, reach: int, stride: int) -> Array:
    """Give each valid code along an axis ``stride`` times its part's number, or -1 for none."""
    centres = np.arange(reach, size - reach)
    return np.where(centres < covered, ((centres + 1) * parts - 1) // covered * stride, -1)


def count_image(
    image: Array, pattern: Pattern, parts: Parts | None, mask: Array | None, normalize: bool
) -> Array:
    """Return a histogram for each part, or one for the whole: (parts, bins)."""
    bins, reach = pattern.mapping.bins, pattern.reach
    height, width = image.shape[:2]
    rows, cols = height - 2 * reach, width - 2 * reach
    if parts is not None:
        down = _offsets(height, parts.height, parts.rows, reach, parts.cols * bins)
        across = _offsets(width, parts.width, parts.cols, reach, bins)[
            : max(parts.width - reach, 0)
        ]

    def count(tile: Tile, counts: Array) -> None:
        labels, keep = _label_tile(image, pattern, tile, mask, None)
        if parts is None:
            count_all(labels, keep, counts)
        else:
            count_parts(labels, down[tile[0]], across[tile[1]], keep, counts.ravel())

    is_cheap = parts is None and bins <= FEW_BINS
    step = pattern.band_rows(image, rows, _tile_width(image), 0.1 if is_cheap else 0.4)
    if parts is None or parts.rows == 1:
        shape = (1 if parts is None else parts.cols, bins)
        return _finish(
            count_privately(count, list(_tiles(image, 0, rows, step, cols)), shape), normalize
        )

    # A task owns whole rows of parts, so it clears, fills and divides them while they are cached.
    counts = np.empty((parts.rows * parts.cols, bins), np.int64)

    def count_rows(first: int, last: int) -> None:
        start, stop = (
            rows
            if row == parts.rows
            else min(max(row * parts.height // parts.rows - reach, 0), rows)
            for row in (first, last)
        )
        owned = counts[first * parts.cols : last * parts.cols]
        owned.fill(0)
        for tile in _tiles(image, start, stop, 2 * step, cols):
            count(tile, counts)
        _finish(owned, normalize)

    run_ranges(
        count_rows,
        parts.rows,
        min(-(-step * parts.rows // rows), _CACHED_COUNTS // (parts.cols * bins) + 1),
    )
    return counts.view(np.float64) if normalize else counts


def count_in_regions(
    image: Array, pattern: Pattern, regions: Array, n: int, mask: Array | None, normalize: bool
) -> Array:
    """Return a histogram for each region from 1 to ``n``."""
    rows, cols = (size - 2 * pattern.reach for size in image.shape[:2])

    def count(tile: Tile, counts: Array) -> None:
        count_regions(*_label_tile(image, pattern, tile, mask, regions), counts)

    tiles = _tiles(image, 0, rows, pattern.band_rows(image, rows, _tile_width(image), 1), cols)
    return _finish(count_privately(count, list(tiles), (n, pattern.mapping.bins)), normalize)


def count_stack(stack: Array, pattern: Pattern, parts: Parts, normalize: bool) -> Array:
    """Return (images, parts, bins) for small images, coded as one tall image."""
    bins, reach = pattern.mapping.bins, pattern.reach
    n, height, width = stack.shape[:3]
    counts = np.zeros((n * parts.rows * parts.cols, bins), np.int64)
    labels = pattern.valid_labels(gray_rows(stack.reshape(n * height, *stack.shape[2:])))
    cols = labels.shape[1]
    if parts == Parts(1, 1, height, width) and bins <= 256:
        _count_runs(labels, height * cols, (height - 2 * reach) * cols, counts)
    else:
        own = _offsets(height, parts.height, parts.rows, reach, parts.cols * bins)
        down = np.full((n, height), -1)
        down[:, : own.size] = np.where(
            own < 0, -1, own + np.arange(n)[:, None] * (counts.size // n)
        )
        across = _offsets(width, parts.width, parts.cols, reach, bins)[
            : max(parts.width - reach, 0)
        ]
        count_parts(labels, down.ravel(), across, None, counts.ravel())
    return _finish(counts, normalize).reshape(n, -1, bins)


def _tile_width(image: Array) -> int:
    """Narrow tiles bound memory, and read a column-major image along its columns."""
    return min(
        image.shape[1], 512 if abs(image.strides[0]) < abs(image.strides[1]) else _WIDEST_TILE
    )


def _tiles(image: Array, start: int, stop: int, step: int, cols: int) -> Iterator[Tile]:
    wide = _tile_width(image)
    for top in range(start, stop, step):
        for left in range(0, cols, wide):
            yield slice(top, min(top + step, stop)), slice(left, min(left + wide, cols))


def _label_tile(
    image: Array, pattern: Pattern, tile: Tile, mask: Array | None, regions: Array | None
) -> tuple[Array, Array | None]:
    """Return a tile's labels, and who owns each: 0 where its square leaves the mask or region."""
    rows, cols = tile
    rim = 2 * pattern.reach
    behind = slice(rows.start, rows.stop + rim), slice(cols.start, cols.stop + rim)
    pixels = image[behind]
    if mask is None and regions is None:
        return pattern.valid_labels(gray_rows(pixels)), None

    height, width = pixels.shape[:2]
    spare = np.empty(
        height * width + pattern.side + LANES, np.uint8 if regions is None else np.int32
    )
    owners = spare[: height * width].reshape(height, width)
    if regions is not None:
        owners[:] = (
            regions[behind] if mask is None else regions[behind] * (mask_rows(mask[behind]) != 0)
        )
    elif mask is not None:
        np.not_equal(mask_rows(mask[behind]), 0, out=owners.view(bool))
    gray = gray_rows(pixels, inside=mask_rows(owners) if pixels.dtype.kind == "f" else None)
    erode(spare, height - rim, width, pattern.side)
    return pattern.valid_labels(gray), owners


def count_all(labels: Array, keep: Array | None, counts: Array) -> None:
    """Add the labels, or those where ``keep`` is 1, to (1, bins) counts. It may change them."""
    if labels.itemsize > 1:
        down, across = (np.zeros(size, np.int64) for size in labels.shape)
        count_parts(labels, down, across, keep, counts.ravel())
        return
    blanked = 0 if keep is None else blank_labels(labels, keep)
    _count_runs(labels, 0, labels.size, counts)
    if blanked and counts.size == 256:
        counts[0, 255] -= blanked


def _count_runs(labels: Array, step: int, n: int, counts: Array) -> None:
    scratch, tally = np.empty(COUNT_SCRATCH, np.uint8), np.empty(256, np.int64)
    count_runs(labels.ravel(), step, n, scratch, tally, counts)


def count_privately(
    count: Callable[[Any, Array], None], tiles: list[Any], shape: tuple[int, int]
) -> Array:
    """Let each thread count into its own histograms, and add those up."""
    if len(tiles) == 1:
        count(tiles[0], counts := np.zeros(shape, np.int64))
        return counts
    private: dict[int, Array] = collections.defaultdict(lambda: np.zeros(shape, np.int64))
    with limit_threads(min(get_num_threads(), _SPARE_COUNTS // max(shape[0] * shape[1], 1) + 1)):
        run_each(lambda tile: count(tile, private[threading.get_ident()]), tiles)
    return functools.reduce(operator.iadd, private.values())


def _finish(counts: Array, normalize: bool) -> Array:
    if not normalize:
        return counts
    shares = counts.view(np.float64)
    to_shares(counts, shares)
    return shares
