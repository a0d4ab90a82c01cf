import functools
import gc
import sys
import threading
import time
import tracemalloc
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

import fastlbp
from fastlbp import extract, hlbp, read_image, reference
from fastlbp.batch.extraction import Failure, map_images
from tests.image_files import each_descriptor, write_images
from tests.strategies import DTYPES, layouts, noise


def one_by_one(images, function=hlbp, **options):
    return np.array([function(image, **options).ravel() for image in images])


@pytest.fixture
def paths(tmp_path):
    return write_images(tmp_path, 5)


@each_descriptor
def test_every_route_gives_the_functions_rows(paths, declared, options):
    arrays = [read_image(path) for path in paths]
    expected = one_by_one(arrays, declared.function, **options)
    for images in (paths, arrays, np.array(arrays), iter(arrays)):
        assert_array_equal(extract(images, declared.function, **options), expected, strict=True)
    assert_array_equal(extract(paths, declared.name, **options), expected)
    assert_array_equal(extract(paths, functools.partial(declared.function, **options)), expected)


@given(
    count=st.integers(1, 20),
    shape=st.tuples(st.integers(11, 50), st.integers(11, 50)),
    bands=st.sampled_from([(), (1,), (3,)]),
    dtype=st.sampled_from((*DTYPES, np.int16)),
    layout=layouts,
    container=st.sampled_from([np.asarray, list, iter]),
)
@pytest.mark.kernels
def test_stacks_in_any_layout_equal_the_reference(count, shape, bands, dtype, layout, container):
    stack = noise((count, *shape, *bands), dtype)
    expected = [reference.hlbp(np.squeeze(image)) for image in stack]
    assert_array_equal(extract(container(layout(stack))), expected)


@pytest.mark.parametrize(
    "holder",
    [
        lambda paths: tuple(map(Path, paths)),
        lambda paths: (path for path in paths),
        lambda paths: pd.Series(paths, index=[9, 4, 7, 0, 1]),
        lambda paths: pd.DataFrame({"path": paths}),
        np.array,
        lambda paths: np.array(paths, object)[:, None],
        lambda paths: [Image.open(path) for path in paths],
        lambda paths: [paths[0], Path(paths[1]), Image.open(paths[2]), *map(read_image, paths[3:])],
    ],
)
def test_whatever_holds_the_images(paths, holder):
    assert_array_equal(extract(holder(paths)), one_by_one(paths))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("P", "png"), ("RGBA", "png"), ("LA", "png"), ("CMYK", "jpg"), ("1", "bmp")],
)
def test_a_pillow_image_equals_its_file(tmp_path, mode, suffix):
    path = tmp_path / f"image.{suffix}"
    Image.fromarray(noise((30, 40, 4))).convert(mode).save(path)
    with Image.open(path) as image:
        assert_array_equal(extract([image, image.copy()]), extract([path, path]))


def test_generators_that_reuse_their_buffer_or_close_their_file(paths):
    def refilled():
        frame = np.empty((64, 72, 3), np.uint8)
        for path in paths:
            frame[:] = read_image(path)
            yield frame

    def opened():
        for path in paths:
            with Image.open(path) as image:
                yield image

    for generator in (refilled, opened):
        assert_array_equal(extract(generator()), one_by_one(paths))


