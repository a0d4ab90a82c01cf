"""TIFF as microscopes, scanners and scripts write it."""

import numpy as np
import pytest
import tifffile
from matplotlib import colormaps
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fastlbp
from fastlbp.io.images import stored_pixels
from tests.strategies import noise

GRAY, RGB = noise((24, 40)), noise((96, 128, 3))
STACK = noise((5, 24, 40), np.uint16)
RAMP = np.arange(256, dtype=np.uint16) * 257


@pytest.fixture
def path(tmp_path):
    return tmp_path / "image.tif"


@pytest.fixture
def round_trip(path):
    def round_trip(samples, **options):
        tifffile.imwrite(path, samples, **options)
        return fastlbp.read_image(path)

    return round_trip


@pytest.mark.parametrize("channels", [2, 3, 5])
@pytest.mark.parametrize("kind", ["ome", "imagej", "shaped"])
def test_channels_are_bands(round_trip, path, kind, channels):
    options = {kind: True, "metadata": {"axes": "CYX"}, "photometric": "minisblack"}
    bands = round_trip(STACK[:channels], **options)
    assert_array_equal(bands, np.moveaxis(STACK[:channels], 0, -1), strict=True)
    assert_array_equal(fastlbp.read_image(path, page=1), STACK[1])


def test_the_channels_of_a_pyramid_are_bands(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(STACK, subifds=1, tile=(16, 16), metadata={"axes": "CYX"})
        file.write(STACK[:, ::2, ::2], subfiletype=1, tile=(16, 16))
        file.write(RGB[:9, :15], metadata={"Name": "thumbnail"})
    assert_array_equal(fastlbp.read_image(path), np.moveaxis(STACK, 0, -1))


@pytest.mark.parametrize(
    "options",
    [
        {"truncate": True},
        {"truncate": True, "byteorder": ">"},
        {"truncate": True, "imagej": True},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "TYX"}},
    ],
    ids=str,
)
def test_a_stack_needs_a_choice(round_trip, path, options):
    with pytest.raises(ValueError, match=r"5 pages.*page="):
        round_trip(STACK, **options)
    assert_array_equal(fastlbp.read_image(path, page=3), STACK[3], strict=True)


def write_pages(path, *pages):
    with tifffile.TiffWriter(path, shaped=False) as file:
        for pixels, options in pages:
            file.write(pixels, **options)


TILED = {"tile": (16, 16)}
LEVELS = [(RGB[::7, ::7], {}), (RGB[::2, ::2], TILED), (RGB[::4, ::4], TILED)]
SLIDES = {
    "aperio": [(RGB, TILED | {"description": "Aperio Image Library"}), (RGB[:9, :40], {})],
    "with a label": [(RGB, TILED), *LEVELS, (RGB[:30, :30], {})],
    "thumbnail first": [LEVELS[0], (RGB, TILED)],
    "in strips": [(RGB[::step, ::step], {}) for step in (1, 2, 4)],
}


@pytest.mark.parametrize("kind", SLIDES)
def test_a_slide_gives_its_full_picture(path, kind):
    write_pages(path, *SLIDES[kind])
    assert_array_equal(fastlbp.read_image(path), RGB)


@pytest.mark.parametrize(
    "pages",
    [
        [(RGB, {}), (RGB[:48, :64], {})],
        [(RGB, TILED), (RGB[:40, :90], TILED), *LEVELS],
        [(RGB, TILED), (RGB[::-1], TILED), *LEVELS],
    ],
)
def test_other_pictures_are_not_taken_for_levels(path, pages):
    write_pages(path, *pages)
    with pytest.raises(ValueError, match="pages"):
        fastlbp.read_image(path)


def test_a_raw_files_preview_is_not_its_picture(path):
    write_pages(path, (RGB[::4, ::4], {"subfiletype": 1, "subifds": 1}), (RGB[..., 0], {}))
    with pytest.raises(ValueError, match="only a preview"):
        fastlbp.read_image(path)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"ome": True}], ids=str)
def test_a_measured_fourth_band_is_kept(round_trip, path, dtype, options):
    bands = noise((24, 40, 4), dtype)
    assert_array_equal(round_trip(bands, **options), bands, strict=True)
    assert fastlbp.extract([path], lambda band: [band[0, 0]], channel="each").tolist() == [
        bands[0, 0].tolist()
    ]
    assert_array_equal(round_trip(np.moveaxis(bands, -1, 0), **options), bands)
    for shades in 2, 1:  # A cut-out, and no transparency at all.
        bands[..., 3] = noise((24, 40), dtype, shades=2) if shades == 2 else bands[..., 3].max()
        assert_array_equal(round_trip(bands, **options), bands[..., :3])


@pytest.mark.parametrize("layout", ["contig", "separate"])
def test_a_constant_second_band_is_dropped(round_trip, layout):
    options = {"photometric": "minisblack", "planarconfig": layout}
    axis = 2 if layout == "contig" else 0
    for value in 0, 255:
        samples = np.stack([GRAY, np.full_like(GRAY, value)], axis)
        assert_array_equal(round_trip(samples, **options), GRAY, strict=True)
    assert round_trip(np.stack([GRAY, ~GRAY], axis), **options).shape == (24, 40, 2)


DISPLAY_TABLES = {
    "blue": np.stack([0 * RAMP, 0 * RAMP, RAMP]),
    "white to blue": np.stack([~RAMP, ~RAMP, RAMP | 65535]),
    **{
        name: (colormaps[name](np.arange(256))[:, :3].T * 65535).astype(np.uint16)
        for name in ("gray", "viridis", "jet", "hot")
    },
}


@pytest.mark.parametrize("name", DISPLAY_TABLES)
def test_a_display_table_leaves_the_stored_levels(round_trip, path, name):
    for options in {}, {"imagej": True}:
        found = round_trip(GRAY, colormap=DISPLAY_TABLES[name], **options)
        assert_array_equal(found, GRAY, strict=True)


def test_display_tables_of_16_bits_and_from_pillow(round_trip, path):
    table = np.tile(np.arange(2**16, dtype=np.uint16), (3, 1))
    assert_array_equal(round_trip(STACK[0] >> 4, colormap=table), STACK[0] >> 4, strict=True)
    (image := Image.fromarray(GRAY)).putpalette((DISPLAY_TABLES["blue"].T >> 8).ravel().tolist())
    image.save(path)
    assert_array_equal(fastlbp.read_image(path), GRAY, strict=True)
    with Image.open(path) as loaded:
        loaded.load()
        assert_array_equal(stored_pixels(loaded), GRAY, strict=True)


@pytest.mark.parametrize("colors", [2, 64, 256])
def test_a_quantised_grey_photograph_keeps_its_shades(path, colors):
    (image := Image.fromarray(RGB[..., 0]).convert("RGB").quantize(colors)).save(path)
    assert_array_equal(fastlbp.to_gray(path), image.convert("L"))


@pytest.mark.parametrize("compression", ["jpeg", None])
def test_planar_ycbcr_becomes_rgb(round_trip, compression):
    orange = np.full((32, 32, 3), [200, 100, 20], np.uint8)
    planes = np.moveaxis(np.asarray(Image.fromarray(orange).convert("YCbCr")), -1, 0)
    options = {"planarconfig": "separate", "compression": compression}
    found = round_trip(planes, photometric="ycbcr", subsampling=(1, 1), **options)
    assert_allclose(found, orange, atol=3)
    assert_allclose(
        round_trip(np.moveaxis(orange, -1, 0), photometric="rgb", **options), orange, atol=3
    )
