"""The six matrices of grey levels and their 95 features, formula by formula.

The source is the reference manual of the Image Biomarker Standardisation Initiative (IBSI;
Zwanenburg et al., Radiology 2020). Here a part is an array of levels from 1, with 0 outside.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .gray import to_gray

Array = NDArray[Any]
Step = tuple[int, ...]

FAMILIES = ("glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm")
IN_PLANE = ((0, 1), (-1, 1), (-1, 0), (-1, -1))
IN_SLICE = tuple((0, *step) for step in IN_PLANE)
IN_SPACE = (*IN_SLICE, *itertools.product([-1], (-1, 0, 1), (-1, 0, 1)))


def gray_levels(
    gray: Array,
    mask: Array | None = None,
    *,
    bins: int | None = None,
    bin_width: float | None = None,
    value_range: Any = None,
    outside: str = "clip",
) -> tuple[Array, int]:
    """Return each pixel's level, 0 outside the mask, and the number of levels."""
    inside = np.ones(gray.shape, bool) if mask is None else mask != 0
    if outside == "exclude":
        inside &= (gray >= value_range[0]) & (gray <= value_range[1])
    values = gray[inside].astype(np.float64)
    if value_range is None:
        value_range, bins = (0, 256), bins or 256
    low, high = (values.min(), values.max()) if isinstance(value_range, str) else value_range
    if bin_width and isinstance(value_range, str) and value_range == "rounded":
        low -= low % bin_width
    if bin_width is None:
        count = bins or 32
        below = count * (values - low) / (high - low) if high > low else 0
    else:
        count = int(np.floor((high - low) / bin_width)) + 1
        below = (values - low) / bin_width
    levels = np.zeros(gray.shape, np.int64)
    levels[inside] = np.clip(np.floor(below) + 1, 1, count)
    return levels, count


def _neighbors(values: Array, step: Step) -> Array:
    """Return what lies one step from each pixel; past the edge, 0."""
    padded = np.pad(values, [(abs(each), abs(each)) for each in step])
    corner = [abs(each) + each for each in step]
    return padded[tuple(slice(at, at + n) for at, n in zip(corner, values.shape, strict=True))]


def _both_ways(steps: Sequence[Step]) -> list[Step]:
    return [*steps, *(tuple(-each for each in step) for step in steps)]


def _table(levels: Any, sizes: Any, shape: tuple[int, int]) -> Array:
    table = np.zeros(shape, np.int64)
    np.add.at(table, (np.array(levels, int) - 1, np.array(sizes, int) - 1), 1)
    return table


def _entropy(p: Array) -> float:
    return float(-np.sum(p[p > 0] * np.log2(p[p > 0])))


def _variance(x: Array, p: Array) -> float:
    return float(np.sum((x - np.sum(x * p)) ** 2 * p))


def cooccurrence_matrix(levels: Array, count: int, step: Step, symmetric: bool = True) -> Array:
    """Count the pixels of level i that have one of level j a step away."""
    others = _neighbors(levels, step)
    paired = (levels > 0) & (others > 0)
    matrix = _table(levels[paired], others[paired], (count, count))
    return matrix + matrix.T if symmetric else matrix


def cooccurrence_features(matrix: Array) -> dict[str, float]:
    """Return the 25 features of a symmetric matrix."""
    count, p = len(matrix), matrix / matrix.sum()
    i, j = np.indices(p.shape) + 1
    p_i = p.sum(axis=1)
    p_minus = np.bincount(abs(i - j).ravel(), p.ravel())
    p_plus = np.bincount((i + j).ravel(), p.ravel())
    minus, plus = np.arange(len(p_minus)), np.arange(len(p_plus))
    mean, variance = np.sum(i * p), _variance(i, p)
    independent = np.outer(p_i, p_i)
    hx, hxy, hxy2 = _entropy(p_i), _entropy(p), _entropy(independent)
    hxy1 = -np.sum(p[p > 0] * np.log2(independent[p > 0]))
    return {
        "joint_maximum": p.max(),
        "joint_average": mean,
        "joint_variance": variance,
        "joint_entropy": hxy,
        "difference_average": np.sum(minus * p_minus),
        "difference_variance": _variance(minus, p_minus),
        "difference_entropy": _entropy(p_minus),
        "sum_average": np.sum(plus * p_plus),
        "sum_variance": _variance(plus, p_plus),
        "sum_entropy": _entropy(p_plus),
        "angular_second_moment": np.sum(p**2),
        "contrast": np.sum((i - j) ** 2 * p),
        "dissimilarity": np.sum(abs(i - j) * p),
        "inverse_difference": np.sum(p / (1 + abs(i - j))),
        "normalized_inverse_difference": np.sum(p / (1 + abs(i - j) / count)),
        "inverse_difference_moment": np.sum(p / (1 + (i - j) ** 2)),
        "normalized_inverse_difference_moment": np.sum(p / (1 + (i - j) ** 2 / count**2)),
        "inverse_variance": np.sum(p_minus[1:] / minus[1:] ** 2),
        "correlation": np.sum((i - mean) * (j - mean) * p) / variance if variance else 1.0,
        "autocorrelation": np.sum(i * j * p),
        "cluster_tendency": np.sum((i + j - 2 * mean) ** 2 * p),
        "cluster_shade": np.sum((i + j - 2 * mean) ** 3 * p),
        "cluster_prominence": np.sum((i + j - 2 * mean) ** 4 * p),
        "information_correlation_1": (hxy - hxy1) / hx if hx else 0.0,
        "information_correlation_2": np.sqrt(max(1 - np.exp(-2 * (hxy2 - hxy)), 0)),
    }


