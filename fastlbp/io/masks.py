"""Masks and label images as people save them: grey, colour, palette, one bit or transparent."""

from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.contents import decoding
from fastlbp.io.picture import Picture, holds_nodata, pieces_of
from fastlbp.io.sources import is_encoded, picture_of
from fastlbp.io.volumes import gray_volume

_NEARLY_WHITE = 240
_RAMPS_OF_LOSSY_EDGES = 0.05


def open_mask(source: Any, ndim: int = 2) -> Picture:
    """Return values that are not zero inside. An array is taken as it is."""
    return _open(source, ndim, _inside)


def open_labels(source: Any, ndim: int = 2) -> Picture:
    """Return the whole numbers that a label image stores: of a palette, the indices."""
    return _open(source, ndim, _labels)


def open_strokes(source: Any) -> Picture:
    """Return such numbers for strokes, which people paint, or put into ``np.zeros(shape)``."""
    if type(source) is np.ndarray and source.dtype.kind == "f":
        return Picture(_whole(source), 0)
    return _open(source, 2, _strokes)


def zero_where_missing(values: Array, nodata: float | None) -> Array:
    """Return a piece of a mask or a label image, in memory, with 0 for its missing pixels."""
    values = values if type(values) is np.ndarray else np.ma.filled(values, 0)
    return values if nodata is None else np.where(holds_nodata(values, nodata), 0, values)


def require_an_outside(mask: Picture) -> None:
    """Refuse a file or an image that tells several things apart, but calls none of them 0."""
    found: set[Any] = set()
    for piece in pieces_of(mask.pixels) if mask.ndim else ():  # An array is taken as it is.
        if not zero_where_missing(piece, mask.nodata).all():
            return
        found |= {piece.min().item(), piece.max().item()}
    if len(found) > 1:
        with decoding(mask.name):
            raise _no_outside(f"values from {min(found):g} to {max(found):g}, but no 0")


def _open(source: Any, ndim: int, values_of: Any) -> Picture:
    if isinstance(source, Picture):  # One that serves many images is opened once.
        return source
    picture = picture_of(source, ndim)
    if type(source) is np.ndarray or not is_encoded(source):
        return picture
    with decoding(picture.name):
        picture = gray_volume(picture) if ndim == 3 else picture.in_units()
        return picture._replace(pixels=values_of(picture), ndim=ndim).settled()


def _inside(picture: Picture) -> Array:
    means_stored = picture.stored and picture.means_stored and not picture.scaled
    values = picture.stored() if picture.stored and means_stored else picture.pixels
    is_plain = values.ndim == max(picture.ndim, 2) and picture.alpha is None
    if is_plain and picture.is_lossy is False and not picture.storage_step:
        return values  # A slide's mask stays on disk.
    values = _known(values, picture)
    plane = values.max(axis=2) if values.ndim > max(picture.ndim, 2) else values
    if _is_lossy(plane, picture):  # Its ripples leave no pixel near an edge quite black.
        return np.asarray(plane > plane.max() / 2)
    if picture.palette and picture.stored and not means_stored:
        return _inside_palette(plane, picture, picture.stored())
    if values.ndim > plane.ndim and plane.all() and (values != values[0, 0]).any():
        raise _no_outside("several colours, but no black")
    return plane


def _no_outside(holds: str) -> ValueError:
    return ValueError(
        f"the mask holds {holds}, so all would be inside: pass an array that is 0 outside, or "
        "give the file as regions= to describe each value's pixels"
    )


def _inside_palette(plane: Array, picture: Picture, indices: Array) -> Array:
    if plane.all():  # Nothing is black or transparent.
        return np.asarray(indices != 0)
    opaque = True if picture.alpha is None else picture.alpha != 0
    first = picture.pixels[(indices == 0) & opaque][:1]
    if first.size and first.min() >= _NEARLY_WHITE and ((plane == 0) & opaque).any():
        raise ValueError(
            "the mask has two readings: index 0 is white, so the outside is either what is black "
            "or what has index 0. Pass an array: np.array(Image.open(path)) != 0 for the indices, "
            "or fastlbp.to_gray(path) != 0 for the colours"
        )
    return plane


def _labels(picture: Picture) -> Array:
    values = picture.stored() if picture.stored and not picture.scaled else picture.pixels
    is_plain = values.ndim == max(picture.ndim, 2) and values.dtype.kind in "ui"
    if is_plain and picture.is_lossy is False and (picture.stored or picture.alpha is None):
        return values
    values = _known(values, picture._replace(alpha=None) if picture.stored else picture)
    if _is_lossy(values, picture):
        raise ValueError("lossy compression invents labels at each edge: save them as PNG or TIFF")
    if values.ndim > max(picture.ndim, 2):
        if (values != values[..., :1]).any():
            raise ValueError("colours are no labels: save the numbers as a grey or palette image")
        values = values[..., 0]
    if values.dtype.kind in "ui":
        return values
    return _whole(values)


def _strokes(picture: Picture) -> Array:
    labels = _labels(picture)
    if picture.palette and not picture.means_stored:
        is_blank = ~np.atleast_3d(_known(picture.pixels, picture)).any(axis=2)
        if is_blank.mean() > 0.5 and labels[is_blank].any():
            raise ValueError(
                "the strokes have two readings: their black or transparent background is not the "
                "palette's index 0, and so would be a class. Save the classes' numbers as grey"
            )
    return labels


def _whole(values: Array) -> Array:
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.uint8 if values.dtype.kind == "b" else np.int64)
    if not np.array_equal(whole, values):
        raise ValueError("labels must be whole numbers, but these hold fractions or NaN")
    return whole


def _known(values: Array, picture: Picture) -> Array:
    """Return the values in memory: 0 where they are missing, and whole where they may be."""
    values = zero_where_missing(np.asanyarray(values), picture.nodata)
    if picture.storage_step:
        whole = np.rint(values)
        values = np.where(abs(values - whole) < picture.storage_step / 2, whole, values)
    if picture.alpha is None:
        return values
    # A drawing program may leave any colour under a transparent pixel.
    alpha = np.asarray(picture.alpha)
    return np.where(alpha.reshape(alpha.shape + (1,) * (values.ndim - 2)), values, 0)


def _is_lossy(values: Array, picture: Picture) -> bool:
    """Where the file does not say, its edges do: a lossy codec turns their steps into ramps."""
    if picture.is_lossy is not None:
        return picture.is_lossy
    ramps = steps = 0
    for axis in range(max(picture.ndim, 2))[-2:]:
        lines = np.moveaxis(values, axis, 0)
        for changes in lines[1:] > lines[:-1], lines[1:] < lines[:-1]:
            steps += int(np.count_nonzero(changes))
            ramps += int(np.count_nonzero(changes[1:] & changes[:-1]))
    return bool(ramps > _RAMPS_OF_LOSSY_EDGES * steps)
