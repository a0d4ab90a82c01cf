import itertools

import numpy as np
import pytest
from skimage.metrics import structural_similarity
from sklearn.metrics import recall_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from fastlbp.recipes import svm
from fastlbp.recipes.scaling import Decorrelator, Scaler
from fastlbp.recipes.similarity import (
    MostSimilar,
    correlations,
    structural_similarities,
    tiles_of,
)
from fastlbp.recipes.svm import TunedSVM


def blobs(counts, seed=0):
    labels = np.repeat(np.arange(len(counts)), counts)
    return np.random.default_rng(seed).normal(size=(len(labels), 5)) + np.eye(5)[labels], labels


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("counts", [(20, 50), (20, 30, 40, 10)])
@pytest.mark.parametrize("most_rows", [6000, 40])
def test_the_svm_has_libsvms_margins(kernel, counts, most_rows, monkeypatch):
    monkeypatch.setattr(svm, "_MOST_ROWS_IN_A_MATRIX", most_rows)
    (rows, labels), queries = blobs(counts), blobs(counts, 1)[0]
    ours = TunedSVM(kernel).fit(rows, labels)
    cost = ours.cost_ * (ours.gamma_ if kernel == "linear" else 1)
    theirs = SVC(
        kernel=kernel,
        C=cost,
        gamma=ours.gamma_,
        class_weight="balanced",
        decision_function_shape="ovo",
    )
    margins = theirs.fit(rows, labels).decision_function(queries)
    if len(counts) > 2:
        duels = np.full((len(queries), 4, 4), np.inf)
        first, second = np.triu_indices(4, 1)
        duels[:, first, second], duels[:, second, first] = margins, -margins
        margins = duels.min(axis=2)
    np.testing.assert_allclose(ours.decision_function(queries), margins, atol=0.02)


@pytest.mark.parametrize("model", [TunedSVM("linear"), TunedSVM("rbf")], ids=str)
def test_a_rare_class_is_found(model):
    queries, truth = blobs((200, 200), 1)
    assert recall_score(truth, model.fit(*blobs((300, 27))).predict(queries)) > 0.55


def test_the_svm_keeps_scikit_learns_conventions():
    results = check_estimator(TunedSVM(), on_fail=None, on_skip=None)
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []
    assert sum(each["status"] == "passed" for each in results) > 40


def test_the_scaler_equals_scikit_learns_and_leaves_constants_alone():
    rows = np.random.default_rng(0).random((30, 3)) * [1, 1e-8, 0] + [0, 0, 0.1]
    expected = StandardScaler().fit_transform(np.sqrt(rows))
    np.testing.assert_allclose(Scaler(root=True).fit_transform(rows), expected, atol=1e-9)


def test_the_gentle_scaler_keeps_a_quiet_feature_small():
    rows = np.random.default_rng(0).normal(size=(500, 3)) * [1, 2, 0.01]
    variances = Scaler(gentle=True).fit_transform(rows).var(axis=0)
    assert variances.mean() == pytest.approx(1)
    assert variances[2] < 0.001


def test_decorrelated_features_are_uncorrelated_and_noise_stays_small():
    rows = np.random.default_rng(0).normal(size=(500, 2)) @ [[1, 1, 1], [0, 0.5, 1]]
    turned = Decorrelator(floor=1e-6).fit_transform(Scaler().fit_transform(rows))
    np.testing.assert_allclose(np.cov(turned.T, bias=True), np.diag([0, 1, 1]), atol=1e-4)


def test_ssim_and_correlation_equal_the_libraries():
    first, noise = np.random.default_rng(0).normal(2, 20, (2, 21, 28))
    rows = np.array([tiles_of(band).ravel() for band in (first, first + noise)])
    _, everywhere = structural_similarity(first, first + noise, data_range=255, full=True)
    ssim = everywhere[3::7, 3::7].mean()
    np.testing.assert_allclose(structural_similarities(rows, rows), [[1, ssim], [ssim, 1]], 1e-5)
    np.testing.assert_allclose(correlations(rows, rows), np.corrcoef(rows))


def test_a_large_class_is_scored_as_parts_of_the_smallest_ones_size():
    rows = np.random.default_rng(0).normal(size=(8, 49))
    likeness = np.corrcoef(rows)[7]
    model = MostSimilar("correlation").fit(rows[:7], [0, 0, 1, 1, 1, 1, 1])
    large = np.mean([max(pair) for pair in itertools.combinations(likeness[2:7], 2)])
    assert model.decision_function(rows[7:]) == pytest.approx(large - likeness[:2].max(), abs=1e-6)
