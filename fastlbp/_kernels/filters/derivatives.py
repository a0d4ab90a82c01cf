"""Differences along rows of ``n`` values, which have room for a vector more.

Each row is done in vectors as if it had no ends, and then its ends are done again, a lane each.
A ring holds row i of the image at ``i % RING``.
"""

from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, stage
from fastlbp._runtime.simd.operations import convert, lanes_of, load, sqrt, store

RING = 16


@inline
def neighbours(i: int, n: int) -> tuple[int, int, np.float32]:
    """Return the two places whose difference ``numpy.gradient`` takes at i, and its weight."""
    before, after = max(i - 1, 0), min(i + 1, n - 1)
    return before, after, np.float32(0.5 if after - before == 2 else 1)


@stage
def sobel(three: tuple[Array, Array, Array], n: int, down: Array, across: Array) -> None:
    """Write Sobel's sums for the middle one of three rows. The pixels at its ends are repeated."""
    lanes = lanes_of(down)
    for j in range(1, n - 1, lanes):
        _sobel_at(three, j, n, lanes, down, across)
    for j in (0, n - 1):
        _sobel_at(three, j, n, 1, down, across)


@inline
def _sobel_at(three: Any, j: int, n: int, lanes: int, down: Array, across: Array) -> None:
    (above, level, below), (left, right, _) = three, neighbours(j, n)
    falling = load(below, right, lanes) - load(above, left, lanes)
    rising = load(above, right, lanes) - load(below, left, lanes)
    store(down, j, (load(below, j, lanes) - load(above, j, lanes)) * 2 + (falling - rising))
    sideways = load(level, right, lanes) - load(level, left, lanes)
    store(across, j, sideways * 2 + (falling + rising))


@stage
def hessian(ring: Array, row: int, shape: tuple[int, int], out: Array) -> None:
    """Write the eigenvalues of a row's second differences to ``out[:2]``."""
    lanes, n = lanes_of(ring), shape[1]
    for j in range(2, n - 2, lanes):
        _hessian_at(ring, row, j, shape, lanes, out)
    for j in (0, min(1, n - 1), max(n - 2, 0), n - 1):
        _hessian_at(ring, row, j, shape, 1, out)


@inline
def _hessian_at(ring: Array, row: int, j: int, shape: Any, lanes: int, out: Array) -> None:
    height, n = shape
    above, below, per_row = neighbours(row, height)
    left, right, per_col = neighbours(j, n)
    first = _down(ring, below, height, j, lanes) - _down(ring, above, height, j, lanes)
    mixed = _down(ring, row, height, right, lanes) - _down(ring, row, height, left, lanes)
    second = _across(ring, row, right, n, lanes) - _across(ring, row, left, n, lanes)
    store_eigenvalues(out, j, first * per_row, mixed * per_col, second * per_col)


@inline
def _down(ring: Array, row: int, height: int, j: int, lanes: int) -> Any:
    above, below, weight = neighbours(row, height)
    return (load(ring, (below % RING, j), lanes) - load(ring, (above % RING, j), lanes)) * weight


@inline
def _across(ring: Array, row: int, j: int, n: int, lanes: int) -> Any:
    left, right, weight = neighbours(j, n)
    return (load(ring, (row % RING, right), lanes) - load(ring, (row % RING, left), lanes)) * weight


@inline
def store_eigenvalues(out: Array, j: int, first: Any, mixed: Any, second: Any) -> None:
    """Write those of symmetric 2 x 2 matrices to ``out[:2]``, the larger first."""
    middle, half = (first + second) * 0.5, (first - second) * 0.5
    gap = sqrt(half * half + mixed * mixed)
    store(out, (0, j), convert(middle + gap, out))
    store(out, (1, j), convert(middle - gap, out))