def _groups(levels: Array, steps: Sequence[Step]) -> list[list[Step]]:
    """Return the sets of pixels of one level that the steps connect."""
    unseen = {tuple(place) for place in np.argwhere(levels).tolist()}
    groups = []
    while unseen:
        group = [unseen.pop()]
        for place in group:
            for step in _both_ways(steps):
                other = tuple(at + by for at, by in zip(place, step, strict=True))
                if other in unseen and levels[other] == levels[place]:
                    unseen.remove(other)
                    group.append(other)
        groups.append(group)
    return groups


def size_zone_matrix(levels: Array, count: int, steps: Sequence[Step]) -> Array:
    """Count the zones of each level and size. Along a single step, zones are runs."""
    zones = _groups(levels, steps)
    sizes = [len(zone) for zone in zones]
    return _table([levels[zone[0]] for zone in zones], sizes, (count, levels.size))


def distance_zone_matrix(levels: Array, count: int, steps: Sequence[Step]) -> Array:
    """Count the zones of each level by the erosions that it takes to reach them."""
    faces = [step for step in _both_ways(steps) if np.count_nonzero(step) == 1]
    left, distances = levels > 0, np.zeros(levels.shape, int)
    while left.any():
        distances += left
        left = left & np.all([_neighbors(left, step) for step in faces], axis=0)
    zones = _groups(levels, steps)
    nearest = [min(distances[place] for place in zone) for zone in zones]
    return _table([levels[zone[0]] for zone in zones], nearest, (count, max(levels.shape)))


def dependence_matrix(levels: Array, count: int, steps: Sequence[Step]) -> Array:
    """Count the pixels of each level by how many of their neighbourhood share that level."""
    dependence = 1 + np.sum([_neighbors(levels, step) == levels for step in _both_ways(steps)], 0)
    return _table(levels[levels > 0], dependence[levels > 0], (count, 27))


def size_features(matrix: Array, pixels: int) -> list[float]:
    """Return the 16 features of a matrix of level against size, and its energy."""
    total, cells = matrix.sum(), np.nonzero(matrix)
    i, j, p = cells[0] + 1.0, cells[1] + 1.0, matrix[cells] / total
    by_level, by_size = np.sum(matrix.sum(axis=1) ** 2), np.sum(matrix.sum(axis=0) ** 2)
    emphases = 1 / j**2, j**2, 1 / i**2, i**2
    mixed = 1 / (i * j) ** 2, (i / j) ** 2, (j / i) ** 2, (i * j) ** 2
    return [
        *(np.sum(weight * p) for weight in (*emphases, *mixed)),
        by_level / total,
        by_level / total**2,
        by_size / total,
        by_size / total**2,
        total / pixels,
        _variance(i, p),
        _variance(j, p),
        _entropy(p),
        np.sum(p**2),
    ]


def tone_difference_matrix(levels: Array, count: int, steps: Sequence[Step]) -> Array:
    """Return each level's pixels that have neighbours, and their distances from those' mean."""
    around = np.array([_neighbors(levels, step) for step in _both_ways(steps)])
    counted = (levels > 0) & around.any(axis=0)
    means = around.sum(axis=0)[counted] / np.count_nonzero(around, axis=0)[counted]
    own = levels[counted]
    return np.array([np.bincount(own - 1, weights, count) for weights in (None, abs(own - means))])


