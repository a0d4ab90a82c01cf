import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import fastlbp
from benchmarks.data import data_path
from tests.image_files import read_labels, read_mask
from tests.io.dicom_files import dataset_of, write_dicom

IMAGE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
INSIDE = np.hypot(*np.ogrid[-20:28, -28:36]) < 19
GRAY = Image.fromarray(INSIDE).convert("L")


def painted(outside, inside):
    return Image.fromarray(np.array([outside, inside], np.uint8)[INSIDE.view(np.uint8)])


def with_palette(indices, colors):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(colors)
    return picture


AS_PEOPLE_SAVE = {
    "one-bit.png": Image.fromarray(INSIDE),
    "one-bit.tif": Image.fromarray(INSIDE),
    "white.bmp": GRAY.convert("RGB"),
    "darkest-blue.png": painted((0, 0, 0), (0, 0, 1)),
    "palette.tif": with_palette(INSIDE, [0, 0, 0, 255, 0, 0]),
    "red-first.gif": with_palette(~INSIDE, [255, 0, 0, 0, 0, 0]),
    "red-on-white.png": with_palette(INSIDE, [255, 255, 255, 255, 0, 0]),
    "black-on-white.tif": with_palette(INSIDE, [255, 255, 255, 0, 0, 0]),
    "opaque.png": GRAY.convert("RGBA"),
    "layer.png": painted((255, 255, 255, 0), (255, 0, 0, 128)),
    "layer.tif": painted((255, 255, 255, 0), (255, 0, 0, 128)),
    "layer.webp": painted((255, 255, 255, 0), (255, 255, 255, 255)),
    "layer.jp2": painted((255, 255, 255, 0), (255, 0, 0, 128)),
    "lossy.webp": GRAY,
    "lossy.avif": GRAY,
    "gray.jpg": GRAY,
    "white.jpg": GRAY.convert("RGB"),
}


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE)
def test_a_mask_as_people_save_it_equals_the_boolean_one(name, tmp_path):
    AS_PEOPLE_SAVE[name].save(path := tmp_path / name)
    expected = fastlbp.hlbp(IMAGE, mask=INSIDE)
    with Image.open(path) as opened:
        for mask in path, opened:
            assert_array_equal(fastlbp.hlbp(IMAGE, mask=mask), expected)
            assert_array_equal(fastlbp.extract([IMAGE], masks=mask), [expected])
            assert_array_equal(fastlbp.extract([IMAGE], masks=[mask]), [expected])


def test_an_array_of_three_planes_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match=r"pass mask.any\(axis=-1\)"):
        fastlbp.hlbp(IMAGE, mask=np.dstack([INSIDE] * 3))


@pytest.mark.parametrize(
    ("mask", "options"),
    [(INSIDE, {}), (INSIDE, {"compression": "zlib"}), (np.array(GRAY), {"photometric": 0})],
)
def test_stored_non_zero_is_inside_where_white_is_zero(tmp_path, mask, options):
    tifffile.imwrite(path := tmp_path / "mask.tif", mask, **options)
    with Image.open(path) as unread, Image.open(path) as loaded:
        loaded.load()
        for source in path, unread, loaded:
            assert_array_equal(read_mask(source) != 0, INSIDE)
            assert_array_equal(read_labels(source), mask)


def test_masks_in_dicom_and_npy(tmp_path):
    np.save(tmp_path / "mask.npy", INSIDE)
    dicom = write_dicom(tmp_path / "mask.dcm", dataset_of(INSIDE.view(np.uint8), "MONOCHROME1"))
    for path in tmp_path / "mask.npy", dicom:
        assert_array_equal(read_mask(path) != 0, INSIDE)


LABELS = np.arange(48 * 64).reshape(48, 64) // 200
# Colours repeat, and the background is white.
COLORED = with_palette(LABELS, [255, 255, 255, 200, 0, 0, 0, 0, 0, 0, 0, 200] * 4)
LABEL_IMAGES = {
    **{f"palette.{suffix}": (COLORED, LABELS) for suffix in ("png", "tif", "bmp", "gif")},
    "one-bit.png": (Image.fromarray(INSIDE), INSIDE),
    "gray-as-rgb.png": (Image.fromarray(LABELS.astype("u1")).convert("RGB"), LABELS),
    "16-bit.png": (Image.fromarray((LABELS * 4001).astype("u2")), LABELS * 4001),
    "32-bit.tif": (Image.fromarray((LABELS * 2**26 + 1).astype("i4")), LABELS * 2**26 + 1),
    "float.tif": (Image.fromarray(LABELS.astype("f4")), LABELS),
}


