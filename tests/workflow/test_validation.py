"""A fitted model on new images, and the images that it declines."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

import fastlbp
from fastlbp.cli.main import main
from tests.workflow.eyes import eye, eyes, small_recipe, trained, write_eyes
from tests.workflow.results import Page, blobs, column, read_csv


def noise(seed):
    return np.random.default_rng(seed).integers(0, 256, (112, 128, 3), np.uint8)


def test_validate_scores_the_model_as_it_is():
    model = LogisticRegression().fit(*blobs())
    rows, labels = blobs(seed=1)
    rows, weights = -rows, model.coef_.copy()  # Trained anew, it would do well.
    result = fastlbp.validate(model, rows, labels, sites=np.arange(80) % 2)
    chances = model.predict_proba(rows)[:, 0]
    assert result.auc == pytest.approx(metrics.roc_auc_score(labels == "ill", chances))
    assert result.auc < 0.3
    assert column(result, "predicted").tolist() == model.predict(rows).tolist()
    assert result.per_site()[1].accuracy == model.score(rows[1::2], labels[1::2])
    assert (model.coef_ == weights).all()


def test_a_data_frame_keeps_its_column_names():
    rows, labels = blobs()
    table = pd.DataFrame(rows, range(80, 0, -1), ["a", "b"])
    model = make_pipeline(make_column_transformer(("passthrough", ["b"])), LogisticRegression())
    assert fastlbp.evaluate(model, table, labels, folds=2).auc > 0.6
    assert fastlbp.validate(model.fit(table, labels), table, labels).accuracy == model.score(
        table, labels
    )


def test_a_models_own_threshold_decides():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit(*blobs())
    result = fastlbp.validate(model, *blobs(seed=1))
    assert result.accuracy == model.score(*blobs(seed=1))
    assert result.threshold is None


def test_a_calibrated_model_keeps_its_threshold():
    model = fastlbp.calibrate(trained("fundus"), *eyes(12, first=16), sensitivity=0.95)
    images, labels = eyes(8, first=28)
    result = fastlbp.validate(model, images, labels)
    assert column(result, "predicted").tolist() == model.predict(images).tolist()
    assert result.threshold != 0.5
    assert result.at_threshold(result.threshold).accuracy == result.accuracy
    assert f"disease from a probability of {result.threshold:.3g}" in str(result)
    with pytest.warns(UserWarning, match="on 12 of these 12"):
        fastlbp.validate(model, *eyes(12, first=16))


def test_labels_may_be_spelt_otherwise_and_classes_be_absent(tmp_path):
    rows, labels = blobs((0, 1, 2), (20, 20, 20))
    model = LogisticRegression().fit(rows, labels)
    for count in 20, 40:
        result = fastlbp.validate(model, rows[:count], labels[:count].astype(str))
        assert result.balanced_accuracy == pytest.approx(model.score(rows[:count], labels[:count]))
        assert np.isnan(result.auc) == (count == 20)
        result.write_report(tmp_path / "report.html")
    with pytest.raises(ValueError, match="does not know the class 3, only 0, 1, 2"):
        fastlbp.validate(model, rows, labels + 1)


def test_validate_names_what_it_cannot_take():
    images, labels = eyes(4, first=16)
    with pytest.raises(ValueError, match=r"not fitted.*fastlbp\.evaluate"):
        fastlbp.validate(small_recipe("fundus"), images, labels)
    with pytest.raises(TypeError, match="load_model"):
        fastlbp.validate("model.npz", images, labels)
    with pytest.raises(ValueError, match=r"2 images failed: image 2: .*BGR.*; gone\.png"):
        fastlbp.validate(trained("hlbp-svm"), [*images[:2], eye(18)[..., ::-1], "gone.png"], labels)


def test_validate_takes_a_pipeline_of_ones_own():
    model = make_pipeline(fastlbp.HLBP(), fastlbp.PNNClassifier()).fit(*eyes(8))
    result = fastlbp.validate(model, *eyes(8, first=16))
    assert result.accuracy == model.score(*eyes(8, first=16))
    assert np.isfinite(result.shortcut.auc)


@pytest.mark.parametrize("name", ["fundus", "hlbp-svm"])
def test_training_images_are_not_scored_in_silence(name):
    assert fastlbp.validate(trained(name), *eyes(8, first=16)).trained_on == ()
    with pytest.warns(UserWarning, match="on 3 of these 8 images"):
        result = fastlbp.validate(trained(name), *eyes(8, first=13))
    assert "on 3 of these 8 images" in str(result)
    assert result.trained_on == (0, 1, 2)


def test_ungradable_images_count_as_wrong_and_are_shown(tmp_path):
    images, labels = eyes(8, first=16)
    model = trained("fundus")
    images[:2] = noise(0), noise(1)
    given = model.predict(images)
    result = fastlbp.validate(model, images, labels, groups=np.arange(8) % 4)
    assert given[:2].tolist() == ["ungradable"] * 2
    assert column(result, "predicted").tolist() == given.tolist()
    assert result.ungradable == np.sum(given == "ungradable") == 8 - result.confusion.sum()
    assert result.sensitivity == np.mean(given[1::2] == "disease")
    assert result.specificity == np.mean(given[::2] == "normal")
    assert result.at_threshold(0).sensitivity == np.mean(given[1::2] != "ungradable")
    assert result.by_patient().ungradable >= 1
    assert f"{result.ungradable} of 8, counted as wrong" in str(result)
    assert result.reasons.tolist() == model.reasons(images).tolist()
    referred = result.if_referred()
    assert referred.sensitivity == np.mean(given[1::2] != "normal") > result.sensitivity
    assert referred.specificity == result.specificity
    result.write_report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html").text
    assert {f"Ungradable images ({result.ungradable})", "unfamiliar"} <= set(page)
    assert f"sensitivity {referred.cell('sensitivity')}" in "".join(page)
    result.write_predictions(tmp_path / "predictions.csv")
    _, declined, _, graded, *_ = read_csv(tmp_path / "predictions.csv")
    assert declined == ["0", "normal", "ungradable", "", "0", "0", "", ""]
    assert all(graded)


@pytest.mark.parametrize("names", [("normal", "disease"), (0, 1), (False, True), (-1, 1)])
def test_evaluate_counts_ungradable_images_whatever_the_labels(names):
    images, _ = eyes(32)
    result = fastlbp.evaluate(small_recipe("fundus"), [noise(0), *images[1:]], names * 16, folds=4)
    assert result.ungradable >= 1
    assert result.predictions[0].predicted not in names
    assert result.predictions[0] in result.mistakes()
    assert result.accuracy == result.confusion.trace() / 32


@pytest.fixture
def clinic(tmp_path, monkeypatch):
    """A model, and a table of photographs of which it knows the first 16."""
    monkeypatch.chdir(tmp_path)
    paths = write_eyes(Path("photos"), 24)[16:]
    Image.fromarray(noise(0)).save(paths[0])
    rows = [f"{path},{path.parent.name},<i>{at // 4}\n" for at, path in enumerate(paths)]
    Path("clinic.csv").write_text("image,label,camera\n" + "".join(rows))
    fastlbp.save_model(trained("fundus"), "model.npz")
    return list(map(str, paths))


def test_the_validate_command(clinic, capsys):
    outputs = ["--report", "report.html", "--predictions", "new.csv"]
    assert main(["validate", "model.npz", "clinic.csv", "--site", "camera", *outputs]) == 0
    dataset = fastlbp.load_dataset("clinic.csv", site="camera")
    assert str(fastlbp.validate(trained("fundus"), dataset)) in capsys.readouterr().out
    assert [row[5] for row in read_csv("new.csv")] == ["site", *dataset.sites]
    assert {"By site", "<i>0", "<i>1"} <= set(Page("report.html").text)
    assert main(["validate", "model.npz", "clinic.csv", "--predictions", "clinic.csv"]) == 2


def test_the_evaluate_command_leaves_out_sites(clinic, capsys):
    words = ["evaluate", "clinic.csv", "--set", "size=96", "--folds", "site"]
    assert main(words) == 2
    assert "--site" in capsys.readouterr().err
    assert main([*words, "--site", "camera"]) == 0
    assert "2 folds, each of one site" in capsys.readouterr().out


def test_predict_writes_and_counts_ungradable_rows(clinic, capsys):
    assert main(["predict", "model.npz", *clinic]) == 0
    printed = capsys.readouterr()
    _, *rows = csv.reader(io.StringIO(printed.out))
    assert rows[0] == [clinic[0], "ungradable", "", "", "unfamiliar"]
    assert f"ungradable: {[row[1] for row in rows].count('ungradable')} of 8" in printed.err


def test_examine_passes_on_the_answer_of_a_recipe_that_abstains():
    result = fastlbp.fundus.examine(noise(0), trained("fundus"))
    assert (result.label, result.disc, result.exudates) == ("ungradable", None, None)


def test_heat_maps_get_names_of_their_own_and_replace_nothing_else(clinic):
    Path("other").mkdir()
    twin = shutil.copy(clinic[2], Path("other", Path(clinic[1]).name))
    before = fastlbp.find_images(".")
    for images in [*clinic[:2]], [twin], [twin]:
        assert main(["predict", "model.npz", *images, "--explain", "photos/maps"]) == 0
    first, second = Path("photos/maps").glob(f"{Path(twin).stem}*")
    assert len(list(Path("photos/maps").iterdir())) == 2  # The ungradable image has none.
    assert fastlbp.read_image(first).shape == eye(0).shape
    assert fastlbp.find_images(".") == before
    assert "maps" not in fastlbp.load_dataset("photos").labels

    for file in first, second:
        file.write_text("edited")
    assert main(["predict", "model.npz", str(twin), "--explain", "photos/maps"]) == 2
    assert first.read_text() == second.read_text() == "edited"
    assert main(["predict", "model.npz", str(twin), "--explain", "model.npz"]) == 2
    fastlbp.save_model(trained("hlbp-svm"), "model.npz")
    assert main(["predict", "model.npz", str(twin), "--explain", "none"]) == 2
    assert not Path("none").exists()


def test_the_report_explains_mistakes_by_the_model_that_made_them(tmp_path):
    images, labels = eyes(16)
    labels[:2] = labels[1::-1].copy()
    result = fastlbp.evaluate(small_recipe("fundus", abstain=False), images, labels, folds=2)
    for image, each in zip(images, result.predictions, strict=True):
        assert result.models[each.fold].predict_proba([image])[0, 0] == pytest.approx(
            each.score, abs=1e-5
        )
    result.write_report(tmp_path / "report.html")
    assert Page(tmp_path / "report.html").count("jpeg") == 2 * len(result.mistakes()) > 0


def test_declining_is_never_right_even_where_a_class_is_called_ungradable():
    images, labels = eyes(16)
    labels = np.where(np.asarray(labels) == "disease", "ungradable", "normal")
    model = small_recipe("fundus").fit(images, labels)
    result = fastlbp.validate(model, [noise(0), noise(1)], ["ungradable", "normal"])
    assert (result.ungradable, result.accuracy) == (2, 0)
