"""Resizing. Stored models depend on its values, which ``reference/resize.py`` defines."""

import functools

import numpy as np

from fastlbp._kernels.image.resize import BAND, Filter, Span, resample
from fastlbp._runtime.arrays import Array, plain, read_only
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp.parts.gray import as_stored, require_finite
from fastlbp.parts.inputs import ImageLike, as_image

MAX_SIDE = 16_384


def resize(image: ImageLike, shape: tuple[int, int]) -> Array:
    """Resize bilinearly, with a window that widens when shrinking so that nothing aliases.

    This is the filter of Pillow's ``BILINEAR``. A flat area stays exactly flat.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
    shape : (rows, cols)
        Each from 1 to 16,384.

    Returns
    -------
    array of shape (rows, cols) or (rows, cols, 3)
        A new array. Integers round half up and keep their dtype.

    Examples
    --------
    >>> from fastlbp.features.image.resize import resize
    >>> resize(np.array([[0, 100]], np.uint8), (1, 4))
    array([[  0,  25,  75, 100]], dtype=uint8)
    """
    if np.shape(shape) != (2,):
        raise ValueError(f"shape must be (rows, cols), not {shape!r}")
    rows, cols = (whole_number("each side of shape", side, 1, MAX_SIDE) for side in shape)
    pixels, is_reversed = stored_pixels(image)
    out = np.empty((rows, cols, *pixels.shape[2:]), pixels.dtype)
    resize_part(pixels, (0, 0, *pixels.shape[:2]), out, (0, 0, rows, cols))
    return out[..., ::-1] if is_reversed else out


def stored_pixels(image: ImageLike, least: int = 1, purpose: str = "this") -> tuple[Array, bool]:
    """Return plain, finite pixels, and whether their channels are the image's in reverse.

    They are for ``bgr[..., ::-1]``, which would take longer to copy than to resize.
    """
    given = as_image(image, least, purpose)
    stored, is_reversed = as_stored(given) if given.ndim == 3 else (given, False)
    pixels = plain(stored)
    require_finite(pixels)
    return pixels, is_reversed


def resize_part(pixels: Array, box: tuple[int, ...], out: Array, place: tuple[int, ...]) -> None:
    """Resize a box of plain pixels into a place in ``out``; both are (top, left, rows, cols)."""
    top, left, rows, cols = box
    out_top, out_left, out_rows, out_cols = place
    source = pixels[top : top + rows].reshape(rows, -1)
    target = out[out_top : out_top + out_rows].reshape(out_rows, -1)
    channels = source.shape[1] // pixels.shape[1]
    if (rows, cols) == (out_rows, out_cols):
        kept = source[:, left * channels : (left + cols) * channels]
        target[:, out_left * channels : (out_left + cols) * channels] = kept
        return
    real = np.float64 if pixels.dtype == np.float64 else np.float32
    row_taps, row_weights = _taps(rows, out_rows, real)
    across = _taps(cols, out_cols, real)
    span = Span(left * channels, cols * channels, out_left * channels, channels)
    rounding = 0.0 if pixels.dtype.kind == "f" else 0.5
    # An odd number of vectors, so that a band's rows do not share cache sets.
    pitch = (max(cols, out_cols) * channels // BAND + 1 | 1) * BAND

    def resize_rows(start: int, stop: int) -> None:
        scratch = np.zeros((3 * pitch + 1) * BAND, real)
        # Skip to the first address that is a multiple of a vector's size.
        scratch = scratch[-scratch.ctypes.data // scratch.itemsize % BAND :]
        band, columns = scratch[: BAND * pitch].reshape(BAND, pitch), scratch[BAND * pitch :]
        down = Filter(row_taps[start:stop], row_weights[start:stop])
        resample(source, down, across, span, rounding, band, columns, target[start:stop])

    row_cost = pitch * -(-rows // out_rows)
    step = balanced_step(out_rows, 400_000 // row_cost, 50_000_000 // row_cost)
    run_ranges(resize_rows, out_rows, -(-step // BAND) * BAND)


@functools.lru_cache(256)
def _taps(old: int, new: int, real: type) -> Filter:
    # In units of 1 / (2 new) of an old pixel, all distances are whole numbers.
    reach = 2 * max(old, new)
    centers = (2 * np.arange(new) + 1) * old - new
    first = np.maximum((centers - reach) // (2 * new) + 1, 0)
    count = np.minimum((centers + reach - 1) // (2 * new) + 1, old) - first
    taps = np.arange(count.max())
    heights = reach - np.abs(2 * new * (first[:, None] + taps) - centers[:, None])
    heights *= taps < count[:, None]
    weights = heights / heights.sum(axis=1, keepdims=True)
    return Filter(read_only(np.stack([first, count], axis=1)), read_only(weights.astype(real)))
