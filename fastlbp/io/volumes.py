"""Volume files as arrays of (slices, rows, cols)."""

import os

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.io.contents import decoding
from fastlbp.io.formats.rules import native
from fastlbp.io.picture import Picture
from fastlbp.io.sources import open_file


@public
def read_volume(path: str | os.PathLike[str]) -> Array:
    """Read a grey volume from a local file, or from a folder of DICOM slices.

    The file is a TIFF stack, NIfTI, NRRD, MetaImage, multi-frame DICOM or ``.npy``.
    The values are the stored ones, with the file's scaling applied, so CT is in Hounsfield units.
    They keep their dtype unless there is a scaling. Nothing is resampled or turned.

    Parameters
    ----------
    path : str or path
        The content decides the format. NIfTI needs the extra ``nifti`` and a DICOM file ``dicom``.
        NRRD, MetaImage and a folder need ``itk``.

    Returns
    -------
    array of shape (slices, rows, cols)
        NIfTI's axes are reversed, so that its voxel ``[x, y, z]`` is at ``[z, y, x]``.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it has colours, channels or a fourth axis, is damaged, or is over 1 GiB when decoded.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/scan.npy", np.zeros((5, 32, 48), np.int16))
    ...     fastlbp.read_volume(f"{folder}/scan.npy").shape
    (5, 32, 48)
    """
    return native(gray_volume(open_file(path, 3)).upright().pixels)


def gray_volume(picture: Picture) -> Picture:
    """Return a file's volume if it has just three axes, once those that are idle are dropped."""
    voxels = picture.pixels
    while not picture.ndim and voxels.ndim > 3 and len(voxels) == 1:
        voxels = voxels[0]
    with decoding(picture.name):
        if voxels.ndim != 3:
            raise ValueError(
                f"a grey volume has three axes, but this has colours, channels or times too, in "
                f"shape {voxels.shape}: a descriptor picks one with channel="
            )
    return picture._replace(pixels=voxels, ndim=3)
