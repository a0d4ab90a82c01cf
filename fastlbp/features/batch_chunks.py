"""Running a task over a batch in chunks, in order, on our threads or on somebody's executor."""

import collections
import contextlib
import functools
import itertools
import os
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any

from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import MAX_THREADS, get_num_threads, limit_threads, stream
from fastlbp.features.batch_sources import Item

# A task gives one outcome for each item.
Task = Callable[[Iterable[Item]], list[Any]]
_Timed = tuple[list[Any], float]

_CHUNK_ITEMS = 256
_CHUNK_BYTES = 2**22
_DEFAULT_WORKERS = 16
_BYTES_IN_FLIGHT = 2**28


def thread_count(n_jobs: int | None) -> int:
    """Read ``n_jobs`` as scikit-learn does, but with None as ``get_num_threads()``."""
    if n_jobs is None:
        return get_num_threads()
    n_jobs = whole_number("n_jobs", n_jobs, -MAX_THREADS, MAX_THREADS)
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or -1 for all")
    return n_jobs if n_jobs > 0 else max(get_num_threads() + 1 + n_jobs, 1)


def run_chunks(
    task: Task, items: Iterator[Item], total: int | None, n_jobs: int | None, executor: Any
) -> Generator[list[Any]]:
    """Yield the outcomes of one chunk after another."""
    workers = thread_count(n_jobs)
    if executor is None:
        pace = _Pace(1, 0.01, total, workers)
        timed = _on_threads(task, pace.chunks(items), workers)
    else:
        if not callable(getattr(executor, "submit", None)):
            raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
        workers = workers if n_jobs and n_jobs > 0 else _DEFAULT_WORKERS
        pace = _Pace(4, 0.3, total, workers)
        timed = _on_executor(task, pace.chunks(items), workers, executor)
    with contextlib.closing(timed):
        for outcomes, seconds in timed:
            pace.learn(outcomes, seconds)
            yield outcomes


class _Pace:
    """Cuts chunks that take about ``seconds``, beside which handing them over costs little."""

    def __init__(self, first: int, seconds: float, total: int | None, workers: int) -> None:
        self.most = _CHUNK_ITEMS if total is None else min(total // (2 * workers), _CHUNK_ITEMS)
        self.size = min(first, self.most)
        self.seconds = seconds

    def chunks(self, items: Iterator[Item]) -> Iterator[list[Item]]:
        chunk, held = [], 0
        for item in items:
            chunk.append(item)
            held += _bytes_in(item)
            if len(chunk) >= self.size or held >= _CHUNK_BYTES:
                yield chunk
                chunk, held = [], 0
        if chunk:
            yield chunk

    def learn(self, outcomes: list[Any], seconds: float) -> None:
        by_time = int(len(outcomes) * self.seconds / max(seconds, 1e-6))
        by_memory = _CHUNK_BYTES // max(_bytes_in(outcomes[-1]), 1)
        self.size = min(by_time, by_memory, 8 * len(outcomes), self.most)


def _bytes_in(value: Any) -> int:
    parts = value if isinstance(value, tuple) else (value,)
    return sum([getattr(part, "nbytes", 0) for part in parts])


def _timed(task: Task, chunk: Iterable[Item]) -> _Timed:
    start = time.perf_counter()
    return task(chunk), time.perf_counter() - start


def _on_threads(task: Task, chunks: Iterator[list[Item]], threads: int) -> Generator[_Timed]:
    stopped = threading.Event()  # After Ctrl-C, a worker ends with the image that it is on.
    results = stream(
        lambda chunk: _timed(task, itertools.takewhile(lambda _: not stopped.is_set(), chunk)),
        chunks,
    )
    try:
        while True:
            with limit_threads(threads):  # Not across the yield, where the caller's code runs.
                result = next(results, None)
            if result is None:
                return
            yield result
    finally:
        stopped.set()


def _on_executor(
    task: Task, chunks: Iterator[list[Item]], workers: int, executor: Executor
) -> Generator[_Timed]:
    pending: collections.deque[tuple[Future[_Timed], int]] = collections.deque()
    try:
        for chunk in chunks:
            # The last argument is unique, since Dask would reuse the result of an equal call.
            work = functools.partial(_in_worker, task, [_with_full_paths(item) for item in chunk])
            pending.append((executor.submit(work, uuid.uuid4().hex), sum(map(_bytes_in, chunk))))
            while len(pending) > 2 * workers or (
                len(pending) > 2 and sum(held for _, held in pending) > _BYTES_IN_FLIGHT
            ):
                yield pending.popleft()[0].result()
        while pending:
            yield pending.popleft()[0].result()
    finally:
        for future, _ in pending:
            future.cancel()


def _in_worker(task: Task, chunk: list[Item], _unique: str) -> _Timed:
    with limit_threads(1):  # The executor's own workers fill the cores.
        return _timed(task, chunk)


def _with_full_paths(item: Item) -> Item:
    """A worker may have another working folder."""
    image, mask = (
        os.path.join(os.getcwd(), each) if isinstance(each, str | os.PathLike) else each  # noqa: PTH109, PTH118
        for each in item[1:]
    )
    return Item(item.position, image, mask)
