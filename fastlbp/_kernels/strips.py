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
def mirrored(index: int, size: int, border: int) -> int:
    """Return the pixel that stands in for one up to ``size - 1`` past an edge."""
    if border == REFLECT:
        return size - 1 - abs(size - 1 - abs(index))
    return min(max(index, 0), size - 1)


@stage
def fill_strip(
    gray: Array, top: int, left: int, rows: int, pitch: int, border: int, strip: Array
) -> None:
    """Copy ``rows`` x ``pitch`` pixels from (``top``, ``left``) on. They may lie outside."""
    height, width = gray.shape
    before, after = max(-left, 0), max(left + pitch - width, 0)
    zero = convert(splat(0, 1), strip)
    for row in range(rows):
        at = row * pitch
        if border == CONSTANT and not 0 <= top + row < height:
            for i in range(pitch):
                store(strip, at + i, zero)
            continue
        start = mirrored(top + row, height, border) * width
        copy_run(gray, start + left + before, strip, at + before, pitch - before - after)
        for k in range(before + after):
            col = k if k < before else pitch - before - after + k
            if border == CONSTANT:
                store(strip, at + col, zero)
            else:
                pixel = load(gray, start + mirrored(left + col, width, border), 1)
                store(strip, at + col, convert(pixel, strip))


@stage
def drain_strip(
    codes: Array, start: int, pitch: int, rows: int, cols: int, out: Array, at: int, width: int
) -> None:
    """Copy the first ``cols`` codes of each row into ``out``, whose rows are ``width`` long."""
    for row in range(rows):
        copy_run(codes, start + row * pitch, out, at + row * width, cols)
