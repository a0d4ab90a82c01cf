"""scikit-image's ``gabor``."""

import cmath
import functools
import math
from typing import Any

import numpy as np
import skimage.filters

from fastlbp._kernels.compat.gabor_skimage import Filter, write_responses
from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.pool import run_each
from fastlbp._runtime.scratch import shaped_scratch
from fastlbp.compat.patching import unpatched
from fastlbp.features.filters.strips import Padding, filter_tile, padded_strips
from fastlbp.parts.gray import require_finite
from fastlbp.parts.scene import Scene
from fastlbp.parts.tiler import Tile, cut_tiles

# SciPy's name for each way to pad, and NumPy's.
_PADDINGS = {
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "mirror": "reflect",
    "nearest": "edge",
    "wrap": "wrap",
    "grid-wrap": "wrap",
    "constant": "constant",
    "grid-constant": "constant",
}


def gabor(
    image: Array,
    frequency: float,
    theta: float = 0,
    bandwidth: float = 1,
    sigma_x: float | None = None,
    sigma_y: float | None = None,
    n_stds: float = 3,
    offset: float = 0,
    mode: str = "reflect",
    cval: float = 0,
) -> tuple[Array, Array]:
    """Stand in for ``skimage.filters.gabor``, within 1e-6 of the largest value.

    The arguments are the original's. As there, the responses to an integer image have its dtype,
    so they lose their fractions and wrap around.

    Returns
    -------
    real, imag : arrays of shape (H, W)

    Examples
    --------
    >>> from fastlbp.compat.skimage import gabor
    >>> stripes = np.tile([1.0, 0, -1, 0], (20, 10))
    >>> real, imag = gabor(stripes, 0.25)
    >>> np.hypot(real, imag)[10, 20].round(2)
    np.float64(0.5)
    """
    shape = frequency, theta, bandwidth, sigma_x, sigma_y, n_stds
    try:
        gray = _as_gray(image)
        return _convolve(gray, image.dtype, _filter(image.dtype, offset, *shape), mode, float(cval))
    except (KeyError, TypeError, ValueError):
        pass  # The original knows its own errors, and how NaN spreads.
    real, imag = unpatched(skimage.filters.gabor)(image, *shape, offset, mode, cval)
    return real, imag


def _as_gray(image: Any) -> Array:
    is_plain = isinstance(image, np.ndarray) and not np.ma.isMaskedArray(image)
    if not (is_plain and image.ndim == 2 and image.size and image.dtype.kind in "uif"):
        raise TypeError("this is no grey image")
    gray = plain(np.asarray(image))
    require_finite(gray)
    return gray


def _convolve(
    gray: Array, dtype: np.dtype, wave: Filter, mode: str, outside: float
) -> tuple[Array, Array]:
    if not math.isfinite(outside):
        raise ValueError("the padding is not finite")
    is_float = dtype.kind == "f"
    real, imag = (np.empty(gray.shape, gray.dtype if is_float else dtype.name) for _ in range(2))
    padding = Padding(len(wave.weights) // 2, wave.weights.shape[1] // 2, _PADDINGS[mode], outside)

    def respond(tile: Tile) -> None:
        rows, cols = tile.own
        strips, lines = padded_strips(gray[None], tile.own, padding)
        sums = shaped_scratch("gabor sums", lines.shape, np.float64)
        out = real[rows], imag[rows]
        write_responses(strips[0], wave, lines, sums, (cols.start, cols.stop), not is_float, out)

    size = filter_tile(gray.shape, min(max(gray.size // 4, 2**13), 2**16))
    run_each(respond, cut_tiles(Scene(gray), size))
    return real, imag


@functools.lru_cache(64, typed=True)
def _filter(dtype: np.dtype, offset: float, *shape: Any) -> Filter:
    weights, phase = skimage.filters.gabor_kernel(*shape), cmath.rect(1, offset)
    if not cmath.isfinite(weights.sum() * phase):
        raise ValueError("the filter is not finite")
    leak = 0j
    if dtype.char in "ef":
        arguments = *shape, offset, np.complex64
        rounded = skimage.filters.gabor_kernel(*arguments)
        leak = complex((rounded - weights * phase).sum())
    down, across = _separated(weights)
    return Filter(weights, down, across, phase, leak)


def _separated(weights: Array) -> list[Array]:
    """Return the taps down and across, or none if an oblique envelope ties the axes together."""
    row, col = weights.shape[0] // 2, weights.shape[1] // 2
    peak = weights[row, col].real
    down, across = weights[:, col] / peak, weights[row]
    if abs(np.outer(down, across) - weights).max() > 1e-14 * abs(peak):
        return [np.empty((0, 2))] * 2
    halves = down[row:], across[col:]
    taps = [np.stack([half.real, half.imag], axis=1) for half in halves]
    # The sine of a half turn is only nearly 0, and SciPy passes over such weights.
    return [np.where(abs(each) > 1e-15 * abs(each[0, 0]), each, 0) for each in taps]
