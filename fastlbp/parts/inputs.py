"""The checks at the door: of a picture's axes, and of a mask or labels against their picture."""

import os
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike

from fastlbp._runtime.arrays import Array, native_dtype
from fastlbp.io.images import stored_pixels
from fastlbp.io.picture import Picture, lacks_pixels, pieces_of
from fastlbp.io.places import disagreement
from fastlbp.io.sources import is_lazy, picture_of
from fastlbp.io.volumes import gray_volume
from fastlbp.parts.channels import TOGETHER, Channels
from fastlbp.parts.lazy import LazyArray

if TYPE_CHECKING:
    import PIL.Image

ImageLike: TypeAlias = Union[ArrayLike, os.PathLike[str], "PIL.Image.Image"]


def open_picture(source: Any, ndim: int = 2, channels: Channels = TOGETHER) -> Picture:
    """Return any source upright, in its own units, and with any bands last."""
    picture = picture_of(source, ndim, channels.axis).in_units().upright()
    if ndim == 3 and picture.name and channels == TOGETHER:
        picture = gray_volume(picture)
    pixels: Any = picture.pixels
    if not picture.ndim:
        axis = channels.axis_in(tuple(pixels.shape), ndim)
    else:
        axis = ndim if pixels.ndim > ndim else None
        if axis and channels.axis not in (None, -1, ndim, picture.band_axis):
            raise ValueError(
                f"{picture.name or 'the image'} names its axes, and its bands do not lie at "
                f"channel_axis={channels.axis}: leave that option out"
            )
    if is_lazy(pixels):
        pixels = LazyArray(pixels, axis)
    elif axis is not None and axis != ndim:
        pixels = np.moveaxis(pixels, axis, -1)
    return picture if pixels is picture.pixels else picture._replace(pixels=pixels)


def require_lying_on(annotation: Picture, image: Picture, ndim: int, kind: str) -> None:
    """Refuse a mask or label image of another shape, or one that says it lies elsewhere."""
    shape, theirs = image.pixels.shape[:ndim], tuple(annotation.pixels.shape)
    name, image_name = f"{kind} {annotation.name}".strip(), image.name or "the image"
    if theirs != shape:
        advice = ": pass mask.any(axis=-1)" if theirs == (*shape, 3) and kind == "the mask" else ""
        raise ValueError(f"{name} has shape {theirs}, but {image_name} has shape {shape}{advice}")
    if difference := disagreement(image.place, annotation.place, shape):
        raise ValueError(
            f"{name} and {image_name} differ in {difference}: resample it onto the "
            "image or, if only its header is wrong, pass its pixels as an array"
        )
    if annotation.pixels.dtype.kind not in ("buif" if kind == "the mask" else "bui"):
        wanted = "numbers" if kind == "the mask" else "whole numbers"
        raise TypeError(f"{name} must hold booleans or {wanted}, not {annotation.pixels.dtype}")


def takes_no_mask(name: str) -> ValueError:
    return ValueError(
        f"the picture has missing pixels, and {name} takes no mask to leave them out: to take them "
        "as stored, pass fastlbp.read_image(path), or a masked array's .data"
    )


def complete_pixels(source: Any, purpose: str = "this") -> Array:
    """Return an image as it is stored, unless pixels are missing."""
    if type(source) is not np.ndarray:
        if lacks_pixels(source := picture_of(source)):
            raise takes_no_mask(purpose)
        return stored_pixels(source)
    return source


def as_image(source: ImageLike, least: int = 1, purpose: str = "this") -> Array:
    """Return such pixels as (H, W) or (H, W, 3), with at least ``least`` a side."""
    return checked_image(complete_pixels(source, purpose), least, purpose)


def checked_image(pixels: Array, least: int, purpose: str, ndim: int = 2) -> Array:
    """Return a grey or RGB view of an image, or a grey volume, of at least ``least`` a side.

    Layout and dtype stay as given, so that a huge image can be converted a tile at a time.
    """
    native_dtype(pixels.dtype)
    if pixels.ndim != ndim:
        pixels = gray_or_rgb(pixels, ndim)
    if min(pixels.shape[:ndim]) < least:
        raise too_small(pixels.shape, purpose, (least,) * ndim)
    return pixels


def too_small(shape: tuple[int, ...], purpose: str, least: tuple[int, ...]) -> ValueError:
    kind, sides = "an image" if len(least) == 2 else "a volume", " x ".join(map(str, least))
    return ValueError(
        f"{kind} of shape {shape} is too small: {purpose} needs at least {sides} pixels"
    )


def colors_in(shape: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    """Return () if pixels of this shape are grey, and (3,) if they are RGB or RGBA."""
    if len(shape) >= ndim and shape[ndim:] in ((), (1,)):
        return ()
    if ndim == 2 and shape[2:] in ((3,), (4,)):
        return (3,)
    wanted = "image, grey (H, W) or RGB (H, W, 3)" if ndim == 2 else "grey volume (slices, H, W)"
    advice = "; channel= and channel_axis= pick bands, " + "volume=True reads a volume, " * (
        3 - ndim
    )
    advice = f"{advice}and extract() takes a stack" if len(shape) > ndim else ""
    raise ValueError(f"expected one {wanted}, not shape {shape}{advice}")


def gray_or_rgb(pixels: Array, ndim: int, alpha: Any = None) -> Array:
    """Drop an idle last axis, or a fourth band that is constant, and ``alpha`` if that is given."""
    if not colors_in(pixels.shape, ndim):
        return pixels[..., 0] if pixels.ndim > ndim else pixels
    if pixels.shape[2] == 4 and pixels.size:
        fourth = np.asarray(pixels)[..., 3]
        alpha = fourth[0, 0] if alpha is None else alpha
        if any((piece != alpha).any() for piece in pieces_of(fourth)):
            raise ValueError(
                "the image's fourth channel varies, so it may be data and not alpha: "
                "pass image[..., :3], or pick bands with channel="
            )
    return pixels[..., :3]
