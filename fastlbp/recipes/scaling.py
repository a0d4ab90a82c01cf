"""Feature scaling that a model file can hold."""

import contextlib
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import positive_number

_DTYPES = [np.float64, np.float32]
_RUN_VALUES = 2**17


class Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Give each feature mean 0 and deviation 1 over the training rows.

    Parameters
    ----------
    root : bool
        Take the signed square root first, which evens out the noise of a histogram's bins.
    gentle : bool
        Add the features' mean variance to each one's own, so that a rare bin's noise is not blown
        up. Only the mean of the scaled variances is then 1.
    copy : bool
        False lets ``fit_transform`` overwrite its rows.
    """

    def __init__(self, *, root: bool = False, gentle: bool = False, copy: bool = True) -> None:
        self.root = root
        self.gentle = gentle
        self.copy = copy

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the means and deviations of (N, features) rows."""
        runs = _runs(rows := validate_data(self, X, dtype=_DTYPES))
        self.mean_: Array = np.divide(sum(self._rooted(run).sum(axis=0) for run in runs), len(rows))
        squares = sum(np.square(self._rooted(run) - self.mean_).sum(axis=0) for run in runs)
        deviation = np.sqrt(squares / len(rows))
        if self.gentle and deviation.any():
            padded = deviation**2 + np.mean(deviation**2)
            deviation = np.sqrt(padded * np.mean(deviation**2 / padded))
        # A constant feature has only rounding noise, which must not be blown up.
        self.scale_ = np.where(deviation > 1e-9 * np.abs(self.mean_), deviation, 1.0)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Array:
        """Fit, and return the scaled rows. Float32 stays so, as a training set may fill memory."""
        rows: Array = check_array(X, dtype=_DTYPES, copy=self.copy, force_writeable=True)
        self.fit(X)
        for run in _runs(rows):
            run[...] = self._scaled(run)
        return rows

    def transform(self, X: ArrayLike) -> Array:
        """Return the scaled rows, as float64."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=_DTYPES, reset=False)
        if not self.mean_.shape == self.scale_.shape == rows.shape[1:]:
            raise ValueError(f"the scaler does not hold {rows.shape[1]} means and deviations")
        return self._scaled(rows)

    def _scaled(self, rows: Array) -> Array:
        scaled = self._rooted(rows)
        scaled -= self.mean_
        scaled /= self.scale_
        return scaled

    def _rooted(self, rows: Array) -> Array:
        """Return a float64 copy."""
        rows = rows.astype(np.float64)
        return np.copysign(np.sqrt(np.abs(rows)), rows) if self.root else rows


@contextlib.contextmanager
def scaling_in_place(steps: list[Any]) -> Iterator[None]:
    """Let a pipeline overwrite the rows that it is fitted on, which nobody else may need."""
    scalers = [step for step in steps if isinstance(step, Scaler) and step.copy]
    for scaler in scalers:
        scaler.copy = False
    try:
        yield
    finally:
        for scaler in scalers:
            scaler.copy = True


def _runs(rows: Array) -> list[Array]:
    """Return views that are small enough to stay in the cache as float64."""
    return [rows[run] for run in gen_batches(len(rows), _RUN_VALUES // rows.shape[1] + 1)]


class Decorrelator(TransformerMixin, BaseEstimator):
    """Turn scaled features to their principal axes, and give each axis about the same spread.

    Features that all rise and fall together otherwise leave a distance one thing to measure.

    Parameters
    ----------
    floor : float
        Added to each axis's variance, so that those which hold only noise stay small.
    """

    def __init__(self, *, floor: float = 0.01) -> None:
        self.floor = floor

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the axes of (N, features) rows with mean 0 and deviation 1."""
        rows = validate_data(self, X, dtype=np.float64)
        variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
        self.axes_ = axes / np.sqrt(np.abs(variances) + positive_number("floor", self.floor))
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the rows' places along the axes."""
        check_is_fitted(self)
        rows: Array = validate_data(self, X, dtype=np.float64, reset=False)
        return rows @ self.axes_
