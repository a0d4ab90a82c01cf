import time

import fastlbp


def test_speed(benchmark, comparison, side, contest, monkeypatch):
    contest, is_slow = contest
    benchmark.group = str(comparison)
    benchmark.extra_info.update(side=side, differs=comparison.differs)
    if side == "one core":
        fastlbp.set_num_threads(1)
        monkeypatch.setenv("OMP_NUM_THREADS", "1")  # for commands, which run in a child
    time.sleep(0.15)  # OpenMP and BLAS threads spin for a while after the other side's call.
    if side == "theirs" and is_slow:
        benchmark.pedantic(contest.theirs)
    else:
        benchmark(getattr(contest, side, contest.ours))
