import functools

import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import Pipeline

import fastlbp
from benchmarks.abstention import SPOILERS, blurred, other_things, real_photographs
from fastlbp.recipes.quality import line_places, quality_of, vessel_contrast
from fastlbp.reference import quality as reference
from tests.strategies import images, noise
from tests.workflow.eyes import eye, eyes, small_recipe, trained

things = functools.cache(other_things)


@functools.cache
def materials():
    """Return a model of three tinted materials, and unseen patches of them."""
    tint = np.array([1, 0.8, 0.55])
    pictures = [make() for make in (skimage.data.brick, skimage.data.grass, skimage.data.gravel)]
    seen, unseen = (
        [
            (picture[row : row + 128, col : col + 128, None] * tint).astype(np.uint8)
            for picture in pictures
            for row in rows
            for col in range(0, 512, 128)
        ]
        for rows in ((0, 128), (256, 384))
    )
    labels = np.repeat(["brick", "grass", "gravel"], 8)
    return fastlbp.recipe("texture", size=128).fit(seen, labels), unseen, labels


@pytest.mark.kernels
@settings(max_examples=20)
@given(images(1, 70, dtypes=[np.uint8]), st.sampled_from([48, 256]), st.sampled_from([0, 0.2]))
def test_quality_equals_the_reference(image, length, inset):
    rgb = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))
    lines = rgb.reshape(-1, 3)[line_places(*image.shape[:2], length, inset)]
    ours = quality_of(image, length, inset)[:5]
    np.testing.assert_allclose(ours, reference.quality(lines), atol=1e-9)


@pytest.mark.kernels
@pytest.mark.parametrize("rows", [slice(None), slice(60, 170), slice(0)])
def test_vessel_contrast_equals_the_reference(rows):
    image, field = fastlbp.fundus.standardize(eye(0), 256)
    image = image + noise(image.shape) // 32 * np.uint8(rows.start is None)
    part = np.zeros_like(field)
    part[rows] = field[rows]
    expected = reference.vessel_contrast(image[..., 1], part)
    assert vessel_contrast(image, part) == pytest.approx(expected, abs=1e-3)
    assert vessel_contrast(image[..., 1], part.repeat(2, 0).repeat(2, 1)) == vessel_contrast(
        image, part
    )


def veiled(image):
    """As through a cataract, with a speck on the lens that keeps the picture from seeming soft."""
    field = image.any(axis=2, keepdims=True)
    hazy = np.rint(image / 20 + (190, 140, 90)).astype(np.uint8) * field
    hazy[52:56, 45:85] = 255
    return hazy


