"""Every descriptor on every kind of part: each is the descriptor of that part alone."""

import contextlib
import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp import reference
from fastlbp.features.descriptors import all_descriptors
from fastlbp.parts.engine import open_layers
from fastlbp.parts.partitions import Grid, Windows
from fastlbp.parts.regions import Regions
from fastlbp.reference.parts import describe_parts
from tests.strategies import noise

FLAT = {name: each for name, each in all_descriptors().items() if 2 in each.measure.dimensions}
WITH_PARTS = {name: each for name, each in FLAT.items() if each.takes_parts}
SMALL = {
    "hlbp": {"pool": 2},
    "wavelet_energies": {"wavelets": ("haar", "bior3.3")},
    "gabor_energies": {"frequencies": (0.4,), "orientations": 2},
}
RGB = noise((45, 52, 3), shades=9)
MASK = np.add(*np.indices((45, 52))) > 24
LABELS = np.zeros((45, 52), np.int32)
LABELS[2:30, 3:30], LABELS[20:, 25:], LABELS[0, 51], LABELS[24:27, 30:33] = 1, 4, 2, 0
PARTS = {
    "cell": {"cell": 17},
    "grid": {"grid": (2, 3)},
    "window": {"window": 19, "step": 11},
    "regions": {"regions": LABELS},
}


def alone(name):
    """Return the descriptor of one crop, or its empty value."""
    measure, _ = WITH_PARTS[name].configure(SMALL.get(name, {}))

    def describe(crop, inside):
        mask = None if inside.all() else inside
        if min(inside.shape) >= measure.least:
            with contextlib.suppress(fastlbp.NothingToMeasure):
                return WITH_PARTS[name].function(crop, mask=mask, **SMALL.get(name, {}))
        return np.full(measure.length, measure.empty)

    return describe


# Codes lie where their centres do, and Gabor pools the whole image: their own tests check those.
ALONE = [
    (name, kind)
    for name, declared in WITH_PARTS.items()
    for kind, partition in [
        ("cell", Grid),
        ("grid", Grid),
        ("window", Windows),
        ("regions", Regions),
    ]
    if partition not in declared.measure.looks_around
]


@pytest.mark.parametrize(("name", "kind"), ALONE)
@pytest.mark.parametrize("mask", [None, MASK], ids=["", "masked"])
def test_a_part_is_described_alone(name, kind, mask):
    ours = WITH_PARTS[name].function(RGB, mask=mask, **PARTS[kind], **SMALL.get(name, {}))
    inside = np.ones_like(MASK) if mask is None else mask
    assert_allclose(ours, describe_parts(alone(name), RGB, inside, **PARTS[kind]), 1e-4, 1e-6)
    assert ours.dtype == (np.float32 if kind == "window" else np.float64)


@pytest.mark.parametrize("name", [name for name, kind in ALONE if kind == "regions"])
def test_nothing_outside_a_region_matters(name):
    options = SMALL.get(name, {}) | {"regions": LABELS}
    signature = inspect.signature(WITH_PARTS[name].function).parameters
    options |= {"value_range": (0, 256)} if "value_range" in signature else {}
    options |= {"threshold": 5} if "threshold" in signature else {}
    image = RGB[..., 0].astype(np.float32)
    spoiled = np.where(LABELS > 0, image, np.nan)
    function = WITH_PARTS[name].function
    assert_array_equal(function(spoiled, **options), function(image, **options))


@pytest.mark.parametrize("name", FLAT)
def test_each_channel_adds_a_first_axis_and_flattens_to_the_row_of_extract(name):
    options = SMALL.get(name, {}) | ({"grid": (2, 1)} if name in WITH_PARTS else {})
    function, bands = FLAT[name].function, noise((45, 52, 5))
    each = function(bands, channel="each", **options)
    assert_array_equal(each, [function(bands[..., band], **options) for band in range(5)])
    assert_array_equal(function(bands, channel=4, **options), each[4])
    transformer = getattr(fastlbp, FLAT[name].transformer)(channel="each", **options)
    assert_array_equal(transformer.fit_transform([bands, bands]), [each.ravel()] * 2)
    assert len(set(transformer.get_feature_names_out())) == each.size


