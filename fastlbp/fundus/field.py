"""The field of view, and photographs brought to one size by it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlbp._kernels.image.field import edge_columns, fill_outside
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.signatures import public
from fastlbp.features.image.resize import MAX_SIDE, resize_part, stored_pixels
from fastlbp.fundus.outline import Outline, find_outline
from fastlbp.io import images
from fastlbp.parts.inputs import ImageLike, as_image

LEAST_SIDE = 16


def as_photograph(image: ImageLike) -> Array:
    """Return grey or RGB pixels as they are stored, which is how every recipe takes them."""
    return as_image(images.stored_pixels(image))


class Photograph(NamedTuple):
    """Checked pixels and the outline of their field, which is found once for all that follows."""

    pixels: Array
    is_reversed: bool  # whether the pixels' channels are the image's in reverse
    outline: Outline

    @classmethod
    def of(cls, image: ImageLike) -> "Photograph":
        """Read and check an image, and find its field."""
        pixels, is_reversed = stored_pixels(image, LEAST_SIDE, "a fundus photograph")
        return cls(pixels, is_reversed, find_outline(pixels))

    def field_spans(self) -> Array:
        """Return the (start, stop) of the field in each row."""
        return _spans(self.outline, self.outline.box, len(self.pixels))

    def field(self) -> Array:
        """Return the field as a mask."""
        return _mask(self.field_spans(), self.pixels.shape[1])


class Square(NamedTuple):
    """A standardized photograph, and the way back to its source."""

    image: Array
    mask: Array
    outline: Outline  # the field in the source
    place: tuple[int, int, int, int]  # the field in the square: top, left, rows, cols
    source_shape: tuple[int, ...]

    def source_axes(self) -> Iterator[Array]:
        """Yield where in the square the source's rows lie, then its columns."""
        for axis, count in enumerate(self.source_shape):
            (start, old), (new_start, new) = self.outline.box[axis::2], self.place[axis::2]
            yield (np.arange(count) + 0.5 - start) * (new / old) + new_start - 0.5


@public
def field_of_view(image: ImageLike) -> Array:
    """Find the lit field of a fundus photograph.

    The surround may be black, grey or white. Labels and the camera's notch are left out, and
    dark parts of the retina are kept. An image with no surround is all field.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        In any range of values. A blank image is an error.

    Returns
    -------
    bool array of shape (H, W)

    Examples
    --------
    >>> import skimage.data
    >>> field = fastlbp.fundus.field_of_view(skimage.data.retina())
    >>> print(field.shape, field[700, 700], field[0, 0])
    (1411, 1411) True False
    """
    return Photograph.of(image).field()


@public
def standardize(image: ImageLike, size: int = 512) -> tuple[Array, Array]:
    """Crop a fundus photograph to its field and centre it, undistorted, in a square.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        In any range of values. A blank image is an error.
    size : int
        The square's side, from 16 to 16,384. The field's longer side fills it.

    Returns
    -------
    image : array of shape (size, size) or (size, size, 3)
        In the input's dtype, and 0 outside the field.
    mask : bool array of shape (size, size)
        The field.

    Examples
    --------
    >>> import skimage.data
    >>> image, mask = fastlbp.fundus.standardize(skimage.data.retina(), 256)
    >>> print(image.shape, image.dtype, image[~mask].max())
    (256, 256, 3) uint8 0
    """
    size = whole_number("size", size, LEAST_SIDE, MAX_SIDE)
    square = to_square(Photograph.of(image), size)
    return square.image, square.mask


def to_square(photograph: Photograph, size: int, *, fit_corners: bool = False) -> Square:
    """Standardize, and keep the way back to the source's pixels.

    A crop comes from a field at least as wide as its diagonal. With ``fit_corners`` that field
    fills the square, so that the disc and lesions keep about their usual size.
    """
    pixels, is_reversed, outline = photograph
    sides = outline.box[2:]
    across = _diameter(outline) if fit_corners else max(sides)
    rows, cols = (max(1, round(side * size / across)) for side in sides)
    place = (size - rows) // 2, (size - cols) // 2, rows, cols
    out = np.empty((size, size, *pixels.shape[2:]), pixels.dtype)
    resize_part(pixels, outline.box, out, place)
    spans = _spans(outline, place, size)
    fill_outside(spans, out.strides[1], out.reshape(size, -1).view(np.uint8))
    out = out[..., ::-1] if is_reversed else out
    return Square(out, _mask(spans, size), outline, place, pixels.shape[:2])


def to_rgb_square(photograph: Photograph, size: int) -> Square:
    """Standardize, and put BGR right: a retina is never bluer than it is red."""
    square = to_square(photograph, size, fit_corners=True)
    sample = square.image[::16, ::16].astype(np.float64)
    is_reversed = sample.ndim == 3 and sample[..., 2].sum() > sample[..., 0].sum()
    return square._replace(image=square.image[..., ::-1]) if is_reversed else square


def _diameter(outline: Outline) -> float:
    """Return the field's longest chord, which for a round one is its box's longer side."""
    top, left, rows, cols = outline.box
    heights = np.linspace(top, top + rows, 33)
    lefts, rights = (
        np.interp(heights, outline.heights, edge).clip(left, left + cols)
        for edge in (outline.lefts, outline.rights)
    )
    chords = np.hypot(heights[:, None] - heights, lefts[:, None] - rights)
    return max(rows, cols, float(chords.max()))


def _spans(outline: Outline, place: tuple[int, ...], all_rows: int) -> Array:
    """Return each row's (start, stop) in the field, once the outline's box is moved to a place."""
    spans = np.zeros((all_rows, 2), np.intp)
    edge_columns(outline.heights, outline.lefts, outline.box, place, spans[:, 0])
    edge_columns(outline.heights, outline.rights, outline.box, place, spans[:, 1])
    return spans


def _mask(spans: Array, cols: int) -> Array:
    mask = np.ones((len(spans), cols), bool)
    fill_outside(spans, 1, mask.view(np.uint8))
    return mask
