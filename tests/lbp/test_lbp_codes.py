import hashlib
import math

import numpy as np
import pytest
import scipy.ndimage
import skimage.data
import skimage.feature
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastlbp
from benchmarks.peers import square_codes_opencv
from fastlbp import lbp_codes, reference
from fastlbp.reference.hlbp import SQUARE
from tests.strategies import DTYPES, images, layouts, noise

BORDERS = ("reflect", "edge", "constant", "valid")
# Each common circle is compiled for each dtype, so the tests keep to a few of those pairs.
CIRCLES = [(8, 1), (16, 2), (24, 3), (12, 1.7), (40, 5)]
COMPILED = [
    (points, radius, dtype)
    for points, radius in CIRCLES
    for dtype in (DTYPES if points in (8, 12, 40) else (np.uint8, np.float64))
]
each_circle = pytest.mark.parametrize(("points", "radius", "dtype"), COMPILED)


def valid_codes(image, points, radius, mapping=None):
    return lbp_codes(image, points=points, radius=radius, mapping=mapping, border="valid")


def bits_of(codes, points):
    return np.array([codes >> codes.dtype.type(point) & 1 for point in range(points)], bool)


def assert_as_reference(image, layout=np.asarray, **options):
    assert_array_equal(
        lbp_codes(layout(image), **options), reference.lbp_codes(image, **options), strict=True
    )


@pytest.mark.kernels
class TestAgainstTheReference:
    @given(images(least=3), layouts, st.sampled_from(BORDERS), st.sampled_from((None, "u2", "ri")))
    def test_the_square(self, image, layout, border, mapping):
        assert_as_reference(image, layout, border=border, mapping=mapping)

    @given(
        images(least=15, most=80, dtypes=(np.uint8, np.float64)),
        layouts,
        st.sampled_from(BORDERS),
        st.integers(1, 70),
        st.sampled_from((0.3, 0.999, 1.0001, 1.1, 2**0.5, 2.7, 5, 7)),
        st.sampled_from((None, "u2", "ri", "riu2")),
    )
    def test_any_circle(self, image, layout, border, points, radius, mapping):
        points = min(points, {None: 64, "ri": 17}.get(mapping, points))
        options = {"points": points, "radius": radius, "mapping": mapping, "border": border}
        assert_as_reference(image, layout, **options)

    @settings(max_examples=40)
    @given(
        images(least=7, most=100, dtypes=(np.uint8, np.float64)),
        st.sampled_from(BORDERS),
        st.sampled_from([(8, 1), (24, 3)]),
    )
    def test_common_circles(self, image, border, circle):
        assert_as_reference(image, points=circle[0], radius=circle[1], border=border)

    @pytest.mark.parametrize(("points", "radius"), [(24, 3), (12, 1.7)])
    @pytest.mark.parametrize("scale", [5e-324, 1e-310, 1e-40, 2.0**-60, 2.0**57, 1e40, 4e307, None])
    def test_huge_and_tiny_values(self, points, radius, scale):
        rng = np.random.default_rng(1)
        scale = scale or 10.0 ** rng.integers(-320, 308, (20, 40))
        image = rng.integers(-4, 5, (20, 40)) * scale
        assert_as_reference(image, points=points, radius=radius)

    @pytest.mark.parametrize("shape", [(420, 700), (9, 9000), (30_000, 7)])
    @pytest.mark.parametrize(("points", "radius"), [(8, None), (8, 1), (5, 2.2)])
    def test_tiles_bands_and_threads_leave_no_seam(self, shape, points, radius):
        image = noise(shape, shades=5)
        expected = reference.lbp_codes(image, points=points, radius=radius, mapping="riu2")
        for threads in 1, 2, 7:
            fastlbp.set_num_threads(threads)
            found = lbp_codes(image, points=points, radius=radius, mapping="riu2")
            assert_array_equal(found, expected)

    def test_tiles_of_a_common_circle_leave_no_seam(self):
        assert_as_reference(noise((90, 1100), np.float64), points=24, radius=3, mapping="riu2")


@each_circle
def test_each_dtype_equals_the_reference(points, radius, dtype):
    assert_as_reference(noise((30, 90), dtype, shades=7), points=points, radius=radius)


def test_an_odd_common_circle_equals_the_reference():
    assert_as_reference(noise((30, 90), shades=7), points=13, radius=3.5)


