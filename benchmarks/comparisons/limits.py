"""The machine's limit for image operations: the time that it takes merely to read the pixels.

A ratio of 1 would be the limit itself.
"""

import functools

import numpy as np

import fastlbp
from benchmarks.data import photograph
from benchmarks.table import Comparison, Contest
from fastlbp._runtime.pool import run_each

SIZE = "4288x2848"


def _read(image):
    return max(run_each(np.max, np.array_split(image, fastlbp.get_num_threads())))


def _copy(image):
    out, threads = np.empty_like(image), fastlbp.get_num_threads()
    pairs = zip(np.array_split(out, threads), np.array_split(image, threads), strict=True)
    run_each(lambda pair: np.copyto(*pair), pairs)
    return out.flat[-1]


def _contest(function, floor, dtype, color):
    image = photograph(SIZE, dtype, color=color)

    def check(ours, theirs):
        assert ours.size
        assert theirs == (image.max() if floor is _read else image.flat[-1])

    return Contest(lambda: function(image), lambda: floor(image), check)


def _row(operation, function, floor, dtype="uint8", color=False):
    peer = "limit: " + ("one read" if floor is _read else "one copy")
    prepare = functools.partial(_contest, function, floor, dtype, color)
    return Comparison(operation, "function", f"{SIZE} {dtype}", peer, prepare)


COMPARISONS = [
    _row("to_gray", fastlbp.to_gray, _read, color=True),
    _row("to_gray", fastlbp.to_gray, _read, "float32", color=True),
    _row("max_pool 4", functools.partial(fastlbp.max_pool, size=4), _copy),
    _row("max_pool 31", functools.partial(fastlbp.max_pool, size=31), _copy),
    _row("lbp_codes 3x3", fastlbp.lbp_codes, _copy),
    _row("lbp_histogram 3x3", fastlbp.lbp_histogram, _read),
    _row("hlbp", fastlbp.hlbp, _read),
    _row("hog", fastlbp.hog, _read),
    _row("color_moments", fastlbp.color_moments, _read, color=True),
    _row("wavelet_energies", fastlbp.wavelet_energies, _read),
]
