"""LBP codes and histograms, and the drop-ins for scikit-image and mahotas."""

import functools
import warnings

import cv2
import mahotas.features
import numpy as np
import skimage.feature

import fastlbp
from benchmarks.comparisons.hlbp import SIZES, VARIANTS
from benchmarks.data import photograph
from benchmarks.peers import best_layout, square_codes_opencv
from benchmarks.table import Comparison, Contest
from fastlbp import compat

CIRCLES = (8, 1), (16, 2), (24, 3)
METHODS = "default", "ror", "uniform", "nri_uniform", "var"
_OTHER_TIES = "a sample that ties with its centre may get another bit"
_OTHER_SEAMS = "OpenCV breaks ties otherwise, and its parts' seams lie a pixel away"


def _quietly(function, *arguments):
    with warnings.catch_warnings(action="ignore"):  # scikit-image warns of every float image.
        return function(*arguments)


def _but_for_ties(image, ours, theirs, tolerance=0.0):
    """Libraries break ties differently, so compare the two calls on a picture that has none."""

    def check(one, other):
        assert one.shape == other.shape
        untied = np.random.default_rng(3).random((66, 66), np.float32)
        np.testing.assert_allclose(ours(untied), theirs(untied), atol=tolerance)

    return Contest(lambda: ours(image), lambda: theirs(image), check)


def _square(size, dtype="uint8", border="reflect"):
    image = photograph(size, dtype)
    inner = slice(None) if border == "valid" else slice(1, -1)  # The peer is spared the rim.
    return Contest(
        lambda: fastlbp.lbp_codes(image, border=border),
        lambda: square_codes_opencv(image),
        lambda ours, theirs: np.testing.assert_array_equal(ours[inner, inner], theirs),
    )


def _counts_opencv(codes, mask=None):
    return cv2.calcHist([codes], [0], mask, [256], [0, 256]).ravel()


def _square_histogram(size, variant=None, masked=False):
    image = VARIANTS[variant](photograph(size, color=True)) if variant else photograph(size)
    mask = (image > 12).view(np.uint8) if masked else None
    pixels = best_layout(image)

    def theirs():
        gray = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
        inside = cv2.erode(mask, None)[1:-1, 1:-1] if masked else None
        counts = _counts_opencv(square_codes_opencv(gray), inside)
        return counts / counts.sum()

    # OpenCV's grey weights differ in the fourth decimal, and it counts in float32.
    check = functools.partial(np.testing.assert_allclose, atol=2e-3 if image.ndim == 3 else 1e-6)
    return Contest(lambda: fastlbp.lbp_histogram(image, mask=mask), theirs, check)


def _u2_table():
    codes = np.arange(256)
    return fastlbp.reference.lbp.lbp_labels(codes >> np.arange(8)[:, None] & 1, "u2")[0]


def _by_owner(codes, owners, n, table):
    """Count u2 labels for each owner with OpenCV's two-dimensional histogram."""
    labels = cv2.LUT(codes, table).astype(np.uint16)
    counts = cv2.calcHist([owners, labels], [0, 1], None, [n, 59], [1, n + 1, 0, 59])
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _parts(size, kind):
    image, table = photograph(size), _u2_table().astype(np.uint8)
    rows, cols = np.indices(image.shape) // 16
    across, down = image.shape[1] // 16, image.shape[0] // 16
    cells = np.where((rows < down) & (cols < across), rows * across + cols + 1, 0).astype(np.uint16)
    options = {"cell": 16} if kind == "cell" else {"regions": cells}

    def theirs():
        owners = cells
        if kind == "regions":
            owners = cells * (cv2.erode(cells, None) == cv2.dilate(cells, None))
        return _by_owner(square_codes_opencv(image), owners[1:-1, 1:-1], down * across, table)

    return Contest(
        lambda: fastlbp.lbp_histogram(image, mapping="u2", **options).reshape(-1, 59),
        theirs,
        functools.partial(np.testing.assert_allclose, atol=1e-6),
    )


def _patches(interface):
    image = photograph("1411x1411")[:1408, :1408]
    stack = np.tile(image.reshape(44, 32, 44, 32).swapaxes(1, 2).reshape(-1, 32, 32), (6, 1, 1))
    stack = stack[:10_000]

    def theirs():  # Coded as one tall image; the rows between patches are skipped.
        codes = square_codes_opencv(stack.reshape(-1, 32))
        return np.array([_counts_opencv(codes[k : k + 30]) for k in range(0, len(codes), 32)]) / 900

    ours = {
        "extract": lambda: fastlbp.extract(stack, fastlbp.lbp_histogram),
        "estimator": lambda: fastlbp.LBPHistogram().fit_transform(stack),
    }
    return Contest(
        ours[interface], theirs, functools.partial(np.testing.assert_allclose, atol=1e-6)
    )


def _circle_codes(size, dtype, points, radius):
    inner = (slice(int(np.ceil(radius)), -int(np.ceil(radius))),) * 2
    return _but_for_ties(
        photograph(size, dtype),
        lambda image: fastlbp.lbp_codes(image, points=points, radius=radius)[inner],
        lambda image: _quietly(skimage.feature.local_binary_pattern, image, points, radius)[inner],
    )


