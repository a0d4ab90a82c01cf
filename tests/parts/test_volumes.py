"""Volumes and their parts, through each interface."""

from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp.cli.main import main
from tests.image_files import read_table
from tests.strategies import noise

VOLUME = noise((6, 12, 14))
LABELS = np.broadcast_to(np.uint8([3, 0, 70]).repeat([6, 1, 7]), VOLUME.shape)


@pytest.fixture
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, voxels, axes in (
        ("scans/a.nii.gz", VOLUME, [1, 1, 1, 1]),
        ("labels/a.nii", LABELS, [1, 1, 1, 1]),
        ("mirrored.nii", LABELS, [-1, 1, 1, 1]),
    ):
        Path(name).parent.mkdir(exist_ok=True)
        nibabel.save(nibabel.Nifti1Image(voxels.T, np.diag(axes)), name)


def test_a_grid_may_cut_single_slices():
    features = fastlbp.glcm_features(VOLUME, volume=True, grid=(6, 1, 1))
    assert_allclose(features[:, 0, 0], fastlbp.extract(VOLUME, "glcm_features"))
    with pytest.raises(ValueError, match="too small"):
        fastlbp.glcm_features(VOLUME, volume=True, grid=VOLUME.shape)


def test_a_table_of_lbp_top_needs_no_word_of_volumes():
    table = pd.DataFrame(fastlbp.region_table(VOLUME, LABELS, "lbp_top"))
    assert_array_equal(table.iloc[:, 2:], fastlbp.lbp_top(VOLUME, regions=LABELS)[[2, 69]])
    with pytest.raises(ValueError, match="volume=True"):
        fastlbp.region_table(VOLUME, LABELS, ["lbp_top", "glcm_features"])


@pytest.mark.usefixtures("_files")
@pytest.mark.parametrize("overlay", ["mask", "masks", "regions"])
def test_a_mirrored_overlay_is_refused(overlay):
    with pytest.raises(ValueError, match="orientation"):
        fastlbp.extract(["scans/a.nii.gz"], "lbp_top", **{overlay: "mirrored.nii"})


@pytest.mark.usefixtures("_files")
def test_lbp_top_gives_one_row_through_every_interface():
    expected, transformer = [fastlbp.lbp_top(VOLUME)], fastlbp.LBPTOP()
    assert_array_equal(fastlbp.extract(VOLUME[None], "lbp_top", masks=LABELS + 1), expected)
    assert_array_equal(transformer.fit_transform(["scans/a.nii.gz"]), expected)
    assert main(["extract", "scans", "-o", "t.npz", "--descriptor", "lbp_top"]) == 0
    _, columns, values = read_table(Path("t.npz"))
    assert columns == list(transformer.get_feature_names_out())
    assert_array_equal(values, expected)


@pytest.mark.usefixtures("_files")
def test_a_function_of_the_users_gets_volumes_too():
    def total(voxels, mask, volume):
        return voxels[mask].sum()

    found = fastlbp.extract(["scans/a.nii.gz"], total, masks="labels/a.nii", volume=True)
    assert found.tolist() == [[VOLUME.sum() - VOLUME[..., 6].sum()]]


@pytest.mark.usefixtures("_files")
@pytest.mark.parametrize(("typed", "value_range"), [("-1000,400", (-1000, 400)), ("own", "own")])
def test_the_command_gives_the_table_of_regions(typed, value_range):
    words = "extract scans -o t.csv --volume --regions labels --descriptor glcm_features"
    words += f" --value-range {typed} --distance 1,2 --features contrast,joint_entropy"
    assert main(words.split()) == 0
    options = {"distance": (1, 2), "features": ("contrast", "joint_entropy")}
    wanted = {"glcm_features": options | {"value_range": value_range}}
    expected = pd.DataFrame(fastlbp.region_table(VOLUME, LABELS, wanted, volume=True))
    pd.testing.assert_frame_equal(pd.read_csv("t.csv").drop(columns="path"), expected)
