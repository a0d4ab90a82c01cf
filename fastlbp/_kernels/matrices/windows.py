"""Co-occurrence sums in sliding windows, each updated from the window before it.

A window starts in the frame, where it holds nothing. At each pixel that it moves, one line of pairs
enters and one leaves. All running sums are exact, so a value does not depend on where its tile
began.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._kernels.matrices.pair_features import (
    CENTER,
    PAIRS,
    PARTS_AT_ONCE,
    SUMS,
    WEIGHTS,
    centered,
)
from fastlbp._kernels.matrices.pairs import place_in_triangle
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd.operations import (
    bitmask,
    convert,
    lane,
    lanes_of,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)

# The codes of the pair that starts at a pixel, each 0 where none does: its cell in the matrix's
# triangle, its lower and its higher level, their sum, and their difference plus 1.
CELL, LOW, HIGH, SUM, DIFFERENCE = range(5)
KINDS = 5
POWERS = 4  # of a pair's sum of levels; cluster prominence needs the fourth

_AT_ONCE = 32


class Sweep(NamedTuple):
    """Where the windows of a tile lie. Each field but the last two has an entry an axis."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    radii: tuple[int, ...]
    starts: tuple[int, ...]  # of the windows' centres
    stops: tuple[int, ...]
    step: int
    first: int  # the flat place of the tile's first pixel


class Tally(NamedTuple):
    """A histogram, and the tables that update its entropy and energy as pairs come and go.

    A counter holds its count plus the row at which the gains of its kind of entry start, so one
    look-up serves the diagonal, the other cells and the outside alike.
    """

    counters: Array
    gains: Array  # what one more pair adds to the sums of n log n and of n squared
    heights: Array  # the matrix entry that one more pair makes
    reached: Array  # how many entries reach each height; empty if the greatest is not wanted
    whole: Array  # n log n of all entries, by the number of pairs
    unit: float  # of n log n, which is held as a whole number


@kernel
def code_pairs(levels: Array, parts: Array, offsets: Array, out: Array) -> None:
    """Fill (kinds, steps, size) zeros with the pairs of one part."""
    part = parts[0]
    for k in range(out.shape[1]):
        offset = offsets[0, k]
        for i in range(part.first, part.stop, _AT_ONCE):
            a = convert(load(levels, i, _AT_ONCE), out)
            b = convert(load(levels, i + offset, _AT_ONCE), out)
            low = minimum(a, b)
            high = where(low != 0, maximum(a, b), 0)
            store(out, (CELL, k, i), place_in_triangle(low, high))
            store(out, (LOW, k, i), low)
            store(out, (HIGH, k, i), high)
            store(out, (SUM, k, i), low + high)
            store(out, (DIFFERENCE, k, i), high - low + minimum(low, 1))


@inline
def _add(array: Array, at: Any, vector: Any) -> None:
    lanes = lanes_of(vector)
    store(array, at * lanes, load(array, at * lanes, lanes) + vector)


@inline
def _put_powers(pairs: int, raw: Any, fit: bool, out: Array, at: Any) -> None:
    """Write the sums of powers: as they are if they ``fit`` a float, and else about their mean.

    The raw sums may have overflowed int64. They are right modulo 2**64, and the centred ones fit.
    """
    c: Any = 0
    sums = (lane(raw, 0), lane(raw, 1), lane(raw, 2), lane(raw, 3))
    if not fit:
        c = np.int64(sums[0] / max(pairs, 1) + 0.5)
        sums = centered(pairs, c, *sums)
    values = (c, *sums)
    for k in range(POWERS + 1):
        out[at + np.uint64((CENTER + k) * PARTS_AT_ONCE)] = values[k]


@inline
def _place(window: Any) -> Any:
    """Return where a window's first sum lies among those of its matrix."""
    at_once = np.uint64(PARTS_AT_ONCE)
    return window // at_once * np.uint64(SUMS * PARTS_AT_ONCE) + window % at_once


