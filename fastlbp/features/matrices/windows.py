"""Maps of co-occurrence features, by sliding windows over a tile at a time."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from fastlbp._kernels.matrices.pair_features import (
    DIFFERENCE_BITS,
    JOINT_BITS,
    LEVEL_BITS,
    SUM_BITS,
    WEIGHTS,
    Feature,
    difference_weights,
)
from fastlbp._kernels.matrices.windows import (
    CELL,
    DIFFERENCE,
    HIGH,
    KINDS,
    LOW,
    POWERS,
    SUM,
    Sweep,
    Tally,
    code_pairs,
    slide_histogram,
    slide_moments,
)
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.scratch import shaped_scratch
from fastlbp.features.matrices.binning import Scale, frame_whole
from fastlbp.features.matrices.pair_features import PairFeatures
from fastlbp.features.matrices.pair_tables import place_dtype, triangle_size
from fastlbp.parts.partitions import Windows
from fastlbp.parts.scene import Scene, Shape

_MOST_PAIRS = 2**20
_SLOWEST = 4  # radii over the step, at which windows are still measured afresh
_TILE_MATRICES, _TILE_COLS = 36_000, 256
# A counter starts at one of these times ``span``, and so finds the gains of its kind of entry.
# In a symmetric matrix a pair makes two entries, or a double one on the diagonal.
_TWO_ENTRIES, _DOUBLE_ENTRY, _OUTSIDE = 1, 2, 4


def _most_pairs(radii: Shape, steps: Array) -> int:
    return math.prod(2 * radius + 1 for radius in radii) * int(steps.shape[1])


def can_slide(windows: Windows, pairs: PairFeatures, levels: int) -> bool:
    """Whether windows overlap enough for sliding to pay, and their sums stay exact.

    If only the latter fails, measuring each window afresh would take hours, and is refused.
    """
    most = _MOST_PAIRS
    if Feature.CLUSTER_PROMINENCE in pairs.picks:
        most = min(most, (2**62 - 1) // max((2 * levels) ** 4 // 12, 1))
    count, radius = _most_pairs(windows.radii, pairs.steps), max(windows.radii)
    if count > most and windows.step < radius // _SLOWEST:
        raise ValueError(
            f"a sliding window holds at most {most:,} pairs at {levels} levels, and this one has "
            f"{count:,}: use a smaller window, fewer levels, or step={radius // _SLOWEST} or more"
        )
    return count <= most and windows.step <= max(radius, 8)


def slider_tile(windows: Windows, pairs: PairFeatures) -> tuple[int, int]:
    """Return a ``window_tile`` whose sums stay in the cache."""
    cols = max(_TILE_COLS, 16 * windows.radii[-1]) // windows.step + 1
    return max(_TILE_MATRICES // (windows.step * max(len(pairs.steps), 3)), 1), cols


class _Worth(NamedTuple):
    """What pairs and counters are worth, in numbers whose sums are exact."""

    powers: Array
    weights: Array
    gains: Array
    heights: Array
    n_log_n: dict[int, Array]  # of all entries by the number of pairs, if each makes one or two
    cell_counters: Array
    unit: float
    span: int  # more than any counter can rise


@functools.lru_cache(2)
def _worth(levels: int, pairs: int) -> _Worth:
    powers = np.arange(2 * levels + 1)[:, None] ** np.arange(1, POWERS + 1)
    # Multiples of this grain add up exactly in float64, over all of a window's pairs.
    grain = 2.0 ** (pairs.bit_length() - 52)
    weights = np.pad(np.round(difference_weights(levels) / grain) * grain, ((1, 0), (0, 0)))

    span = 2 * pairs + 1
    n = np.arange(2 * span + 1)
    bits = n * np.log2(np.maximum(n, 1))
    unit = bits[-1] / 2**61  # n log n is held in fixed point, so its running sums never drift.
    values = np.column_stack([np.round(bits / unit).astype(np.int64), n * n])
    single, double = np.diff(values[: span + 1], axis=0), np.diff(values[::2], axis=0)
    # The outside's counter may go either way from its start, and is worth nothing.
    gains = np.vstack([single, 2 * single, double, 0 * single, 0 * single])
    heights = np.outer([0, 1, 2, 0, 0], np.arange(1, span + 1)).ravel().astype(np.uint32)
    wholes = {entries: values[::entries, 0].copy() for entries in (1, 2)}
    counters = np.full(triangle_size(levels), _TWO_ENTRIES * span, np.uint32)
    counters[np.arange(levels + 1).cumsum()] = _DOUBLE_ENTRY * span  # the triangle's diagonal
    return _Worth(powers, weights, gains, heights, wholes, counters, float(unit), span)


def _spans(steps: Array, radii: Shape) -> Array:
    """Return where a window's pairs start and stop on each axis, for each step: (..., axes, 2)."""
    starts, stops = np.maximum(-steps, 0) - radii, np.add(radii, 1) - np.maximum(steps, 0)
    has_pairs = (starts < stops).all(axis=-1, keepdims=True)
    return np.stack([starts * has_pairs, stops * has_pairs], axis=-1)


