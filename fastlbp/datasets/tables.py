from pathlib import Path
from typing import Any


def table_with_column(file: Path, column: str, encoding: str | None) -> Any:
    import csv

    header, *rows = csv.reader(file.read_text().splitlines())
    return header, dict(enumerate(rows, 2))
