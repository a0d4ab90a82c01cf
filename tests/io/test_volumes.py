import gzip
import sys

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from benchmarks.data import data_path
from fastlbp import read_image, read_volume
from fastlbp.parts.engine import open_layers
from tests.image_files import read_labels, read_mask
from tests.io.dicom_files import compressed, dataset_of, item, write_dicom
from tests.strategies import noise

VOLUME = noise((5, 12, 16), np.uint16) >> 4
AFFINE = np.array([[-0.5, 0, 0, -10], [0, -0.7, 0, -20], [0, 0, 2, 30], [0, 0, 0, 1]])


def check_aligned(scan, mask):
    open_layers(scan, 3, mask=mask)


def nifti(path, volume, affine=AFFINE, kind=nibabel.Nifti1Image, scaling=None):
    image = kind(volume.T, affine)
    if scaling:
        image.header.set_slope_inter(*scaling)
    image.to_filename(path)
    return path


def appended(path, volume):
    for plane in volume:
        tifffile.imwrite(path, plane, append=True)


def pillow_stack(path, volume):
    first, *rest = map(Image.fromarray, volume)
    first.save(path, save_all=True, append_images=rest)


def tiff_with(**options):
    return lambda path, volume: tifffile.imwrite(path, volume, **options)


def lossless_dicom(path, volume):
    frames = map(imagecodecs.jpegls_encode, volume)
    write_dicom(path, compressed(dataset_of(volume), pydicom.uid.JPEGLSLossless, frames))


WRITERS = {
    "plain.tif": tiff_with(),
    "bare.tif": tiff_with(metadata=None, photometric="minisblack", compression="zlib"),
    "big-endian.tif": tiff_with(byteorder=">", photometric="minisblack"),
    "one-page.tif": tiff_with(truncate=True, photometric="minisblack"),
    "imagej.tif": tiff_with(imagej=True, metadata={"axes": "ZYX"}),
    "imagej-one-page.tif": tiff_with(imagej=True, truncate=True, metadata={"axes": "ZYX"}),
    "stack.ome.tif": tiff_with(metadata={"axes": "ZYX"}),
    "3d-tiles.tif": tiff_with(volumetric=True, tile=(16, 16, 16), photometric="minisblack"),
    "appended.tif": appended,
    "pillow.tif": pillow_stack,
    "scan.nii": nifti,
    "scan.nii.gz": nifti,
    "second.nii.gz": lambda path, volume: nifti(path, volume, kind=nibabel.Nifti2Image),
    "scan.npy": np.save,
    "fortran.npy": lambda path, volume: np.save(path, np.asfortranarray(volume.astype(">u2"))),
    "IM0001": lambda path, volume: write_dicom(path, dataset_of(volume)),
    "lossless.dcm": lossless_dicom,
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_volume_mask_and_labels(tmp_path, name):
    for slices in 5, 4, 3:
        (folder := tmp_path / str(slices)).mkdir()
        WRITERS[name](folder / name, VOLUME[:slices])
        path = (folder / name).rename(folder / "any name")
        assert_array_equal(found := read_volume(path), VOLUME[:slices], strict=True)
        assert found.flags.c_contiguous
        assert found.flags.writeable
        assert_array_equal(read_mask(path, volume=True), found)
        assert_array_equal(read_labels(path, volume=True), found)


@pytest.mark.filterwarnings("ignore:End of file")
@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_volume_is_an_error(tmp_path, name):
    WRITERS[name](path := tmp_path / name, VOLUME)
    data = path.read_bytes()
    for share in 0.02, 0.3, 0.6:
        path.write_bytes(data[: int(share * len(data))])
        with pytest.raises(ValueError, match=name):
            read_volume(path)


def test_a_flipped_bit_in_compressed_nifti_is_an_error(tmp_path):
    data = bytearray(gzip.compress(nifti(tmp_path / "a.nii", VOLUME).read_bytes(), 0))
    data[-100] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(data)
    with pytest.raises(ValueError, match=r"a\.nii\.gz.*CRC"):
        read_volume(tmp_path / "a.nii.gz")


def test_one_slice_is_a_volume_and_idle_axes_are_dropped(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME[0])
    for path in tmp_path / "a.tif", nifti(tmp_path / "a.nii", VOLUME[0]):
        assert_array_equal(read_volume(path), VOLUME[:1], strict=True)
    assert_array_equal(read_volume(nifti(tmp_path / "b.nii", VOLUME[None])), VOLUME, strict=True)


def test_a_boolean_stack_is_inside_where_it_was_true(tmp_path):
    tifffile.imwrite(tmp_path / "mask.tif", VOLUME > 999)
    assert_array_equal(read_mask(tmp_path / "mask.tif", volume=True) != 0, VOLUME > 999)


def test_labels_stored_as_floats_become_whole_numbers(tmp_path):
    labels = read_labels(nifti(tmp_path / "a.nii", VOLUME.astype("f4")), volume=True)
    assert_array_equal(labels, VOLUME.astype(np.int64), strict=True)
    with pytest.raises(ValueError, match=r"b\.nii.*whole numbers"):
        read_labels(nifti(tmp_path / "b.nii", VOLUME / 2), volume=True)


@pytest.mark.parametrize(("slope", "intercept"), [(1, -1024), (0.25, 3.5)])
def test_the_stored_scaling_applies(tmp_path, slope, intercept):
    scaling = {"RescaleSlope": slope, "RescaleIntercept": intercept}
    plain, shared = dataset_of(VOLUME), dataset_of(VOLUME)
    plain.update(scaling)
    shared.SharedFunctionalGroupsSequence = item(PixelValueTransformationSequence=item(**scaling))
    calibration = {"axes": "ZYX", "cf": 0, "c0": intercept, "c1": slope}
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, imagej=True, metadata=calibration)
    for path in (
        nifti(tmp_path / "a.nii", VOLUME, scaling=(slope, intercept)),
        write_dicom(tmp_path / "plain", plain),
        write_dicom(tmp_path / "shared", shared),
        tmp_path / "a.tif",
    ):
        assert_array_equal(read_volume(path), VOLUME * float(slope) + intercept)


