"""The co-occurrence drop-ins against their originals."""

import inspect

import mahotas.features
import numpy as np
import pytest
import skimage.data
import skimage.feature
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp.compat.mahotas import haralick
from fastlbp.compat.skimage import graycomatrix, graycoprops
from tests.strategies import layouts

PROPERTIES = (
    "contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation", "mean", "variance",
    "std", "entropy",
)  # fmt: skip
ORIGINALS = {
    graycomatrix: skimage.feature.graycomatrix,
    graycoprops: skimage.feature.graycoprops,
    haralick: mahotas.features.haralick,
}
SMALL = np.array([[0, 0, 1, 3], [0, 0, 1, 3]], np.uint8)


@st.composite
def level_images(draw, ndim=2):
    shape = [draw(st.integers(1, 24 if ndim == 2 else 7)) for _ in range(ndim)]
    levels = draw(st.sampled_from([5, 1, 2, 16, 100]))
    dtype = draw(st.sampled_from([np.uint8, np.int8, np.uint16, np.int32, np.int64]))
    return np.random.default_rng(draw(st.integers(0, 999))).integers(
        0, levels, shape, dtype
    ), levels


@pytest.mark.parametrize("ours", ORIGINALS)
def test_signatures(ours):
    def defaults(function):
        return [(name, p.default) for name, p in inspect.signature(function).parameters.items()]

    assert defaults(ours) == defaults(ORIGINALS[ours])


@pytest.mark.kernels
@given(
    level_images(),
    layouts,
    st.lists(st.sampled_from([1, 2, 0, 2.5, -1, 30]), min_size=1, max_size=2),
    st.lists(st.integers(-12, 12).map(lambda k: k * np.pi / 12), min_size=2, max_size=4),
    st.booleans(),
    st.booleans(),
)
def test_matrices_and_properties(image, layout, distances, angles, symmetric, normed):
    image, levels = image
    theirs = skimage.feature.graycomatrix(image, distances, angles, levels, symmetric, normed)
    ours = graycomatrix(layout(image), distances, angles, levels, symmetric, normed)
    assert_array_equal(ours, theirs, strict=True)
    for prop in PROPERTIES:
        expected = skimage.feature.graycoprops(theirs, prop)
        assert_allclose(graycoprops(layout(ours), prop), expected, 1e-10, 1e-10, strict=True)


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_photograph_at_256_levels(symmetric):
    arguments = skimage.data.camera(), [1, 5], [0, 3 * np.pi / 4], None, symmetric
    theirs = skimage.feature.graycomatrix(*arguments)
    assert_array_equal(graycomatrix(*arguments), theirs, strict=True)


@pytest.mark.kernels
@settings(max_examples=150)
@given(
    level_images() | level_images(3),
    st.lists(st.booleans(), min_size=6, max_size=6),
    st.sampled_from([1, 1, 2, 0]),
)
def test_haralick(image, switches, distance):
    switches[2] &= image[0].size > 100  # Rows of a few pairs can be constant, and correlate to NaN.
    try:
        theirs = mahotas.features.haralick(image[0], *switches, distance)
    except ValueError:
        with pytest.raises(ValueError, match=r"empty|only one of|converge"):
            haralick(image[0], *switches, distance)
        return
    ours = haralick(image[0], *switches, distance)
    # Without information, the original's 13th feature is the root of its rounding error.
    is_root = np.arange(ours.shape[-1]) % (13 + switches[2]) == 12
    assert_allclose(ours[..., ~is_root], theirs[..., ~is_root], 1e-9, 1e-9, strict=True)
    assert_allclose(ours[..., is_root], theirs[..., is_root], 1e-9, 1e-7)


@pytest.mark.parametrize("image", [skimage.data.camera(), skimage.data.camera()[::3, ::3] > 99])
def test_haralick_of_a_photograph(image):
    assert_allclose(haralick(image), mahotas.features.haralick(image), 1e-9)
    with_mask = mahotas.features.haralick(image, ignore_zeros=True)
    assert_allclose(haralick(image, ignore_zeros=True), with_mask, 1e-9)


@pytest.mark.parametrize(
    ("ours", "arguments"),
    [
        (graycomatrix, (SMALL / 2, [1], [0])),
        (graycomatrix, (SMALL.astype(np.uint16), [1], [0])),
        (graycomatrix, (SMALL.astype(np.int8) - 1, [1], [0])),
        (graycomatrix, (SMALL, [1], [0], 3)),
        (graycomatrix, (SMALL, [1], [0], 4.0)),
        (graycomatrix, (SMALL[None], [1], [0])),
        (graycomatrix, (SMALL[:0], [1], [0])),
        (graycomatrix, (SMALL, 1, [0])),
        (graycomatrix, (SMALL, [1], [])),
        (graycoprops, (np.ones((2, 2, 1)),)),
        (graycoprops, (np.ones((2, 3, 1, 1)),)),
        (graycoprops, (np.ones((2, 2, 0, 1)),)),
        (graycoprops, (np.ones((2, 2, 1, 1)), "colour")),
        (haralick, (SMALL / 2,)),
        (haralick, (SMALL[0],)),
        (haralick, (SMALL[:0],)),
        (haralick, (SMALL.astype(int) - 1,)),
        (haralick, (SMALL * 0, True)),
    ],
)
def test_errors_have_the_originals_type(ours, arguments):
    with pytest.raises((TypeError, ValueError)) as theirs:
        ORIGINALS[ours](*arguments)
    with pytest.raises(theirs.type):
        ours(*arguments)


def test_patch_reaches_them(monkeypatch):
    expected = mahotas.features.haralick(SMALL)
    monkeypatch.delattr("mahotas.features.texture.cooccurence")
    monkeypatch.delattr("skimage.feature.texture.check_nD")
    with fastlbp.compat.patch():
        assert_allclose(mahotas.features.haralick(SMALL), expected)
        matrix = skimage.feature.graycomatrix(SMALL, [1], [0], levels=4)
        assert skimage.feature.graycoprops(matrix, prop="contrast") == pytest.approx(5 / 3)
