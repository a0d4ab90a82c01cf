"""Colour moments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def color_moments(image: NDArray[Any], *, mask: NDArray[Any] | None = None) -> NDArray[np.float64]:
    """Return the means of R, G and B, then their population standard deviations."""
    rgb = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))
    pixels = rgb.reshape(-1, 3) if mask is None else rgb[mask != 0]
    bands = np.array(pixels.T, np.float64, order="C")
    return np.concatenate([bands.mean(axis=1), bands.std(axis=1)])
