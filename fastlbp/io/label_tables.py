"""Label tables as people save them: CSV in any common dialect, or a workbook."""

import contextlib
import csv
import dataclasses
import io
import itertools
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fastlbp.io.csv_text import unescape_text

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TABLE_BYTES = 2**29
MAX_TITLE_ROWS = 50

# For each role, the names that its column goes by. An earlier line beats a later one.
_NAMES = {
    "path": (
        "path filepath imagepath imgpath",
        "file filename imagefile imagefilename",
        "image imagename imageid img imgname imgid photo photograph picture",
        "id idcode name",
    ),
    "label": ("label labels classlabel", "class classname diagnosis", "category condition target"),
    "group": (
        "patient patientid patientno patientnr patientnumber patientcode pid mrn",
        "subject subjectid subjectno participant participantid person personid",
        "patientname case caseid",
        "group groupid",
    ),
}


class Entry(NamedTuple):
    """One row's cells as text, and its number as a spreadsheet shows it."""

    row: int
    path: str
    label: str
    group: str | None


@dataclasses.dataclass(frozen=True)
class Columns:
    """The names that the user gave; None takes a usual one, and ``group=False`` no groups."""

    path: str | None = None
    label: str | None = None
    group: str | Literal[False] | None = None


class OtherTableError(ValueError):
    """The file is readable, but holds something other than labels or patients."""


def read_label_table(
    table: Path, columns: Columns, encoding: str | None, sheet: str | None
) -> tuple[list[str], list[Entry]]:
    """Return the header and the rows below it. Errors name the row; the caller adds the file."""
    if table.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"a label table may have {MAX_TABLE_BYTES >> 20} MB at most")
    if table.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError("save the table as .xlsx or as CSV")
    if table.suffix.lower() != ".xlsx":
        return _entries(_dialects(table, encoding), columns, is_workbook=False)
    with _sheets(table, sheet) as sheets:
        return _entries(sheets, columns, is_workbook=True)


def fold_case(text: str) -> str:
    """Return what two spellings share if they differ only in case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


Rows = Iterator[tuple[int, list[str]]]


def _entries(
    readings: dict[str, Rows], columns: Columns, *, is_workbook: bool
) -> tuple[list[str], list[Entry]]:
    """Read the dialect or sheet that has a header."""
    found: dict[str, tuple[list[str], dict[str, int]]] = {}
    nearest: tuple[int, int, list[str], dict[str, int]] = (0, 0, [], {})
    broken = None
    for name, rows in readings.items():
        try:
            for _, cells in itertools.islice(rows, MAX_TITLE_ROWS):
                places = _find_columns(cells, columns)
                if "path" in places and "label" in places:
                    found[name] = cells, places
                    break
                if (len(places), sum(map(bool, cells))) > nearest[:2]:
                    nearest = len(places), sum(map(bool, cells)), cells, places
        except _BrokenRowError as error:  # The quotes may be right in another dialect.
            broken = broken or error
    if not found:
        raise broken if broken and not nearest[0] else _no_header(*nearest[2:], columns)
    if is_workbook and len(found) > 1:
        raise ValueError(f"the sheets {_listed(found)} all hold labels: pick one with sheet=")
    best = max(found, key=lambda name: len(found[name][1]))
    header, places = found[best]
    if columns.group and "group" not in places:
        raise _no_header(header, places, columns)
    for role, place in places.items():
        _refuse_rivals(header, role, place, places, columns)
    return header, list(_below(header, places, readings[best], is_workbook))


def _below(
    header: list[str], places: dict[str, int], rows: Rows, is_workbook: bool
) -> Iterator[Entry]:
    for number, cells in rows:
        if cells == header:  # Two tables were joined.
            continue
        if any(cells[len(header) :]) and not is_workbook:
            raise ValueError(
                f"row {number} has more cells than the header: put quotes around a cell that "
                "holds the separator, or name the column"
            )
        cells += [""] * (len(header) - len(cells))
        group = cells[places["group"]] if "group" in places else None
        yield Entry(number, cells[places["path"]], cells[places["label"]], group)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", fold_case(name)) or name.strip()


def _tiers(role: str, columns: Columns) -> list[list[str]]:
    given = getattr(columns, role)
    if given is None:
        return [names.split() for names in _NAMES[role]]
    return [] if given is False else [[_key(given)]]


def _find_columns(cells: list[str], columns: Columns) -> dict[str, int]:
    keys = list(map(_key, cells))
    places: dict[str, int] = {}
    # Columns that the user named go first, so that no other role takes them.
    for role in sorted(_NAMES, key=lambda role: getattr(columns, role) is None):
        for names in _tiers(role, columns):
            free = [at for at, key in enumerate(keys) if key in names and at not in places.values()]
            if free:
                places[role] = free[0]
                break
    if columns.group is None and "group" not in places and "path" in places:
        # Missing a patient column would leak, so a name such as "Patient ID (hashed)" counts too.
        for at, key in enumerate(keys):
            if re.match("(patient|subject)(id|n[or]|num|code)", key) and at not in places.values():
                return places | {"group": at}
    return places


def _refuse_rivals(
    header: list[str], role: str, place: int, places: dict[str, int], columns: Columns
) -> None:
    for names in _tiers(role, columns):
        others = set(places.values()) - {place}
        rivals = [
            cell for at, cell in enumerate(header) if _key(cell) in names and at not in others
        ]
        if _key(header[place]) in names and len(rivals) > 1:
            raise ValueError(
                f"the columns {_listed(rivals)} could each give the {role}: rename one, or name "
                f"the right one with {role}= (--{role}-column)"
            )


def _no_header(cells: list[str], places: dict[str, int], columns: Columns) -> ValueError:
    if not cells:
        return OtherTableError("the table is empty")
    role = next(role for role in ("label", "path", "group") if role not in places)
    wanted = getattr(columns, role) or role
    kind = ValueError if places.keys() - {"path"} else OtherTableError
    return kind(
        f"there is no column {wanted!r} among {_listed(filter(None, cells))}: "
        f"add a header, or name the column with {role}= (--{role}-column)"
    )


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in itertools.islice(names, 13)]
    return ", ".join(shown[:12] + ["..."] * (len(shown) > 12))


class _BrokenRowError(ValueError):
    """A row's quotes do not pair up."""


