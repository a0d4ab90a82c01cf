import tracemalloc

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp import lbp_histogram, reference
from fastlbp.batch.rows import row_maker
from fastlbp.features.lbp import patterns as lbp_patterns
from tests.strategies import images, layouts, noise

PATTERNS = [
    {},
    {"mapping": "u2"},
    {"mapping": "ri"},
    {"mapping": "riu2"},
    {"radius": 1},
    {"points": 3, "radius": 1.2},
    {"points": 7, "radius": 2.2},
    {"points": 10, "radius": 1.2},
    {"points": 12, "radius": 2.2, "mapping": "u2"},
    {"points": (8, 40), "radius": (1, 2.2), "mapping": "riu2"},
]
PARTS = [
    {},
    {"cell": 1},
    {"cell": 9},
    {"cell": 27},
    {"grid": (1, 2)},
    {"grid": (2, 1)},
    {"grid": (40, 7)},
]
jobs = st.tuples(
    images(least=27, most=130, dtypes=(np.uint8, np.float64)), layouts, st.sampled_from(PATTERNS)
)


def ragged_mask(shape, seed=0):
    mask = np.random.default_rng(seed).random(shape[:2]) > 0.01
    mask[:, -3:], mask[:9, :9] = False, True
    return mask


def blocks(shape, side, labels=5):
    """Return a label image of squares, in which 0 is background and label 2 never occurs."""
    coarse = noise((shape[0] // side + 1, shape[1] // side + 1)) % (labels + 1)
    coarse[coarse == 2], coarse[0, 0] = 1, labels
    return coarse.repeat(side, 0).repeat(side, 1)[: shape[0], : shape[1]]


def assert_as_reference(image, layout=np.asarray, **options):
    arranged = {k: layout(v) if k in ("mask", "regions") else v for k, v in options.items()}
    expected = reference.lbp_histogram(image, **options)
    assert_array_equal(lbp_histogram(layout(image), **arranged), expected, strict=True)


@pytest.mark.kernels
class TestAgainstTheReference:
    @given(jobs, st.sampled_from(PARTS), st.booleans(), st.booleans())
    def test_parts(self, job, parts, masked, normalize):
        image, layout, pattern = job
        mask = {"mask": ragged_mask(image.shape)} if masked else {}
        assert_as_reference(image, layout, **pattern, **parts, **mask, normalize=normalize)

    @given(jobs, st.integers(9, 30), st.booleans())
    def test_regions(self, job, side, masked):
        image, layout, pattern = job
        mask = {"mask": ragged_mask(image.shape)} if masked else {}
        assert_as_reference(image, layout, **pattern, **mask, regions=blocks(image.shape, side))

    @given(
        st.tuples(st.integers(1, 9), st.integers(9, 90), st.integers(9, 90)),
        st.sampled_from([(), (3,)]),
        st.sampled_from(PATTERNS),
        st.sampled_from([{}, {"cell": 9}, {"grid": (2, 1)}, {"grid": (2, 2)}, {"grid": (11, 3)}]),
        st.booleans(),
    )
    def test_a_stack_equals_its_images(self, shape, bands, pattern, parts, normalize):
        stack, options = noise(shape + bands, shades=6), pattern | parts | {"normalize": normalize}
        maker = row_maker(lbp_histogram, None, None, options)
        rows = np.array([lbp_histogram(image, **options).ravel() for image in stack])
        assert_array_equal(maker.stack_rows(stack), rows, strict=True)
        names = maker.columns(stack.shape[1:])
        assert len(set(names)) == len(names) == rows.shape[1]

    @pytest.mark.parametrize("shape", [(620, 700), (40, 8210), (9000, 40)])
    @pytest.mark.parametrize("mapping", [None, "riu2"])
    @pytest.mark.parametrize("kind", ["whole", "cell", "grid", "mask", "regions"])
    def test_tiles_and_threads_leave_no_seam(self, shape, mapping, kind):
        image = noise(shape, shades=4)
        options = {
            "whole": {},
            "cell": {"cell": 40},
            "grid": {"grid": (2, 5)},
            "mask": {"mask": ragged_mask(shape)},
            "regions": {"regions": blocks(shape, 50, labels=3)},
        }[kind] | {"mapping": mapping}
        expected = reference.lbp_histogram(image, **options)
        for threads, layout in (1, np.asarray), (2, np.asfortranarray), (7, np.asarray):
            fastlbp.set_num_threads(threads)
            assert_array_equal(lbp_histogram(layout(image), **options), expected)


@pytest.mark.parametrize("shape", [(700, 32, 32), (2, 520, 510), (3, 20, 20, 4)])
def test_extract_gives_each_images_histogram(shape):
    stack = noise(shape)
    stack[..., 3] = 255
    options = {"points": (8, 16), "radius": (1, 2), "mapping": "u2"}
    rows = [lbp_histogram(image, **options) for image in stack]
    assert_array_equal(fastlbp.extract(stack, lbp_histogram, **options), rows)


def test_agrees_with_opencvs_face_recognizer():
    image = np.random.default_rng(0).random((66, 98), np.float32)
    recognizer = cv2.face.LBPHFaceRecognizer_create(1, 8, 1, 1)
    recognizer.train([image], np.zeros(1, np.int32))
    assert_allclose(lbp_histogram(image, radius=1), recognizer.getHistograms()[0][0], atol=1e-7)


def test_it_counts_the_valid_codes():
    image = skimage.data.brick()
    codes = fastlbp.lbp_codes(image, points=16, radius=2, border="valid")
    counts = lbp_histogram(image, points=16, radius=2, normalize=False)
    assert_array_equal(counts, np.bincount(codes.ravel(), minlength=2**16))


@pytest.mark.parametrize(
    ("points", "mapping", "bins", "all_ones"),
    [
        *[(8, None, 256, 255), (8, "u2", 59, 57), (8, "ri", 36, 35), (8, "riu2", 10, 8)],
        *[(16, "u2", 243, 241), (100, "riu2", 102, 100), (500, "riu2", 502, 500)],
    ],
)
def test_the_length_depends_on_the_options_alone(points, mapping, bins, all_ones):
    options = {"points": points, "radius": 5, "mapping": mapping}
    assert_array_equal(lbp_histogram(np.ones((20, 20)), **options), np.eye(bins)[all_ones])
    assert lbp_histogram(noise((20, 20)), **options).shape == (bins,)


def test_several_resolutions_are_joined():
    image = noise((40, 50))
    each = [lbp_histogram(image, points=8 * k, radius=k, mapping="riu2", cell=16) for k in (1, 2)]
    joined = lbp_histogram(image, points=[8, 16], radius=np.array([1, 2]), mapping="riu2", cell=16)
    assert_array_equal(joined, np.dstack(each))
    assert lbp_histogram(image, radius=(1, 1.2, 5), mapping="riu2").shape == (30,)


def test_a_code_lies_in_the_cell_of_its_centre():
    counts = lbp_histogram(np.ones((9, 14)), cell=4, normalize=False)
    assert counts[..., 255].tolist() == [[9, 12, 12], [12, 16, 16]]


def test_a_grid_gives_rows_of_equal_length_for_any_size():
    faces = [noise(shape) for shape in ((112, 92), (61, 47), (5, 5))]
    rows = fastlbp.extract(faces, lbp_histogram, mapping="u2", grid=(8, 8))
    assert rows.shape == (3, 8 * 8 * 59)
    assert_allclose(rows.sum(axis=1), [64, 64, 9])  # A part with no code is zeros.


@pytest.mark.parametrize("filler", [np.nan, np.inf, -1e300, 1e-300])
@pytest.mark.parametrize(("points", "radius"), [(8, None), (16, 2), (12, 1.7)])
@pytest.mark.parametrize("argument", ["mask", "regions"])
def test_nothing_outside_matters(filler, points, radius, argument):
    image, inside = noise((70, 90), np.float64), ragged_mask((70, 90))
    options = {"points": points, "radius": radius, "mapping": "u2", argument: inside}
    spoiled = np.where(inside, image, filler)
    assert_array_equal(lbp_histogram(spoiled, **options), lbp_histogram(image, **options))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.float32])
