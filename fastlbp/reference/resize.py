"""Resizing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def resize(image: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """Blend rows, then columns, in float32 (float64 for float64), and round integers half up."""
    values: NDArray[Any] = image.astype(np.float64 if image.dtype == np.float64 else np.float32)
    values = _blend_rows(_blend_rows(values, shape[0]).swapaxes(0, 1), shape[1]).swapaxes(0, 1)
    return (values if image.dtype.kind == "f" else np.floor(values + 0.5)).astype(image.dtype)


def _blend_rows(values: NDArray[Any], new: int) -> NDArray[Any]:
    """Weigh by a triangle that reaches one old or one new pixel, whichever is the wider.

    Summing differences from the first pixel keeps a flat area exactly flat.
    """
    old = len(values)
    rows = []
    for row in range(new):
        heights = 2 * max(old, new) - np.abs((2 * np.arange(old) + 1) * new - (2 * row + 1) * old)
        near = values[heights > 0]
        weights = (heights[heights > 0] / heights[heights > 0].sum()).astype(values.dtype)
        blend = near[0]
        for other, weight in zip(near[1:], weights[1:], strict=True):
            blend = blend + (other - near[0]) * weight
        rows.append(blend)
    return np.stack(rows)
