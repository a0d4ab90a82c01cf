"""The classifier of the recipes "fundus" and "texture".

With thousands of features and hundreds of images, ridge regression on the labels has a rare
merit: one matrix inverse gives each image's score as if its patient had been left out. Those
scores tune and calibrate the model, with no inner folds.
"""

import itertools
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, whole_number
from fastlbp.recipes.kernel_matrices import pairs_of

# For kernels whose features have a mean square of 1.
PENALTIES = {"linear": (0.03, 0.3), "rbf": (0.01, 0.1)}
_GAMMA = 0.3
_MOST_DEVIATIONS = 3
# An inverse takes cubic time, so more rows are dealt into parts, whose models are averaged.
_MOST_ROWS = 4000
# The training rows may fill memory, so they are copied only in such runs.
_RUN_COLUMNS, _RUN_VALUES = 2048, 2**19


class TunedRidge(ClassifierMixin, BaseEstimator):
    """A blend of class-weighted ridge regressions, with calibrated probabilities.

    It expects scaled features, and clips them at three deviations. The probabilities hold for
    classes that are equally common, whatever their sizes in training.

    Parameters
    ----------
    kernel : {"linear", "rbf"}
        A linear model keeps one weight for each feature and class; "rbf" keeps the training rows.
    extra : int or tuple of int
        That many last columns are a further view of the image, or one for each number. A view
        also gets regressions of its own, for the tasks that it decides.
    share : float or tuple of float
        The weight of each such view in the regressions on all columns, out of 1.

    Attributes
    ----------
    blend_ : array of shape (views, penalties)
        Each regression's weight.
    coef_ : array of shape (features, classes), or for "rbf" (views, training rows, classes)
    intercept_ : array of shape (classes,)
    rows_ : array of shape (training rows, features)
        Only for "rbf".
    """

    def __init__(
        self,
        kernel: str = "linear",
        *,
        extra: int | tuple[int, ...] = 0,
        share: float | tuple[float, ...] = 0.1,
    ) -> None:
        self.kernel = kernel
        self.extra = extra
        self.share = share

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit (N, features) rows. Rows of one group are left out together while tuning."""
        penalties = PENALTIES[one_of("kernel", self.kernel, PENALTIES)]
        rows, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise ValueError("training needs two classes or more, but the labels hold one class")
        group_of = np.unique(range(len(rows)) if groups is None else groups, return_inverse=True)[1]
        if group_of.shape != labels.shape:
            raise ValueError(f"there are {len(labels)} labels but {len(group_of)} groups")

        views = self._views()
        targets = np.eye(len(counts))[labels] - 1 / len(counts)
        inverse_weights = counts[labels] * len(counts) / len(labels)
        duals, unseen = np.empty((2, len(views), len(penalties), *targets.shape))
        parts = -(-len(rows) // _MOST_ROWS)
        for first in range(parts):
            part = np.sort(np.argsort(labels, kind="stable")[first::parts])
            pairs = [self._own_pairs(rows, part, columns) for columns in self._columns()]
            for view, choice in itertools.product(range(len(views)), range(len(penalties))):
                system = self._kernel(pairs, views[view])
                system += 1
                system[np.diag_indices(len(part))] += penalties[choice] * inverse_weights[part]
                solution = _solve(system, targets[part], group_of[part])
                duals[view, choice, part], unseen[view, choice, part] = solution

        self.blend_, bias = _calibrate(unseen, labels, group_of)
        dual = np.einsum("vp,vpnc->vnc", self.blend_, duals) / parts
        self.intercept_ = dual.sum(axis=(0, 1)) + bias
        if self.kernel == "rbf":
            self.rows_, self.coef_ = _clipped(rows).astype(np.float32, copy=False), dual
        else:
            shares = np.repeat(views, self._widths(), axis=1)
            runs = gen_batches(len(rows), _RUN_VALUES // rows.shape[1] + 1)
            sums = sum(dual[:, run].mT @ _clipped(rows[run]) for run in runs)
            self.coef_ = np.einsum("vf,vcf->fc", shares, sums)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each row's probability of each class."""
        return np.asarray(special.softmax(self._scores(X), axis=1))

    def predict(self, X: ArrayLike) -> Array:
        """Return the class of each row."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def slopes(self, row: Array) -> Array:
        """Return (features, classes) weights that give a linear model's scores of one row.

        They are ``coef_``, but less where the row is clipped. The intercept is left out.
        """
        kept = _MOST_DEVIATIONS / np.maximum(np.abs(row), _MOST_DEVIATIONS)
        return np.asarray(self.coef_ * kept[:, None])

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        rows = _clipped(validate_data(self, X, dtype=np.float64, reset=False))
        if one_of("kernel", self.kernel, PENALTIES) == "linear":
            # Not BLAS, whose threads would go on spinning while the next images are described.
            scores = np.einsum("nf,cf->nc", rows, np.ascontiguousarray(self.coef_.T))
        else:
            runs = gen_batches(len(self.rows_), _MOST_ROWS // 4)
            scores = sum(self._kernel_scores(rows, run) for run in runs)
        if scores.shape != (len(rows), len(self.classes_)):
            raise ValueError("the classifier's coefficients do not match its classes")
        return np.asarray(scores + self.intercept_)

    def _widths(self) -> list[int]:
        """Return the number of main columns, and then that of each extra view's."""
        widths = [self.n_features_in_]
        for extra in self.extra if isinstance(self.extra, tuple) else [self.extra]:
            if width := whole_number("extra", extra, 0, widths[0] - 1):
                widths = [widths[0] - width, *widths[1:], width]
        return widths

    def _views(self) -> Array:
        """Return, for each view, the weight of a main column and of each extra view's."""
        shares = np.eye(len(widths := self._widths()))
        shares[0, 1:] = self.share
        shares[0, 0] -= shares[0, 1:].sum()
        if not (shares[0] > 0).all():
            raise ValueError(f"each share must be above 0, and their sum below 1, not {self.share}")
        return shares / widths

    def _columns(self) -> list[slice]:
        ends = itertools.accumulate(self._widths(), initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(ends)))

    def _own_pairs(self, rows: Array, part: Array, columns: slice) -> Array:
        """Return ``pairs_of`` some rows with themselves, without a copy of them all."""
        rows, total = rows[:, columns], np.zeros((len(part), len(part)), rows.dtype)
        for start in range(0, rows.shape[1], _RUN_COLUMNS):
            run = _clipped(rows[part, start : start + _RUN_COLUMNS])
            total += pairs_of(self.kernel, run, run)
        return total

    def _kernel(self, pairs: list[Array], view: Array) -> Array:
        """Return a view's float64 kernel matrix, given the pairs of the main and extra columns."""
        weighed = np.multiply(pairs[0], view[0], dtype=np.float64)
        for extra, weight in zip(pairs[1:], view[1:].tolist(), strict=True):
            weighed += extra * weight
        return weighed if self.kernel == "linear" else np.exp(-_GAMMA * weighed) / (2 * _GAMMA)

    def _kernel_scores(self, rows: Array, run: slice) -> Array:
        """Return what a run of the training rows adds to the scores."""
        known = self.rows_[run].astype(np.float64)
        pairs = [
            pairs_of(self.kernel, rows[:, columns], known[:, columns])
            for columns in self._columns()
        ]
        views = zip(self._views(), self.coef_, strict=True)
        return np.sum([self._kernel(pairs, view) @ dual[run] for view, dual in views], axis=0)