def _edges(spans: Array) -> Array:
    """List the pairs that enter a window and that leave it: (2, pairs, [step, z, y, x])."""
    edges = [
        [(k, z, y, cols[1] - 1), (k, z, y, cols[0] - 1)]
        for k, (slices, rows, cols) in enumerate(spans.reshape(-1, 3, 2).tolist())
        for z, y in itertools.product(range(*slices), range(*rows))
    ]
    return np.array(edges, np.int64).reshape(-1, 2, 4).swapaxes(0, 1)


class Slider:
    """Fills the tiles of one map."""

    def __init__(self, radii: Shape, pairs: PairFeatures, scale: Scale) -> None:
        self.pairs, self.scale = pairs, scale
        self.radii, self.steps = (0, *radii)[-3:], pairs.steps.reshape(-1, 3)
        self.worth = _worth(scale.levels, _most_pairs(radii, pairs.steps))
        self.spans = _spans(pairs.steps, self.radii)
        self.edges = _edges(self.spans)
        matrices, merged, _ = pairs.steps.shape
        self.ends = np.searchsorted(self.edges[0, :, 0], np.arange(matrices + 1) * merged)
        # A window fits into the gap between two rows, and before the first.
        gaps = self.radii[0], self.radii[1] + 1, 2 * self.radii[2] + 2
        self.framed_for = np.vstack([self.steps, gaps])

    def fill(self, scene: Scene, windows: Windows, out: Array) -> None:
        codes, sweep = self._code(scene, [range(0, 1, windows.step), *windows.centres][-3:])
        count = math.prod(windows.shape)
        sums = self.pairs.new_sums(count)
        self._slide_moments(codes, sweep, sums.reshape(len(sums), -1))
        self._slide_histograms(codes.reshape(KINDS, -1), sweep, sums.reshape(len(sums), -1))
        out[...] = self.pairs.of_sums(sums, count, np.float32).reshape(out.shape)

    def _code(self, scene: Scene, centers: list[range]) -> tuple[Array, Sweep]:
        """Return the codes of pairs, as (kinds, steps, places), and where the windows lie."""
        levels, parts, offsets = frame_whole(scene, self.scale, self.framed_for)
        shape = KINDS, len(self.steps), levels.size
        codes = shaped_scratch("pair codes", shape, place_dtype(self.scale.levels))
        codes.fill(0)
        code_pairs(levels, parts, offsets, codes)
        ((*_, first, _, plane, pitch),) = parts.tolist()
        return codes, Sweep(
            shape=(1, *scene.shape)[-3:],
            strides=(plane, pitch, 1),
            radii=self.radii,
            starts=tuple([each.start for each in centers]),
            stops=tuple([each.stop for each in centers]),
            step=centers[0].step,
            first=first,
        )

    def _slide_moments(self, codes: Array, sweep: Sweep, sums: Array) -> None:
        powers = self.worth.powers if self.pairs.needs.sum_moments else self.worth.powers[:0]
        width = sweep.strides[1]
        changes = (
            shaped_scratch("weight changes", (width, WEIGHTS), np.float64),
            shaped_scratch("power changes", (width, POWERS), np.int64),
        )
        fit = 4 * self.worth.span * (2 * self.scale.levels) ** 4 < 2**53
        slide_moments(codes, sweep, self.spans, (self.worth.weights, powers, fit), changes, sums)

    def _slide_histograms(self, codes: Array, sweep: Sweep, sums: Array) -> None:
        """Fill the entropies that the features need, in the order of their columns."""
        needs, worth, levels = self.pairs.needs, self.worth, self.scale.levels
        offsets = self.edges @ (codes.shape[1] // len(self.steps), *sweep.strides)

        def slide(kinds: list[int], counters: Array, entries: int, column: int) -> None:
            counters[0] = _OUTSIDE * worth.span
            heights = 2 * worth.span + 1 if column == JOINT_BITS and needs.maximum else 0
            whole, reached = worth.n_log_n[entries], np.zeros(heights, np.int32)
            tally = Tally(counters, worth.gains, worth.heights, reached, whole, worth.unit)
            entering, leaving = np.add.outer(offsets, np.multiply(kinds, codes.shape[1])).reshape(
                2, -1
            )
            edges = entering, leaving, len(kinds) * self.ends
            slide_histogram(codes.ravel(), sweep, edges, tally, column, sums)

        if needs.joint:
            slide([CELL], worth.cell_counters.copy(), 2, JOINT_BITS)
        for is_needed, kinds, column in (
            (needs.level_entropy, [LOW, HIGH], LEVEL_BITS),
            (needs.sum_entropy, [SUM], SUM_BITS),
            (needs.difference_entropy, [DIFFERENCE], DIFFERENCE_BITS),
        ):
            if is_needed:
                slide(kinds, np.zeros(2 * levels + 1, np.uint32), len(kinds), column)


slider_for = functools.lru_cache(2)(Slider)
