import inspect
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from skimage.exposure import equalize_hist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline

import fastlbp
from benchmarks.data import data_path
from fastlbp.recipes import prediction
from fastlbp.recipes.catalog import RECIPES
from fastlbp.recipes.fundus_features import FundusFeatures
from fastlbp.recipes.paper_features import equalized
from fastlbp.recipes.photographs import Description
from fastlbp.recipes.quality import Quality
from tests.workflow.eyes import eye, eyes, scores, small_recipe, trained, write_eyes

every_recipe = pytest.mark.parametrize("name", RECIPES)


@every_recipe
def test_a_recipe_tells_ill_eyes_from_healthy_ones(name):
    result = fastlbp.evaluate(small_recipe(name), *eyes(40), folds=4)
    # Lesions lie at random places, which bands compared pixel by pixel hardly see.
    assert result.auc > (0.5 if name == "wavelet-ssim" else 0.85)


@every_recipe
def test_shuffled_labels_score_at_chance(name):
    """Each patient is there twice, so a leak of any kind would lift the AUC to near 1."""
    images, labels = eyes(40)
    again = [np.roll(image, 1, axis=1) for image in images]
    model = small_recipe(name)
    rows, areas = model[0].transform(images + again), []
    for seed in range(6):
        shuffled = np.tile(np.random.default_rng(seed).permutation(labels), 2)
        result = fastlbp.evaluate(model[1:], rows, shuffled, groups=[*range(40)] * 2, folds=4)
        areas.append(result.auc)
    assert np.mean(areas) == pytest.approx(0.5, abs=0.14)  # Three standard errors.


@every_recipe
def test_bgr_is_refused(name):
    model, image = trained(name), eye(100)
    with pytest.raises(ValueError, match=r"^image 1: .*BGR.*image\[..., ::-1\]"):
        model.predict([image, image[..., ::-1]])
    unchecked = pickle.loads(pickle.dumps(model)).set_params(colors__enabled=False)
    assert len(unchecked.predict([image[..., ::-1]])) == 1


def test_a_model_trained_on_bgr_takes_bgr_and_refuses_rgb():
    images, labels = eyes(8)
    model = small_recipe("hlbp-svm").fit([image[..., ::-1] for image in images], labels)
    assert len(model.predict([eye(100)[..., ::-1]])) == 1
    with pytest.raises(ValueError, match="in reverse"):
        model.predict([eye(100)])


def test_grey_is_refused_only_where_colour_is_used():
    gray = fastlbp.to_gray(eye(100))
    assert len(trained("hlbp-svm").predict([gray])) == 1
    with pytest.raises(ValueError, match="grey"):
        trained("bow-svm").predict([gray])


@every_recipe
def test_every_copy_of_a_photograph_gets_the_same_scores(name, tmp_path):
    model, image = trained(name), eye(101, True)
    Image.fromarray(image).save(tmp_path / "eye.png")
    copies = [
        tmp_path / "eye.png",
        Image.fromarray(image),
        image / 255,
        image.astype(np.uint16) * 257,
        np.ascontiguousarray(image[..., ::-1])[..., ::-1],
    ]
    for score in scores(model, copies):
        np.testing.assert_allclose(score, scores(model, [image])[0], atol=1e-5)


@every_recipe
def test_a_copy_of_another_size_keeps_its_label(name):
    images, labels = eyes(24, shape=(256, 256))
    model = small_recipe(name).fit(images, labels)
    for side in 192, 400:
        copies = [Image.fromarray(image).resize((side, side), Image.LANCZOS) for image in images]
        assert np.mean(model.predict(copies) == model.predict(images)) >= 0.85


@every_recipe
def test_a_recipe_is_a_scikit_learn_pipeline(name):
    fresh = clone(trained(name))
    assert isinstance(fresh, Pipeline)
    with pytest.raises(NotFittedError):
        fresh.predict([eye(0)])
    fastlbp.set_num_threads(3)
    images = eyes(4, 100)[0]
    np.testing.assert_array_equal(
        scores(fresh.fit(*eyes(16)), images), scores(trained(name), images)
    )


def test_a_long_batch_is_predicted_in_blocks(monkeypatch, tmp_path):
    model, images = trained("hlbp-svm"), eyes(7, 100)[0]
    expected = model.decision_function(images)
    monkeypatch.setattr(prediction, "_BATCH_ROWS", 3)
    np.testing.assert_allclose(model.decision_function(iter(images)), expected)
    Image.fromarray(eye(0)[..., ::-1]).save(tmp_path / "blue.png")
    with pytest.raises(ValueError, match=r"blue\.png: the colours"):
        model.predict([*images, tmp_path / "blue.png"])


@pytest.mark.parametrize(
    ("features", "columns"),
    [("color", 6), ("lbp", 8), (("hog", "color"), 14), (("lbp", "hog"), 16)],
)
def test_the_bags_features_alone_or_together(features, columns):
    images, labels = eyes(8)
    model = small_recipe("bow-svm", features=features, kernel="rbf").fit(images, labels)
    assert model[:3].transform(images).shape == (8, columns)


