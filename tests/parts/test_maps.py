"""Maps: ``out=``, their files, their masks, and the command."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fastlbp
from fastlbp import reference
from fastlbp.cli.main import main
from fastlbp.features.descriptors import all_descriptors
from fastlbp.features.matrices.windows import Slider
from fastlbp.io import map_files
from tests.io.geotiffs import UTM, write_geotiff
from tests.strategies import noise

RGB = noise((70, 83, 3), shades=11)
GRAY = RGB[..., 0].copy()
MASK = np.hypot(*np.ogrid[-20:50, -25:58]) < 24
SMALL = {
    "hlbp": {"pool": 2},
    "wavelet_energies": {"wavelets": "db2"},
    "gabor_energies": {"frequencies": 0.4},
    "radiomic_textures": {"bins": 6},
}
WITH_PARTS = [
    n for n, d in all_descriptors().items() if d.takes_parts and 2 in d.measure.dimensions
]

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(map_files, "_TILE_BYTES", 1)


@pytest.mark.parametrize("name", WITH_PARTS)
@pytest.mark.parametrize(
    "where", [{"window": 13, "step": 6, "mask": MASK}, {"cell": 17}, {"grid": (3, 2)}], ids="-".join
)
def test_out_holds_the_values_without_it(name, where):
    function, options = getattr(fastlbp, name), SMALL.get(name, {}) | where
    expected = function(GRAY, **options)
    out = np.full_like(expected, 7)
    assert function(GRAY, out=out, **options) is out
    assert_array_equal(out, expected)


@pytest.mark.parametrize("channel", [None, [2, 0]])
@pytest.mark.parametrize("where", [{"window": 5}, {"window": 9, "step": 3}, {"cell": 4}], ids=str)
def test_every_kind_of_out(where, channel):
    options = {"mapping": "riu2", "channel": channel, **where}
    expected = fastlbp.clbp_histogram(RGB, **options)
    with h5py.File("a.h5", "w") as file:
        chunks = (*[1] * bool(channel), 16, 12, 200)
        for out in (
            zarr.create_array({}, shape=expected.shape, dtype=expected.dtype, chunks=chunks),
            file.create_dataset("map", expected.shape, expected.dtype),
        ):
            assert_array_equal(fastlbp.clbp_histogram(RGB, out=out, **options)[...], expected)
    assert fastlbp.clbp_histogram(RGB, out="map.npy", **options) == "map.npy"
    assert_array_equal(np.load("map.npy"), expected, strict=True)
    fastlbp.clbp_histogram(RGB, out=Path("map.TIF"), **options)
    bands = np.concatenate(expected, axis=-1) if channel else expected
    assert_array_equal(tifffile.imread("map.TIF"), bands, strict=True)


@pytest.mark.parametrize("features", ["contrast", ("contrast", "correlation")])
def test_a_volumes_map_is_a_page_a_slice(features):
    volume, options = noise((9, 30, 41), shades=5), {"volume": True, "features": features}
    fastlbp.glcm_features(volume, window=3, out="map.tif", **options)
    expected = fastlbp.glcm_features(volume, window=3, **options)
    assert_array_equal(tifffile.imread("map.tif"), expected, strict=True)


@pytest.mark.parametrize("kind", ["area", "point", "turned"])
@pytest.mark.parametrize(
    ("where", "first", "pitch"),
    [({"window": 5, "step": 4}, (0, 0), (4, 4)), ({"cell": 10}, (4.5, 4.5), (10, 10))],
)
def test_a_map_lies_where_its_source_does(kind, where, first, pitch):
    source = write_geotiff("scene.tif", GRAY, kind=kind, nodata=0)
    fastlbp.intensity_statistics(source, features=("mean", "range"), out="map.tif", **where)
    with tifffile.TiffFile("map.tif") as file:
        page = file.pages.first
        assert page.is_tiled
        assert np.isnan(page.nodata)
        assert page.geotiff_tags["ProjectedCSTypeGeoKey"] == UTM
        assert 'sample="1" role="description">intensity_range<' in page.tags[42112].value
    ours, theirs = (
        fastlbp.io.sources.picture_of(each).place.affine for each in ("map.tif", source)
    )
    for row, col in (0, 0), (3, 5):
        at = first[1] + col * pitch[1], first[0] + row * pitch[0], 1
        assert_allclose(ours[:2, [0, 1, 3]] @ (col, row, 1), theirs[:2, [0, 1, 3]] @ at, 1e-12)


def test_gdal_reads_a_map():
    rasterio = pytest.importorskip("rasterio")
    for kind in "area", "point", "turned":
        source = write_geotiff("scene.tif", GRAY, kind=kind)
        expected = fastlbp.color_moments(source, window=5, step=3)
        fastlbp.color_moments(source, window=5, step=3, out="map.tif")
        with rasterio.open(source) as scene, rasterio.open("map.tif") as found:
            assert (found.crs, found.descriptions[3]) == (scene.crs, "std_red")
            assert_allclose(found.xy(2, 5), scene.xy(6, 15), 1e-12)
            assert_array_equal(np.moveaxis(found.read(), 0, -1), expected)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"out": "a.npy"}, "give window=, cell= or grid="),
        ({"out": "a.npy", "regions": MASK}, "give window=, cell= or grid="),
        ({"out": "a.png", "cell": 9}, r"must end in \.tif or \.npy"),
        ({"out": "absent/a.tif", "cell": 9}, "folder does not exist"),
        ({"out": np.empty((7, 9, 5)), "cell": 9}, r"shape \(7, 9, 5\), but the result \(7, 9, 6\)"),
        ({"out": np.empty((7, 9, 6), int), "cell": 9}, "holds int64"),
        ({"out": [], "cell": 9}, "must be an array"),
        ({"out": "image.tif", "cell": 9}, "would overwrite the input"),
        ({"out": "mask.tif", "mask": "mask.tif", "cell": 9}, "would overwrite the input"),
        ({"out": "a.tif", "mask": np.zeros((70, 83)), "cell": 9}, "the mask leaves no"),
    ],
)
def test_a_bad_out_is_refused_and_leaves_nothing(options, cause):
    tifffile.imwrite("image.tif", GRAY)
    tifffile.imwrite("mask.tif", MASK)
    with pytest.raises((ValueError, TypeError, OSError), match=cause):
        fastlbp.color_moments("image.tif", **options)
    assert sorted(os.listdir()) == ["image.tif", "mask.tif"]  # noqa: PTH208
    assert_array_equal(fastlbp.read_image("image.tif"), GRAY)


def test_an_array_cannot_be_both_image_and_out():
    both = np.zeros((20, 20, 6), np.float32)
    with pytest.raises(ValueError, match="one of the inputs"):
        fastlbp.color_moments(both, channel=0, window=3, out=both)


def test_the_limit_on_results_does_not_apply(monkeypatch):
    monkeypatch.setattr("fastlbp.parts.engine.MAX_VALUES", 1000)
    with pytest.raises(ValueError, match="out="):
        fastlbp.color_moments(GRAY, window=3)
    assert np.load(fastlbp.color_moments(GRAY, window=3, out="a.npy")).shape == (70, 83, 6)


STOPPED = """
import os, resource, signal, numpy as np, fastlbp
from fastlbp.io import map_files
image = np.zeros((300, 300), np.uint8)
fastlbp.color_moments(image, window=3)
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
for name in "old.tif", "new.npy":
    try:
        fastlbp.color_moments(image, window=3, out=name)
    except OSError as error:
        print(error.filename, flush=True)
