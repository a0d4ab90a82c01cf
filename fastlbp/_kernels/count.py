"""Histograms of byte codes."""

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import stage

COUNT_SCRATCH = 8192


@stage
def count_bytes(codes: Array, first: int, n: int, scratch: Array, counts: Array) -> None:
    """Add the histogram of ``n`` uint8 codes from flat offset ``first`` to 256 int64 ``counts``.

    ``scratch`` is ``COUNT_SCRATCH`` bytes. Runs of 255 cost almost nothing, so to leave codes
    out, set them to 255 and take their number off that bin.
    """
    for i in range(n):
        counts[codes[np.uint64(first + i)]] += 1
