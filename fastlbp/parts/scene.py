"""What a descriptor sees: pixels in memory, and their mask."""

from typing import NamedTuple, TypeAlias

import numpy as np

from fastlbp._runtime.arrays import Array, plain
from fastlbp.parts.gray import plain_gray, require_finite

Shape: TypeAlias = tuple[int, ...]
Box: TypeAlias = tuple[slice, ...]


class Scene(NamedTuple):
    """A checked image or volume and its mask, in any dtype and layout."""

    pixels: Array
    mask: Array | None = None
    ndim: int = 2

    @property
    def shape(self) -> Shape:
        """The shape, without an axis of colours."""
        return self.pixels.shape[: self.ndim]

    def crop(self, box: Box) -> "Scene":
        """Return a view."""
        return Scene(self.pixels[box], None if self.mask is None else self.mask[box], self.ndim)

    def within(self, inside: Array) -> "Scene":
        """Narrow the mask to these booleans."""
        mask = inside if self.mask is None else inside & (plain_mask(self.mask) != 0)
        return Scene(self.pixels, mask, self.ndim)

    def inside(self) -> Array | None:
        """Return the mask as kernels take it: plain uint8, not zero inside."""
        return None if self.mask is None else plain_mask(self.mask)

    def gray(self) -> tuple[Array, Array | None]:
        """Return plain grey pixels that are finite inside the mask, and ``inside()``."""
        inside = self.inside()
        if self.ndim == 2:
            return plain_gray(self.pixels, inside), inside
        require_finite(voxels := plain(self.pixels), inside)
        return voxels, inside


def plain_mask(mask: Array) -> Array:
    """Return a piece of a mask as plain uint8, not zero inside."""
    if mask.dtype.kind == "f" and np.isnan(mask).any():
        raise ValueError("the mask holds NaN: use 0 or False for the outside")
    return plain((mask if mask.itemsize == 1 else mask != 0).view(np.uint8))


def whole_box(shape: Shape) -> Box:
    return tuple([slice(0, side) for side in shape])


def box_shape(box: Box) -> Shape:
    return tuple([side.stop - side.start for side in box])


def box_within(box: Box, frame: Box) -> Box:
    """Count a box from the corner of a frame."""
    pairs = zip(box, frame, strict=True)
    return tuple([slice(side.start - at.start, side.stop - at.start) for side, at in pairs])


def widened(box: Box, reach: int, shape: Shape) -> Box:
    """Add so many pixels on every side, as far as an image of this shape goes."""
    pairs = zip(box, shape, strict=True)
    return tuple([slice(max(s.start - reach, 0), min(s.stop + reach, size)) for s, size in pairs])


def box_around(mask: Array) -> Box | None:
    """Return the box that holds all that is inside a mask, if anything is."""
    if mask.dtype.kind in "bi":  # NumPy finds the greatest of unsigned numbers fastest.
        mask = mask.view(f"u{mask.itemsize}")
    box = []
    for _ in range(mask.ndim):
        mask = mask != 0 if mask.dtype.kind == "f" else mask
        found = np.flatnonzero(mask.max(axis=tuple(range(1, mask.ndim))))
        if not found.size:
            return None
        box.append(slice(int(found[0]), int(found[-1]) + 1))
        mask = mask[box[-1]].max(axis=0)
    return tuple(box)
