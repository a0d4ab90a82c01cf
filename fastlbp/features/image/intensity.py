"""IBSI's statistics of intensities."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from fastlbp._kernels.image import intensity as kernels
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import chosen_names, switch
from fastlbp._runtime.scratch import scratch
from fastlbp.features.descriptors import descriptor
from fastlbp.features.pooled_planes import planes_of, pool_in_windows, pooling_tile
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import NothingToMeasure
from fastlbp.parts.partitions import Windows
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.small_boxes import SmallBoxes

_LARGEST_RAISED = 1e70  # to the fourth power, and summed


class _Summary:
    """Names the columns of what the kernels give."""

    def __init__(self, numbers: Array) -> None:
        self.numbers = np.moveaxis(numbers, -1, 0)
        self.mean, self.deviation, self.count, self.third, self.fourth = self.numbers[:5]

    def percentile(self, percent: int) -> Array:
        return np.asarray(self.numbers[kernels.PERCENTILES + kernels.PERCENTS.index(percent)])

    def spread(self, low: int, high: int) -> Array:
        return self.percentile(high) - self.percentile(low)

    def unless_flat(self, values: Array) -> Array:
        return np.where(self.deviation == 0, 0, values)

    @property
    def mean_square(self) -> Array:
        return np.asarray(self.mean**2 + self.deviation**2)


_FEATURES: dict[str, Callable[[_Summary], Array]] = {
    "mean": lambda s: s.mean,
    "variance": lambda s: s.deviation**2,
    "skewness": lambda s: s.unless_flat(s.third / (s.deviation**2 * s.deviation)),
    "kurtosis": lambda s: s.unless_flat(s.fourth / (s.deviation**2) ** 2 - 3),
    "median": lambda s: s.percentile(50),
    "minimum": lambda s: s.percentile(0),
    "percentile_10": lambda s: s.percentile(10),
    "percentile_90": lambda s: s.percentile(90),
    "maximum": lambda s: s.percentile(100),
    "interquartile_range": lambda s: s.spread(25, 75),
    "range": lambda s: s.spread(0, 100),
    "mean_absolute_deviation": lambda s: s.numbers[kernels.FROM_MEAN],
    "robust_mean_absolute_deviation": lambda s: s.numbers[kernels.ROBUST],
    "median_absolute_deviation": lambda s: s.numbers[kernels.FROM_MEDIAN],
    "coefficient_of_variation": lambda s: s.deviation / s.mean,
    "quartile_coefficient_of_dispersion": (
        lambda s: s.spread(25, 75) / (s.percentile(75) + s.percentile(25))
    ),
    "energy": lambda s: s.count * s.mean_square,
    "root_mean_square": lambda s: np.sqrt(s.mean_square),
}
_MOMENTS = {
    "mean", "variance", "skewness", "kurtosis", "coefficient_of_variation", "energy",
    "root_mean_square",
}  # fmt: skip


class _Intensity(SmallBoxes):
    name, dimensions, crops_to_mask = "intensity_statistics", (2, 3), True

    def __init__(self, features: Any, volume: Any) -> None:
        self.ndim = 3 if switch("volume", volume) else 2
        known = tuple(_FEATURES)
        self.features = known if features is None else chosen_names("features", features, known)
        self.length, self.are_moments = len(self.features), _MOMENTS.issuperset(self.features)

    def columns(self, shape: Shape) -> list[str]:
        return [f"intensity_{name}" for name in self.features]

    def describe(self, scene: Scene) -> Array:
        boxes = np.array([[(0,) * self.ndim, scene.shape]])
        summary = _summarize(*scene.gray(), boxes, np.zeros(1, np.int64))
        if np.isnan(summary[0, 0]):
            raise NothingToMeasure("the mask leaves no pixel")
        return self._features(summary)[0]

    def describe_boxes(self, gray: Array, owners: Array | None, boxes: Array, ids: Array) -> Array:
        return self._features(_summarize(gray, owners, boxes, ids))

    def window_tile(self, windows: Windows) -> tuple[int, int]:
        return pooling_tile(windows, 128) if self.are_moments else super().window_tile(windows)

    def fill_windows(self, scene: Scene, windows: Windows, out: Array) -> bool:
        """Moments are pooled. Any other feature needs each window's values sorted."""
        if self.are_moments:
            (gray, inside), moments = scene.gray(), np.empty((*windows.shape, 1, 5))
            pool_in_windows(planes_of(gray, inside, 4), inside, windows, moments, centre=True)
            out[...] = self._features(moments[..., 0, :])
        return self.are_moments

    def _features(self, numbers: Array) -> Array:
        summary, out = _Summary(numbers), np.empty((*numbers.shape[:-1], self.length))
        with np.errstate(divide="ignore", invalid="ignore"):
            for column, name in enumerate(self.features):
                out[..., column] = _FEATURES[name](summary)
        return out


