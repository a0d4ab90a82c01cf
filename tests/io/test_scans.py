"""Scans and their masks: NRRD, MetaImage, DICOM series and frames, and other libraries' images."""

import gzip
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from benchmarks.data import data_path
from fastlbp import intensity_statistics, read_volume
from fastlbp.cli.main import main
from tests.image_files import read_table
from tests.io.dicom_files import dataset_of, item, write_dicom
from tests.strategies import noise

VOLUME = noise((6, 12, 16), np.uint16) >> 4
MASK = np.pad(np.ones((3, 5, 6), np.uint8), ((1, 2), (2, 5), (3, 7)))
ROW = intensity_statistics(VOLUME, mask=MASK, volume=True)
PLANE = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": [0.7, 0.5]}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def itk_image(voxels, z=30):
    image = SimpleITK.GetImageFromArray(voxels)
    image.SetSpacing((0.5, 0.7, 2))
    image.SetOrigin((10, 20, z))
    return image


def nibabel_image(voxels):
    affine = np.array([[-0.5, 0, 0, -10], [0, -0.7, 0, -20], [0, 0, 2, 30], [0, 0, 0, 1]])
    return nibabel.Nifti1Image(voxels.T, affine)


def write_slice(path, z, **attributes):
    dataset = dataset_of(VOLUME[z])
    dataset.SOPClassUID = "1.2.840.10008.5.1.4.1.1.2"  # CT
    dataset.update(
        PLANE | {"ImagePositionPatient": [10, 20, 30 + 2 * z], "SeriesInstanceUID": "1.2"}
    )
    dataset.update(attributes)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_dicom(path, dataset)


def write_series(folder, slices=(3, 0, 5, 1, 4, 2)):
    for number, z in enumerate(slices):
        write_slice(f"{folder}/IM{number}", z)
    return folder


def write_frames(path, order):
    dataset = dataset_of(VOLUME[list(order)])
    dataset.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(**PLANE), PixelMeasuresSequence=item(**PLANE)
    )
    dataset.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=item(ImagePositionPatient=[10, 20, 30 + 2 * z]))[0]
        for z in order
    ]
    return write_dicom(path, dataset)


def written(voxels, name, packed=False):
    SimpleITK.WriteImage(itk_image(voxels), name, packed)
    return name


def test_every_kind_of_scan_takes_every_kind_of_mask():
    nibabel.save(nibabel_image(MASK), "mask.nii")
    scans = [
        *(written(VOLUME, f"scan.{end}", end == "mha") for end in ("nrrd", "nhdr", "mha", "mhd")),
        *(write_series("series"), write_frames("frames", (0, 2, 4, 1, 3, 5))),
        *(itk_image(VOLUME), nibabel_image(VOLUME)),
    ]
    masks = MASK, written(MASK, "mask.nrrd", True), "mask.nii", itk_image(MASK), nibabel_image(MASK)
    for mask in masks:
        assert_array_equal(
            fastlbp.extract(scans, intensity_statistics, masks=mask, volume=True), [ROW] * 8
        )
    for scan in scans[:6]:
        assert_array_equal(read_volume(scan), VOLUME, strict=True)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (SimpleITK.DICOMOrient(itk_image(MASK), "RAS"), "orientation"),
        (itk_image(MASK, z=34), "origin or voxel size"),
    ],
    ids=["turned", "moved"],
)
def test_a_mask_that_lies_elsewhere_is_refused(mask, cause):
    dose = dataset_of(VOLUME)
    dose.update(
        PLANE | {"ImagePositionPatient": [10, 20, 30], "GridFrameOffsetVector": [*range(0, 12, 2)]}
    )
    for scan in (
        itk_image(VOLUME),
        nibabel_image(VOLUME),
        write_series("s"),
        write_dicom("dose", dose),
    ):
        assert_array_equal(intensity_statistics(scan, mask=itk_image(MASK), volume=True), ROW)
        with pytest.raises(ValueError, match=cause):
            intensity_statistics(scan, mask=mask, volume=True)
        with pytest.raises(ValueError, match=cause):
            fastlbp.region_table(scan, mask, "lbp_top")


@pytest.mark.parametrize("volume", [False, True])
def test_one_slice_takes_only_its_own_mask(volume):
    path, expected = write_slice("a.dcm", 2), intensity_statistics(VOLUME[2], mask=MASK[2])
    found = intensity_statistics(path, mask=itk_image(MASK[2:3], z=34), volume=volume)
    assert_array_equal(found, expected)
    with pytest.raises(ValueError, match="origin"):
        intensity_statistics(path, mask=itk_image(MASK[2:3], z=36), volume=volume)


