"""Filling a journal with the rows that it lacks."""

import collections
import contextlib
import hashlib
import importlib.metadata
from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from pathlib import Path

import fastlbp
from fastlbp.batch.file_lists import FileList
from fastlbp.batch.journal import Job, Journal
from fastlbp.batch.mapping import Failure, run_task
from fastlbp.batch.rows import Layout, Row, RowMaker
from fastlbp.batch.sources import Item
from fastlbp.io.folders import files_behind

_ROOMS_BEHIND_A_ROW = ("_runtime", "_kernels", "io", "parts", "features", "batch", "fundus")
_LIBRARIES_BEHIND_A_ROW = ("imagecodecs", "pillow", "tifffile", "PyWavelets")


def settings_of(maker: RowMaker) -> str:
    """Digest everything that decides a row but the image, down to the code that computes it."""
    digest = hashlib.sha256()
    for room in _ROOMS_BEHIND_A_ROW:
        for source in sorted(Path(fastlbp.__file__).with_name(room).rglob("*.py")):
            digest.update(source.read_bytes())
    versions = [fastlbp.__version__, *map(importlib.metadata.version, _LIBRARIES_BEHIND_A_ROW)]
    chosen = [
        (each.name, sorted((each.options | options).items())) for each, options in maker.wanted
    ]
    digest.update(ascii((maker.keys, maker.channels, chosen, versions)).encode())
    return digest.hexdigest()[:16]


def jobs_of(inputs: FileList) -> Iterator[Job]:
    """A file that is lacking stands as "", lest the row of a run without it be reused."""
    for head in inputs.heads():
        files = []
        for each in filter(None, inputs.files_of(head)):
            files += files_behind(each) if isinstance(each, str) else [""]
        yield head, files


def fill_journal(
    journal: Journal,
    maker: RowMaker,
    inputs: FileList,
    n_jobs: int | None,
    executor: Executor | None,
    progress: bool,
) -> Generator[Failure]:
    """Compute the missing rows, and yield a failure for each file that gives none."""
    layout = Layout(maker)
    if first := journal.first():
        layout.admit(Row(*first))
    stamps: collections.deque[bytes] = collections.deque()

    def items() -> Iterator[Item]:
        for position, (head, stamp) in enumerate(journal.missing()):
            stamps.append(stamp)
            yield Item(position, *inputs.files_of(head))

    total = journal.total - len(journal)
    outcomes = run_task(maker.make_rows, items(), total, n_jobs, executor, progress)
    with contextlib.closing(outcomes):
        for outcome in map(layout.admit, outcomes):
            stamp = stamps.popleft()
            if isinstance(outcome, Failure):
                yield outcome
            else:
                journal.add(stamp, outcome.image_shape, outcome.values)
