"""Stride-1 max-pooling.

A pass takes the maximum of four shifted copies, which makes windows up to four times as long,
so the cost grows with the logarithm of the size. Between the first pass and the last, a tile
is one flat run, updated in place: a shift by ``pitch`` goes down, a shift by 1 goes right, and
the values that wrap around a row's end are never used. Tiles need a vector of slack at the end.
"""

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd import lanes_of, load, maximum, store


@inline
def _shifts(span: int, size: int, stride: int) -> tuple[int, int, int]:
    """Return the shifts that take windows of ``span`` as far towards ``size`` as one pass can."""
    room = size - span
    return min(span, room) * stride, min(2 * span, room) * stride, min(3 * span, room) * stride


@stage
def _max_of_four(
    source: Array, first: int, source_pitch: int, shifts: tuple[int, int, int],
    out: Array, at: int, out_pitch: int, rows: int, cols: int,
) -> None:  # fmt: skip
    a, b, c = shifts
    lanes = lanes_of(out)
    for row in range(rows):
        read, write = first + row * source_pitch, at + row * out_pitch
        if cols < lanes:
            for i in range(read, read + cols):
                out[write + i - read] = max(source[i], source[i + a], source[i + b], source[i + c])
            continue
        for step in range(0, cols, lanes):
            j = min(step, cols - lanes)
            near = maximum(load(source, read + j), load(source, read + j + a))
            far = maximum(load(source, read + j + b), load(source, read + j + c))
            store(out, write + j, maximum(near, far))


@stage
def _lengthen(tile: Array, n: int, stride: int, span: int, size: int) -> None:
    """Turn the maxima of ``span`` items ``stride`` apart, in ``tile[:n]``, into those of ``size``."""
    while span < size:
        a, b, c = _shifts(span, size, stride)
        n -= c
        for i in range(0, n, lanes_of(tile)):
            near = maximum(load(tile, i), load(tile, i + a))
            store(tile, i, maximum(near, maximum(load(tile, i + b), load(tile, i + c))))
        span *= 4


@inline
def pool_in_place(tile: Array, pitch: int, rows: int, size: int) -> None:
    _lengthen(tile, rows * pitch, pitch, 1, size)
    _lengthen(tile, (rows - size + 1) * pitch, 1, 1, size)


@stage
def pool_into_tile(
    source: Array, first: int, source_pitch: int, rows: int, cols: int,
    height: int, width: int, tile: Array, pitch: int,
) -> None:  # fmt: skip
    """Fill a tile with the ``height`` x ``width`` maxima of ``rows`` x ``cols`` source pixels."""
    rows_left = rows - min(height, 4) + 1
    runs, length = rows_left, cols
    if pitch == cols == source_pitch:
        runs, length = 1, rows_left * cols
    shifts = _shifts(1, height, source_pitch)
    _max_of_four(source, first, source_pitch, shifts, tile, 0, pitch, runs, length)
    _lengthen(tile, rows_left * pitch, pitch, 4, height)
    _lengthen(tile, (rows - height + 1) * pitch, 1, 1, width)


@kernel
def max_pool_rows(
    pixels: Array, cols: int, size: int, tile: Array, pitch: int, tile_rows: int, out: Array
) -> None:
    """Pool flat ``pixels`` into flat ``out``, ``tile_rows`` rows of the result at a time."""
    out_rows, out_cols = pixels.size // cols - size + 1, cols - size + 1
    # The last pass writes the result, so the tile's windows stop at a quarter of the width.
    width = (size + 3) // 4
    shifts = _shifts(width, size, 1)
    for row in range(0, out_rows, tile_rows):
        rows = min(tile_rows, out_rows - row)
        pool_into_tile(pixels, row * cols, cols, rows + size - 1, cols, size, width, tile, pitch)
        _max_of_four(tile, 0, pitch, shifts, out, row * out_cols, out_cols, rows, out_cols)


def tile_pitch(cols: int) -> int:
    """Choose a tile's row length: short rows stay packed, long ones start on cache lines."""
    return cols if cols < 256 else -(-cols // 64) * 64
