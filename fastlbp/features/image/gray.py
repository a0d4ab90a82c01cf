"""Grey conversion."""

import numpy as np

from fastlbp._runtime.arrays import Array, native_dtype
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp._runtime.signatures import public
from fastlbp.parts.channels import Channel
from fastlbp.parts.engine import per_channel
from fastlbp.parts.gray import plain_gray, require_finite, weigh_colors
from fastlbp.parts.inputs import ImageLike, checked_image

_LEAST_BYTES_A_THREAD = 700_000


@public
def to_gray(image: ImageLike, *, channel: Channel = None, channel_axis: int | None = None) -> Array:
    """Convert to grey with MATLAB's ``rgb2gray`` weights: (9796 R + 19236 G + 3736 B) / 32768.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        A grey image is copied.
    channel : int, list of ints or "each", optional
        Take one band as the grey, or several along a new first axis.
    channel_axis : int, optional
        The axis of the bands, if the image does not name it.

    Returns
    -------
    array of shape (H, W)
        Integers round half up and keep their dtype; booleans become uint8.

    Examples
    --------
    >>> fastlbp.to_gray(np.array([[[255, 0, 0], [9, 9, 9]]], np.uint8))
    array([[76,  9]], dtype=uint8)
    """
    return per_channel(_to_gray, image, channel, channel_axis, "to_gray")


def _to_gray(image: Array) -> Array:
    pixels = checked_image(image, 1, "to_gray")
    rows, cols = pixels.shape[:2]
    gray = np.empty((rows, cols), native_dtype(pixels.dtype))

    def convert(start: int, stop: int) -> None:
        if pixels.ndim == 2:
            gray[start:stop] = plain_gray(pixels[start:stop])
        else:
            require_finite(weigh_colors(pixels[start:stop], gray[start:stop]))

    least = _LEAST_BYTES_A_THREAD // gray.itemsize
    run_ranges(convert, rows, balanced_step(rows, least // cols, 4_000_000 // cols))
    is_converted = pixels.dtype.kind in "iu" and gray.dtype.kind == "f"
    return gray.astype(pixels.dtype.newbyteorder("=")) if is_converted else gray
