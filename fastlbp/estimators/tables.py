"""The checks that estimators of (N, features) tables give their input and their seed."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from fastlbp._runtime.arrays import Array
from fastlbp.clustering.samples import as_samples
from fastlbp.clustering.seeding import Random


def as_random(random_state: Any) -> Random:
    """Return what scikit-learn makes of a seed, or a ``Generator`` as it is."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return check_random_state(random_state)


def as_table(estimator: Any, X: Any, *, reset: bool = False) -> Array:
    """Return plain samples, noting their columns if ``reset`` and otherwise comparing them.

    NaN passes, since kernels find it on their way.
    """
    if not (reset or estimator.__sklearn_is_fitted__()):
        raise NotFittedError(f"this {type(estimator).__name__} is not fitted yet: call fit first")
    if isinstance(X, np.ma.MaskedArray):
        raise TypeError("masked arrays are refused: drop or fill the masked values")
    # scikit-learn's check takes longer than a small prediction, and finds nothing in these.
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "buif"
    if is_plain and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if estimator.n_features_in_ == X.shape[1]:
            return as_samples(X)
    dtypes = [np.float64, np.float32]
    return as_samples(
        validate_data(estimator, X, reset=reset, dtype=dtypes, order="C", ensure_all_finite=False)
    )