def test_equalisation_is_scikit_images_within_the_field():
    image, inside = fastlbp.fundus.standardize(eye(0), 96)
    expected = 255 * equalize_hist(fastlbp.to_gray(image), mask=inside)
    np.testing.assert_allclose(equalized(eye(0), 96, True)[inside], expected[inside], atol=0.501)


def test_wavelet_ssim_keeps_no_brightness():
    """Detail bands have a mean near 0, where the photograph's is near 128."""
    assert np.abs(trained("wavelet-ssim")[-1].examples_.mean(axis=1, dtype=float)).max() < 2


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("svm", {}, "must be one of 'fundus'"),
        ("hlbp-svm", {"sise": 1}, r"recipe\('hlbp-svm'\) has no option 'sise'.*'size'"),
        ("hlbp-svm", {"size": 10**6}, "size must be from 32 to 4096"),
        ("hlbp-svm", {"kernel": "poly"}, "kernel must be one of"),
        ("bow-svm", {"features": ["sift"]}, "each of features"),
        ("wavelet-ssim", {"metric": "l2"}, "metric must be one of"),
    ],
)
def test_a_bad_option_is_named(name, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastlbp.recipe(name, **options).fit(*eyes(4))


@pytest.mark.parametrize("name", ["hlbp-svm", "bow-svm"])
def test_a_rare_disease_is_not_ignored_on_real_photographs(name):
    dataset = fastlbp.load_dataset(data_path("odir"), classes=["brvo", "normal"])
    assert fastlbp.evaluate(fastlbp.recipe(name), dataset, folds=5).balanced_accuracy >= 0.6


def test_training_holds_each_row_only_once():
    """At 67 KB a row, that is what lets 35,000 photographs fit in 4 GB."""

    class Rows(FundusFeatures):
        def describe(self, image):
            values = np.random.default_rng(image[0, 0]).random(16_780, np.float32)
            return Description(values, Quality(*values[:9]), values[:200])

    def peak(count):
        model = fastlbp.recipe("fundus").set_params(features=Rows())
        tracemalloc.start()
        model.fit(
            np.arange(count, dtype=np.uint8).repeat(4).reshape(-1, 2, 2), np.arange(count) % 2
        )
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert (peak(250) - peak(100)) / 150 < 100_000


def test_fitting_on_rows_leaves_them_as_they_were():
    images, labels = eyes(6)
    model = small_recipe("fundus").fit(images, labels)
    rows = model[0].transform(images)
    model[1:].fit(rows, labels)
    np.testing.assert_array_equal(rows["features"], model[0].transform(images)["features"])


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "category", object])
def test_pandas_labels_come_back_as_they_were_given(dtype):
    images, names = eyes(6)
    labels = pd.Series((names == "disease").astype(int), range(9, 3, -1)).astype(dtype)
    for given in labels, labels.to_frame():
        model = small_recipe("wavelet-pnn").fit(images, given)
        assert str(model.classes_.tolist()) == ("[False, True]" if dtype == "boolean" else "[0, 1]")


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a", None], r"labels\[1\] is missing"), (["a"], "2 images"), (["a", "a"], "two classes")],
)
def test_bad_labels_are_named_before_any_image_is_read(labels, message):
    with pytest.raises(ValueError, match=message):
        small_recipe("wavelet-pnn").fit(["absent.png"] * 2, labels)


def test_a_dataset_in_place_of_images_gets_the_remedy(tmp_path):
    write_eyes(tmp_path, 2)
    with pytest.raises(TypeError, match=r"pass its \.paths"):
        small_recipe("wavelet-pnn").fit(fastlbp.load_dataset(tmp_path))


def test_a_reversed_image_in_a_pandas_column_is_named(tmp_path):
    Image.fromarray(eye(0)[..., ::-1]).save(tmp_path / "blue.png")
    with pytest.raises(ValueError, match=r"blue\.png: the colours"):
        trained("hlbp-svm").predict(pd.Series([str(tmp_path / "blue.png")], [7]))


@every_recipe
def test_the_help_lists_each_recipes_options(name):
    options = inspect.signature(RECIPES[name]).parameters.values()
    listed = ", ".join(f"{each.name}={each.default!r}" for each in options)
    assert f"``{name}``: ``{listed}``" in " ".join(fastlbp.recipe.__doc__.split())


def test_a_recipe_takes_missing_pixels_as_they_are_stored(tmp_path):
    model, image = trained("fundus"), eye(100)
    nodata = [(42113, "s", 0, "0", True)]
    tifffile.imwrite(path := tmp_path / "eye.tif", image, photometric="rgb", extratags=nodata)
    for copy in path, np.ma.masked_equal(image, 0):
        np.testing.assert_array_equal(scores(model, [copy]), scores(model, [image]))
        np.testing.assert_array_equal(fastlbp.explain(model, copy), fastlbp.explain(model, image))
