"""Histograms of oriented gradients."""

import functools

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, whole_number
from fastlbp._runtime.signatures import public
from fastlbp.features.descriptors import descriptor
from fastlbp.features.hog.engine import MOST_ORIENTATIONS, NORMS, Layout, blocks_shape
from fastlbp.features.hog.engine import describe as describe_blocks
from fastlbp.parts.channels import Channel
from fastlbp.parts.engine import describe
from fastlbp.parts.inputs import ImageLike, as_image
from fastlbp.parts.measure import Measure
from fastlbp.parts.scene import Scene, Shape


@functools.lru_cache(64, typed=True)
def _layout(orientations: int, cell: int, block: int, norm: str) -> Layout:
    bins = whole_number("orientations", orientations, 1, MOST_ORIENTATIONS)
    cell, block = whole_number("cell", cell, 1), whole_number("block", block, 1)
    return Layout(bins, cell, cell, block, block, NORMS[one_of("norm", norm, NORMS)], False)


class _HOG(Measure):
    name, length, dtype = "hog with these options", 0, np.float32
    takes_masks = False

    def __init__(self, orientations: int, cell: int, block: int, norm: str) -> None:
        try:
            self.layout = _layout(orientations, cell, block, norm)
        except TypeError:  # Without the cache, a list too gets an error that names the option.
            self.layout = _layout.__wrapped__(orientations, cell, block, norm)
        self.least = self.layout.cell_height * self.layout.block_height

    def columns(self, shape: Shape) -> list[str]:
        rows, cols, values = blocks_shape(self.layout, *shape)
        blocks = [f"hog_{row}_{col}_" for row in range(rows) for col in range(cols)]
        numbers = list(map(str, range(values))) if blocks else []
        return [start + number for start in blocks for number in numbers]

    def describe(self, scene: Scene) -> Array:
        return self.blocks(scene.pixels[None]).ravel()

    def describe_stack(self, stack: Array) -> Array:
        return self.blocks(stack).reshape(len(stack), -1)

    def blocks(self, stack: Array) -> Array:
        return describe_blocks(
            stack if stack.ndim == 4 else stack[..., None], self.layout, np.float32
        )


def hog_blocks(
    image: ImageLike, *, orientations: int = 9, cell: int = 8, block: int = 2, norm: str = "L2-Hys"
) -> Array:
    """Return ``hog``'s values as (rows, cols, values): one local descriptor a block."""
    measure = _HOG(orientations, cell, block, norm)
    return measure.blocks(as_image(image, measure.least, measure.name)[None])[0]


@descriptor(_HOG, transformer="HOG")
@public
def hog(
    image: ImageLike,
    *,
    orientations: int = 9,
    cell: int = 8,
    block: int = 2,
    norm: str = "L2-Hys",
    channel: Channel = None,
    channel_axis: int | None = None,
) -> Array:
    """Compute histograms of oriented gradients, with scikit-image's arithmetic.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        In colour, each pixel takes the channel with the longest gradient. Each side needs
        ``cell * block`` pixels.
    orientations : int
        The number of bins from 0 to 180 degrees, up to 360.
    cell : int
        The side of a cell, in pixels.
    block : int
        The side of a block, in cells. Blocks start at every cell.
    norm : str
        How each block is normalised: "L1", "L1-sqrt", "L2" or "L2-Hys".
    channel : int, list of ints or "each", optional
        Describe one band, or several along a new first axis.
    channel_axis : int, optional
        The axis of the bands, if the image does not name it.

    Returns
    -------
    float32 array of shape (rows * cols * block * block * orientations,)
        There are ``H // cell - block + 1`` rows of ``W // cell - block + 1`` blocks.

    References
    ----------
    N. Dalal and B. Triggs, "Histograms of Oriented Gradients for Human Detection", 2005.

    Examples
    --------
    >>> from skimage.data import astronaut
    >>> fastlbp.hog(astronaut()[:128, :64]).shape
    (3780,)
    """
    return describe(
        _HOG(orientations, cell, block, norm), image, channel=channel, channel_axis=channel_axis
    )