def _clipped(rows: Array) -> Array:
    return rows.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def _solve(system: Array, targets: Array, group_of: Array) -> tuple[Array, Array]:
    """Return the dual coefficients, and each row's scores from a fit without its group.

    The system is overwritten.
    """
    # The system is symmetric, so its transpose lets LAPACK work in place.
    factor = linalg.cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    dual, unseen = linalg.cho_solve((factor, True), targets, check_finite=False), targets.copy()
    inverse = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]  # The lower half.
    order = np.argsort(group_of, kind="stable")
    sizes = np.bincount(group_of)[group_of[order]]
    for size in np.unique(sizes):
        members = order[sizes == size].reshape(-1, size)
        ends = members[:, :, None], members[:, None]
        blocks = inverse[np.maximum(*ends), np.minimum(*ends)]
        unseen[members] -= np.linalg.solve(blocks, dual[members])
    return dual, unseen


def _calibrate(unseen: Array, labels: Array, group_of: Array) -> tuple[Array, Array]:
    """Return the weights of the regressions, and each class's bias, that fit unseen scores best.

    Regression shrinks a rare class's scores most, so the bias follows the class's size. A prior
    holds both at sensible values where the images are too few to say.
    """
    n_classes = unseen.shape[-1]
    log_sizes = np.log(np.bincount(labels))
    log_sizes -= log_sizes.mean()
    # The only group of a class cannot be recognised once it is left out.
    n_groups = np.bincount(np.unique(np.column_stack([labels, group_of]), axis=0)[:, 0])
    weights = (n_groups > 1)[labels] / np.bincount(labels)[labels]
    weights *= weights.sum() / max(weights @ weights, 1e-12)  # to the effective number of rows

    terms = np.vstack(
        [unseen.reshape(-1, *unseen.shape[2:]), [np.tile(log_sizes, (len(labels), 1))]]
    )
    truth = np.eye(n_classes)[labels]
    usual = np.zeros(unseen.shape[:2])
    usual[0] = 2 * np.log(2 * n_classes) / len(usual[0])
    start = np.append(usual, 0)
    spreads = np.append(np.full(usual.size, usual[0].sum()), 0.5)

    def loss(factors: Array) -> tuple[float, Array]:
        logs = special.log_softmax(np.tensordot(factors, terms, axes=1), axis=1)
        z_scores = (factors - start) / spreads  # under the normal prior
        gradient = np.tensordot(terms, weights[:, None] * (np.exp(logs) - truth), axes=2)
        return z_scores @ z_scores / 2 - weights @ logs[truth > 0], z_scores / spreads + gradient

    bounds = [(0.05 * each, None) for each in usual.flat] + [(None, None)]
    best = optimize.minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-11).x
    return best[:-1].reshape(usual.shape), best[-1] * log_sizes
