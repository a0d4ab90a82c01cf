"""Distances between histograms, for kernel machines and nearest neighbours."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastlbp._kernels.clustering.histogram_distances import (
    CHUNK,
    ROOM,
    Workspace,
    add_distances,
    extreme_bits,
)
from fastlbp._runtime.arrays import Array, read_only
from fastlbp._runtime.options import one_of
from fastlbp._runtime.pool import balanced_step, run_each
from fastlbp._runtime.scratch import shaped_scratch
from fastlbp._runtime.signatures import public
from fastlbp._runtime.simd.vector import VECTOR_BYTES
from fastlbp.clustering.samples import as_samples

METRICS = ("chi2", "intersection")

_BLOCK_ROWS, _BLOCK_COLS = 128, 512
_LEAST_WORK = 2**19  # pairs of bins that are worth a thread


@public
def histogram_distances(X: ArrayLike, Y: ArrayLike | None = None, *, metric: str = "chi2") -> Array:
    """Compare each histogram of ``X`` with each of ``Y``.

    Parameters
    ----------
    X : array of shape (n, bins)
        A histogram a row: counts or shares, none of them negative.
    Y : array of shape (m, bins), optional
        By default ``X``, which takes about half the time.
    metric : {"chi2", "intersection"}
        Chi-square is ``sum((x - y)**2 / (x + y))`` over the bins that are not empty in both.
        The other is ``(sum(x) + sum(y)) / 2 - sum(minimum(x, y))``.

    Returns
    -------
    array of shape (n, m)
        float32 if both inputs are, and otherwise float64. Equal rows give exactly 0.

    Examples
    --------
    >>> fastlbp.histogram_distances([[3, 1, 0], [1, 3, 0]])
    array([[0., 2.],
           [2., 0.]])
    >>> fastlbp.histogram_distances([[0.75, 0.25]], [[0.5, 0.5]], metric="intersection")
    array([[0.25]])
    """
    is_chi2 = one_of("metric", metric, METRICS) == "chi2"
    given = {"X": X} if Y is None or Y is X else {"X": X, "Y": Y}
    tables = [_as_table(name, table) for name, table in given.items()]
    if tables[0].shape[1] != tables[-1].shape[1]:
        raise ValueError(f"X has {tables[0].shape[1]} bins, but Y {tables[-1].shape[1]}")
    dtype = np.result_type(*tables)
    out = np.empty((len(tables[0]), len(tables[-1])), dtype)

    leasts, greatests = zip(*map(_extremes, given, tables), strict=True)
    scale, floor = _scaling(max(greatests), dtype)
    if min(leasts) * scale < floor * 2**24:  # Their cubes would underflow in float32.
        dtype = np.dtype(np.float64)
        scale, floor = _scaling(max(greatests), dtype)
    _fill_blocks([as_samples(table, dtype) for table in tables], is_chi2, scale, floor, out)
    return out


def _as_table(name: str, values: Any) -> Array:
    array = np.asarray(values)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must hold a histogram a row, not shape {array.shape}: reshape it to "
            "(histograms, bins), and give scikit-learn all distances with metric='precomputed'"
        )
    return as_samples(array)


def _extremes(name: str, table: Array) -> tuple[float, float]:
    """Check the values, and return the least positive one and the greatest."""
    unsigned = np.dtype(f"u{table.itemsize}")
    bits = np.array(extreme_bits(table.ravel().view(unsigned)), unsigned)
    least, greatest = bits.view(table.dtype).tolist()
    # Read as unsigned, any negative value, infinity or NaN is greater than all valid ones.
    if math.isfinite(greatest) and math.copysign(1, greatest) > 0:
        return least or math.inf, greatest
    is_valid = (table >= 0) & (table < np.inf)
    if is_valid.all():  # The sign was that of -0.0.
        return _extremes(name, read_only(abs(table)))
    row, col = np.unravel_index(is_valid.argmin(), table.shape)
    raise ValueError(
        f"{name}[{row}, {col}] is {table[row, col]}, but histograms hold no negative values, "
        "NaN or infinity"
    )


def _scaling(greatest: float, dtype: np.dtype) -> tuple[float, float]:
    """Return the scale and the floor that keep cubes of the values within the dtype's range."""
    top = np.finfo(dtype).maxexp
    return 2.0 ** min(top // 3 - 2 - math.frexp(greatest)[1], top - 2), 2.0 ** -(top // 3)


def _fill_blocks(
    tables: list[Array], is_chi2: bool, scale: float, floor: float, out: Array
) -> None:
    """Compare the first table with the last. If they are one, mirror the upper blocks."""
    X, Y, is_symmetric = tables[0], tables[-1], len(tables) == 1
    dtype, lanes = X.dtype, VECTOR_BYTES // X.itemsize
    if len(Y) < min(len(X), 4 * lanes):  # Y's rows fill the lanes.
        X, Y, out = Y, X, out.T
    tall, wide = _block_shape(len(X), len(Y), X.shape[1], is_symmetric)
    # The intersection's distance is half of the city block's.
    unit = 1 / scale if is_chi2 else 0.5 / scale

    def fill(corner: tuple[int, int]) -> None:
        top, left = corner
        down, across = slice(top, top + tall), slice(left, left + wide)
        block = out[down, across]
        rows, cols = block.shape
        totals = shaped_scratch("distance totals", (rows, cols + lanes), np.float64)
        totals.fill(0)
        space = Workspace(
            dtype.type(scale),
            dtype.type(floor),
            shaped_scratch("distance values", (rows, ROOM), dtype),
            shaped_scratch("distance places", (rows, 2, ROOM), np.uint16),
            shaped_scratch("distance counts", (rows, 2), np.intp),
            shaped_scratch("distance others", (lanes, CHUNK), dtype),
            shaped_scratch("distance columns", (ROOM, lanes), dtype),
        )
        add_distances(X[down], Y[across], is_chi2, space, totals)
        np.multiply(totals[:, :cols], unit, out=block)
        if is_symmetric:  # The order of a sum follows its row, so mirror inside the block too.
            is_below = np.tri(cols, rows, -1, bool) if top == left else True
            np.copyto(out[across, down], block.T, where=is_below)

    tops = range(0, len(X), tall)
    run_each(
        fill, [(top, left) for top in tops for left in range(top * is_symmetric, len(Y), wide)]
    )


def _block_shape(rows: int, cols: int, bins: int, is_symmetric: bool) -> tuple[int, int]:
    """Share the rows among the threads, or the columns if the rows are few."""
    if rows < 32 and not is_symmetric:
        return rows, balanced_step(cols, _LEAST_WORK // ((rows + 8) * bins), 8 * _BLOCK_COLS)
    least = _LEAST_WORK // (cols * bins)
    # Thin blocks waste little below the diagonal.
    most = min(max(rows // 6, least, 16), _BLOCK_ROWS) if is_symmetric else _BLOCK_ROWS
    return balanced_step(rows, least, most), _BLOCK_COLS
