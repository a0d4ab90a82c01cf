"""The one value that every image, volume, mask and label image becomes, however it came."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.places import Place

_PIECE_SIDE = 2048


class Picture(NamedTuple):
    """Pixels, and all that their source states about them."""

    pixels: Array  # as a viewer shows them, with bands last; masked or still on disk, perhaps
    ndim: int = 2  # how many of their axes lie in space; 0 if the source does not say
    band_axis: int = -1  # where the source itself keeps the bands
    orientation: int = 1  # as in EXIF; ``upright`` applies it
    nodata: float | None = None
    place: Place | None = None
    scaled: Callable[[], Array] | None = None  # in the source's units, if the pixels are not
    name: str = ""  # of the file

    # What masks and label images need to know besides.
    alpha: Array | None = None
    stored: Callable[[], Array] | None = None  # before a palette, a stretch or an inversion
    means_stored: bool = False  # whether a mask is those numbers, whatever is shown
    palette: bool = False  # whether they are a palette's indices
    is_lossy: bool | None = False  # None if the codec can be either, and does not say
    storage_step: float = 0  # between two values that a stored slope can give

    def upright(self) -> "Picture":
        """Undo the orientation of the pixels."""
        if self.orientation == 1:
            return self
        pixels, rows = self.pixels, int(self.ndim == 3)
        if self.orientation in (5, 6, 7, 8):
            pixels = pixels.swapaxes(rows, rows + 1)
        if self.orientation in (3, 4, 7, 8):
            pixels = np.flip(pixels, rows)
        if self.orientation in (2, 3, 6, 7):
            pixels = np.flip(pixels, rows + 1)
        return self._replace(pixels=pixels.copy(), orientation=1)

    def settled(self) -> "Picture":
        """Keep only what is needed from here on, which can be sent to another process."""
        return Picture(*self.upright()[:6], name=self.name)

    def in_units(self) -> "Picture":
        """Apply the source's scale, such as that of a CT slice."""
        return self._replace(pixels=self.scaled()) if self.scaled else self


def holds_nodata(pixels: Array, nodata: float) -> Array:
    """Say which values are a file's nodata."""
    if np.isnan(nodata):
        return np.isnan(pixels)
    if nodata <= -3.4028e38:  # Writers print the least float with any number of digits.
        return pixels <= pixels.dtype.type(-3.4028e38)
    return np.asarray(pixels == pixels.dtype.type(nodata))


def lacks_pixels(picture: Picture, in_any_band: bool = False) -> bool:
    """Whether an image has any masked value, or a pixel whose bands all hold nodata."""
    may_lack = picture.nodata is not None or type(picture.pixels) is not np.ndarray
    for piece in pieces_of(picture.pixels) if may_lack else ():
        if np.ma.is_masked(piece):
            return True
        if picture.nodata is not None:
            flags = holds_nodata(piece, picture.nodata)
            has_bands = piece.ndim > (picture.ndim or 3)
            if (flags.all(axis=-1) if has_bands and not in_any_band else flags).any():
                return True
    return False


def pieces_of(pixels: Any) -> Iterator[Array]:
    """Yield an array in pieces, so that a search can stop early and a slide need not be read."""
    for corner in itertools.product(*(range(0, side, _PIECE_SIDE) for side in pixels.shape[:2])):
        yield pixels[tuple(slice(start, start + _PIECE_SIDE) for start in corner)]
