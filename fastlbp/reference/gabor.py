"""Statistics of Gabor magnitudes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .gray import to_gray
from .parts import describe_parts


def gabor_filter(frequency: float, angle: float) -> NDArray[np.complex128]:
    """Return a wave under a round Gaussian one octave wide, cut off as scikit-image cuts it."""
    sigma = 1 / math.pi * math.sqrt(math.log(2) / 2) * 3 / frequency
    cos, sin = math.cos(angle), math.sin(angle)
    reach = math.ceil(max(abs(3 * sigma * cos), abs(3 * sigma * sin), 1))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2)) / (2 * math.pi * sigma**2)
    return np.asarray(envelope * np.exp(2j * math.pi * frequency * (x * cos + y * sin)))


def _squares(plane: NDArray[Any], side: int) -> NDArray[Any]:
    return sliding_window_view(np.pad(plane, side // 2, "symmetric"), (side, side))


def _filters(frequencies: Sequence[float], orientations: int) -> list[NDArray[np.complex128]]:
    angles = [k * math.pi / orientations for k in range(orientations)]
    return [gabor_filter(each, angle) for each in np.atleast_1d(frequencies) for angle in angles]


def _magnitudes(gray: NDArray[Any], weights: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(abs(np.einsum("ijkl,kl", _squares(gray, len(weights)), weights[::-1, ::-1])))


def _moments(values: NDArray[Any]) -> list[float]:
    return [values.mean(), values.std()] if values.size else [np.nan] * 2


def gabor_energies(
    image: NDArray[Any],
    *,
    frequencies: Sequence[float] = (0.1, 0.2, 0.4),
    orientations: int = 4,
    mask: NDArray[Any] | None = None,
) -> NDArray[np.float64]:
    """Return each filter's mean magnitude and deviation. The image and its mask are mirrored."""
    inside = np.ones(image.shape[:2], bool) if mask is None else mask != 0
    gray = np.where(inside, to_gray(image), 0).astype(np.float64)
    features = []
    for weights in _filters(frequencies, orientations):
        counts = _squares(inside, len(weights)).all(axis=(2, 3))
        features += _moments(_magnitudes(gray, weights)[counts])
    return np.array(features)


def pooled_gabor_energies(
    image: NDArray[Any],
    *,
    frequencies: Sequence[float] = (0.1, 0.2, 0.4),
    orientations: int = 4,
    mask: NDArray[Any] | None = None,
    **parts: Any,
) -> NDArray[np.float64]:
    """Return those moments of the whole image's responses, in each window or region."""
    gray = to_gray(image).astype(np.float64)
    inside = np.isfinite(gray) if mask is None else np.isfinite(gray) & (mask != 0)
    gray = np.where(inside, gray, gray[inside].mean())
    planes = np.dstack([_magnitudes(gray, each) for each in _filters(frequencies, orientations)])

    def pooled(crop: NDArray[Any], counts: NDArray[Any]) -> NDArray[Any]:
        return np.ravel([_moments(plane) for plane in crop[counts].T])

    return describe_parts(pooled, planes, inside, **parts)
