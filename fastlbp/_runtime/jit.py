"""The one place that calls ``numba.njit``.

Kernels release the GIL and run on the threads of ``pool.py``. They allocate nothing: callers
pass outputs and scratch space in, which spares each row slice an atomic reference count.
"""

from collections.abc import Callable
from typing import Any, cast

import numba

from fastlbp._runtime.cache import keep_on_disk

Compiled = Callable[..., Any]

_FLAGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile a loop that Python calls, and keep its machine code on disk."""
    dispatcher: Compiled = numba.njit(**_FLAGS)(function)
    keep_on_disk(dispatcher)
    return dispatcher


def stage(function: Callable[..., Any]) -> Compiled:
    """Compile a loop that only kernels call, once for all of them."""
    dispatcher = numba.njit(no_cpython_wrapper=True, **_FLAGS)(function)
    specialise = dispatcher.get_call_template
    # Numba would otherwise compile it again for each constant argument.
    dispatcher.get_call_template = lambda args, keywords: specialise(
        tuple(map(numba.types.unliteral, args)), keywords
    )
    return cast(Compiled, dispatcher)


def inline(function: Callable[..., Any]) -> Compiled:
    """Compile a few lines that melt into their callers; constant arguments stay constants."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_FLAGS)(function)
