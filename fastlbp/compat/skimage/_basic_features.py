"""scikit-image's ``multiscale_basic_features``."""

import contextlib
import itertools
from typing import Any

import numpy as np
import skimage.feature
import skimage.util

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import balanced_step, get_num_threads, limit_threads, run_ranges
from fastlbp.compat.patching import unpatched
from fastlbp.features.filters.filter_bank import BLOCK, FilterBank


def multiscale_basic_features(
    image: Array,
    intensity: bool = True,
    edges: bool = True,
    texture: bool = True,
    sigma_min: float = 0.5,
    sigma_max: float = 16,
    num_sigma: int | None = None,
    workers: int | None = None,
    *,
    channel_axis: int | None = None,
) -> Array:
    """Stand in for ``skimage.feature.multiscale_basic_features``, within 1e-6 of the largest pixel.

    The arguments are the original's. As there, integers are first scaled to at most 1.

    Returns
    -------
    float32 array of shape (H, W, features)

    Examples
    --------
    >>> from fastlbp.compat.skimage import multiscale_basic_features
    >>> multiscale_basic_features(np.ones((20, 30, 3)), sigma_min=1, channel_axis=-1).shape
    (20, 30, 60)
    """
    wanted, sigmas = (intensity, edges, texture), (sigma_min, sigma_max, num_sigma)
    # The original knows its own errors, volumes, and how NaN spreads.
    with contextlib.suppress(ArithmeticError, TypeError, ValueError):
        filters = itertools.compress(("smooth", "edges", "hessian"), wanted)
        bank = FilterBank(filters, _scales(*sigmas), single=True)
        threads = get_num_threads()
        if workers is not None:
            threads = min(threads, whole_number("workers", workers, 1))
        with limit_threads(threads):
            return _maps(bank, _planes(image, channel_axis))
    original = unpatched(skimage.feature.multiscale_basic_features)
    return original(image, *wanted, *sigmas, workers, channel_axis=channel_axis)


def _scales(least: float, most: float, count: int | None) -> Array:
    first, last = np.log2(least), np.log2(most)
    return np.logspace(first, last, int(last - first + 1) if count is None else count, base=2)


def _planes(image: Any, channel_axis: int | None) -> Array:
    if not isinstance(image, np.ndarray) or np.ma.isMaskedArray(image):
        raise TypeError("this is no plain array")
    planes = image[None] if channel_axis is None else np.moveaxis(image, channel_axis, 0)
    if planes.ndim != 3 or not planes.size or min(planes.shape[1:]) < 2:
        raise ValueError("these are no images with two rows and two columns")
    return skimage.util.img_as_float32(planes)


def _maps(bank: FilterBank, planes: Array) -> Array:
    bands, height, width = planes.shape
    maps = np.empty((height, width, bands, len(bank.columns)), np.float32)

    def fill(top: int, bottom: int) -> None:
        for band, plane in enumerate(planes):
            bank.fill(plane, np.s_[top:bottom, :], maps[top:bottom, :, band])

    run_ranges(fill, height, balanced_step(height, 2**13 // (bands * width) + 1, BLOCK[0]))
    return maps.reshape(height, width, -1)