map_files._write = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
fastlbp.color_moments(image[:9], window=3, out="new.npy")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a kill leaves a hidden draft")
def test_a_full_disk_or_a_kill_leaves_no_half_file():
    Path("old.tif").write_text("old")
    run = subprocess.run([sys.executable, "-c", STOPPED], capture_output=True, text=True)
    assert (run.returncode, run.stdout.split()) == (-signal.SIGKILL, ["old.tif", "new.npy"])
    assert [(each.name, each.read_text()) for each in Path().iterdir()] == [("old.tif", "old")]


def test_a_map_is_measured_only_near_its_mask(monkeypatch):
    volume, mask, seen = noise((20, 200, 200), shades=4), np.zeros((20, 200, 200), bool), []
    mask[2:5, 10:20, 10:20] = mask[15:17, 180:190, 170:180] = True
    fill = Slider.fill
    monkeypatch.setattr(Slider, "fill", lambda *each: seen.append(each[3].size) or fill(*each))
    options = {"volume": True, "window": 3, "features": "contrast"}
    found = fastlbp.glcm_features(volume, mask=mask, **options)
    assert 0 < sum(seen) < volume.size / 10
    box = np.s_[:7, :30, :30]
    assert_array_equal(found[box], fastlbp.glcm_features(volume[box], mask=mask[box], **options))
    assert np.count_nonzero(~np.isnan(found)) < 2000


@pytest.mark.parametrize("name", ["glcm_features", "intensity_statistics"])
def test_a_flat_window_in_a_volume_is_a_window_of_each_slice(name):
    volume, function = noise((3, 12, 14), shades=5), getattr(fastlbp, name)
    expected = [function(plane, window=5) for plane in volume]
    assert_allclose(function(volume, volume=True, window=(1, 5, 5)), expected, 1e-6, 1e-9)


