"""Running a task over a batch in chunks, in order, on our threads or on somebody's executor."""

import collections
import functools
import itertools
import math
import os
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any, NamedTuple

import fastlbp
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import MAX_THREADS, get_num_threads, limit_threads, stream
from fastlbp.batch.sources import Item
from fastlbp.io.sources import is_path

# A task gives one outcome for each item.
Task = Callable[[Iterable[Item]], list[Any]]

_CHUNK_ITEMS = 256
_CHUNK_BYTES = 2**22
_DEFAULT_WORKERS = 16
_BYTES_IN_FLIGHT = 2**28
# On images that take less, threads lose more in passing the GIL around than they gain.
_SECONDS_WORTH_THREADS = 120e-6


class _Done(NamedTuple):
    outcomes: list[Any]
    seconds: float
    cpu_seconds: float


def thread_count(n_jobs: int | None, name: str = "n_jobs") -> int:
    """Read ``n_jobs`` as scikit-learn does, but with None as ``get_num_threads()``."""
    if n_jobs is None:
        return get_num_threads()
    n_jobs = whole_number(name, n_jobs, -MAX_THREADS, MAX_THREADS)
    if n_jobs == 0:
        raise ValueError(f"{name} must not be 0: use 1 for one thread, or -1 for all")
    return n_jobs if n_jobs > 0 else max(get_num_threads() + 1 + n_jobs, 1)


def run_chunks(
    task: Task, items: Iterator[Item], total: int | None, n_jobs: int | None, executor: Any
) -> Generator[list[Any]]:
    """Yield the outcomes of one chunk after another."""
    workers = thread_count(n_jobs)
    if executor is None:
        return _on_threads(task, _Chunks(items, total, workers, first=1, last=1, seconds=0.03))
    if not callable(getattr(executor, "submit", None)):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    workers = workers if n_jobs and n_jobs > 0 else _DEFAULT_WORKERS
    return _on_executor(
        task, _Chunks(items, total, workers, first=8, last=64, seconds=0.3), executor
    )


class _Chunks(Iterator[list[Item]]):
    """Cuts chunks that take about ``seconds``, beside which handing them over costs little.

    They start at ``first`` images and shrink to ``last``, so that the workers finish together.
    """

    def __init__(
        self,
        items: Iterator[Item],
        total: int | None,
        workers: int,
        first: int,
        last: int,
        seconds: float,
    ) -> None:
        self.items, self.workers, self.seconds = items, workers, seconds
        self.left = math.inf if total is None else total
        self.size, self.last = first, min(last, self.left / workers)
        self.is_light = False

    def __next__(self) -> list[Item]:
        size = min(self.size, max(self.left / (1.5 * self.workers), self.last))
        chunk, held = [], 0
        for item in self.items:
            chunk.append(item)
            held += _bytes_in(item)
            if len(chunk) >= size or held >= _CHUNK_BYTES:
                break
        if not chunk:
            raise StopIteration
        self.left -= len(chunk)
        return chunk

    def learn(self, done: _Done, threads: int = 1) -> list[Any]:
        """Adjust to a finished chunk, one of ``threads`` at work, and return its outcomes."""
        count = len(done.outcomes)
        by_time = int(count * self.seconds / max(done.seconds, 1e-6))
        by_memory = _CHUNK_BYTES // max(_bytes_in(done.outcomes[-1]), 1)
        self.size = min(by_time, by_memory, 16 * count, _CHUNK_ITEMS)
        if count >= 16 or threads == 1:
            spent = max(done.cpu_seconds, done.seconds / threads)
            self.is_light = spent < count * _SECONDS_WORTH_THREADS
        return done.outcomes


def _bytes_in(value: Any) -> int:
    parts = value if isinstance(value, tuple) else (value,)
    return sum([getattr(getattr(part, "pixels", part), "nbytes", 0) for part in parts])


def _timed(task: Task, chunk: Iterable[Item]) -> _Done:
    start, cpu_start = time.perf_counter(), time.thread_time()
    return _Done(task(chunk), time.perf_counter() - start, time.thread_time() - cpu_start)


def _on_threads(task: Task, chunks: _Chunks) -> Generator[list[Any]]:
    stopped = threading.Event()  # After Ctrl-C, a worker ends with the image that it is on.

    def run(chunk: list[Item]) -> _Done:
        return _timed(task, itertools.takewhile(lambda _: not stopped.is_set(), chunk))

    def while_heavy() -> Iterator[list[Item]]:
        while not chunks.is_light and (chunk := next(chunks, None)):
            yield chunk

    try:
        for chunk in chunks:
            threads = 1 if chunks.is_light else chunks.workers
            run_of_chunks = itertools.chain([chunk], () if chunks.is_light else while_heavy())
            results = stream(run, run_of_chunks)
            while done := _next_on(threads, results):
                yield chunks.learn(done, threads)
    finally:
        stopped.set()


def _next_on(threads: int, results: Iterator[_Done]) -> _Done | None:
    with limit_threads(threads):  # Never across a yield, where the caller's code runs.
        return next(results, None)


def _on_executor(task: Task, chunks: _Chunks, executor: Executor) -> Generator[list[Any]]:
    pending: collections.deque[tuple[Future[_Done], int]] = collections.deque()

    def oldest() -> list[Any]:
        done = pending[0][0].result()
        pending.popleft()
        return chunks.learn(done)

    try:
        for chunk in chunks:
            work = functools.partial(_in_worker, task, _with_full_paths(chunk))
            # One argument is unique, since Dask would reuse the result of an equal call.
            future = executor.submit(work, fastlbp.__version__, uuid.uuid4().hex)
            pending.append((future, sum(map(_bytes_in, chunk))))
            while len(pending) > 2 * chunks.workers or (
                len(pending) > 2 and sum(held for _, held in pending) > _BYTES_IN_FLIGHT
            ):
                yield oldest()
        while pending:
            yield oldest()
    finally:
        for future, _ in pending:
            future.cancel()


def _in_worker(task: Task, chunk: list[Item], version: str, _unique: str) -> _Done:
    if version != fastlbp.__version__:
        raise ImportError(f"a worker has fastlbp {fastlbp.__version__}, but the caller {version}")
    with limit_threads(1):  # The executor's own workers fill the cores.
        return _timed(task, chunk)


def _with_full_paths(chunk: list[Item]) -> list[Item]:
    """A worker may have another working folder, and another operating system."""
    folder = str(Path.cwd())

    def full(source: Any) -> Any:
        if not is_path(source):
            return source
        name = source.as_posix() if isinstance(source, PurePath) else os.fsdecode(source)
        # Windows' rules know the roots of both systems, and /data gains no drive.
        return name if PureWindowsPath(name).root else os.path.join(folder, name)  # noqa: PTH118

    return [Item(position, *map(full, sources)) for position, *sources in chunk]
