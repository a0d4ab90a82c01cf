"""CSV in which a user's text stays text: a spreadsheet runs no name as a formula."""

import re
from collections.abc import Iterable
from typing import Any

from fastlbp.io.atomic import replacing
from fastlbp.io.folders import PathLike

# Apostrophes that are there already count too, so that escaping can always be undone.
_FORMULA = re.compile(r"'*(?!-\d+(?:\.\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")
# Spreadsheets in many countries split at semicolons.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|\A\s|\s\Z')


def escape_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_text(cell: str) -> str:
    """Undo ``escape_text``."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def encode_row(cells: Iterable[Any]) -> bytes:
    """Return one line of UTF-8 without its end. Numbers keep every digit; None is empty."""
    return encode_text(",".join(map(_cell, cells)))


def encode_text(text: str) -> bytes:
    """Return valid UTF-8, even for a file name that is none."""
    return text.encode(errors="backslashreplace")


def write_csv(path: PathLike, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a table whole or not at all."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(encode_row(header) + b"\n")
        file.writelines(encode_row(row) + b"\n" for row in rows)


def _cell(value: Any) -> str:
    if hasattr(value, "item"):  # NumPy prints a float32 with too few digits to read as float64.
        value = value.item()
    if value is None or isinstance(value, int | float):
        return "" if value is None else str(value)
    text = escape_text(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
