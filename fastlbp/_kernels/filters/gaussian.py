"""Gaussian smoothing of a few rows at a time, first down and then across.

``taps[k]`` weighs both pixels at distance k. Each value is the same sum in the same order, wherever
it lies in a vector or a tile. The pixels of the plane's edge go on for ever.
"""

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import stage
from fastlbp._runtime.simd.operations import lane_count, load, multiply_add, splat, store
from fastlbp._runtime.simd.scalars import item

RUN_BYTES = 256  # a step; a shorter one waits for its own last sum
run_of = lane_count(RUN_BYTES)


@stage
def smooth_down(
    plane: Array, rows: tuple[int, int], cols: tuple[int, int], taps: Array, lines: Array, at: int
) -> None:
    """Write the rows of a span to ``lines``, where the plane's column 0 is column ``at``."""
    run, (last, pitch) = run_of(plane), (plane.shape[0] - 1, plane.shape[1])
    for col in range(cols[0] - cols[0] % run, cols[1], run):
        for row in range(*rows):
            sums = splat(plane.dtype.type(0), run)
            for k in range(taps.size - 1, 0, -1):  # Small terms go first.
                above = load(plane, max(row - k, 0) * pitch + col, run)
                below = load(plane, min(row + k, last) * pitch + col, run)
                sums = multiply_add(above + below, item(taps, k), sums)
            sums = multiply_add(load(plane, (row, col), run), taps[0], sums)
            store(lines, (row - rows[0], at + col), sums)


@stage
def smooth_across(line: Array, start: int, n: int, taps: Array, out: Array) -> None:
    """Write ``n`` values from column ``start`` on, and some more to fill a vector."""
    run = run_of(line)
    for j in range(0, n, run):
        col, sums = start + j, splat(line.dtype.type(0), run)
        for k in range(taps.size - 1, 0, -1):
            pair = load(line, col - k, run) + load(line, col + k, run)
            sums = multiply_add(pair, item(taps, k), sums)
        store(out, j, multiply_add(load(line, col, run), taps[0], sums))
