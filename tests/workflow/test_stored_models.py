"""Files that earlier releases wrote must go on predicting as they did. Never write them anew.

For a new step or format, add one: ``python -m tests.workflow.test_stored_models RECIPE``. A name
such as ``hlbp-svm-calibrated`` stores the recipe after calibration.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import fastlbp
from benchmarks.abstention import SPOILERS
from fastlbp.workflow.model_files import VERSION
from tests.workflow.eyes import eyes, scores, small_recipe

FOLDER = Path(__file__).parent / "stored"
IMAGES = sorted(FOLDER.glob("*.png"))


def test_each_format_has_stored_models():
    assert {file.name[:2] for file in FOLDER.glob("*.npz")} == {f"v{n + 1}" for n in range(VERSION)}
    assert IMAGES


def stored_file(name):
    return FOLDER / f"v{VERSION}-{name}.npz"


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.npz")), ids=lambda file: file.stem)
def test_a_stored_model_predicts_as_it_did(file):
    model, expected = fastlbp.load_model(file), json.loads(file.with_suffix(".json").read_text())
    assert model.predict(IMAGES).tolist() == expected["labels"]
    np.testing.assert_allclose(scores(model, IMAGES), expected["scores"], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("file", sorted(FOLDER.glob("v1-*.npz")), ids=lambda file: file.stem)
def test_format_1_takes_white_from_the_brightest_pixel_and_never_abstains(file):
    model, image = fastlbp.load_model(file), fastlbp.read_image(IMAGES[0])
    hot = image.astype(np.uint16) * 16
    hot[50, 50] = 65535
    darkened = np.rint(hot / 257).astype(np.uint8)
    np.testing.assert_array_equal(scores(model, [hot]), scores(model, [darkened]))
    assert set(model.predict([darkened, skimage.data.cat()])) <= set(model.classes_)


@pytest.mark.parametrize("name", ["v2-fundus", "v2-texture"])
def test_format_2_still_declines_spoilt_images_and_knows_its_own(name):
    model, image = fastlbp.load_model(FOLDER / f"{name}.npz"), fastlbp.read_image(IMAGES[0])
    spoilt = [SPOILERS[how](image) for how in ("blurred", "bright", "dark")]
    assert not model.gradable(spoilt).any()
    assert model.reasons(spoilt[1:]).tolist() == ["too bright", "too dark"]
    assert "vessels" not in model["familiarity"].sources_[0]["limits"]
    with pytest.warns(UserWarning, match="on 10 of these 12"):
        fastlbp.validate(model, *eyes(12))


def test_only_transformers_of_earlier_formats_refuse_what_is_now_read_otherwise(tmp_path):
    old = fastlbp.load_model(FOLDER / "v2-own-calibrated.npz")
    image = np.ma.masked_less(fastlbp.to_gray(IMAGES[0]), 5)
    fastlbp.save_model(old, tmp_path / "again.npz")
    for model in old, fastlbp.load_model(tmp_path / "again.npz"):
        with pytest.raises(ValueError, match="train it again"):
            model.predict([image])
    old[0].fit(*eyes(6))  # An older scikit-learn could not fit the classifier's stored options.
    fastlbp.save_model(old, tmp_path / "new.npz")
    assert len(fastlbp.load_model(tmp_path / "new.npz").predict([image])) == 1


if __name__ == "__main__":
    for name in sys.argv[1:]:
        model = small_recipe(name.removesuffix("-calibrated"), size=64).fit(*eyes(10))
        if name.endswith("-calibrated"):
            model = fastlbp.calibrate(model, *eyes(10, 50), sensitivity=0.8, prevalence=0.2)
        fastlbp.save_model(model, stored_file(name))
        known = {"labels": model.predict(IMAGES).tolist(), "scores": scores(model, IMAGES).tolist()}
        stored_file(name).with_suffix(".json").write_text(json.dumps(known) + "\n")
