import csv
import io
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fastlbp
from fastlbp.cli.main import main
from fastlbp.recipes.catalog import RECIPES
from fastlbp.workflow.report import gallery
from tests.workflow.eyes import eye, eyes, scores, small_recipe, trained, write_eyes
from tests.workflow.results import Page, read_csv

QUICK = ["--recipe", "hlbp-svm", "--set", "size=96"]


@pytest.fixture
def paths(tmp_path, monkeypatch):
    """Photographs with a label table and a model, in the working folder."""
    monkeypatch.chdir(tmp_path)
    paths = write_eyes(Path("photos"))
    rows = [f"{p.stem},{p.parent.name},secret{at // 4}{at % 2}\n" for at, p in enumerate(paths)]
    Path("photos/labels.csv").write_text("image,label,patient\n" + "".join(rows))
    fastlbp.save_model(trained("hlbp-svm"), "model.npz")
    return list(map(str, paths))


def test_evaluate_prints_and_writes_what_the_function_returns(paths, capsys):
    outputs = ["--report", "report.html", "--predictions", "photos/folds.csv"]
    assert main(["evaluate", "photos", *QUICK, "--folds", "3", *outputs]) == 0
    result = fastlbp.evaluate(small_recipe("hlbp-svm"), fastlbp.load_dataset("photos"), folds=3)
    assert str(result) in capsys.readouterr().out
    assert result.grouping == "by patient (6 groups)"
    header, *rows = read_csv("photos/folds.csv")
    assert header[5:] == ["patient", "score_disease", "score_normal"]
    assert [row[:5] for row in rows] == [list(map(str, row)) for row in result.predictions]
    assert [row[5] for row in rows] == fastlbp.load_dataset("photos").groups.tolist()
    assert np.array(rows)[:, 6:].astype(float).tolist() == result.scores.tolist()
    assert "the recipe hlbp-svm: HLBPFeatures(size=96)" in "".join(Page("report.html").text)
    assert {result.grouping, f"{result.auc:.3f}", "disease"} <= set(Page("report.html").text)


@pytest.mark.parametrize("name", RECIPES)
def test_train_then_predict(name, paths, capsys):
    words = [] if name == "fundus" else ["--recipe", name, "--set", "size=96"]
    assert main(["train", "photos", *words, "-o", "model.npz", "-j", "1"]) == 0
    assert "12 images of 6 patients: disease 6, normal 6" in capsys.readouterr().out
    for private in "secret", "eye0", "photos":
        for encoding in "utf-8", "utf-32-le":
            assert private.encode(encoding) not in Path("model.npz").read_bytes()

    assert main(["predict", "model.npz", *paths, "-o", "new.csv"]) == 0
    header, *rows = read_csv("new.csv")
    model, table = fastlbp.load_model("model.npz"), np.array(rows)
    assert header == ["path", "label", "score_disease", "score_normal", "reason"]
    assert table[:, 0].tolist() == paths
    assert table[:, 1].tolist() == model.predict(paths).tolist()
    assert table[:, 1].tolist() == model.classes_[table[:, 2:4].astype(float).argmax(1)].tolist()
    expected = scores(model, paths).reshape(12, -1)[:, -1]
    np.testing.assert_allclose(table[:, 3].astype(float), expected, atol=1e-6)


def test_predict_takes_a_pipeline_of_ones_own_and_prints_the_table(paths, capsys):
    model = make_pipeline(fastlbp.HLBP(), fastlbp.PNNClassifier()).fit(*eyes(8))
    fastlbp.save_model(model, "model.npz")
    assert main(["predict", "model.npz", *paths]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["label"] for row in rows] == model.predict(paths).tolist()


def test_a_pipeline_for_volumes_reads_files_as_volumes(tmp_path, capsys):
    volumes = np.random.default_rng(0).integers(0, 256, (8, 5, 12, 12), np.uint8)
    files, labels = [str(tmp_path / f"{at}.tif") for at in range(8)], ["a", "b"] * 4
    for file, volume in zip(files, volumes, strict=True):
        tifffile.imwrite(file, volume)
    model = make_pipeline(fastlbp.LBPTOP(), fastlbp.PNNClassifier())
    from_files, expected = (
        fastlbp.evaluate(model, X, labels, folds=2) for X in (files, [*volumes])
    )
    assert from_files.scores.tolist() == expected.scores.tolist()
    fastlbp.save_model(model.fit(files, labels), tmp_path / "model.npz")
    assert main(["predict", tmp_path / "model.npz", *files, "gone.tif"]) == 1
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["label"] for row in rows] == model.predict(files).tolist()


