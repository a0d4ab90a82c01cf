"""Where a photograph's lit field ends. Stored models depend on these values.

Pixel (r, c) covers r to r + 1 and c to c + 1. Only a few thousand pixels are read, and only
their differences from the surround count, so neither the size nor the range of values matters.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from fastlbp._kernels.image.field import (
    bounds_of,
    curved_points,
    fit_ellipse,
    lit_center,
    measure_contrast,
    trace_rays,
)
from fastlbp._runtime.arrays import Array

_GRID = 32  # samples along each side of the frame
_CORNER = 5  # samples along each side of a corner's patch
_ANGLES = (np.arange(128) + 0.5) * (2 * np.pi / 128)
# Rounded, so that the last bit of a platform's sine decides nothing.
_DIRECTIONS = np.array([np.sin(_ANGLES), np.cos(_ANGLES)]).round(9)
_HALF_TURN = np.linspace(0, np.pi, 129)
_ARC_DOWN, _ARC_ACROSS = -np.cos(_HALF_TURN).round(9), np.sin(_HALF_TURN).round(9)

_LIT = 0.12  # of the field's usual contrast: above a surround's glow, below a shaded retina
_NEAR = 0.01  # of the field's width: points so near a line are on it
_RIM = 0.005  # of the radius: the blurred edge, which is left out


class BlankImageError(ValueError):
    """Nothing in the image stands out from its surround."""


class Outline(NamedTuple):
    """A convex field: its left and right edge at rising heights, cut to a box of whole pixels."""

    box: tuple[int, int, int, int]  # top, left, rows, cols
    heights: Array
    lefts: Array
    rights: Array


def find_outline(pixels: Array) -> Outline:
    """Outline the field of plain (H, W) or (H, W, 3) pixels: the frame, if it has no surround."""
    rows, cols = pixels.shape[:2]
    points = _edge_points(pixels.reshape(rows, cols, -1))
    if points is None:
        return Outline((0, 0, rows, cols), *np.array([[0, rows], [0, 0], [cols, cols]], float))
    top, left, bottom, right = bounds = bounds_of(points)
    near = max(_NEAR * max(bottom - top, right - left), 1.0)
    if ellipse := _ellipse(points, bounds, near):
        row, col, down, across = ellipse
        top, bottom = max(top, row - down), min(bottom, row + down)
        left, right = max(left, col - across), min(right, col + across)
        half_widths = across * (1 - _RIM) * _ARC_ACROSS
        edges = row + down * (1 - _RIM) * _ARC_DOWN, col - half_widths, col + half_widths
    else:
        edges = _hull(points)
    top, rows = _whole_pixels(top, bottom, rows, near)
    left, cols = _whole_pixels(left, right, cols, near)
    return Outline((top, left, rows, cols), *edges)


def _whole_pixels(low: float, high: float, frame: int, near: float) -> tuple[int, int]:
    """Return a start and a length. A field that all but touches the frame is already cropped."""
    start = 0 if low < near else round(low)
    return start, (frame if high > frame - near else round(high)) - start


@functools.lru_cache(64)
def _probes(rows: int, cols: int) -> tuple[Array, Array]:
    """Return flat indices of four corner patches and a grid, and the grid's (2, N) positions."""
    spread = (np.arange(_GRID) + 0.5) / _GRID
    grid = np.stack(np.meshgrid(spread * rows, spread * cols, indexing="ij")).reshape(2, -1)
    # The patches keep clear of a line drawn round the frame.
    inset = (np.linspace(0.01, 0.04, _CORNER) * min(rows, cols)).astype(int)
    corners = [
        np.add.outer(down * cols, across).ravel()
        for down in (inset, rows - 1 - inset)
        for across in (inset, cols - 1 - inset)
    ]
    return np.concatenate([*corners, grid[0].astype(int) * cols + grid[1].astype(int)]), grid


