"""One neighbourhood with one mapping: its options, its geometry, and the coding of a band."""

import functools
import math
from typing import Any

import numpy as np

from fastlbp._kernels.circle import LANES, circle_band
from fastlbp._kernels.lbp_square import square_band
from fastlbp._kernels.strips import VALID
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, positive_number, whole_number
from fastlbp._runtime.pool import balanced_step
from fastlbp.features.lbp_mappings import MAPPINGS, Mapping

MAX_POINTS = 1024
MAX_RADIUS = 1000
_MOST_POINTS = {None: 64, "ri": 24}
_SKIMAGE_NAMES = {"uniform": "riu2", "nri_uniform": "u2", "ror": "ri", "default": None}
_STRIP_BYTES = 16_384


class Pattern:
    """Checked options, and the tables that the kernels need for them."""

    def __init__(self, points: Any, radius: Any, mapping: Any) -> None:
        self.points = whole_number("points", points, 1, MAX_POINTS)
        self.radius = None if radius is None else positive_number("radius", radius, MAX_RADIUS)
        if radius is None and points != 8:
            raise ValueError(f"the 3x3 square has 8 points: points={points} needs a radius")
        self.mapping = Mapping(_checked_mapping(mapping, self.points), self.points)
        self.reach = math.ceil(self.radius or 1)
        self.side = 2 * self.reach + 1
        self.name = f"a circle of radius {self.radius:g}" if self.radius else "the 3x3 square"
        self._circle = _circle_tables(self.points, self.radius) if self.radius else None

    def band_rows(self, image: Array, rows: int, cols: int, extra: float = 0) -> int:
        """Choose how many of ``rows`` rows a task codes, at ``extra`` more nanoseconds a pixel."""
        size = image.itemsize
        cost = extra + (0.06 * self.points if self.radius else 0.05 * size) + 0.2 * (image.ndim - 2)
        most = int(min(2**20 / size, 2**20 / cost)) // cols
        return balanced_step(rows, int(35_000 / cost) // cols, max(most, 2 * self.side))

    def label(self, gray: Array, first: int, border: int, out: Array) -> None:
        """Fill ``out`` with the labels of the squares whose tops lie from row ``first`` on."""
        rows = len(out)
        margin = 0 if border == VALID else self.reach
        pitch = gray.shape[1] + 2 * margin
        labels = out.ravel()
        is_final = self.mapping.name is None and self.points <= 8
        planes = labels if is_final else self.mapping.new_planes(labels.size)
        if self._circle is None:
            size = (min(rows, _STRIP_BYTES // gray.itemsize // pitch + 4) + 2) * pitch + LANES
            strip, codes = np.empty(size, gray.dtype), np.empty(size, np.uint8)
            square_band(gray, first, rows, margin, border, strip, codes, planes)
        else:
            size = (min(rows, _STRIP_BYTES // pitch + 16) + 2 * self.reach) * pitch + LANES
            strip = np.empty(size, np.float64 if gray.itemsize == 8 else np.float32)
            steps = np.empty((len(self._circle[0]) + 1) * LANES, np.float32)
            codes = np.empty((self.mapping.planes, size - 2 * self.reach * pitch), np.uint8)
            circle_band(
                gray,
                first,
                rows,
                margin,
                border,
                self.reach,
                *self._circle,
                strip,
                steps,
                codes,
                planes,
            )
        if not is_final:
            self.mapping.label(planes, labels)

    def valid_labels(self, gray: Array) -> Array:
        """Return the labels of the pixels that have a whole neighbourhood."""
        rows, cols = gray.shape
        labels = np.empty((rows - 2 * self.reach, cols - 2 * self.reach), self.mapping.dtype)
        self.label(gray, 0, VALID, labels)
        return labels


_remembered = functools.lru_cache(256, typed=True)(Pattern)


def find_pattern(points: Any, radius: Any, mapping: Any) -> Pattern:
    """Return the pattern for these options, built once."""
    try:
        return _remembered(points, radius, mapping)
    except TypeError:  # An unhashable value: let the checks name it.
        pass
    return Pattern(points, radius, mapping)


def _checked_mapping(mapping: Any, points: int) -> str | None:
    if isinstance(mapping, str) and mapping in _SKIMAGE_NAMES:
        meant = _SKIMAGE_NAMES[mapping]
        other = "; for a label for each uniform code, use 'u2'" if meant == "riu2" else ""
        raise ValueError(f"scikit-image's {mapping!r} is mapping={meant!r} here{other}")
    most = _MOST_POINTS.get(one_of("mapping", mapping, MAPPINGS), MAX_POINTS)
    if points > most:
        raise ValueError(
            f"mapping={mapping!r} takes at most {most} points, not {points}: "
            "use mapping='riu2' or 'u2'"
        )
    return mapping


def _circle_tables(points: int, radius: float) -> tuple[Array, Array, Array]:
    """Return the taps, corners and weights that ``_kernels/circle.py`` describes."""
    quadrant, rest = np.divmod(4 * np.arange(points), points)
    # One table of sines serves every octant, so turns and flips give the very same weights.
    lengths = np.array([radius * math.sin(math.pi / 2 * k / points) for k in range(points + 1)])
    lengths = np.where(abs(lengths - lengths.round()) < 2**-20, lengths.round(), lengths)
    rise = np.where(quadrant % 2, points - rest, rest)
    sizes = lengths[np.stack([rise, points - rise], axis=1)][:, None]
    signs = np.array([(-1, 1), (-1, -1), (1, -1), (1, 1)])[quadrant][:, None]

    is_far = np.array([(0, 0), (1, 1), (0, 1), (1, 0)], bool)  # Diagonal by diagonal.
    offsets = signs * np.where(is_far, np.ceil(sizes), np.floor(sizes)).astype(np.intp)
    weights = np.where(is_far, sizes % 1, 1 - sizes % 1).prod(axis=2)
    heaviest_first = np.arange(points)[:, None], weights.argmax(axis=1)[:, None] ^ np.arange(4)
    offsets, weights = offsets[heaviest_first], weights[heaviest_first]

    taps, corners = np.unique(offsets.reshape(-1, 2), axis=0, return_inverse=True)
    weights = weights / weights[:, :1] * (1, 1, -1, -1)
    return taps, corners.reshape(points, 4), weights.astype(np.float32)
