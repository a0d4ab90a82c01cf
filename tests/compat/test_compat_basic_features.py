import numpy as np
import pytest
import skimage.feature
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp.compat.skimage import _basic_features, multiscale_basic_features
from tests.strategies import images, layouts, noise

original = skimage.feature.multiscale_basic_features

arguments = st.fixed_dictionaries(
    {"sigma_max": st.sampled_from((2, 5.5, np.uint8(7)))},
    optional={
        "intensity": st.booleans(),
        "texture": st.booleans(),
        "sigma_min": st.sampled_from((0.1, 1, np.float32(1.3))),
        "num_sigma": st.sampled_from((1, np.uint8(3))),
        "workers": st.sampled_from((1, np.int8(3))),
    },
)


def assert_as_original(image, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(_basic_features, "unpatched")  # The original must not answer for us.
        ours = multiscale_basic_features(image, **options)
    bound = 1e-6 * float(skimage.img_as_float32(image).max())
    options.pop("workers", None)  # It changes no value, and scikit-image 0.25 names it otherwise.
    assert_allclose(ours, original(image, **options), rtol=0, atol=bound, strict=True)


@settings(max_examples=25)
@given(images(2, 30), layouts, st.integers(-3, 2), arguments)
def test_equals_the_original(image, layout, axis, options):
    if image.ndim == 3:
        image, options = np.moveaxis(image, -1, axis), options | {"channel_axis": axis}
    assert_as_original(layout(image), **options)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint32, np.float16, bool])
def test_other_dtypes(dtype):
    assert_as_original((noise((9, 9)) % 7 * 20).astype(dtype))


def test_threads_change_nothing():
    image = noise((150, 130))
    fastlbp.set_num_threads(3)
    alone = multiscale_basic_features(image, workers=1)
    assert_array_equal(multiscale_basic_features(image), alone)


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (noise((4, 5, 6)), {}),
        (noise((1, 6)), {"texture": False}),
        (noise((6, 6)), {"sigma_min": 200, "sigma_max": 200}),
        (np.diag([np.nan, *range(20)]), {"sigma_max": 1}),
    ],
)
def test_the_original_does_the_rest(image, options):
    assert_array_equal(multiscale_basic_features(image, **options), original(image, **options))


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize(
    ("image", "options"),
    [
        ([[1.0, 2], [3, 4]], {}),
        (np.ones((1, 4)), {}),
        (np.eye(4, dtype=complex), {}),
        (np.eye(4), {"channel_axis": 2}),
        (np.eye(4), {"intensity": False, "edges": False, "texture": False}),
        (np.eye(4), {"sigma_min": 0}),
    ],
)
def test_errors_are_the_originals(image, options):
    with pytest.raises(Exception, match=r".") as theirs:
        original(image, **options)
    with pytest.raises(theirs.type):
        multiscale_basic_features(image, **options)


@pytest.mark.parametrize("function", [original, multiscale_basic_features])
def test_no_workers_are_an_error(function):
    with pytest.raises(ValueError, match="workers"):
        function(np.eye(4), True, True, True, 0.5, 16, None, 0)
