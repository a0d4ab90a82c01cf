"""Moments pooled over windows and regions: of colours, Gabor magnitudes and intensities."""

import numpy as np
import pytest
import scipy.ndimage
import skimage.filters
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp import reference
from fastlbp.reference.gabor import pooled_gabor_energies
from fastlbp.reference.parts import describe_parts
from tests.strategies import images, noise

MOMENTS = ("mean", "variance", "skewness", "kurtosis", "energy", "root_mean_square")

windows = st.fixed_dictionaries(
    {"window": st.sampled_from([1, 3, 7, (1, 5), (9, 3), 99]), "step": st.sampled_from([1, 2, 5])}
)


def mask_for(shape, masked):
    inside = noise(shape, seed=3) < (150 if masked else 256)
    inside.flat[0] = True
    return inside, {"mask": inside} if masked else {}


def or_nan(twin, length, **options):
    return lambda crop, mask: twin(crop, mask=mask, **options) if mask.any() else [np.nan] * length


@pytest.mark.kernels
@settings(max_examples=30)
@given(images(1, 16), windows, st.booleans())
def test_colours_in_windows(image, where, masked):
    inside, mask = mask_for(image.shape[:2], masked)
    theirs = describe_parts(or_nan(reference.color_moments, 6), image, inside, **where)
    assert_allclose(fastlbp.color_moments(image, **where, **mask), theirs, 1e-6, 1e-12)


@pytest.mark.kernels
@settings(max_examples=20)
@given(st.sampled_from([(9, 11), (4, 5, 7)]), st.sampled_from([1, 3, 5]), st.booleans())
def test_intensities_in_windows(shape, window, masked):
    image, (inside, mask) = noise(shape, np.uint16, shades=4), mask_for(shape, masked)
    options = {"features": MOMENTS, "volume": len(shape) == 3}
    twin = or_nan(reference.intensity_statistics, 6, **options)
    theirs = describe_parts(twin, image, inside, window=window, step=2)
    ours = fastlbp.intensity_statistics(image, window=window, step=2, **options, **mask)
    assert_allclose(ours, theirs, 1e-6, 1e-9)


@pytest.mark.kernels
@settings(max_examples=20)
@given(images(2, 24, [np.uint8]), windows | st.just({}), st.booleans(), st.integers(1, 5))
def test_gabor_energies_pool_the_whole_images_responses(image, where, masked, orientations):
    where = where or {"regions": np.maximum(noise(image.shape[:2], shades=4) // 50, 1)}
    options = {"frequencies": (0.3, 0.5), "orientations": orientations}
    options |= where | mask_for(image.shape[:2], masked)[1]
    theirs = pooled_gabor_energies(image, **options)
    assert_allclose(fastlbp.gabor_energies(image, **options), theirs, 1e-6, 1e-9)


def test_gabor_windows_equal_box_sums_of_scikit_images_filter():
    image = noise((290, 280)).astype(float)
    magnitudes = np.hypot(*skimage.filters.gabor(image, 0.4))
    means = scipy.ndimage.uniform_filter(magnitudes, 9)
    found = fastlbp.gabor_energies(image, frequencies=0.4, orientations=1, window=9)
    assert_allclose(found[4:-4, 4:-4, 0], means[4:-4, 4:-4], 1e-6)


def test_every_nucleus_gets_its_gabor_energies_and_nan_around_them_is_the_mean():
    labels = np.kron(np.arange(1, 10).reshape(3, 3), np.hypot(*np.ogrid[-12:13, -12:13]) < 9)
    image = noise(labels.shape).astype(float)
    image[0, :] = np.nan
    found = fastlbp.gabor_energies(image, regions=labels)
    assert np.isfinite(found).all()
    assert_allclose(found, pooled_gabor_energies(image, regions=labels), 1e-9)
    image[12, 12] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fastlbp.gabor_energies(image, regions=labels)


def test_a_small_spread_far_from_zero_beside_an_outlier_keeps_its_digits():
    image = noise((40, 300)).astype(float) / 256
    far = image + 2.0**40
    far[:, 0] = 1e17
    shape = {"features": ("variance", "skewness", "kurtosis"), "window": 7}
    expected = fastlbp.intensity_statistics(image, **shape)
    assert_array_equal(fastlbp.intensity_statistics(far, **shape)[:, 4:], expected[:, 4:])
    assert not fastlbp.color_moments(np.full((20, 20), 0.1), window=7)[..., 3:].any()
