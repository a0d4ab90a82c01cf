"""mahotas' ``features.haralick``."""

import functools
import operator

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.features.matrices.binning import (
    MOST_HELD_LEVELS,
    Scale,
    as_levels,
    frame_whole,
    is_large,
)
from fastlbp.features.matrices.pair_features import PairFeatures
from fastlbp.features.matrices.pair_tables import add_matrices
from fastlbp.parts.scene import Scene

_DIRECTIONS = {
    2: ((0, 0, 1), (0, 1, 1), (0, 1, 0), (0, 1, -1)),
    3: (
        (1, 0, 0), (1, 1, 0), (0, 1, 0), (1, -1, 0), (0, 0, 1), (1, 0, 1), (0, 1, 1),
        (1, 1, 1), (1, -1, 1), (1, 0, -1), (0, 1, -1), (1, 1, -1), (1, -1, -1),
    ),
}  # fmt: skip
_SUM_AVERAGE, _SUM_VARIANCE, _SUM_ENTROPY, _DIFFERENCE_VARIANCE = 5, 6, 7, 9


@functools.lru_cache(32)
def _pair_features(ndim: int, distance: int, is_true_variance: bool) -> PairFeatures:
    names = (
        "angular_second_moment", "contrast", "correlation", "joint_variance",
        "inverse_difference_moment", "sum_average", "sum_variance", "sum_entropy", "joint_entropy",
        "difference_variance" if is_true_variance else "difference_energy", "difference_entropy",
        "information_correlation_1", "information_correlation_2",
    )  # fmt: skip
    return PairFeatures(distance * np.array([_DIRECTIONS[ndim]]), "each", names)


def haralick(
    f: Array,
    ignore_zeros: bool = False,
    preserve_haralick_bug: bool = False,
    compute_14th_feature: bool = False,
    return_mean: bool = False,
    return_mean_ptp: bool = False,
    use_x_minus_y_variance: bool = False,
    distance: int = 1,
) -> Array:
    """Stand in for ``mahotas.features.haralick``, within 1e-9.

    Parameters
    ----------
    f : integer array of shape (H, W) or (slices, H, W)
        Each value, from 0 up, is a grey level.
    ignore_zeros : bool
        Leave out the pairs that hold a 0.
    preserve_haralick_bug : bool
        Centre the sum variance on the sum entropy, as the paper's misprint does.
    compute_14th_feature : bool
        Add the maximal correlation coefficient, as mahotas defines it.
    return_mean, return_mean_ptp : bool
        Return the mean over the directions; or that, followed by their range.
    use_x_minus_y_variance : bool
        Take the variance of the differences, and not that of their probabilities.
    distance : int
        How many steps apart the pixels of a pair are.

    Returns
    -------
    float64 array of shape (4, 13), or (13, 13) for a volume

    Examples
    --------
    >>> from fastlbp.compat.mahotas import haralick
    >>> haralick(np.array([[0, 2, 0, 2]] * 4))[:, 1].tolist()  # Contrast, in four directions.
    [4.0, 4.0, 0.0, 4.0]
    """
    if f.dtype.kind not in "iub":
        raise TypeError(f"haralick only accepts integer types, not {f.dtype}")
    if f.ndim not in _DIRECTIONS:
        raise ValueError(f"haralick can only handle 2D and 3D images, not shape {f.shape}")
    if return_mean and return_mean_ptp:
        raise ValueError("give only one of return_mean and return_mean_ptp")
    if (distance := operator.index(distance)) < 0:
        raise ValueError(f"distance must not be negative, not {distance}")
    values = np.asarray(f)
    if f.dtype.kind == "i" and values.min() < 0:
        raise ValueError("co-occurrence can only be computed on non-negative arrays")
    if (levels := int(values.max()) + 1) > MOST_HELD_LEVELS:
        raise NotImplementedError(f"values must be below {MOST_HELD_LEVELS}, not {levels - 1}")

    pixels, scale = as_levels(values, levels)
    scene = Scene(pixels, pixels if ignore_zeros else None, f.ndim)
    pairs = _pair_features(f.ndim, distance, bool(use_x_minus_y_variance))
    if is_large(f.size, levels):
        row = pairs.of_scene(scene, scale)
    else:
        row = pairs.of_framed(frame_whole(scene, scale, pairs.steps[:, 0]))
    features = row.reshape(-1, 13)
    if np.isnan(features.sum()):
        raise ValueError("the input is empty: a direction has no pair, as ignore_zeros can cause")

    features[:, _SUM_AVERAGE] -= 2  # Our levels count from 1.
    if preserve_haralick_bug:
        features[:, _SUM_VARIANCE] += (features[:, _SUM_AVERAGE] - features[:, _SUM_ENTROPY]) ** 2
    if not use_x_minus_y_variance:
        features[:, _DIFFERENCE_VARIANCE] = (
            features[:, _DIFFERENCE_VARIANCE] - 1 / levels
        ) / levels
    if compute_14th_feature:
        last = [_maximal_correlation(scene, scale, step) for step in pairs.steps]
        features = np.column_stack([features, last])
    if return_mean_ptp:
        return np.concatenate([features.mean(axis=0), np.ptp(features, axis=0)])
    return features.mean(axis=0) if return_mean else features


def _maximal_correlation(scene: Scene, scale: Scale, step: Array) -> float:
    """Return the root of the second eigenvalue of the correlations between the matrix's rows."""
    add_matrices(scene, scale, step, True, counts := np.zeros((1, *[scale.levels] * 2), np.int64))
    present = np.flatnonzero(counts[0].any(axis=0))
    if len(present) < 3:
        return 0.0
    shares = counts[0][np.ix_(present, present)] / counts.sum()
    return float(np.sqrt(np.linalg.eigvalsh(np.corrcoef(shares))[-2]))
