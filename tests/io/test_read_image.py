"""What ``read_image`` gives for sound files."""

import io
import shutil

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from benchmarks.data import data_path
from fastlbp import read_image
from fastlbp.io.images import stored_pixels
from tests.strategies import noise

RGB, GRAY = noise((24, 40, 3)), noise((24, 40))
DEEP = noise((24, 40, 3), np.uint16, shades=4096) >> 4


def assert_same(found, expected):
    assert_array_equal(found, expected, strict=True)
    assert found.flags.c_contiguous
    assert found.flags.writeable


def saved(path, pixels, **options):
    Image.fromarray(pixels).save(path, **options)
    return path


def written(folder, data):
    (folder / "image").write_bytes(data)
    return folder / "image"


def tiff(folder, samples, **options):
    tifffile.imwrite(folder / "image.tif", samples, **options)
    return folder / "image.tif"


def test_pngsuite_equals_opencv_at_full_depth():
    paths = sorted(data_path("formats/png").glob("*.png"))
    assert len(paths) == 30
    for path in paths:
        expected = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if expected.ndim == 3:
            expected = expected[..., 0] if path.name[4] in "04" else expected[..., 2::-1]
        assert_same(read_image(path), expected)
        assert expected.itemsize == (2 if path.stem.endswith("16") else 1)


def test_a_scene_in_eight_orientations_reads_upright():
    paths = sorted(data_path("formats/exif").glob("*.jpg"))
    assert len(paths) == 8
    first = read_image(paths[0])[::8, ::8].astype(int)
    for path in paths:
        pixels = read_image(path)
        assert_same(pixels, np.asarray(ImageOps.exif_transpose(Image.open(path))))
        assert np.abs(pixels[::8, ::8] - first).mean() < 5  # Each shows its own number.


def test_one_picture_in_each_kind_of_tiff():
    folder = data_path("formats/tiff")
    pictures = {
        path.stem.removeprefix("shapes_"): read_image(path)
        for path in folder.glob("*.tif")
        if "multi" not in path.name
    }
    plain = np.asarray(Image.open(folder / "shapes_uncompressed.tif"))
    for name in ("uncompressed", "deflate", "lzw", "lzw_planar", "lzw_tiled"):
        assert_same(pictures[name], plain)
    palette = Image.open(folder / "shapes_lzw_palette.tif")
    assert_same(pictures["lzw_palette"], np.asarray(palette.convert("RGB")))
    assert pictures["lzw_12bps"].max() == 4095
    np.testing.assert_allclose(pictures["lzw_12bps"], plain / 255 * 4095, atol=16)

    pages = ("uncompressed", "lzw_palette", "lzw", "lzw_12bps", "lzw_planar")
    for page, name in enumerate(pages):
        assert_same(read_image(folder / "shapes_multi_color.tif", page=page), pictures[name])
    with pytest.raises(ValueError, match=r"multi_color\.tif.*5 pages.*page="):
        read_image(folder / "shapes_multi_color.tif")


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "ppm", "jp2", "j2k"])
@pytest.mark.parametrize("pixels", [RGB, GRAY], ids=["rgb", "gray"])
def test_lossless_formats_whatever_the_name(tmp_path, suffix, pixels):
    path = saved(tmp_path / f"image.{suffix}", pixels)
    for name in (path.name, "wrong.jpg", "no suffix", "œil gauche é.png", "眼底 عين.tif"):
        assert_same(read_image(str(path := path.rename(tmp_path / name))), pixels)


def test_webp(tmp_path):
    assert_same(read_image(saved(tmp_path / "exact.webp", RGB, lossless=True)), RGB)
    lossy = saved(tmp_path / "lossy.webp", RGB)
    assert_same(read_image(lossy), imagecodecs.webp_decode(lossy.read_bytes()))


