"""A row for each region: ``region_table``, and the command's ``--regions`` and ``--masks``."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import fastlbp
from fastlbp.cli.main import main
from tests.strategies import noise

RGB = noise((40, 60, 3))
LABELS = np.arange(6, dtype=np.uint8).reshape(2, 3).repeat(20, 0).repeat(20, 1)


@pytest.mark.parametrize("gain", [1, 7, 10**6, 2**60])
def test_a_row_for_each_label_that_occurs(gain):
    wanted = {"lbp_histogram": {"mapping": "riu2"}, fastlbp.color_moments: {}}
    table = pd.DataFrame(fastlbp.region_table(RGB, LABELS.astype(np.int64) * gain, wanted))
    assert table["region"].tolist() == [gain * label for label in range(1, 6)]
    assert table["pixels"].tolist() == [400] * 5
    assert list(table.columns[[2, -1]]) == ["lbp_riu2_0", "std_blue"]
    histograms = fastlbp.lbp_histogram(RGB, mapping="riu2", regions=LABELS)
    assert_array_equal(table.iloc[:, 2:12], histograms)
    assert_array_equal(table.iloc[:, 12:], fastlbp.color_moments(RGB, regions=LABELS))


def test_each_band_has_its_columns():
    table = fastlbp.region_table(RGB, LABELS, ["color_moments"], channel="each")
    assert table["band2_mean_red"][0] == pytest.approx(RGB[:20, 20:40, 2].mean())


def test_no_region_gives_empty_columns():
    table = fastlbp.region_table(RGB, 0 * LABELS, "hlbp")
    assert pd.DataFrame(table).shape == (0, 514)


@pytest.mark.parametrize(
    ("descriptors", "cause"),
    [("hog", "takes no regions"), ({"hlbp": {"cell": 20}}, "only one of"), ([], "at least one")],
)
def test_what_gives_no_row_is_refused(descriptors, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fastlbp.region_table(RGB, LABELS, descriptors)


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, pixels):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(name)

    return save


def run(*words, output="t.csv"):
    return main(["extract", "images", "-o", output, "--descriptor", "color_moments", *words])


def read(name):
    if name.endswith(".npz"):
        with np.load(name) as stored:
            keys = {"path": stored["paths"], "region": stored["region"], "pixels": stored["pixels"]}
            features = dict(zip(stored["columns"], stored["features"].T, strict=True))
        return pd.DataFrame(keys | features)
    return pd.read_csv(name) if name.endswith(".csv") else pd.read_parquet(name)


@pytest.mark.parametrize("output", ["t.csv", "t.npz", "t.parquet"])
def test_the_command_writes_a_row_a_region(save, capsys, output):
    labels = {"a": LABELS.astype(np.uint16) * 300, "b": LABELS // 4, "c": 0 * LABELS}
    for name, each in labels.items():
        save(f"images/{name}.png", RGB)
        save(f"images/labels/{name}.tif", each)
    assert run("--regions", "images/labels", output=output) == 0
    assert "c.png: its label image holds no region" in capsys.readouterr().err
    table = read(output)
    assert [Path(path).name for path in table["path"]] == ["a.png"] * 5 + ["b.png"]
    each = [fastlbp.region_table(RGB, labels[name], "color_moments") for name in "ab"]
    expected = pd.concat(map(pd.DataFrame, each), ignore_index=True)
    pd.testing.assert_frame_equal(table.drop(columns="path"), expected, check_column_type=False)


def test_masks_are_matched_by_name_and_folder(save, capsys):
    for label, name in enumerate(["x/1", "y/1", "y/2"]):
        save(f"images/{name}.png", RGB)
        save(f"masks/{name}.bmp", label == LABELS)
    save("images/y/3.png", RGB)
    assert run("--masks", "masks") == 1
    assert "3.png: masks holds no image file named 3" in capsys.readouterr().err
    expected = [fastlbp.color_moments(RGB, mask=label == LABELS) for label in range(3)]
    np.testing.assert_allclose(read("t.csv").iloc[:, 1:], expected)


def test_a_mask_that_fits_two_images_is_refused(save, capsys):
    for name in "images/x/1.png", "images/y/1.png", "masks/1.png":
        save(name, LABELS)
    assert run("--masks", "masks") == 2
    assert "may belong to" in capsys.readouterr().err


def test_a_resumed_run_reuses_no_row_of_another_mask(save, capsys, monkeypatch):
    def stopped_run(*words):
        with monkeypatch.context() as patch:
            patch.setattr("fastlbp.io.atomic.replacing", Mock(side_effect=KeyboardInterrupt))
            assert run(*words) == 130

    for name in "abc":
        save(f"images/{name}.png", RGB)
    for name in "ab":
        save(f"masks/{name}.png", LABELS == 1)
    stopped_run()
    stopped_run("--masks", "masks")
    save("masks/b.png", LABELS == 2)
    assert run("--masks", "masks") == 1
    assert "skipping 1 finished" in capsys.readouterr().err
    expected = [fastlbp.color_moments(RGB, mask=label == LABELS) for label in (1, 2)]
    np.testing.assert_allclose(read("t.csv").iloc[:, 1:], expected)


def test_pixels_are_those_that_were_measured(save):
    inside = np.tri(40, 60, 10, bool)
    expected = np.bincount(LABELS[inside], minlength=6)[1:].tolist()
    masked = np.ma.MaskedArray(RGB[..., 0], ~inside)
    for image, mask in (RGB, inside), (masked, None):
        table = fastlbp.region_table(image, LABELS, "color_moments", mask=mask)
        assert table["pixels"].tolist() == expected
        assert_array_equal(
            table["mean_red"], fastlbp.color_moments(RGB, regions=LABELS, mask=inside)[:, 0]
        )
    for name, pixels in ("images", RGB), ("labels", LABELS), ("masks", inside):
        save(f"{name}/a.png", pixels)
    assert run("--regions", "labels", "--masks", "masks") == 0
    assert read("t.csv")["pixels"].tolist() == expected


@pytest.mark.parametrize("output", ["t.csv", "t.npz", "t.parquet"])
def test_labels_above_2_to_the_63_stay_themselves(save, output):
    save("images/a.png", RGB)
    np.save("labels.npy", np.where(LABELS > 2, np.uint64(2**64 - 1), LABELS))
    assert run("--regions", "labels.npy", output=output) == 0
    assert read(output)["region"].tolist() == [1, 2, 2**64 - 1]


def test_a_plain_function_is_called_on_each_crop():
    def brightest(crop, mask):
        assert mask.dtype == bool
        return crop[mask].max(axis=0)

    inside = (LABELS != 3) & np.tri(40, 60, 30, bool)
    wanted = {"top": brightest, "area": lambda crop, mask: mask.sum(), "color_moments": {}}
    table = pd.DataFrame(fastlbp.region_table(RGB, LABELS, wanted, mask=inside))
    assert list(table.columns[2:7]) == ["top_0", "top_1", "top_2", "area", "mean_red"]
    assert_array_equal(table["area"], table["pixels"].where(table["region"] != 3))
    assert table["top_1"][3] == RGB[20:, 20:40, 1].max()
    each = fastlbp.region_table(RGB, LABELS, brightest, channel=[2, 0])
    assert list(each)[2:] == ["band2_brightest", "band0_brightest"]


def test_extract_calls_a_function_on_parts_unless_it_takes_the_option_itself():
    means = RGB.reshape(2, 20, 3, 20, 3).mean(axis=(1, 3, 4)).ravel()
    for where in {"cell": 20}, {"grid": (2, 3)}:
        np.testing.assert_allclose(fastlbp.extract([RGB], np.mean, **where), [means])
    found = fastlbp.extract([RGB], lambda crop, mask: crop[mask].mean(), regions=LABELS)
    np.testing.assert_allclose(found, [means[1:]])
    assert fastlbp.extract([RGB], np.shape, window=5, step=39).tolist() == [[3, 3, 3, 3, 5, 3] * 2]
    assert fastlbp.extract([RGB], lambda image, cell: len(image) + cell, cell=2).tolist() == [[42]]


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"mean": lambda crop: 0}, "mean needs an argument mask="),
        ({"ragged": lambda crop, mask: np.zeros(crop[0, 0, 0] % 7 + 1)}, "ragged gave"),
        ({"pixels": lambda crop, mask: 0}, "column 'pixels' already"),
    ],
)
def test_a_function_that_gives_no_table_is_refused(wanted, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fastlbp.region_table(RGB, LABELS, wanted)
