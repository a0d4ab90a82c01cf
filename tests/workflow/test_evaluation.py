import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    RandomizedSearchCV,
    StratifiedShuffleSplit,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import fastlbp
from fastlbp import evaluate
from fastlbp.recipes.folds import deal_folds
from fastlbp.workflow import evaluation
from tests.workflow.eyes import eyes, small_recipe, trained, write_eyes
from tests.workflow.results import blobs, column


def test_two_classes_get_scikit_learns_figures():
    rows, labels = blobs()
    folds = KFold(4, shuffle=True, random_state=0)
    result = evaluate(LogisticRegression(), rows, labels, folds=folds)
    predicted = cross_val_predict(LogisticRegression(), rows, labels, cv=folds)
    chance = cross_val_predict(LogisticRegression(), rows, labels, cv=folds, method="predict_proba")
    areas = [metrics.roc_auc_score(labels[t] == "ill", chance[t, 0]) for _, t in folds.split(rows)]

    assert column(result, "predicted").tolist() == predicted.tolist()
    assert column(result, "score") == pytest.approx(chance[:, 0])
    assert [fold.auc for fold in result.folds] == pytest.approx(areas)
    assert result.auc == pytest.approx(metrics.roc_auc_score(labels == "ill", chance[:, 0]))
    assert result.brier == pytest.approx(metrics.brier_score_loss(labels == "ill", chance[:, 0]))
    assert result.ppv == metrics.precision_score(labels, predicted, pos_label="ill")
    assert result.npv == metrics.precision_score(labels, predicted, pos_label="normal")
    assert result.accuracy == metrics.accuracy_score(labels, predicted)
    assert result.balanced_accuracy == metrics.balanced_accuracy_score(labels, predicted)
    assert result.sensitivity == metrics.recall_score(labels, predicted, pos_label="ill")
    assert result.specificity == metrics.recall_score(labels, predicted, pos_label="normal")
    assert result.confusion.tolist() == metrics.confusion_matrix(labels, predicted).tolist()
    wilson = scipy.stats.binomtest((labels == predicted).sum(), 80).proportion_ci(method="wilson")
    assert result.intervals["accuracy"] == pytest.approx(wilson, abs=1e-5)


def test_many_classes_get_means_or_the_named_class():
    rows, labels = blobs(("a", "b", "c"), (20, 30, 40))
    result = evaluate(LogisticRegression(), rows, labels, folds=3)
    recalls = metrics.recall_score(labels, column(result, "predicted"), average=None)
    assert result.positive is None
    assert "means over the classes" in str(result)
    assert result.sensitivity == pytest.approx(recalls.mean())
    assert result.auc == pytest.approx(np.mean([c.auc for c in result.per_class().values()]))
    named = evaluate(LogisticRegression(), rows, labels, folds=3, positive="b")
    assert named.sensitivity == pytest.approx(recalls[1])


def test_the_interval_of_the_auc_holds_the_true_value():
    true_auc, first_column = scipy.stats.norm.cdf(0.5**0.5), FunctionTransformer(lambda X: X[:, :1])
    model = make_pipeline(first_column, fastlbp.PNNClassifier(sigma=3))
    intervals = [evaluate(model, *blobs(seed=s), folds=2).intervals["auc"] for s in range(40)]
    assert sum(low < true_auc < high for low, high in intervals) >= 35
    assert max(high - low for low, high in intervals) < 0.3


@pytest.mark.parametrize(
    ("names", "positive"),
    [
        (("brvo", "normal"), "brvo"),
        (("Normal", "tessellated"), "tessellated"),
        (("abnormal", "normal"), "abnormal"),
        (("healthy", "unhealthy"), "unhealthy"),
        (("not ok", "ok"), "not ok"),
        (("defect", "good"), "defect"),
        (("glaucoma", "no glaucoma"), "glaucoma"),
        (("normal", "normal-tension glaucoma"), "normal-tension glaucoma"),
        (("DR", "NoDR"), "DR"),
        (("10", "2"), "10"),
        ((0, 1), 1),
        ((False, True), True),
    ],
)
def test_the_positive_class_is_the_one_not_called_normal(names, positive):
    result = evaluate(LogisticRegression(), *blobs(names), folds=2)
    assert result.positive == positive
    assert f"Positive class     {positive}\n" in str(result)
    assert result.auc > 0.7
    sensitivities = [line for line in str(result).splitlines() if "ensitivity" in line]
    assert [f"Sensitivity for {positive}" in line for line in sensitivities] == [True, True]


