"""Where a picture lies in space, and whether another lies on it."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array

PATIENT, EARTH = "the patient", "the Earth"

# Headers round their geometry, and programs that draw masks round it again.
_PIXELS_OF_SLACK = 0.1
_COSINES_OF_SLACK = 0.01


class Place(NamedTuple):
    """What a source states of its position. NaN stands for what it leaves unsaid."""

    affine: Array  # (3, 4), from a pixel's centre (col, row, slice, 1) to x, y and z
    space: str = PATIENT  # in DICOM's directions
    system: int | None = None  # the EPSG code of a map's coordinates
    tags: Any = None  # a GeoTIFF's own, by their codes, to hand on to its maps


def place_of(steps: Any, origin: Any) -> Place:
    """Return the place with these steps to the next column, row and slice, as far as given."""
    affine, steps = np.full((3, 4), np.nan), np.asarray(steps, float)[:3, :3]
    affine[: steps.shape[1], : len(steps)] = steps.T
    affine[: min(len(origin), 3), 3] = origin[:3]
    return Place(affine)


def disagreement(one: Place | None, other: Place | None, shape: tuple[int, ...]) -> str | None:
    """Say in what two pictures of this shape differ, if both state it."""
    if one is None or other is None or one.space != other.space:
        return None
    if one.system and other.system and one.system != other.system:
        return f"coordinate system, EPSG:{other.system} against EPSG:{one.system}"
    # An axis of one pixel leads nowhere, so its step does not matter.
    axes = [axis for axis, length in enumerate(shape[::-1]) if length > 1]
    steps, other_steps = one.affine[:, axes], other.affine[:, axes]
    spacing, other_spacing = (np.sqrt(np.nansum(each**2, axis=0)) for each in (steps, other_steps))
    with np.errstate(invalid="ignore"):
        if (abs(steps / spacing - other_steps / other_spacing) > _COSINES_OF_SLACK).any():
            return "orientation"
    corners = list(itertools.product(*[(0, shape[::-1][axis] - 1) for axis in axes], [1]))
    gaps = corners @ np.nan_to_num(one.affine - other.affine)[:, [*axes, 3]].T
    slack = _PIXELS_OF_SLACK * spacing[spacing > 0].min(initial=np.inf)
    kind = "pixel" if len(shape) == 2 else "voxel"
    return f"origin or {kind} size" if (abs(gaps) > slack).any() else None
