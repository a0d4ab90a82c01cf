"""NIfTI volumes, plain or compressed, and nibabel's images."""

import gzip
import io
import math
from typing import Any

import numpy as np

from fastlbp.io.extras import import_extra
from fastlbp.io.formats.rules import check_real, check_size, gunzipped, pick_page, rescaled
from fastlbp.io.picture import Picture
from fastlbp.io.places import Place

_TO_DICOM = [[-1], [-1], [1]]  # NIfTI's x and y run the other way.


def decode(data: bytes, page: int | None) -> Picture:
    pick_page(page, 1)
    return decode_volume(data)


def decode_volume(data: bytes) -> Picture:
    nibabel = import_extra("nibabel", "nifti")
    is_packed = data.startswith(b"\x1f\x8b")
    stream: Any = gzip.GzipFile(fileobj=io.BytesIO(data)) if is_packed else io.BytesIO(data)
    start = stream.read(nibabel.Nifti2Header.sizeof_hdr)
    for kind in nibabel.Nifti1Image, nibabel.Nifti2Image:
        if kind.header_class.may_contain_header(start):
            stream.seek(0)
            voxels = (image := kind.from_stream(stream)).dataobj
            check_size(voxels.shape, voxels.dtype.itemsize)
            check_size((voxels.offset + 1,), 1)
            if is_packed:
                size = voxels.offset + math.prod(voxels.shape) * voxels.dtype.itemsize
                voxels.file_like = io.BytesIO(gunzipped(data, size))
            return picture_of(image)
    raise ValueError("the file is truncated, or a gzip archive of something other than NIfTI")


def picture_of(image: Any) -> Picture:
    """Reverse the axes of x, y and z, and make bands of any that follow them."""
    proxy = image.dataobj
    slope, intercept = getattr(proxy, "slope", 1), getattr(proxy, "inter", 0)
    stored = proxy.get_unscaled() if hasattr(proxy, "slope") else np.asarray(proxy)
    check_real(stored.dtype)
    voxels = rescaled(stored, slope, intercept)
    step = abs(slope) if voxels is not stored and stored.dtype.kind != "f" else 0
    voxels = voxels.reshape(*(*voxels.shape, 1, 1)[:3], -1, order="F").transpose(2, 1, 0, 3)
    header = dict(getattr(image.header, "items", dict)())
    is_placed = image.affine is not None and (header.get("sform_code", 1) or header["qform_code"])
    return Picture(
        voxels[..., 0] if voxels.shape[3] == 1 else voxels,
        ndim=3,
        place=Place(image.affine[:3] * _TO_DICOM) if is_placed else None,
        storage_step=step,
    )
