"""What every one-image function refuses, and the odd inputs that it takes."""

import functools

import numpy as np
import pytest
from PIL import Image

import fastlbp
from fastlbp.features.descriptors import all_descriptors
from tests.strategies import noise

DESCRIPTORS = {n: each for n, each in all_descriptors().items() if 2 in each.measure.dimensions}


def for_any_dtype(declared):
    """Give the options that only uint8 can do without."""
    needed = {"value_range": "own", "threshold": 5}
    options = {name: needed[name] for name in needed.keys() & declared.options.keys()}
    return functools.partial(declared.function, **options)


FUNCTIONS = {
    "to_gray": fastlbp.to_gray,
    "max_pool": functools.partial(fastlbp.max_pool, size=3),
    "lbp_codes": fastlbp.lbp_codes,
    **{name: for_any_dtype(each) for name, each in DESCRIPTORS.items()},
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
every_masked = pytest.mark.parametrize(
    "function", [for_any_dtype(each) for each in DESCRIPTORS.values() if each.takes_parts]
)
RGB = noise((128, 130, 3))


def spoiled(value, dtype):
    image = RGB.astype(dtype)
    image[-1, -1, 1] = value
    return image


BAD_IMAGES = {
    "empty crop": (RGB[5:5], ValueError, r"\(0, 130, 3\).*at least"),
    "one axis": (np.zeros(500), ValueError, r"\(500,\)"),
    "nothing": (None, TypeError, "real numbers"),
    "grey stack": (np.zeros((5, 128, 128)), ValueError, "extract"),
    "colour stack": (RGB[None], ValueError, "extract"),
    "infrared": (np.dstack([RGB, RGB[..., 0]]), ValueError, "fourth channel"),
    "complex": (RGB * 1j, TypeError, "complex"),
    "all missing": (np.ma.masked_less(RGB, 256), ValueError, "mask"),
    "bands first": (np.moveaxis(RGB, -1, 0), ValueError, "channel_axis="),
    "NaN": (spoiled(np.nan, np.float32), ValueError, "NaN"),
    "infinity": (spoiled(-np.inf, np.float64), ValueError, "infinity"),
    "inexact": (spoiled(2**53 + 1, np.int64), ValueError, "exactly"),
    "missing file": ("no such file.png", FileNotFoundError, "no such file.png"),
}


@every_function
@pytest.mark.parametrize("case", BAD_IMAGES)
def test_a_bad_image_is_refused_with_its_cause(function, case):
    image, error, cause = BAD_IMAGES[case]
    with pytest.raises(error, match=cause):
        function(image)


@every_masked
@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.ones((128, 129), bool), r"mask has shape \(128, 129\)"),
        (np.zeros((128, 130), bool), "mask"),
        (np.full((128, 130), np.nan), "NaN"),
    ],
)
def test_a_bad_mask_is_refused_with_its_cause(function, mask, cause):
    with pytest.raises(ValueError, match=cause):
        function(RGB, mask=mask)


@every_function
def test_files_and_pillow_images_equal_their_arrays(function, tmp_path):
    palette = Image.fromarray(RGB).quantize(64)
    palette.save(tmp_path / "a.png")
    pixels = np.array(palette.convert("RGB"))
    opaque = np.array(palette.convert("RGBA"))
    for same in palette, tmp_path / "a.png", str(tmp_path / "a.png"), opaque:
        np.testing.assert_array_equal(function(same), function(pixels))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int16, np.uint32, np.int64, np.float16])
def test_other_dtypes_convert_exactly(dtype):
    image = (RGB[..., 0].astype(int) - 128 * (np.dtype(dtype).kind in "if")).astype(dtype)
    np.testing.assert_array_equal(fastlbp.max_pool(image, 1), image)
    np.testing.assert_array_equal(fastlbp.hlbp(image), fastlbp.hlbp(image.astype(float)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pool": 0}, "pool must be at least 1"),
        ({"pool": 2.0}, "pool must be a whole number"),
        ({"levels": 33}, "levels must be from 1 to 32"),
        ({"pool": 10**12}, r"\(128, 130, 3\) is too small"),
        ({"pool": 63}, "at least 129 x 129"),
    ],
)
def test_bad_hlbp_options(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fastlbp.hlbp(RGB, **options)


@pytest.mark.parametrize(("size", "cause"), [(0, "size must be"), (129, "at least 129 x 129")])
def test_bad_pool_sizes(size, cause):
    with pytest.raises(ValueError, match=cause):
        fastlbp.max_pool(RGB, size)
