"""The ways in: a file, a folder of slices, an array, or another library's image."""

import os
import sys
from typing import Any

import numpy as np

from fastlbp.io.contents import contents_of, decoder, decoding, format_of
from fastlbp.io.picture import Picture

_NARROWED_BY_PILLOW = ("AVIF", "JPEG2000", "PNG", "PPM", "TIFF")
# The module and the class of each library's images.
_PILLOW = "PIL.Image", "Image"
_ITK = "SimpleITK", "Image"
_NIBABEL = "nibabel.spatialimages", "SpatialImage"


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def is_pillow(source: Any) -> bool:
    return _is_a(source, *_PILLOW)


def is_encoded(source: Any) -> bool:
    """Whether this is a path or a library's image, rather than an array of any kind."""
    return is_path(source) or any(_is_a(source, *each) for each in (_PILLOW, _ITK, _NIBABEL))


def is_lazy(source: Any) -> bool:
    """Whether this is no array in memory, but has an array's shape, dtype and slicing."""
    return (
        not isinstance(source, np.ndarray)
        and isinstance(getattr(source, "dtype", None), np.dtype)
        and len(getattr(source, "shape", ())) > 1
        and hasattr(source, "__getitem__")
    )


def picture_of(source: Any, ndim: int = 2, channel_axis: int | None = None) -> Picture:
    """Return any source as an image or a volume, not yet upright. No array is copied or read."""
    if type(source) is np.ndarray:
        return Picture(source, 0)
    if isinstance(source, Picture):
        return source
    if is_path(source):
        return open_file(source, ndim, channel_axis=channel_axis)
    if is_pillow(source):
        if ndim == 3:
            raise TypeError("a Pillow image is no volume: pass its file, or an array")
        return _open_pillow(source)
    if _is_a(source, *_ITK):
        return _with_axes(decoder("itk").picture_of(source), ndim)
    if _is_a(source, *_NIBABEL):
        return _with_axes(decoder("nifti").picture_of(source), ndim)
    stays = is_lazy(source) or isinstance(source, np.ma.MaskedArray)
    return Picture(source if stays else np.asarray(source), 0)


def open_file(
    path: Any, ndim: int, page: int | None = None, channel_axis: int | None = None
) -> Picture:
    """Decode a file, or a folder of DICOM slices. Every error names it."""
    name = os.fsdecode(path)
    with decoding(name):
        if ndim == 3 and os.path.isdir(name):  # noqa: PTH112
            return decoder("itk").decode_series(name)._replace(name=name)
        kind, contents = contents_of(name)
        module = decoder(kind)
        if ndim == 3 and not hasattr(module, "decode_volume"):
            raise ValueError(
                "this is a flat picture: a volume is a TIFF stack, NIfTI, DICOM, NRRD, MetaImage "
                "or .npy"
            )
        if ndim == 3:
            picture = module.decode_volume(contents)
        elif kind == "tiff" and channel_axis is not None:
            picture = module.decode_bands(contents)
        else:
            picture = module.decode(contents, page)
        return _with_axes(picture, ndim)._replace(name=name)


def _is_a(source: Any, module: str, kind: str) -> bool:
    # The library may be absent from the process, or half imported by another thread.
    return isinstance(source, getattr(sys.modules.get(module), kind, ()))


def _with_axes(picture: Picture, ndim: int) -> Picture:
    """An image is a volume of one slice, and the other way round."""
    if picture.ndim in (0, ndim):
        return picture
    if ndim == 3:
        return picture._replace(pixels=picture.pixels[None], ndim=3)
    if len(picture.pixels) > 1:
        raise ValueError(
            f"this is a volume of {len(picture.pixels)} slices, not a flat picture: it needs "
            "read_volume, volume=True or --volume"
        )
    return picture._replace(pixels=picture.pixels[0], ndim=2)


def _open_pillow(image: Any) -> Picture:
    # Until Pillow loads the pixels, the 16-bit colour that it would cut is still there to read.
    file = getattr(image, "fp", None)
    is_whole_file = file and getattr(image, "tile", None) and getattr(image, "n_frames", 1) == 1
    if not file and getattr(image, "tile", None):
        raise ValueError("the Pillow image's file was closed unread: call load() while it is open")
    picture: Picture
    if file and is_whole_file and image.format in _NARROWED_BY_PILLOW:
        file.seek(0)
        with decoding(""):
            picture = decoder(format_of(data := file.read())).decode(data, None)
    else:
        picture = decoder("pillow").picture_of(image)
    return picture._replace(name=os.fsdecode(getattr(image, "filename", None) or ""))