@pytest.mark.parametrize("mask", [None, MASK], ids=["", "masked"])
def test_filter_maps(mask):
    options = {"filters": ("smooth", "structure"), "scales": (1, 2), "mask": mask}
    found = fastlbp.filter_maps(RGB, **options)
    assert_allclose(found, reference.filter_maps(RGB, **options), 1e-4, 1e-2)
    assert_array_equal(np.load(fastlbp.filter_maps(RGB, out="a.npy", **options)), found)
    lazy = zarr.array(RGB, chunks=(8, 8, 3))  # Some of its blocks lie wholly inside the mask.
    small = {"scales": 0.5, "mask": mask}
    assert_array_equal(fastlbp.filter_maps(lazy, **small), fastlbp.filter_maps(RGB, **small))
    each = fastlbp.filter_maps(np.moveaxis(RGB, -1, 0), channel="each", channel_axis=0, **options)
    assert_array_equal(each[1], fastlbp.filter_maps(RGB[..., 1], **options), strict=True)


def save(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


def test_the_command_maps_one_image(capsys, monkeypatch):
    save("a.png", RGB)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    words = "map a.png -o a.npy --descriptor glcm_features --window 7 --step 4 --bins 8 --channel 1"
    assert main(words.split()) == 0
    assert "100%" in capsys.readouterr().err
    expected = fastlbp.glcm_features(RGB, window=7, step=4, bins=8, channel=1)
    assert_array_equal(np.load("a.npy"), expected)


def test_the_command_maps_a_folder_again_and_again(capsys):
    for name in "x/1", "y/1":
        save(f"photos/{name}.png", GRAY)
        save(f"photos/{name}_mask.png", MASK)
    Path("photos/bad.png").write_text("no image")
    words = "map photos -o photos/maps --masks photos --descriptor filter_maps --scales 1,2"
    for _ in range(2):
        assert main(words.split()) == 1
        said = capsys.readouterr()
        assert "Wrote 2 maps" in said.out
        assert "2 files are masks" in said.err
        assert "bad.png" in said.err
    expected = fastlbp.filter_maps(GRAY, scales=(1, 2), mask=MASK)
    assert_array_equal(tifffile.imread("photos/maps/y/1.tif"), expected)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.png -o m.tif", "give one --descriptor"),
        ("a.png -o m.tif --descriptor hlbp", "needs --window, --cell or --grid"),
        ("a.png -o m.png --descriptor filter_maps", "must end in .tif or .npy"),
        ("a.png b.tif -o m.tif --descriptor filter_maps", "give a folder"),
        ("b.tif -o b.tif --descriptor filter_maps", "would overwrite the input"),
        ("a.png b.tif -o . --descriptor filter_maps", "would overwrite the input"),
        ("a.png b.png b.tif -o maps --descriptor filter_maps", "would both be mapped"),
        ("a.png -o m.tif --descriptor filter_maps --window 5", "has no option --window"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(words, cause, capsys):
    for name in "a.png", "b.png", "b.tif":
        save(name, GRAY)
    assert main(["map", *words.split()]) == 2
    assert cause in capsys.readouterr().err
    assert len(list(Path().iterdir())) == 3


def test_only_our_own_maps_in_the_output_folder_are_no_images(capsys):
    save("scenes/a.tif", GRAY), save("scenes/raw/a.tif", RGB)
    assert (
        main(["map", "scenes", "-o", "scenes/raw", "--descriptor", "filter_maps", "--scales", "1"])
        == 2
    )
    assert "would overwrite the input" in capsys.readouterr().err
    assert_array_equal(fastlbp.read_image("scenes/raw/a.tif"), RGB)


def test_an_input_that_is_opened_twice_is_no_output():
    np.save("a.npy", floats := GRAY.astype(np.float32))
    save("a.tif", GRAY), zarr.save("a.zarr", floats[..., None])
    with h5py.File("a.h5", "w") as file:
        file["a"] = floats[..., None]
        for image, out in (
            (np.load("a.npy", "r"), "a.npy"),
            (Image.open("a.tif"), "a.tif"),
            (zarr.open("a.zarr"), zarr.open("a.zarr")),
            (file["a"], file["a"]),
        ):
            with pytest.raises(ValueError, match="input"):
                fastlbp.filter_maps(image, filters="smooth", scales=1, out=out)


@pytest.mark.parametrize("shape", [(8, 4, 4), (8, 8, 4), (4, 4)])
def test_a_tiff_of_one_column(shape):
    image, options = noise(shape), {"volume": len(shape) == 3, "cell": 4, "features": "mean"}
    found = tifffile.imread(fastlbp.intensity_statistics(image, out="a.tif", **options))
    assert_array_equal(found, fastlbp.intensity_statistics(image, **options), strict=True)
