import functools

import numpy as np
import pytest
from PIL import Image
from scipy import special
from sklearn.exceptions import NotFittedError
from sklearn.svm import SVC

import fastlbp
from fastlbp.fundus.descriptor import DISC_FEATURES
from fastlbp.fundus.overlay import draw_heat_map
from tests.synthetic_fundus import BLOOD, EXUDATE, paste_lesion, synthetic_eye
from tests.workflow.test_stored_models import FOLDER, IMAGES

SIDE = 256
TINTS = {"blood": BLOOD, "exudate": EXUDATE}


@functools.cache
def healthy(seed):
    return synthetic_eye((SIDE, SIDE), seed=seed).image


def drawn(seed, label="normal"):
    image = healthy(seed)
    return paste_lesion(image, TINTS[label], 0.02, seed=seed) if label in TINTS else (image, None)


def trained(*classes, **options):
    labels = classes * 10
    images = [drawn(seed, label)[0] for seed, label in enumerate(labels)]
    return fastlbp.recipe("fundus", size=SIDE).set_params(**options).fit(images, labels)


def peak(shares):
    return np.array(np.unravel_index(shares.argmax(), shares.shape))


def hits(model, label):
    cases = [drawn(seed, label) for seed in range(100, 110)]
    peaks = [peak(fastlbp.explain(model, image, label=label)) for image, _ in cases]
    return np.sum(np.hypot(*np.transpose(peaks - np.array([at for _, at in cases]))) < SIDE / 10)


@pytest.fixture(scope="module")
def model():
    return trained("normal", "blood")


@pytest.fixture(scope="module")
def ill():
    return drawn(100, "blood")[0]


def test_the_peak_is_on_the_lesion_of_the_label_asked_for():
    model = trained("normal", "blood", "exudate")
    assert min(hits(model, "blood"), hits(model, "exudate")) >= 8


def test_a_model_without_spots_is_explained_by_its_cells():
    options = {"classifier__extra": DISC_FEATURES, "classifier__share": 0.1}
    assert hits(trained("normal", "blood", features__spots=False, **options), "blood") >= 8


def test_shares_add_up_to_the_log_odds(model, ill):
    for image in ill, drawn(101)[0]:
        odds = special.logit(model.predict_proba([image])[0, 0]) + np.diff(model[-1].intercept_)[0]
        assert fastlbp.explain(model, image, label="blood").sum() == pytest.approx(odds, rel=0.02)


def test_the_default_label_is_the_predicted_one(model, ill):
    for image, label, other in (ill, "blood", "normal"), (drawn(101)[0], "normal", "blood"):
        shares = fastlbp.explain(model, image)
        np.testing.assert_array_equal(shares, fastlbp.explain(model, image, label=label))
        np.testing.assert_allclose(shares, -fastlbp.explain(model, image, label=other), atol=1e-9)


@pytest.mark.parametrize(
    "change",
    [
        np.fliplr,
        lambda image: np.pad(image, [(9, 40), (120, 30)] + [(0, 0)] * (image.ndim - 2)),
        lambda image: image[12:-12],
        lambda image: image.repeat(3, 0).repeat(3, 1),
    ],
    ids=["mirrored", "padded", "cut", "enlarged"],
)
def test_shares_lie_in_the_photographs_own_coordinates(model, ill, change):
    lesion = change((ill != drawn(100)[0]).any(axis=2))
    shares = fastlbp.explain(model, change(ill), label="blood")
    assert (shares.shape, shares.dtype) == (lesion.shape, np.float32)
    assert np.hypot(*(peak(shares) - np.argwhere(lesion).mean(axis=0))) < lesion.sum() ** 0.5
    assert not shares[~fastlbp.fundus.field_of_view(change(ill))].any()


def test_any_copy_of_the_model_or_the_photograph_gives_the_same(model, ill, tmp_path):
    Image.fromarray(ill).save(tmp_path / "eye.png")
    fastlbp.save_model(model, tmp_path / "model.npz")
    loaded, expected = fastlbp.load_model(tmp_path / "model.npz"), fastlbp.explain(model, ill)
    for image in tmp_path / "eye.png", Image.fromarray(ill), ill * np.uint16(257), ill / 255:
        np.testing.assert_allclose(fastlbp.explain(loaded, image), expected, atol=1e-9)


def test_a_calibrated_model_is_explained_by_its_own_odds(model, ill):
    labels = ["normal", "blood"] * 5
    eyes = [drawn(seed, label)[0] for seed, label in enumerate(labels, 50)]
    local, pair = fastlbp.calibrate(model, eyes, labels, prevalence=0.1), [ill, drawn(101)[0]]
    sums = [fastlbp.explain(local, image, label="blood").sum() for image in pair]
    odds = special.logit(local.predict_proba(pair)[:, 0])
    assert np.diff(sums) == pytest.approx(np.diff(odds), rel=0.02)


@pytest.mark.parametrize("most", [1, 256], ids=["blank", "noise"])
def test_an_ungradable_image_has_no_shares(model, most):
    image = np.random.default_rng(0).integers(0, most, (80, 90, 3), np.uint8)
    np.testing.assert_array_equal(fastlbp.explain(model, image), np.zeros((80, 90)))


def test_what_cannot_be_explained_is_refused(model, ill):
    for other in fastlbp.recipe("texture"), fastlbp.recipe("hlbp-svm"), SVC():
        with pytest.raises(ValueError, match='only a model of the recipe "fundus"'):
            fastlbp.explain(other, ill)
    with pytest.raises(NotFittedError):
        fastlbp.explain(fastlbp.recipe("fundus"), ill)
    with pytest.raises(TypeError, match="a fitted model and then an image"):
        fastlbp.explain(ill, model)
    with pytest.raises(ValueError, match="label must be one of blood, normal, not 'dr'"):
        fastlbp.explain(model, ill, label="dr")
    with pytest.raises(ValueError, match="in reverse"):
        fastlbp.explain(model, ill[..., ::-1])


def test_the_heat_map_tints_the_lesion_and_little_else(model, ill):
    shares = fastlbp.explain(model, ill)
    is_tinted = (draw_heat_map(ill, shares) != ill).any(axis=2)
    assert is_tinted[*peak(shares)]
    assert is_tinted.mean() < 0.15
    np.testing.assert_array_equal(draw_heat_map(ill, np.zeros_like(shares)), ill)
    assert draw_heat_map(ill[:128] / 255, shares[:128], 100).shape == (50, 100, 3)


def test_a_model_of_format_1_is_explained():
    model, image = fastlbp.load_model(FOLDER / "v1-fundus.npz"), IMAGES[0]
    lead = np.diff(np.log(model.predict_proba([image])[0]) - model[-1].intercept_)[0]
    shares = fastlbp.explain(model, image, label=model.classes_[1])
    assert shares.sum() == pytest.approx(lead, rel=0.05)
