"""The threads that run kernels.

These are plain Python threads, not ``prange``: Numba's threading layers kill forked children
or abort when two Python threads call at once. Work that starts inside a worker runs inline.
"""

import collections
import contextlib
import functools
import itertools
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

import numba

from fastlbp._runtime.options import whole_number
from fastlbp._runtime.signatures import public

MAX_THREADS = 1024

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThisThread(threading.local):
    limit: int | None = None


@functools.cache
def _default_threads() -> int:
    # joblib's workers set both variables, Dask's only OpenMP's, which may be a list.
    openmp = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    allowed = int(openmp) if openmp.isdecimal() and int(openmp) else MAX_THREADS
    if "NUMBA_NUM_THREADS" not in os.environ and allowed > 1:
        import joblib  # Unlike Numba, it heeds a container's quota.

        allowed = min(allowed, joblib.cpu_count())
    return int(min(numba.config.NUMBA_NUM_THREADS, allowed))


_this_thread = _ThisThread()
_threads: int | None = None
_inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
_workers: list[threading.Thread] = []


def get_num_threads() -> int:
    """Return the number of threads that a call made here would use.

    The default is one for each core that the process may use, within any container's quota, or
    fewer if ``NUMBA_NUM_THREADS`` or ``OMP_NUM_THREADS`` says so.

    Examples
    --------
    >>> fastlbp.get_num_threads() >= 1
    True
    """
    return _this_thread.limit or _threads or _default_threads()


@public
def set_num_threads(n: int) -> None:
    """Use ``n`` threads from now on, in the whole process. Results do not depend on it.

    Examples
    --------
    >>> before = fastlbp.get_num_threads()
    >>> fastlbp.set_num_threads(1)
    >>> fastlbp.get_num_threads()
    1
    >>> fastlbp.set_num_threads(before)
    """
    global _threads
    _threads = whole_number("the number of threads", n, 1, MAX_THREADS)


@contextlib.contextmanager
def limit_threads(n: int) -> Iterator[None]:
    """Use ``n`` threads for the calls that this thread makes inside the block."""
    before, _this_thread.limit = _this_thread.limit, n
    try:
        yield
    finally:
        _this_thread.limit = before


class _Job(Generic[Item, Result]):
    """Items that any thread may claim, so that a worker that wakes late delays nobody."""

    def __init__(self, task: Callable[[Item], Result], items: Iterable[Item]) -> None:
        self.task = task
        self.unclaimed = collections.deque(enumerate(items))
        self.results: list[Any] = [None] * len(self.unclaimed)
        self.outcomes: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        self.helping: list[threading.Lock] = []

    def help(self) -> None:
        with (lock := threading.Lock()):
            self.helping.append(lock)
            self.work()

    def abandon(self) -> None:
        """Drop the unclaimed items and wait for the others, which may write the caller's arrays."""
        self.unclaimed.clear()
        for lock in self.helping:
            with lock:
                pass

    def work(self) -> None:
        while True:
            try:
                index, item = self.unclaimed.popleft()
            except IndexError:
                return
            try:
                self.results[index] = self.task(item)
            except BaseException as error:
                self.unclaimed.clear()
                self.outcomes.put(error)
                return
            self.outcomes.put(None)


def run_each(task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return ``[task(item) for item in items]``, computed by this thread and the pool.

    Waking a worker costs tens of microseconds: call small work directly.
    """
    if type(items) is list and len(items) == 1:
        return [task(items[0])]
    job = _Job(task, items)
    helpers = min(get_num_threads(), len(job.results)) - 1
    if helpers < 1:
        return [task(item) for _, item in job.unclaimed]
    while len(_workers) < helpers:
        _start_worker()
    for _ in range(helpers):
        _inbox.put(job.help)
    before, _this_thread.limit = _this_thread.limit, 1
    try:
        job.work()
        for _ in job.results:
            if (error := job.outcomes.get()) is not None:
                raise error
    except BaseException:
        job.abandon()
        raise
    finally:
        _this_thread.limit = before
    return job.results


def run_ranges(task: Callable[[int, int], Result], total: int, step: int) -> list[Result]:
    """Run ``task(start, stop)`` over ``range(total)`` in pieces of ``step``; results in order.

    Where the results are float sums, ``step`` must follow from the data's size alone.
    """
    if total <= step:
        return [task(0, total)]
    return run_each(lambda start: task(start, min(start + step, total)), range(0, total, step))


def even_step(total: int, most: int) -> int:
    """Return the least step that covers ``total`` in as few pieces as ``most`` would."""
    return -(-total // -(-total // most))


def balanced_step(total: int, least: int, most: int) -> int:
    """Choose a step that gives each thread as many pieces, for work that any cut leaves exact.

    ``least`` is the smallest piece worth a thread; ``most`` bounds memory and Ctrl-C's wait.
    """
    if total < 2 * least and total <= most:
        return max(total, 1)
    threads = max(1, min(get_num_threads(), total // max(least, 1)))
    rounds = -(-total // (threads * max(most, 1)))
    if rounds > 1 or threads == 1:
        return -(-total // (threads * rounds))
    # A shorter last piece lets a worker, which starts late, finish before the caller must sleep.
    return min(-(-(total + least // 2) // threads), max(most, 1))


def stream(task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield ``task(item)`` in order, holding only a few items at a time.

    ``items`` is read on the calling thread. A lone item gets all the threads to itself.
    """
    threads = get_num_threads()
    remaining = iter(items)
    head = collections.deque(itertools.islice(remaining, 2 if threads > 1 else 0))
    if len(head) < 2:
        yield from map(task, itertools.chain(head, remaining))
        return
    executor = ThreadPoolExecutor(threads, "fastlbp-stream", initializer=_become_worker)
    try:
        pending: collections.deque[Future[Result]] = collections.deque()
        while head:
            pending.append(executor.submit(task, head.popleft()))
        for item in remaining:
            pending.append(executor.submit(task, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


@contextlib.contextmanager
def in_background() -> Iterator[Callable[..., Future[Any]]]:
    """Yield a ``submit`` whose tasks run two at a time, each on half the threads.

    Two long tasks keep the cores busier than one that shares out many short pieces.
    """
    threads = get_num_threads()

    def run(task: Callable[..., Any], *arguments: Any) -> Any:
        with limit_threads(max(threads // 2, 1)):
            return task(*arguments)

    def at_once(task: Callable[..., Any], *arguments: Any) -> Future[Any]:
        (done := Future[Any]()).set_result(task(*arguments))
        return done

    executor = ThreadPoolExecutor(2, "fastlbp-ahead")
    try:
        yield at_once if threads == 1 else lambda *task: executor.submit(run, *task)
    finally:
        executor.shutdown(cancel_futures=True)


def _become_worker() -> None:
    _this_thread.limit = 1


def _start_worker() -> None:
    def serve(inbox: queue.SimpleQueue[Callable[[], None]]) -> None:
        _become_worker()
        while True:
            inbox.get()()

    worker = threading.Thread(target=serve, args=(_inbox,), name="fastlbp", daemon=True)
    worker.start()
    _workers.append(worker)


def _forget_workers() -> None:
    """Threads do not survive a fork, so the child starts its own."""
    global _inbox
    _inbox = queue.SimpleQueue()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
