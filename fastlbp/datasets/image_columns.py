"""Which of a table's columns name the images, judged by what their cells hold."""

import functools
import re
from collections.abc import Collection

from fastlbp.datasets.headers import columns_for, columns_of_either_eye, rivals, side_of
from fastlbp.datasets.image_finder import ImageFinder, is_file_name
from fastlbp.datasets.names import is_missing, name_key
from fastlbp.datasets.patients import eye_in_name
from fastlbp.datasets.tables import Table

_SAMPLE_CELLS = 40
_PLAIN_NUMBER = re.compile(r"(0|[1-9]\d*)(\.0+)?")


class _Column:
    """A column that might give the images. A sample of its cells stands for all."""

    def __init__(self, table: Table, at: int, finder: ImageFinder) -> None:
        self.at, self.header, self.finder = at, table.header[at], finder
        self.cells = table.column(at)
        self.values = [cell for cell in dict.fromkeys(self.cells) if not is_missing(cell)]
        self.sample = self.values[:: len(self.values) // _SAMPLE_CELLS + 1]
        self.holds_file_names = 2 * sum(map(is_file_name, self.sample)) >= len(self.sample) > 0
        self.holds_plain_numbers = all(map(_PLAIN_NUMBER.fullmatch, self.sample))

    def is_headed(self, role: str) -> bool:
        return bool(columns_of_either_eye(role, [self.header], None))

    def fits_by_chance(self) -> bool:
        """Whether it numbers the rows or the patients, which fits any numbered files."""
        counts = [[str(start + n) for n in range(len(self.cells))] for start in (0, 1)]
        is_counter = self.holds_plain_numbers and list(map(name_key, self.cells)) in counts
        is_index = self.header.lower() in ("", "#", "no", "no.", "index", "unnamed: 0")
        return not self.is_headed("id") and (is_counter or is_index or self.is_headed("group"))

    @functools.cached_property
    def share_found(self) -> float:
        return sum(bool(self.finder.matches(cell)) for cell in self.sample) / (
            len(self.sample) or 1
        )

    @functools.cached_property
    def files(self) -> list[set[str]]:
        return [set(self.finder.matches(cell)) for cell in self.cells]

    @functools.cached_property
    def side(self) -> str | None:
        sides = {eye.side if (eye := eye_in_name(cell)) else None for cell in self.sample}
        return side_of(self.header) or (sides.pop() if len(sides) == 1 else None)


def image_columns(
    table: Table, finder: ImageFinder, given: str | None, taken: Collection[int] = ()
) -> dict[int, str | None]:
    """Return the column of the images, or those of the two eyes, each with its side."""
    columns = [_Column(table, at, finder) for at in range(len(table.header))]
    headed = [columns[at] for at in columns_of_either_eye("path", table.header, given)]
    if given is None:
        free = [column for column in columns if column.at not in taken]
        found = _by_file_names(free, headed) or _by_ids(free, headed, table)
    else:
        found = headed
    if len(found) > 1 and sorted(each.side or "" for each in found) != ["left", "right"]:
        # Columns may lead to the same files, and a path may settle a name that fits several.
        fullest = max(found, key=lambda each: (each.is_headed("path"), len("".join(each.cells))))
        agree = set.issuperset if fullest.is_headed("path") else set.__eq__
        if not all(all(map(agree, each.files, fullest.files)) for each in found):
            raise rivals("path", [column.header for column in found])
        found = [fullest]
    return {each.at: each.side for each in sorted(found, key=lambda each: each.side or "")}


def _by_file_names(columns: list[_Column], headed: list[_Column]) -> list[_Column]:
    """Return the columns of file names. They beat bare ids, since a number may fit by chance."""
    names = [column for column in columns if column.holds_file_names]
    present = [column for column in names if column.share_found]
    if absent := [column for column in names if column in headed and column not in present]:
        return absent  # No other column may stand in for files that are missing.
    # Beside the ids of quite other files, the names may be those of masks.
    ids = [column for column in headed if column not in names and column.share_found > 0.5]
    named = set().union(*(file for column in present for file in column.files)) if ids else set()
    others = [column for column in ids if named and all(map(named.isdisjoint, column.files))]
    return [column for column in columns if column in present + others] or names[:1]


def _by_ids(columns: list[_Column], headed: list[_Column], table: Table) -> list[_Column]:
    """Return the columns of bare ids: those headed as images, or else those that find files."""
    rows = len(set(map(tuple, table.rows.values())))
    usual = [columns[at] for at in columns_for("id", [column.header for column in columns])]
    varied = [each for each in columns if each in usual or len(each.values) > rows / 2]
    ids = [column for column in varied if column.share_found >= 0.5]
    meant = [column for column in ids if not column.fits_by_chance()]
    if headed and headed[0].holds_plain_numbers:  # They do not beat a column that spells names.
        return headed + [each for each in meant if not (each.holds_plain_numbers or each in headed)]
    return headed or meant or usual or ids
