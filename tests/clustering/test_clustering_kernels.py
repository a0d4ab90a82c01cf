"""The kernels of clustering and the PNN against their twins, in odd sizes and layouts."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastlbp
from fastlbp.clustering import fuzzy, kmeans, seeding
from fastlbp.clustering.samples import with_centers
from fastlbp.clustering.screening import screened_labels
from fastlbp.compat.skfuzzy import cmeans
from fastlbp.reference import clustering as twin
from tests.strategies import layouts
from tests.tables import blobs, distances_by, problems, tolerance

pytestmark = pytest.mark.kernels


def _weights(samples, weighted):
    return np.random.default_rng(0).uniform(0.1, 3, len(samples)) if weighted else None


def _or_ones(weights, samples):
    return np.ones(len(samples)) if weights is None else weights


def _assert_nearest(labels, samples, centers):
    squares = twin.squared_distances(samples, centers)
    own = squares[np.arange(len(samples)), labels]
    assert_allclose(own, squares.min(axis=1), rtol=tolerance(samples))
    return own


@given(problems(), layouts, st.booleans(), st.booleans())
def test_distances_and_nearest_centres(problem, layout, products, weighted):
    samples, centers = problem
    weights = _weights(samples, weighted)
    with distances_by(products):
        distances = kmeans.distances(layout(samples), layout(centers))
        labels = kmeans.nearest(layout(samples), centers)
        inertia = kmeans.inertia(samples, centers, weights)
    assert distances.dtype == samples.dtype
    expected = twin.squared_distances(samples, centers) ** 0.5
    assert_allclose(distances, expected, rtol=tolerance(samples) / 10)
    own = _assert_nearest(labels, samples, centers)
    assert_allclose(inertia, own @ _or_ones(weights, samples), rtol=tolerance(samples))


@given(st.integers(50, 300), st.integers(8, 70), st.integers(1, 101), st.sampled_from((0, 1000)))
def test_screening_changes_no_label(n, features, count, offset):
    table = blobs(n + count, features, 4, np.float32, apart=1)[0] + offset
    samples, centers = with_centers(table[:n], table[n:])
    labels = screened_labels(samples, centers)
    _assert_nearest(labels, samples, centers)
    assert_array_equal(labels, kmeans.nearest(samples, centers))


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_screening_leaves_ties_outliers_and_nan_to_the_distances(scale):
    samples = np.random.default_rng(0).integers(0, 9, (3001, 33)).astype(np.float32)
    samples[1::500] *= np.geomspace(2, 1e7, 6, dtype=np.float32)[:, None]
    samples *= np.float32(scale)
    problem = with_centers(samples, samples[100:170])
    assert_array_equal(screened_labels(*problem), kmeans.nearest(*problem), strict=True)
    samples[7, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        screened_labels(*problem)


def test_screening_declines_clusters_too_tight_for_int16():
    samples, _ = blobs(1000, 40, 4, np.float32, apart=1000)
    assert screened_labels(*with_centers(samples, samples[:70])) is None


@given(problems(), st.booleans(), st.booleans())
def test_each_step_of_lloyd_moves_centres_to_their_means(problem, products, weighted):
    samples, centers = problem
    start, weights = samples[: len(centers)], _weights(samples, weighted)
    with distances_by(products):
        before, after = (
            kmeans.lloyd(samples, start, weights=weights, max_iter=n, tol=0) for n in (3, 4)
        )
        assert_array_equal(after.labels, kmeans.nearest(samples, after.centers))
    weights = _or_ones(weights, samples)
    own = _assert_nearest(after.labels, samples, after.centers)
    assert_allclose(after.inertia, own @ weights, rtol=tolerance(samples))
    assume(len(set(before.labels)) == len(start))  # The twin refills no empty cluster.
    expected = twin.lloyd_step(samples, before.centers, weights)
    assert_allclose(after.centers, expected, rtol=tolerance(samples) / 100, atol=1e-6)


@given(problems(), st.booleans())
def test_seeds(problem, weighted):
    samples, weights = problem[0].astype(float), _weights(problem[0], weighted)
    count = min(len(problem[1]), len(samples) // 20 + 1)
    seeds = seeding.kmeans_plus_plus(samples, count, np.random.default_rng(1), weights)
    rng = np.random.default_rng(1)
    assert_array_equal(
        seeds, twin.kmeans_plus_plus(samples, count, rng, _or_ones(weights, samples))
    )


@given(problems(), st.sampled_from((1.1, 1.5, 2, 2.7, 3, 20)), st.booleans(), st.booleans())
def test_memberships_and_a_fuzzy_step(problem, m, products, weighted):
    samples, centers = problem[0], problem[1][: len(problem[0])]
    weights, close = _weights(samples, weighted), tolerance(samples)
    with distances_by(products):
        memberships = fuzzy.memberships(samples, centers, m)
        objective = fuzzy.objective(samples, centers, m, weights)
        result = fuzzy.fuzzy_cmeans(samples, centers, m=m, weights=weights, max_iter=1)
    weights, expected = _or_ones(weights, samples), twin.memberships(samples, centers, m)
    assert memberships.dtype == result.centers.dtype == samples.dtype
    assert_allclose(memberships, expected, atol=close)
    costs = expected**m * twin.squared_distances(samples, centers)
    assert_allclose(objective, weights @ costs.sum(axis=1), rtol=1e-9)
    matters = (expected**m).max(axis=0) > 1e-20
    moved = twin.fuzzy_step(samples, centers, weights, m)
    assert_allclose(result.centers[matters], moved[matters], atol=close * np.abs(samples).max())
    _assert_nearest(result.labels, samples, result.centers)


@given(problems(), st.sampled_from((1.5, 2, 2.7)), st.booleans())
def test_a_step_with_stored_memberships(problem, m, products):
    samples, start = (each.astype(float) for each in problem)
    shares = np.random.default_rng(0).dirichlet(np.ones(len(start)), len(samples))
    with distances_by(products):
        centers, memberships, *_ = cmeans(samples.T, len(start), m, 0, 1, init=shares.T)
    weights = np.maximum(shares, 2.0**-52) ** m
    assert_allclose(centers, weights.T @ samples / weights.sum(axis=0)[:, None], atol=1e-9)
    assume(len(samples) > 1)  # Else only rounding parts the centres from the sample.
    assert_allclose(memberships.T, twin.memberships(samples, centers, m), atol=1e-9)


@given(problems(), layouts, st.integers(1, 7), st.sampled_from((0.5, 3, 100)), st.booleans())
def test_pnn(problem, layout, classes, sigma, products):
    examples, queries = problem
    labels = np.random.default_rng(0).integers(0, classes, len(examples))
    with distances_by(products):
        model = fastlbp.PNNClassifier(sigma).fit(layout(examples), labels)
        probabilities = model.predict_proba(layout(queries))
    assert probabilities.dtype == queries.dtype
    # The rounding of a squared distance is divided by sigma squared.
    exponent = twin.squared_distances(queries, examples).min(axis=1).max() / sigma**2
    expected = twin.pnn_probabilities(queries, examples, labels, sigma)
    assert_allclose(probabilities, expected, atol=tolerance(queries) / 100 * (10 + exponent))


@pytest.mark.parametrize("n", [5, 64, 131])
def test_sigma_is_chosen_without_the_example_itself(n):
    """With it, the tiniest sigma would be perfect, even on labels that mean nothing."""
    samples, _ = blobs(n, 3, 1)
    model = fastlbp.PNNClassifier().fit(samples, np.arange(n) % 2)
    gaps = np.sort(twin.squared_distances(samples, samples))[:, 1] ** 0.5
    assert model.sigma_ > np.median(gaps) / 15
