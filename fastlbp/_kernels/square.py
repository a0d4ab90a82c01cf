"""Codes of the 3x3 square."""

from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline
from fastlbp._runtime.simd import load, store, where

LANES = 64


@inline
def square_codes_at(source: Array, above: int, level: int, below: int) -> Any:
    """Return ``LANES`` uint8 codes, given the flat offsets of the first square's three rows."""
    centre = load(source, level + 1, LANES)
    codes = where(load(source, level + 2, LANES) >= centre, np.uint8(1), 0)
    codes = where(load(source, above + 2, LANES) >= centre, codes + 2, codes)
    codes = where(load(source, above + 1, LANES) >= centre, codes + 4, codes)
    codes = where(load(source, above, LANES) >= centre, codes + 8, codes)
    codes = where(load(source, level, LANES) >= centre, codes + 16, codes)
    codes = where(load(source, below, LANES) >= centre, codes + 32, codes)
    codes = where(load(source, below + 1, LANES) >= centre, codes + 64, codes)
    return where(load(source, below + 2, LANES) >= centre, codes + 128, codes)


@inline
def square_codes_run(source: Array, first: int, pitch: int, out: Array, at: int, n: int) -> None:
    """Write ``n >= LANES`` codes from ``out[at]`` on; the first square starts at ``source[first]``.

    Offsets are flat and rows lie ``pitch`` items apart. The last vector overlaps the one before,
    so nothing is read or written past the run. A run may span rows: the codes whose squares wrap
    around a row's end mean nothing.
    """
    for step in range(0, n, LANES):
        i = min(step, n - LANES)
        above = first + i
        store(out, at + i, square_codes_at(source, above, above + pitch, above + 2 * pitch))
