"""The texture pyramid and its recipes.

No library computes these features, so the yardstick is far less work: one plain LBP of each
image, as scikit-image's users compute it.
"""

import functools

import numpy as np
from skimage.feature import local_binary_pattern

import fastlbp
from benchmarks.data import data_path, photograph
from benchmarks.table import Comparison, Contest
from fastlbp.reference import pyramid as reference
from tests.synthetic_fundus import synthetic_eye

YARDSTICK = "scikit-image, a single (8,1) LBP"
FAR_LESS = "the peer is only a yardstick, and computes far less: one plain LBP"


def _one_lbp_each(images):
    grays = [fastlbp.to_gray(image) for image in images]
    grays = [gray if gray.dtype.kind == "u" else (gray * 255).astype(np.uint8) for gray in grays]
    return lambda: [local_binary_pattern(gray, 8, 1).shape for gray in grays]


def _eyes(count):
    labels = np.arange(count) % 2
    signs = ({"exudates": 4 * ill, "hemorrhages": 4 * ill} for ill in labels)
    return [
        synthetic_eye((512, 512), seed=at, **each).image for at, each in enumerate(signs)
    ], labels


def _textures(count):
    dataset = fastlbp.load_dataset(data_path("kth-tips"))
    chosen = np.random.default_rng(0).permutation(len(dataset.paths))[:count]
    return [fastlbp.read_image(dataset.paths[at]) for at in chosen], dataset.labels[chosen]


def _predict(name, load, known, count):
    images, labels = load(known + count)
    model = fastlbp.recipe(name).fit(images[:known], labels[:known])
    batch, truth = images[known:], labels[known:]

    def check(labels, shapes):
        assert shapes == [image.shape[:2] for image in batch]
        assert np.mean(labels == truth) > 0.55

    return Contest(lambda: model.predict(batch), _one_lbp_each(batch), check)


def _describe(size, dtype="uint8", color=True, masked=False, flipped=False):
    image = photograph(size, dtype, color=color)
    image = image[..., ::-1] if flipped else image
    mask = fastlbp.fundus.field_of_view(image) if masked else None

    def check(features, shapes):
        assert shapes == [image.shape[:2]]
        np.testing.assert_allclose(features[:360].sum(), 36)

    return Contest(lambda: fastlbp.texture_pyramid(image, mask=mask), _one_lbp_each([image]), check)


def _against_numpy(size):
    image = photograph(size, color=True)
    return Contest(lambda: fastlbp.texture_pyramid(image), lambda: reference.texture_pyramid(image))


def _function_row(label, *args, **options):
    prepare = functools.partial(_describe, label.split()[0], *args, **options)
    return Comparison("texture_pyramid", "function", label, YARDSTICK, prepare, differs=FAR_LESS)


COMPARISONS = [
    Comparison(
        "fundus recipe, predict",
        "estimator",
        "24 drawn eyes of 512x512",
        YARDSTICK,
        functools.partial(_predict, "fundus", _eyes, 16, 24),
        differs=FAR_LESS,
    ),
    Comparison(
        "texture recipe, predict",
        "estimator",
        "200 of 200x200",
        YARDSTICK,
        functools.partial(_predict, "texture", _textures, 40, 200),
        differs=FAR_LESS,
    ),
    _function_row("128x128 grey", color=False),
    _function_row("512x512 RGB"),
    _function_row("1411x1411 grey uint16", "uint16", color=False),
    _function_row("1411x1411 RGB float32, masked", "float32", masked=True),
    _function_row("1411x1411 BGR view", flipped=True),
    _function_row("4288x2848 RGB"),
    *(
        Comparison(
            "texture_pyramid",
            "function",
            f"{size} RGB",
            "NumPy reference",
            functools.partial(_against_numpy, size),
        )
        for size in ("32x32", "256x256")
    ),
]
