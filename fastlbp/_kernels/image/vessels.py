"""The contrast of dark lines; see ``reference/quality.py``."""

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import kernel

CELL = 8


@kernel
def clearest_lines(pixels: Array, table: Array, planes: Array, out: Array) -> None:
    """Raise ``out`` to each column's clearest line in each band of ``CELL`` rows.

    ``pixels`` is (side, side, channels) uint8, whose green goes through ``table``. ``out`` leaves
    out a cell on every side, and ``planes`` is (2, side, side) float32 scratch.
    """
    side, logs, smooth = len(pixels), planes[0], planes[1]
    two, quarter = np.float32(2), np.float32(0.25)
    for row in range(side):
        green, line = pixels[row, :, pixels.shape[2] // 2], logs[row]
        for col in range(side):
            line[col] = table[green[col]]
    for row in range(1, side - 1):
        above, here, below, line = logs[row - 1], logs[row], logs[row + 1], smooth[row]
        for col in range(side):  # The row above is no longer needed, and takes the sums.
            above[col] = (above[col] + two * here[col] + below[col]) * quarter
        for col in range(side - 2):
            line[col + 1] = (above[col] + two * above[col + 1] + above[col + 2]) * quarter
    for row in range(CELL, side - CELL):
        above, here = smooth[row - 1, CELL - 1 :], smooth[row, CELL - 1 :]
        below, peaks = smooth[row + 1, CELL - 1 :], out[row // CELL - 1]
        for col in range(side - 2 * CELL):
            down = above[col + 1] + below[col + 1] - two * here[col + 1]
            across = here[col] + here[col + 2] - two * here[col + 1]
            mixed = below[col + 2] - below[col] - above[col + 2] + above[col]
            gap = np.sqrt((down - across) * (down - across) + mixed * mixed * quarter)
            peaks[col] = max(peaks[col], min(gap, down + across))
