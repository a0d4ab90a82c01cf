"""The edge of a fundus photograph's lit field, and the mask inside it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def ray_reach(is_lit: NDArray[Any], origin: NDArray[Any], ray: NDArray[Any], steps: int) -> float:
    """Return the share of a (down, right) ray at which lit steps last most outnumber the others.

    Five halvings of the next step refine it.
    """

    def lit_at(step: float) -> bool:
        place = (origin + step * (ray / steps)).astype(int)
        return bool(is_lit[tuple(np.clip(place, 0, np.subtract(is_lit.shape, 1)))])

    leads = np.cumsum([0, *(1 if lit_at(step) else -1 for step in range(1, steps + 1))])
    reach = float(np.flatnonzero(leads == leads.max())[-1])
    for halving in range(1, 6):
        if lit_at(reach + 0.5**halving):
            reach += 0.5**halving
    return min(reach / steps, 1.0)


def span_mask(spans: NDArray[Any], cols: int) -> NDArray[Any]:
    """Return True from each row's start up to its stop."""
    return (spans[:, :1] <= np.arange(cols)) & (np.arange(cols) < spans[:, 1:])
