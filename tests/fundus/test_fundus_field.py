import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from fastlbp import fundus, reference
from fastlbp.fundus.outline import BlankImageError
from tests.strategies import DTYPES, images, layouts, noise
from tests.synthetic_fundus import dice, synthetic_eye

EYE = synthetic_eye((240, 320))
FUNCTIONS = [
    fundus.field_of_view,
    fundus.standardize,
    fundus.find_optic_disc,
    fundus.segment_exudates,
]


@pytest.mark.parametrize("surround", [0, 12, 255])
@pytest.mark.parametrize("width", [150, 230, 290, 350])
def test_finds_whole_and_cut_fields_on_any_surround(width, surround):
    eye = synthetic_eye((240, 320), width=width, surround=surround)
    field = fundus.field_of_view(eye.image)
    assert dice(field, eye.field) > 0.985
    assert np.count_nonzero(field & ~eye.field) < 0.001 * field.sum()


def test_leaves_out_a_label_and_keeps_a_black_lesion():
    image = EYE.image.copy()
    image[4:16, 2:50] = 255
    image[100:140, 190:230] = 0
    assert dice(fundus.field_of_view(image), EYE.field) > 0.985


def test_a_field_that_is_no_ellipse_gets_its_hull():
    rows, cols = np.ogrid[-100:100, -100:100]
    triangle = (rows < 70) & (2 * abs(cols) < rows + 90)
    assert dice(fundus.field_of_view(triangle * np.uint8(150)), triangle) > 0.97


@pytest.mark.parametrize("image", [EYE.image[50:190, 90:230], noise((50, 70))])
def test_an_image_without_a_surround_is_all_field(image):
    assert fundus.field_of_view(image).all()
    square, mask = fundus.standardize(image, image.shape[1])
    np.testing.assert_array_equal(square[mask].reshape(image.shape), image)


@given(st.sampled_from(DTYPES), st.sampled_from([1, 16, 257]), layouts)
def test_range_dtype_and_layout_change_nothing(dtype, scale, layout):
    image = (EYE.image * float(1 if dtype is np.uint8 else scale)).astype(dtype)
    square, mask = fundus.standardize(layout(image), 64)
    np.testing.assert_array_equal(mask, fundus.standardize(EYE.image, 64)[1])
    np.testing.assert_array_equal(square, fundus.standardize(image, 64)[0], strict=True)


def test_standardize_crops_and_centres_without_distortion():
    eye = synthetic_eye((160, 300), width=200)
    square, mask = fundus.standardize(eye.image, 100)
    circle = np.hypot(*np.ogrid[-49.5:50, -49.5:50]) < 50
    circle[:10] = circle[90:] = False
    assert dice(mask, circle) > 0.99
    expected = np.pad(reference.resize(eye.image[:, 50:250], (80, 100)), [(10, 10), (0, 0), (0, 0)])
    np.testing.assert_array_equal(square, expected * mask[..., None])


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((64, 64, 3), np.uint8), "blank"),
        (np.full((64, 64), 0.5), "blank"),
        (noise((64, 64, 3)) // 128, "blank"),
        (np.full((64, 64), np.nan), "NaN"),
        (noise((15, 64)), "16 x 16"),
        (noise((5, 64, 64)), "extract"),
    ],
)
def test_a_bad_image_is_a_clear_error(function, image, message):
    with pytest.raises(ValueError, match=message):
        function(image)


@pytest.mark.parametrize("size", [15, 10**6, 64.5, "64"])
def test_a_bad_size_is_named(size):
    with pytest.raises((ValueError, TypeError), match="size"):
        fundus.standardize(EYE.image, size)


@pytest.mark.kernels
@given(images(least=16), st.integers(0, 60), st.integers(16, 90))
def test_any_image_that_is_not_blank_is_standardized(image, border, size):
    image[::2, ::2] = 255 if image.dtype.kind == "u" else 1
    image[1::2] = 0
    image = np.pad(image, [(border // 4, 0), (0, border)] + [(0, 0)] * (image.ndim - 2))
    try:
        square, mask = fundus.standardize(image, size)
    except BlankImageError:
        reject()  # Such an example does not count, and another is drawn.
    assert square.shape == (size, size, *image.shape[2:])
    assert mask.any()
    assert not square[~mask].any()
