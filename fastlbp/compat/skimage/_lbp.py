"""scikit-image's ``local_binary_pattern``, bit for bit."""

import functools
import importlib
import inspect
import itertools
import math
import platform
import sys
import warnings
from typing import Any

import numpy as np

from fastlbp._kernels.compat.lbp_skimage import (
    BLOCK_COLS,
    Points,
    Tile,
    skimage_codes,
    skimage_variances,
)
from fastlbp._kernels.lbp.mappings import look_up
from fastlbp._runtime.arrays import NATIVE_DTYPES, Array, plain
from fastlbp._runtime.pool import balanced_step, even_step, run_ranges
from fastlbp._runtime.scratch import scratch, shaped_scratch
from fastlbp.compat.patching import unpatched
from fastlbp.features.lbp.mappings import Mapping, find_mapping, smallest_rotations
from fastlbp.features.lbp.patterns import MAX_POINTS, MAX_RADIUS

_ORIGINAL = "skimage.feature.texture"
_MAPPINGS = {"default": None, "ror": None, "uniform": "riu2", "nri_uniform": "u2", "var": None}
# Past these, the original overflows a 32-bit code or an 8-bit position and returns nonsense.
_MOST_POINTS = {"default": 31, "ror": 31, "nri_uniform": 128}
_TILE_ROWS, _TILE_COLS = 32, 256


def local_binary_pattern(image: Array, P: int, R: float, method: str = "default") -> Array:
    """Stand in for ``skimage.feature.local_binary_pattern``, with the very same values.

    Where the installed scikit-image rounds in another way, as on Apple silicon, it computes them.

    Parameters
    ----------
    image : array of shape (H, W)
        Pixels outside it are 0.
    P : int
        The number of points. Where the original's codes overflow, this raises ``ValueError``.
    R : float
        The circle's radius.
    method : {"default", "ror", "uniform", "nri_uniform", "var"}
        As in the original.

    Returns
    -------
    float64 array of shape (H, W)

    Examples
    --------
    >>> from fastlbp.compat.skimage import local_binary_pattern
    >>> local_binary_pattern(np.array([[1, 2], [3, 4]], np.uint8), 4, 1)
    array([[9., 8.],
           [1., 0.]])
    """
    if np.size(image) == 0:
        raise ValueError("The parameter `image` cannot be an empty array")
    if np.ndim(image) != 2:
        raise ValueError("The parameter `image` must be a 2-dimensional array")
    pixels = plain(np.asarray(image, image.dtype if image.dtype in NATIVE_DTYPES else np.float64))
    method = method.lower()
    points, radius = _checked_circle(P, R, method)
    # scikit-image's wheels for x86-64 fuse nothing, which spares its import where it is unused.
    is_trusted = platform.machine() in ("x86_64", "AMD64") and _ORIGINAL not in sys.modules
    if not (is_trusted or _rounds_as_we_do(pixels.dtype, "var" if method == "var" else "default")):
        return np.asarray(unpatched(_installed())(image, points, radius, method))
    if np.issubdtype(image.dtype, np.floating):
        # Programs filter this warning by its text, so it opens as the original's does.
        warnings.warn(
            "Applying `local_binary_pattern` to floating-point images may give unexpected results "
            "when small numerical differences between adjacent pixels are present. It is "
            "recommended to use this function with images of integer dtype.",
            stacklevel=2,
        )
    if points == 0:
        return np.full(pixels.shape, np.nan if method == "var" else 0.0)
    return _values(pixels, points, radius, method)


def _installed() -> Any:
    return importlib.import_module(_ORIGINAL).local_binary_pattern


@functools.cache
def _rounds_as_we_do(dtype: np.dtype[Any], method: str) -> bool:
    """Try a diagonal ramp, whose ties fall otherwise if its compiler fused multiply-adds."""
    ties = 5 * np.indices((24, 24), np.uint8).sum(axis=0, dtype=np.uint8)
    ours = _values(plain(ties.astype(dtype)), 16, 1.5, method)
    return np.array_equal(ours, inspect.unwrap(_installed())(ties, 16, 1.5, method), equal_nan=True)


