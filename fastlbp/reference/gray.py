"""Grey conversion."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def to_gray(image: NDArray[Any]) -> NDArray[Any]:
    """Weigh R, G and B in float64, round integers half up, and keep the dtype."""
    if image.ndim == 2:
        return image
    red, green, blue = (image[..., band].astype(np.float64) for band in range(3))
    gray = 9796 / 32768 * red + 19236 / 32768 * green + 3736 / 32768 * blue
    return (gray if image.dtype.kind == "f" else np.floor(gray + 0.5)).astype(image.dtype)
