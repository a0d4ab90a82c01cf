"""What a source states reaches the descriptor: its bands, its missing pixels, units and place."""

import uuid
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fastlbp
from benchmarks.data import data_path
from fastlbp import color_moments, glcm_features, lbp_histogram, read_image
from fastlbp.cli.main import main
from fastlbp.io.formats import tiff_pages
from fastlbp.parts import layers
from tests.image_files import read_table
from tests.io.dicom_files import dataset_of, write_dicom
from tests.io.geotiffs import write_geotiff
from tests.strategies import noise

PLANES = noise((5, 40, 48), np.uint16)
BANDS = np.moveaxis(PLANES, 0, -1)
RGB = np.maximum(noise((40, 48, 3)), 1)
INSIDE = np.hypot(*np.ogrid[-20:20, -24:24]) < 17


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["whole", "in tiles"])
def tiles(request, monkeypatch):
    """Let each TIFF that is written with these options be read whole, or else a tile at a time."""
    if request.param == "in tiles":
        monkeypatch.setattr(tiff_pages, "_MOST_BYTES_AT_ONCE", 0)
        monkeypatch.setattr(layers, "BLOCK_BYTES", 500)
    return {"tile": (16, 16), "compression": "zlib"}


def science(name):
    return data_path(f"formats/science/{name}")


def test_bands_that_come_first_need_their_axis(tiles):
    np.save("planes.npy", PLANES)
    tifffile.imwrite("pages.tif", PLANES, metadata=None, photometric="minisblack", **tiles)
    expected = lbp_histogram(BANDS, channel="each")
    for source in PLANES, "planes.npy", zarr.create_array({}, data=PLANES), "pages.tif":
        for channel in 0, "each":
            with pytest.raises(ValueError, match="channel_axis=0"):
                lbp_histogram(source, channel=channel)
        assert_array_equal(lbp_histogram(source, channel="each", channel_axis=0), expected)
        assert_array_equal(lbp_histogram(source, channel=[4, 1], channel_axis=-3), expected[[4, 1]])


def test_bands_go_through_every_interface():
    tifffile.imwrite("pages.tif", PLANES, photometric="minisblack")
    options, labels = {"channel": [3, 0], "channel_axis": 0}, INSIDE.astype(np.uint8)
    row = color_moments(BANDS, channel=[3, 0]).ravel()
    for images in ["pages.tif"], [PLANES], PLANES[None]:
        assert_array_equal(fastlbp.extract(images, color_moments, **options), [row])
    transformer = fastlbp.ColorMoments(**options)
    assert_array_equal(transformer.fit_transform(["pages.tif"]), [row])
    words = "extract pages.tif -o t.csv --descriptor color_moments --channel 3,0 --channel-axis 0"
    assert main(words.split()) == 0
    _, columns, values = read_table(Path("t.csv"))
    assert_array_equal(values, [row])
    assert columns == list(transformer.get_feature_names_out())
    assert columns[::6] == ["band3_mean_red", "band0_mean_red"]
    table = fastlbp.region_table("pages.tif", labels, "color_moments", **options)
    assert table["band0_mean_red"] == pytest.approx([PLANES[0][INSIDE].mean()])
    assert_array_equal(fastlbp.to_gray(PLANES, **options), PLANES[[3, 0]])
    assert_array_equal(fastlbp.hog(np.moveaxis(RGB, -1, 0), channel_axis=0), fastlbp.hog(RGB))


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (PLANES[0], {"channel_axis": 0}, "has 3 axes"),
        (BANDS, {"channel": [1, 1]}, "none twice"),
        (BANDS, {"channel": []}, "at least one"),
        (BANDS, {"channel": [0, 5]}, "no channel 5"),
        (Image.fromarray(RGB), {"channel": 0, "channel_axis": 0}, "names its axes"),
    ],
)
def test_bands_that_are_not_there_are_refused(source, options, cause):
    with pytest.raises(ValueError, match=cause):
        lbp_histogram(source, **options)


@pytest.mark.parametrize("axes", ["ZCYX", "CZYX"])
def test_a_channel_of_a_stack_is_a_volume(axes, tiles):
    stack = noise((3, 2, 20, 32), np.uint16)
    options = {"photometric": "minisblack", "metadata": {"axes": axes}, **tiles}
    tifffile.imwrite("a.ome.tif", stack if axes[0] == "Z" else stack.swapaxes(0, 1), **options)
    assert_array_equal(fastlbp.lbp_top("a.ome.tif", channel=1), fastlbp.lbp_top(stack[:, 1]))
    with pytest.raises(ValueError, match="channel="):
        fastlbp.lbp_top("a.ome.tif")


def test_the_five_plain_pages_of_a_real_file_are_bands():
    path = science("E34_imc.tiff")
    found = color_moments(path, channel="each", channel_axis=0)[:, 0]
    assert_allclose(found, tifffile.imread(path).mean(axis=(1, 2), dtype=float))


