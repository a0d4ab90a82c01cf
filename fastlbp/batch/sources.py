"""What a batch of images may be, and how each one's pixels are fetched."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, NamedTuple

import numpy as np

from fastlbp.io.masks import open_mask
from fastlbp.io.picture import Picture
from fastlbp.io.sources import is_encoded, is_lazy, is_path, is_pillow, picture_of
from fastlbp.parts.channels import Channels
from fastlbp.parts.inputs import open_picture

_ONE_IMAGE = "for one image, pass [image]"


class Item(NamedTuple):
    """An image and what lies over it: each an array, a path, or the error met in fetching it."""

    position: int
    image: Any
    mask: Any
    regions: Any = None

    @property
    def name(self) -> str:
        """What an error message calls it."""
        return os.fsdecode(self.image) if is_path(self.image) else f"image {self.position}"


def as_batch(images: Any, *, has_bands: bool = False, volume: bool = False) -> Iterable[Any]:
    """Return ``images`` as something that yields an image at a time, or say why it is not."""
    if is_path(images) or isinstance(images, bytes):
        raise TypeError(
            f"expected many images, not the one path {os.fsdecode(images)}: pass [path], or "
            "for a folder, fastlbp.find_images(folder)"
        )
    if hasattr(images, "paths") and not hasattr(images, "__getitem__"):
        raise TypeError("expected images, not a dataset: pass its .paths, and to fit its .labels")
    if is_encoded(images) or not (isinstance(images, Iterable) or hasattr(images, "__getitem__")):
        raise TypeError(f"expected many images, not a single {type(images).__name__}: {_ONE_IMAGE}")
    shape = tuple(getattr(images, "shape", ()))
    if len(shape) == 2 and (hasattr(images, "columns") or _holds_objects(images)):
        if shape[1] != 1:
            raise ValueError(f"expected one column of paths or images, not {shape[1]} columns")
        return np.asarray(images)[:, 0]
    if len(shape) == 2:
        raise ValueError(f"an array of shape {shape} is a single image, not a stack: {_ONE_IMAGE}")
    if volume and (len(shape) == 3 or (len(shape) == 4 and has_bands)):
        raise ValueError(f"an array of shape {shape} may be a single volume: pass [volume]")
    if len(shape) == 3 and (has_bands or shape[2] in (1, 3, 4)):
        raise ValueError(
            f"an array of shape {shape} may be a single image or a stack of grey ones: "
            f"{_ONE_IMAGE}; for a stack, pass images[..., None]"
        )
    return images


def count_of(images: Iterable[Any]) -> int | None:
    return len(images) if isinstance(images, Sized) else None


def items_of(
    images: Iterable[Any], masks: Any, ndim: int = 2, read: Callable[[Any], Any] | None = None
) -> Iterator[Item]:
    """Pair each image of a checked batch with its mask; one mask may serve them all.

    ``read`` is applied at once to a Pillow image, whose file may not stay open.
    """
    steady = _steady(images, read or (lambda image: picture_of(image, ndim).in_units().settled()))
    if masks is None or _is_one_mask(masks, ndim):
        if is_encoded(masks) and isinstance((opened := open_mask(masks, ndim)).pixels, np.ndarray):
            masks = opened
        return map(Item, itertools.count(), steady, itertools.repeat(masks))
    counts = count_of(images), count_of(masks)
    if None not in counts and counts[0] != counts[1]:
        raise ValueError(f"there are {counts[0]} images but {counts[1]} masks")
    return _paired(steady, _steady(masks, lambda mask: open_mask(mask, ndim)))


def open_item(source: Any, ndim: int, channels: Channels) -> Picture:
    """Return the picture of an item's image."""
    picture = open_picture(present(source), ndim, channels)
    require_one_image(source, picture.pixels.shape, ndim)
    return picture


def require_one_image(source: Any, shape: tuple[int, ...], ndim: int = 2) -> None:
    if len(shape) not in (ndim, ndim + 1):
        found = f"shape {shape}" if shape else repr(source)[:60]
        wanted = "(slices, rows, cols)" if ndim == 3 else "(H, W) or (H, W, C)"
        raise ValueError(f"expected a path or an array of shape {wanted}, not {found}")


def present(source: Any) -> Any:
    """Return one of an item's sources, or raise the error that stands in its place."""
    if isinstance(source, Exception):
        raise source
    return source


def _paired(images: Iterator[Any], masks: Iterator[Any]) -> Iterator[Item]:
    absent = object()
    for position, (image, mask) in enumerate(
        itertools.zip_longest(images, masks, fillvalue=absent)
    ):
        if image is absent or mask is absent:
            raise ValueError(
                f"there are {'more' if image is absent else 'fewer'} masks than images"
            )
        yield Item(position, image, mask)


def _steady(sources: Iterable[Any], read: Callable[[Any], Any]) -> Iterator[Any]:
    """Yield sources that stay as they are while a worker reads them.

    A generator may refill one buffer, as video readers do, or seek and close its Pillow image.
    """
    may_refill = not isinstance(sources, list | tuple | np.ndarray)
    for source in sources:
        if isinstance(source, np.ndarray):
            is_file = isinstance(source, np.memmap)
            yield source.copy("K") if may_refill and not is_file else source
        elif is_pillow(source):
            try:
                yield read(source)
            except (OSError, ValueError) as error:
                yield error
        else:
            yield source


def _is_one_mask(masks: Any, ndim: int) -> bool:
    is_array = isinstance(masks, np.ndarray) or is_lazy(masks)
    return (is_array and len(masks.shape) == ndim) or is_encoded(masks)


def _holds_objects(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "OUT"
