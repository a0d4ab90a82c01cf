"""The kernels against their twins, on every route."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp import reference
from fastlbp.features.matrices import binning as levels
from fastlbp.features.matrices.pair_features import IBSI_FEATURES
from fastlbp.reference.parts import describe_parts
from tests.strategies import images, layouts, noise

pytestmark = pytest.mark.kernels

seeds = st.integers(0, 2**16)
binnings = st.sampled_from(
    [
        {"bins": 7},
        {"bin_width": 25.5},
        {"value_range": (20, 200), "bins": 5},
        {"value_range": (-3, 255), "bin_width": 30},
        {"value_range": "own"},
        {"value_range": "own", "bin_width": 17},
        {"value_range": "rounded", "bin_width": 25},
    ]
)
volume_options = st.sampled_from([{"volume": True, "slices": s} for s in (None, "mean", "merge")])


@st.composite
def scenes(draw, most=12):
    """An image or a volume of a few values, with a mask or none, and the options that read it."""
    options = draw(st.just({}) | volume_options)
    shape = draw(st.integers(2, most)), draw(st.integers(2, most) | st.just(70))
    shape = (draw(st.integers(1, 4)), *shape) if options else shape
    image = noise(shape, shades=draw(st.sampled_from([3, 2, 9, 1])), seed=draw(seeds))
    if np.ptp(image):
        image.flat[0] = 128  # Each range must hold some of an image that is not flat.
    if draw(st.booleans()):
        options = options | {"mask": noise(shape, seed=draw(seeds)) < draw(st.integers(90, 250))}
        options["mask"].flat[:2] = True
    return image, options


def assert_features(ours, theirs, rtol=1e-9):
    # The second information correlation is a root, which swells the twin's rounding near zero.
    assert_allclose(ours, theirs, rtol, atol=1e-7)


def on_both_routes(function, *arguments, **options):
    """Call a function, check that whole tables give the very same values, and return them."""
    listed = function(*arguments, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(levels, "_MOST_SMALL_PIXELS", 0)
        assert_array_equal(function(*arguments, **options), listed)
    return listed


def twin_or_nan(twin, length, **options):
    def describe(crop, inside):
        row = twin(crop, mask=inside, **options) if inside.any() else np.full(length, np.nan)
        return row * np.nan if twin is reference.radiomic_textures and np.isnan(row).any() else row

    return describe


@given(images(2, 60, (np.uint8, np.float32)), layouts, st.booleans(), st.booleans(), seeds)
def test_matrices(image, layout, symmetric, masked, seed):
    rng = np.random.default_rng(seed)
    offsets = [(0, 1), *rng.integers(-4, 5, (3, 2)).tolist(), (70, -1)]
    options = {"offsets": offsets, "symmetric": symmetric, "bins": rng.choice([2, 9, 256, 300])}
    top = 256 if image.dtype == np.uint8 else 1
    options["value_range"] = [(0, top), (0.25 * top, 0.75 * top), "own"][seed % 3]
    image[0, 0] = top / 2  # A range must hold some of an image's pixels.
    if masked:
        options["mask"] = rng.random(image.shape[:2]) < 0.7
        options["mask"][0, :2] = True
    ours = fastlbp.glcm(layout(image), **options)
    assert_array_equal(ours, reference.glcm(image, **options), strict=True)


@given(
    scenes(), binnings, st.sampled_from(["mean", "merge", "each"]), st.sampled_from([1, (3, 1, 90)])
)
def test_cooccurrence_features(scene, binning, directions, distance):
    image, options = scene
    options = options | binning | {"directions": directions, "distance": distance}
    ours = on_both_routes(fastlbp.glcm_features, image, **options)
    assert_features(ours, reference.glcm_features(image, **options))


@given(scenes(8), binnings, st.sampled_from(["mean", "merge"]))
def test_radiomic_textures(scene, binning, directions):
    image, options = scene
    options = options | binning | {"directions": directions}
    theirs = reference.radiomic_textures(image, **options)
    assert_features(on_both_routes(fastlbp.radiomic_textures, image, **options), theirs)


@pytest.mark.parametrize("bins", [256, 257, 1500])
def test_many_levels(bins):
    image, options = noise((30, 41), np.uint16, shades=5000), {"value_range": "own", "bins": bins}
    options["directions"] = "merge"
    ours = on_both_routes(fastlbp.radiomic_textures, image, **options)
    assert_features(ours, reference.radiomic_textures(image, **options))


def test_runs_and_zones_that_outgrow_the_table():
    image = np.repeat(noise((3, 5), np.uint16, shades=3), 70, axis=1)
    options = {"families": ("glrlm", "glszm"), "value_range": "own", "bins": 2000}
    for directions in "mean", "merge":
        ours = fastlbp.radiomic_textures(image, directions=directions, **options)
        assert_features(ours, reference.radiomic_textures(image, directions=directions, **options))


@settings(max_examples=30)
@given(scenes(6), binnings, st.sampled_from(["cell", "grid", "regions"]), st.booleans(), seeds)
def test_parts(scene, binning, kind, is_radiomic, seed):
    image, options = scene[0][..., :7], scene[1] | binning
    inside = options.pop("mask", np.ones(scene[0].shape, bool))[..., :7]
    labels = np.random.default_rng(seed).choice([0, 1, 1, 3, 4], image.shape)
    labels.flat[:2] = 4
    grid = (1, *[side // 3 + 1 for side in image.shape[-2:]])[-image.ndim :]
    parts = {kind: {"cell": 2, "grid": grid, "regions": labels}[kind]}
    assume(min(image.shape) > 1 or kind == "regions")
    name = "radiomic_textures" if is_radiomic else "glcm_features"
    ours = on_both_routes(getattr(fastlbp, name), image, mask=inside, **options, **parts)
    twin = twin_or_nan(getattr(reference, name), ours.shape[-1], **options)
    assert_features(ours, describe_parts(twin, image, inside, **parts))


@given(
    scenes(),
    st.sampled_from([{}, {"bins": 7}, {"value_range": (0, 255), "bins": 700}]),
    st.sampled_from(["mean", "merge", "each"]),
    st.sampled_from([(3, 1), (3, 2), (5, 1), (7, (1, 2)), (201, 3)]),
    st.sampled_from([1, 1, 2, 5]),
)
def test_sliding_windows_equal_their_crops(scene, binning, directions, sizes, step):
    image, options = scene
    options = options | binning | {"directions": directions, "step": step}
    options["window"], options["distance"] = sizes
    ours = fastlbp.glcm_features(image, **options)  # Every mask leaves its first two pixels.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastlbp.features.matrices.cooccurrence.can_slide", lambda *_: False)
        assert_allclose(ours, fastlbp.glcm_features(image, **options), 1e-6, 1e-9, strict=True)


@pytest.mark.parametrize("where", [{}, {"window": 5}, {"cell": 4}], ids=str)
def test_each_feature_alone_is_its_column(where):
    image = noise((9, 14), shades=6)
    everything = on_both_routes(fastlbp.glcm_features, image, **where)
    for column, name in enumerate(IBSI_FEATURES):
        alone = fastlbp.glcm_features(image, features=name, **where)
        assert_array_equal(alone[..., 0], everything[..., column], name)
