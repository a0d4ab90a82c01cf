"""Tiles, threads, batches and arrays that are not in memory all give the same values."""

import tracemalloc

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp import glcm, glcm_features, radiomic_textures, reference
from fastlbp.cli.main import main
from fastlbp.parts import layers
from tests.parts.chunked import Chunked
from tests.strategies import noise

CAMERA = skimage.data.camera()[:401, :333]
DISC = np.hypot(*np.ogrid[-200:201, -166:167]) < 150
LABELS = np.add.outer(np.arange(401) // 9 * 40, np.arange(333) // 9) * ~DISC + 5000 * DISC
VOLUME = CAMERA[:400, :330].reshape(40, 60, 55)
WHERE = [
    {},
    {"mask": DISC, "value_range": "own"},
    {"cell": 30},
    {"regions": LABELS, "value_range": "own", "bin_width": 8},
    {"window": 9, "step": 3, "mask": DISC, "bins": 16},
]


@pytest.mark.kernels
@pytest.mark.parametrize("symmetric", [False, True])
def test_tiles_count_each_pair_once(symmetric):
    options = {"offsets": [(0, 1), (7, -3), (-90, 0)], "symmetric": symmetric, "mask": DISC}
    assert_array_equal(
        glcm(np.asfortranarray(CAMERA), **options), reference.glcm(CAMERA, **options)
    )


@pytest.mark.kernels
@pytest.mark.parametrize("slices", [None, "mean", "merge"])
def test_tiles_of_a_volume(slices):
    options = {"volume": True, "slices": slices, "bins": 12, "distance": 2}
    assert_allclose(
        glcm_features(VOLUME, **options), reference.glcm_features(VOLUME, **options), 1e-9
    )


def test_a_large_image_that_is_almost_flat_keeps_its_digits():
    image = np.full((600, 600), 4000, np.uint16)
    image[5, 5] = 4001
    options = {"value_range": (0, 4095), "bin_width": 1, "features": "cluster_prominence"}
    odd = 2 / (600 * 599)
    expected = odd * (1 - odd) ** 4 + (1 - odd) * odd**4
    assert glcm_features(image, directions="each", **options)[0] == pytest.approx(expected, 1e-12)
    assert not glcm_features(image[:20, :20], window=3, **options)[8:].any()


@pytest.mark.parametrize("function", [glcm_features, radiomic_textures])
def test_threads_change_no_value(function):
    calls = [(CAMERA, where) for where in WHERE[: 5 if function is glcm_features else 4]]
    calls += [(VOLUME, {"volume": True, "directions": each}) for each in ("mean", "merge")]
    results = []
    for threads in 1, 3:
        fastlbp.set_num_threads(threads)
        results.append([function(image, **options) for image, options in calls])
    for one, three in zip(*results, strict=True):
        assert_array_equal(one, three)


@pytest.mark.parametrize(
    ("image", "where"),
    [
        *((CAMERA, each) for each in WHERE),
        (VOLUME, {"volume": True}),
        (VOLUME, {"volume": True, "slices": "mean", "value_range": "own"}),
    ],
)
def test_an_array_that_is_not_in_memory_is_read_a_tile_at_a_time(image, where, monkeypatch):
    monkeypatch.setattr(layers, "BLOCK_BYTES", 10_000)
    unread = {key: Chunked(each) if np.ndim(each) == 2 else each for key, each in where.items()}
    assert_array_equal(
        glcm_features(source := Chunked(image), **unread), glcm_features(image, **where)
    )
    assert source.largest < 20_000


@pytest.mark.parametrize(
    ("image", "options", "megabytes"),
    [
        (Chunked(np.broadcast_to(np.uint8(7), (12_000, 12_000))), {}, 70),
        (CAMERA, {"window": 7, "features": "joint_entropy"}, 15),
        (CAMERA, {"cell": 3, "features": "joint_entropy"}, 30),
    ],
)
def test_memory_follows_the_result(image, options, megabytes):
    fastlbp.set_num_threads(2)
    glcm_features(CAMERA[:200], **options)
    tracemalloc.start()
    glcm_features(image, **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < megabytes * 2**20


def test_a_run_of_more_than_65535_pixels():
    found = radiomic_textures(np.zeros((1, 70_000), np.uint8), families="glrlm")
    assert found[1] == pytest.approx((70_000**2 + 3) / 4)


@pytest.mark.parametrize("name", ["glcm_features", "radiomic_textures"])
@pytest.mark.parametrize("options", [{}, {"value_range": "own"}, {"cell": 5}], ids=str)
def test_a_stack_gives_each_images_row(name, options):
    stack = noise((7, 11, 12, 3), shades=40)
    rows = [getattr(fastlbp, name)(image, **options).ravel() for image in stack]
    assert_array_equal(fastlbp.extract(stack, name, **options), rows)


def test_columns_name_distances_and_directions():
    def names(**options):
        transformer = fastlbp.GLCMFeatures(features=["contrast"], **options).fit([CAMERA])
        return list(transformer.get_feature_names_out())

    assert names(distance=(1, 3)) == ["glcm_contrast_d1", "glcm_contrast_d3"]
    assert names(distance=2, directions="each")[:2] == ["glcm_contrast_y0x2", "glcm_contrast_y-2x2"]


def test_the_command_takes_every_option(tmp_path):
    np.save(tmp_path / "scan.npy", scan := VOLUME[:5].astype(np.int16) - 100)
    words = "--volume --slices mean --families glszm,glcm --bin-width 12.5 --value-range=-100,155"
    table = tmp_path / "table.csv"
    arguments = ["extract", str(tmp_path / "scan.npy"), "-o", str(table), *words.split()]
    assert main([*arguments, "--descriptor", "radiomic_textures"]) == 0
    expected = radiomic_textures(
        scan, volume=True, slices="mean", families=("glszm", "glcm"), bin_width=12.5,
        value_range=(-100, 155),
    )  # fmt: skip
    assert_array_equal(np.genfromtxt(table, delimiter=",")[1, 1:], expected)
