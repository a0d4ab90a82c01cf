"""Putting DICOM slices in the order of their positions."""

import numpy as np

from fastlbp._runtime.arrays import Array

_STEPS_OF_SLACK = 0.1


def slice_order(origins: Array, normal: Array) -> tuple[Array, Array]:
    """Return the order of evenly spaced slices along their normal, and the step between two."""
    heights = origins @ normal
    order = np.argsort(heights, kind="stable")
    if len(order) == 1:
        return order, np.full(3, np.nan)
    gaps = np.diff(heights[order])
    if gaps.min() <= _STEPS_OF_SLACK**2 * gaps.max():
        raise ValueError(
            "several slices lie at one position, as phases or echoes do, so they are not one volume"
        )
    step = (origins[order[-1]] - origins[order[0]]) / len(gaps)
    if abs(np.diff(origins[order], axis=0) - step).max() > _STEPS_OF_SLACK * np.linalg.norm(step):
        raise ValueError(
            f"the slices are not evenly spaced: they lie from {gaps.min():g} to {gaps.max():g} mm "
            "apart, so some may be missing"
        )
    return order, step