def _circle_histogram(size, dtype, points, radius):
    def theirs(image):
        labels = _quietly(skimage.feature.local_binary_pattern, image, points, radius, "uniform")
        inner = labels[radius:-radius, radius:-radius].astype(np.uint8)
        return cv2.calcHist([inner], [0], None, [points + 2], [0, points + 2]).ravel() / inner.size

    options = {"points": points, "radius": radius, "mapping": "riu2"}
    ours = functools.partial(fastlbp.lbp_histogram, **options)
    return _but_for_ties(photograph(size, dtype), ours, theirs, 1e-3)


def _face_histogram(size, points, radius, side):
    recognizer = cv2.face.LBPHFaceRecognizer_create(radius, points, side, side)

    def theirs(image):
        recognizer.train([image], np.zeros(1, np.int32))
        return recognizer.getHistograms()[0].ravel()

    def ours(image):
        return fastlbp.lbp_histogram(image, points=points, radius=radius, grid=(side, side)).ravel()

    # OpenCV cuts the codes into parts and we cut the image, which moves the seams by a pixel.
    return _but_for_ties(photograph(size), ours, theirs, 1e-3 if side == 1 else 0.1)


def _drop_in(size, dtype, *arguments):
    image = photograph(size, dtype)
    return Contest(
        lambda: _quietly(compat.skimage.local_binary_pattern, image, *arguments),
        lambda: _quietly(skimage.feature.local_binary_pattern, image, *arguments),
    )


def _mahotas(size, dtype, points, radius):
    image = photograph(size, dtype)
    return Contest(
        lambda: compat.mahotas.lbp(image, radius, points),
        lambda: mahotas.features.lbp(image, radius, points),
    )


def _row(operation, size, peer, prepare, *arguments, interface="function", **fields):
    prepare = functools.partial(prepare, *arguments)
    return Comparison(operation, interface, size, peer, prepare, **fields)


def _square_rows():
    codes, histogram = "lbp_codes 3x3", "lbp_histogram 3x3"
    for size in SIZES:
        yield _row(codes, f"{size} uint8", "OpenCV", _square, size)
    for size, dtype in ("8x8", "uint8"), ("1411x1411", "uint16"), ("1411x1411", "float32"):
        yield _row(codes, f"{size} {dtype}", "OpenCV", _square, size, dtype)
    for size in "32x32", "512x512", "6000x4000":
        yield _row(histogram, f"{size} uint8", "OpenCV", _square_histogram, size)
    size = "1411x1411"
    for variant in "BGR view", "transposed", "flat", "noise":
        yield _row(histogram, f"{size} {variant}", "OpenCV", _square_histogram, size, variant)
    yield _row(
        f"{histogram}, masked", f"{size} uint8", "OpenCV", _square_histogram, size, None, True
    )
    for kind in "cell", "regions":
        yield _row(f"{histogram} u2, {kind}", f"{size} uint8", "OpenCV", _parts, size, kind)
    for way in "extract", "estimator":
        yield _row(histogram, "10,000 of 32x32", "OpenCV", _patches, way, interface=way)


def _circle_rows():
    def row(name, prepare, size, dtype, circle, **fields):
        fields["differs"] = _OTHER_TIES
        operation = "{} ({},{})".format(name, *circle)
        return _row(
            operation, f"{size} {dtype}", "scikit-image", prepare, size, dtype, *circle, **fields
        )

    codes, histogram = ("lbp_codes", _circle_codes), ("lbp_histogram riu2", _circle_histogram)
    for circle in CIRCLES:
        yield row(*codes, "512x512", "uint8", circle)
        yield row(*codes, "200x200", "float64", circle)
        yield row(*histogram, "512x512", "float64", circle)
        yield row(*histogram, "200x200", "uint8", circle)
    yield row(*codes, "1411x1411", "float64", (16, 2))
    yield row(*histogram, "1411x1411", "uint8", (24, 3))
    yield row(*codes, "512x512", "uint16", (24, 8))
    for size, *circle, side in (
        ("200x200", 8, 1, 8),
        ("1411x1411", 8, 1, 8),
        ("1411x1411", 16, 2, 1),
    ):
        operation = "lbp_histogram ({},{}), grid {}".format(*circle, side)
        arguments = "OpenCV LBPH", _face_histogram, size, *circle, side
        fields = {"differs": _OTHER_SEAMS}
        yield _row(operation, f"{size} uint8", *arguments, **fields)


def _drop_in_rows():
    inputs = (
        ("512x512", "uint8"),
        ("200x200", "float64"),
        ("200x200", "uint8"),
        ("512x512", "float64"),
    )
    jobs = [(*circle, method) for method in METHODS for circle in CIRCLES]
    chosen = [(inputs[k % 4], job) for k, job in enumerate(jobs)]
    fields = {"interface": "drop-in"}
    for image, job in *chosen, (("1411x1411", "uint8"), (8, 1, "uniform")):
        operation = "local_binary_pattern ({},{}) {}".format(*job)
        arguments = "scikit-image", _drop_in, *image, *job
        yield _row(operation, " ".join(image), *arguments, **fields)
    for image, circle in (inputs[0], (8, 1)), (inputs[1], (8, 1)), (inputs[3], (16, 2)):
        operation = "lbp ({},{})".format(*circle)
        arguments = "mahotas", _mahotas, *image, *circle
        yield _row(operation, " ".join(image), *arguments, **fields)


COMPARISONS = [*_square_rows(), *_circle_rows(), *_drop_in_rows()]
