import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import fastlbp
from fastlbp import calibrate
from fastlbp.cli.main import main
from fastlbp.recipes.catalog import RECIPES
from fastlbp.recipes.kernel_ridge import TunedRidge
from fastlbp.workflow.models import threshold_of
from tests.workflow.eyes import eye, eyes, trained, write_eyes

STORED = Path(__file__).parent / "stored"
NAMES = np.array(["normal", "dr", "brvo"])


def clinic(counts, shift=0.0, seed=0, features=3):
    """Each disease lies 2 along an axis of its own, and the camera moves all of them."""
    labels = np.repeat(np.arange(len(counts)), counts)
    rows = np.random.default_rng(seed).normal(size=(len(labels), features))
    rows[:, :2] += 2 * np.eye(3)[labels, 1:] + shift
    return rows, NAMES[labels]


def fitted(classifier=None, counts=(200, 200)):
    return (classifier or LogisticRegression()).fit(*clinic(counts))


@pytest.mark.parametrize(
    "classifier",
    [None, make_pipeline(StandardScaler(), LinearSVC()), fastlbp.PNNClassifier(), TunedRidge()],
)
def test_a_shifted_clinic_gets_its_accuracy_and_true_probabilities(classifier):
    model, (rows, labels) = fitted(classifier), clinic([1000, 1000], 1.5, seed=2)
    before = pickle.dumps(model)
    local = calibrate(model, *clinic([150, 50], 1.5, seed=1))
    assert pickle.dumps(model) == before
    assert model.score(rows, labels) < 0.7 < 0.78 < (accuracy := local.score(rows, labels))
    assert local.predict_proba(rows).max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize(("name", "side"), [("sensitivity", "dr"), ("specificity", "normal")])
@pytest.mark.parametrize(("count", "wanted"), [(10, 0.9), (10, 0.97), (60, 0.6)])
def test_new_images_reach_the_wanted_share_on_average(name, side, count, wanted):
    model, (rows, labels), shares = fitted(), clinic([500, 500], 1, seed=99), []
    for seed in range(25):
        known, truth = clinic([count, count], 1, seed)
        local = calibrate(model, known, truth, **{name: wanted})
        assert recall_score(truth, local.predict(known), pos_label=side) >= wanted
        shares.append(recall_score(labels, local.predict(rows), pos_label=side))
    assert wanted - 0.02 < np.mean(shares) < wanted + 0.06


def test_prevalence_changes_the_probabilities_and_no_label():
    model, known, (rows, _) = fitted(), clinic([300, 300], 1, 1), clinic([1900, 100], 1, 2)
    even, rare = (calibrate(model, *known, sensitivity=0.9, prevalence=p) for p in (None, 0.05))
    np.testing.assert_array_equal(even.predict(rows), rare.predict(rows))
    assert rare.predict_proba(rows)[:, 0].mean() == pytest.approx(0.05, abs=0.01)
    for each in even, rare:
        label, threshold = threshold_of(each)
        flagged = each.predict_proba(rows)[:, 0] >= threshold
        np.testing.assert_array_equal(each.predict(rows) == label, flagged)
    assert label == "dr"


def test_unlucky_images_never_reverse_the_order():
    model, (rows, labels) = fitted(), clinic([100, 100], seed=1)
    local = calibrate(model, rows[95:105], labels[95:105][::-1])
    assert roc_auc_score(labels == "dr", local.predict_proba(rows)[:, 0]) > 0.85


@pytest.mark.parametrize("classifier", [None, LinearSVC()])
def test_several_classes(classifier):
    model, known = fitted(classifier, [100] * 3), clinic([60] * 3, 1, 1)
    rows, labels = clinic([400] * 3, 1, 2)
    assert calibrate(model, *known).score(rows, labels) > model.score(rows, labels) + 0.03
    keen = calibrate(model, *known, sensitivity=0.95).predict(rows)
    assert np.mean(keen[labels != "normal"] != "normal") == pytest.approx(0.95, abs=0.05)
    shares = {"normal": 0.8, "dr": 0.15, "brvo": 0.05}
    chances = calibrate(model, *known, prevalence=shares).predict_proba(
        clinic([800, 150, 50], 1)[0]
    )
    np.testing.assert_allclose(chances.mean(axis=0), [0.05, 0.15, 0.8], atol=0.05)


def test_a_class_without_local_images_is_still_predicted():
    local = calibrate(fitted(counts=[100] * 3), *clinic([20, 20], seed=1))
    assert np.mean(local.predict(clinic([0, 0, 200], seed=2)[0]) == "brvo") > 0.6


