"""scikit-image's ``graycomatrix`` and ``graycoprops``."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastlbp._kernels.compat.glcm_skimage import (
    AT_ONCE,
    add_each_pair,
    divide_counts,
    sum_by_difference,
    sum_logarithms,
    sum_row_moments,
    sum_squares,
)
from fastlbp._runtime.arrays import Array, plain, read_only
from fastlbp.compat.patching import unpatched
from fastlbp.features.matrices.binning import MOST_HELD_LEVELS, as_levels
from fastlbp.features.matrices.pair_tables import add_matrices
from fastlbp.parts.scene import Scene

# Threads with tables of their own pay from this many pairs, and this many pixels a cell.
_PAIRS_FOR_THREADS, _PIXELS_A_CELL = 2**20, 4
_LONGEST_STEP = 2**31
_WEIGHTS: dict[str, Any] = {
    "contrast": np.square,
    "dissimilarity": np.abs,
    "homogeneity": lambda d: 1 / (1 + d * d),
}


def _original(name: str) -> Any:
    import skimage.feature

    return unpatched(getattr(skimage.feature, name))


def _require_axes(array: Array, ndim: int, name: str) -> None:
    if not array.size:
        raise ValueError(f"The parameter `{name}` cannot be an empty array")
    if array.ndim != ndim:
        raise ValueError(f"The parameter `{name}` must be a {ndim}-dimensional array")


def graycomatrix(
    image: ArrayLike,
    distances: ArrayLike,
    angles: ArrayLike,
    levels: int | None = None,
    symmetric: bool = False,
    normed: bool = False,
) -> Array:
    """Stand in for ``skimage.feature.graycomatrix``, with the very same counts.

    Parameters
    ----------
    image : integer array of shape (H, W)
        Its values are from 0 to ``levels - 1``.
    distances, angles : sequences of numbers
        A pair's second pixel lies ``distance * sin(angle)`` rows below the first, and
        ``distance * cos(angle)`` columns to its right, both rounded.
    levels : int, optional
        256 for 8-bit images, and required for others.
    symmetric : bool
        Count each pair both ways.
    normed : bool
        Make each matrix sum to 1.

    Returns
    -------
    array of shape (levels, levels, distances, angles)
        uint32, or float64 if normed.

    Examples
    --------
    >>> from fastlbp.compat.skimage import graycomatrix
    >>> graycomatrix(np.array([[0, 1, 1]], np.uint8), [1], [0], levels=2)[..., 0, 0].tolist()
    [[0, 1], [0, 1]]
    """
    pixels = np.asarray(image)
    _require_axes(pixels, 2, "image")
    lengths, turns = np.asarray(distances, np.float64), np.asarray(angles, np.float64)
    _require_axes(lengths, 1, "distances")
    _require_axes(turns, 1, "angles")
    steps, side = _steps(lengths.tobytes(), turns.tobytes()), _checked_levels(pixels, levels)
    if steps is None or side > MOST_HELD_LEVELS or pixels.dtype.kind not in "iu":
        return np.asarray(
            _original("graycomatrix")(image, distances, angles, levels, symmetric, normed)
        )

    size = side * side * len(steps)
    counts = np.zeros(size + -size % AT_ONCE, np.float64 if normed else np.uint32)
    out = counts[:size].reshape(side, side, lengths.size, turns.size)
    if pixels.size * len(steps) < _PAIRS_FOR_THREADS or pixels.size < _PIXELS_A_CELL * side * side:
        narrow = pixels if pixels.dtype.char == "B" else pixels.astype(np.uint16, copy=False)
        add_each_pair(plain(narrow), steps, bool(symmetric), side, counts)
    else:
        pixels, scale = as_levels(pixels, side)
        by_step = out.reshape(side, side, -1).transpose(2, 0, 1)
        add_matrices(Scene(pixels), scale, steps, bool(symmetric), by_step)
    if normed:
        rows, cols = pixels.shape
        pairs = [max(rows - abs(y), 0) * max(cols - abs(x), 0) or 1 for _, y, x in steps.tolist()]
        totals = np.array(pairs * (AT_ONCE + 1)) * (2.0 if symmetric else 1.0)
        divide_counts(counts, len(steps), totals)
    return out


def _checked_levels(pixels: Array, levels: Any) -> int:
    if pixels.dtype.kind == "f":
        raise ValueError("Float images are not supported by graycomatrix: convert to integers")
    if levels is None and pixels.dtype.char not in "bB":
        raise ValueError("The levels argument is required for data types other than uint8")
    if pixels.dtype.kind == "i" and pixels.min() < 0:
        raise ValueError("Negative-valued images are not supported")
    levels = 256 if levels is None else levels
    if (levels < 256 or pixels.itemsize > 1) and (greatest := pixels.max()) >= levels:
        raise ValueError(
            "The maximum grayscale value in the image should be smaller than the number of "
            f"levels, but {greatest} is not below {levels}"
        )
    return operator.index(levels)


@functools.lru_cache(64)
def _steps(lengths: bytes, turns: bytes) -> Array | None:
    """Return the original's offsets, or None where it computes with undefined integers."""
    distances, angles = np.frombuffer(lengths).tolist(), np.frombuffer(turns).tolist()
    if not all(abs(each) < _LONGEST_STEP for each in distances + angles):
        return None
    exact = np.array([(0, math.sin(a) * d, math.cos(a) * d) for d in distances for a in angles])
    # Rounded as there, where adding a half takes sin(pi / 6), just short of a half, up to 1.
    return np.asarray((exact + np.copysign(0.5, exact)).astype(np.int64))


