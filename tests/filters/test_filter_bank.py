import itertools

import numpy as np
import pytest
import scipy.ndimage
import skimage.feature
import skimage.filters
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastlbp import reference
from fastlbp.features.filters import filter_bank
from fastlbp.features.filters.filter_bank import FilterBank
from tests.strategies import images, layouts, noise

FILTERS = ("smooth", "edges", "hessian", "structure")
WHOLE = np.s_[:, :]


def maps_of(image, filters=FILTERS, scales=(0.7, 3)):
    bank = FilterBank(filters, scales)
    out = np.full((*image.shape, len(bank.columns)), np.nan, np.float32)
    bank.fill(image, WHOLE, out)
    return out


def test_the_twin_equals_scipy_and_scikit_image():
    image, planes = noise((19, 23)).astype(float), []
    for scale in 0.6, 5:
        smooth = scipy.ndimage.gaussian_filter(image, scale, mode="nearest")
        hessian = skimage.feature.hessian_matrix(
            image, scale, "nearest", use_gaussian_derivatives=False
        )
        tensor = skimage.feature.structure_tensor(image, scale, "nearest")
        planes += [smooth, skimage.filters.sobel(smooth)]
        planes += [*skimage.feature.hessian_matrix_eigvals(hessian)]
        planes += [*skimage.feature.structure_tensor_eigenvalues(tensor)]
    twin = reference.filter_maps(image, filters=FILTERS, scales=(0.6, 5))
    assert_allclose(twin, np.dstack(planes), atol=1e-9)


@pytest.mark.kernels
@given(
    images(1, 80, color=(False,)),
    layouts,
    st.lists(st.sampled_from(FILTERS), min_size=1, unique=True),
    st.lists(st.sampled_from((0.1, 0.5, 1, 2.6, 17)), min_size=1, max_size=2, unique=True),
)
def test_equals_the_twin(image, layout, filters, scales):
    twin, top = reference.filter_maps(image, filters=filters, scales=scales), float(image.max())
    is_squared = np.char.startswith(FilterBank(filters, scales).columns, "structure")
    bound = 1e-6 * np.where(is_squared, 32 * top**2, top)
    assert (abs(maps_of(layout(image), filters, scales) - twin) <= bound).all()


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (2, 3), (4, 5)])
def test_slivers_under_the_largest_scale(shape):
    image, options = noise(shape, np.float64), {"filters": FILTERS, "scales": (1, 128)}
    assert_allclose(maps_of(image, **options), reference.filter_maps(image, **options), 1e-6, 1e-12)


@pytest.mark.parametrize(
    ("dtype", "offset"), [("u2", 65_000), ("i2", -32_000), ("f4", 1e6), ("i8", 10**7)]
)
def test_an_offset_costs_no_accuracy(dtype, offset):
    image = noise((40, 40)) % 4
    moved = maps_of((image + np.float64(offset)).astype(dtype), FILTERS[1:], 8)
    twin = reference.filter_maps(image, filters=FILTERS[1:], scales=[8])
    assert (abs(moved - twin) <= 1e-5 * abs(twin).max(axis=(0, 1))).all()


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_tiles_and_blocks_change_no_bit(dtype, monkeypatch):
    image, bank = noise((50, 150), dtype), FilterBank(FILTERS, (0.7, 3))
    whole = maps_of(image)
    tiled = np.empty_like(whole)
    cuts = (0, 1, 3, 20, 49, 50), (0, 1, 2, 21, 90, 148, 150)
    for spans in itertools.product(*map(itertools.pairwise, cuts)):
        frame = tuple(slice(max(a - bank.reach, 0), b + bank.reach) for a, b in spans)
        own = [slice(a - f.start, b - f.start) for (a, b), f in zip(spans, frame, strict=True)]
        bank.fill(image[frame], own, tiled[tuple(itertools.starmap(slice, spans))])
    assert_array_equal(tiled, whole)
    monkeypatch.setattr(filter_bank, "BLOCK", (11, 40))
    assert_array_equal(maps_of(image), whole)


@pytest.mark.kernels
@pytest.mark.parametrize(
    "view",
    [lambda a: a[1:7, 2:8, 3:9], lambda a: a[::2, ::2, ::2].T, lambda a: a[:6, 5::-1, :6]],
    ids=["crop", "transposed", "reversed"],
)
def test_a_view_is_filled_and_nothing_beside_it(view):
    image, (filled, expected) = noise((6, 6)), np.zeros((2, 12, 12, 12), np.float32)
    FilterBank(FILTERS, 1).fill(image, WHOLE, view(filled))
    view(expected)[...] = maps_of(image, scales=1)
    assert_array_equal(filled, expected)


def test_columns():
    assert FilterBank(["hessian", "smooth"], np.array([2, 0.5])).columns == [
        "hessian_s2_larger", "hessian_s2_smaller", "smooth_s2",
        "hessian_s0.5_larger", "hessian_s0.5_smaller", "smooth_s0.5",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("filters", "scales", "message"),
    [
        ("sobel", 1, "filters must be one of 'smooth'"),
        ((), 1, "filters must hold one value or more"),
        ("edges", (1, 1.0), "scales must .* each once"),
        ("edges", (0, 1), "scales must be above 0"),
        ("edges", 129, "at most 128"),
        ("edges", range(1, 66), "at most 64"),
    ],
)
def test_bad_options(filters, scales, message):
    with pytest.raises(ValueError, match=message):
        FilterBank(filters, scales)


@pytest.mark.parametrize("pixel", [np.nan, -np.inf, 1e19])
def test_pixels_whose_maps_would_not_be_finite(pixel):
    with pytest.raises(ValueError, match="must be finite and within"):
        maps_of(np.array([[0, pixel]]))


@pytest.mark.parametrize("out", [np.empty((4, 4, 2), np.float32), np.empty((4, 4, 1))])
def test_an_out_that_does_not_fit(out):
    with pytest.raises(ValueError, match=r"float32 array of shape \(4, 4, 1\)"):
        FilterBank("edges", 1).fill(noise((4, 4)), WHOLE, out)