def test_patients_stay_on_one_side():
    """Both eyes look alike and the labels are random, so only a leak can beat chance."""
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(100), 2)
    rows = rng.normal(size=(100, 8))[patients] + rng.normal(0, 0.01, (200, 8))
    labels, model = rng.integers(0, 2, 100)[patients], KNeighborsClassifier(1)
    honest = evaluate(model, rows, labels, groups=patients)
    assert honest.accuracy < 0.62
    assert honest.grouping == "by patient (100 groups)"
    assert evaluate(model, rows, labels).accuracy > 0.85
    leaky = evaluate(model, rows, labels, groups=patients, folds=KFold(5, shuffle=True))
    assert "on both sides" in leaky.grouping


def test_a_second_eye_narrows_no_interval():
    rows, labels = blobs()
    once = evaluate(KNeighborsClassifier(1), rows, labels, groups=np.arange(80))
    twice = evaluate(
        KNeighborsClassifier(1), np.tile(rows, (2, 1)), [*labels, *labels], groups=[*range(80)] * 2
    )
    assert twice.intervals["accuracy"] == once.intervals["accuracy"]


def test_copies_of_a_file_tie_their_patients_together(tmp_path):
    paths = write_eyes(tmp_path)
    paths += [shutil.copy(path, path.with_stem(f"copy-{path.stem}")) for path in paths]
    labels = [path.parent.name for path in paths]
    for groups in None, range(24):
        result = evaluate(small_recipe("hlbp-svm"), paths, labels, groups=groups, folds=3)
        folds = column(result, "fold")
        assert folds[:12].tolist() == folds[12:].tolist()
        assert "(12 found)" in result.grouping
        assert column(result, "path").tolist() == list(map(str, paths))


