"""Histograms of oriented gradients."""

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.features.descriptors import descriptor
from fastlbp.features.hog_engine import NORMS, Layout, describe
from fastlbp.features.inputs import ImageLike, as_image


def _columns(
    shape: tuple[int, ...], *, orientations: int, cell: int, block: int, norm: str
) -> list[str]:
    rows, cols = (side // cell - block + 1 for side in shape[:2])
    return [
        f"hog_{r}_{c}_{v}"
        for r in range(rows)
        for c in range(cols)
        for v in range(block * block * orientations)
    ]


def hog_blocks(
    image: ImageLike, *, orientations: int = 9, cell: int = 8, block: int = 2, norm: str = "L2-Hys"
) -> Array:
    """Return ``hog``'s values as (rows, cols, values): one local descriptor a block."""
    pixels = as_image(image, cell * block, "hog")
    layout = Layout(orientations, cell, cell, block, block, NORMS[norm], orientations > 9)
    blocks = describe(np.atleast_3d(pixels)[None], layout, np.float32)
    return blocks.reshape(layout.blocks(*pixels.shape[:2]))


@descriptor(transformer="HOG", columns=_columns)
def hog(
    image: ImageLike, *, orientations: int = 9, cell: int = 8, block: int = 2, norm: str = "L2-Hys"
) -> Array:
    """Compute Dalal and Triggs' histograms of oriented gradients.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        In colour, each pixel takes the channel with the longest gradient.
    orientations : int
        The number of bins from 0 to 180 degrees.
    cell : int
        The side of a cell, in pixels.
    block : int
        The side of a block, in cells.
    norm : str
        How each block is normalised: "L1", "L1-sqrt", "L2" or "L2-Hys".
    """
    return hog_blocks(image, orientations=orientations, cell=cell, block=block, norm=norm).ravel()
