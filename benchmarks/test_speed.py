import time


def test_speed(benchmark, comparison, side, contest):
    benchmark.group = str(comparison)
    benchmark.extra_info.update(side=side, target=comparison.target)
    time.sleep(0.15)  # OpenMP and BLAS threads spin for a while after the other side's call.
    benchmark(getattr(contest, side))
