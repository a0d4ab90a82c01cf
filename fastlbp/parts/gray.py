"""From checked pixels to the plain, finite grey that kernels take."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from fastlbp._kernels.image.finite import all_finite
from fastlbp._kernels.image.gray import weigh_bands
from fastlbp._runtime.arrays import Array, native_dtype, plain, read_only

_LARGEST_WEIGHED_EXACTLY = 2**37  # float64 then keeps the weights' 15 bits


def as_stored(colors: Array) -> tuple[Array, bool]:
    """Return pixels with their last axis in the order of memory, and whether that reverses it.

    Kernels can then read ``bgr[..., ::-1]`` where it lies, which is faster than copying it.
    """
    is_reversed = colors.strides[-1] < 0 and colors.shape[-1] > 1
    return colors[..., ::-1] if is_reversed else colors, is_reversed


def plain_gray(image: Array, inside: Array | None = None) -> Array:
    """Return a piece of a checked image as a plain grey array, on this thread.

    It must be finite: everywhere, or where the plain mask ``inside`` is not zero.
    """
    if image.ndim == 2:
        gray = plain(image)
    else:
        gray = weigh_colors(image, np.empty(image.shape[:2], native_dtype(image.dtype)))
    require_finite(gray, inside)
    return gray


def weigh_colors(rgb: Array, out: Array) -> Array:
    """Fill ``out`` with the grey of (H, W, 3) pixels, and return it as read-only."""
    if rgb.dtype.kind in "iu" and out.dtype.kind == "f":
        return _weigh_other_integers(rgb, out)
    pixels, is_bgr = as_stored(rgb)
    rows, cols = out.shape
    pitch, bands, step = (stride // rgb.itemsize for stride in pixels.strides)
    is_interleaved = step == 1 and bands in (3, 4) and pitch > 0 and pixels.dtype == out.dtype
    if pixels.flags.c_contiguous or not (is_interleaved and pixels.flags.aligned):
        weigh_bands(plain(pixels).ravel(), 0, 3, is_bgr, out.reshape(1, -1))
    else:  # A crop, or RGBA without its alpha, is read where it lies.
        span = (rows - 1) * pitch + (cols - 1) * bands + 3
        items = as_strided(pixels, (span,), (rgb.itemsize,), writeable=False)
        weigh_bands(items, pitch, bands, is_bgr, out)
    return read_only(out)


def _weigh_other_integers(rgb: Array, out: Array) -> Array:
    """Round as for uint8, so that the same values give the same features in any integer dtype."""
    if rgb.itemsize == 8 and max(-int(rgb.min()), int(rgb.max())) > _LARGEST_WEIGHED_EXACTLY:
        raise ValueError(f"these {rgb.dtype} colours are too large to weigh exactly: convert them")
    np.floor(weigh_colors(rgb.astype(np.float64), np.empty(out.shape)) + 0.5, out=out)
    return read_only(out)


def require_finite(pixels: Array, inside: Array | None = None) -> None:
    """Refuse NaN and infinity in a plain array, or only where the plain mask is not zero."""
    if pixels.dtype.kind == "f" and not all_finite(
        pixels.ravel(), None if inside is None else inside.ravel()
    ):
        where = "" if inside is None else " inside the mask"
        raise ValueError(f"the image holds NaN or infinity{where}")
