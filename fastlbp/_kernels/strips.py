"""Moving rows into and out of a strip: a few padded rows, flat, that stay in the cache.

A coder runs along a strip as if it were one long row, so narrow images leave no lane idle. The
codes that wrap around a row's end are dropped on the way out.
"""

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, stage
from fastlbp._runtime.simd import convert, load, splat, store

VALID, REFLECT, EDGE, CONSTANT = range(4)


@inline
def copy_run(source: Array, start: int, out: Array, at: int, n: int) -> None:
    """Copy ``n`` items into ``out``'s dtype. The last vector overlaps the one before."""
    if n >= 64:
        for i in range(0, n - 64, 64):
            store(out, at + i, convert(load(source, start + i, 64), out))
        store(out, at + n - 64, convert(load(source, start + n - 64, 64), out))
    elif n >= 16:
        for step in range(0, n, 16):
            i = min(step, n - 16)
            store(out, at + i, convert(load(source, start + i, 16), out))
    else:
        for i in range(n):
            store(out, at + i, convert(load(source, start + i, 1), out))


@inline
def _mirrored(index: int, size: int, border: int) -> int:
    if border == REFLECT:
        return size - 1 - abs(size - 1 - abs(index))
    return min(max(index, 0), size - 1)


@stage
def fill_strip(gray: Array, first: int, rows: int, margin: int, border: int, strip: Array) -> None:
    """Copy rows from ``first`` on, with ``margin`` more pixels a side. They may lie outside."""
    height, width = gray.shape
    pitch = width + 2 * margin
    zero = convert(splat(0, 1), strip)
    for row in range(rows):
        at = row * pitch + margin
        if border == CONSTANT and not 0 <= first + row < height:
            for i in range(pitch):
                store(strip, row * pitch + i, zero)
            continue
        start = _mirrored(first + row, height, border) * width
        copy_run(gray, start, strip, at, width)
        for step in range(1, margin + 1):
            for col in -step, width - 1 + step:
                pixel = convert(load(gray, start + _mirrored(col, width, border), 1), strip)
                store(strip, at + col, zero if border == CONSTANT else pixel)


@stage
def drain_strip(
    codes: Array, start: int, pitch: int, rows: int, cols: int, out: Array, at: int
) -> None:
    """Pack the first ``cols`` codes of each row into ``out``."""
    for row in range(rows):
        copy_run(codes, start + row * pitch, out, at + row * cols, cols)


@inline
def aligned_start(scratch: Array) -> int:
    """Return the first index that begins a cache line: loads from there run twice as fast."""
    return int(-scratch.ctypes.data & 63) // scratch.itemsize
