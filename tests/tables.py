"""Seeded tables of samples, for the tests of clustering and the PNN."""

import contextlib
from unittest import mock

import numpy as np
from hypothesis import strategies as st

FLOATS = (np.float32, np.float64)


def blobs(n, features, count, dtype=np.float64, *, apart=3, seed=0):
    """Samples of spread 1 around ``count`` means, and the mean that each belongs to."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % count
    means = apart * rng.standard_normal((count, features))
    return (means[truth] + rng.standard_normal((n, features))).astype(dtype), truth


@st.composite
def problems(draw):
    """Samples, and centres near some of them, in sizes on both sides of every tile's edge."""
    n, count = draw(st.integers(1, 300)), draw(st.sampled_from((1, 2, 3, 5, 13, 14, 15, 49, 101)))
    features = draw(st.sampled_from((1, 2, 3, 4, 5, 8, 12, 16, 17, 33, 59, 64, 130)))
    apart, seed = draw(st.sampled_from((0, 2, 300))), draw(st.integers(0, 2**16))
    table, _ = blobs(n + count, features, 4, apart=apart, seed=seed)
    table = (table + draw(st.sampled_from((0, 1000)))).astype(draw(st.sampled_from(FLOATS)))
    return table[:n].copy(), table[n:].copy()


def tolerance(samples):
    return 2e-4 if samples.dtype == np.float32 else 1e-10


@contextlib.contextmanager
def distances_by(products):
    """Take one of the two routes to distances, whichever suits this CPU."""
    with mock.patch("fastlbp.clustering.samples.PRODUCTS_PAY", products):
        yield
