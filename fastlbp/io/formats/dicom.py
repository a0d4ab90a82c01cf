"""DICOM, through pydicom. A volume is rescaled, and a picture knows how to be."""

import io
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.extras import import_extra
from fastlbp.io.formats.rules import at_least_8_bits, check_size, pick_page, rescaled
from fastlbp.io.formats.slices import slice_order
from fastlbp.io.picture import Picture
from fastlbp.io.places import Place, place_of

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_LOSSY_SYNTAXES = ("JPEG Baseline", "JPEG Extended")


def decode(data: bytes, page: int | None) -> Picture:
    dataset = _open(data)
    meaning = dataset.PhotometricInterpretation
    bands = 3 if meaning == "PALETTE COLOR" else dataset.SamplesPerPixel
    check_size((dataset.Rows, dataset.Columns, bands), -(-dataset.BitsAllocated // 8))
    frame = pick_page(page, _frames(dataset))
    stored = _samples(dataset, frame)
    slope, intercept = _scales(dataset)[:, frame]
    is_scaled = bands == 1 and ((slope, intercept) != (1, 0) or dataset.get("ModalityLUTSequence"))
    return Picture(
        _shown(stored, dataset),
        place=_place(dataset)[1] if _frames(dataset) == 1 else None,
        scaled=(lambda: _in_units(stored, dataset, slope, intercept)) if is_scaled else None,
        stored=lambda: stored,
        means_stored=meaning == "MONOCHROME1",
        palette=meaning == "PALETTE COLOR",
        is_lossy=_is_lossy(dataset),
        storage_step=abs(slope) if slope != 1 else 0,
    )


def decode_volume(data: bytes) -> Picture:
    dataset = _open(data)
    shape = _frames(dataset), dataset.Rows, dataset.Columns, dataset.SamplesPerPixel
    check_size(shape, -(-dataset.BitsAllocated // 8))
    order, place = _place(dataset)
    voxels, scales = _samples(dataset, None).reshape(shape), _scales(dataset)
    if dataset.SamplesPerPixel == 1:
        voxels = _in_units(voxels[..., 0], dataset, *scales[..., None, None])
    step = abs(scales[0]).max() if (scales[0] != 1).any() else 0
    return Picture(voxels[order], 3, place=place, is_lossy=_is_lossy(dataset), storage_step=step)


def is_single_frame(name: str) -> bool:
    header = import_extra("pydicom", "dicom").dcmread(name, stop_before_pixels=True, force=True)
    return _frames(header) == 1


def _scales(dataset: Any) -> Array:
    """Return each frame's slope, and each frame's intercept."""
    scalings = _of_each_frame(dataset, "PixelValueTransformationSequence")
    slopes = [each.get("RescaleSlope") or each.get("DoseGridScaling") or 1 for each in scalings]
    intercepts = [each.get("RescaleIntercept") or 0 for each in scalings]
    return np.broadcast_to(np.array([slopes, intercepts], float), (2, _frames(dataset)))


def _in_units(stored: Array, dataset: Any, slope: Any, intercept: Any) -> Array:
    if dataset.get("ModalityLUTSequence"):
        from_table = import_extra("pydicom.pixels", "dicom").apply_modality_lut
        return np.asarray(from_table(stored, dataset))
    return rescaled(stored, slope, intercept)


def _is_lossy(dataset: Any) -> bool | None:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax.name.startswith(_LOSSY_SYNTAXES):
        return True
    is_lossless = "Lossless" in syntax.name and "Near" not in syntax.name
    return None if syntax.is_compressed and not is_lossless else False


def _place(dataset: Any) -> tuple[Any, Place | None]:
    """Return the frames in the order of their positions, and where they then lie."""
    cosines = _of_each_frame(dataset, "PlaneOrientationSequence")[0].get("ImageOrientationPatient")
    spacing = _of_each_frame(dataset, "PixelMeasuresSequence")[0].get("PixelSpacing")
    if not cosines:
        return slice(None), None
    axes = np.reshape(np.array(cosines, float), (2, 3))
    steps, normal = axes * np.array(spacing or [np.nan] * 2, float)[::-1, None], np.cross(*axes)
    places = _of_each_frame(dataset, "PlanePositionSequence")
    origins = np.array([each.get("ImagePositionPatient") or [np.nan] * 3 for each in places], float)
    if offsets := dataset.get("GridFrameOffsetVector"):  # as in RT Dose
        origins = origins[0] + np.outer(np.ravel(offsets) - np.ravel(offsets)[0], normal)
    is_film = (origins == origins[0]).all()
    if is_film or len(origins) != _frames(dataset) or np.isnan(origins).any():
        return slice(None), place_of(steps, origins[0])
    order, step = slice_order(origins, normal)
    if np.all(np.diff(order) == -1):  # Frames that are in order stay so, whichever way they run.
        order, step = order[::-1], -step
    return order, place_of([*steps, step], origins[order[0]])


def _open(data: bytes) -> Any:
    pydicom = import_extra("pydicom", "dicom")
    # The preamble may be missing, with or without the word that ends it.
    start = 4 if data.startswith(b"DICM") and not data.startswith(b"DICM", 128) else 0
    dataset = pydicom.dcmread(io.BytesIO(data[start:]), force=True)
    if not any(keyword in dataset for keyword in _PIXEL_KEYWORDS):
        raise ValueError("the DICOM file holds no pixels, or is truncated")
    if not dataset.file_meta.get("TransferSyntaxUID"):
        dataset.file_meta.TransferSyntaxUID = {
            (True, True): pydicom.uid.ImplicitVRLittleEndian,
            (False, True): pydicom.uid.ExplicitVRLittleEndian,
            (False, False): pydicom.uid.ExplicitVRBigEndian,
        }[dataset.original_encoding]
    return dataset


def _frames(dataset: Any) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def _samples(dataset: Any, frame: int | None) -> Array:
    """Return one frame or all. YBR arrives as RGB."""
    from fastlbp.io.formats.dicom_codecs import decoder_for

    return decoder_for(dataset.file_meta.TransferSyntaxUID).as_array(dataset, index=frame)[0]


def _shown(stored: Array, dataset: Any) -> Array:
    meaning = dataset.PhotometricInterpretation
    if meaning == "PALETTE COLOR":
        colors = import_extra("pydicom.pixels", "dicom").apply_color_lut(stored, dataset)[..., :3]
        table_bits = dataset.RedPaletteColorLookupTableDescriptor[2]
        return (colors >> table_bits - 8).astype(np.uint8)
    if stored.dtype.kind == "f":
        return stored
    white, is_signed = 2**dataset.BitsStored - 1, stored.dtype.kind == "i"
    if meaning == "MONOCHROME1":  # The greatest value that can be stored is black, and becomes 0.
        black = white // 2 if is_signed else white
        return at_least_8_bits((black - stored).astype(f"u{stored.itemsize}"), white)
    return stored if is_signed else at_least_8_bits(stored, white)


def _of_each_frame(dataset: Any, group: str) -> list[Any]:
    """Return what holds a group's attributes: each frame's item, a shared one, or the dataset."""
    for keyword in "PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence":
        if items := [each[group][0] for each in dataset.get(keyword, ()) if each.get(group)]:
            return items
    return [dataset]
