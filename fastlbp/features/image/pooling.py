"""Max-pooling."""

import numpy as np

from fastlbp._kernels.image.pooling import max_pool_rows, tile_items, tile_pitch
from fastlbp._runtime.arrays import Array, native_dtype
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp._runtime.scratch import scratch
from fastlbp._runtime.signatures import public
from fastlbp.parts.channels import Channel
from fastlbp.parts.engine import per_channel
from fastlbp.parts.gray import plain_gray
from fastlbp.parts.inputs import ImageLike, checked_image
from fastlbp.parts.tiler import tile_pixels

_TILE_BYTES, _SMALL_BYTES = 300_000, 1_000_000
_LEAST_BYTES_A_THREAD = 4_400_000  # over all passes


@public
def max_pool(
    image: ImageLike, size: int, *, channel: Channel = None, channel_axis: int | None = None
) -> Array:
    """Take the maximum of every ``size`` x ``size`` window, with a stride of 1.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey.
    size : int
        The window's side, from 1 up to the image's shorter side.
    channel : int, list of ints or "each", optional
        Pool one band, or several along a new first axis.
    channel_axis : int, optional
        The axis of the bands, if the image does not name it.

    Returns
    -------
    array of shape (H - size + 1, W - size + 1)

    Examples
    --------
    >>> fastlbp.max_pool(np.array([[1, 5, 2], [3, 0, 4], [9, 1, 1]], np.uint8), 2)
    array([[5, 5],
           [9, 4]], dtype=uint8)
    """
    size = whole_number("size", size, 1)
    return per_channel(lambda band: _pool(band, size), image, channel, channel_axis, "max_pool")


def _pool(image: Array, size: int) -> Array:
    pixels = checked_image(image, size, "the pool")
    halo, (height, cols) = size - 1, pixels.shape[:2]
    out = np.empty((height - halo, cols - halo), native_dtype(pixels.dtype))
    if pixels.nbytes < _SMALL_BYTES:
        _pool_band(pixels, size, out)
        return out
    passes = max(halo.bit_length(), 2) + (pixels.ndim == 3) * 4
    least = max(_LEAST_BYTES_A_THREAD // (passes * cols * out.itemsize), size)
    step = balanced_step(len(out), least, max(tile_pixels(pixels) // cols, 2 * size))
    run_ranges(lambda a, b: _pool_band(pixels[a : b + halo], size, out[a:b]), len(out), step)
    return out


def _pool_band(pixels: Array, size: int, out: Array) -> None:
    cols = pixels.shape[1]
    pitch = tile_pitch(cols)
    tile_rows = max(_TILE_BYTES // (pitch * out.itemsize), 2 * size)
    tile = scratch("tile", tile_items(min(tile_rows, len(out)) + size - 1, pitch), out.dtype)
    max_pool_rows(plain_gray(pixels).ravel(), cols, size, tile, pitch, tile_rows, out.ravel())
