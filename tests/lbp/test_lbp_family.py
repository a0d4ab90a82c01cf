"""LTP, CLBP, LPQ and LBP-TOP: the twins, values worked out by hand, and other definitions."""

import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, signal

import fastlbp
from benchmarks.data import data_path
from benchmarks.descriptor_accuracy import accuracies
from fastlbp import clbp_histogram, lbp_histogram, lbp_top, lpq_histogram, ltp_histogram, reference
from tests.strategies import images, layouts, noise

SQUARES = [{}, {"mapping": "u2"}, {"mapping": "riu2"}]
CIRCLES = [
    {"radius": 1, "mapping": "ri"},
    {"points": (8, 16), "radius": (1, 2), "mapping": "riu2"},
]
patterns = st.sampled_from(SQUARES + CIRCLES)
places = st.sampled_from([{}, {}, {"cell": 4}, {"grid": (2, 3)}, {"window": 5, "step": 3}])


def holed(image, shape):
    """Return a mask with a few holes, and the image with NaN in them if it can hold that."""
    mask = noise(shape, shades=50, seed=1) > 0
    mask[(slice(7),) * len(shape)] = True
    if image.dtype.kind == "f":
        image = image.copy()
        image[~mask] = np.nan
    return image, mask


def assert_as_twin(name, image, layout, is_masked, **options):
    spoilt, mask = holed(image, image.shape[:2]) if is_masked else (image, None)
    ours = getattr(fastlbp, name)(layout(spoilt), mask=mask, **options)
    assert_allclose(ours, getattr(reference, name)(image, mask=mask, **options), rtol=1e-6)


@pytest.mark.kernels
@settings(max_examples=40)
@given(
    images(7, 45), layouts, st.booleans(), patterns, places, st.sampled_from((0, 0.02, 1 / 3, 2))
)
def test_ltp_equals_the_twin(image, layout, is_masked, pattern, place, share):
    threshold = share * (np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1)
    assert_as_twin(
        "ltp_histogram", image, layout, is_masked, threshold=threshold, **pattern, **place
    )


@pytest.mark.kernels
@settings(max_examples=40)
@given(images(7, 45), layouts, st.booleans(), patterns, places)
def test_clbp_equals_the_twin(image, layout, is_masked, pattern, place):
    assert_as_twin("clbp_histogram", image, layout, is_masked, **pattern, **place)


@pytest.mark.kernels
@settings(max_examples=40)
@given(images(7, 45), layouts, st.booleans(), st.sampled_from((3, 5, 7)), st.booleans(), places)
def test_lpq_equals_the_twin(image, layout, is_masked, size, decorrelate, place):
    options = {"size": size, "decorrelate": decorrelate, **place}
    assert_as_twin("lpq_histogram", image, layout, is_masked, **options)


@pytest.mark.kernels
@settings(max_examples=25)
@given(
    st.tuples(st.integers(5, 20), st.integers(5, 12), st.integers(5, 14)),
    st.sampled_from((np.uint8, np.float32)),
    st.sampled_from((2, 256)),
    layouts,
    st.booleans(),
    st.sampled_from([*SQUARES, {"points": 16, "radius": 2, "mapping": "u2"}]),
)
def test_top_equals_the_twin(shape, dtype, shades, layout, is_masked, pattern):
    volume = noise(shape, dtype, shades=shades)
    spoilt, mask = holed(volume, shape) if is_masked else (volume, None)
    ours = lbp_top(layout(spoilt), mask=mask, **pattern)
    assert_array_equal(ours, reference.lbp_top(volume, mask=mask, **pattern))


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["ltp_histogram", "clbp_histogram", "lpq_histogram"])
def test_tiles_threads_and_dtypes_change_nothing(name):
    image, function = skimage.data.brick()[:200], getattr(fastlbp, name)
    options = {"threshold": 5} if name == "ltp_histogram" else {}
    expected = getattr(reference, name)(image)
    for threads, dtype in (1, np.uint8), (3, np.uint8), (3, np.int16), (2, np.float64):
        fastlbp.set_num_threads(threads)
        assert_array_equal(function(image.astype(dtype), **options), expected)


