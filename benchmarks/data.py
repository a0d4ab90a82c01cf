"""Real images for benchmarks and tests. Public data sets are optional and live outside."""

import functools
import os
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

from fastlbp import reference

DATA = Path(os.environ.get("FASTLBP_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Photographs at their own size; any other "WxH" is the retina, resized.
_FILES = {"512x512": "odir/glaucoma/1020_left.jpg", "4288x2848": "idrid/images/IDRiD_01.jpg"}


def data_path(name):
    """Return a file or folder of the public data, or skip the test where it is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"needs {name} of the public data: set FASTLBP_DATA to its folder")
    return DATA / name


@functools.lru_cache(4)
def photograph(size, dtype="uint8", *, color=False):
    """Return a fundus photograph of a size such as "1411x1411"; floats run from 0 to 1."""
    if size in _FILES:
        pixels = np.array(Image.open(data_path(_FILES[size])))
    else:
        width, height = map(int, size.split("x"))
        pixels = np.array(Image.fromarray(skimage.data.retina()).resize((width, height)))
    if not color:
        pixels = reference.to_gray(pixels)
    scale = {"uint8": 1, "uint16": 257}.get(dtype, 1 / 255)
    return (pixels * float(scale)).astype(dtype)
