import numpy as np
import pytest
import skimage.data
import tifffile
from scipy import ndimage

import fastlbp
from fastlbp.recipes.bit_depth import eight_bit, usual_white, white_of
from tests.workflow.eyes import eye, scores

PATCHES = [
    make()[:64, col : col + 64]
    for make in (skimage.data.brick, skimage.data.grass)
    for col in range(0, 512, 64)
]
LABELS = np.repeat(["brick", "grass"], 8)


def twelve_bit(image, exposure=1):
    return np.rint(image * (exposure * 4095 / 255)).astype(np.uint16)


def texture(**options):
    return fastlbp.recipe("texture", size=64, **options)


def stray(image, value, where=np.s_[5, 7]):
    image = image.copy()
    image[where] = value
    return image


def sharpened(image, amount):
    return image + amount * (image - ndimage.gaussian_filter(image, 1))


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_a_copy_at_any_cameras_depth_gives_the_same_pixels(bits):
    deep = np.rint(eye(0) * ((2**bits - 1) / 255)).astype(np.uint16)
    np.testing.assert_array_equal(eight_bit(deep), eye(0))


@pytest.mark.parametrize("where", [np.s_[5, 7], np.s_[:, 9], np.s_[::9, ::7], np.s_[4:8, 4:8]])
@pytest.mark.parametrize(
    ("white", "dtype", "value"),
    [(4095, "u2", 65535), (4095, "u2", 4096), (4095, "i2", -1), (1, "f4", 1.3), (1, "f8", 1e6)],
)
def test_stray_pixels_do_not_set_the_white(white, dtype, value, where):
    assert white_of(stray((PATCHES[9] * (white / 255)).astype(dtype), value, where)) == white


@pytest.mark.parametrize("white", [1, 255])
@pytest.mark.parametrize("amount", [1, 5])
def test_sharpened_floats_keep_their_white(white, amount):
    assert white_of(sharpened(skimage.data.grass() * (white / 255), amount)) == white


def test_small_bright_objects_do_set_the_white():
    sky = np.zeros((256, 256))
    sky[100, 100] = 1
    sky = ndimage.gaussian_filter(sky, 2)
    assert white_of((100 + 3500 * sky / sky.max()).astype(np.uint16)) == 4095


@pytest.mark.parametrize("image", [PATCHES[9] / 127.5 - 1, PATCHES[9] - np.int16(200), [[np.nan]]])
def test_pixels_that_are_no_light_are_refused(image):
    with pytest.raises(ValueError, match=r"from 0 to at most 65535|NaN"):
        eight_bit(np.asarray(image))


def test_hot_pixels_change_no_label_in_training_or_after():
    clean = [twelve_bit(patch) for patch in PATCHES]
    hot = [stray(image, 65535) for image in clean]
    floats = [stray(patch / 255, 1.3) for patch in PATCHES]
    for training in clean, hot[:3] + clean[3:]:
        model = texture().fit(training, LABELS)
        for copies in clean, hot, floats, [sharpened(patch / 255, 1) for patch in PATCHES]:
            assert model.predict(copies).tolist() == LABELS.tolist()


@pytest.mark.parametrize("form", [list, iter, np.array, "files"])
def test_dark_deep_images_stay_dark(form, tmp_path):
    """The classes differ in exposure alone."""
    bright, dark = ([twelve_bit(patch, light) for patch in PATCHES[8:]] for light in (1, 0.2))
    training = dark[1:] + bright[1:]
    if form == "files":
        for at, image in enumerate(training):
            tifffile.imwrite(tmp_path / f"{at:02}.tif", image)
        training, form = sorted(tmp_path.iterdir()), iter
    model = texture().fit(form(training), np.repeat(["dark", "bright"], 7))
    fastlbp.save_model(model, tmp_path / "model.npz")
    model = fastlbp.load_model(tmp_path / "model.npz")
    assert model.predict([dark[0], bright[0]]).tolist() == ["dark", "bright"]

    eight = np.rint(dark[0] * (255 / 4095)).astype(np.uint8)
    copies = [eight, eight * np.uint16(257), eight / 255, dark[0] / 4095, dark[0].astype("f4")]
    for copy in copies:
        np.testing.assert_allclose(scores(model, [copy]), scores(model, [dark[0]]), atol=1e-6)
    assert model.predict([dark[0] * 16, bright[0] * 16]).tolist() == ["dark", "bright"]


def test_the_images_being_predicted_have_no_say():
    model, dark = texture(abstain=False).fit(PATCHES, LABELS), twelve_bit(PATCHES[0], 0.2)
    among = scores(model, [dark, twelve_bit(PATCHES[1]), PATCHES[2] * np.uint16(257)])
    np.testing.assert_allclose(among[:1], scores(model, [dark]))


@pytest.mark.parametrize(
    ("whites", "usual"),
    [
        ([0, 0, 1], 0),
        ([0, 255, 1023, 1023, 4095], 4095),
        ([4095] * 5 + [65535] * 5, 4095),
        ([4095, 16383, 65535], 65535),
        ([4095] + [65535] * 20, 65535),
    ],
)
def test_the_white_that_training_images_share(whites, usual):
    assert usual_white(np.array(whites)) == usual


def test_the_white_can_be_given():
    step = texture().set_params(features__white=4095)[0]
    dark = twelve_bit(PATCHES[0], 0.2)
    np.testing.assert_array_equal(*step.transform([dark, eight_bit(dark, 4095)])["features"])
