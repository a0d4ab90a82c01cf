"""Copies stay in one fold, and a camera that gives the classes away is pointed out."""

import io

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fastlbp
from benchmarks.data import data_path
from fastlbp.workflow.copies import find_copies
from fastlbp.workflow.provenance import provenance_of, provenances_of
from fastlbp.workflow.splits import tie_together
from tests.workflow.eyes import eye, eyes, small_recipe, write_eyes


def resaved(image, quality):
    Image.fromarray(image).save(file := io.BytesIO(), "jpeg", quality=quality)
    return np.asarray(Image.open(file))


def resized(image, size):
    return np.asarray(Image.fromarray(image).resize(size))


COPIES = {
    "JPEG 90": lambda image: resaved(image, 90),
    "JPEG 70": lambda image: resaved(image, 70),
    "halved": lambda image: resized(image, (image.shape[1] // 2, len(image) // 2)),
    "stretched and saved": lambda image: resaved(resized(image, (224, 224)), 85),
    "grey": fastlbp.to_gray,
    "16 bits": lambda image: image.astype(np.uint16) * 257,
    "floats": lambda image: image / 255,
    "mirrored": np.fliplr,
    "turned": np.rot90,
}


def ties_of(images):
    return tie_together(provenances_of(images), None)[0]


@pytest.mark.parametrize("kind", COPIES)
def test_each_copy_is_tied_to_its_original_alone(kind):
    images, _ = eyes(30)
    assert ties_of(images + [COPIES[kind](image) for image in images]).tolist() == [*range(30)] * 2


def test_images_that_only_look_alike_stay_apart():
    rng = np.random.default_rng(0)
    rows, cols = np.mgrid[:128, :128]
    stripes, disc = 128 + 60 * np.sin(cols / 4), 150 * (np.hypot(rows - 64, cols - 64) < 60)
    noisy = [shape + rng.normal(0, 5, shape.shape) for shape in (stripes, disc) * 10]
    flat = [np.full((64, 64), shade, np.uint8) for shade in range(10)]
    assert ties_of(noisy + flat + flat).tolist() == [*range(30), *range(20, 30)]


def test_what_is_no_picture_is_tied_by_its_bytes(tmp_path):
    bands = np.random.default_rng(0).random((2, 40, 40, 5))
    for name in "a", "b":
        (tmp_path / name).write_text("no image")
    others = [tmp_path / "a", tmp_path / "b", tmp_path / "missing", [1.0, 2], [1.0, 2]]
    assert ties_of([*bands, bands[0], *others]).tolist() == [0, 1, 0, 2, 2, 3, 4, 5]


def test_copies_are_found_among_thousands_by_few_comparisons():
    rng = np.random.default_rng(0)
    bits = rng.random((2000, 1024)) < 0.5
    bits = np.vstack([bits, bits[:100] ^ (rng.random((100, 1024)) < 0.1)])
    pairs = find_copies([row.tobytes() for row in np.packbits(bits, axis=1)])
    assert set(map(tuple, np.sort(pairs).tolist())) == {(at, 2000 + at) for at in range(100)}
    assert len(find_copies([provenance_of(eye(0)).fingerprint] * 500)) < 500 * 100


@pytest.mark.parametrize("is_recipe", [True, False])
def test_copies_do_not_teach_random_labels(is_recipe, tmp_path):
    paths = write_eyes(tmp_path, 24)
    for path in paths[:24]:
        paths.append(path.with_suffix(".jpg"))
        Image.open(path).resize((160, 140)).save(paths[-1], quality=90)
    own = make_pipeline(fastlbp.HLBP(), LogisticRegression())
    labels = np.tile(np.arange(24) // 2 % 2, 2)
    result = fastlbp.evaluate(
        small_recipe("hlbp-svm") if is_recipe else own, paths, labels, folds=3
    )
    folds = [each.fold for each in result.predictions]
    assert folds[:24] == folds[24:]
    assert "(24 found)" in result.grouping


@pytest.mark.parametrize("folder", ["odir", "kth-tips"])
def test_real_copies_are_tied_and_distinct_images_are_not(folder):
    paths = fastlbp.find_images(data_path(folder))
    originals = [fastlbp.read_image(path) for path in paths[::20]]
    kinds = [COPIES[kind] for kind in ("JPEG 90", "JPEG 70", "halved", "stretched and saved")]
    ties = ties_of(paths + [kind(image) for kind in kinds for image in originals])
    own, copies = ties[: len(paths)], ties[len(paths) :].reshape(len(kinds), -1)
    assert (copies == own[::20]).mean(axis=1).min() >= 0.95
    assert np.mean(np.bincount(own)[own] > 1) < 0.01


CAMERAS = {
    "frame": lambda image: resized(image, (160, 140)),
    "surround": lambda image: np.where(image.any(axis=2, keepdims=True), image, np.uint8(20)),
    "colour": lambda image: (image * (1, 0.7, 0.7)).astype(np.uint8),
}


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_camera_that_gives_the_class_away_is_pointed_out(camera):
    images, labels = eyes(24)
    images[::2] = map(CAMERAS[camera], images[::2])
    result = fastlbp.evaluate(small_recipe("hlbp-svm"), images, labels, folds=3)
    assert result.shortcut.auc > 0.95
    [caution] = result.cautions()
    assert "shortcut" in caution
    assert caution in str(result)


def test_a_camera_that_is_not_tied_to_the_class_is_no_shortcut():
    images, labels = eyes(32)
    images[16:] = map(CAMERAS["frame"], images[16:])
    result = fastlbp.evaluate(small_recipe("hlbp-svm"), images, labels, folds=4)
    assert result.shortcut.auc < 0.8 < result.auc
    assert f"{result.shortcut.auc:.3f}" in str(result)
    assert not result.cautions()
