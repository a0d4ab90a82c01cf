"""Inputs that other libraries get wrong, and the conventions and errors that the manual lists."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.measure import regionprops_table

import fastlbp
from fastlbp import glcm, glcm_features, radiomic_textures, reference
from fastlbp.compat.mahotas import haralick
from fastlbp.compat.skimage import graycomatrix
from fastlbp.features.matrices.radiomics import FAMILIES
from tests.strategies import noise

COLUMNS = [f"{family}_{name}" for family, names in FAMILIES.items() for name in names]
IMAGE = noise((12, 15))
both = pytest.mark.parametrize("function", [glcm_features, radiomic_textures])
all_three = pytest.mark.parametrize("function", [glcm, glcm_features, radiomic_textures])


def uint8(rows):
    return np.array(rows, np.uint8)


def named(image, **options):
    return dict(zip(COLUMNS, radiomic_textures(image, **options), strict=True))


def test_offsets_are_rows_and_cols_and_scikit_images_angles_run_the_other_way():
    image = uint8([[1, 2], [3, 4]])
    assert np.argwhere(glcm(image, offsets=[(-1, 1)], symmetric=False)[0]).tolist() == [[3, 2]]
    assert np.argwhere(graycomatrix(image, [1], [np.pi / 4])[..., 0, 0]).tolist() == [[1, 4]]


def test_a_diagonal_step_keeps_its_whole_length():
    image = np.add(*np.indices((6, 6), np.uint8))
    contrasts = glcm_features(image, distance=(1, 2), directions="each", features="contrast")
    assert contrasts.tolist() == [1, 0, 1, 4, 4, 0, 4, 16]


@all_three
@pytest.mark.parametrize("value_range", [None, "own", (0, 65535)])
def test_too_many_levels_are_refused(function, value_range):
    with pytest.raises(ValueError, match="4096 levels" if value_range else "value_range"):
        function(np.array([[0, 65535]], np.uint16), bin_width=1, value_range=value_range)


def test_zeros_are_pixels():
    image = np.array([[0, 200], [0, 200]], np.uint16)
    options = {"value_range": (0, 200), "bin_width": 1, "directions": "each"}
    assert glcm_features(image, features="contrast", **options)[0] == 40_000


def test_the_mean_is_over_the_directions_that_have_pairs():
    each = glcm_features(uint8([[1, 2, 3]]), directions="each").reshape(4, 25)
    assert np.isnan(each[1:]).all()
    assert_array_equal(glcm_features(uint8([[1, 2, 3]])), each[0])
    assert_array_equal(glcm_features(uint8([[1], [2], [3]])), each[0])


@both
def test_one_pixel_is_nan_as_a_part_and_an_error_as_a_whole(function):
    labels = np.zeros(IMAGE.shape, int)
    labels[0, 0], labels[4:, 4:] = 1, 3
    rows = function(IMAGE, regions=labels)
    assert np.isnan(rows[:2]).all()
    assert_array_equal(rows[2], function(IMAGE[4:, 4:]))
    for image, mask in (IMAGE[:1, :1], None), (IMAGE, labels == 1), (IMAGE, labels == 2):
        with pytest.raises(ValueError, match="pair of pixels"):
            function(image, mask=mask)
    with pytest.raises(ValueError, match="pair of pixels"):
        fastlbp.extract(IMAGE.reshape(-1, 1, 1, 1)[:5], function.__name__)


@pytest.mark.parametrize(
    "options", [{}, {"value_range": "own"}, {"value_range": "own", "bin_width": 3}]
)
@pytest.mark.parametrize("shape", [(4, 4), (7, 50), (300, 300)])
def test_one_level_has_finite_features(shape, options):
    found = named(np.full(shape, 7, np.uint8), **options)
    assert np.isfinite(list(found.values())).all()
    assert found["glcm_joint_average"] == (1 if options else 8)
    assert found["ngtdm_coarseness"] == 1e6
    for name in "correlation", "joint_maximum", "angular_second_moment", "inverse_difference":
        assert found[f"glcm_{name}"] == 1
    for name in COLUMNS:
        is_spread = any(word in name for word in ("entropy", "variance", "cluster", "information"))
        if (name.startswith("glcm") and is_spread) or name in COLUMNS[74:78]:
            assert found[name] == 0, name


def test_difference_variance_is_that_of_the_differences_but_not_in_mahotas():
    image = uint8([[0, 0, 1, 3]] * 2)
    ours = glcm_features(image, directions="each", features="difference_variance")
    assert ours[0] == pytest.approx(2 / 3)
    assert haralick(image)[0, 9] == pytest.approx(np.var([1 / 3, 1 / 3, 1 / 3, 0]))


@all_three
@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (IMAGE / 255, {}, r'float64.*value_range=\(low, high\).*value_range="own"'),
        (IMAGE.astype(np.int16), {"bins": 8}, "int16 pixels need value_range"),
        (IMAGE / 255, {"value_range": (0, 1), "bin_width": 25}, "bin_width=25 leaves one level"),
        (IMAGE / 255, {"value_range": "own", "bin_width": 25}, "bin_width=25 leaves one level"),
        (IMAGE, {"bin_width": 256}, "leaves one level"),
        (IMAGE, {"bins": 1}, "bins must be from 2 to 4096"),
        (IMAGE, {"bins": 8, "bin_width": 8}, "not both"),
        (IMAGE, {"bin_width": 1e-320}, "4096 levels"),
        (IMAGE, {"value_range": (3, 3)}, "low below high"),
        (IMAGE, {"value_range": (0, np.inf)}, "finite"),
        (IMAGE, {"value_range": (-1e308, 1e308)}, "too wide"),
        (IMAGE, {"value_range": "auto"}, "value_range must be"),
        (np.where(IMAGE > 9, IMAGE, np.nan), {"value_range": "own"}, "NaN"),
        (IMAGE, {"mask": IMAGE * 0, "value_range": "own"}, "mask leaves no pair"),
    ],
)
def test_bad_levels_are_refused_with_their_cause(function, image, options, cause):
    with pytest.raises(ValueError, match=cause):
        function(image, **options)


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (glcm, {"offsets": (0, 1)}, r"sequence of \(rows, cols\)"),
        (glcm, {"offsets": [(0, 0.5)]}, "whole number"),
        (glcm, {"offsets": [(0, 1)] * 40, "bins": 4096}, "fewer offsets or levels"),
        (glcm_features, {"distance": 0}, "distance"),
        (glcm_features, {"distance": (2, 2)}, "twice"),
        (glcm_features, {"distance": 15}, "15 apart"),
        (glcm_features, {"distance": 3, "window": 3}, "window=3 is too small"),
        (glcm_features, {"features": "energy"}, "angular_second_moment"),
        (glcm_features, {"features": {"contrast"}}, "sequence"),
        (glcm_features, {"slices": "mean"}, "volume=True"),
        (glcm_features, {"volume": True}, "volume"),
        (radiomic_textures, {"directions": "each"}, "directions"),
        (radiomic_textures, {"families": ()}, "at least one"),
    ],
)
def test_bad_options_are_refused_with_their_cause(function, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        function(IMAGE, **options)


def test_a_narrow_part_is_one_level_but_a_narrow_image_is_an_error():
    image = np.hstack([IMAGE / 255, IMAGE])
    options = {"value_range": "own", "bin_width": 25}
    assert glcm_features(image, grid=(1, 2), features="contrast", **options)[0, 0] == 0
    with pytest.raises(ValueError, match="one level"):
        glcm_features(image / 255, grid=(1, 2), **options)
    with pytest.raises(ValueError, match="one level"):
        fastlbp.extract(np.stack([image, image / 255]), "glcm_features", **options)


def test_a_dark_pixel_added_to_the_mask_moves_no_other_level():
    image, mask = IMAGE + 100.5, np.ones(IMAGE.shape, bool)
    image[0, 0], mask[0, 0] = -500, False
    options = {"value_range": (0, 400), "bin_width": 25}
    added = glcm(image, **options) - glcm(image, mask=mask, **options)
    assert added[:, 0].sum() == 3
    assert not added[:, 1:, 1:].any()


def test_values_on_an_edge_and_past_the_ends():
    image = np.array([[-5, 0, 0.25, 0.5 - 1e-16, 0.5, 1, 9]])
    counts = glcm(image, offsets=[(0, 0)], symmetric=False, bins=4, value_range=(0, 1))
    assert np.diag(counts[0]).tolist() == [2, 2, 1, 2]
    assert glcm(image, bin_width=0.25, value_range=(0, 1)).shape == (4, 5, 5)


@pytest.mark.parametrize("volume", [False, True])
def test_zones_join_across_corners(volume):
    image = uint8([[1, 2], [2, 1]])
    found = named(image[None] if volume else image, volume=volume)
    assert (found["glszm_zone_percentage"], found["glszm_large_zone_emphasis"]) == (0.5, 4)


@both
def test_each_window_is_its_own_crop(function):
    ramp = np.arange(81, dtype=np.uint8).reshape(9, 9)
    found = function(ramp, window=5)
    assert found.shape[:2] == (9, 9)
    for y, x in np.ndindex(9, 9):
        crop = ramp[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        assert_allclose(found[y, x], function(crop), 1e-6, 1e-9)


def test_only_3d_neighbours_see_a_change_between_slices():
    volume = np.arange(3, dtype=np.uint8).repeat(16).reshape(3, 4, 4)
    for slices, contrast in (None, 9 / 13), ("mean", 0), ("merge", 0):
        found = glcm_features(volume, volume=True, slices=slices, features="contrast")
        assert found == pytest.approx(contrast)


@pytest.mark.parametrize("slices", [None, "mean", "merge"])
def test_empty_slices_are_passed_over(slices):
    volume, mask = noise((20, 8, 8), np.float32), np.zeros((20, 8, 8), bool)
    mask[3, 1:6, 2:7], mask[5, 2:5, 2:5], mask[6, 3, 3] = True, True, True
    options = {"volume": True, "slices": slices, "value_range": "own", "bins": 4, "mask": mask}
    with warnings.catch_warnings(action="error"):
        ours = radiomic_textures(np.where(mask, volume, np.nan), **options)
    assert_allclose(ours, reference.radiomic_textures(volume, **options), atol=1e-7)


def test_region_table_equals_regionprops_with_an_extra_property():
    labels = np.where(np.arange(15) < 6, 4, 700) * (IMAGE > 20)

    def texture(mask, pixels):
        try:
            return glcm_features(pixels, mask=mask, bins=256, value_range=(0, 256))
        except ValueError:  # regionprops first tries the function on a mask of one pixel.
            return np.full(25, np.nan)

    theirs = regionprops_table(labels, IMAGE, properties=["label"], extra_properties=[texture])
    ours = fastlbp.region_table(IMAGE, labels, "glcm_features")
    assert list(ours)[2:] == COLUMNS[:25]
    assert_array_equal(list(ours.values())[2:], list(theirs.values())[1:])


@all_three
@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (IMAGE / 255, {"value_range": (0, 255)}, "one level for the image's values, from 0"),
        (IMAGE / 255, {"value_range": (0, 4095), "bins": 256}, "one level"),
        (IMAGE + 1024.0, {"value_range": (-200, 300)}, "holds none of the image's values"),
    ],
)
def test_a_range_in_other_units_is_refused(function, image, options, cause):
    with pytest.raises(ValueError, match=cause):
        function(image, **options)
    if function is not glcm:
        for where in {"cell": 4}, {"window": 3}:
            with pytest.raises(ValueError, match=cause):
                fastlbp.extract(np.stack([image] * 2), function, **options, **where)


@pytest.mark.parametrize("value_range", [(-200, 300), "own", "rounded"])
def test_any_other_image_within_one_bin_is_flat(value_range):
    options = {"value_range": value_range, "bin_width": 25, "features": "contrast"}
    assert glcm_features(IMAGE % 9 + 30.0, **options) == 0
    assert glcm_features(np.full((5, 5), -1000), **options) == 0


@both
@pytest.mark.parametrize("where", [{}, {"cell": 5}, {"window": 3}], ids=str)
def test_pixels_beyond_the_range_can_leave_the_mask(function, where):
    options = {"value_range": (40, 200), "bins": 6, **where}
    within = (IMAGE >= 40) & (IMAGE <= 200)
    expected = function(IMAGE, mask=within, **options)
    assert_array_equal(function(IMAGE, outside="exclude", **options), expected)
    assert_array_equal(
        fastlbp.extract(IMAGE[None], function, outside="exclude", **options)[0], expected.ravel()
    )
    with pytest.raises(ValueError, match="NaN"):
        function(np.where(within, IMAGE, np.nan), outside="exclude", **options)
    with pytest.raises(ValueError, match=r"needs value_range=\(low, high\)"):
        function(IMAGE, outside="exclude", value_range="own")


def test_a_window_too_large_to_slide_is_refused_with_the_limit():
    image = noise((120, 120), np.uint16, shades=4096)
    options = {"value_range": (0, 65535), "bins": 4096, "window": 111}
    with pytest.raises(ValueError, match=r"at most 12,2\d\d pairs at 4096 levels.*step=13"):
        glcm_features(image, **options)
    sliding = glcm_features(image, features="contrast", **options)[::60, ::60]
    assert_allclose(glcm_features(image, step=60, **options)[..., 11:12], sliding, 1e-6)
