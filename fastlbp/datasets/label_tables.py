"""From a table to checked files, classes, patients and sites. Errors name the row."""

import os
import re
import warnings
from collections.abc import Callable, Collection
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from fastlbp.datasets.classes import lists_of_labels, pick_classes, refuse_measurements
from fastlbp.datasets.headers import (
    column_for,
    columns_for,
    columns_of_either_eye,
    no_column,
    rivals,
    side_of,
    suggests_identifier,
    without_side,
)
from fastlbp.datasets.image_columns import image_columns
from fastlbp.datasets.names import MAX_NAME_LENGTH, is_missing, listed, name_key
from fastlbp.datasets.patients import (
    is_no_patient,
    may_be_patients,
    patients_by_eyes,
    widest_reading,
)
from fastlbp.datasets.tables import Table, TableReader, UnreadTableError


class OtherTableError(ValueError):
    """The file is readable, and holds neither images, labels nor patients."""


class Entry(NamedTuple):
    """One image as the table gives it. A row that holds two eyes makes two entries."""

    row: int
    image: str
    label: str

    def fault(self, cause: str) -> ValueError:
        return ValueError(f"row {self.row}: {cause}")


Files = dict[str, list[Entry]]  # Each file, with the entries that mean it.


class LabelTable:
    """A table whose columns of images and labels are known. No image is opened."""

    def __init__(self, file: Path, reader: TableReader) -> None:
        self.finder, self.columns = reader.finder, reader.columns
        sheets = reader.read(file)
        found = {title: images for title in sheets if (images := self._images_in(sheets[title]))}
        if len(found) > 1:
            what = "images" if self.columns.label is False else "labels"
            raise ValueError(f"the sheets {listed(found)} all hold {what}: pick one with sheet=")
        if not found:
            faults = [self._lack(table) for table in sheets.values() if table.header]
            faults.sort(key=lambda fault: isinstance(fault, OtherTableError))
            raise faults[0] if faults else OtherTableError("the table is empty")
        title, sides = found.popitem()
        self.header, self.rows = sheets[title]
        if not self.rows:
            raise ValueError("there are no rows below the header")
        self.label_columns = {at: self._label_column(sides, at) for at in sides}

    def entries(self) -> list[Entry]:
        """Return every image that the table lists."""
        entries, shares_label = [], len(set(self.label_columns.values())) == 1
        for row, cells in self.rows.items():
            own = [
                Entry(row, cells[at], "" if label_at is None else cells[label_at])
                for at, label_at in self.label_columns.items()
            ]
            # Of two eyes, one may be absent.
            absent = [
                e for e in own if is_missing(e.image) and (shares_label or is_missing(e.label))
            ]
            entries += [entry for entry in own if entry not in absent] or own
        return entries

    def files(self, entries: list[Entry]) -> Files:
        """Find each entry's one file, in the table's order."""
        matches = [self.finder.matches(entry.image, entry.label) for entry in entries]
        files: Files = {}
        spelling: dict[str, str] = {}
        for entry, found in zip(entries, matches, strict=True):
            if not entry.image:
                raise entry.fault("it names no image: fill that in, or delete the row")
            if len(found) > 1:
                raise entry.fault(f"{entry.image!r} could be {found[0]} or {found[1]}")
            if not found:
                count = f"{matches.count([])} of the table's {len(entries)} images"
                advice = "restore them, or delete their rows"
                if not any(matches):
                    advice = "is root= (--root) right?"
                lack = f"there is no image {entry.image[:200]!r} under {self.finder.root}"
                raise entry.fault(f"{lack}; missing are {count}: {advice}")
            path = spelling.setdefault(os.path.abspath(found[0]), found[0])  # noqa: PTH100
            (same := files.setdefault(path, [])).append(entry)
            if len(same) > 1 and not _share_a_folder(same[0].image, entry.image):
                first = f"row {same[0].row}'s {same[0].image!r}"
                raise entry.fault(f"{entry.image!r} and {first} both lead to {path}")
        return files

    def values(self, files: Files, at: int | None = None) -> list[str]:
        """Return each file's name in a column, by default its label. Repeated rows must agree."""
        values = []
        for same in files.values():
            cells = [entry.label if at is None else self.rows[entry.row][at] for entry in same]
            for entry, cell in zip(same, cells, strict=True):
                if len(cell) > MAX_NAME_LENGTH or re.search(r"[\0-\x08\n-\x1f]", cell):
                    cause = "is too long for a name, or holds a line break or control character"
                    raise entry.fault(f"{cell[:40]!r} {cause}")
                if cell != cells[0] and name_key(cell) != name_key(cells[0]):
                    first = f"{cells[0]!r} in row {same[0].row}"
                    raise entry.fault(f"{entry.image} is {cell!r} here but {first}")
            values.append(cells[0])
        return values

    def patients(self, files: Files) -> list[str] | None:
        """Return each file's patient, from their column or else from all that shows them."""
        header, given = self.header, self.columns.group
        taken = {at for at in self.label_columns.values() if at is not None}
        if given is False:
            return None
        if (at := column_for("group", header, given, taken)) is not None:
            return self._patients_in(files, at)
        taken |= {*self.label_columns, *columns_for("site", header, self.columns.site)}
        ids = [
            at for at, name in enumerate(header) if at not in taken and suggests_identifier(name)
        ]
        firsts = [same[0] for same in files.values()]
        labels = [entry.label for entry in firsts]
        ids, vague = (
            [at for at in some if may_be_patients([self.rows[e.row][at] for e in firsts], labels)]
            for some in (ids, columns_for("vague group", header, None, taken))
        )
        readings = {header[at]: self._patients_in(files, at) for at in ids or vague}
        if len(self.label_columns) > 1:
            readings["the rows"] = [f"row {entry.row}" for entry in firsts]
        elif by_eyes := patients_by_eyes(list(files)):
            readings["the eyes in the files' names"] = by_eyes
        return widest_reading(readings) if readings else None

    def sites(self, files: Files) -> list[str] | None:
        """Return each file's site. A column that the user did not ask for stops no dataset."""
        given = self.columns.site
        taken = [] if given else [at for at in self.label_columns.values() if at is not None]
        try:
            at = column_for("site", self.header, given, taken)
            return None if at is None else self._filled(files, at, is_missing, "site", "site=False")
        except ValueError as error:
            if given:
                raise
            warnings.warn(f"passing over the sites: {error}", stacklevel=5)
            return None

    def _patients_in(self, files: Files, at: int) -> list[str]:
        return self._filled(files, at, is_no_patient, "patient", "group=False (--no-groups)")

    def _filled(
        self, files: Files, at: int, is_blank: Callable[[str], bool], what: str, option: str
    ) -> list[str]:
        names = self.values(files, at)
        for (entry, *_), name in zip(files.values(), names, strict=True):
            if is_blank(name):
                raise entry.fault(f"its {what} is missing ({name!r}): fill it in, or pass {option}")
        return names

    def _images_in(self, table: Table) -> dict[int, str | None]:
        labels = columns_of_either_eye("label", table.header, self.columns.label)
        if not labels and self.columns.label is not False:
            return {}
        return image_columns(table, self.finder, self.columns.path, labels)

    def _lack(self, table: Table) -> ValueError:
        """Say what a table lacks, and by the error's type whether it may hold labels."""
        header, (path, label, group, _) = table.header, self.columns
        if label is False or columns_of_either_eye("label", header, label):
            cause = "" if path else f"nothing in it names an image under {self.finder.root}: "
            return UnreadTableError(f"{cause}{no_column('path', header, path)}")
        # Numbers in any table may fit numbered files, so all of a column's cells must.
        columns = (table.column(at)[:20] for at in range(len(header)))
        lists_images = any(cells and all(map(self.finder.matches, cells)) for cells in columns)
        is_headed = columns_for("group", header, group) or columns_for("path", header, path)
        may_hold_labels = len(header) > 1 and (lists_images or is_headed)
        error = UnreadTableError if may_hold_labels else OtherTableError
        return error(no_column("label", header, label))

    def _label_column(self, sides: dict[int, str | None], image: int) -> int | None:
        """Return the column that labels one column of images: its eye's own, or a shared one."""
        header, given, side = self.header, self.columns.label, sides[image]
        if given is False:
            return None
        # Both eyes cannot take their label from a column that is about one of them.
        sided = {at for at, name in enumerate(header) if side_of(name) and len(sides) > 1}
        shared = columns_for("label", header, given, {*sides, *sided})
        sideless = [without_side(name) if side and side_of(name) == side else "" for name in header]
        own = columns_for("label", sideless, given and without_side(given), sides)
        if not (found := (shared or own) if given else (own or shared)):
            raise no_column("label", header, given or (side and f"{side} label"))
        if len(found) > 1:
            raise rivals("label", [header[at] for at in found])
        return found[0]


def of_classes(entries: list[Entry], classes: Collection[str] | None) -> list[Entry]:
    """Return the entries of the wanted classes. If all are wanted, each label must be a class."""
    labels = [entry.label for entry in entries]
    if classes is not None:
        wanted = pick_classes(classes, set(labels))
        return [entry for entry in entries if entry.label in wanted]
    advice, lists = (
        "give the image one class, or pick classes= (--classes)",
        lists_of_labels(labels),
    )
    for entry in entries:
        if entry.image and is_missing(entry.label):
            raise entry.fault(f"{entry.image[:80]!r} has no label ({entry.label[:80]!r}): {advice}")
        if entry.label in lists:
            raise entry.fault(f"{entry.label[:80]!r} holds several labels: {advice}")
    refuse_measurements(labels)
    return entries


def _share_a_folder(first: str, second: str) -> bool:
    """Whether two cells spell one path, rather than namesakes of which only one was found."""
    paths = (PureWindowsPath(os.path.normpath(cell).casefold()) for cell in (first, second))
    ends = zip(*(reversed(path.parent.parts) for path in paths), strict=False)
    return all(one == other for one, other in ends)
