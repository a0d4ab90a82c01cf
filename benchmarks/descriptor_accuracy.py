"""Compare all descriptors of single images on KTH-TIPS, for the table in docs/descriptors.md.

    python -m benchmarks.descriptor_accuracy [NAME ...]

Accuracy is the mean over ten stratified half-and-half splits, with nothing tuned. Time is that of
``extract`` on decoded images, on one thread. FASTLBP_DATA names the folder that holds kth-tips/.
"""

import argparse
import time

import numpy as np
from PIL import Image
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import fastlbp
from benchmarks.data import data_path

_THREE_CIRCLES = {"points": (8, 16, 24), "radius": (1, 2, 3), "mapping": "riu2"}

# A descriptor, its options, and whether it gives histograms.
ROWS = [
    ("lbp_histogram", {"mapping": "riu2"}, True),
    ("lbp_histogram", {}, True),
    ("lbp_histogram", _THREE_CIRCLES, True),
    ("ltp_histogram", {"mapping": "riu2"}, True),
    ("ltp_histogram", {}, True),
    ("clbp_histogram", {}, True),
    ("clbp_histogram", _THREE_CIRCLES, True),
    ("lpq_histogram", {}, True),
    ("lpq_histogram", {"size": 7}, True),
    ("hlbp", {}, True),
    ("gabor_energies", {}, False),
    ("wavelet_energies", {}, False),
    ("glcm_features", {}, False),
    ("radiomic_textures", {"bins": 32}, False),
    ("hog", {}, False),
    ("color_moments", {}, False),
    ("texture_pyramid", {}, False),
]


def timed_features(images, name, options):
    """Return the features, and the milliseconds an image in the best of three runs."""
    if name == "hog":  # Its length follows the size, and a few of the images are smaller.
        images = [np.array(Image.fromarray(image).resize((200, 200))) for image in images]
    seconds = []
    for _ in range(3):
        began = time.process_time()
        features = fastlbp.extract(images, name, **options)
        seconds.append(time.process_time() - began)
    return features, 1000 * min(seconds) / len(images)


def accuracies(features, labels, are_histograms):
    """Return the accuracy of the nearest neighbour, and of an SVM on the same distances."""
    between_all = fastlbp.histogram_distances(features) if are_histograms else None
    scores = []
    for train, test in StratifiedShuffleSplit(10, test_size=0.5, random_state=0).split(
        features, labels
    ):
        if are_histograms:
            distances = between_all[:, train]
        else:
            standard = StandardScaler().fit(features[train]).transform(features)
            distances = euclidean_distances(standard, standard[train], squared=True)
        kernel = np.exp(-distances / distances[train].mean())
        svm = SVC(kernel="precomputed", C=100).fit(kernel[train], labels[train])
        answers = labels[train][distances[test].argmin(axis=1)], svm.predict(kernel[test])
        scores.append([np.mean(each == labels[test]) for each in answers])
    return np.mean(scores, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", help="only these descriptors")
    names = parser.parse_args().names
    dataset = fastlbp.load_dataset(data_path("kth-tips"))
    images = [fastlbp.to_gray(path) for path in dataset.paths]
    fastlbp.set_num_threads(1)
    print("| descriptor | options | length | nearest | SVM | ms an image |\n" + "|---" * 6 + "|")
    for name, options, are_histograms in ROWS:
        if name in names or not names:
            features, milliseconds = timed_features(images, name, options)
            nearest, svm = accuracies(features, dataset.labels, are_histograms)
            listed = ", ".join(f"{key}={value!r}" for key, value in options.items())
            print(
                f"| `{name}` | {listed and f'`{listed}`'} | {features.shape[1]:,} "
                f"| {nearest:.1%} | {svm:.1%} | {milliseconds:.2g} |"
            )


if __name__ == "__main__":
    main()