def test_frames_in_order_stay_so_and_two_phases_are_refused():
    assert_array_equal(read_volume(write_frames("down", range(5, -1, -1))), VOLUME[::-1])
    with pytest.raises(ValueError, match=r"phases: .*one position"):
        read_volume(write_frames("phases", (0, 1, 2) * 2))


@pytest.mark.parametrize(
    ("z", "attributes", "cause"),
    [
        (5, {}, "not evenly spaced"),
        (3, {}, "one position"),
        (4, {"SeriesInstanceUID": "1.3"}, "2 series"),
        (4, {"PixelSpacing": [0.7, 0.6]}, "pixel size"),
    ],
)
def test_a_folder_must_hold_one_whole_series(z, attributes, cause):
    write_slice(f"{write_series('series', range(4))}/odd", z, **attributes)
    with pytest.raises(ValueError, match=f"series: .*{cause}"):
        read_volume("series")


def test_each_slice_of_a_series_keeps_its_own_scale():
    for z in range(3):
        write_slice(f"pet/{z}", z, RescaleSlope=1 + z / 4, RescaleIntercept=0)
    assert_allclose(read_volume("pet"), VOLUME[:3] * np.reshape([1, 1.25, 1.5], (3, 1, 1)))


def test_the_command_takes_a_series_as_one_volume_and_files_of_frames_as_one_each():
    write_series("scans/a"), write_frames("scans/b", range(6)), write_frames("scans/c", range(6))
    written(VOLUME, "scans/d.mhd")
    Path("masks").mkdir()
    for name in "a_seg.nrrd", "b.nrrd", "c.mha", "d_label.nrrd":
        written(MASK, f"masks/{name}")
    words = "extract scans -o t.csv --volume --masks masks --descriptor intensity_statistics"
    assert main(words.split()) == 0
    paths, _, values = read_table(Path("t.csv"))
    assert [Path(path).name for path in paths] == ["a", "b", "c", "d.mhd"]
    assert_array_equal(values, [ROW] * 4)


def test_real_scans_lie_under_their_masks():
    folder = data_path("formats/science")
    for scan, mask in ("series", "series-label.nrrd"), ("brain1_image.nrrd", "brain1_label.nrrd"):
        voxels, inside = (read_volume(folder / name) for name in (scan, mask))
        mean = intensity_statistics(folder / scan, mask=folder / mask, volume=True)[0]
        assert mean == pytest.approx(voxels[inside != 0].mean())


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
@pytest.mark.parametrize("packed", [False, True])
def test_a_cut_file_is_an_error(name, packed):
    data = Path(written(VOLUME, name, packed)).read_bytes()
    Path(name).write_bytes(data[:-300])
    with pytest.raises(ValueError, match=name):
        read_volume(name)


def test_gzip_in_several_members():
    head, _, packed = Path(written(VOLUME, "a.nrrd", True)).read_bytes().partition(b"\n\n")
    assert_array_equal(read_volume("a.nrrd"), VOLUME, strict=True)
    nifti = nibabel_image(VOLUME).to_bytes()
    for start, data in (head + b"\n\n", gzip.decompress(packed)), (b"", nifti):
        Path("b").write_bytes(start + gzip.compress(data[:999]) + gzip.compress(data[999:]))
        assert_array_equal(read_volume("b"), VOLUME, strict=True)


@pytest.mark.parametrize("elsewhere", ["../a.raw", "/etc/hostname", "LIST"])
def test_a_header_reads_only_what_lies_beside_it(elsewhere):
    for name in "a.mhd", "a.nhdr":
        header = Path(written(VOLUME, name))
        header.write_text(header.read_text().replace("a.raw", elsewhere))
        with pytest.raises(ValueError, match="one file beside it"):
            read_volume(name)


def test_these_formats_name_their_extra_and_their_reader(monkeypatch):
    written(VOLUME, "a.nrrd"), write_series("series")
    with pytest.raises(ValueError, match=r"a\.nrrd.*volume=True"):
        fastlbp.hlbp("a.nrrd")
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    for name in "a.nrrd", "series":
        with pytest.raises(ImportError, match=r"fastlbp-numba\[itk\]"):
            read_volume(name)


def test_labels_that_a_slope_leaves_nearly_whole_are_whole():
    labels = MASK * np.array([1.0, 2, 7]).repeat(2)[:, None, None]
    image = nibabel_image(labels)
    image.set_data_dtype(np.int16)
    nibabel.save(image, "labels.nii")
    assert not np.array_equal(read_volume("labels.nii"), labels)
    for source in "labels.nii", nibabel.load("labels.nii"):
        assert fastlbp.region_table(VOLUME, source, "lbp_top")["region"].tolist() == [1, 2]
        assert_array_equal(intensity_statistics(VOLUME, mask=source, volume=True), ROW)
