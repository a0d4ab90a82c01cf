"""From parts to co-occurrence features: by a list of pairs if small, and by tables if large."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fastlbp._kernels.matrices.pair_features import (
    PARTS_AT_ONCE,
    SUMS,
    Feature,
    describe_sums,
    difference_weights,
    sum_cells,
)
from fastlbp._kernels.matrices.pairs import cells_of_parts, cells_of_tables
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import run_each
from fastlbp._runtime.scratch import scratch, shaped_scratch
from fastlbp.features.matrices.binning import Framed, Scale
from fastlbp.features.matrices.pair_tables import tables_of_framed, tables_of_scene, triangle_size
from fastlbp.parts.scene import Scene

IBSI_FEATURES = tuple(feature.name.lower() for feature in Feature)[:25]

_COUNTS_AT_ONCE = 2**26  # With thousands of levels, an image is read once for each few steps.
_CELLS_WORTH_THREADS = 10_000

_weights = functools.lru_cache(64)(difference_weights)


class Needs(NamedTuple):
    """Which of the costly sums the chosen features are made of."""

    joint: bool
    maximum: bool
    level_entropy: bool
    sum_entropy: bool
    difference_entropy: bool
    sum_moments: bool


class PairFeatures:
    """Some features of the matrices of some steps.

    ``steps`` is (distances, directions, 3). ``directions`` says whether those of a distance are
    merged, have their features averaged, or are each kept.
    """

    def __init__(
        self, steps: Array, directions: str, names: tuple[str, ...] = IBSI_FEATURES
    ) -> None:
        self.picks, self.needs = _picks_and_needs(names)
        # (matrices, the steps that each adds up, 3)
        self.steps = steps if directions == "merge" else steps.reshape(-1, 1, 3)
        self.averaged = steps.shape[1] if directions == "mean" else 1
        self.length = len(self.steps) // self.averaged * len(names)

    def of_framed(self, framed: Framed) -> Array:
        """Return a row for each part, which is framed for all the steps."""
        levels, offsets = framed.level_count, framed.offsets
        if len(offsets) == 1 and framed.levels.size > min(2 * triangle_size(levels) + 1000, 2**21):
            return self.of_tables(
                lambda some: tables_of_framed(framed._replace(offsets=offsets[:, some])), levels
            )
        (matrices, merged, _), parts, size = self.steps.shape, len(framed.parts), framed.levels.size
        # Frames make these bounds loose, but what is not written to costs nothing.
        cells = _room_for_cells(size * matrices * merged, parts * matrices)
        work = shaped_scratch("pairs", (2, size * merged), np.uint32)
        table = np.zeros(triangle_size(levels) if self.needs.joint else 0, np.uint32)
        cells_of_parts(*framed, merged, table, work, cells)
        self._sum(cells, levels, 0, sums := self.new_sums(parts))
        return self.of_sums(sums, parts)

    def of_scene(self, scene: Scene, scale: Scale) -> Array:
        """Return the row of one part of any size."""
        steps = self.steps.reshape(-1, 3)
        rows = self.of_tables(lambda some: tables_of_scene(scene, scale, steps[some]), scale.levels)
        return rows.ravel()

    def of_tables(self, tables_of: Callable[[slice], Array], levels: int) -> Array:
        """Describe one part, given how to count the tables of some of the steps."""
        matrices, merged, _ = self.steps.shape
        size, sums = triangle_size(levels), self.new_sums(1)
        at_once = max(_COUNTS_AT_ONCE // size, 1)

        def batches(start: int, stop: int) -> Iterator[Array]:
            for first in range(start, stop, at_once):
                yield tables_of(slice(first, min(first + at_once, stop)))

        def add(first_matrix: int, tables: Array) -> None:
            cells_of_tables(tables, levels, cells := _room_for_cells(tables.size, len(tables)))
            self._sum(cells, levels, first_matrix, sums)

        if merged > 1:
            for m in range(matrices):
                counted = batches(m * merged, (m + 1) * merged)
                add(m, np.asarray(sum(each.sum(0, np.int64, keepdims=True) for each in counted)))
        elif size < _CELLS_WORTH_THREADS and matrices <= at_once:
            add(0, tables_of(slice(None)))
        else:
            for batch, tables in enumerate(batches(0, matrices)):
                run_each(lambda each: add(*each), enumerate(tables[:, None], batch * at_once))
        return self.of_sums(sums, 1)

    def new_sums(self, parts: int) -> Array:
        """Return this thread's room for the sums of so many parts."""
        shape = len(self.steps), -(-parts // PARTS_AT_ONCE), SUMS, PARTS_AT_ONCE
        return shaped_scratch("pair sums", shape, np.float64)

    def of_sums(self, sums: Array, parts: int, dtype: type = np.float64) -> Array:
        """Return a row for each part whose sums are known."""
        out: Array = np.empty((parts, len(self.steps) // self.averaged, len(self.picks)), dtype)
        work = np.zeros((len(Feature), PARTS_AT_ONCE)), np.zeros((len(Feature), PARTS_AT_ONCE))
        describe_sums(sums, self.averaged, self.picks, self.needs.level_entropy, work, out)
        return out.reshape(parts, self.length)

    def _sum(self, cells: tuple[Array, ...], levels: int, first_matrix: int, out: Array) -> None:
        needs, marginals = self.needs, np.zeros((3, 2 * levels + 1), np.int64)
        wanted = (
            needs.joint,
            needs.level_entropy,
            needs.sum_entropy or needs.sum_moments,
        )
        sum_cells(cells, wanted, _weights(levels), marginals, first_matrix, out)


def _room_for_cells(cells: int, matrices: int) -> tuple[Array, ...]:
    levels, pairs = scratch("cell levels", cells, np.uint32), scratch("cell pairs", cells, np.int64)
    return levels, pairs, np.empty(matrices, np.int64), np.empty(matrices, np.int64)


@functools.lru_cache(64)
def _picks_and_needs(features: tuple[str, ...]) -> tuple[Array, Needs]:
    def any_has(*words: str) -> bool:
        return any(word in name for name in features for word in words)

    return np.array([Feature[name.upper()] for name in features]), Needs(
        joint=any_has("joint_maximum", "joint_entropy", "angular", "information"),
        maximum=any_has("joint_maximum"),
        level_entropy=any_has("information"),
        sum_entropy=any_has("sum_entropy"),
        difference_entropy=any_has("difference_entropy", "difference_energy"),
        sum_moments=any_has(
            "joint_average",
            "joint_variance",
            "sum_average",
            "sum_variance",
            "correlation",
            "cluster",
        ),
    )