def tone_difference_features(matrix: Array) -> list[float]:
    """Return coarseness, contrast, busyness, complexity and strength."""
    present = np.flatnonzero(matrix[0])
    i, (n, s), total = present + 1, matrix[:, present], matrix[0].sum()
    p, kinds = n / total, len(present)
    gaps, shares = abs(np.subtract.outer(i, i)), np.add.outer(p, p)
    unevenness = abs(np.subtract.outer(i * n, i * n)).sum() / total
    return [
        min(1 / np.sum(p * s), 1e6) if s.any() else 1e6,
        np.sum(np.outer(p, p) * gaps**2) / max(kinds * (kinds - 1), 1) * s.sum() / total,
        np.sum(p * s) / unevenness if unevenness else 0.0,
        np.sum(gaps * np.add.outer(p * s, p * s) / shares) / total,
        np.sum(shares * gaps**2) / s.sum() if s.any() else 0.0,
    ]


_WITHOUT_DIRECTION = {
    "glszm": size_zone_matrix,
    "gldzm": distance_zone_matrix,
    "ngtdm": tone_difference_matrix,
    "ngldm": dependence_matrix,
}
_WIDTHS = dict(zip(FAMILIES, (25, 16, 16, 16, 5, 17), strict=True))


def _features(family: str, matrix: Array, pixels: int) -> list[float]:
    if not matrix.any():
        return [np.nan] * _WIDTHS[family]
    if family == "glcm":
        return list(cooccurrence_features(matrix).values())
    if family == "ngtdm":
        return tone_difference_features(matrix)
    return size_features(matrix, pixels)[: _WIDTHS[family]]


def _mean_of_measured(rows: Any) -> Array:
    return np.asarray(np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan))


def _measure(
    family: str, levels: Array, count: int, steps: Sequence[Step], directions: str
) -> Array:
    pixels = int(np.count_nonzero(levels))
    if family == "glcm":
        matrices = [cooccurrence_matrix(levels, count, step) for step in steps]
    elif family == "glrlm":
        matrices = [size_zone_matrix(levels, count, [step]) for step in steps]
    else:
        matrices = [_WITHOUT_DIRECTION[family](levels, count, steps)]
    if directions == "merge":
        return np.array(_features(family, np.sum(matrices, axis=0), pixels * len(matrices)))
    rows = np.array([_features(family, matrix, pixels) for matrix in matrices])
    return rows.ravel() if directions == "each" else _mean_of_measured(rows)


def radiomic_textures(
    image: Array,
    *,
    families: Sequence[str] = FAMILIES,
    directions: str = "mean",
    volume: bool = False,
    slices: str | None = None,
    mask: Array | None = None,
    distance: int = 1,
    **binning: Any,
) -> Array:
    """Join the families' features. Steps within slices make the sum of the slices' matrices."""
    levels, count = gray_levels(image if volume else to_gray(image), mask, **binning)
    levels = levels.reshape(-1, *levels.shape[-2:])
    units = IN_SPACE if volume and slices is None else IN_SLICE
    steps = [tuple(distance * each for each in unit) for unit in units]
    parts = levels[:, None] if slices == "mean" else [levels]
    return np.concatenate(
        [
            _mean_of_measured([_measure(family, part, count, steps, directions) for part in parts])
            for family in families
        ]
    )


def glcm_features(
    image: Array, *, distance: Any = 1, features: Sequence[str] | None = None, **options: Any
) -> Array:
    """Return the features of each distance, and within that of each direction if they are kept."""
    names = list(cooccurrence_features(np.ones((1, 1))))
    rows = [
        radiomic_textures(image, families=["glcm"], distance=each, **options)
        for each in np.atleast_1d(distance)
    ]
    picks = [names.index(name) for name in features or names]
    return np.reshape(rows, (-1, len(names)))[:, picks].ravel()


def glcm(
    image: Array,
    *,
    offsets: Sequence[Step] = IN_PLANE,
    symmetric: bool = True,
    mask: Array | None = None,
    **binning: Any,
) -> Array:
    """Return a co-occurrence matrix for each offset."""
    levels, count = gray_levels(to_gray(image), mask, **binning)
    return np.array([cooccurrence_matrix(levels, count, step, symmetric) for step in offsets])