def _dialects(table: Path, encoding: str | None) -> dict[str, Rows]:
    try:
        text = table.read_bytes().decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        row = len(error.object[: error.start + 1].splitlines())
        raise ValueError(
            f"row {row} is not {encoding or 'UTF-8'} text: save the table as 'CSV UTF-8', or name "
            "its encoding, such as cp1252 or utf-16, with encoding= (--encoding)"
        ) from None
    return {separator: _text_rows(text, separator) for separator in ",;\t|"}


def _text_rows(text: str, separator: str) -> Rows:
    # Strict, because an unclosed quote would otherwise swallow the rows below it in silence.
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            if any(cells := [unescape_text(_trimmed(cell)) for cell in row]):
                yield number, cells
    except csv.Error as error:
        raise _BrokenRowError(f"row {number + 1} has a stray quote ({error})") from None


def _trimmed(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b\x1a").strip()


@contextlib.contextmanager
def _sheets(table: Path, sheet: str | None) -> Iterator[dict[str, Rows]]:
    import openpyxl

    with table.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles that it drops.
        with _as_damage():
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        if unpacked > MAX_TABLE_BYTES:
            raise ValueError(f"a workbook may unpack to {MAX_TABLE_BYTES >> 20} MB at most")
        with _as_damage():
            pages = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        chosen = [page for page in pages if not sheet or fold_case(page.title) == fold_case(sheet)]
        if not chosen:
            titles = _listed(page.title for page in pages)
            raise ValueError(f"there is no sheet {sheet!r} among {titles}")
        yield {page.title: _sheet_rows(page) for page in chosen}


def _sheet_rows(page: Any) -> Rows:
    page.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
    with _as_damage():
        for number, row in enumerate(page.iter_rows(values_only=True), 1):
            if number > 2**20:
                raise ValueError("it has more rows than a spreadsheet can hold")
            if any(cells := [_as_text(value) for value in row]):
                yield number, cells


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else _trimmed(str(value))


@contextlib.contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The zip and XML readers raise a dozen types.
        raise ValueError(f"this is no readable .xlsx workbook ({error})") from error
