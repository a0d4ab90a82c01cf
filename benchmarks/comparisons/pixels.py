"""The pixel classifier, against scikit-image's filters with a forest."""

import functools

import numpy as np
import skimage.feature
from sklearn.ensemble import RandomForestClassifier

import fastlbp
from benchmarks.data import mosaic, pixel_task
from benchmarks.table import Comparison, Contest

PEER = "scikit-image and a forest"
DIFFERS = "other features and another classifier: the peer has 50 trees of depth 10"


def basic_features(image):
    options = {"channel_axis": -1 if image.ndim == 3 else None, "sigma_min": 1}
    return skimage.feature.multiscale_basic_features(image, **options)


def forest():
    return RandomForestClassifier(
        50, max_depth=10, n_jobs=fastlbp.get_num_threads(), random_state=0
    )


def rows_of(maps):
    return maps.reshape(-1, maps.shape[2])


class Peer:
    def fit(self, images, labels):
        rows = [basic_features(image)[each > 0] for image, each in zip(images, labels, strict=True)]
        self.forest = forest().fit(np.vstack(rows), np.hstack([each[each > 0] for each in labels]))
        return self

    def predict(self, image):
        return self.forest.predict(rows_of(basic_features(image))).reshape(image.shape[:2])


def _predict(color):
    image, truth = mosaic(2048, color)
    train = [image[:768, :768]], [(truth * (np.arange(2048) % 32 == 16)[:, None])[:768, :768]]
    ours, theirs = fastlbp.PixelClassifier().fit(*train), Peer().fit(*train)

    def check(ours, theirs):
        assert np.mean(ours == truth) >= np.mean(theirs == truth) > 0.5

    return Contest(lambda: ours.predict(image), lambda: theirs.predict(image), check)


def _fit(task):
    train = pixel_task(task, "train")

    def check(ours, theirs):
        np.testing.assert_array_equal(ours.classes_, theirs.forest.classes_)

    return Contest(lambda: fastlbp.PixelClassifier().fit(*train), lambda: Peer().fit(*train), check)


def _rows():
    row = functools.partial(Comparison, interface="estimator", peer=PEER, differs=DIFFERS)
    for color in False, True:
        size, prepare = f"2048x2048 uint8{' RGB' * color}", functools.partial(_predict, color)
        yield row("PixelClassifier predict", size=size, prepare=prepare)
    for task in "materials", "membranes", "vessels":
        yield row("PixelClassifier fit", size=task, prepare=functools.partial(_fit, task))


COMPARISONS = list(_rows())
