"""NumPy's own files, which give their array as it is. Nothing is ever unpickled."""

import io

import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats.rules import check_real, check_size, pick_page
from fastlbp.io.picture import Picture


def decode(data: bytes, page: int | None) -> Picture:
    pick_page(page, 1)
    if (pixels := _load(data)).ndim not in (2, 3):
        raise ValueError(f"an image is (H, W) or (H, W, bands), but the array is {pixels.shape}")
    return Picture(pixels, 0)


def decode_volume(data: bytes) -> Picture:
    voxels = _load(data)
    return Picture(voxels, 2 if voxels.ndim == 2 else 0)


def _load(data: bytes) -> Array:
    file = io.BytesIO(data)
    read_header = read_array_header_1_0 if read_magic(file) == (1, 0) else read_array_header_2_0
    shape, _, dtype = read_header(file)
    check_real(dtype)
    check_size(shape, dtype.itemsize)
    values: Array = np.load(io.BytesIO(data))
    return values
