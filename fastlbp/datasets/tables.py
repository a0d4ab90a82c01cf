"""Tables as people save them, CSV in any common dialect or a workbook, as rows of text."""

import contextlib
import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fastlbp.datasets.headers import Columns, columns_of_either_eye
from fastlbp.datasets.image_finder import ImageFinder, is_file_name
from fastlbp.datasets.names import MAX_NAME_LENGTH, fold_case, listed
from fastlbp.io.csv_text import unescape_text

UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *_WORKBOOK_SUFFIXES, *UNREAD_SUFFIXES)
MAX_TABLE_BYTES = 2**29
MAX_TITLE_ROWS = 50

Row = tuple[int, list[str]]


class UnreadTableError(ValueError):
    """The file may hold labels or patients, in a form that is not understood."""


class Table(NamedTuple):
    """A header, blank if there is none, and the rows below it by a spreadsheet's numbers."""

    header: list[str]
    rows: dict[int, list[str]]

    def column(self, at: int) -> list[str]:
        return [cells[at] for cells in self.rows.values()]


class TableReader(NamedTuple):
    """Reads tables with the user's options. Errors name the row, and not the file."""

    finder: ImageFinder
    columns: Columns
    encoding: str | None = None
    sheet: str | None = None

    def read(self, file: Path) -> dict[str, Table]:
        """Return a text file's table, or each sheet's, by its title."""
        if file.stat().st_size > MAX_TABLE_BYTES:
            raise ValueError(f"a label table may have {MAX_TABLE_BYTES >> 20} MB at most")
        if file.suffix.lower() in UNREAD_SUFFIXES:
            raise UnreadTableError("save the table as .xlsx or as CSV")
        if file.suffix.lower() in _WORKBOOK_SUFFIXES:
            return {title: self._table(rows) for title, rows in _sheets(file, self.sheet).items()}
        text = _text(file, self.encoding)
        separator = max(",;\t|", key=lambda each: self._header(_first_rows(text, each))[0])
        table = self._table(list(_text_rows(text, separator)))
        for number, cells in table.rows.items():
            if any(cells[len(table.header) :]):
                raise ValueError(
                    f"row {number} has more cells than the header: put quotes around a cell that "
                    "holds the separator, or name the column"
                )
        return {"": table}

    def _table(self, rows: list[Row]) -> Table:
        _, at = self._header(rows[:MAX_TITLE_ROWS])
        header = rows[at][1] if at >= 0 else [""] * max((len(row[1]) for row in rows), default=0)
        below = (row for row in rows[at + 1 :] if row[1] != header)  # Two tables may be joined.
        return Table(header, {n: cells + [""] * (len(header) - len(cells)) for n, cells in below})

    def _header(self, top: list[Row]) -> tuple[tuple[int, ...], int]:
        """Return how much like a header the best row is, and its place: -1 if there is none."""
        rows = [[cell for cell in cells if 0 < len(cell) <= MAX_NAME_LENGTH] for _, cells in top]
        has_names = [any(map(is_file_name, cells)) for cells in rows] + [False]
        wanted, best = {**self.columns._asdict(), "id": None}, ((0, 0, 0, 0), -1)
        for at, cells in enumerate(rows):
            roles = [role for role in wanted if columns_of_either_eye(role, cells, wanted[role])]
            merit = len(cells) > 1 and "label" in roles, has_names[at + 1], len(roles), len(cells)
            if roles and not has_names[at] and merit > best[0]:
                best = merit, at
        if best[0][0]:
            return best
        for at, cells in enumerate(rows):  # Without known names, it is the row above the images.
            if has_names[at] or any(map(self.finder.matches, cells)):
                return max(best, ((0, has_names[at], 0, len(cells)), at - 1))
        return best if best[1] >= 0 or not rows else ((0, 0, 0, len(rows[0])), 0)


def table_with_column(file: Path, column: str, encoding: str | None) -> Table:
    """Return the one table in a file that has a column of this name, in any letter case."""
    reader = TableReader(ImageFinder(file.parent), Columns(column, False, False, False), encoding)
    sheets = reader.read(file)
    found = [title for title in sheets if column in map(str.casefold, sheets[title].header)]
    if len(found) > 1:
        raise ValueError(f"the sheets {listed(found)} all have a column {column!r}: keep one")
    if not found:
        raise ValueError(f"it has no column named {column}: add that header")
    return sheets[found[0]]


def _text(file: Path, encoding: str | None) -> str:
    try:
        return file.read_bytes().decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        row = len(error.object[: error.start + 1].splitlines())
        raise ValueError(
            f"row {row} is not {encoding or 'UTF-8'} text: save the table as 'CSV UTF-8', or name "
            "its encoding, such as cp1252 or utf-16, with encoding= (--encoding)"
        ) from None


def _first_rows(text: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    with contextlib.suppress(ValueError):  # The quotes may be right with another separator.
        rows.extend(itertools.islice(_text_rows(text, separator), MAX_TITLE_ROWS))
    return rows


def _text_rows(text: str, separator: str) -> Iterator[Row]:
    # Strict, because an unclosed quote would otherwise swallow the rows below it in silence.
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            if any(cells := [unescape_text(_as_text(cell)) for cell in row]):
                yield number, cells
    except csv.Error as error:
        raise ValueError(f"row {number + 1} has a stray quote ({error})") from None


def _sheets(file: Path, sheet: str | None) -> dict[str, list[Row]]:
    import openpyxl

    with file.open("rb") as opened, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it drops.
        try:
            if sum(each.file_size for each in zipfile.ZipFile(opened).infolist()) > MAX_TABLE_BYTES:
                raise ValueError(f"it may unpack to {MAX_TABLE_BYTES >> 20} MB at most")
            pages = openpyxl.load_workbook(opened, read_only=True, data_only=True).worksheets
            chosen = [
                each for each in pages if fold_case(sheet or "") in ("", fold_case(each.title))
            ]
            sheets = {page.title: list(_sheet_rows(page)) for page in chosen}
        except Exception as error:  # The zip and XML readers raise a dozen types.
            raise ValueError(f"this is no readable .xlsx workbook ({error})") from error
    if not sheets:
        raise ValueError(f"there is no sheet {sheet!r} among {listed(p.title for p in pages)}")
    return sheets


def _sheet_rows(page: Any) -> Iterable[Row]:
    page.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
    for number, row in enumerate(page.iter_rows(values_only=True), 1):
        if number > 2**20:
            raise ValueError("it has more rows than a spreadsheet can hold")
        if any(cells := [_as_text(value) for value in row]):
            yield number, cells


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip().strip("\ufeff\u200b\x1a").strip()