def test_pillow_may_be_half_imported_on_another_thread(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL.Image", types.ModuleType("PIL.Image"))
    assert extract([np.eye(2)], np.sum).tolist() == [[2]]


def test_a_data_set_with_only_a_length_and_an_index(paths):
    class Photos:
        def __len__(self):
            return len(paths)

        def __getitem__(self, index):
            return read_image(paths[index])

    assert_array_equal(extract(Photos()), one_by_one(paths))


@pytest.mark.parametrize("n_jobs", [1, 2, 7, -1])
def test_mixed_images_keep_their_order_on_any_number_of_threads(n_jobs):
    shapes = [(20, 20), (300, 310), (20, 20, 3), (20, 21), (150, 200, 3)]
    images = [noise(shapes[seed % 5], DTYPES[seed % 2], seed=seed) for seed in range(200)]
    assert_array_equal(extract(images, n_jobs=n_jobs), one_by_one(images))


def test_lists_of_transposed_or_big_endian_patches():
    for turn in (np.transpose, lambda patch: patch.astype(">u2")):
        patches = [turn(noise((20, 24), np.uint16, seed=seed)) for seed in range(4)]
        assert_array_equal(extract(patches), one_by_one(patches))


@pytest.mark.parametrize("side", [147, 148])  # The largest stacked, and the least that share.
def test_photographs_that_share_decoding_memory(tmp_path, side):
    paths = write_images(tmp_path, 3, (side, side, 3), "jpg") * 10
    assert_array_equal(extract(paths, n_jobs=2), one_by_one(paths))
    kept = []
    extract(paths[:2], lambda image: kept.append(image) or 0, n_jobs=1)
    assert_array_equal(kept[0], read_image(paths[0]))


def test_a_stack_of_several_blocks_and_a_memory_map(tmp_path, monkeypatch):
    monkeypatch.setattr("fastlbp.batch.extraction._BLOCK_BYTES", 3000)
    np.save(tmp_path / "stack.npy", stack := noise((20, 20, 24)))
    assert_array_equal(extract(np.load(tmp_path / "stack.npy", mmap_mode="r")), one_by_one(stack))


def test_crops_of_different_sizes_with_a_grid():
    crops = [noise(shape) for shape in [(50, 40), (90, 71), (64, 64, 3)]]
    assert extract(crops, "lbp_histogram", mapping="u2", grid=(8, 8)).shape == (3, 64 * 59)


def test_rows_whose_columns_would_differ_in_meaning_are_refused():
    for other in [(48, 32), (64, 64)]:  # The first gives as many values.
        with pytest.raises(ValueError, match=r"image 1: .*do not line up.*image 0.*\(32, 48\)"):
            extract([noise((32, 48)), noise(other)], "hog")
    assert len(extract([noise((32, 48)), noise((33, 49, 3))], "hog")) == 2


def test_masks(tmp_path, paths):
    masks = [np.tri(64, 72, shift, bool) for shift in range(5)]
    expected = np.array([hlbp(path, mask=mask) for path, mask in zip(paths, masks, strict=True)])
    files = [tmp_path / f"mask{index}.png" for index in range(5)]
    for mask, file in zip(masks, files, strict=True):
        Image.fromarray(mask).save(file)
    for holder in (masks, np.array(masks) * 255, iter(masks), files, pd.Series(files)):
        assert_array_equal(extract(paths, masks=holder), expected)
    for shared in (masks[0], files[0], Image.fromarray(masks[0])):
        assert_array_equal(extract(paths, masks=shared), one_by_one(paths, mask=masks[0]))
    assert_array_equal(extract(paths[:2], masks=[masks[0], None]), [expected[0], hlbp(paths[1])])


def test_bad_masks(paths):
    mask = np.ones((64, 72), bool)
    with pytest.raises(ValueError, match="5 images but 2 masks"):
        extract(paths, masks=[mask] * 2)
    with pytest.raises(ValueError, match="more masks than images"):
        extract(iter(paths), masks=[mask] * 6)
    with pytest.raises(ValueError, match=r"0001\.png: the mask has shape"):
        extract(paths[:2], masks=[mask, mask.T])
    with pytest.raises(TypeError, match="hog takes no masks"):
        extract(paths, "hog", masks=mask)


@pytest.mark.parametrize("container", [np.asarray, iter])
def test_channels(container):
    stack = noise((3, 20, 24, 5))
    bands = [one_by_one(stack[..., band]) for band in range(5)]
    assert_array_equal(extract(container(stack), channel=4), bands[4])
    assert_array_equal(extract(container(stack), channel="each"), np.hstack(bands))
    with pytest.raises(ValueError, match="image 0: there is no channel 5"):
        extract(container(stack), channel=5)
    with pytest.raises(ValueError, match="channel="):
        extract(container(stack))


@pytest.mark.parametrize(
    "image",
    [noise((40, 40)), noise((40, 40, 3)), noise((40, 40, 4)), Image.new("L", (40, 40)), "a.png"],
)
def test_a_single_image_is_refused(image):
    with pytest.raises((ValueError, TypeError), match=r"pass \[(image|path)\]"):
        extract(image, np.mean)


def test_a_stack_of_narrow_images_has_one_reading():
    strips = noise((6, 40, 3))
    assert_array_equal(extract(strips[..., None], np.max).ravel(), strips.max((1, 2)))
    rgba = np.dstack([noise((20, 20, 3)), np.full((20, 20), 255, np.uint8)])
    assert_array_equal(extract(np.array([rgba] * 2)), [hlbp(rgba[..., :3])] * 2)


def test_any_callable_and_no_value_is_narrowed():
    images = [np.full((2, 2), 200, np.uint8), np.full((3, 3), 0.1)]
    assert extract(images, np.max).tolist() == [[200], [0.1]]
    assert extract(images, lambda image, by: [[len(image) * by]], by=2).tolist() == [[4], [6]]
    with pytest.raises(TypeError, match="image 0: the descriptor must return real numbers"):
        extract(images, lambda image: None)
    with pytest.raises(ZeroDivisionError, match="while working on image 1") as caught:
        extract(images, lambda image: 1 / (3 - len(image)))
    assert "1 / (3 - len(image))" in str(caught.value.__cause__)


def test_no_images():
    assert extract([]).shape == extract(np.empty((0, 32, 32))).shape == (0, 512)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"descriptor": "lbp"}, "descriptor must be one of.*lbp_histogram"),
        ({"descriptor": 3}, "descriptor must be"),
        ({"njobs": 3}, "extract of hlbp has no option 'njobs'; did you mean 'n_jobs'"),
        ({"pol": 3}, "hlbp has no option 'pol'; did you mean 'pool'"),
        ({"pool": 0}, "^pool must be"),
        ({"pool": 0, "on_error": "nan"}, "^pool must be"),
        ({"on_error": "skip"}, "on_error must be"),
        ({"channel": "green"}, "channel must be"),
        ({"channel": -1}, "channel must be"),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"executor": 4}, "executor must be"),
    ],
)
def test_bad_arguments(paths, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        extract(paths, **arguments)


def test_a_bad_file_is_named_or_gives_nan(paths):
    expected = one_by_one(paths)
    Path(paths[0]).write_bytes(Path(paths[0]).read_bytes()[:200])
    Path(paths[4]).unlink()
    with pytest.raises(ValueError, match=r"0000\.png: the file is truncated"):
        extract(paths)
    with pytest.warns(RuntimeWarning, match=r"000[04]\.png") as caught:
        found = extract(iter(paths), on_error="nan")
    expected[[0, 4]] = np.nan
    assert_array_equal(found, expected)
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_one_bad_image_in_a_stack():
    stack = noise((40, 20, 20), np.float32)
    expected = one_by_one(stack)
    stack[33, 5, 5] = expected[33] = np.nan
    with pytest.raises(ValueError, match=r"image 33: .*NaN"):
        extract(stack)
    with pytest.warns(RuntimeWarning, match="image 33"):
        assert_array_equal(extract(stack, on_error="nan"), expected)
    expected[33] = hlbp(stack[33], mask=~np.isnan(stack[33]))
    assert_array_equal(extract(np.ma.masked_invalid(stack)), expected)


def test_a_gap_in_a_column_of_paths(paths):
    with pytest.raises(ValueError, match=r"image 1: expected a path .* not nan"):
        extract(pd.Series([paths[0], np.nan]))


@pytest.mark.filterwarnings("ignore:.*its row is NaN")
@pytest.mark.parametrize("fails", [False, True])
def test_memory_holds_a_few_images_whatever_their_number(tmp_path, fails):
    paths = write_images(tmp_path, 1, (1000, 1000), "pgm") * 100
    arguments = {"masks": np.ones((2, 2)) if fails else None, "on_error": "nan", "n_jobs": 2}
    extract(paths[:1], **arguments)
    gc.disable()
    tracemalloc.start()
    try:
        extract(paths, **arguments)
        assert tracemalloc.get_traced_memory()[1] < 15e6
    finally:
        tracemalloc.stop()
        gc.enable()


def test_a_generator_is_read_only_a_little_ahead():
    described, ahead = [], []

    def frames():
        for made in range(60):
            ahead.append(made - len(described))
            yield np.zeros((1000, 1000), np.uint32)

    extract(frames(), lambda _: described.append(None) or 0, n_jobs=2)
    assert max(ahead) <= 12


def test_images_are_described_at_the_same_time():
    meeting = threading.Barrier(3, timeout=60)
    places = extract([np.eye(2)] * 3, lambda _: meeting.wait(), n_jobs=3)
    assert sorted(places.ravel()) == [0, 1, 2]


def test_an_error_stops_the_rest_and_restores_the_threads():
    calls, before = [], fastlbp.get_num_threads()

    def describe(_):
        calls.append(time.sleep(0.001))
        raise KeyError

    with pytest.raises(KeyError):
        extract([np.eye(2)] * 1000, describe, n_jobs=3)
    assert len(calls) < 100
    assert fastlbp.get_num_threads() == before


def test_progress(paths, capsys):
    for images in (paths, noise((5, 20, 20))):
        extract(images)
        assert not capsys.readouterr().err
        extract(images, progress=True)
        assert "5/5" in capsys.readouterr().err


def test_map_images_yields_results_and_failures_in_order(paths):
    first, failure = map_images(np.shape, [paths[0], "absent.png"], on_error="yield")
    assert first == (64, 72, 3)
    assert isinstance(failure, Failure)
    assert str(failure).startswith("absent.png: ")
    with pytest.raises(FileNotFoundError):
        list(map_images(np.shape, ["absent.png"]))