def test_any_nonzero_value_is_inside_a_mask(dtype):
    image, mask = noise((60, 70)), ragged_mask((60, 70))
    shaded = (mask * (noise(mask.shape) | 2)).astype(dtype)
    assert_array_equal(lbp_histogram(image, mask=shaded), lbp_histogram(image, mask=mask))


def test_each_region_is_as_if_it_were_the_mask():
    image, regions = noise((60, 70)), blocks((60, 70), 9)
    rows = lbp_histogram(image, regions=regions)
    assert rows.shape == (5, 256)
    assert not rows[1].any()
    for label in 1, 3, 4, 5:
        assert_array_equal(rows[label - 1], lbp_histogram(image, mask=regions == label))
    assert lbp_histogram(image, regions=0 * regions).shape == (0, 256)


def test_thousands_of_regions_take_one_pass(monkeypatch):
    image, read = noise((500, 500)), []
    regions = np.arange(1, 10_001).reshape(100, 100).repeat(5, 0).repeat(5, 1)

    def plain_gray(pixels, inside):
        read.append(pixels.size)
        return fastlbp.parts.gray.plain_gray(pixels, inside)

    monkeypatch.setattr(lbp_patterns, "plain_gray", plain_gray)
    counts = lbp_histogram(image, mapping="riu2", regions=regions, normalize=False)
    assert_array_equal(counts.sum(axis=1), np.full(10_000, 9))
    assert image.size <= sum(read) < 1.1 * image.size


