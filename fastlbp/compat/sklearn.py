"""Drop-ins for scikit-learn's chi-square kernels."""

import contextlib
import math
import numbers
from typing import Any

import numpy as np
import sklearn
from sklearn.metrics import pairwise

from fastlbp._kernels.compat.chi2_sklearn import round_as_sklearn
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp.clustering.histogram_distances import histogram_distances
from fastlbp.clustering.samples import as_samples
from fastlbp.compat.patching import unpatched

# Up to this exponent, the last bit of a float32 distance moves its similarity by less than 1e-6.
_SAFE_EXPONENT = 3


def additive_chi2_kernel(X: Any, Y: Any = None) -> Array:
    """Stand in for scikit-learn's ``additive_chi2_kernel``: minus the chi-square distances.

    Examples
    --------
    >>> from fastlbp.compat.sklearn import additive_chi2_kernel
    >>> additive_chi2_kernel([[3, 1, 0]], [[1, 3, 0], [3, 1, 1]])
    array([[-2., -1.]])
    """
    distances = _distances(X, Y)
    if distances is None:
        return unpatched(pairwise.additive_chi2_kernel)(X, Y)
    return np.negative(distances, out=distances)


def chi2_kernel(X: Any, Y: Any = None, gamma: float = 1.0) -> Array:
    """Stand in for scikit-learn's ``chi2_kernel``: ``exp(-gamma * distances)``.

    Examples
    --------
    >>> from fastlbp.compat.sklearn import chi2_kernel
    >>> chi2_kernel([[3, 1, 0]], [[1, 3, 0], [3, 1, 0]], gamma=0.5).round(3)
    array([[0.368, 1.   ]])
    """
    is_rate = isinstance(gamma, numbers.Real) and 0 < gamma < math.inf
    distances = _distances(X, Y) if is_rate else None
    if distances is None:
        return unpatched(pairwise.chi2_kernel)(X, Y, gamma)
    if distances.dtype == np.float32 and Y is not None and Y is not X:
        _settle_nearest(as_samples(X), as_samples(Y), float(gamma), distances)
    distances *= -float(gamma)
    return np.exp(distances, out=distances)


def _distances(X: Any, Y: Any) -> Array | None:
    """Return None where the original must answer: on another device, or with its own error."""
    if not sklearn.get_config()["array_api_dispatch"]:
        with contextlib.suppress(TypeError, ValueError):
            return histogram_distances(X, Y)
    return None


def _settle_nearest(X: Array, Y: Array, gamma: float, distances: Array) -> None:
    """Round as the original does wherever the exponential would magnify a difference.

    A similarity's error is its value times its exponent, so only those near the greatest matter.
    """
    nearest = gamma * float(distances.min())
    if _SAFE_EXPONENT < nearest < -math.log(np.finfo(np.float32).smallest_subnormal):
        pairs = np.argwhere(distances < (nearest + math.log(2 * nearest / _SAFE_EXPONENT)) / gamma)
        run_ranges(
            lambda start, stop: round_as_sklearn(X, Y, pairs[start:stop], distances),
            len(pairs),
            balanced_step(len(pairs), 2**16 // X.shape[1], 2**24 // X.shape[1]),
        )
