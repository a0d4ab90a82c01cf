"""The command's whole tables: lists of cases, masks' endings, several descriptors, and tiles."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fastlbp
from fastlbp.cli.main import main
from fastlbp.io import sources
from fastlbp.io.folders import MASK_ENDINGS
from tests.strategies import noise

IMAGE = noise((40, 60))
LABELS = np.arange(6, dtype=np.uint8).reshape(2, 3).repeat(20, 0).repeat(20, 1)
MEAN = "--descriptor intensity_statistics --features mean"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


def table(words, status=0, output="t.csv"):
    assert main(["extract", *words.split(), "-o", output]) == status
    if output.endswith(".npz"):
        with np.load(output) as stored:
            return dict(stored)
    return pd.read_csv(output) if output.endswith(".csv") else pd.read_parquet(output)


@pytest.mark.parametrize("output", ["t.csv", "t.npz", "t.parquet"])
def test_a_list_of_cases_names_each_rows_mask(output, capsys):
    save("study/scans/a.png", IMAGE)
    save("study/=1.png", LABELS == 1)
    save("study/two.png", LABELS == 2)
    rows = "ID;Image;MASK\n7;scans/a.png;=1.png\n7;scans\\a.png;two.png\n8;scans/a.png;\n"
    Path("study/cases.csv").write_text(rows, "utf-8-sig")
    found = table(f"study/cases.csv {MEAN}", 1, output)
    assert "its cell in the column mask is empty" in capsys.readouterr().err
    assert [name.lstrip("'") for name in found["mask"]] == ["=1.png", "two.png"]
    means = found["features"][:, 0] if output == "t.npz" else found["intensity_mean"]
    assert_allclose(means, [IMAGE[label == LABELS].mean() for label in (1, 2)])


def test_a_list_of_cases_may_name_regions():
    save("a.png", IMAGE), save("b.png", LABELS)
    Path("cases.csv").write_text("image,regions\na.png,b.png\n")
    found = table(f"cases.csv {MEAN}")
    assert list(found) == ["path", "regions", "region", "pixels", "intensity_mean"]
    assert found.iloc[-1, :4].tolist() == ["a.png", "b.png", 5, 400]


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("file,mask\na.png,b.png", "", "column named image"),
        ("image,segmentation\na.png,b.png", "", "none named mask or regions"),
        ("image,mask,Mask\na.png,b.png,c.png", "", "two columns named mask"),
        ("image,mask\n,b.png", "", "row 2 names no image"),
        ("Image,Mask,Label\na.png,b.png,2", "", "rename mask to regions"),
        ("image\na.png", "--channel 0 --channel 2", "serves all descriptors"),
        ("image\na.png", "--masks .", "give it alone"),
        ("image\na.png", "-o cases.csv", "would overwrite the input"),
    ],
)
def test_a_bad_list_of_cases_is_named(text, words, cause, capsys):
    Path("cases.csv").write_text(text)
    assert main(["extract", "cases.csv", "-o", "t.csv", *words.split()]) == 2
    assert cause in capsys.readouterr().err
    assert Path("cases.csv").read_text() == text


@pytest.mark.parametrize("folder", ["plate", "masks"])
def test_masks_with_their_usual_endings(folder, capsys):
    for label, ending in enumerate(MASK_ENDINGS):
        save(f"plate/well{label}.tif", IMAGE)
        save(f"{folder}/well{label}{ending}.png", label == LABELS)
    found = table(f"plate --masks {folder} {MEAN}")
    assert_allclose(found["intensity_mean"], [IMAGE[label == LABELS].mean() for label in range(6)])
    assert ("6 files are masks" in capsys.readouterr().err) == (folder == "plate")
    assert len(table("plate")) == 6


def test_several_descriptors_each_take_the_options_that_follow_them(monkeypatch):
    save("plate/a.png", IMAGE), save("plate/a_cp_masks.png", LABELS)
    monkeypatch.setattr(sources, "contents_of", reads := Mock(wraps=sources.contents_of))
    words = f"{MEAN} --descriptor glcm_features --bins 8 --descriptor lbp_histogram --no-normalize"
    found = table(f"plate --regions plate {words}")
    assert reads.call_count == 2
    wanted = {
        "intensity_statistics": {"features": "mean"},
        "glcm_features": {"bins": 8},
        "lbp_histogram": {"normalize": False},
    }
    expected = pd.DataFrame(fastlbp.region_table(IMAGE, LABELS, wanted))
    pd.testing.assert_frame_equal(found.iloc[:, 1:], expected, check_dtype=False)


def test_a_descriptor_may_come_twice_and_shared_options_first(capsys):
    save("a.png", IMAGE)
    contrast = "--descriptor glcm_features --features contrast"
    found = table(f"a.png --grid 1,2 {contrast} {contrast} --bins 4")
    assert list(found)[2:4] == [
        "glcm_features1_y0x1_glcm_contrast",
        "glcm_features2_y0x0_glcm_contrast",
    ]
    expected = [
        fastlbp.glcm_features(IMAGE, features="contrast", grid=(1, 2), bins=n) for n in (256, 4)
    ]
    assert_allclose(found.iloc[0, 1:].astype(float), np.ravel(expected))
    assert main(["extract", *f"a.png -o t.csv --bins 4 {contrast} {MEAN}".split()]) == 2
    assert "--bins must follow its --descriptor" in capsys.readouterr().err


def test_a_row_for_each_tile_of_images_of_any_size(capsys):
    save("slides/a.png", IMAGE), save("slides/b.png", IMAGE[:25, :45])
    found = table(f"slides --row-per-part --descriptor hlbp --cell 20 {MEAN}")
    assert found[["row", "col"]].values.tolist()[4:] == [[1, 1], [1, 2], [0, 0], [0, 1]]
    assert_allclose(found.iloc[:6, 3:-1], fastlbp.hlbp(IMAGE, cell=20).reshape(6, -1))
    assert found["intensity_mean"].iloc[-1] == pytest.approx(IMAGE[:20, 20:40].mean())
    assert main(["extract", "slides", "-o", "t.csv", "--row-per-part"]) == 2
    assert "needs one --cell" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["cases.csv", "plate --row-per-part --cell 20"])
def test_these_tables_resume(words, monkeypatch, capsys):
    save("plate/a.png", IMAGE), save("plate/b.png", IMAGE), save("labels.png", LABELS)
    Path("cases.csv").write_text("image,regions\nplate/a.png,labels.png\nplate/b.png,labels.png")
    words = f"{words} {MEAN} --descriptor color_moments"
    with monkeypatch.context() as patch:
        patch.setattr("fastlbp.io.atomic.replacing", Mock(side_effect=KeyboardInterrupt))
        assert main(["extract", *words.split(), "-o", "t.csv"]) == 130
    save("plate/b.png", ~IMAGE)
    resumed = table(words)
    assert "skipping 1 finished" in capsys.readouterr().err
    assert_array_equal(resumed, table(words))