@pytest.mark.parametrize("name", LABEL_IMAGES)
def test_a_label_image_gives_its_numbers(name, tmp_path):
    image, expected = LABEL_IMAGES[name]
    image.save(path := tmp_path / name, optimize=False)
    with Image.open(path) as opened:
        for source in path, opened, image:
            assert_array_equal(labels := read_labels(source), expected)
            assert labels.dtype.kind in "ui"


def test_labels_of_few_bits_are_not_stretched(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LABELS.astype("u1"), photometric="minisblack")
    (tmp_path / "a.pgm").write_bytes(b"P5 64 48 15\n" + LABELS.astype("u1").tobytes())
    for name in "a.tif", "a.pgm":
        assert_array_equal(read_labels(tmp_path / name), LABELS)


def test_masks_and_labels_are_turned_as_their_photograph_is(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    COLORED.save(tmp_path / "labels.png", exif=exif)
    AS_PEOPLE_SAVE["layer.png"].save(tmp_path / "mask.png", exif=exif)
    assert_array_equal(read_labels(tmp_path / "labels.png"), np.rot90(LABELS, -1))
    assert_array_equal(read_mask(tmp_path / "mask.png") != 0, np.rot90(INSIDE, -1))


@pytest.mark.parametrize(("name", "cause"), [("a.png", "colours"), ("a.jpg", "lossy")])
def test_pictures_that_hold_no_labels(tmp_path, name, cause):
    COLORED.convert("RGB").save(tmp_path / name)
    with pytest.raises(ValueError, match=f"{name}: {cause}"):
        read_labels(tmp_path / name)


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
def test_white_at_index_0_beside_black_has_two_readings(tmp_path, name):
    with_palette(INSIDE, [255, 255, 255, 0, 0, 0]).save(tmp_path / name, optimize=False)
    with pytest.raises(ValueError, match=f"{name}: .*two readings.*black.*index 0"):
        fastlbp.hlbp(IMAGE, mask=tmp_path / name)


def test_imagejs_labels_are_a_mask_whatever_their_colours():
    path = data_path("formats/science/grains-med-WTH-lbl.tif")
    assert_array_equal(read_mask(path) != 0, tifffile.imread(path) != 0)


@pytest.mark.parametrize(
    "mask", [Image.fromarray(INSIDE + np.uint8(1)), painted((255,) * 3, (255, 0, 0))]
)
def test_a_file_with_no_outside_is_refused_unless_it_is_all_one_value(tmp_path, mask):
    mask.save(path := tmp_path / "a.png")
    with pytest.raises(ValueError, match=r"a\.png: .*regions="):
        fastlbp.hlbp(IMAGE, mask=path)
    Image.new(mask.mode, mask.size, "white").save(path)
    assert_array_equal(fastlbp.hlbp(IMAGE, mask=path), fastlbp.hlbp(IMAGE))


WHITE = np.array(GRAY)
LOSSY = {
    "cut-short.jp2": lambda path: GRAY.save(path, quality_mode="rates", quality_layers=[7]),
    "jpeg2000.tif": lambda path: tifffile.imwrite(
        path, WHITE, compression="jpeg2000", compressionargs={"level": 35, "reversible": False}
    ),
    "jpegxl.tif": lambda path: tifffile.imwrite(
        path, WHITE, compression="jpegxl", compressionargs={"distance": 2}
    ),
    "webp.tif": lambda path: tifffile.imwrite(
        path,
        np.dstack([WHITE] * 3),
        compression="webp",
        compressionargs={"lossless": False, "level": 70},
    ),
    "stack.tif": lambda path: tifffile.imwrite(path, np.stack([WHITE] * 2), compression="jpeg"),
}


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_mask_is_cut_at_half_and_gives_no_labels(tmp_path, name):
    LOSSY[name](path := tmp_path / name)
    assert np.mean((read_mask(path, name == "stack.tif") != 0) != INSIDE) < 0.005
    with pytest.raises(ValueError, match="lossy"):
        read_labels(path, name == "stack.tif")


@pytest.mark.parametrize("codec", ["jpeg2000", "jpegxl"])
def test_lossless_labels_in_such_a_codec_are_exact(tmp_path, codec):
    labels = (LABELS * INSIDE).astype("u1")
    tifffile.imwrite(tmp_path / "a.tif", labels, compression=codec)
    assert_array_equal(read_labels(tmp_path / "a.tif"), labels)
    assert_array_equal(read_mask(tmp_path / "a.tif"), labels)


def test_a_signed_imagej_mask_gives_its_true_values(tmp_path):
    stored, scale = (LABELS + 32768).astype("u2"), {"cf": 0, "c0": -32768, "c1": 1}
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, metadata=scale)
    assert_array_equal(read_labels(tmp_path / "a.tif"), LABELS)
    assert_array_equal(read_mask(tmp_path / "a.tif"), LABELS)
