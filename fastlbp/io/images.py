"""Image files as arrays."""

import os
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import whole_number
from fastlbp._runtime.signatures import public
from fastlbp.io.formats.rules import native
from fastlbp.io.sources import open_file, picture_of


@public
def read_image(path: str | os.PathLike[str], *, page: int | None = None) -> Array:
    """Read a local image file, upright and at its full bit depth.

    The content decides the format, whatever the name: JPEG, PNG, TIFF and slides, BMP, WebP, GIF,
    AVIF, JPEG 2000, PBM/PGM/PPM, DICOM, NRRD, MetaImage or ``.npy``. Alpha is dropped; palettes and
    CMYK become RGB. Values are as stored: no scale applies, and nodata stays.

    Parameters
    ----------
    path : str or path
        Never a URL.
    page : int, optional
        Counted from 0. A file with several pages or frames needs it.

    Returns
    -------
    array of shape (H, W), (H, W, 3) or, from a file with other bands, (H, W, bands)

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is no image, truncated, damaged, or over 1 GiB when decoded.

    Examples
    --------
    >>> import skimage.data
    >>> fastlbp.read_image(f"{skimage.data.data_dir}/retina.jpg").shape
    (1411, 1411, 3)
    """
    page = None if page is None else whole_number("page", page, 0)
    return native(open_file(path, 2, page).upright().pixels)


def stored_pixels(source: Any) -> Array:
    """Return any image's pixels in memory, as ``read_image`` would. No array is copied."""
    pixels = picture_of(source).upright().pixels
    return np.asarray(pixels) if isinstance(source, np.ndarray) else native(pixels)
