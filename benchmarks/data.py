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


def data_path(name):
    """Return a file or folder of the public data, or skip the test where it is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"needs {name} of the public data: set FASTLBP_DATA to its folder")
    return DATA / name


@functools.lru_cache(4)
def photograph(size, dtype="uint8", *, color=False):
    """Return scikit-image's retina at a size such as "1411x1411"; floats run from 0 to 1.

    It is never enlarged, which would smooth it: a larger size holds copies side by side.
    """
    width, height = map(int, size.split("x"))
    retina = skimage.data.retina()
    if max(width, height) <= len(retina):
        pixels = np.array(Image.fromarray(retina).resize((width, height)))
    else:
        copies = np.tile(retina, (height // len(retina) + 1, width // len(retina) + 1, 1))
        pixels = copies[:height, :width]
    if not color:
        pixels = reference.to_gray(pixels)
    scale = {"uint8": 1, "uint16": 257}.get(dtype, 1 / 255)
    return (pixels * float(scale)).astype(dtype)


def cells(count, bands=1, side=1000, seed=0):
    """Return uint16 bands of scikit-image's textures, and so many round cells that cover half."""
    rng, across = np.random.default_rng(seed), int(np.ceil(count**0.5))
    pitch = side // across
    radii = rng.uniform(0.3, 0.48, (across, 1, across, 1)) * pitch
    discs = np.hypot(*np.indices((pitch, pitch)) - (pitch - 1) / 2)[:, None] <= radii
    numbers = np.arange(1, across**2 + 1, dtype=np.int32).reshape(radii.shape)
    labels = (discs * numbers * (numbers <= count)).reshape(across * pitch, -1)
    textures = [skimage.data.gravel(), skimage.data.grass(), skimage.data.brick()]
    planes = [
        np.tile(np.rot90(textures[band % 3], band + seed), (side // 512 + 1,) * 2)[:side, :side]
        for band in range(bands)
    ]
    # The peers take black for the outside.
    planes = np.maximum(planes, 1).astype(np.uint16) << 8 | rng.integers(0, 256, (side, side), "u2")
    return planes, np.pad(labels, (0, side - len(labels)))


def mosaic(side, color=False):
    """Return winding patches of scikit-image's three materials, and their labels from 1."""
    rows, cols = np.indices((side, side))
    truth = ((rows + 60 * np.sin(cols / 70)) // 210 + (cols + 40 * np.sin(rows / 90)) // 290) % 3
    textures = skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()
    sheets = [np.pad(each, (0, side), "symmetric")[:side, :side] for each in textures]
    image = np.choose(truth.astype(int), sheets)
    if color:
        image = image[..., None] // 2 + photograph(f"{side}x{side}", color=True) // 2
    return image, truth.astype(np.uint8) + 1


def pixel_task(task, split):
    """Return the images of a public task, and their label images."""
    paths = sorted(data_path(f"pixels/{task}/{split}").glob("*_labels.png"))
    images = [path.with_name(path.name.replace("_labels", "")) for path in paths]
    return [[np.array(Image.open(path)) for path in each] for each in (images, paths)]
