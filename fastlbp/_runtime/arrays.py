"""The dtype policy, and the step from any array to one that a kernel may read."""

from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

Array: TypeAlias = np.ndarray

NATIVE_DTYPES = frozenset(map(np.dtype, (np.uint8, np.uint16, np.float32, np.float64)))

_EXACT_HOME = {"?": np.uint8, "b": np.float32, "h": np.float32, "e": np.float32}
_LARGEST_EXACT_INTEGER = 2**53
_STRIP_COLS = 256


def native_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the dtype that kernels use for pixels of this one."""
    if dtype in NATIVE_DTYPES:
        return dtype
    if dtype.kind not in "buif":
        raise TypeError(f"pixels must be real numbers, not {dtype}")
    dtype = dtype.newbyteorder("=")
    return dtype if dtype in NATIVE_DTYPES else np.dtype(_EXACT_HOME.get(dtype.char, np.float64))


def plain(array: Array) -> Array:
    """Return the same values as a C-contiguous, read-only array of a native dtype.

    Numba compiles once for each layout and write flag, so every input passes through here.
    It copies only when it must.
    """
    flags = array.flags
    if array.dtype in NATIVE_DTYPES and flags.c_contiguous and flags.aligned:
        return read_only(array)
    converted = np.empty(array.shape, native_dtype(array.dtype))
    if array.ndim > 1 and abs(array.strides[0]) < abs(array.strides[1]):
        # NumPy would walk whole rows of a transposed image, and miss the cache at each pixel.
        for left in range(0, array.shape[1], _STRIP_COLS):
            converted[:, left : left + _STRIP_COLS] = array[:, left : left + _STRIP_COLS]
    else:
        converted[...] = array
    if array.dtype.itemsize >= 8 and array.size and not _is_exact(array, converted):
        raise ValueError(f"these {array.dtype} pixels do not fit float64 exactly: convert them")
    return read_only(converted)


def read_only(array: Array) -> Array:
    """Return a view that cannot be written, leaving the caller's array as it was."""
    view = array.view()
    view.setflags(False)  # type: ignore[call-arg]  # The keyword doubles the cost.
    return view


def flat_view(array: Array) -> tuple[Array, tuple[int, ...]]:
    """Return the memory that a view with positive strides spans, and those strides in items.

    A kernel that writes through them compiles once for all layouts.
    """
    strides = tuple([stride // array.itemsize for stride in array.strides])
    if array.flags.c_contiguous:
        return array.reshape(-1), strides
    span = 1 + sum([step * (length - 1) for step, length in zip(strides, array.shape, strict=True)])
    return as_strided(array, (span,), (array.itemsize,)), strides


def _is_exact(original: Array, converted: Array) -> bool:
    if original.dtype.kind == "f":
        return original.dtype.itemsize == 8 or np.array_equal(original, converted, equal_nan=True)
    return max(-int(original.min()), int(original.max())) <= _LARGEST_EXACT_INTEGER
