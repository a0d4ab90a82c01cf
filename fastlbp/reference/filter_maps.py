"""Maps of smoothed brightness, edges, curvature and structure."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .gray import to_gray

Plane = NDArray[np.float64]


def filter_maps(
    image: NDArray[Any],
    *,
    filters: Sequence[str] = ("smooth", "edges", "hessian"),
    scales: Sequence[float] = (1, 2, 4, 8),
    mask: NDArray[Any] | None = None,
) -> NDArray[np.float64]:
    """Return the filters' maps for each scale in turn, along a last axis."""
    gray = to_gray(image).astype(np.float64)
    inside = np.ones(gray.shape, bool) if mask is None else mask != 0
    gray = np.where(inside, gray, gray[inside].mean() if inside.any() else 0)
    maps = [each for scale in scales for name in filters for each in _maps(gray, name, scale)]
    return np.where(inside[..., None], np.stack(maps, axis=-1), np.nan)


def _maps(gray: Plane, name: str, scale: float) -> list[Plane]:
    smooth = _gaussian(gray, scale)
    if name == "smooth":
        return [smooth]
    if name == "edges":
        return [np.hypot(*_sobel(smooth)) / (4 * math.sqrt(2))]
    if name == "hessian":
        down, across = _gradient(smooth, 0), _gradient(smooth, 1)
        return _eigenvalues(_gradient(down, 0), _gradient(down, 1), _gradient(across, 1))
    down, across = _sobel(gray)
    products = down * down, down * across, across * across
    return _eigenvalues(*(_gaussian(product, scale) for product in products))


def _correlate(plane: Plane, down: Any, across: Any) -> Plane:
    """Weigh each pixel's neighbours along each axis. The edge's pixels go on for ever."""
    padded = np.pad(plane, len(down) // 2, "edge")
    columns = sliding_window_view(padded, len(down), axis=0) @ np.asarray(down)
    return sliding_window_view(columns, len(across), axis=1) @ np.asarray(across)


def _gaussian(plane: Plane, scale: float) -> Plane:
    radius = int(4 * scale + 0.5)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / scale) ** 2)
    return _correlate(plane, bell / bell.sum(), bell / bell.sum())


def _sobel(plane: Plane) -> tuple[Plane, Plane]:
    return _correlate(plane, (-1, 0, 1), (1, 2, 1)), _correlate(plane, (1, 2, 1), (-1, 0, 1))


def _gradient(plane: Plane, axis: int) -> Plane:
    return np.gradient(plane, axis=axis) if plane.shape[axis] > 1 else np.zeros_like(plane)


def _eigenvalues(first: Plane, mixed: Plane, second: Plane) -> list[Plane]:
    middle, gap = (first + second) / 2, np.hypot((first - second) / 2, mixed)
    return [middle + gap, middle - gap]