def test_ltp_counts_a_difference_of_exactly_the_threshold():
    image = np.array([[250, 245, 250], [254, 250, 255], [246, 250, 250]], np.uint8)
    assert ltp_histogram(image).reshape(2, 256).argmax(axis=1).tolist() == [1, 4]
    assert ltp_histogram(image, threshold=3.5).reshape(2, 256).argmax(axis=1).tolist() == [17, 36]


def test_ltp_with_no_threshold_is_lbp_and_its_negative():
    image, circle = noise((40, 40), shades=3), {"points": 16, "radius": 2, "mapping": "u2"}
    expected = [lbp_histogram(each, **circle) for each in (image, 255 - image)]
    assert_array_equal(ltp_histogram(image, threshold=0, **circle), np.concatenate(expected))


def test_an_interpolated_neighbour_ties_with_the_threshold():
    image = np.full((5, 5), 108, np.uint8)
    image[2, 2] = 103
    assert ltp_histogram(image, points=16, radius=2, mapping="riu2")[16] == 1


def test_clbp_by_hand():
    # The centres are 9 and 1, and the magnitudes' mean is 4.5.
    image = np.array([[5, 5, 5, 5], [5, 9, 1, 5], [5, 5, 5, 5]], np.uint8)
    joint = clbp_histogram(image, mapping=None, normalize=False).reshape(256, 256, 2)
    assert np.argwhere(joint).tolist() == [[0, 1, 1], [255, 16, 0]]


@pytest.mark.parametrize("value", [0.0, 0.1, -1e9 / 7])
@pytest.mark.parametrize("radius", [None, 1])
def test_a_flat_image_sets_every_bit(value, radius):
    image = np.full((90, 70), value)
    assert clbp_histogram(image, radius=radius).reshape(10, 10, 2)[8, 8, 1] == 1
    assert lpq_histogram(image, size=5)[255] == 1


def test_each_clbp_region_and_each_image_has_its_own_means():
    stack = noise((3, 12, 20)) // np.array([1, 9, 40], np.uint8)[:, None, None]
    expected = [reference.clbp_histogram(image) for image in stack]
    regions = np.arange(1, 4).repeat(12 * 20).reshape(-1, 20)
    assert_array_equal(clbp_histogram(stack.reshape(-1, 20), regions=regions), expected)
    assert_array_equal(reference.clbp_histogram(stack.reshape(-1, 20), regions=regions), expected)
    assert_array_equal(fastlbp.extract(stack, "clbp_histogram"), expected)


