"""One neighbourhood with one mapping: its options, its geometry, and the coding of a band."""

import functools
import math
from typing import Any

import numpy as np

from fastlbp._kernels.lbp.circle import Band
from fastlbp._kernels.lbp.square_band import square_band, unit_circle_band
from fastlbp._kernels.lbp.strips import VALID
from fastlbp._runtime.arrays import NATIVE_DTYPES, Array, plain
from fastlbp._runtime.options import one_of, positive_number, whole_number
from fastlbp._runtime.pool import balanced_step
from fastlbp._runtime.scratch import scratch
from fastlbp.features.lbp.circles import Circle
from fastlbp.features.lbp.mappings import MAPPINGS, find_mapping
from fastlbp.parts.gray import plain_gray

MAX_POINTS = 4096
MAX_RADIUS = 1000
_MOST_POINTS = {None: 64, "ri": 24}
_SKIMAGE_NAMES = {"uniform": "riu2", "nri_uniform": "u2", "ror": "ri", "default": None}
_STRIP_PIXELS = 8192
_BAND_BYTES = 2**20
_SHORTEST_TASK, _LONGEST_TASK = 50_000, 2_000_000  # nanoseconds


class Pattern:
    """Checked options, and the kernel that serves them."""

    def __init__(self, points: Any, radius: Any, mapping: Any) -> None:
        self.points = whole_number("points", points, 1, MAX_POINTS)
        self.radius = None if radius is None else positive_number("radius", radius, MAX_RADIUS)
        if radius is None and points != 8:
            raise ValueError(f"the 3x3 square has 8 points: points={points} needs a radius")
        self.mapping = find_mapping(_checked_mapping(mapping, self.points), self.points)
        self.reach = math.ceil(self.radius or 1)
        self.side = 2 * self.reach + 1
        self.name = f"a circle of radius {self.radius:g}" if self.radius else "the 3x3 square"
        self._circle = Circle(self.points, self.radius) if self.radius else None
        self._is_unit_circle = (self.points, self.radius) == (8, 1)

    def band_rows(self, image: Array, rows: int, cols: int, counting: float = 0) -> int:
        """Choose how many of ``rows`` rows a task codes, given what ``counting`` costs.

        Costs are rough nanoseconds a pixel. They decide what is worth waking a thread for.
        """
        size = image.itemsize
        cost = (
            counting
            + 0.055 * min(size, 4)
            + 0.1 * (image.ndim - 2)
            + 0.05 * bool(self.mapping.name)
        )
        if self.radius:
            cost += 0.05 if self._is_unit_circle and size == 1 else 0.04 * self.points
        # What is converted or checked first, or mapped or counted after, should stay in the cache.
        is_read_once = image.ndim == 2 and image.flags.c_contiguous and image.dtype in NATIVE_DTYPES
        is_read_once &= bool(self.radius) or image.dtype.kind == "u"
        most = _BAND_BYTES // max(1 if is_read_once else size, 2 if self.mapping.bins <= 256 else 8)
        if is_read_once and self.mapping.keeps_bytes and not counting:
            most *= 8
        most = min(most, int(_LONGEST_TASK / cost))
        return balanced_step(rows, int(_SHORTEST_TASK / cost) // cols, max(most // cols, self.side))

    def code(
        self, pixels: Array, first: int, rows: int, border: int, planes: Array,
        inside: Array | None = None,
    ) -> None:  # fmt: skip
        """Write the byte planes of ``rows`` rows of squares, whose tops lie from ``first`` on.

        ``pixels`` and ``inside`` are as ``plain_gray`` takes them, and all of them are needed.
        """
        margin = 0 if border == VALID else self.reach
        if self._circle and not (self._is_unit_circle and pixels.dtype.char == "B"):
            gray = plain(pixels) if pixels.ndim == 2 else plain_gray(pixels, inside)
            self._circle.code(gray, inside, Band(first, rows, margin, border), planes)
            return
        gray = plain_gray(pixels, inside)
        size = _STRIP_PIXELS + 6 * gray.shape[1]
        strip, codes = scratch("lbp strip", size, gray.dtype), scratch("lbp codes", size, np.uint8)
        band = unit_circle_band if self._circle else square_band
        band(gray, first, rows, margin, border, strip, codes, planes)

    def label(self, pixels: Array, first: int, rows: int, border: int, out: Array) -> None:
        """Fill flat ``out`` with the labels of those squares."""
        if self.mapping.keeps_bytes:
            self.code(pixels, first, rows, border, out)
        else:
            planes = self.mapping.planes_for(out.size)
            self.code(pixels, first, rows, border, planes)
            self.mapping.label(planes, out)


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
