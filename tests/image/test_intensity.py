import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from benchmarks.data import data_path
from fastlbp import intensity_statistics, reference
from fastlbp.reference.parts import describe_parts
from tests.strategies import images, layouts, noise

NAMES = [
    name.removeprefix("intensity_")
    for name in fastlbp.IntensityStatistics().get_feature_names_out()
]


@pytest.mark.kernels
@settings(max_examples=40)
@given(images(1, 40, (np.uint8, np.float32)), layouts, st.booleans())
def test_equals_the_twin(image, layout, masked):
    mask = (noise(image.shape[:2]) < 99) | np.eye(*image.shape[:2], dtype=bool) if masked else None
    ours = intensity_statistics(layout(image), mask=mask)
    assert_allclose(ours, reference.intensity_statistics(image, mask=mask), 1e-9, 1e-9)


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(30, 40), (5, 12, 20)])
def test_regions_of_many_sizes_equal_the_twin(shape):
    image, volume = noise(shape, np.uint16, shades=999), len(shape) == 3
    labels = (np.cumsum(np.arange(image.size) % 7 == 0) ** 0.7).astype(np.uint8).reshape(shape)
    labels.flat[-1] = 60

    def twin(crop, mask):
        if not mask.any():
            return [np.nan] * 18
        return reference.intensity_statistics(crop, mask=mask, volume=volume)

    theirs = describe_parts(twin, image, np.ones(shape, bool), labels)
    assert_allclose(intensity_statistics(image, regions=labels, volume=volume), theirs, 1e-9, 1e-9)


def test_agrees_with_scipy():
    image = np.random.default_rng(0).gamma(2, 50, (31, 47)).astype(np.float32)
    x, found = (
        image.ravel().astype(float),
        dict(zip(NAMES, intensity_statistics(image), strict=True)),
    )
    expected = {
        "variance": scipy.stats.moment(x, 2),
        "skewness": scipy.stats.skew(x),
        "kurtosis": scipy.stats.kurtosis(x),
        "interquartile_range": scipy.stats.iqr(x),
        "coefficient_of_variation": scipy.stats.variation(x),
        "percentile_90": scipy.stats.scoreatpercentile(x, 90),
        "root_mean_square": scipy.stats.pmean(x, 2),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, 1e-12)


def test_ibsis_phantom_gives_the_published_values():
    scan, mask = (data_path(f"ibsi/phantom{end}.nii.gz") for end in ("", "-mask"))
    published = [
        2.15,
        3.05,
        1.08,
        -0.355,
        1,
        1,
        1,
        4,
        6,
        3,
        5,
        1.55,
        1.11,
        1.15,
        0.812,
        0.6,
        567,
        2.77,
    ]
    assert_allclose(intensity_statistics(scan, mask=mask, volume=True), published, 5e-3)


def test_a_flat_part_has_no_skew_and_no_kurtosis():
    wanted = "variance", "skewness", "kurtosis", "mean_absolute_deviation"
    assert not intensity_statistics(np.full((7, 9), 0.1), features=wanted).any()


def test_a_stack_and_windows_give_their_crops_values():
    stack = noise((5, 9, 9))
    assert_array_equal(
        fastlbp.extract(stack, intensity_statistics), [*map(intensity_statistics, stack)]
    )
    centre = intensity_statistics(stack[0], window=5)[4, 4]
    assert_allclose(centre, intensity_statistics(stack[0, 2:7, 2:7]), 1e-6)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.eye(3), {"features": "std"}, "features must be one of 'mean'"),
        (np.eye(3), {"mask": np.zeros((3, 3))}, "the mask leaves no pixel"),
        (np.eye(3) * 1e300, {}, "too large"),
        (np.eye(3) * 1e300, {"window": 3, "features": "kurtosis"}, "too large"),
    ],
)
def test_bad_input_is_named(image, options, cause):
    with pytest.raises(ValueError, match=cause):
        intensity_statistics(image, **options)
