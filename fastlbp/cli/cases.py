"""A table that lists each image with its mask or its label image."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fastlbp.batch.file_lists import Head
from fastlbp.datasets.tables import table_with_column

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")

_ANNOTATIONS = ("mask", "regions")


class Cases:
    """A ``FileList`` from the columns image, and mask or regions. Paths start at the table."""

    def __init__(self, table: str, encoding: str | None = None) -> None:
        self.folder = os.path.dirname(table)  # noqa: PTH120 (it stays as it was typed)
        try:
            header, rows = table_with_column(Path(table), "image", encoding)
            names = [name.casefold() for name in header]
            self.keys = tuple(name for name in _ANNOTATIONS if name in names)
            if twice := [name for name in ("image", *self.keys) if names.count(name) > 1]:
                raise ValueError(f"it has two columns named {twice[0]}")
            # A column that was meant for masks must not be passed over.
            if not self.keys and len(names) > 1:
                raise ValueError(
                    f"it has the columns {', '.join(header)}, but none named mask or regions: "
                    "rename one or, for whole images, keep the column image alone"
                )
            labels = {cells[names.index("label")] for cells in rows.values() if "label" in names}
            if (
                "mask" in names
                and labels - {"1"}
                and all(re.fullmatch(r"[1-9]\d*", n) for n in labels)
            ):
                raise ValueError(
                    "its column label may pick one label of each mask, as for pyradiomics: rename "
                    "mask to regions, for a row for each label, or else rename label"
                )
            columns = [names.index(name) for name in ("image", *self.keys)]
            self._heads = [tuple(cells[at] for at in columns) for cells in rows.values()]
            for number, head in zip(rows, self._heads, strict=True):
                if not head[0] or "\0" in "".join(head):
                    raise ValueError(f"row {number} names no image")
        except ValueError as error:
            raise ValueError(f"{table}: {error}") from None
        self.has_masks, self.has_regions = (name in self.keys for name in _ANNOTATIONS)

    def heads(self) -> Iterator[Head]:
        return iter(self._heads)

    def files_of(self, head: Head) -> list[Any]:
        named = {
            key: self._path(cell) if cell else ValueError(f"its cell in the column {key} is empty")
            for key, cell in zip(("image", *self.keys), head, strict=True)
        }
        return [named.get(key) for key in ("image", *_ANNOTATIONS)]

    def _path(self, cell: str) -> str:
        return os.path.join(self.folder, cell.replace("\\", "/"))  # noqa: PTH118
