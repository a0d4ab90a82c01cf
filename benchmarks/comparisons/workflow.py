"""Ten-fold ``fastlbp evaluate`` against the same protocol on the usual libraries.

Both sides run in this process, so neither pays for imports.
"""

import contextlib
import csv
import functools
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import pywt
from PIL import Image, ImageOps
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import softmax
from skimage.feature import local_binary_pattern
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

import fastlbp
from benchmarks.data import data_path
from benchmarks.table import Comparison, Contest
from fastlbp.cli.main import main
from fastlbp.recipes.paper_features import PAPER_WAVELETS
from fastlbp.recipes.scaling import Decorrelator, Scaler
from fastlbp.recipes.svm import COSTS, GAMMAS


def _field(path, size):
    """Return the grey field of view in a square, and its mask, by a threshold."""
    gray = Image.open(path).convert("L")
    gray = gray.crop(gray.point(lambda value: 255 * (value > 8)).getbbox())
    gray = ImageOps.pad(gray, (size, size), Image.BILINEAR)
    return gray, np.asarray(gray) > 8


def _hlbp(path):
    level, inside = map(np.asarray, _field(path, 512))
    histograms = []
    for _ in range(2):
        level = local_binary_pattern(ndimage.maximum_filter(level, 4), 8, 1).astype(np.uint8)
        inside = ndimage.minimum_filter(inside, 6)
        histograms.append(np.bincount(level[inside], minlength=256) / inside.sum())
    return np.concatenate(histograms)


def _wavelets(path):
    gray, inside = _field(path, 256)
    flat = np.asarray(ImageOps.equalize(gray, Image.fromarray(inside)), np.float32)
    bands = [band for name in PAPER_WAVELETS for band in pywt.dwt2(flat, name)[1]]
    return np.ravel([(np.abs(band).mean(), np.square(band).mean() / band.size) for band in bands])


class _PNN(ClassifierMixin, BaseEstimator):
    """A PNN on unit rows, whose sigma comes from balanced leave-one-out accuracy."""

    def fit(self, rows, labels, groups):
        self.examples_, members = normalize(rows), np.eye(labels.max() + 1)[labels]
        self.weights_ = members / members.sum(axis=0)
        distances = cdist(self.examples_, self.examples_, "sqeuclidean")
        np.fill_diagonal(distances, np.inf)

        def merit(sigma):
            is_right = self._scores(distances, sigma).argmax(axis=1) == labels
            return self.weights_[is_right].sum()

        self.sigma_ = max(np.geomspace(0.03, 2, 16), key=merit)
        return self

    def decision_function(self, rows):
        return self._scores(cdist(normalize(rows), self.examples_, "sqeuclidean"), self.sigma_)

    def _scores(self, distances, sigma):
        return normalize(softmax(distances / (-2 * sigma**2), axis=1) @ self.weights_, "l1")


_SVM = GridSearchCV(
    SVC(class_weight="balanced"),
    {"C": COSTS, "gamma": np.divide(GAMMAS["rbf"], 512)},
    scoring="balanced_accuracy",
    cv=StratifiedGroupKFold(2),
)
_PEERS = {
    "hlbp-svm": (_hlbp, make_pipeline(Scaler(gentle=True), _SVM)),
    "wavelet-pnn": (_wavelets, make_pipeline(StandardScaler(), Decorrelator(), _PNN())),
}


def _theirs(table, describe, model):
    with table.open() as file:
        paths, labels, patients = np.array(list(csv.reader(file))[1:]).T
    labels = np.unique(labels, return_inverse=True)[1]

    def area(split):
        train, test = split
        groups = {f"{model.steps[-1][0]}__groups": patients[train]}
        scores = (
            clone(model).fit(rows[train], labels[train], **groups).decision_function(rows[test])
        )
        return roc_auc_score(np.eye(scores.shape[1])[labels[test]], scores)

    with ThreadPoolExecutor(fastlbp.get_num_threads()) as pool:  # All three libraries free the GIL.
        rows = np.sqrt(list(pool.map(describe, (table.parent / path for path in paths))))
        folds = StratifiedGroupKFold(10, shuffle=True, random_state=0)
        return len(rows), np.mean(list(pool.map(area, folds.split(rows, labels, patients))))


def _ours(table, recipe):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(["evaluate", table, "--recipe", recipe]) == 0
    lines = dict(line.split()[:2] for line in output.getvalue().splitlines() if line)
    return int(lines["Images"]), float(lines["AUC"])


def _same_images_and_auc(ours, theirs):
    # The folds and the fields' outlines differ, and one class has only 27 images.
    assert ours == pytest.approx(theirs, abs=0.07)


def _contest(recipe):
    table = data_path("odir/labels.csv")
    return Contest(
        lambda: _ours(table, recipe), lambda: _theirs(table, *_PEERS[recipe]), _same_images_and_auc
    )


COMPARISONS = [
    Comparison(
        f"ten-fold evaluate, {recipe}",
        "command",
        "599 JPEGs of 512x512",
        peer,
        functools.partial(_contest, recipe),
    )
    for recipe, peer in (
        ("hlbp-svm", "scikit-image and scikit-learn"),
        ("wavelet-pnn", "PyWavelets and scikit-learn"),
    )
]