@pytest.mark.parametrize(
    "options",
    [{}, {"progressive": True}, {"subsampling": 0}, {"restart_marker_rows": 1}, {"keep_rgb": True}],
    ids=str,
)
@pytest.mark.parametrize(
    "pixels", [RGB, GRAY, np.pad(RGB, [(32, 32), (32, 32), (0, 0)], constant_values=128)]
)
def test_jpeg_equals_pillow(tmp_path, pixels, options):
    path = saved(tmp_path / "image.jpg", pixels, **options)
    expected = np.asarray(Image.open(path))
    assert_same(read_image(path), expected)
    assert_same(read_image(written(tmp_path, path.read_bytes() + b"a camera's notes")), expected)


def test_12_bit_jpeg(tmp_path):
    data = imagecodecs.jpeg8_encode(DEEP[..., 0].copy(), lossless=True, bitspersample=12)
    assert_same(read_image(written(tmp_path, data)), DEEP[..., 0])


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk_becomes_rgb(tmp_path, suffix):
    Image.new("CMYK", (16, 16), (0, 127, 255, 51)).save(tmp_path / f"ink.{suffix}")
    pixels = read_image(tmp_path / f"ink.{suffix}")
    np.testing.assert_allclose(pixels, np.full((16, 16, 3), [204, 102, 0]), atol=2)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
def test_orientation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for pixels in (RGB, GRAY):
        stored = Image.fromarray(read_image(saved(tmp_path / f"plain.{suffix}", pixels)))
        stored.getexif()[0x0112] = orientation
        expected = np.asarray(ImageOps.exif_transpose(stored))
        path = saved(tmp_path / f"turned.{suffix}", pixels, exif=exif.tobytes())
        assert_same(read_image(path), expected)
        with Image.open(path) as image:
            assert_array_equal(stored_pixels(image), expected)


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0].copy()], ids=["rgb", "gray"])
def test_12_bit_values_stay_as_stored(tmp_path, pixels):
    header = b"P%d\n# a note\n40 24\n4095\n" % (6 if pixels.ndim == 3 else 5)
    for data in (
        imagecodecs.png_encode(pixels),
        imagecodecs.jpeg2k_encode(pixels, bitspersample=12),
        imagecodecs.avif_encode(pixels, 100, bitspersample=12, speed=10),
        tiff(tmp_path, pixels, byteorder=">").read_bytes(),
        header + pixels.astype(">u2").tobytes(),
    ):
        assert_same(read_image(written(tmp_path, data)), pixels)
        assert_same(stored_pixels(Image.open(io.BytesIO(data))), pixels)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P2\n# a note\n3 1\n255\n0 7 # another\n255\n", [[0, 7, 255]]),
        (b"P3 1 1 255 1 2 3", [[[1, 2, 3]]]),
        (b"P5\r\n2 1\r\n255\r\n\x01\x02", [[1, 2]]),
        (b"P5 2 1 255\n\n ", [[10, 32]]),
        (b"P5 3 1 15\n\x00\x01\x0f", [[0, 17, 255]]),
        (b"P1 2 1\n1 0", [[0, 255]]),
        (b"P4 2 1\n\x80", [[0, 255]]),
    ],
)
def test_netpbm_as_people_write_it(tmp_path, data, expected):
    assert_same(read_image(written(tmp_path, data)), np.array(expected, np.uint8))


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "gif"])
def test_palettes_become_rgb(tmp_path, suffix):
    image = Image.fromarray(RGB).quantize(50)
    image.save(tmp_path / f"image.{suffix}")
    assert_same(read_image(tmp_path / f"image.{suffix}"), np.asarray(image.convert("RGB")))


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_one_bit_expands_to_8(tmp_path, suffix):
    path = saved(tmp_path / f"image.{suffix}", GRAY > 99)
    assert_same(read_image(path), (GRAY > 99) * np.uint8(255))


@pytest.mark.parametrize("suffix", ["png", "tif", "jp2"])
@pytest.mark.parametrize("pixels", [RGB, GRAY], ids=["rgb", "gray"])
def test_alpha_is_dropped(tmp_path, suffix, pixels):
    path = saved(tmp_path / f"image.{suffix}", np.dstack([pixels, noise((24, 40), seed=1)]))
    assert_same(read_image(path), pixels)