def test_the_unit_circle_on_bytes_equals_its_float_arithmetic():
    """Try every pair of sides, with the far corner on either side of a tie."""
    east, north = np.mgrid[-255:256, -255:256].reshape(2, -1)
    tie = np.floor(-(2**0.5 - 1) * (east + north)).astype(int)
    steps = np.hstack([[east, north, tie + step, 0 * tie] for step in (-1, 0, 1)])
    pixels = (steps - steps.min(axis=0))[:, np.ptp(steps, axis=0) <= 255]
    squares = np.zeros((3, pixels.shape[1], 2), np.uint8)
    squares[1, :, 1], squares[0, :, 0], squares[0, :, 1], squares[1, :, 0] = pixels
    image = squares.reshape(3, -1)
    assert_array_equal(valid_codes(image, 8, 1), valid_codes(image.astype(float), 8, 1))


def test_bit_0_is_east_and_bits_turn_counter_clockwise():
    compass = [(1, 2), (0, 2), (0, 1), (0, 0), (1, 0), (2, 0), (2, 1), (2, 2)]
    for bit, neighbour in enumerate(compass):
        image = np.zeros((3, 3), np.uint8)
        image[1, 1] = image[neighbour] = 1
        assert lbp_codes(image, border="valid").tolist() == [[1 << bit]]
        image[neighbour] = 2
        assert valid_codes(image, 8, 1).tolist() == [[1 << bit]]


def test_the_square_agrees_with_opencv():
    image = skimage.data.gravel()
    assert_array_equal(lbp_codes(image, border="valid"), square_codes_opencv(image))


@pytest.mark.parametrize("border", ["reflect", "edge", "constant"])
@pytest.mark.parametrize(("points", "radius"), [(8, None), (16, 2), (40, 5)])
def test_borders_are_numpys(border, points, radius):
    image = noise((11, 80))
    padded = np.pad(image, math.ceil(radius or 1), border)
    codes = lbp_codes(image, points=points, radius=radius, border=border)
    assert_array_equal(codes, valid_codes(padded, points, radius))


@each_circle
@pytest.mark.parametrize("value", [0.1, 1 / 3, 200])
def test_a_flat_image_is_all_ones(points, radius, dtype, value):
    codes = valid_codes(np.full((12, 70), value, dtype), points, radius)
    assert (codes == 2**points - 1).all()


@each_circle
def test_a_patch_has_the_same_codes_anywhere(points, radius, dtype):
    patch, image = noise((25, 25), dtype, shades=4), noise((150, 1100), dtype, seed=1)
    image[120:145, 537:562] = patch
    if image.dtype.kind == "f":
        image[115, 500] = 1e-30  # Its band takes the kernel for any values.
    alone = valid_codes(patch, points, radius)
    among = valid_codes(image, points, radius)[120:, 537:]
    assert_array_equal(among[: len(alone), : len(alone)], alone)


