"""The one table of comparisons. Each module in ``comparisons/`` adds its rows."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import comparisons


@dataclasses.dataclass(frozen=True)
class Contest:
    """Two calls, and a check that their work is the same, unless the row says otherwise."""

    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    check: Callable[[Any, Any], None] = np.testing.assert_array_equal
    decoding: Callable[[], Any] | None = None  # of a whole job's files, and nothing else


@dataclasses.dataclass(frozen=True)
class Comparison:
    """One row. ``prepare`` loads the input, untimed; peers get ``get_num_threads()`` threads."""

    operation: str
    interface: str  # function, extract, estimator, command, drop-in or whole job
    size: str
    peer: str
    prepare: Callable[[], Contest]
    target: float = 2  # the peer's time over ours
    quick: bool = False  # part of the default `make bench`
    differs: str = ""  # how the two sides' work differs, if it does

    def __str__(self):
        return " | ".join((self.operation, self.interface, self.size, self.peer))


def all_comparisons():
    return [
        row
        for module in pkgutil.iter_modules(comparisons.__path__)
        for row in importlib.import_module(f"{comparisons.__name__}.{module.name}").COMPARISONS
    ]