def authors_lpq(image, size, decorrelate):
    """The paper's steps, with the authors' way to part equal variances."""
    wave, ones = np.exp(-2j * np.pi * (np.arange(size) - size // 2) / size), np.ones(size)
    pairs = (ones, wave), (wave, ones), (wave, wave), (wave, wave.conj())
    filters = np.array([part(np.outer(*pair)) for pair in pairs for part in (np.real, np.imag)])
    responses = np.array([signal.convolve2d(image, each, "valid").ravel() for each in filters])
    if decorrelate:
        places, rows = np.indices((size, size)).reshape(2, -1).T, filters.reshape(8, -1)
        correlations = 0.9 ** np.linalg.norm(places[:, None] - places, axis=2)
        rows = rows * (1 + 1e-6 * np.arange(8)[::-1, None])
        responses = np.linalg.svd(rows @ correlations @ rows.T)[2] @ responses
    return np.bincount(2 ** np.arange(8) @ (responses > 0), minlength=256) / responses.shape[1]


@pytest.mark.parametrize("size", [3, 5, 9])
def test_lpq_is_the_papers_up_to_the_order_of_its_bins(size):
    image = np.random.default_rng(0).random((50, 60))
    plain = lpq_histogram(image, size=size, decorrelate=False)
    assert_array_equal(plain, authors_lpq(image, size, False))
    assert_array_equal(
        sorted(lpq_histogram(image, size=size)), sorted(authors_lpq(image, size, True))
    )


def test_lpq_keeps_the_bins_that_stored_features_depend_on():
    assert lpq_histogram(skimage.data.brick()[:64, :64]).argsort()[-3:].tolist() == [162, 119, 93]


def test_lpq_bears_blur_better_than_lbp():
    sharp = skimage.data.grass()[:200, :200].astype(float)
    both = sharp, ndimage.gaussian_filter(sharp, 1)
    lpq = fastlbp.histogram_distances([lpq_histogram(each, size=7) for each in both])
    lbp = fastlbp.histogram_distances([lbp_histogram(each) for each in both])
    assert lpq[0, 1] < lbp[0, 1] / 5


def test_top_planes_and_their_order():
    volume = np.zeros((3, 3, 3), np.uint8)
    volume[1, 1, 1] = 5
    volume[1, 1, 2] = volume[0, 1, 1] = 9  # in the next column, and in the slice before
    assert lbp_top(volume).reshape(3, 256).argmax(axis=1).tolist() == [1, 1 + 4, 4]


def test_top_needs_three_squares_and_not_the_cube():
    volume, mask = noise((3, 3, 3)), np.ones((3, 3, 3), bool)
    mask[::2, ::2, ::2] = False
    assert_array_equal(lbp_top(volume, mask=mask), lbp_top(volume))
    mask[0, 0, 1] = False
    with pytest.raises(ValueError, match="mask leaves no code"):
        lbp_top(volume, mask=mask)


@pytest.mark.kernels
def test_top_across_tiles():
    for shape in (40, 5, 6), (3, 140, 5), (4, 3, 300):
        assert_array_equal(lbp_top(noise(shape)), reference.lbp_top(noise(shape)))


@pytest.mark.parametrize(
    ("function", "image", "options", "message"),
    [
        (ltp_histogram, np.ones((5, 5)), {}, "float64 pixels need threshold="),
        (ltp_histogram, np.ones((5, 5), np.uint16), {}, "uint16 pixels need threshold="),
        (ltp_histogram, np.ones((5, 5)), {"threshold": -1}, "at least 0"),
        (ltp_histogram, np.ones((5, 5)), {"threshold": np.nan}, "finite"),
        (ltp_histogram, np.ones((5, 5)), {"threshold": "5"}, "must be a number"),
        (clbp_histogram, np.ones((5, 5)), {"points": 16, "radius": 2, "mapping": None}, "riu2"),
        (clbp_histogram, np.full((5, 5), 1e308), {}, "too large"),
        (lpq_histogram, np.ones((5, 5)), {"size": 4}, "odd"),
        (lpq_histogram, np.ones((5, 5)), {"size": 7}, "7 x 7"),
        (lpq_histogram, np.ones((5, 5)), {"decorrelate": "no"}, "True or False"),
        (lbp_top, np.ones((5, 5)), {}, "volume"),
        (lbp_top, np.ones((2, 5, 5)), {}, "too small"),
        (lbp_top, np.ones((5, 5, 5)), {"radius": (1, 1, 2)}, "one radius"),
    ],
)
def test_bad_options(function, image, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        function(image, **options)


def test_clbp_tells_the_materials_of_kth_tips_apart():
    dataset = fastlbp.load_dataset(data_path("kth-tips"))
    nearest, _ = accuracies(fastlbp.extract(dataset.paths, clbp_histogram), dataset.labels, True)
    assert nearest >= 0.94


@pytest.mark.parametrize("function", [fastlbp.lpq_histogram, fastlbp.clbp_histogram])
def test_pixels_too_large_to_add_up_are_refused(function):
    with pytest.raises(ValueError, match="too large to add up"):
        function(noise((9, 9), np.float64) * 1e308)


def test_lpq_and_lbp_top_give_counts_as_their_relatives_do():
    volume = noise((5, 9, 11))
    counts = fastlbp.lpq_histogram(volume[0], normalize=False)
    assert_array_equal(counts / 63, fastlbp.lpq_histogram(volume[0]))
    counts = fastlbp.lbp_top(volume, normalize=False, volume=True)
    assert (counts.dtype, counts.sum()) == (np.int64, 3 * 189)
    assert_array_equal(counts / 189, fastlbp.lbp_top(volume))
