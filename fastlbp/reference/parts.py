"""The parts of an image: cells, a grid, windows and regions."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = tuple[slice, ...]


def boxes(
    shape: tuple[int, ...],
    *,
    cell: int | None = None,
    grid: tuple[int, ...] | None = None,
    window: int | tuple[int, ...] | None = None,
    step: int = 1,
) -> tuple[list[Box], tuple[int, ...]]:
    """Return each part's box, and the shape in which the parts stand."""
    if cell:
        axes = [[slice(k * cell, (k + 1) * cell) for k in range(size // cell)] for size in shape]
    elif grid:
        axes = [
            [slice(k * size // n, (k + 1) * size // n) for k in range(n)]
            for size, n in zip(shape, grid, strict=True)
        ]
    elif window:
        halves = np.broadcast_to(window, len(shape)) // 2
        axes = [
            [slice(max(centre - half, 0), centre + half + 1) for centre in range(0, size, step)]
            for size, half in zip(shape, halves, strict=True)
        ]
    else:
        return [(slice(None),) * len(shape)], ()
    return list(itertools.product(*axes)), tuple(map(len, axes))


def describe_parts(
    function: Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]],
    image: NDArray[Any],
    inside: NDArray[np.bool_],
    regions: NDArray[Any] | None = None,
    **parts: Any,
) -> NDArray[Any]:
    """Apply ``function(crop, mask)`` to each part alone. A region's crop is its bounding box."""
    if regions is None:
        each, shape = boxes(inside.shape, **parts)
        return np.reshape([function(image[box], inside[box]) for box in each], (*shape, -1))
    rows = []
    for label in range(1, int(regions.max()) + 1):
        places = np.nonzero(regions == label)
        box = tuple(slice(at.min(), at.max() + 1) if at.size else slice(0) for at in places)
        rows.append(function(image[box], (inside & (regions == label))[box]))
    return np.array(rows)


def count_codes(
    labels: NDArray[Any],
    bins: int,
    reach: int,
    *,
    mask: NDArray[Any] | None = None,
    regions: NDArray[Any] | None = None,
    normalize: bool = True,
    **parts: Any,
) -> NDArray[Any]:
    """Count the labels of the pixels that have ``reach`` pixels on every side.

    A code lies in the cell or window that holds its centre, and in a mask or a region only if its
    whole square does.
    """
    placed = np.pad(labels.astype(np.int64), reach)
    inside = np.ones(placed.shape, bool) if mask is None else mask != 0
    each, shape = boxes(placed.shape, **parts)
    masks = [inside]
    if regions is not None:
        masks = [inside & (regions == label) for label in range(1, int(regions.max()) + 1)]
        shape = (len(masks),)
    counts = []
    for each_mask in masks:
        squares = np.lib.stride_tricks.sliding_window_view(each_mask, (2 * reach + 1,) * 2)
        valid = np.pad(squares.all(axis=(2, 3)), reach)
        counts += [np.bincount(placed[box][valid[box]], minlength=bins) for box in each]
    table = np.array(counts, np.int64).reshape(*shape, bins)
    if normalize:
        table = table / np.maximum(table.sum(axis=-1, keepdims=True), 1)
    return table.astype(np.float32) if parts.get("window") else table