@pytest.mark.parametrize(
    "function", [fastlbp.to_gray, fastlbp.lbp_codes, lambda im, **o: fastlbp.max_pool(im, 3, **o)]
)
def test_maps_take_a_channel(function):
    assert_array_equal(function(RGB, channel="each")[2], function(RGB[..., 2]))
    with pytest.raises(ValueError, match="no channel 3"):
        function(RGB, channel=3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cell": 12, "window": 13}, "only one of"),
        ({"cell": 10}, "cell=10 is too small.*11"),
        ({"cell": 46}, "too small: cell=46"),
        ({"window": 9}, "window=9 is too small"),
        ({"window": 12}, "must be odd"),
        ({"step": 2}, "give window="),
        ({"grid": (5, 1)}, "too small.*55 x 11"),
        ({"grid": 3}, r"grid must be \(rows, cols\)"),
        ({"regions": LABELS - 1}, "negative"),
        ({"regions": LABELS * 0.5}, "whole numbers"),
        ({"regions": LABELS * 10**8}, "region_table"),
        ({"cell": 20, "mask": np.eye(45, 52)}, "the mask leaves no code"),
        ({"volume": True}, "volume"),
    ],
)
def test_bad_parts_are_refused_with_their_cause(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fastlbp.hlbp(RGB, **options)


def test_a_region_has_the_histograms_of_the_radii_that_fit():
    labels = np.pad(np.ones((4, 40), int), ((3, 38), (2, 10)))
    for function in fastlbp.lbp_histogram, fastlbp.clbp_histogram:
        both, inner = (function(RGB, regions=labels, radius=r, mapping="riu2") for r in ((1, 2), 1))
        assert_array_equal(both, np.hstack([inner, 0 * inner]))
        assert inner.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["lbp_histogram", "clbp_histogram", "hlbp", "glcm_features"])
@pytest.mark.parametrize("mask", [None, np.ones((45, 52))], ids=["", "masked"])
def test_nan_around_regions_that_are_all_too_small_gives_empty_rows(name, mask):
    labels, options = np.zeros((45, 52), int), {"value_range": "own"} if "glcm" in name else {}
    labels[3, 3], labels[9, 9] = 1, 2
    found = getattr(fastlbp, name)(
        np.where(labels, 1, np.nan), regions=labels, mask=mask, **options
    )
    assert len(found) == 2
    assert not np.nan_to_num(found).any()


def test_no_region_gives_no_row():
    assert fastlbp.color_moments(RGB, regions=0 * LABELS, mask=MASK).shape == (0, 6)


def test_a_region_costs_its_own_box_alone(monkeypatch):
    measure, seen = WITH_PARTS["color_moments"].measure, []
    monkeypatch.setattr(measure, "describe", lambda _, scene: seen.append(scene.shape) or 0)
    labels = np.arange(1, 257).reshape(16, 16).repeat(8, 0).repeat(8, 1)
    fastlbp.color_moments(noise((128, 128)), regions=labels)
    assert seen == [(8, 8)] * 256


@pytest.mark.kernels
@given(st.lists(st.integers(1, 9), min_size=2, max_size=3), st.sampled_from(["u1", ">i4", "i8"]))
def test_boxes_equal_scipys(shape, dtype):
    from scipy.ndimage import find_objects

    labels = np.random.default_rng(sum(shape)).integers(0, 12, shape)
    regions = open_layers(labels, len(shape), regions=labels.astype(dtype)).regions
    boxes = [tuple(map(slice, *box)) for box in regions.boxes]
    assert boxes == list(filter(None, find_objects(labels)))
    ids, areas = np.unique(labels[labels > 0], return_counts=True)
    assert (regions.ids.tolist(), regions.areas.tolist()) == (ids.tolist(), areas.tolist())


class TestSlidingCodes:
    @pytest.mark.kernels
    @given(
        st.tuples(st.integers(5, 40), st.integers(5, 40)),
        st.sampled_from([1, 3, 9, 101]),
        st.sampled_from([1, 2, 7, 90]),
        st.sampled_from(
            [
                {},
                {"mapping": "riu2"},
                {"points": 4, "radius": 1, "mapping": "riu2"},
                {"radius": (1, 2), "mapping": "u2"},
            ]
        ),
        st.booleans(),
        st.booleans(),
    )
    def test_equal_the_reference(self, shape, window, step, pattern, masked, normalize):
        mask = np.ones(shape, bool)
        mask[5:, 3:6] = False
        options = {"window": window, "step": step, "mask": mask if masked else None, **pattern}
        ours = fastlbp.lbp_histogram(noise(shape), normalize=normalize, **options)
        theirs = reference.lbp_histogram(noise(shape), normalize=normalize, **options)
        assert_array_equal(ours, theirs, strict=True)

    @pytest.mark.parametrize(("shape", "step"), [((601, 130), 5), ((20, 501), 2)])
    def test_across_tiles(self, shape, step):
        options = {"window": 7, "step": step}
        ours = fastlbp.lbp_histogram(noise(shape), **options)
        assert_array_equal(ours, reference.lbp_histogram(noise(shape), **options))