@pytest.mark.parametrize("source", [*RECIPES, "v1-fundus.npz", "v1-hlbp-svm.npz"])
def test_every_recipe_is_calibrated_and_kept(source, tmp_path):
    model = trained(source) if source in RECIPES else fastlbp.load_model(STORED / source)
    images, labels = eyes(8, 100)
    local = calibrate(calibrate(model, images, labels), images, labels, sensitivity=0.8)
    fastlbp.save_model(local, tmp_path / "local.npz")
    loaded = fastlbp.load_model(tmp_path / "local.npz")
    np.testing.assert_array_equal(loaded.predict_proba(images), local.predict_proba(images))
    assert threshold_of(loaded) == threshold_of(local)
    assert (loaded.predict(images)[labels == "disease"] == "disease").all()


def test_a_new_camera_becomes_familiar_and_the_old_one_stays_so():
    def dim(first):
        images, labels = eyes(10, first)
        return [image // 9 for image in images], labels

    model = trained("fundus")
    local = calibrate(model, *dim(0))
    assert not model.gradable(dim(100)[0]).any()
    assert local.gradable([*dim(0)[0], *dim(100)[0], eye(100)]).all()
    assert local.predict([np.zeros_like(eye(0))]).tolist() == ["ungradable"]
    with pytest.warns(UserWarning, match="10"):
        fastlbp.validate(local, *dim(0))
    assert threshold_of(clone(local).fit(*eyes(6))) is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sensitivity": 90}, "share between 0 and 1"),
        ({"prevalence": 0}, "share between 0 and 1"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "cannot fix both"),
        ({"prevalence": {"dr": 0.1}}, "a share for each"),
        ({"prevalence": {"dr": 0.1, "normal": 0.5}}, "add up to 1"),
        ({"labels": ["dr"] * 4}, "two classes or more"),
        ({"labels": ["dr", "amd"] * 2}, "does not know the class 'amd'"),
        ({"model": LogisticRegression()}, "not fitted"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    rows, labels = clinic([2, 2])
    with pytest.raises(ValueError, match=cause):
        calibrate(**{"model": fitted(), "images": rows, "labels": labels} | options)


@pytest.mark.parametrize(("odd", "cause"), [(eye(0) * 0, "blank"), (eye(0)[..., ::-1], "BGR")])
def test_a_bad_local_image_is_named(odd, cause):
    images, labels = eyes(4, 100)
    with pytest.raises(ValueError, match=f"^image 3: .*{cause}"):
        calibrate(trained("fundus"), [*images[:3], odd], labels)


def test_the_command_writes_a_new_model_and_spares_the_old(tmp_path, capsys):
    write_eyes(photos := tmp_path / "photos", 6)
    fastlbp.save_model(trained("fundus"), old := tmp_path / "model.npz")
    wishes = ["--sensitivity", 0.8, "--prevalence", 0.1]
    assert main(["calibrate", old, photos, "-o", tmp_path / "local.npz", *wishes]) == 0
    label, threshold = threshold_of(fastlbp.load_model(tmp_path / "local.npz"))
    assert f"predicts {label} from a probability of {threshold:.3g}" in capsys.readouterr().out
    assert main(["calibrate", old, photos, "-o", old]) == 2
    assert threshold_of(fastlbp.load_model(old)) is None


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_a_side_of_several_classes_has_one_threshold_on_its_summed_probabilities(prevalence):
    model, known = fitted(counts=[100] * 3), clinic([60] * 3, 1, 1)
    local = calibrate(
        model, *known, sensitivity=0.9, positive=["dr", "brvo"], prevalence=prevalence
    )
    rows, labels = clinic([400] * 3, 1, 2)
    result = fastlbp.validate(local, rows, labels)
    assert result.positive == ["brvo", "dr"]
    assert result.sensitivity == pytest.approx(0.9, abs=0.06)
    is_flagged = local.predict_proba(rows)[:, :2].sum(axis=1) >= result.threshold
    np.testing.assert_array_equal(local.predict(rows) != "normal", is_flagged)


def test_only_what_needs_a_positive_class_asks_for_it():
    rows, labels = clinic([20, 20])
    labels = np.where(labels == "dr", "refer", "routine")
    model = LogisticRegression().fit(rows, labels)
    assert fastlbp.validate(calibrate(model, rows, labels), rows, labels).positive is None
    for wish in "sensitivity", "specificity", "prevalence":
        with pytest.raises(ValueError, match="positive="):
            calibrate(model, rows, labels, **{wish: 0.9})
        local = calibrate(model, rows, labels, positive="refer", **{wish: 0.9})
        assert fastlbp.validate(local, rows, labels).positive == "refer"