def _edge_points(pixels: Array) -> Array | None:
    """Return the (2, N) points where rays from the field's middle leave it, if it has an edge."""
    rows, cols, channels = pixels.shape
    probes, grid = _probes(rows, cols)
    surround, contrast = np.empty(channels), np.empty(len(probes))
    noise = measure_contrast(pixels.reshape(-1, channels), probes, _CORNER**2, surround, contrast)
    contrast = contrast[-(_GRID**2) :]
    threshold = _threshold(np.sort(contrast), surround.tolist(), noise, pixels.dtype)
    if threshold is None:
        return None
    origin, points = lit_center(grid, contrast, threshold), np.empty(_DIRECTIONS.shape)
    long_rays = trace_rays(pixels, surround, threshold, origin, _DIRECTIONS, points)
    return points if long_rays >= 0.75 * len(_ANGLES) else None  # Scattered specks are no field.


def _threshold(ranked: Array, surround: list[float], noise: float, dtype: np.dtype) -> float | None:
    """Return the contrast above which a pixel is lit, or None if the corners are no surround.

    ``ranked`` holds the grid's contrasts with the corners' colour, in rising order.
    """
    count = len(ranked)
    strong = ranked.item(-count // 50)
    if strong <= (0 if dtype.kind == "f" else 2):
        raise BlankImageError("the image is blank: it shows no fundus")
    usual = ranked.item((int(ranked.searchsorted(strong / 8)) + count) // 2)
    threshold = max(_LIT * usual, 4 * noise)
    below = ranked.searchsorted((threshold / 2, threshold, 2 * threshold), "right")
    level, unlit, dim = (each / count for each in below.tolist())
    # A surround is one level with little just above it; shaded retina fades evenly.
    is_level = threshold < usual / 2 and unlit > 0.01 and (level > 0.7 * unlit or unlit > 0.7 * dim)
    is_dark = max(map(abs, surround)) < usual / 2
    is_gray = max(surround) - min(surround) < threshold
    return threshold if is_level and (is_dark or (is_gray and unlit < 0.8)) else None


def _ellipse(points: Array, bounds: tuple[float, ...], near: float) -> tuple[float, ...] | None:
    """Return the centre and radii of the upright ellipse that most points lie on, if any."""
    curved = np.empty(points.shape[::-1])
    count = curved_points(points, bounds, near, curved)
    if count < 12:
        return None
    top, left, bottom, right = bounds
    scale = max(bottom - top, right - left) / 2
    tolerance = 2 * max(_NEAR, 1 / scale)
    system, errors = np.empty((4, 5)), np.empty(count)
    fit_ellipse(curved[:count], tolerance, system, errors)
    a, b, c, d = system[:, -1].tolist()
    if abs(a) > 0.6 or np.count_nonzero(errors < 2 * tolerance) < 0.6 * count:
        return None
    # Completing the squares gives (1 + a) (y - y0)^2 + (1 - a) (x - x0)^2 = size.
    y0, x0 = b / (2 * (1 + a)), c / (2 * (1 - a))
    size = d + ((1 + a) * y0**2 + (1 - a) * x0**2)
    down, across = math.sqrt(size / (1 + a)), math.sqrt(size / (1 - a))
    row, col = (top + bottom) / 2 + scale * y0, (left + right) / 2 + scale * x0
    return row, col, scale * down, scale * across


def _hull(points: Array) -> tuple[Array, Array, Array]:
    """Return the heights, lefts and rights of the convex hull."""
    from scipy.spatial import ConvexHull

    points = points.round(3)
    corners = points.T[ConvexHull(points.T).vertices]
    heights = np.unique(corners[:, 0])
    (y0, x0), (y1, x1) = corners.T[..., None], np.roll(corners, 1, axis=0).T[..., None]
    is_crossed = (np.minimum(y0, y1) <= heights) & (heights <= np.maximum(y0, y1))
    crossings = x0 + (heights - y0) * (x1 - x0) / np.where(y0 == y1, 1, y1 - y0)
    crossings = np.where(is_crossed, crossings, np.nan)
    return heights, np.nanmin(crossings, axis=0), np.nanmax(crossings, axis=0)
