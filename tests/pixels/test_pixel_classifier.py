"""The pixel classifier: against its twin, in tiles, under masks, on bad input and as commands."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC, OneClassSVM

import fastlbp
from benchmarks.data import mosaic, pixel_task
from benchmarks.pixel_accuracy import mean_dice
from fastlbp import PixelClassifier
from fastlbp._runtime.pool import limit_threads
from fastlbp.cli.main import main
from fastlbp.parts import layers
from fastlbp.parts.scene import Scene, whole_box
from fastlbp.pixels import label_maps, strokes
from fastlbp.pixels.features import Features, Piece, Scaling
from fastlbp.reference.pixels import pixel_features, pixel_probabilities
from tests.io.geotiffs import write_geotiff
from tests.strategies import noise

IMAGE, TRUTH = mosaic(500)
STROKES = TRUTH * (np.arange(500) % 32 == 16)[:, None]
MASK = np.hypot(*np.ogrid[-200:300, -310:190]) < 170
# Two flat halves in noise, which any model learns.
HALVES = np.repeat([[1, 2]], 20, axis=1).repeat(30, axis=0).astype(np.uint8)
SMALL = noise(HALVES.shape) // 8 + 80 * HALVES


@pytest.fixture(scope="module")
def model():
    return PixelClassifier().fit(IMAGE, STROKES)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def smoothing_by(pixels, model):
    other = clone(model)
    vars(other).update(vars(model), smoothing_=pixels)
    return other


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(4))
def test_features_equal_their_twin(seed):
    random = np.random.default_rng(seed)
    shape = [(1, 3, 1), (37, 70, 2), (50, 9, 1), (21, 270, 1)][seed]
    # Whole tones keep the patterns' ties alike on both sides.
    image, tones = random.integers(-5, 50, shape), np.array([[0.0], [0.1]]).repeat(shape[2], 1)
    mask = None if seed % 2 == 0 else (random.random(shape[:2]) < 0.6) & (np.arange(shape[1]) < 30)
    features = Features(Piece(Scene(image, mask), (0, 0), whole_box(shape[:2])), tones)
    found = features.at(np.argwhere(np.ones(shape[:2]))).reshape(*shape[:2], -1)
    assert_allclose(found, pixel_features(image, tones, mask), atol=3e-3)  # Roots magnify near 0.


@pytest.mark.kernels
@pytest.mark.parametrize("smoothing", [0, 8])
def test_probabilities_equal_their_twin(smoothing):
    random, image = np.random.default_rng(0), noise((24, 76))
    weights = [random.normal(0, 0.3, shape) for shape in [(59, 32), 32, (32, 5), 5]]
    scaling = Scaling(np.array([[0.0], [0.02]]), random.random(59), 1 + random.random(59))
    model = PixelClassifier()
    vars(model).update(classes_=np.uint8([1, 2, 3, 7, 9]), image_kind_="1 band of uint8")
    vars(model).update(scaling_=scaling, classifier_=None, weights_=weights, smoothing_=smoothing)
    features = scaling.standardized(pixel_features(image[..., None], scaling.tones))
    chances = model.predict_proba(image)
    assert_allclose(chances, pixel_probabilities(features, weights, smoothing), atol=2e-3)
    assert_array_equal(model.predict(image), model.classes_[chances.argmax(axis=2)], strict=True)


def test_a_stored_model_predicts_as_it_did():
    """Never write these files anew: a change of features needs a new format and a migration."""
    stored = Path(__file__).parent / "stored"
    chances = fastlbp.load_model(stored / "v3.npz").predict_proba(
        IMAGE[:300, :300], mask=MASK[:300, :300]
    )
    assert_allclose(chances[::10, ::10], np.load(stored / "v3.npy"), atol=5e-3)


def test_it_segments_a_turned_picture(model):
    assert np.mean(model.predict(IMAGE[::-1]) == TRUTH[::-1]) > 0.9


@pytest.mark.parametrize(
    ("task", "least"), [("materials", 0.92), ("membranes", 0.82), ("vessels", 0.855)]
)
def test_one_default_serves_the_public_tasks(task, least):
    splits = pixel_task(task, "train"), pixel_task(task, "test")
    assert mean_dice(PixelClassifier(), *splits) > least


@pytest.mark.parametrize(("smoothing", "mask"), [(0, None), (14, None), (14, MASK)])
def test_tiles_and_threads_change_no_bit(model, smoothing, mask, monkeypatch):
    model = smoothing_by(smoothing, model)
    with limit_threads(1):
        expected = model.predict_proba(IMAGE, mask=mask)
    monkeypatch.setattr(label_maps, "_TILE", (168, 256))
    assert_array_equal(model.predict_proba(IMAGE, mask=mask), expected)
    monkeypatch.setattr(layers, "BLOCK_BYTES", 3000)
    out, lazy = np.empty_like(expected), zarr.array(IMAGE, chunks=(111, 250))
    assert model.predict_proba(lazy, mask=mask, out=out) is out
    assert_array_equal(out, expected)


def test_the_outside_is_0_and_neither_counts_nor_misleads(model):
    found = model.predict(IMAGE, mask=MASK)
    assert_array_equal(found != 0, MASK)
    assert np.mean((found == model.predict(IMAGE))[MASK]) > 0.95
    assert_array_equal(model.predict(np.ma.array(IMAGE * MASK, mask=~MASK)), found)
    assert_array_equal(np.isnan(model.predict_proba(IMAGE, mask=MASK)[..., 0]), ~MASK)
    assert not model.predict(IMAGE, mask=np.zeros_like(MASK)).any()


def test_a_label_file_is_flat_and_lies_on_its_source(model):
    write_geotiff("scene.tif", np.maximum(IMAGE, 1) * MASK, nodata=0)
    expected = model.predict("scene.tif")
    assert_array_equal(np.load(model.predict("scene.tif", out="a.npy")), expected, strict=True)
    assert_array_equal(
        tifffile.imread(model.predict("scene.tif", out="a.tif")), expected, strict=True
    )
    with tifffile.TiffFile("a.tif") as found, tifffile.TiffFile("scene.tif") as source:
        assert found.geotiff_metadata == source.geotiff_metadata
        assert found.pages[0].tags["GDAL_NODATA"].value == "0"


def test_bands_first_of_any_dtype_with_missing_pixels_and_any_labels():
    bands = np.ma.masked_invalid([SMALL * 1e-3 - 1e3, noise(SMALL.shape) * 1e9] * 3)
    bands[1, :4, :4] = np.ma.masked
    bands.data[1, :4, :4] = np.nan
    labels = HALVES.astype(int) * 300
    model = PixelClassifier(channel_axis=0).fit([bands], [labels])
    assert_array_equal(model.predict(bands), labels * ~bands.mask[1])
    write_geotiff("bands.tif", np.moveaxis(bands.filled(0), 0, -1), planarconfig="contig")
    assert_array_equal(model.predict("bands.tif")[20:], labels[20:])


def test_every_images_strokes_count():
    assert len(strokes.Strokes([IMAGE] * 40, [STROKES] * 40, None).cells) == 40


def test_strokes_inside_large_objects_find_small_ones_of_their_tone():
    def scene(side):
        labels = np.kron(np.indices((192 // side,) * 2).sum(axis=0) % 3 + 1, np.ones((side, side)))
        return (80 * labels + noise(labels.shape) // 32).astype(np.uint8), labels

    (large, painted), (small, truth) = scene(48), scene(6)
    is_inner = abs(np.arange(192) % 48 - 24) < 18
    model = PixelClassifier().fit(large, painted * is_inner * is_inner[:, None])  # of floats
    assert np.mean(model.predict(small) == truth) > 0.97


def test_a_clusterer_finds_the_few_pixels_that_are_not_missing(monkeypatch):
    monkeypatch.setattr(strokes, "_CELL_SIDE", 40)
    image = np.ma.masked_equal(np.pad(SMALL, 200), 0)
    assert len(strokes.Strokes([image], [None], None).cells) <= 4


def test_a_palette_whose_blank_is_a_class_has_two_readings():
    painted = Image.fromarray(np.uint8(np.digitize(np.indices((30, 40))[1], [2, 4])))
    painted.putpalette([255, 0, 0, 0, 255, 0, 0, 0, 0])
    with pytest.raises(ValueError, match="two readings"):
        PixelClassifier().fit(SMALL, painted)


def test_a_rare_class_is_found_among_many_cells(monkeypatch):
    monkeypatch.setattr(strokes, "_CELL_SIDE", 50)
    for name in "_AREA_OF_ALL_CLASSES", "_LEAST_AREA", "_ENOUGH_PIXELS":
        monkeypatch.setattr(strokes, name, 5000)
    image, labels = IMAGE.copy(), TRUTH.copy()
    image[100:130, 100:130] = image[400:430, 300:330] = 255
    labels[90:140, 90:140] = labels[390:440, 290:340] = 0
    labels[115, 105:125] = 4
    assert len(strokes.Strokes([image], [labels], None).cells) <= 13
    assert (PixelClassifier().fit(image, labels).predict(image)[410:420, 310:320] == 4).all()


@pytest.mark.parametrize(
    "other",
    [None, LogisticRegression(), LinearSVC(), fastlbp.KMeans(2), fastlbp.FuzzyCMeans(2)],
    ids=lambda other: type(other).__name__,
)
def test_any_classifier_or_clusterer_and_its_file(other):
    labels = None if hasattr(other, "n_clusters") else HALVES
    fastlbp.save_model(model := PixelClassifier(other).fit(SMALL, labels), "model.npz")
    found = fastlbp.load_model("model.npz").predict(SMALL)
    assert_array_equal(found, model.predict(SMALL), strict=True)
    assert model.classes_.tolist() == [1, 2]
    assert max(np.mean(found == HALVES), np.mean(found == 3 - HALVES) * (labels is None)) > 0.8
    assert hasattr(model, "predict_proba") == (other is None or hasattr(other, "predict_proba"))
    if hasattr(model, "predict_proba"):
        assert_array_equal(model.predict_proba(SMALL).argmax(axis=2) + 1, found)


@pytest.mark.parametrize(
    ("images", "labels", "cause"),
    [
        (SMALL, HALVES[1:], r"label image has shape \(29, 40\)"),
        (SMALL, HALVES == 1, "all of one class"),
        (SMALL, 0 * HALVES, "no strokes"),
        (SMALL, None, "needs labels"),
        (SMALL, HALVES / 2, "whole numbers"),
        (SMALL, HALVES.astype(int) - 2, "one is -1"),
        (SMALL, np.arange(1200).reshape(30, 40), "255 classes"),
        (np.where(SMALL[0, 0] == SMALL, np.nan, SMALL), HALVES, "NaN"),
        (np.ma.array(SMALL, mask=HALVES == 2), HALVES, "class 2 from are all missing"),
        (np.stack([SMALL] * 5), HALVES, "channel_axis"),
        ([SMALL, SMALL], [HALVES], "2 images and 1 label images"),
        ([SMALL, SMALL / 2], [HALVES] * 2, "image 1: it has 1 band of float64"),
    ],
)
def test_bad_strokes_are_named(images, labels, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        PixelClassifier().fit(images, labels)


def test_other_mistakes_are_named(model):
    for image in SMALL / 255, np.dstack([SMALL] * 3):
        with pytest.raises(ValueError, match="learnt from 1 band of uint8"):
            model.predict(image)
    with pytest.raises(ValueError, match="would ignore the labels"):
        PixelClassifier(fastlbp.KMeans(2)).fit(SMALL, HALVES)
    for other in LinearRegression(), OneClassSVM():
        with pytest.raises(TypeError, match="classifier must be"):
            PixelClassifier(other).fit(SMALL)
    with pytest.raises(TypeError, match="one image"):
        model.predict([SMALL, SMALL])
    damaged = smoothing_by(0, model)
    damaged.weights_ = [each[1:] for each in model.weights_]
    with pytest.raises(ValueError, match="damaged"):
        damaged.predict(SMALL)


def test_the_commands(capsys):
    Path("scans").mkdir()
    for name, pixels in ("a.png", SMALL), ("a_labels.png", HALVES), ("b.png", SMALL[::-1]):
        Image.fromarray(pixels).save(f"scans/{name}")
    assert main(["train", "scans", "--strokes", "scans", "-o", "pixels.npz"]) == 1
    assert "b.png is left out" in capsys.readouterr().err
    assert main(["map", "scans", "--model", "pixels.npz", "-o", "maps"]) == 0
    assert_array_equal(tifffile.imread("maps/b.tif"), HALVES, strict=True)
    fastlbp.save_model(fastlbp.HLBP(), "other.npz")
    for line, cause in {
        "train scans --strokes scans -o m.npz --recipe texture": "none of the options",
        "train scans/a.png scans/b.png -o m.npz": "need --strokes",
        "train scans/b.png --strokes scans -o m.npz": "has strokes in scans",
        "map scans -o maps --model pixels.npz --window 3": "its own features",
        "train scans/a.png scans/b.png --strokes scans/a_labels.png -o m.npz": "of one image",
        "map scans -o maps --model other.npz": "not pixels",
        "predict pixels.npz scans/a.png": "use fastlbp map",
    }.items():
        assert main(line.split()) == 2
        assert cause in capsys.readouterr().err
