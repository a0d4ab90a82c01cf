"""DICOM photographs, through pydicom. Stored values are kept: no window or rescaling applies."""

import io

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.io.extras import import_extra
from fastlbp.io.formats.rules import at_least_8_bits, check_size, pick_page


def decode(data: bytes, page: int | None) -> Array:
    pydicom = import_extra("pydicom", "dicom")
    dataset = pydicom.dcmread(io.BytesIO(data))
    if "PixelData" not in dataset:
        raise ValueError("the DICOM file holds no pixels, or is truncated")
    meaning, bits = dataset.PhotometricInterpretation, dataset.BitsStored
    bands = 3 if meaning == "PALETTE COLOR" else dataset.SamplesPerPixel
    check_size((dataset.Rows, dataset.Columns, bands), -(-dataset.BitsAllocated // 8))
    frame = pick_page(page, int(dataset.get("NumberOfFrames") or 1))
    pixels = pydicom.pixels.pixel_array(dataset, index=frame)  # YBR arrives as RGB.
    if meaning == "PALETTE COLOR":
        colors = pydicom.pixels.apply_color_lut(pixels, dataset)[..., :3]
        table_bits = dataset.RedPaletteColorLookupTableDescriptor[2]
        return (colors >> table_bits - 8).astype(np.uint8)
    signed = pixels.dtype.kind == "i"
    if meaning == "MONOCHROME1":  # Its least value is white.
        pixels = ~pixels if signed else 2**bits - 1 - pixels
    return pixels if signed else at_least_8_bits(pixels, 2**bits - 1)
