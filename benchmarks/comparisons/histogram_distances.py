"""Chi-square distances, and face recognition, which they dominate."""

import functools

import cv2
import numpy as np
import skimage.data
from sklearn.metrics import pairwise

import fastlbp
from benchmarks.table import Comparison, Contest
from fastlbp import compat


@functools.cache
def _portraits():
    """Return 400 crops in the shape of the ORL faces: ten noisy shifts of each of 40 places."""
    rng, image = np.random.default_rng(0), fastlbp.to_gray(skimage.data.astronaut())
    places = np.mgrid[0:360:45, 0:400:80].reshape(2, -1).T
    corners = places.repeat(10, axis=0) + rng.integers(0, 5, (400, 2))
    crops = np.array([image[top : top + 112, left : left + 92] for top, left in corners])
    noisy = (crops + rng.normal(0, 2, crops.shape)).clip(0, 255).astype(np.uint8)
    return noisy, np.arange(40, dtype=np.int32).repeat(10)


def _grids_of_u2():
    return np.split(fastlbp.extract(_portraits()[0], "lbp_histogram", mapping="u2", grid=(8, 8)), 2)


def _random_shares():
    return np.random.default_rng(0).dirichlet(np.ones(256), (2, 1000))


_TABLES = {
    "200x200 LBP grids of 3,776 bins": _grids_of_u2,
    "1,000x1,000 of 256 bins, none empty": _random_shares,
}


def _distances(tables, dtype):
    X, Y = (table.astype(dtype) for table in _TABLES[tables]())
    return Contest(
        lambda: fastlbp.histogram_distances(X, Y),
        lambda: pairwise.additive_chi2_kernel(X, Y),
        lambda ours, theirs: np.testing.assert_allclose(ours, -theirs, rtol=1e-6),
    )


def _exponential(tables, dtype):
    X, Y = (table.astype(dtype) for table in _TABLES[tables]())
    return Contest(
        lambda: compat.sklearn.chi2_kernel(X, Y),
        lambda: pairwise.chi2_kernel(X, Y),
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, 0, 1e-6 * theirs.max()),
    )


def _recognition():
    images, people = _portraits()
    known, names, queries = images[::2].copy(), people[::2].copy(), images[1::2].copy()

    def ours():
        gallery, probes = (
            fastlbp.extract(each, "lbp_histogram", radius=1, grid=(8, 8))
            for each in (known, queries)
        )
        return names[fastlbp.histogram_distances(probes, gallery).argmin(axis=1)]

    def theirs():
        recognizer = cv2.face.LBPHFaceRecognizer_create()
        recognizer.train(known, names)
        return np.array([recognizer.predict(query)[0] for query in queries])

    def check(*answers):
        assert all(np.mean(each == people[1::2]) >= 0.95 for each in answers)

    return Contest(ours, theirs, check)


def _rows():
    for tables in _TABLES:
        for dtype in "float64", "float32":
            fields = f"{tables}, {dtype}", "scikit-learn"
            prepare = functools.partial(_distances, tables, dtype)
            yield Comparison("histogram_distances", "function", *fields, prepare)
            if "LBP" in tables:
                prepare = functools.partial(_exponential, tables, dtype)
                yield Comparison("chi2_kernel", "drop-in", *fields, prepare)
    yield Comparison(
        "face recognition, arrays to labels",
        "extract",
        "400 of 92x112",
        "OpenCV LBPH",
        _recognition,
        differs="the cells' edges and ties; the images have the ORL faces' shape but are no faces",
    )


COMPARISONS = list(_rows())
