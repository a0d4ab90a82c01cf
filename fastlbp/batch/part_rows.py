"""The command's tables with a row for each region, or for each cell or window, of each image."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.batch.journal import Journal
from fastlbp.batch.rows import RowMaker
from fastlbp.parts.layers import Layers
from fastlbp.parts.partitions import WHOLE


class RegionRows(RowMaker):
    """Gives an image all its regions' rows, end to end."""

    keys = "region", "pixels"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.selection.require_regions()

    def values(self, layers: Layers) -> Array:
        labels, areas, tables = self.selection.of_regions(layers)
        return _keyed(np.stack([labels.view(np.int64), areas], axis=1), tables)


class PartRows(RowMaker):
    """Gives an image the rows of all its cells or windows, end to end."""

    keys: tuple[str, ...] = "row", "col"

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        parts = {each.parts for each in self.selection.chosen}
        if len(parts) > 1 or WHOLE in parts:
            raise ValueError(
                "a row for each part needs one --cell, --grid or --window for all descriptors"
            )
        self.keys = ("slice", "row", "col")[-self.ndim :]

    def values(self, layers: Layers) -> Array:
        results = self.selection.results(layers)
        places = np.indices(results[0].shape[-self.ndim - 1 : -1]).reshape(self.ndim, -1).T
        return _keyed(places, list(map(self.selection.by_part, results)))


def _keyed(keys: Array, tables: list[Array]) -> Array:
    """Start each row with the bits of its keys: float64 would round a label above 2**53."""
    dtype = np.int64 if all(table.dtype.kind == "i" for table in tables) else np.float64
    return np.hstack([keys.astype(np.int64, order="C").view(dtype), *tables]).ravel()


class PartTable:
    """Reads a journal of such rows as a ``FeatureTable``."""

    def __init__(self, journal: Journal, keys: tuple[str, ...], features: int) -> None:
        self.journal, self.dtype = journal, journal.dtype
        self._names, self._width = keys, len(keys) + features

    def __len__(self) -> int:
        return sum(values.size for values in self.journal.rows()) // self._width

    @functools.cached_property
    def keys(self) -> dict[str, Any]:
        is_huge = any((self._keys_in(values) >= 2**63).any() for values in self.journal.rows())
        numbers: dict[str, Any] = dict.fromkeys(self._names, np.int64)
        return self.journal.keys | numbers | ({"region": np.uint64} if is_huge else {})

    def heads(self) -> Iterator[tuple[Any, ...]]:
        for head, values in zip(self.journal.heads(), self.journal.rows(), strict=True):
            yield from ((*head, *each) for each in self._keys_in(values).tolist())

    def rows(self) -> Iterator[Array]:
        for values in self.journal.rows():
            yield from values.reshape(-1, self._width)[:, len(self._names) :]

    def images_without_rows(self) -> Iterator[str]:
        pairs = zip(self.journal.heads(), self.journal.rows(), strict=True)
        return (head[0] for head, values in pairs if not values.size)

    def _keys_in(self, values: Array) -> Array:
        return values.view(np.uint64).reshape(-1, self._width)[:, : len(self._names)]
