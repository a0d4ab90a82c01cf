"""Options that come out of arrays. Small integer types wrap round under - and *."""

import numpy as np
import pytest

from fastlbp import compat
from tests.strategies import noise

IMAGE, TABLE = noise((40, 130)) // 4, noise((5, 4), np.float64)


@pytest.mark.parametrize("scalar", [np.uint8, np.int8, np.uint64])
@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("skimage.local_binary_pattern", [IMAGE], {"P": 16, "R": 70}),
        ("skimage.hog", [IMAGE], {"orientations": 100, "pixels_per_cell": (12, 20)}),
        ("skimage.graycomatrix", [IMAGE], {"distances": (100,), "angles": (3,), "levels": 100}),
        ("skimage.multiscale_basic_features", [IMAGE], {"sigma_min": 1, "sigma_max": 64}),
        ("skimage.gabor", [IMAGE], {"frequency": 1, "theta": 1, "offset": 2, "cval": 100}),
        ("mahotas.lbp", [IMAGE], {"radius": 70, "points": 12}),
        ("mahotas.haralick", [IMAGE], {"distance": 33}),
        ("skfuzzy.cmeans", [TABLE], {"c": 2, "m": 2, "error": 0, "maxiter": 127, "seed": 1}),
        ("sklearn.chi2_kernel", [TABLE], {"gamma": 2}),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_they_mean_what_plain_numbers_do(name, data, options, scalar):
    library, function = name.split(".")
    drop_in = getattr(getattr(compat, library), function)
    scalars = {
        key: tuple(map(scalar, value)) if isinstance(value, tuple) else scalar(value)
        for key, value in options.items()
    }
    np.testing.assert_equal(drop_in(*data, **scalars), drop_in(*data, **options))