@pytest.mark.parametrize(
    ("dtype", "nodata", "text"),
    [
        ("u1", 0, "0"),
        ("i2", -9999, "-9999.0"),
        ("f4", np.nan, "nan"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
    ],
)
def test_nodata_is_outside_the_mask(dtype, nodata, text, tiles):
    stored = np.where(INSIDE[..., None], RGB.astype(dtype), nodata).astype(dtype)
    write_geotiff("a.tif", stored, nodata=text, photometric="rgb", **tiles)
    for where in {}, {"cell": 8}, {"channel": "each"}, {"regions": np.tri(40, 48, dtype=int)}:
        expected = lbp_histogram(stored, mask=INSIDE, **where)
        assert_array_equal(lbp_histogram("a.tif", **where), expected)
    assert_array_equal(fastlbp.extract(["a.tif"] * 2), [fastlbp.hlbp(stored, mask=INSIDE)] * 2)
    assert_array_equal(read_image("a.tif"), stored)
    for function in fastlbp.hog, fastlbp.to_gray, fastlbp.lbp_codes, fastlbp.fundus.field_of_view:
        with pytest.raises(ValueError, match=r"missing pixels.*read_image"):
            function("a.tif")


def test_nodata_must_fill_all_bands_that_are_measured_but_a_masked_value_only_one():
    stored = RGB.copy()
    stored[~INSIDE, 0] = 0
    write_geotiff("a.tif", stored, nodata=0)
    assert_array_equal(color_moments("a.tif"), color_moments(stored))
    assert_array_equal(fastlbp.hog("a.tif"), fastlbp.hog(stored))
    expected = [color_moments(stored[..., 0], mask=INSIDE), color_moments(stored[..., 1])]
    assert_array_equal(color_moments("a.tif", channel=[0, 1]), expected)
    masked = np.ma.masked_equal(stored, 0)
    assert_array_equal(color_moments(masked, channel=[0, 1]), expected)
    assert_array_equal(color_moments(masked), color_moments(stored, mask=INSIDE))
    wide = np.ma.masked_less(masked[..., 0].astype("i8").filled(2 - 2**63), 0)  # netCDF's fill
    assert_allclose(color_moments(wide), expected[0])


def test_nodata_of_a_palette_is_an_index(tiles):
    indices, colors = np.where(INSIDE, RGB[..., 0] % 3, 255).astype("u1"), noise((3, 256), "u2")
    write_geotiff("a.tif", indices, nodata=255, colormap=colors, **tiles)
    assert_array_equal(color_moments("a.tif"), color_moments(read_image("a.tif"), mask=INSIDE))
    assert_array_equal(color_moments(RGB, mask="a.tif"), color_moments(RGB, mask=indices % 255))


def test_real_rasters_leave_out_their_nodata(caplog):
    path = science("float_raster_with_nodata.tif")
    stored = read_image(path)
    assert color_moments(path)[0] == pytest.approx(stored[stored > -1e38].mean())
    assert not caplog.records
    stored = read_image(path := science("RGB.byte.tif"))
    assert_array_equal(glcm_features(path), glcm_features(stored, mask=stored.any(axis=2)))


def test_missing_pixels_of_a_mask_or_labels_are_0(tiles):
    write_geotiff("a.tif", np.where(INSIDE, 3, 255).astype("u1"), nodata=255, **tiles)
    expected = color_moments(RGB, mask=INSIDE)
    for overlay in "a.tif", np.ma.MaskedArray(np.full(INSIDE.shape, 3), ~INSIDE):
        assert_array_equal(color_moments(RGB, mask=overlay), expected)
        assert_allclose(color_moments(RGB, regions=overlay)[2:], [expected])


def test_a_geotiffs_fourth_band_is_kept_unless_it_is_a_cutout(tiles):
    bands = noise((40, 48, 4))
    write_geotiff("a.tif", bands, photometric="rgb", extrasamples=["unassalpha"], **tiles)
    assert_array_equal(color_moments("a.tif", channel="each"), color_moments(bands, channel="each"))
    bands[..., 3] = 255 * INSIDE
    write_geotiff("a.tif", bands, photometric="rgb", extrasamples=["unassalpha"], **tiles)
    assert_array_equal(color_moments("a.tif"), color_moments(bands[..., :3]))


@pytest.mark.parametrize(
    "options",
    [
        {"tile": (16, 32), "compression": "jpeg"},
        {"tile": (16, 16), "planarconfig": "separate", "compression": "lzw", "predictor": True},
        {"rowsperstrip": 7, "byteorder": ">"},
    ],
    ids=str,
)
def test_a_tiff_past_the_limit_is_measured_by_its_path(options, monkeypatch):
    planar = "planarconfig" in options
    tifffile.imwrite(
        "a.tif", np.moveaxis(RGB, -1, 0) if planar else RGB, photometric="rgb", **options
    )
    pixels = read_image("a.tif")
    monkeypatch.setattr(tiff_pages, "_MOST_BYTES_AT_ONCE", 0)
    monkeypatch.setattr("fastlbp.io.formats.rules.MAX_DECODED_BYTES", 5000)
    monkeypatch.setattr(layers, "BLOCK_BYTES", 800)
    for where in {"cell": 5}, {"channel": 1}:
        assert_array_equal(lbp_histogram("a.tif", **where), lbp_histogram(pixels, **where))
    for function in read_image, fastlbp.hog:
        with pytest.raises(ValueError, match=r"a\.tif.*limit"):
            function("a.tif")


def test_a_damaged_tile_names_its_file(tiles):
    tifffile.imwrite("a.tif", RGB, **tiles)
    data = Path("a.tif").read_bytes()
    Path("a.tif").write_bytes(data[:-50] + bytes(50))
    with pytest.raises(ValueError, match=r"a\.tif: the image cannot be decoded"):
        lbp_histogram("a.tif", cell=8)


def test_a_slice_is_measured_in_its_own_units():
    stored = PLANES[0] // 100 + 700
    (dataset := dataset_of(stored)).update({"RescaleSlope": 1, "RescaleIntercept": -1024})
    write_dicom("ct.dcm", dataset)
    tifffile.imwrite("ct.tif", stored, imagej=True, metadata={"cf": 0, "c0": -1024, "c1": 1})
    options = {"value_range": (-200, 300), "features": "contrast"}
    expected = glcm_features(stored - 1024.0, **options)
    for path in "ct.dcm", "ct.tif":
        assert glcm_features(path, **options) == expected > 0
        assert glcm_features(path, volume=True, **options) == expected
        assert_array_equal(fastlbp.extract([path], glcm_features, **options), [expected])
        assert_array_equal(read_image(path), stored)


@pytest.mark.parametrize(
    ("compression", "description", "is_ycbcr"),
    [
        (33003, "Aperio Image Library", True),
        (33004, "", True),
        (33005, "Aperio", False),
        (33003, "", False),
    ],
)
def test_jpeg_2000_slides_are_rgb(compression, description, is_ycbcr, tiles):
    stored = np.array(Image.fromarray(RGB[:32, :32]).convert("YCbCr" if is_ycbcr else "RGB"))
    coded = (
        imagecodecs.jpeg2k_encode(
            np.ascontiguousarray(stored[y : y + 16, x : x + 16]), codecformat="j2k"
        )
        for y in (0, 16)
        for x in (0, 16)
    )
    options = {"shape": stored.shape, "dtype": "u1", "tile": (16, 16), "photometric": "rgb"}
    tifffile.imwrite(
        "a.svs", coded, compression=compression, description=description, metadata=None, **options
    )
    assert_allclose(read_image("a.svs"), RGB[:32, :32], atol=3)


def one_file_of_an_ome_stack(path):
    ids = [f"urn:uuid:{uuid.uuid4()}" for _ in PLANES]
    planes = "".join(
        f'<TiffData FirstZ="{z}"><UUID FileName="z{z}.ome.tif">{each}</UUID></TiffData>'
        for z, each in enumerate(ids)
    )
    xml = (
        f'<?xml version="1.0"?><OME UUID="{ids[0]}"><Image ID="Image:0"><Pixels ID="Pixels:0" '
        'DimensionOrder="XYZCT" Type="uint16" SizeX="48" SizeY="40" SizeZ="5" SizeC="1" SizeT="1">'
        f'<Channel ID="Channel:0:0" SamplesPerPixel="1"/>{planes}</Pixels></Image></OME>'
    )
    tifffile.imwrite(path, PLANES[0], description=xml, metadata=None)


def separate_ome_images(path):
    with tifffile.TiffWriter(path) as file:
        for plane in PLANES[:4]:
            file.write(plane)


def imagej_channels(mode):
    return lambda path: tifffile.imwrite(
        path, PLANES, imagej=True, metadata={"axes": "CYX", "mode": mode}
    )


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (imagej_channels("grayscale"), "channels"),
        (imagej_channels("composite"), "channels"),
        (separate_ome_images, "separate images"),
        (one_file_of_an_ome_stack, "other files"),
    ],
)
def test_what_is_no_stack_of_slices_is_no_volume(write, cause):
    write(name := "a.tif" if cause == "channels" else "z0.ome.tif")
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        glcm_features(name, volume=True, value_range="own")


def test_a_geotiffs_mask_must_lie_on_it():
    write_geotiff("scene.tif", RGB)
    found = color_moments("scene.tif", mask=write_geotiff("mask.tif", INSIDE, east=500_001.0))
    assert_array_equal(found, color_moments(RGB, mask=INSIDE))
    for other, cause in ({"east": 550_000.0}, "origin"), ({"system": 32619}, "EPSG:32619"):
        write_geotiff("mask.tif", INSIDE, **other)
        for overlay in "mask", "regions":
            with pytest.raises(ValueError, match=rf"mask\.tif and scene\.tif differ in .*{cause}"):
                color_moments("scene.tif", **{overlay: "mask.tif"})
