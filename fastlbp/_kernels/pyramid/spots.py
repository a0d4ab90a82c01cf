"""Small dark and bright spots on a level of the pyramid; see ``reference/fundus/spots.py``."""

from typing import NamedTuple

import numpy as np

from fastlbp._kernels.pyramid.levels import REACH
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel

WINDOW = 15  # the side of the square whose clutter a spot must stand out from
_HALF = WINDOW // 2
_ROOM = 3  # The pixels this far along both axes must count, which keeps spots off the rim.
_LEAST_CLUTTER = 8  # a contrast of 0.2%


class Best(NamedTuple):
    """The strongest spots of each kind so far, in falling order. Both start as zeros."""

    strengths: Array
    places: Array


@kernel
def take_details(plane: Array, depth: Array, smooth: Array, tall: Array, out: Array) -> None:
    """Subtract each 7 x 7 mean from a light blur, where the pixel counts.

    ``smooth`` and ``tall`` are int32 scratch for one row. The edge of ``out`` is left as it is.
    """
    rows, cols = out.shape
    for top in range(rows - 2 * REACH):
        band = plane[top : top + 2 * REACH + 1]
        for col in range(cols):
            smooth[col] = band[2, col] + 2 * band[3, col] + band[4, col]
            total = 0
            for row in range(2 * REACH + 1):
                total += band[row, col]
            tall[col] = total
        depths, details = depth[top + REACH, REACH:], out[top + REACH, REACH:]
        for left in range(cols - 2 * REACH):
            blur, box = smooth[left + 2] + 2 * smooth[left + 3] + smooth[left + 4], 0
            for col in range(2 * REACH + 1):
                box += tall[left + col]
            # The blur sums 16 pixels and the box 49. ``+ 128 >> 8`` divides by 256 and rounds.
            detail = np.int32(49 * blur - 16 * box + 128) >> 8
            details[left] = detail if depths[left] > REACH else 0


@kernel
def mark_extremes(details: Array, least: int, out: Array) -> None:
    """Mark the peaks and pits of ``least`` or more whose window is in the plane."""
    rows, cols = details.shape
    for row in range(_HALF, rows - _HALF):
        above, here = details[row - 1, _HALF - 1 :], details[row, _HALF - 1 :]
        below, marks = details[row + 1, _HALF - 1 :], out[row, _HALF:]
        for left in range(cols - 2 * _HALF):
            low, high = np.int16(-least), np.int16(least)
            for step in range(3):
                col = left + step
                low = min(low, above[col], here[col], below[col])
                high = max(high, above[col], here[col], below[col])
            marks[left] = (here[left + 1] == low) | (here[left + 1] == high)


@kernel
def keep_strongest(details: Array, depth: Array, places: Array, rings: Array, best: Best) -> None:
    """Measure the spot at each flat place against each ring, which is a row of flat steps."""
    flat = details.reshape(-1)
    for place in places:
        row, col = divmod(place, details.shape[1])
        top, bottom, left, right = row - _ROOM, row + _ROOM, col - _ROOM, col + _ROOM
        corners = depth[top, left], depth[top, right], depth[bottom, left], depth[bottom, right]
        if min(corners) <= REACH:
            continue
        centre, clutter = flat[place], 0.0
        sign = 1 if centre > 0 else -1
        for ring, steps in enumerate(rings):
            kind = (centre > 0) * len(rings) + ring
            gap = 1 << 16  # more than any difference of two int16
            # Most spots are too faint even amid no clutter, which takes longest to measure.
            least = int(_LEAST_CLUTTER * best.strengths[kind, -1])
            for step in steps:
                gap = min(gap, sign * (centre - flat[np.uint64(place + step)]))
                if gap <= least:
                    break
            else:
                clutter = clutter or _clutter(details, depth, row - _HALF, col - _HALF)
                _insert(best, kind, gap / clutter, place)


@inline
def _clutter(details: Array, depth: Array, top: int, left: int) -> float:
    total = area = 0
    for down in range(WINDOW):
        line, depths = details[top + down, left:], depth[top + down, left:]
        for across in range(WINDOW):
            total += abs(line[across])
            area += depths[across] > REACH
    return total / area + _LEAST_CLUTTER


@inline
def _insert(best: Best, kind: int, strength: float, place: int) -> None:
    strengths, places = best.strengths[kind], best.places[kind]
    at = len(strengths) - 1
    if strength <= strengths[at]:
        return
    while at and strengths[at - 1] < strength:
        strengths[at], places[at] = strengths[at - 1], places[at - 1]
        at -= 1
    strengths[at], places[at] = strength, place
