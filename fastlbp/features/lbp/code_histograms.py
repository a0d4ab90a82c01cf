"""Histograms of local codes: what LBP and its family share."""

import math
from typing import Any

import numpy as np

from fastlbp._kernels.counting.histograms import to_shares
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import switch
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp.features.lbp.coders import Coder
from fastlbp.features.lbp.counting import (
    count_in_grid,
    count_in_regions,
    count_stack,
    count_whole,
    fill_windows,
    window_tile,
)
from fastlbp.parts.measure import NothingToMeasure, Tallied
from fastlbp.parts.partitions import Grid, Partition, Windows, whole_grid
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile

_STACK_PIXELS = 2**18
_SHARES_A_THREAD = 100_000


class CodeHistograms(Tallied):
    """Joins the histograms of some coders. A subclass names the columns, each ending in its bin.

    Unlike other descriptors', a cell or window counts the codes whose centres lie in it.
    """

    empty, least_part, looks_around = 0, 1, (Grid, Windows)

    def __init__(self, coders: list[Coder], normalize: Any) -> None:
        self.coders, self.normalize = coders, switch("normalize", normalize)
        self.dtype, self.length = np.float64 if normalize else np.int64, 0
        for coder in coders:
            self.length += coder.maps * coder.bins
            if coder.side > self.least:
                self.least, self.reach, self.name = coder.side, coder.reach, coder.name

    def column_in(self, column: str, part: str) -> str:
        name, _, label = column.rpartition("_")
        return f"{name}_{part}_{label}"

    def tally(self, tile: Tile) -> Array:
        return _joined([count_whole(coder, tile) for coder in self.coders])

    def finish(self, total: Array, shape: Shape) -> Array:
        lacking, first = None, 0
        for coder in self.coders:
            counts = total[:, first : (first := first + coder.maps * coder.bins)]
            lacking = lacking if np.count_nonzero(counts) else coder
            if self.normalize:
                to_shares(rows := counts.reshape(-1, coder.bins), rows.view(np.float64))
        values = total[0].view(self.dtype)
        if lacking:
            raise NothingToMeasure(
                f"the mask leaves no code: {lacking.name} needs {lacking.side} x {lacking.side} "
                "pixels inside it",
                values,
            )
        return values

    def describe_parts(self, scene: Scene, partition: Partition) -> Array | None:
        count: Any = count_in_grid if isinstance(partition, Grid) else count_in_regions
        return _joined([self._finish(each, count(each, scene, partition)) for each in self.coders])

    def window_tile(self, windows: Windows) -> tuple[int, int]:
        return window_tile(max(coder.bins for coder in self.coders), windows)

    def fill_windows(self, scene: Scene, windows: Windows, out: Array) -> bool:
        first = 0
        for coder in self.coders:
            own = out[..., first : (first := first + coder.maps * coder.bins)]
            fill_windows(coder, scene, windows, self.normalize, own)
        return True

    def describe_stack(self, stack: Array) -> Array | None:
        return self.describe_stack_in(stack, whole_grid(stack.shape[1:3]))

    def describe_stack_in(self, stack: Array, grid: Grid) -> Array | None:
        area, parts = math.prod(stack.shape[1:3]), math.prod(grid.shape)
        if area > _STACK_PIXELS:
            return None
        out = np.empty((len(stack) * parts, self.length), self.dtype)

        def fill(start: int, stop: int) -> None:
            rows, first = out[start * parts : stop * parts], 0
            for coder in self.coders:
                length = coder.maps * coder.bins
                is_alone = length == self.length
                # A lone coder counts straight into the result, and turns it to shares in place.
                counts = (
                    rows.view(np.int64) if is_alone else np.empty((len(rows), length), np.int64)
                )
                count_stack(coder, stack[start:stop], grid, counts)
                table = self._finish(coder, counts)
                if not is_alone:
                    rows[:, first : first + length] = table
                first += length

        most = _STACK_PIXELS // max(area, 4 * parts * self.length) + 1
        run_ranges(fill, len(stack), balanced_step(len(stack), most // 4, most))
        return out.reshape(len(stack), -1)

    def _finish(self, coder: Coder, counts: Array) -> Array:
        """Turn counts into shares, in place."""
        if not self.normalize:
            return counts
        rows = counts.reshape(-1, coder.bins)
        if rows.size < 2 * _SHARES_A_THREAD:
            to_shares(rows, rows.view(np.float64))
        else:
            step = balanced_step(len(rows), _SHARES_A_THREAD // coder.bins, len(rows))
            run_ranges(
                lambda a, b: to_shares(rows[a:b], rows[a:b].view(np.float64)), len(rows), step
            )
        return counts.view(np.float64)


def _joined(tables: list[Array]) -> Array:
    return tables[0] if len(tables) == 1 else np.concatenate(tables, axis=1)