def test_tiff_keeps_other_bands_and_dtypes(tmp_path):
    bands = noise((24, 40, 4), np.uint16)
    assert_same(read_image(tiff(tmp_path, bands, photometric="rgb", extrasamples=[0])), bands)
    planes = {"photometric": "minisblack", "planarconfig": "separate"}
    assert_same(read_image(tiff(tmp_path, bands.transpose(2, 0, 1), **planes)), bands)
    for dtype in (np.float32, np.float64, np.int16, np.uint32):
        assert_same(read_image(tiff(tmp_path, GRAY.astype(dtype))), GRAY.astype(dtype))
    assert_same(read_image(tiff(tmp_path, GRAY, photometric="miniswhite")), 255 - GRAY)


def test_jpeg_inside_tiff_is_rgb(tmp_path):
    orange = np.full((32, 32, 3), [200, 100, 20], np.uint8)
    np.testing.assert_allclose(read_image(tiff(tmp_path, orange, compression="jpeg")), orange, 0, 2)


@pytest.mark.parametrize("suffix", ["tif", "png", "gif", "webp", "mpo", "avif"])
def test_several_pages_need_a_choice(tmp_path, suffix):
    first, *rest = (Image.new("RGB", (16, 16), (shade,) * 3) for shade in (10, 100, 200))
    first.save(path := tmp_path / f"pages.{suffix}", save_all=True, append_images=rest)
    with pytest.raises(ValueError, match=r"pages\..*3 pages.*page="):
        read_image(path)
    means = [read_image(path, page=page).mean() for page in range(3)]
    np.testing.assert_allclose(means, [10, 100, 200], atol=2)
    with pytest.raises(ValueError, match="no page 3"):
        read_image(path, page=3)


def test_joined_pgm_files_are_pages(tmp_path):
    path = written(tmp_path, b"P5 1 1 255\n\x01P5 2 1 255\n\x02\x03")
    assert read_image(path, page=1).tolist() == [[2, 3]]
    with pytest.raises(ValueError, match="2 pages"):
        read_image(path)


def test_previews_are_no_pages(tmp_path):
    path = tiff(tmp_path, RGB[::4, ::4], subfiletype=1)
    tifffile.imwrite(path, RGB, append=True)
    assert_same(read_image(path), RGB)

    expected = read_image(saved(tmp_path / "plain.jpg", RGB))
    preview = [Image.fromarray(RGB[::4, ::4])]
    data = saved(tmp_path / "a.mpo", RGB, save_all=True, append_images=preview).read_bytes()
    assert_same(read_image(written(tmp_path, data)), expected)
    assert_same(read_image(written(tmp_path, data[: data.rindex(b"\xff\xd8")])), expected)


@pytest.mark.parametrize("pixels", [GRAY > 9, DEEP.astype(">i4"), noise((8, 9, 5), "f4").T])
def test_npy_gives_its_array(tmp_path, pixels):
    np.save(tmp_path / "image.npy", pixels)
    assert_same(read_image(tmp_path / "image.npy"), pixels.astype(pixels.dtype.newbyteorder("=")))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_an_image_that_pillow_derived_is_taken_as_it_stands(tmp_path, suffix):
    (exif := Image.Exif())[0x0112] = 6
    with Image.open(saved(tmp_path / f"turned.{suffix}", RGB, exif=exif)) as photograph:
        for derived in (
            photograph.rotate(-90, expand=True),
            photograph.transpose(Image.Transpose.ROTATE_270),
            photograph.resize((20, 12)),
            photograph.crop((0, 0, 30, 20)),
            photograph.convert("L"),
            ImageOps.exif_transpose(photograph),
        ):
            assert_same(stored_pixels(derived), np.asarray(derived))
        assert_same(stored_pixels(photograph), np.rot90(photograph, -1))


def test_a_string_like_a_url_is_a_local_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="never URLs"):
        read_image(saved(tmp_path / "image.png", RGB).as_uri())
    shutil.copy("image.png", "imageio:astronaut.png")
    assert_same(read_image("imageio:astronaut.png"), RGB)
