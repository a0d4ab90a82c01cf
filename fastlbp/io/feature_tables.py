"""Writing feature tables a row at a time: CSV, NumPy's .npz and Parquet."""

import itertools
import operator
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import orjson

from fastlbp._runtime.arrays import Array
from fastlbp.io.csv_text import encode_row, encode_text
from fastlbp.io.extras import import_extra
from fastlbp.io.folders import PathLike

# Parquet's writer holds a kilobyte for each column of each row group until the file is closed.
MAX_PARQUET_COLUMNS = 2**14
_BUFFER_BYTES = 2**20
_ROW_GROUP_BYTES = 2**25


class FeatureTable(Protocol):
    """Rows that can be read several times without all being in memory."""

    @property
    def keys(self) -> dict[str, Any]:
        """What stands between a row's path and its features: each name, with str or a dtype."""

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def heads(self) -> Iterator[tuple[Any, ...]]:
        """Yield each row's path and keys."""

    def rows(self) -> Iterator[Array]: ...


Writer = Callable[[Path, list[str], FeatureTable], None]


def writer_for(path: PathLike) -> Writer:
    """Return ``write(path, columns, table)`` for the format that a name's suffix asks for."""
    writers = {".csv": _write_csv, ".npz": _write_npz, ".parquet": _write_parquet}
    suffix = Path(path).suffix.lower()
    if suffix not in writers:
        raise ValueError(f"cannot write {path}: the name must end in .csv, .npz or .parquet")
    if suffix == ".parquet":
        import_extra("pyarrow.parquet", "parquet")
    return writers[suffix]


def _write_csv(path: Path, columns: list[str], table: FeatureTable) -> None:
    with path.open("wb", _BUFFER_BYTES) as file:
        file.write(encode_row(["path", *table.keys, *columns]) + b"\n")
        for head, row in zip(table.heads(), table.rows(), strict=True):
            file.write(b"%b,%b\n" % (encode_row(head), _encode_numbers(row)))


def _encode_numbers(row: Array) -> bytes:
    """Print the fewest digits that read back exactly as float64, twenty times as fast as repr."""
    if not np.isfinite(row).all():  # JSON has no words for these.
        return encode_row(row)
    wide = row.astype(np.float64 if row.dtype.kind == "f" else row.dtype)
    return orjson.dumps(wide, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]


def _write_npz(path: Path, columns: list[str], table: FeatureTable) -> None:
    keys, count = {"paths": str} | table.keys, 0
    longest = [1] * len(keys)
    for head in table.heads():
        count += 1
        longest = [
            max(n, len(v)) if type(v) is str else n for n, v in zip(longest, head, strict=True)
        ]
    with path.open("wb", _BUFFER_BYTES) as file, zipfile.ZipFile(file, "w") as archive:
        for place, (key, kind) in enumerate(keys.items()):
            dtype = np.dtype(f"U{longest[place]}" if kind is str else kind)
            _add_array(
                archive, key, (count,), dtype, map(operator.itemgetter(place), table.heads())
            )
        _add_array(archive, "features", (count, len(columns)), table.dtype, table.rows())
        names = np.fromiter(columns, f"U{max(map(len, columns))}", len(columns))
        _add_array(archive, "columns", names.shape, names.dtype, [names])


def _add_array(
    archive: zipfile.ZipFile,
    name: str,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    parts: Iterable[Any],
) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for part in parts:
            member.write(np.asarray(part, dtype).reshape(-1).view(np.uint8).data)


def _write_parquet(path: Path, columns: list[str], table: FeatureTable) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    dtype, width = table.dtype, len(columns)
    number, is_wide = pa.from_numpy_dtype(dtype), width > MAX_PARQUET_COLUMNS
    fields = [("features", pa.list_(number, width))] if is_wide else [(n, number) for n in columns]
    kinds = {"path": str} | table.keys
    keys = [
        (k, pa.string() if kind is str else pa.from_numpy_dtype(kind)) for k, kind in kinds.items()
    ]
    schema = pa.schema([*keys, *fields])
    group = min(max(_ROW_GROUP_BYTES // (width * dtype.itemsize), 1 if is_wide else 1024), 8192)
    block = np.empty((group, width), dtype)
    heads, rows = table.heads(), table.rows()
    with (
        path.open("wb", _BUFFER_BYTES) as file,
        pq.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as writer,
    ):
        while some := list(itertools.islice(heads, group)):
            leading = [
                pa.array(map(encode_text, each) if kind == pa.string() else each, kind)
                for each, (_, kind) in zip(zip(*some, strict=True), keys, strict=True)
            ]
            filled = block[: len(some)]
            for place, row in zip(filled, rows, strict=False):
                place[:] = row
            values = (
                [pa.FixedSizeListArray.from_arrays(filled.ravel(), width)] if is_wide else filled.T
            )
            writer.write_table(pa.Table.from_arrays([*leading, *values], schema=schema))