SQUARE = np.ones((20, 30), int)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"points": 32, "radius": 4}, ValueError, r"2\*\*32 bins.*mapping='riu2'"),
        ({"points": 24, "radius": 3, "cell": 2}, ValueError, "150 parts of 16777216 features"),
        ({"grid": (10**6, 10**6)}, ValueError, "use fewer parts"),
        ({"regions": SQUARE * 2**40}, ValueError, "use fewer parts"),
        ({"points": (8, 16), "radius": (1, 2, 3)}, ValueError, "equally long"),
        ({"points": (), "radius": ()}, ValueError, "number of resolutions"),
        ({"radius": (1, 12)}, ValueError, "radius 12 needs at least 25 x 25"),
        ({"cell": 21}, ValueError, r"shape \(20, 30\).*at least 21 x 21"),
        ({"cell": 0}, ValueError, "cell must be at least 1"),
        ({"cell": (4, 4)}, TypeError, "cell must be a whole number"),
        ({"grid": 4}, TypeError, r"grid must be \(rows, cols\)"),
        ({"grid": (4, 0)}, ValueError, "grid must be at least 1"),
        ({"cell": 4, "grid": (2, 2)}, ValueError, "only one of"),
        ({"cell": 4, "regions": SQUARE}, ValueError, "only one of"),
        ({"mask": SQUARE.T}, ValueError, r"mask has shape \(30, 20\)"),
        ({"mask": np.eye(20, 30)}, ValueError, "leaves no code.*3 x 3"),
        ({"mask": np.eye(20, 30), "cell": 5}, ValueError, "leaves no code"),
        ({"regions": SQUARE.T}, ValueError, r"regions has shape \(30, 20\)"),
        ({"regions": -SQUARE}, ValueError, "negative label"),
        ({"regions": SQUARE / 2}, TypeError, "whole numbers"),
        ({"normalize": "no"}, TypeError, "True or False"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        lbp_histogram(np.zeros((20, 30)), **options)


def test_nan_inside_a_mask_is_refused():
    with pytest.raises(ValueError, match="NaN or infinity inside the mask"):
        lbp_histogram(np.pad([[np.nan]], 5), mask=np.ones((11, 11)))


def traced(function, *args, **options):
    """Return a call's result and the most memory that it held, in MB."""
    tracemalloc.start()
    try:
        return function(*args, **options), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_a_memory_map_past_two_billion_pixels(tmp_path):
    side, patch = 50_000, noise((40, 40))
    image = np.memmap(tmp_path / "sparse", np.uint8, "w+", shape=(side, side))
    image[-50:-10, -50:-10] = patch
    expected = lbp_histogram(np.pad(patch, 10), normalize=False)
    expected[255] += (side - 2) ** 2 - expected.sum()
    fastlbp.set_num_threads(2)
    counts, megabytes = traced(lbp_histogram, image, normalize=False)
    (tmp_path / "sparse").unlink()
    assert_array_equal(counts, expected)
    assert counts[255] > 2**31
    assert megabytes < 50


@pytest.mark.parametrize(
    "layout",
    [np.transpose, np.flip, lambda a: a[:, ::2], lambda a: a.view(">u2"), lambda a: a.view("i8")],
)
def test_no_layout_is_copied_whole(tmp_path, layout):
    image = layout(np.memmap(tmp_path / "sparse", np.uint8, "w+", shape=(8000, 8000)))
    options = {"mask": np.broadcast_to(True, image.shape), "grid": (2, 2), "normalize": False}
    lbp_histogram(image[:99, :99], **options | {"mask": options["mask"][:99, :99]})  # Compiles.
    fastlbp.set_num_threads(2)
    counts, megabytes = traced(lbp_histogram, image, **options)
    assert counts[..., 255].sum() == (image.shape[0] - 2) * (image.shape[1] - 2)
    assert megabytes < 16