def test_each_dicom_frame_may_have_its_own_scaling(tmp_path):
    dataset, slopes = dataset_of(VOLUME), np.arange(1, 6) / 10
    dataset.PerFrameFunctionalGroupsSequence = [
        item(PixelValueTransformationSequence=item(RescaleSlope=slope, RescaleIntercept=-7))[0]
        for slope in slopes
    ]
    found = read_volume(write_dicom(tmp_path / "pet", dataset))
    assert_allclose(found, VOLUME * slopes[:, None, None] - 7, rtol=1e-15)


def test_the_sarcoma_equals_nibabel_and_lies_under_its_mask():
    scan, mask = (data_path(f"ibsi/sarcoma-ct{end}.nii.gz") for end in ("", "-mask"))
    assert_array_equal(read_volume(scan), nibabel.load(scan).get_fdata().T)
    check_aligned(scan, mask)


NO_VOLUMES = {
    "time.nii": (lambda path: nifti(path, np.stack([VOLUME] * 2)), "three axes"),
    "complex.nii": (lambda path: nifti(path, VOLUME.astype("c8")), "real number"),
    "colors.npy": (lambda path: np.save(path, noise((5, 8, 8, 3))), "three axes"),
    "objects.npy": (lambda path: np.save(path, np.empty((2, 2, 2), object)), "real numbers"),
    "colors.tif": (lambda path: tifffile.imwrite(path, noise((5, 8, 8, 3))), "colours"),
    "photo.tif": (lambda path: tifffile.imwrite(path, noise((8, 8, 3))), "colours"),
    "a.ome.tif": (lambda path: tifffile.imwrite(path, VOLUME, metadata={"axes": "CYX"}), "chann"),
    "unlike.tif": (lambda path: appended(path, [VOLUME[0], VOLUME[1, 1:]]), "differ in shape"),
    "two.tif": (lambda path: appended(path, [VOLUME, VOLUME]), "2 stacks"),
    "colors.dcm": (lambda path: write_dicom(path, dataset_of(noise((8, 8, 3)), "RGB")), "colours"),
    "flat.png": (lambda path: Image.fromarray(VOLUME[0]).save(path), "flat picture"),
    "text.gz": (lambda path: path.write_bytes(gzip.compress(b"text")), "gzip archive"),
}


@pytest.mark.parametrize("name", NO_VOLUMES)
def test_the_error_says_why_a_file_is_no_volume(tmp_path, name):
    write, cause = NO_VOLUMES[name]
    write(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        read_volume(tmp_path / name)


def test_a_huge_claim_is_refused(tmp_path):
    header = nibabel.Nifti1Image(VOLUME, AFFINE).header
    header.set_data_shape((3000,) * 3)
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(99))
    with (tmp_path / "a.npy").open("wb") as file:
        claim = {"descr": "<u2", "fortran_order": False, "shape": (3000,) * 3}
        np.lib.format.write_array_header_1_0(file, claim)
    dataset = dataset_of(VOLUME)
    dataset.NumberOfFrames = 10**8
    for path in tmp_path / "a.nii", tmp_path / "a.npy", write_dicom(tmp_path / "a.dcm", dataset):
        with pytest.raises(ValueError, match="limit"):
            read_volume(path)


def test_nifti_names_its_reader_and_its_extra(tmp_path, monkeypatch):
    path = nifti(tmp_path / "a.nii.gz", VOLUME)
    with pytest.raises(ValueError, match=r"a\.nii\.gz.*read_volume"):
        read_image(path)
    monkeypatch.setitem(sys.modules, "nibabel", None)
    with pytest.raises(ImportError, match=r"a\.nii\.gz.*fastlbp-numba\[nifti\]"):
        read_volume(path)


def placed_dicom(path):
    dataset = dataset_of(VOLUME)
    dataset.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelMeasuresSequence=item(PixelSpacing=[0.7, 0.5]),
    )
    dataset.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=item(ImagePositionPatient=[10, 20, 30 + 2 * index]))[0]
        for index in range(len(VOLUME))
    ]
    return write_dicom(path, dataset)


@pytest.mark.parametrize("write", [placed_dicom, lambda path: nifti(path, VOLUME)])
def test_a_mask_must_lie_where_its_volume_does(tmp_path, write):
    scan, mask = write(tmp_path / "scan.nii"), tmp_path / "mask.nii.gz"
    check_aligned(scan, nifti(mask, VOLUME, AFFINE * [1, 1, 1.00001, 1]))
    check_aligned(scan, nifti(mask, VOLUME, None))
    check_aligned(scan, VOLUME)
    for volume, affine, cause in [
        (VOLUME[1:], AFFINE, "shape"),
        (VOLUME, AFFINE * [1, -1, 1, 1], "orientation:"),
        (VOLUME, AFFINE * [1, 1, -1, 1], "orientation:"),
        (VOLUME, AFFINE[:, [1, 0, 2, 3]], "orientation:"),
        (VOLUME, AFFINE * [1, 1, 2, 1], "voxel size"),
        (VOLUME, AFFINE + np.eye(4, k=3), "origin"),
    ]:
        with pytest.raises(ValueError, match=rf"mask\.nii\.gz.*scan\.nii.*{cause}"):
            check_aligned(scan, nifti(mask, volume, affine))