def test_stateless_steps_run_once_and_fitted_ones_see_training_rows_alone():
    described, fitted = [], []

    class Spy(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            fitted.append(set(X[:, 0]))
            self.is_fitted_ = True
            return self

        def transform(self, X):
            return X

    rows, labels = blobs()
    stateless = FunctionTransformer(lambda X: described.append(len(X)) or X)
    model = make_pipeline(make_pipeline(stateless, Spy()), StandardScaler(), LogisticRegression())
    folds = column(evaluate(model, rows, labels, folds=5), "fold")
    assert described == [80]
    assert fitted == [set(rows[folds != fold, 0]) for fold in range(5)]
    assert not hasattr(model[-1], "coef_")


def test_folds_are_stratified_and_follow_the_seed():
    labels = np.repeat([0, 1, 2], [7, 50, 143])
    folds = deal_folds(labels, None, 10, 0)
    assert np.ptp(pd.crosstab(folds, labels).to_numpy(), axis=0).tolist() == [1, 0, 1]
    assert np.ptp(np.bincount(folds)) <= 1
    assert folds.tolist() == deal_folds(labels, None, 10, 0).tolist()
    assert folds.tolist() != deal_folds(labels, None, 10, 1).tolist()


def test_a_class_with_fewer_images_than_folds_works():
    result = evaluate(LogisticRegression(), *blobs(counts=(2, 40)))
    assert len(result.folds) == 10
    assert sum(np.isfinite(fold.auc) for fold in result.folds) == 2
    assert np.isfinite(result.auc)
    assert "n/a" in str(result)


def test_other_splitters():
    rows, labels = blobs(counts=(10, 10))
    assert evaluate(LogisticRegression(), rows, labels, folds=LeaveOneOut()).auc > 0.6
    halves = StratifiedShuffleSplit(3, test_size=0.5, random_state=0)
    assert len(evaluate(LogisticRegression(), rows, labels, folds=halves).predictions) == 30


def test_pandas_columns_and_generators_are_taken_by_position():
    images, labels = eyes(8)
    model, index = small_recipe("hlbp-svm"), range(8, 0, -1)
    expected = evaluate(model, images, labels, folds=2).predictions
    assert evaluate(model, iter(images), pd.Series(labels, index), folds=2).predictions == expected
    assert evaluate(model, np.array(images), list(labels), folds=2).predictions == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": [0] * 30 + list(range(1, 51))}, "'ill' has a single patient"),
        ({"labels": ["ill"] * 80}, "two classes or more"),
        ({"labels": ["ill", "normal"]}, "there are 80 images"),
        ({"labels": [None] + [1] * 79}, r"labels\[0\] is missing"),
        ({"groups": [np.nan] + [1] * 79}, r"groups\[0\] is missing"),
        ({"positive": "x"}, "positive must be one of ill, normal"),
        ({"positive": []}, "some of the classes"),
        ({"positive": ["ill", "x"]}, "not 'x'"),
        ({"folds": "sight"}, 'a number, "site" or a splitter'),
        ({"folds": "site"}, "needs each image's site"),
        ({"folds": "site", "sites": ["a"] * 80}, "two sites or more"),
        ({"folds": "site", "sites": ["a"] * 40 + ["b"] * 40}, "'ill' occurs only at the site 'a'"),
        ({"folds": "site", "sites": [0, 1] * 40, "groups": np.arange(80) // 2}, "ids differ"),
        ({"folds": 1}, "folds must be at least 2"),
        ({"folds": [(range(80), range(5))]}, "trains on some of them"),
        ({"folds": KFold(2)}, "no patient of class 'ill'"),
    ],
)
def test_bad_input_is_named(change, message):
    rows, labels = blobs()
    with pytest.raises(ValueError, match=message):
        evaluate(LogisticRegression(), rows, **{"labels": labels} | change)


def test_a_fitted_model_is_not_trained_anew_in_silence():
    rows, labels = blobs()
    search = GridSearchCV(LogisticRegression(), {"tol": [1e-4]}, cv=2)
    fitted = [model.fit(rows, labels) for model in (SVC(), make_pipeline(SVC()), search)]
    for model in *fitted, trained("hlbp-svm"):
        with pytest.raises(ValueError, match=r"fastlbp\.validate.*clone"):
            evaluate(model, rows, labels)
    assert evaluate(clone(fitted[0]), rows, labels, folds=2).auc > 0.7


def test_the_auc_of_tiny_folds_is_pooled():
    rows, labels = blobs(counts=(15, 15))
    result = evaluate(LogisticRegression(), rows, labels)
    pooled = metrics.roc_auc_score(labels == "ill", column(result, "score"))
    assert result.auc == pytest.approx(pooled)
    assert abs(np.nanmean([fold.auc for fold in result.folds]) - pooled) > 0.01


def test_leaving_out_a_site_also_leaves_out_its_patients_elsewhere():
    rows, labels = blobs()
    sites, patients = np.tile(["east", "north", "west", "west"], 20), np.arange(80)
    patients[1] = 0
    result = evaluate(
        LogisticRegression(), rows, labels, groups=patients, sites=sites, folds="site"
    )
    assert column(result, "fold").tolist() == [0, 1, 2, 2] * 20
    for site, figures in result.per_site().items():
        train, test = ~np.isin(patients, patients[sites == site]), sites == site
        chances = LogisticRegression().fit(rows[train], labels[train]).predict_proba(rows[test])
        assert result.scores[test] == pytest.approx(chances)
        assert figures.auc == pytest.approx(
            metrics.roc_auc_score(labels[test] == "ill", chances[:, 0])
        )
        assert f"\n{site} " in str(result)
    assert result.seed is None


@pytest.mark.parametrize("names", [(0, 1, 2), ("1", "10", "2", "4")])
def test_whole_grades_get_quadratic_kappa(names):
    rows, labels = blobs(names, [20] * len(names))
    result = evaluate(LogisticRegression(), rows, labels, folds=2)
    given = labels.astype(int), column(result, "predicted").astype(int)
    kappa = metrics.cohen_kappa_score(*given, labels=range(11), weights="quadratic")
    assert result.kappa == pytest.approx(kappa)
    low, high = result.intervals["kappa"]
    assert low < kappa < high
    assert f"{kappa:.3f} ({low:.2f} to {high:.2f})" in str(result)


def test_named_classes_get_no_kappa_and_margins_no_brier_score():
    result = evaluate(SVC(), *blobs(("a", "b", "c"), (9, 9, 9)), folds=2)
    assert np.isnan([result.kappa, result.brier]).all()
    assert "kappa" not in str(result)


@pytest.mark.parametrize(("model", "threshold"), [(LogisticRegression(), 0.5), (SVC(), 0)])
def test_any_threshold_can_be_tried(model, threshold):
    rows, labels = blobs()
    result = evaluate(model, rows, labels, folds=3, random_state=7)
    assert (result.threshold, result.seed) == (threshold, 7)
    assert result.at_threshold(threshold).accuracy == result.accuracy
    is_flagged = column(result, "score") >= 0.3
    assert result.at_threshold(0.3).sensitivity == is_flagged[:30].mean()
    assert result.at_threshold(0.3).specificity == (~is_flagged[30:]).mean()


def test_a_patient_counts_by_the_worst_image_or_by_vote():
    rows, labels = blobs()
    patients = np.random.default_rng(0).permutation(80) // 2
    result = evaluate(LogisticRegression(), rows, labels, groups=patients, folds=3)
    table = pd.DataFrame(result.predictions)
    table[["label", "predicted"]] = table[["label", "predicted"]] == "ill"
    worst, figures = table.groupby(patients).max(), result.by_patient()
    assert figures.auc == pytest.approx(metrics.roc_auc_score(worst.label, worst.score))
    assert (figures.confusion == metrics.confusion_matrix(worst.label, worst.predicted)).all()

    rows, labels = blobs(("a", "b", "c"), (20, 20, 20))
    result = evaluate(LogisticRegression(), rows, labels, groups=np.arange(60) // 2, folds=3)
    scores = result.scores.reshape(30, 2, 3)
    given = (scores.mean(axis=1) + np.eye(3)[scores.argmax(axis=2)].sum(axis=1)).argmax(axis=1)
    assert result.by_patient().accuracy == np.mean(given == np.arange(30) // 10)


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("wrap", [make_pipeline, lambda svm: GridSearchCV(svm, {"C": [1]}, cv=2)])
def test_scores_for_pairs_of_classes_give_the_right_auc(count, wrap):
    rows, labels = blobs(tuple("abcd"[:count]), [15] * count)
    areas = [
        evaluate(wrap(SVC(decision_function_shape=shape)), rows, labels, folds=3).auc
        for shape in ("ovo", "ovr")
    ]
    assert areas[0] == pytest.approx(areas[1])
    assert areas[0] > 0.6


@pytest.mark.parametrize("is_routed", [False, True])
@pytest.mark.parametrize("wrap", [clone, lambda search: make_pipeline(StandardScaler(), search)])
@pytest.mark.parametrize(
    "search",
    [
        RandomizedSearchCV(LogisticRegression(), {"tol": [1e-4, 1e-3]}, n_iter=2, cv=GroupKFold(2)),
        GridSearchCV(LogisticRegression(), {"tol": [1e-4]}, cv=GroupKFold(2)),
        GridSearchCV(LogisticRegression(), {"tol": [1e-4]}, cv=2),
    ],
)
def test_a_search_gets_the_patients_with_or_without_routing(search, wrap, is_routed):
    with config_context(enable_metadata_routing=is_routed):
        assert evaluate(wrap(search), *blobs(), groups=np.arange(80) // 2, folds=2).auc > 0.7


def test_a_recipe_works_with_routing():
    expected = evaluate(small_recipe("hlbp-svm"), *eyes(12), folds=2).predictions
    with config_context(enable_metadata_routing=True):
        assert evaluate(small_recipe("hlbp-svm"), *eyes(12), folds=2).predictions == expected


def test_folds_by_site_count_the_images_that_they_cannot_train_on():
    rows, labels = blobs()
    sites, patients = np.arange(80) % 2, np.arange(80)
    options = {"sites": sites, "folds": "site", "groups": patients}
    assert "left out" not in evaluate(LogisticRegression(), rows, labels, **options).grouping
    patients[[1, 3]] = 0
    result = evaluate(LogisticRegression(), rows, labels, **options)
    assert "up to 2 images were left out" in result.grouping


def test_without_a_healthy_name_no_class_is_positive(tmp_path):
    rows, labels = blobs(("refer", "routine"))
    result = evaluate(LogisticRegression(), rows, labels, folds=2)
    named = evaluate(LogisticRegression(), rows, labels, folds=2, positive="refer")
    assert (result.positive, result.threshold) == (None, None)
    assert result.sensitivity == pytest.approx(named.balanced_accuracy)
    assert result.intervals["auc"] == pytest.approx(named.intervals["auc"])
    own = f"refer {named.auc:.3f} {named.sensitivity:.3f} {named.specificity:.3f}"
    assert own in " ".join(str(result).split())
    for needs_a_side in lambda: result.at_threshold(0.3), result.if_referred:
        with pytest.raises(ValueError, match="positive="):
            needs_a_side()


@pytest.mark.parametrize("positive", [[2, 3], ("3", "2"), range(2, 4), np.array([2, 3]), "2, 3"])
def test_several_classes_make_one_positive_side(positive):
    rows, labels = blobs((0, 1, 2, 3), (30, 20, 20, 10))
    patients = np.arange(80) // 2
    result = evaluate(
        LogisticRegression(), rows, labels, groups=patients, folds=3, positive=positive
    )
    is_ill, is_flagged = labels >= 2, column(result, "predicted") >= 2
    summed = result.scores[:, 2:].sum(axis=1)
    assert result.positive == [2, 3]
    assert column(result, "score") == pytest.approx(summed)
    assert result.auc == pytest.approx(metrics.roc_auc_score(is_ill, summed))
    assert result.brier == pytest.approx(metrics.brier_score_loss(is_ill, summed))
    assert result.sensitivity == is_flagged[is_ill].mean()
    assert result.npv == np.mean(~is_ill[~is_flagged])
    assert result.at_threshold(0.3).specificity == np.mean(summed[~is_ill] < 0.3)
    assert result.by_patient().sensitivity == is_flagged[is_ill].reshape(-1, 2).any(axis=1).mean()


def test_a_class_with_a_comma_in_its_name_can_be_positive():
    rows, labels = blobs(("DR, mild", "DR, severe", "none"), (9, 9, 9))
    assert evaluate(SVC(), rows, labels, folds=2, positive="DR, mild").positive == "DR, mild"
    assert evaluate(SVC(), rows, labels, folds=2, positive=labels[[0, 9]]).auc > 0.7


def test_figures_by_any_values_follow_the_images_through_repeated_folds():
    rows, labels = blobs()
    ages = pd.Series(np.tile(["100", "20"], 40), range(80, 0, -1))
    halves = StratifiedShuffleSplit(3, test_size=0.5, random_state=0)
    result = evaluate(LogisticRegression(), rows, labels, folds=halves)
    is_right, is_young = (
        column(result, "label") == column(result, "predicted"),
        column(result, "path") % 2 == 1,
    )
    assert list(result.by(ages)) == ["20", "100"]
    assert result.by(ages)["20"].accuracy == is_right[is_young].mean()
    with pytest.raises(ValueError, match="there are 80 images"):
        result.by(ages[:5])


@pytest.mark.parametrize("folds", ["site", PredefinedSplit(np.arange(300) // 100)])
def test_across_sites_the_auc_is_the_mean_of_their_own(folds):
    rng, sites = np.random.default_rng(0), np.arange(300) // 100
    labels = rng.random(300) < np.array([0.1, 0.5, 0.8])[sites]
    rows = rng.normal(0.7 * labels)[:, None]
    result = evaluate(LogisticRegression(), rows, labels, sites=sites, folds=folds)
    own = [metrics.roc_auc_score(labels[sites == k], rows[sites == k, 0]) for k in range(3)]
    assert metrics.roc_auc_score(labels, result.scores[:, 1]) < 0.55
    assert result.auc == pytest.approx(np.mean(own))
    assert result.per_class()[False].auc == pytest.approx(result.auc)


def test_rows_that_wait_on_disk_give_the_same_predictions(monkeypatch):
    expected = evaluate(small_recipe("texture"), *eyes(8), folds=2).predictions
    monkeypatch.setattr(evaluation, "_MOST_BYTES_IN_MEMORY", 0)
    assert evaluate(small_recipe("texture"), *eyes(8), folds=2).predictions == expected
