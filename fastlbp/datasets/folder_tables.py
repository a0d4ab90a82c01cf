"""Which file in a dataset's folder holds its labels, and which files are a command's results."""

import re
import warnings
from pathlib import Path

from fastlbp.datasets.headers import Columns, columns_for
from fastlbp.datasets.label_tables import LabelTable, OtherTableError
from fastlbp.datasets.tables import MAX_TABLE_BYTES, TABLE_SUFFIXES, TableReader, UnreadTableError

# After the path and what says where in the image, six features' names, or fewer above a float.
_FEATURES = re.compile(
    r"path(,(mask|regions?|pixels|slice|row|col))*"
    r"((,[\w.]+_[\w.]+){6}|(,[\w.]+_[\w.]+)+\n.*,(-?\d+\.\d+(e-?\d+)?|nan)\n)"
)
_PREDICTIONS = re.compile(r'path,label,("?score_.*,"?score_|predicted,score)')


def label_table_in(folder: Path, reader: TableReader) -> tuple[Path, LabelTable] | None:
    """Return a folder's one label table. Where it has none, nothing else may look like one."""
    found: dict[Path, LabelTable] = {}
    faults: dict[Path, ValueError] = {}
    for file in sorted(filter(_may_hold_labels, folder.iterdir())):
        try:
            if not holds_results(file, reader.columns):
                found[file] = LabelTable(file, reader)
        except (OtherTableError, UnreadTableError) as error:
            faults[file] = error
        except ValueError as error:
            raise ValueError(f"{file}: {error}") from None
    if len(found) > 1:
        names = ", ".join(table.name for table in found)
        raise ValueError(f"{folder} holds several label tables ({names}): name one of them")
    for file, fault in () if found else faults.items():
        if isinstance(fault, OtherTableError) and file.suffix.lower() != ".txt":
            warnings.warn(f"passing over {file}: {fault}", stacklevel=4)
        elif reader.columns.group not in (False, "folder"):
            advice = "To read the class folders without it, pass group=False (--no-groups)"
            raise ValueError(f"{file}: {fault}. {advice}")
    return found.popitem() if found else None


def holds_results(table: Path, columns: Columns) -> bool:
    """Whether one of our commands wrote its features or predictions there."""
    return bool(_PREDICTIONS.match(_first_lines(table))) or holds_features(table, columns)


def holds_features(table: Path, columns: Columns) -> bool:
    """Whether it holds features, and nobody has added labels or patients to them."""
    if not _FEATURES.match(lines := _first_lines(table)):
        return False
    # Wide tables number their columns, and those give no role unless the user says so.
    header = lines.partition("\n")[0].split(",")
    names = [name for name in header if columns.label or not name[-1:].isdigit()]
    return not any(columns_for(role, names, getattr(columns, role)) for role in ("label", "group"))


def _may_hold_labels(path: Path) -> bool:
    name = path.name.lower()
    is_note = name.endswith(".txt") and "label" not in name
    is_hidden = name.startswith((".", "~$"))
    return name.endswith(TABLE_SUFFIXES) and not (is_note or is_hidden) and path.is_file()


def _first_lines(table: Path) -> str:
    with table.open("rb") as file:  # A table of features may have gigabytes.
        return b"".join(file.readline(MAX_TABLE_BYTES) for _ in range(2)).decode(errors="replace")