def test_predict_takes_tables_with_or_without_labels(paths, capsys):
    Path("wanted.csv").write_text("image\neye03\neye01\n")
    assert (
        main(["predict", "model.npz", "photos/labels.csv", "wanted.csv", "--root", "photos"]) == 0
    )
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["path"] for row in rows] == [*paths, paths[3], paths[1]]
    assert main(["predict", "model.npz", "wanted.csv", "--root", "photos", "-o", "wanted.csv"]) == 2


def test_predict_names_each_bad_image_and_labels_the_rest(paths, capsys):
    Path(paths[1]).write_bytes(b"no image")
    Image.fromarray(eye(0)[..., ::-1]).save(paths[4])
    Image.new("RGB", (64, 64)).save(paths[7])
    assert main(["predict", "model.npz", *paths, "-o", "new.csv"]) == 1
    complaints = capsys.readouterr().err.splitlines()
    assert [line.split(": ")[1] for line in complaints[:3]] == paths[1:8:3]
    assert "BGR" in complaints[1]
    before = read_csv("new.csv")
    assert [row[0] for row in before[1:]] == [path for path in paths if path not in paths[1:8:3]]
    assert main(["predict", "model.npz", paths[1], "-o", "new.csv"]) == 2
    assert read_csv("new.csv") == before


