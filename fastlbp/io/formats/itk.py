"""NRRD, MetaImage, folders of DICOM slices and SimpleITK's own images, through SimpleITK."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastlbp.io.extras import import_extra
from fastlbp.io.folders import dicom_files
from fastlbp.io.formats.rules import check_real, check_size, gunzipped, pick_page
from fastlbp.io.formats.slices import slice_order
from fastlbp.io.picture import Picture
from fastlbp.io.places import place_of

_HEADER_BYTES = 2**20
_END_OF_NRRD = re.compile(rb"\n\r?\n")
_DATA_FILE = re.compile(rb"(?:^data ?file *:|ElementDataFile\s*[=:])[\s=:]*(.*?)\r?$", re.M | re.I)
_ELSEWHERE = re.compile(rb"(?!\./[^/\\]*$).*[/\\]|LIST")
# A header that only describes the grid, followed by one gzip archive of little-endian values.
_PACKED_NRRD = re.compile(
    rb"NRRD000\d\n(?:(?:#|[^\n:]+:=|(?:type|dimension|sizes|kinds|space[a-z ]*):)[^\n]*\n"
    rb"|endian: little\n|encoding: gzip\n)+\n(?=\x1f\x8b\x08)"
)
_SERIES = "0020|000e"


def decode(name: str, page: int | None) -> Picture:
    pick_page(page, 1)
    return decode_volume(name)


def decode_volume(name: str) -> Picture:
    with Path(name).open("rb") as file:
        start = file.read(_HEADER_BYTES)
    end = (_END_OF_NRRD if start.startswith(b"NRRD") else _DATA_FILE).search(start)
    header = start[: end.end()] if end else start
    # A header must not make us read just any file on the machine.
    if len(header) == _HEADER_BYTES or any(map(_ELSEWHERE.match, _DATA_FILE.findall(header))):
        raise ValueError("the header's data must follow it or be one file beside it")
    with _sitk() as sitk:
        reader = _header_of(name, "NrrdImageIO" if header.startswith(b"NRRD") else "MetaImageIO")
        _check_size(sitk, reader, reader.GetSize())
        is_scalar = reader.GetNumberOfComponents() == 1 and reader.GetDimension() <= 3
        if not (is_scalar and (packed := _PACKED_NRRD.match(start))):
            return picture_of(reader.Execute())
        # This is how most scans are kept, and SimpleITK's zlib would take most of a job's time.
        dtype, shape = (
            sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype,
            reader.GetSize()[::-1],
        )
        data = gunzipped(Path(name).read_bytes()[packed.end() :], math.prod(shape) * dtype.itemsize)
        voxels = np.frombuffer(data, dtype.newbyteorder("<")).reshape(shape)
        return Picture(voxels, len(shape), place=place_of(_steps(reader), reader.GetOrigin()))


def decode_series(folder: str) -> Picture:
    """Check what SimpleITK would pass over in silence, and then let it read the slices."""
    with _sitk() as sitk:
        if not (names := dicom_files(folder)):
            raise ValueError("this is a folder without DICOM files, not a volume")
        slices = [_header_of(name, "GDCMImageIO") for name in names]
        if (count := len({_tag(each, _SERIES) for each in slices})) > 1:
            raise ValueError(f"the folder holds {count} series: give each a folder of its own")
        first = slices[0]
        if any(each.GetSize() != (*first.GetSize()[:2], 1) for each in slices):
            raise ValueError("the files are not single frames of one size, so they are no volume")
        planes = np.array([[*each.GetDirection(), *each.GetSpacing()[:2]] for each in slices])
        if not np.allclose(planes, planes[0], atol=1e-3):
            raise ValueError("the slices differ in orientation or pixel size")
        origins = np.array([each.GetOrigin() for each in slices])
        order, step = slice_order(origins, planes[0, 2:9:3])
        _check_size(sitk, first, (*first.GetSize()[:2], len(slices)))
        reader = sitk.ImageSeriesReader()
        reader.SetImageIO("GDCMImageIO")
        reader.SetFileNames([names[k] for k in order])
        if len({each.GetPixelID() for each in slices}) > 1:  # It would cut all to the first's.
            reader.SetOutputPixelType(sitk.sitkFloat64)
        picture = picture_of(reader.Execute())
    return picture._replace(place=place_of([*_steps(first)[:2], step], origins[order[0]]))


def picture_of(image: Any) -> Picture:
    """Make bands of a pixel's components, or of a fourth axis."""
    pixels = import_extra("SimpleITK", "itk").GetArrayFromImage(image)
    check_real(pixels.dtype)
    if (ndim := image.GetDimension()) > 3:
        pixels = np.moveaxis(pixels, 0, -1) if len(pixels) > 1 else pixels[0]
    return Picture(pixels, min(ndim, 3), place=place_of(_steps(image), image.GetOrigin()))


def _steps(image: Any) -> Any:
    ndim = image.GetDimension()
    return (np.reshape(image.GetDirection(), (ndim, ndim)) * image.GetSpacing()).T


@contextlib.contextmanager
def _sitk() -> Iterator[Any]:
    """Yield the library, and keep only the cause from its errors, which cite its own source."""
    try:
        yield import_extra("SimpleITK", "itk")
    except RuntimeError as error:
        cause = " ".join(str(error).rpartition("ERROR: ")[2].split())
        raise ValueError(f"the image cannot be decoded: {cause}") from error


def _header_of(name: str, kind: str) -> Any:
    # SimpleITK ends the process if a name is no UTF-8.
    os.fsencode(name).decode()
    reader = import_extra("SimpleITK", "itk").ImageFileReader()
    reader.SetImageIO(kind)
    reader.SetFileName(name)
    reader.ReadImageInformation()
    return reader


def _tag(header: Any, key: str) -> str:
    return str(header.GetMetaData(key)) if header.HasMetaDataKey(key) else ""


def _check_size(sitk: Any, header: Any, size: tuple[int, ...]) -> None:
    sample_bytes = sitk.Image([1, 1], header.GetPixelID()).GetSizeOfPixelComponent()
    check_size(size[::-1], sample_bytes * header.GetNumberOfComponents())
