"""The rows of a long run, kept on disk so that the same command can carry on after a stop.

It is one SQLite file, which brings whole-or-nothing writes and a lock against a second run.
A row is reused only under the same settings, and for files with the same full path, size,
inode and times of modification and change. Other rows stay until a run succeeds, so that a
mistyped command loses none. A run that ends before its first save never waits for the disk.
"""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array

# What names a row in the table, and the files that decide it.
Job = tuple[tuple[str, ...], list[str]]

_SECONDS_BETWEEN_SAVES = 0.5
_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA cache_size = 1024;
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = OFF;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS done (stamp BLOB UNIQUE, shape TEXT, dtype TEXT, row BLOB);
    DROP TABLE IF EXISTS wanted;
    CREATE TABLE wanted (path BLOB, stamp BLOB);
"""
_IN_ORDER = "FROM wanted CROSS JOIN done USING (stamp) ORDER BY wanted.rowid"


class Journal:
    """The files that a run wants, in order, and the rows that it has. It is a ``FeatureTable``."""

    def __init__(self, database: sqlite3.Connection, settings: str, jobs: Iterable[Job]) -> None:
        self.keys: dict[str, Any] = {}
        self._database, self._saved = database, time.monotonic()
        database.executescript(_SCHEMA)
        folder = str(Path.cwd())
        wanted = (
            (os.fsencode("\0".join(head)), b"\0".join([_stamp(settings, folder, f) for f in files]))
            for head, files in jobs
        )
        self.total = database.executemany("INSERT INTO wanted VALUES (?, ?)", wanted).rowcount

    def __len__(self) -> int:
        return int(self._database.execute(f"SELECT count(*) {_IN_ORDER}").fetchone()[0])

    def missing(self) -> Iterator[tuple[tuple[str, ...], bytes]]:
        """Yield the head and stamp of each file that has no row. Rows may be added meanwhile."""
        query = """SELECT rowid, path, stamp FROM wanted WHERE rowid > ? AND NOT EXISTS
            (SELECT 1 FROM done WHERE done.stamp = wanted.stamp) ORDER BY rowid LIMIT 1000"""
        last = 0
        while found := self._database.execute(query, (last,)).fetchall():
            last = found[-1][0]
            yield from ((_head(path), stamp) for _, path, stamp in found)

    def add(self, stamp: bytes, image_shape: tuple[int, ...], row: Array) -> None:
        """Keep a file's row. It is safe from a kill once half a second's more have come."""
        values = stamp, str(list(image_shape)), row.dtype.str, row.data
        self._database.execute("INSERT OR IGNORE INTO done VALUES (?, ?, ?, ?)", values)
        if time.monotonic() > self._saved + _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        self._database.commit()
        self._saved = time.monotonic()

    def first(self) -> tuple[str, tuple[int, ...], Array] | None:
        """Return the path, image shape and values of the first row."""
        found = self._database.execute(f"SELECT path, shape, dtype, row {_IN_ORDER} LIMIT 1")
        for path, shape, dtype, row in found.fetchall():
            return _head(path)[0], tuple(json.loads(shape)), np.frombuffer(row, dtype)
        return None

    @property
    def dtype(self) -> np.dtype[Any]:
        found = self._database.execute(f"SELECT DISTINCT dtype {_IN_ORDER}")
        return np.result_type(*(np.dtype(dtype) for (dtype,) in found))

    def heads(self) -> Iterator[tuple[Any, ...]]:
        found = self._database.execute(f"SELECT path {_IN_ORDER}")
        return (_head(path) for (path,) in found)

    def rows(self) -> Iterator[Array]:
        found = self._database.execute(f"SELECT row, dtype {_IN_ORDER}")
        return (np.frombuffer(row, dtype) for row, dtype in found)


@contextlib.contextmanager
def open_journal(file: Path, settings: str, jobs: Iterable[Job]) -> Iterator[Journal]:
    """Open or start a journal. Its file outlives the block only if that fails with rows in it."""
    is_spent = not file.exists()
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=0)) as database:
            journal = Journal(database, settings, jobs)
            is_spent = False
            try:
                yield journal
                is_spent = True
            except BaseException:
                with contextlib.suppress(sqlite3.Error):
                    journal.save()
                    is_spent = not database.execute("SELECT 1 FROM done LIMIT 1").fetchall()
                raise
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_BUSY":
            is_spent = False
            raise OSError(f"another run is writing the same output, and holds {file}") from error
        if code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise OSError(f"{file} is damaged: delete it to start afresh") from error
        raise OSError(f"cannot keep the run's rows in {file}: {error}") from error
    finally:
        if is_spent:
            file.unlink(missing_ok=True)


def _head(stored: bytes) -> tuple[str, ...]:
    return tuple(os.fsdecode(stored).split("\0"))


def _stamp(settings: str, folder: str, path: str) -> bytes:
    """Taken before the file is read, so that a change in between only costs its row's reuse."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
        state = status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    except OSError:  # Reading it will say why. Should it appear after all, no later run reuses it.
        state = time.time_ns(), 0, 0, 0
    return os.fsencode(f"{settings}{os.path.join(folder, path)}\0{state}")  # noqa: PTH118
