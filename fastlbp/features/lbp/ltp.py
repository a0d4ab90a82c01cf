"""Local ternary patterns."""

import functools
import math
import numbers
from typing import Any, Unpack

import numpy as np

from fastlbp._kernels.lbp.differences import ternary_planes
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.scratch import scratch
from fastlbp._runtime.simd.vector import LANES
from fastlbp.features.descriptors import descriptor
from fastlbp.features.lbp.code_histograms import CodeHistograms
from fastlbp.features.lbp.histogram import find_patterns, pattern_name
from fastlbp.features.lbp.mappings import Mapping
from fastlbp.features.lbp.patterns import Pattern
from fastlbp.features.lbp.samples import SampleCoder, comparable, sample
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.gray import plain_gray
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.scene import Shape

_BYTE_THRESHOLD = 5.0


class _OfComplements(Mapping):
    """Labels bytes that come with their bits flipped.

    The commonest ternary code is 0, and the one that the counter gets for free is 255.
    """

    def __init__(self, name: str | None) -> None:
        super().__init__(name, 8)
        self.keeps_bytes = False

    def label(self, planes: Array, out: Array) -> None:
        super().label(~planes[: out.size + LANES], out)


_of_complements = functools.cache(_OfComplements)


class _TernaryCoder(SampleCoder):
    maps = 2

    def __init__(self, pattern: Pattern, threshold: float | None) -> None:
        super().__init__(pattern)
        self.bins, self.threshold = pattern.mapping.bins, threshold
        self.flips = pattern.points == 8
        self.mapping = _of_complements(pattern.mapping.name) if self.flips else pattern.mapping

    def code(self, pixels: Array, inside: Array | None) -> list[Array]:
        samples = sample(plain_gray(pixels, inside), self.pattern)
        if self.threshold is None and pixels.dtype != np.uint8:
            raise ValueError(
                f"{pixels.dtype} pixels need threshold=, in their own units: uint8's 5 is 0.02 for "
                "values from 0 to 1, 80 for 12 bits and 1285 for 16"
            )
        threshold = _BYTE_THRESHOLD if self.threshold is None else self.threshold
        size = self.pattern.mapping.planes * samples.rows * samples.cols + LANES
        upper, lower = scratch("ltp upper", size, np.uint8), scratch("ltp lower", size, np.uint8)
        ternary_planes(samples, comparable(threshold, samples), 255 * self.flips, upper, lower)
        return [upper, lower]


class _LTP(CodeHistograms):
    def __init__(
        self, threshold: Any, points: Any, radius: Any, mapping: Any, normalize: Any
    ) -> None:
        self.patterns = find_patterns(points, radius, mapping)
        threshold = None if threshold is None else _checked_threshold(threshold)
        super().__init__([_TernaryCoder(each, threshold) for each in self.patterns], normalize)

    def columns(self, shape: Shape) -> list[str]:
        return [
            f"ltp{pattern_name(pattern)}_{half}_{label}"
            for pattern in self.patterns
            for half in ("upper", "lower")
            for label in range(pattern.mapping.bins)
        ]


def _checked_threshold(threshold: Any) -> float:
    if isinstance(threshold, bool) or not isinstance(threshold, numbers.Real):
        raise TypeError(f"threshold must be a number, not {threshold!r}")
    if not 0 <= float(threshold) < math.inf:
        raise ValueError(f"threshold must be finite and at least 0, not {threshold}")
    return float(threshold)


@descriptor(_LTP, transformer="LTPHistogram")
def ltp_histogram(
    image: ImageLike,
    *,
    threshold: float | None = None,
    points: int | tuple[int, ...] = 8,
    radius: float | tuple[float, ...] | None = None,
    mapping: str | None = None,
    normalize: bool = True,
    **where: Unpack[Where],
) -> Array:
    """Count local ternary patterns, which pass over differences that may be noise.

    The histogram of ``neighbour >= centre + threshold`` is followed by that of
    ``neighbour <= centre - threshold``. Both are counted as ``lbp_histogram`` counts.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey.
    threshold : float, optional
        In the image's units. It is 5 for uint8, and required for other dtypes.
    points : int or tuple of ints
        The number of neighbours. Several values join several pairs of histograms.
    radius : float or tuple of floats, optional
        The radius of each circle. The default is the 3x3 square.
    mapping : {"u2", "ri", "riu2"}, optional
        Label uniform codes (u2), codes up to rotation (ri), or uniform codes up to rotation (riu2).
    normalize : bool
        Make each of the two histograms sum to 1. Otherwise give the counts.

    Returns
    -------
    array of shape (2 * labels,), or one such for each part
        float64 shares or int64 counts. A part that has no code is zeros.

    References
    ----------
    Tan and Triggs, "Enhanced local texture feature sets for face recognition under difficult
    lighting conditions", IEEE Transactions on Image Processing 19(6), 2010.

    Examples
    --------
    >>> image = np.array([[50, 45, 50], [54, 50, 55], [50, 50, 50]], np.uint8)
    >>> fastlbp.ltp_histogram(image).reshape(2, 256).argmax(axis=1)  # East is 1 and north is 4.
    array([1, 4])
    """
    return describe(_LTP(threshold, points, radius, mapping, normalize), image, **where)