def _summarize(gray: Array, owners: Array | None, boxes: Array, ids: Array) -> Array:
    """Sort each box's values as a row of one of a few tables, which NumPy does with vectors."""
    if gray.ndim == 2:
        gray, owners = gray[None], None if owners is None else owners[None]
        boxes = np.insert(boxes, 0, (0, 1), axis=2)
    room = (boxes[:, 1] - boxes[:, 0]).prod(axis=1) + 1
    tables = np.frexp(room)[1]  # Those of a table differ by less than a factor of two.
    order = np.argsort(tables, kind="stable")
    _, firsts, heights = np.unique(tables[order], return_index=True, return_counts=True)
    widths = np.maximum.reduceat(room[order], firsts)
    ends, starts = np.cumsum(widths.repeat(heights)), np.empty_like(room)
    starts[order] = ends - widths.repeat(heights)
    values = scratch("intensities", ends[-1], "d" if gray.itemsize == 8 else "f")[: ends[-1]]
    values.fill(np.inf)
    kernels.gather_boxes(gray, owners, boxes, ids, starts, values, counts := np.empty_like(room))
    longest = np.maximum.reduceat(counts[order], firsts)
    for start, height, width, used in zip(
        starts[order[firsts]], heights, widths, longest, strict=True
    ):
        values[start : start + height * width].reshape(height, width)[:, :used].sort()
    out = np.full((len(boxes), kernels.SUMMARY), np.nan)
    kernels.summarize_sorted(values, starts, counts, out)
    if (
        gray.itemsize == 8
        and (abs(out[:, kernels.PERCENTILES : kernels.FROM_MEAN]) > _LARGEST_RAISED).any()
    ):
        raise ValueError("the pixels are too large to raise to the fourth power: scale them down")
    return out


@descriptor(_Intensity, transformer="IntensityStatistics")
def intensity_statistics(
    image: ImageLike,
    *,
    features: Sequence[str] | None = None,
    volume: bool = False,
    **where: Unpack[Where],
) -> Array:
    """Compute the 18 statistics of intensities, as IBSI defines them.

    They are the mean, variance, skewness, kurtosis, median, minimum, percentile_10, percentile_90,
    maximum, interquartile_range, range, mean_absolute_deviation, robust_mean_absolute_deviation,
    median_absolute_deviation, coefficient_of_variation, quartile_coefficient_of_dispersion, energy
    and root_mean_square. Kurtosis is the excess, and a flat part has skewness and kurtosis 0.

    Parameters
    ----------
    image : array of shape (H, W), (H, W, 3) or (slices, H, W), path or image
        Colour is converted to grey. Values are not rescaled.
    features : tuple of str, optional
        The features to compute, in order, such as mean and percentile_90. All by default.
    volume : bool
        Read the array as grey (slices, rows, cols).

    Returns
    -------
    float64 array of shape (18,), or one such for each part

    Examples
    --------
    >>> image = np.array([[1, 2], [3, 10]], np.uint8)
    >>> fastlbp.intensity_statistics(image, features=("mean", "median", "range")).tolist()
    [4.0, 2.5, 9.0]
    """
    return describe(_Intensity(features, volume), image, **where)