def _values(pixels: Array, points: int, radius: float, method: str) -> Array:
    rows, cols = pixels.shape
    circle = _circle(points, radius, max(rows, cols))
    reach = circle.reach
    if reach > MAX_RADIUS:
        raise NotImplementedError(f"R must be at most {MAX_RADIUS}, not {radius}")
    mapping = find_mapping(_MAPPINGS[method], 1 if method == "var" else points)
    out = np.empty((rows, cols))
    wide = -(-even_step(cols, max(_TILE_COLS, 2 * reach)) // BLOCK_COLS) * BLOCK_COLS
    # An odd number of cache lines a row, so that a column spreads over the cache's sets.
    pitch = (-(-(min(wide, cols) + 2 * reach) // 8) | 1) * 8

    def fill(start: int, stop: int) -> None:
        tall = even_step(stop - start, max(_TILE_ROWS, reach))
        strip = scratch("lbp strip", (tall + 2 * reach) * pitch + 2 * BLOCK_COLS, np.float64)
        work = scratch("lbp work", tall * BLOCK_COLS, np.float64)
        # The first centre starts a cache line.
        space = wide, pitch, strip[-reach % 8 :], np.empty((points, tall, 2)), work
        job, band = (pixels, start, stop - start, circle), out[start:stop].ravel()
        if method == "var":
            sums = shaped_scratch("lbp sums", (1, tall, BLOCK_COLS), np.float64)
            skimage_variances(*job, Tile(*space, sums), band)
        else:
            planes = mapping.planes_for(band.size)
            codes = shaped_scratch("lbp codes", (mapping.planes, tall, BLOCK_COLS), np.uint8)
            skimage_codes(*job, Tile(*space, codes), planes)
            _write_labels(planes, mapping, method, band)

    least, most = 400_000 // (points * cols), max(2**18 // cols, _TILE_ROWS, reach)
    run_ranges(fill, rows, balanced_step(rows, least, most))
    return out


def _checked_circle(points: Any, radius: Any, method: str) -> tuple[int, float]:
    if method not in _MAPPINGS:
        raise KeyError(method)
    if isinstance(points, str | bytes):
        raise TypeError(f"P must be a whole number, not {points!r}")
    points = int(points)
    if not math.isfinite(radius):
        raise NotImplementedError(f"R must be finite, not {radius}")
    if points < 0:
        raise ValueError(f"P must not be negative, not {points}")
    if points > _MOST_POINTS.get(method, points):
        raise ValueError(
            f"method={method!r} overflows above {_MOST_POINTS[method]} points: for P={points} use "
            "method='uniform', or fastlbp.lbp_codes"
        )
    if points > MAX_POINTS:
        raise NotImplementedError(f"P must be at most {MAX_POINTS}, not {points}")
    return points, float(radius)


@functools.lru_cache(64)
def _circle(points: int, radius: float, size: int) -> Points:
    """Place the points as the original does. Past ``size``, all is zeros."""
    angles = 2 * np.pi * np.arange(points) / points
    offsets = np.stack([-radius * np.sin(angles), radius * np.cos(angles)], axis=1)
    offsets = offsets.clip(-size, size).round(5)
    return Points(math.ceil(abs(offsets).max()), offsets)


def _write_labels(planes: Array, mapping: Mapping, method: str, out: Array) -> None:
    if method == "ror":
        out[:] = smallest_rotations(planes, mapping.points, out.size)
        return
    labels = planes[: out.size]
    if not mapping.keeps_bytes:
        mapping.label(planes, labels := np.empty(out.size, mapping.dtype))
    if method == "nri_uniform":
        look_up(labels, _renumbered_u2(mapping.points), out)
    else:
        out[:] = labels


@functools.cache
def _renumbered_u2(points: int) -> Array:
    """Give each ``u2`` label the original's: by number of ones, then by clockwise rotation."""
    runs = {}
    for ones, turn in itertools.product(range(1, points), range(points)):
        run = 2**ones - 1
        rotated = (run >> turn | run << points - turn) % 2**points  # Low bits wrap to the top.
        runs[rotated] = 1 + (ones - 1) * points + turn
    return np.array(
        [0, *(runs[code] for code in sorted(runs)), len(runs) + 1, len(runs) + 2], float
    )