@pytest.mark.parametrize(
    "command",
    [
        "evaluate photos --predictions photos/labels.csv",
        "evaluate photos --predictions link.csv",
        "evaluate photos --report photos/normal/eye00.png",
        "evaluate photos --report model.npz",
        "extract photos -o photos/labels.csv",
        "train photos -o photos/labels.csv",
        "train photos --classes disease -o photos/normal/eye00.png",
        "predict model.npz photos -o model.npz",
        "predict model.npz photos/labels.csv -o link.csv",
        "predict model.npz photos -o photos/labels.csv",
        "predict model.npz photos/normal -o photos/labels.csv",
        "predict model.npz -o photos/normal/eye00.png photos/normal/eye02.png",
    ],
)
def test_no_command_overwrites_its_input(command, paths, capsys):
    os.link("photos/labels.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert main(command.split()) == 2
    assert "writ" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.parametrize(
    "table",
    [b"id,label\neye00,normal", b"id,label\neye00,s\xe9v\xe8re", b"id,label,patient\nx,a,1"],
)
def test_predict_spares_any_table_of_true_labels(table, paths):
    Path("labels.csv").write_bytes(table)
    assert main(["predict", "model.npz", "photos", "-o", "labels.csv"]) == 2
    assert Path("labels.csv").read_bytes() == table


def test_predict_may_replace_its_own_table(paths):
    for _ in range(2):
        assert main(["predict", "model.npz", "photos", "-o", "photos/new.csv"]) == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate nowhere", "nowhere: No such file"),
        ("evaluate photos --recipe svm", "must be one of 'fundus'"),
        ("evaluate photos --recipe hlbp-svm --set size=big", "no value like size=512"),
        ("evaluate photos --recipe hlbp-svm --set sise=3", "no option 'sise'"),
        ("evaluate photos --report no/report.html", "its folder does not exist"),
        ("evaluate photos --by camera", "one column 'camera' among 'image'"),
        ("evaluate photos --positive normal,disease", "but not all"),
        ("evaluate photos -j 0", "--jobs must not be 0"),
        ("evaluate photos --seed -1", "(--seed) must be at least 0"),
        ("evaluate photos --classes disease,normal", "without commas"),
        ("train photos --classes normal -o new.npz", "two classes or more"),
        ("train photos -o new.npz", "eye03.png"),
        ("predict photos/labels.csv photos", "is no fastlbp model"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(command, message, paths, capsys):
    Path(paths[3]).write_bytes(b"no image")
    assert main(command.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_names_stay_text_in_tables_and_pages(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formula, markup = "=1+1", '"><img src=x onerror=alert(1)>$a_$'
    paths = write_eyes(Path("@eyes"), names=(formula, markup))
    for at, path in enumerate(paths):  # Half go to the wrong class, so that there are mistakes.
        path.rename(paths[at // 2 % 2].with_name(f"<script>{at}.png"))
    outputs = ["--report", "report.html", "--predictions", "folds.csv"]
    assert main(["evaluate", "@eyes", *QUICK, "--folds", "3", *outputs]) == 0
    assert main(["train", "@eyes", *QUICK, "-o", "model.npz"]) == 0
    assert main(["predict", "model.npz", "@eyes", "-o", "new.csv"]) == 0

    page = Page("report.html")
    assert {formula, markup} <= set(page.text)
    assert any("/<script>" in text for text in page.text)
    assert not [tag for tag, named in page.tags if tag == "script" or "onerror" in named]
    for table in "folds.csv", "new.csv":
        assert not [cell for row in read_csv(table) for cell in row if cell.startswith(("=", "@"))]
        assert set(fastlbp.load_dataset(table).labels) == {formula, markup}


def test_the_report_works_offline_and_shows_the_surest_mistakes(tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MAX_THUMBNAILS", 5)
    images, _ = eyes(30)
    result = fastlbp.evaluate(small_recipe("hlbp-svm"), images, np.arange(30) // 3, folds=3)
    result.write_report(tmp_path / "report.html")
    page, wrong = Page(tmp_path / "report.html"), 30 - result.confusion.trace()
    assert len(result.mistakes()) == wrong > 5
    assert f"Misclassified images ({wrong})" in page.text
    assert (page.count("jpeg"), page.count("svg")) == (5, 1)
    assert sum("src" in named or "href" in named for _, named in page.tags) == 6


def test_a_report_on_features_has_no_thumbnails(tmp_path):
    rows = np.random.default_rng(0).normal(size=(20, 3))
    result = fastlbp.evaluate(LogisticRegression(), rows, np.arange(20) % 2, folds=2)
    result.write_report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.count("jpeg") == 0
    assert f"image {result.mistakes()[0].path}" in page.text
    sureness = [abs(each.score - 0.5) for each in result.mistakes()]
    assert sureness == sorted(sureness, reverse=True)


def test_training_names_every_bad_image_at_once(paths, capsys):
    for path in paths[3:8:2]:
        Path(path).write_bytes(b"no image")
    assert main(["train", "photos", *QUICK, "-o", "new.npz"]) == 2
    error = capsys.readouterr().err
    assert "3 images failed" in error
    assert [path for path in paths if path in error] == paths[3:8:2]


def test_predict_can_skip_the_colour_check(paths, capsys):
    Image.fromarray(eye(0)[..., ::-1]).save("blue.png")
    assert main(["predict", "model.npz", "blue.png"]) == 2
    assert "--no-color-check" in capsys.readouterr().err
    assert main(["predict", "model.npz", "blue.png", "--no-color-check"]) == 0


def test_a_printed_table_is_utf_8_in_any_locale(paths, monkeypatch):
    Path(paths[0]).rename("眼.png")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "cp1252"))
    assert main(["predict", "model.npz", "眼.png"]) == 0
    assert "眼.png," in printed.getvalue().decode()


def test_several_positive_classes_and_figures_by_a_column(paths, capsys):
    rows = [f"{Path(p).stem},{at % 3},{'MF'[at // 6]}\n" for at, p in enumerate(paths)]
    Path("photos/labels.csv").write_text("image,label,Sex\n" + "".join(rows) + "gone,9,M\n")
    common = ["photos", "--classes", "0", "1", "2", "--positive", "1,2"]
    results = ["--by", "sex", "--report", "report.html"]
    assert main(["evaluate", *common, *QUICK, "--folds", "2", *results]) == 0
    printed, page = capsys.readouterr().out, Page("report.html").text
    assert all(text in printed for text in ("Sensitivity for 1 or 2", "\nsex ", "\nF ", "\nM "))
    assert {"By sex", "F", "M", "1 images of other classes", "Quadratic kappa"} <= set(page)

    assert main(["train", *common[:-2], *QUICK, "-o", "new.npz"]) == 0
    assert main(["calibrate", "new.npz", *common, "--sensitivity", "0.9", "-o", "local.npz"]) == 0
    assert "It predicts 1 or 2 from a probability" in capsys.readouterr().out
    assert main(["validate", "local.npz", *common[:-2], *results]) == 0
    assert "Sensitivity for 1 or 2 1.000" in capsys.readouterr().out


def test_masks_beside_the_images_get_no_label(paths, capsys):
    Image.new("L", (64, 64)).save(paths[0].replace(".png", "_mask.png"))
    assert main(["predict", "model.npz", "photos"]) == 0
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 1 + len(paths)
    assert "1 file is a mask" in printed.err
