"""Turns the table of comparisons into benchmarks, and their timings into a table of ratios."""

import os
import statistics
import time
import timeit

import benchmarks.instruction_sets  # noqa: F401

# isort: split
import cv2
import pytest
import threadpoolctl

import fastlbp
from benchmarks.table import all_comparisons

_medians = {}


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="every row, not only the headline ones")
    parser.addoption("--rows", default="", help="only rows that hold all these ;-separated texts")
    parser.addoption("--threads", type=int, default=os.cpu_count(), help="threads for both sides")
    parser.addoption(
        "--one-core", action="store_true", help="time the headline rows on one thread too"
    )


def pytest_generate_tests(metafunc):
    option = metafunc.config.option
    rows = [
        row
        for row in all_comparisons()
        if (row.is_headline or option.full)
        and all(text in str(row) for text in option.rows.split(";"))
    ]
    metafunc.parametrize("comparison", rows, ids=str, scope="module")
    metafunc.parametrize("side", ["ours", "theirs", "decoding"] + ["one core"] * option.one_core)


def pytest_collection_modifyitems(items):
    def is_wanted(comparison, side):
        is_operation = comparison.is_headline and not comparison.is_job
        return {"one core": is_operation, "decoding": comparison.is_job}.get(side, True)

    items[:] = [item for item in items if is_wanted(**item.callspec.params)]


@pytest.fixture(scope="module")
def contest(comparison, request):
    """Yield a checked contest, and whether its peer is so slow that one more call will do."""
    threads = request.config.option.threads
    fastlbp.set_num_threads(threads)
    cv2.setNumThreads(threads)
    with threadpoolctl.threadpool_limits(threads):
        contest = comparison.prepare()
        ours, start = contest.ours(), time.perf_counter()
        theirs = contest.theirs()
        is_slow = time.perf_counter() - start > 1
        contest.check(ours, theirs)
        del ours, theirs
        if "OpenCV" in comparison.peer:  # Its threads slow some of its calls down.
            cv2.setNumThreads(min({1, threads}, key=lambda n: _opencv_seconds(contest.theirs, n)))
        yield contest, is_slow


def _opencv_seconds(call, threads):
    cv2.setNumThreads(threads)
    times, end = [], time.perf_counter() + 0.05
    while len(times) < 2 or time.perf_counter() < end:
        times.append(timeit.timeit(call, number=1))
    return statistics.median_low(times)


@pytest.fixture(autouse=True)
def _record(benchmark, comparison, side):
    yield
    if benchmark.stats:
        _medians.setdefault(comparison, {})[side] = benchmark.stats.stats.median


@pytest.hookimpl(wrapper=True)
def pytest_terminal_summary(terminalreporter):
    yield
    both = {row: m for row, m in _medians.items() if {"ours", "theirs"} <= m.keys()}
    timed = [(m["theirs"] / m["ours"], row, m) for row, m in both.items()]
    terminalreporter.section("the peer's median time over ours, worst first")
    terminalreporter.line(f"{'ratio':>8} {'ours ms':>10} {'peer ms':>10}")
    for ratio, row, median in sorted(timed, key=lambda each: each[0]):
        share = median.get("decoding", 0) / median["ours"]
        terminalreporter.line(
            f"{ratio:8.2f} {median['ours'] * 1e3:10.4g} {median['theirs'] * 1e3:10.4g}  {row}"
            + (f", {share:.0%} decoding" if share else "")
            + (f" ({row.differs})" if row.differs else "")
        )
