import inspect

import numpy as np
import pytest
import skfuzzy
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp.compat.skfuzzy import cmeans, cmeans_predict
from tests.tables import blobs


def _assert_same(ours, theirs):
    for mine, original in zip(ours, theirs, strict=True):
        assert type(mine) is type(original)
        assert np.shape(mine) == np.shape(original)
        assert_allclose(mine, original, rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize("ours", [cmeans, cmeans_predict])
def test_the_arguments_are_the_originals(ours):
    mine, original = (
        [(each.name, each.default) for each in inspect.signature(function).parameters.values()]
        for function in (ours, getattr(skfuzzy, ours.__name__))
    )
    assert mine == original


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize(
    ("n", "features", "c", "m"),
    [(7, 1, 1, 2), (301, 3, 4, 2), (200, 2, 3, 3.5), (500, 20, 13, 1.1)],
)
def test_all_results_are_the_originals(dtype, n, features, c, m):
    data = (10 * blobs(n, features, c)[0].T).astype(dtype)
    theirs = skfuzzy.cmeans(data, c, m, 1e-3, 40, seed=3)
    _assert_same(cmeans(data, c, m, 1e-3, 40, seed=3), theirs)
    for error in 0, 1e-3:
        arguments = data[:, ::2], theirs[0], m, error, 4
        _assert_same(cmeans_predict(*arguments, seed=1), skfuzzy.cmeans_predict(*arguments, seed=1))


@pytest.mark.parametrize("metric", ["cityblock", "seuclidean", lambda a, b: np.abs(a - b).max()])
def test_other_metrics(metric):
    arguments = blobs(70, 3, 3)[0].T, 3, 2, 1e-3, 5, metric
    _assert_same(cmeans(*arguments, seed=0), skfuzzy.cmeans(*arguments, seed=0))


def test_a_hard_start_and_samples_on_the_centres():
    data, start = np.array([[0.0, 0, 0, 4, 4]]), np.array([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]])
    arguments = data, 2, 2, 1e-6, 9
    _assert_same(cmeans(*arguments, init=start), skfuzzy.cmeans(*arguments, init=start))
    assert_array_equal(start.sum(axis=1), [3, 2])


def test_nan_goes_through_as_in_the_original():
    data = blobs(40, 2, 2)[0].T
    data[0, 5] = np.nan
    _assert_same(cmeans(data, 2, 2, 1e-3, 5, seed=0), skfuzzy.cmeans(data, 2, 2, 1e-3, 5, seed=0))


def test_any_number_of_threads_gives_one_result():
    data, results = blobs(100_001, 3, 4)[0].T, []
    for threads in 1, 2, 7:
        fastlbp.set_num_threads(threads)
        results.append(cmeans(data, 4, 2, 0, 3, seed=0))
    np.testing.assert_equal(results[1:], results[:1] * 2)


def test_bad_arguments_are_named():
    data = np.eye(3)
    for call, message in [
        (lambda: cmeans(data, 2, 1, 0, 5), "m must be above 1"),
        (lambda: cmeans(data, 2, 2, 0, 0), "maxiter"),
        (lambda: cmeans(data, 2, 2, 0, 5, init=np.ones((2, 4))), "memberships have shape"),
        (lambda: cmeans(data[0], 2, 2, 0, 5), "shape"),
        (lambda: cmeans_predict(data, np.eye(2), 2, 0, 5), "do not fit"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("offset", [1e5, 1e9])
def test_far_from_zero_the_agreement_is_that_of_the_rounding(offset):
    rng = np.random.default_rng(0)
    data = np.hstack([rng.normal(offset + 4 * cluster, 1, (2, 300)) for cluster in range(3)])
    ours, theirs = (each(data, 3, 2, 0, 20, seed=0) for each in (cmeans, skfuzzy.cmeans))
    for mine, original in zip(ours[:4], theirs[:4], strict=True):
        assert_allclose(mine, original, rtol=0, atol=1e-13 * offset)
