"""Seeded images for property tests: every dtype, layout and kind of content."""

import numpy as np
from hypothesis import strategies as st

DTYPES = (np.uint8, np.uint16, np.float32, np.float64)


def _read_only(array):
    array = array.copy()
    array.setflags(write=False)
    return array


def _unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


# Each holds the same values in another arrangement of memory.
LAYOUTS = {
    "plain": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "last axis reversed": lambda array: array[..., ::-1].copy()[..., ::-1],
    "strided": lambda array: array.repeat(2, axis=1)[:, ::2],
    "cropped": lambda array: np.concatenate([array, array], axis=1)[:, : array.shape[1]],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "read-only": _read_only,
    "unaligned": _unaligned,
}


def noise(shape, dtype=np.uint8, *, shades=256, seed=0):
    """Random pixels over the dtype's usual range; few shades make ties common."""
    values = np.random.default_rng(seed).integers(0, shades, shape) / max(shades - 1, 1)
    top = np.iinfo(dtype).max if np.issubdtype(dtype, np.integer) else 1
    return (values * top).astype(dtype)


@st.composite
def images(draw, least=1, most=150, dtypes=DTYPES, color=(False, True)):
    shape = draw(st.integers(least, most)), draw(st.integers(least, most))
    return noise(
        (*shape, 3) if draw(st.sampled_from(color)) else shape,
        draw(st.sampled_from(dtypes)),
        shades=draw(st.sampled_from((256, 60_000, 4, 2, 1))),
        seed=draw(st.integers(0, 2**16)),
    )


layouts = st.sampled_from(sorted(LAYOUTS)).map(LAYOUTS.get)
