import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlbp
from fastlbp.fundus.descriptor import DISC_FEATURES, measure_retina
from fastlbp.reference.fundus import pyramid as reference
from tests.pyramid.test_pyramid import smooth
from tests.strategies import images, noise
from tests.synthetic_fundus import synthetic_eye


def circle(size, radius=0.5):
    rows, cols = np.ogrid[:size, :size]
    return np.hypot(rows - (size - 1) / 2, cols - (size - 1) / 2) < radius * size


def describe_fundus(image, mask, disc, spots=True):
    return measure_retina(image, mask, disc, spots=spots).features()


def assert_equals_the_reference(image, mask, disc):
    ours, expected = (
        describe_fundus(image, mask, disc),
        reference.describe_fundus(image, mask, disc),
    )
    # Sums are float32, and a square root magnifies the rounding of one near zero.
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.kernels
@settings(max_examples=12)
@given(
    st.sampled_from([64, 96, 160]).flatmap(lambda size: images(size, size, dtypes=[np.uint8])),
    st.sampled_from([0.02, 0.2, 0.5, 1]),
    st.tuples(st.floats(0, 1), st.floats(0, 1)),
)
def test_fundus_features_equal_the_reference(image, radius, place):
    size = len(image)
    assert_equals_the_reference(image, circle(size, radius), np.multiply(place, size - 1))


@pytest.mark.kernels
def test_all_four_levels_equal_the_reference_on_any_threads():
    image, mask = fastlbp.fundus.standardize(skimage.data.retina(), 256)
    assert_equals_the_reference(image, mask, (118.5, 40.5))
    image, mask = smooth((512, 512, 3)), circle(512)
    fastlbp.set_num_threads(1)
    expected = describe_fundus(image, mask, (250, 490))
    fastlbp.set_num_threads(7)
    np.testing.assert_array_equal(describe_fundus(image, mask, (250, 490)), expected)


def test_stored_fundus_values():
    features = describe_fundus(smooth((512, 512, 3), seed=5), circle(512), (241.5, 101.5), False)
    assert features.shape == (16_574,)
    levels, disc = np.split(features.astype(float), [-DISC_FEATURES])
    sums = [
        *levels.reshape(4, 8, -1).sum(axis=(0, 2)),
        disc.sum(),
        levels @ np.arange(15_872) / 1e4,
    ]
    stored = [
        341.873,
        361.457,
        314.723,
        329.818,
        313.788,
        357.623,
        604.402,
        165.746,
        31.9,
        2180.392,
    ]
    np.testing.assert_allclose(sums, stored, atol=2e-3)


def test_left_and_right_eyes_get_the_same_features():
    image, mask = fastlbp.fundus.standardize(skimage.data.retina(), 256)
    left = describe_fundus(image, mask, (118.5, 40.5))
    right = describe_fundus(image[:, ::-1], mask[:, ::-1], (118.5, 255 - 40.5))
    np.testing.assert_allclose(left, right, atol=1e-4)


@pytest.mark.parametrize("sign", [{"hemorrhages": 4}, {"cup": 0.8}])
def test_the_fundus_recipe_learns_lesions_and_cups(sign):
    labels = np.arange(32) % 2
    eyes = [
        synthetic_eye((192, 192), seed=seed, **(sign if label else {})).image
        for seed, label in enumerate(labels)
    ]
    model = fastlbp.recipe("fundus", size=192).fit(eyes[:20], labels[:20])
    assert model.score(eyes[20:], labels[20:]) >= 11 / 12


def test_the_texture_recipe_survives_a_turn_a_zoom_and_dimmer_light():
    pictures = [make() for make in (skimage.data.brick, skimage.data.grass, skimage.data.gravel)]
    known = [each[:128, col : col + 128] for each in pictures for col in range(0, 384, 64)]
    model = fastlbp.recipe("texture", size=128).fit(known, np.repeat([0, 1, 2], 6))
    others = [np.rot90(each[300:410, 100:270]) * (0.9 / 255) for each in pictures]
    assert model.predict(others).tolist() == [0, 1, 2]


def test_the_texture_recipe_tells_colours_apart():
    tints = np.tile([(1, 0.8, 0.7), (0.8, 1, 0.7)], (6, 1))
    patches = [noise((64, 64, 1), float, seed=seed) * tint for seed, tint in enumerate(tints)]
    model = fastlbp.recipe("texture", size=64).fit(patches[:8], [0, 1] * 4)
    assert model.predict(patches[8:]).tolist() == [0, 1] * 2


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2, 3)])
def test_the_texture_recipe_takes_any_proportions(shape):
    row = fastlbp.recipe("texture", size=64)[0].transform([noise(shape)])["features"]
    assert row.shape == (1, 1494)
    assert np.isfinite(row).all()


@pytest.mark.parametrize("name", ["fundus", "texture"])
@pytest.mark.parametrize(("size", "cause"), [(100, "multiple of 32"), (32, "from 64 to 1024")])
def test_a_bad_size_is_refused(name, size, cause):
    with pytest.raises(ValueError, match=cause):
        fastlbp.recipe(name, size=size).fit([noise((64, 64, 3))] * 2, [0, 1])