@kernel
def slide_moments(
    codes: Array, sweep: Sweep, spans: Array, tables: Any, changes: Any, out: Array
) -> None:
    """Fill the sums of differences' weights and, unless their table is empty, of the sums' powers.

    ``spans`` is (matrices, their steps, axes, 2): where a window's pairs start and stop, from its
    centre. ``changes`` is room for what the sums gain from each window of a row to the next, which
    is updated from row to row. ``out`` has a flat row a matrix.
    """
    (weights, powers, fit), (weight_changes, power_changes) = tables, changes
    (slices, rows, cols), (plane, pitch, _), radius = sweep.shape, sweep.strides, sweep.radii[2]
    for m in range(len(spans)):
        sums, window = out[m], np.uint64(0)
        for z in range(sweep.starts[0], sweep.stops[0], sweep.step):
            for x in range(len(weight_changes)):
                store(weight_changes, x * WEIGHTS, splat(0.0, WEIGHTS))
                store(power_changes, x * POWERS, splat(0, POWERS))
            for y in range(-sweep.radii[1], sweep.stops[1]):
                for k in range(spans.shape[1]):
                    span, step = spans[m, k], m * spans.shape[1] + k
                    differences, level_sums = codes[DIFFERENCE, step], codes[SUM, step]
                    # Rows -1 and ``rows`` are the frame, and stand for all that lie beyond.
                    below = sweep.first + min(max(y + span[1, 1] - 1, -1), rows) * pitch
                    above = sweep.first + min(max(y + span[1, 0] - 1, -1), rows) * pitch
                    # A column of pairs counts from one window of the row up to a later one.
                    enters, leaves = radius + 1 - span[2, 1], radius + 1 - span[2, 0]
                    for each in range(max(z + span[0, 0], 0), min(z + span[0, 1], slices)):
                        for x in range(cols):
                            new = np.uint64(below + each * plane + x)
                            old = np.uint64(above + each * plane + x)
                            gain = load(weights, differences[new] * WEIGHTS, WEIGHTS)
                            gain -= load(weights, differences[old] * WEIGHTS, WEIGHTS)
                            _add(weight_changes, x + enters, gain)
                            _add(weight_changes, x + leaves, -gain)
                            if powers.size:
                                raised = load(powers, level_sums[new] * POWERS, POWERS)
                                raised -= load(powers, level_sums[old] * POWERS, POWERS)
                                _add(power_changes, x + enters, raised)
                                _add(power_changes, x + leaves, -raised)
                if y < sweep.starts[1] or (y - sweep.starts[1]) % sweep.step:
                    continue
                # The running total of the changes along the row gives each window's sums.
                weighed, raw = splat(0.0, WEIGHTS), splat(0, POWERS)
                center = sweep.starts[2] + radius
                for x in range(sweep.stops[2] + radius):
                    weighed += load(weight_changes, x * WEIGHTS, WEIGHTS)
                    raw += load(power_changes, x * POWERS, POWERS)
                    if x == center:
                        at = _place(window)
                        for k in range(WEIGHTS):
                            sums[at + np.uint64(k * PARTS_AT_ONCE)] = lane(weighed, k)
                        if powers.size:
                            _put_powers(np.int64(lane(weighed, PAIRS)), raw, fit, sums, at)
                        center, window = center + sweep.step, window + np.uint64(1)


@kernel
def slide_histogram(
    codes: Array, sweep: Sweep, edges: Any, tally: Tally, column: int, out: Array
) -> None:
    """Fill a histogram's bits into a column of the sums, and its squares into the next.

    The column after that gets its greatest entry, if that is wanted. ``slide_moments`` comes first.
    ``edges`` has the flat offsets from a window's centre of the codes that enter it and that leave
    it, and where each matrix's offsets end, after a 0.
    """
    (entering, leaving, ends), (counters, gains, heights, reached, whole, unit) = edges, tally
    (plane, pitch, _), radius = sweep.strides, sweep.radii[2]
    for m in range(len(out)):
        sums, window = out[m], np.uint64(0)
        for z in range(sweep.starts[0], sweep.stops[0], sweep.step):
            for y in range(sweep.starts[1], sweep.stops[1], sweep.step):
                row, gained, top = sweep.first + z * plane + y * pitch, splat(0, 2), 0
                center, stop = row + sweep.starts[2], row + sweep.stops[2]
                first_edge, last_edge = np.uint64(ends[m]), np.uint64(ends[m + 1])
                # The window slides on into the frame, which leaves the counters as they were.
                differs = np.uint64(0)
                for x in range(row - radius, row + sweep.shape[2] + radius + 1):
                    # In flat areas, what leaves also enters. Bit 0 of ``differs`` says whether
                    # this move changes any code, and the higher bits say so of the next moves.
                    if not (x - row + radius) % _AT_ONCE:
                        for t in range(first_edge, last_edge):
                            olds = load(codes, x + leaving[t], _AT_ONCE)
                            differs |= bitmask(olds != load(codes, x + entering[t], _AT_ONCE))
                    for t in range(first_edge, last_edge if differs & np.uint64(1) else first_edge):
                        old = codes[np.uint64(x + leaving[t])]
                        new = codes[np.uint64(x + entering[t])]
                        # Both are read first, so that neither waits for the other's store.
                        fewer = np.uint32(counters[old] - 1)
                        before = np.uint32(counters[new] - np.uint32(old == new))
                        counters[old], counters[new] = fewer, before + 1
                        gained += load(gains, 2 * before, 2) - load(gains, 2 * fewer, 2)
                        if reached.size:
                            reached[heights[fewer]] -= 1
                            reached[heights[before]] += 1
                            top = max(top, heights[before])
                    differs >>= np.uint64(1)
                    if x == center and x < stop:
                        at = _place(window)
                        # ``sums[at]`` is the window's number of pairs, from ``slide_moments``.
                        bits = whole[np.uint32(sums[at])] - lane(gained, 0)
                        at += np.uint64(column * PARTS_AT_ONCE)
                        sums[at] = bits * unit
                        sums[at + np.uint64(PARTS_AT_ONCE)] = lane(gained, 1)
                        if reached.size:
                            while top and not reached[top]:
                                top -= 1
                            sums[at + np.uint64(2 * PARTS_AT_ONCE)] = top
                        center, window = center + sweep.step, window + np.uint64(1)