def graycoprops(P: Array, prop: str = "contrast") -> Array:
    """Stand in for ``skimage.feature.graycoprops``, within 1e-9.

    Parameters
    ----------
    P : array of shape (levels, levels, distances, angles)
        Co-occurrence matrices, normed or not.
    prop : str
        One of "contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation", "mean",
        "variance", "std" and "entropy".

    Returns
    -------
    float64 array of shape (distances, angles)

    Examples
    --------
    >>> from fastlbp.compat.skimage import graycoprops
    >>> graycoprops(np.array([[0, 1], [0, 1]]).reshape(2, 2, 1, 1), "contrast").tolist()
    [[0.5]]
    """
    _require_axes(np.asarray(P), 4, "P")
    levels, other_levels, *shape = P.shape
    if levels != other_levels:
        raise ValueError("num_level and num_level2 must be equal.")
    p = _Matrices(P)
    if prop in _WEIGHTS:
        total, weighed = p.sums(sum_by_difference, p.count, _weights(prop, levels, p.count))
        values = weighed / total
    elif prop in ("ASM", "energy"):
        total, squares = p.sums(sum_squares)
        values = squares / total**2 if prop == "ASM" else np.sqrt(squares) / abs(total)
    elif prop == "entropy":
        total, logarithms = p.sums(sum_logarithms)
        values = (total * np.log(total) - logarithms) / total
    elif prop in ("mean", "variance", "std", "correlation"):
        values = _moment(p, prop)
    else:
        raise ValueError(f"{prop} is an invalid property")
    return np.asarray(
        _original("graycoprops")(P, prop) if values is None else values.reshape(shape)
    )


@functools.lru_cache(16)
def _weights(prop: str, levels: int, matrices: int) -> Array:
    return np.repeat(_WEIGHTS[prop](np.arange(1.0 - levels, levels + AT_ONCE)), matrices)


class _Matrices:
    """Interleaved matrices, as the kernels take them."""

    def __init__(self, matrices: Array) -> None:
        dtype = np.uint32 if matrices.dtype == np.uint32 else np.float64
        rows = np.require(np.asarray(matrices), dtype, ["C", "A"]).reshape(len(matrices), -1)
        self.levels, self.width = rows.shape
        self.count, spare = self.width // self.levels, -self.width % AT_ONCE
        self.rows = read_only(
            np.hstack([rows, np.zeros((self.levels, spare), dtype)]) if spare else rows
        )

    def columns(self, kernel: Any, *arguments: Any) -> Array:
        """Return a kernel's sums down the columns, as (3, levels, matrices)."""
        kernel(self.rows, *arguments, sums := np.zeros((3, self.rows.shape[1] + AT_ONCE)))
        return sums[:, : self.width].reshape(3, self.levels, -1)

    def sums(self, kernel: Any, *arguments: Any) -> tuple[Array, Array]:
        """Return each matrix's total, or 1 if it is empty, and the kernel's other sum."""
        total, other, _ = np.ones(self.levels) @ self.columns(kernel, *arguments)
        return total + (total == 0), other


def _moment(p: _Matrices, prop: str) -> Any:
    """Return a property of the levels' moments, or None where the original's rounding decides."""
    total, first = p.sums(sum_row_moments, np.zeros(p.width + AT_ONCE))
    if prop == "mean":
        return first / total
    centers = np.tile(first / total, p.levels + AT_ONCE)
    counts, gaps, squares = p.columns(sum_row_moments, centers) / total
    variance = squares.sum(axis=0)
    if prop != "correlation":
        return variance if prop == "variance" else np.sqrt(variance)
    levels = np.arange(float(p.levels))
    other_gaps = levels[:, None] - levels @ counts
    other_variance = np.einsum("jk,jk,jk->k", counts, other_gaps, other_gaps)
    is_one_cell = variance + other_variance < 1e-24
    if (~is_one_cell & (np.minimum(variance, other_variance) < 1e-12)).any():
        return None
    spread = np.sqrt(variance * other_variance) + is_one_cell
    return np.where(is_one_cell, 1.0, np.einsum("jk,jk->k", gaps, other_gaps) / spread)