@each_circle
def test_a_sample_that_ties_with_the_centre_gives_1(points, radius, dtype):
    """Along a ramp's level line, and wherever the rises cancel, exact arithmetic gives a tie."""
    down, right = np.mgrid[-5:6, -5:6]
    for slope in 1, -1, 3, -7:
        for ramp, eighths in ((down, (0, 4)), (down + right, (1, 5)), (down - right, (3, 7))):
            bits = bits_of(
                lbp_codes((100 + slope * ramp).astype(dtype), points=points, radius=radius), points
            )
            assert all(bits[k * points // 8, 5, 5] for k in eighths if k * points % 8 == 0)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_a_tie_between_unlike_weights_gives_1(dtype):
    """At 15 degrees on a radius of 3, down times right is exactly -9/4."""
    down, right = np.mgrid[-3:4, -3:4]
    for sign in 1, -1:
        image = (100 + sign * (4 * down * right + 9)).astype(dtype)
        image[3, 3] = 100
        assert bits_of(valid_codes(image, 24, 3), 24)[[1, 5, 13, 17]].all()


@each_circle
def test_bits_agree_with_exact_bilinear_sampling(points, radius, dtype):
    steps = noise((40, 50), shades=256).astype(float) // np.geomspace(1, 128, 50).round()
    # Floats get the least contrast that they can hold, far from zero.
    image = steps if np.dtype(dtype).kind == "u" else 1000 + steps * np.spacing(dtype(1000))
    reach = math.ceil(radius)
    inner = (slice(reach, -reach),) * 2
    side = 2 * reach + 1
    contrast = scipy.ndimage.maximum_filter(steps, side) - scipy.ndimage.minimum_filter(steps, side)
    bits = bits_of(valid_codes(image.astype(dtype), points, radius), points)
    for point, angle in enumerate(np.arange(points) * 2 * np.pi / points):
        shift = radius * np.sin(angle), -radius * np.cos(angle)
        excess = (scipy.ndimage.shift(steps, shift, order=1, mode="nearest") - steps)[inner]
        is_clear = abs(excess) > contrast[inner] / 10_000
        assert is_clear.mean() > 0.8
        assert_array_equal(bits[point][is_clear], excess[is_clear] > 0)


@each_circle
def test_a_quarter_turn_only_rotates_the_bits(points, radius, dtype):
    image = noise((60, 70), dtype, shades=4)
    bits = bits_of(valid_codes(image, points, radius), points)
    turned = bits_of(valid_codes(np.rot90(image), points, radius), points)
    assert_array_equal(turned, np.roll(np.rot90(bits, axes=(1, 2)), points // 4, axis=0))
    options = {"points": points, "radius": radius, "mapping": "riu2"}
    histogram = fastlbp.lbp_histogram(image, **options)
    assert_array_equal(fastlbp.lbp_histogram(np.rot90(image), **options), histogram)


@pytest.mark.parametrize(("points", "radius"), CIRCLES)
def test_dtype_offset_and_powers_of_two_change_no_code(points, radius):
    image = noise((30, 80), shades=16)
    for same in image.astype(float), image + 1e15, image * 2.0**-1070, image * 2.0**1000:
        assert_array_equal(valid_codes(same, points, radius), valid_codes(image, points, radius))


def near_ties(points, radius):
    """Return squares, side by side, in which one point's sample is about a millionth below 0."""
    side = 2 * math.ceil(radius) + 1
    centre = side // 2, side // 2
    squares = np.arange(400 * side * side).reshape(400, side, side) ** 3 % 1009 - 504.0
    for k, square in enumerate(squares):
        cell = reference.lbp.circle_cell(k % points, points, radius)
        shifted = [
            ((down + side // 2, right + side // 2), weight) for (down, right), weight in cell
        ]
        others = [(square[pixel], weight) for pixel, weight in shifted if pixel != centre]
        sample = sum(value * weight for value, weight in others) / sum(w for _, w in others)
        square[centre] = round(sample * 2**16 + k % 97) / 2**16
    return np.hstack(squares)


STORED = {
    (8, 1): "2ab7565e0662fdab",
    (16, 2): "0b0e15866286c806",
    (24, 3): "81932f3de38727b5",
    (12, 1.7): "d5a7810beee3391c",
    (40, 5): "b8ac653b46cf14f2",
}


@pytest.mark.parametrize(("points", "radius"), CIRCLES)
def test_stored_codes_pin_the_arithmetic(points, radius):
    """People keep features for years: a change here changes their results."""
    image = near_ties(points, radius)
    options = {"points": points, "radius": radius, "border": "valid"}
    for function in lbp_codes, reference.lbp_codes:
        digest = hashlib.sha256(function(image, **options).astype("<u8").tobytes()).hexdigest()
        assert digest[:16] == STORED[points, radius]


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (16, 2), (24, 3)])
@pytest.mark.parametrize(("mapping", "method"), [(None, "default"), ("riu2", "uniform")])
@pytest.mark.filterwarnings("ignore:Applying")
def test_without_ties_the_codes_are_scikit_images(points, radius, mapping, method):
    image = np.random.default_rng(3).random((30, 40))
    theirs = skimage.feature.local_binary_pattern(image, points, radius, method)
    inner = theirs[radius:-radius, radius:-radius]
    assert_array_equal(valid_codes(image, points, radius, mapping), inner)


@pytest.mark.parametrize(
    ("points", "mapping", "dtype"),
    [
        *[(8, None, np.uint8), (9, None, np.uint16), (32, None, np.uint32)],
        *[(40, None, np.uint64), (64, None, np.uint64), (16, "u2", np.uint8)],
        *[(17, "u2", np.uint16), (300, "u2", np.uint32), (24, "ri", np.uint32)],
        *[(100, "riu2", np.uint8), (254, "riu2", np.uint8), (500, "riu2", np.uint16)],
    ],
)
def test_many_points_come_exactly_in_the_smallest_dtype(points, mapping, dtype):
    image = scipy.ndimage.zoom(noise((4, 5)), 5, order=1)
    codes = lbp_codes(image, points=points, radius=5, mapping=mapping)
    assert codes.dtype == dtype
    if mapping == "ri":  # The reference would try all 2**24 codes.
        least = reference.lbp.smallest_rotation(lbp_codes(image, points=24, radius=5), 24)
        order = np.unique(least, return_inverse=True)[1]
        assert_array_equal(np.unique(codes, return_inverse=True)[1], order)
        assert codes.max() == 699_251
    else:
        assert_as_reference(image, points=points, radius=5, mapping=mapping)


def test_labels_follow_each_classs_smallest_code():
    squares = np.ones((3, 256, 3), np.uint8)
    for bit, (down, right) in enumerate(SQUARE):
        squares[1 + down, :, 1 + right] = np.arange(256) >> bit & 1
    none, u2, ri, riu2 = (
        valid_codes(squares.reshape(3, -1), 8, None, mapping)[0, ::3].tolist()
        for mapping in (None, "u2", "ri", "riu2")
    )
    assert none == list(range(256))
    assert u2[:9] + u2[-3:] == [0, 1, 2, 3, 4, 58, 5, 6, 7, 55, 56, 57]
    assert ri[:9] + ri[-3:] == [0, 1, 1, 2, 1, 3, 2, 4, 1, 34, 34, 35]
    assert riu2[:9] + riu2[-3:] == [0, 1, 1, 2, 1, 9, 2, 3, 1, 7, 7, 8]
    assert [len(set(labels)) for labels in (u2, ri, riu2)] == [59, 36, 10]


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.uint32, np.float16])
def test_other_dtypes_convert_exactly(dtype):
    image = (noise((20, 30)) % 3).astype(dtype)
    assert_array_equal(lbp_codes(image), lbp_codes(image.astype(np.uint8)))


def test_bgr_is_read_through_a_reversed_view():
    rgb = noise((90, 120, 3))
    bgr = rgb[..., ::-1].copy()
    assert_array_equal(lbp_codes(bgr[..., ::-1]), lbp_codes(fastlbp.to_gray(rgb)))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"points": 65, "radius": 9}, ValueError, "at most 64 points.*mapping='riu2'"),
        ({"points": 25, "radius": 3, "mapping": "ri"}, ValueError, "at most 24 points"),
        ({"points": 10**9, "radius": 3, "mapping": "riu2"}, ValueError, "points must be from 1 to"),
        ({"points": 16}, ValueError, "needs a radius"),
        ({"points": 8.0}, TypeError, "points must be a whole number"),
        ({"points": [8, 16], "radius": 1}, TypeError, "points must be a whole number"),
        ({"radius": 0}, ValueError, "radius must be above 0"),
        ({"radius": np.nan}, ValueError, "radius must be above 0"),
        ({"radius": 1e9}, ValueError, "at most 1000"),
        ({"radius": True}, TypeError, "radius must be a number"),
        ({"radius": 9.5}, ValueError, r"shape \(20, 30\).*at least 21 x 21"),
        ({"mapping": "uniform"}, ValueError, "'uniform' is mapping='riu2' here.*'u2'"),
        ({"mapping": "nri_uniform"}, ValueError, "is mapping='u2' here"),
        ({"mapping": "U2"}, ValueError, "mapping must be one of"),
        ({"border": "wrap"}, ValueError, "border must be one of"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        lbp_codes(np.zeros((20, 30)), **options)


@pytest.mark.parametrize("function", [lbp_codes, fastlbp.lbp_histogram])
@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((0, 9)), ValueError, r"shape \(0, 9\).*at least 3 x 3"),
        (np.zeros((9, 2)), ValueError, r"shape \(9, 2\).*at least 3 x 3"),
        (np.zeros((5, 20, 20)), ValueError, "extract"),
        (np.pad([[np.nan]], (300, 0)), ValueError, "NaN"),
        (np.pad([[np.inf]], (0, 8)), ValueError, "infinity"),
        (np.zeros((9, 9), complex), TypeError, "real numbers"),
        (np.ma.masked_all((9, 9)), ValueError, "mask"),
    ],
)
def test_bad_images_are_named(function, image, error, message):
    with pytest.raises(error, match=message):
        function(image)