def test_each_declined_eye_has_its_reason():
    clean = eye(100)
    images = {
        "": clean,
        "hazy": veiled(clean),
        "too dark": SPOILERS["dark"](clean),
        "too bright": SPOILERS["bright"](clean),
        "too small": Image.fromarray(clean).resize((48, 42)),
        "unfamiliar": things()["cat"],
    }
    assert trained("fundus").reasons(list(images.values())).tolist() == list(images)
    blanks = [things()["black"], things()["white"], things()["white"] // 2]
    assert trained("fundus").reasons(blanks).tolist() == ["too dark", "too bright", "hazy"]


def test_each_declined_material_has_its_reason():
    model, (patch, *_), _ = materials()
    spoilt = [SPOILERS[how](patch) for how in ("blurred", "dark", "bright")]
    reasons = ["hazy", "too dark", "too bright", "unfamiliar"]
    assert model.reasons([*spoilt, things()["noise"]]).tolist() == reasons


def test_haze_that_was_taught_is_graded_and_a_few_hazy_eyes_teach_none():
    images, labels = eyes(16)
    hazy, new = [veiled(image) for image in images], [veiled(eye(100)), veiled(eye(102))]
    taught = small_recipe("fundus").fit(images[:8] + hazy[8:], ["normal"] * 8 + ["cataract"] * 8)
    assert taught.predict([eye(100), *new]).tolist() == ["normal", "cataract", "cataract"]
    model = small_recipe("fundus").fit(hazy[:3] + images[3:], labels)
    assert model.reasons(new).tolist() == ["hazy", "hazy"]
    local = fastlbp.calibrate(trained("fundus"), hazy[:3] + images[3:], labels)
    assert local.reasons(new).tolist() == ["hazy", "hazy"]


def test_an_eye_is_too_small_only_beside_both_the_size_and_the_training_images():
    def at(side, images):
        return [Image.fromarray(image).resize((side * 8 // 7, side)) for image in images]

    images, labels = eyes(8)
    assert trained("fundus").reasons(at(52, images[:1])) != "too small"  # The size is 96.
    model = small_recipe("fundus", size=256).fit(images, labels)
    assert model.gradable(images).all()
    assert model.reasons(at(52, images[:1])) == "too small"


def test_an_eye_whose_red_is_saturated_is_graded():
    image = np.minimum(eye(100) * [1.7, 1, 1], 255).astype(np.uint8)
    assert np.mean(image[30:80, 40:90, 0] == 255) > 0.6
    assert trained("fundus").gradable([image]).all()


def test_unseen_images_of_the_same_kind_are_graded():
    assert trained("fundus").gradable(eyes(20, 100)[0]).all()
    model, unseen, labels = materials()
    assert model.predict(unseen).tolist() == labels.tolist()


@pytest.mark.parametrize("how", SPOILERS)
def test_spoilt_images_are_ungradable(how):
    for model, clean in (trained("fundus"), eyes(6, 100)[0]), (materials()[0], materials()[1]):
        assert not model.gradable(map(SPOILERS[how], clean)).any()


def test_a_picture_of_something_else_is_ungradable_and_no_error():
    pictures = [*things().values(), *(each[..., ::-1] for each in things().values())]
    gray = [fastlbp.to_gray(patch) for patch in materials()[1]]
    fundus = small_recipe("fundus").fit(*eyes(40))
    for model in fundus, clone(materials()[0]).fit(gray, materials()[2]):
        assert set(model.predict(pictures)) == {"ungradable"}


def test_reversed_and_grey_copies_stay_errors():
    for model, image in (trained("fundus"), eye(100)), (materials()[0], materials()[1][0]):
        with pytest.raises(ValueError, match=r"^image 1: .*BGR"):
            model.predict([things()["rocket"], image[..., ::-1]])
        with pytest.raises(ValueError, match=r"^image 0: the image is grey"):
            model.gradable([fastlbp.to_gray(image)])


def test_every_way_of_asking_gives_the_same_answer():
    model, batch = trained("fundus"), [eye(100), things()["black"], eye(101, True), things()["cat"]]
    labels = ["normal", "ungradable", "disease", "ungradable"]
    assert model.predict(iter(batch)).tolist() == labels
    assert model.gradable(batch).tolist() == [True, False, True, False]
    shares = model.predict_proba(batch)
    assert (shares[1::2] == 0.5).all()
    np.testing.assert_array_equal(shares[::2], model.predict_proba(batch[::2]))
    assert model.score(batch, ["normal", "normal", "disease", "disease"]) == 0.5
    assert (model.reasons(batch) == "").tolist() == [True, False, True, False]
    rows = model[0].transform(batch)
    assert model[1:].predict(rows).tolist() == labels
    np.testing.assert_array_equal(model[1:].predict_proba(rows), shares)


@pytest.mark.parametrize(
    ("classes", "mark"),
    [
        ([0, 1], -1),
        ([False, True], -1),
        (np.uint8([3, 255]), -1),
        ([-1, 1], -2),
        ([-1.0, -4.0], -5),
        (["0", "1"], "ungradable"),
    ],
)
def test_the_answer_is_no_class_and_of_the_classes_kind(classes, mark):
    model = small_recipe("fundus").fit(eyes(12)[0], np.tile(classes, 6))
    answers = model.predict([eye(100), eye(101, True), things()["noise"]])
    assert answers.tolist() == [*classes, mark]
    assert model.predict([eye(100)]).dtype == model.classes_.dtype


def test_a_choice_can_be_forced():
    forced = small_recipe("fundus", abstain=False).fit(*eyes(16))
    batch = [blurred(eye(101, True)), things()["black"], things()["rocket"], things()["coins"]]
    assert set(forced.predict(batch)) <= set(forced.classes_)
    assert forced.gradable(batch).all()
    assert trained("hlbp-svm").gradable([things()["cat"]]).all()


def test_another_classifier_in_the_recipe_abstains_too():
    model = clone(trained("fundus")).set_params(classifier=RidgeClassifier()).fit(*eyes(8))
    assert model.predict([things()["cat"]]).tolist() == ["ungradable"]
    assert model.decision_function([things()["cat"]]).tolist() == [0]


def test_a_blank_image_is_neither_learnt_nor_diagnosed():
    images, labels = eyes(4)
    with pytest.raises(ValueError, match="image 3: the image is blank"):
        clone(trained("fundus")).fit(images, labels).fit([*images[:3], things()["black"]], labels)
    with pytest.raises(ValueError, match=r"NaN|grey"):
        Pipeline(trained("fundus").steps).predict([things()["black"]])


def test_a_spoilt_training_image_does_not_excuse_its_like():
    images, labels = eyes(24)
    model = small_recipe("fundus").fit([images[0] // 12, *images[1:]], labels)
    assert not model.gradable([eye(100) // 12]).any()


def test_copies_in_training_do_not_narrow_what_is_familiar():
    model, unseen, labels = materials()
    copies = [copy for each in unseen[::2] for copy in (each, each[:, ::-1], each // 4 * 3)]
    assert clone(model).fit(copies, labels[::2].repeat(3)).gradable(unseen[1::2]).all()


def test_real_eyes_are_graded_unless_spoilt():
    (paths, labels), kinds = real_photographs()
    model = fastlbp.recipe("fundus").fit(paths[::8], labels[::8])
    assert np.mean(model.reasons(kinds["JSIEC, blurred"][::2]) == "hazy") >= 0.8
    sharp = [*kinds["JSIEC, myopia"], *kinds["IDRiD"][::12], *kinds["DRIVE, not held out"]]
    assert model.gradable(sharp).all()
    clean = [fastlbp.read_image(path) for path in kinds["ODIR, retinopathy"][::20]]
    assert model.gradable(how(each) for how in SPOILERS.values() for each in clean).mean() <= 0.1
    shrunk = [Image.fromarray(image).resize((224, 224)) for image in clean]
    assert set(model.reasons(shrunk)) == {"too small"}
    assert not model.gradable([things()["cat"], things()["orange circle"]]).any()
