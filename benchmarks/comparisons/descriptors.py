"""HOG and its drop-in, wavelet energies and colour moments."""

import functools

import cv2
import numpy as np
import pywt
import skimage.feature

import fastlbp
from benchmarks.data import photograph
from benchmarks.peers import best_layout
from benchmarks.table import Comparison, Contest
from fastlbp._runtime.pool import run_each

PAPER_WAVELETS = ("db3", "sym3", "bior3.3", "bior3.5", "bior3.7")
_OTHER_HOG = "another algorithm: OpenCV shares each vote among bins and cells, which is more work"


def _image(label):
    """Make the input that a label such as "512x512 uint8 RGB" names."""
    size, dtype, *kind = label.split()
    if kind == ["patches"]:
        side = int(size.split("x")[0])
        whole = photograph("1411x1411", dtype)[200:1224, 200:1224]
        return whole.reshape(-1, side, 1024 // side, side).swapaxes(1, 2).reshape(-1, side, side)
    image = photograph(size, dtype, color=kind[:1] in (["RGB"], ["BGR"], ["green"]))
    return {
        "BGR": lambda: image[..., ::-1].copy()[..., ::-1],
        "green": lambda: image[..., 1],
        "flat": lambda: np.full_like(image, 99),
        "noise": lambda: np.random.default_rng(0).integers(0, 256, image.shape).astype(dtype),
    }.get(kind[0] if kind else "", lambda: image)()


def _contest(function, peer, check, image, interface, **options):
    if interface == "function":
        theirs = best_layout(image)
        return Contest(lambda: function(image, **options), lambda: peer(theirs), check)
    parts = np.array_split(image, 8)
    estimator = {"hog": fastlbp.HOG, "wavelet_energies": fastlbp.WaveletEnergies}
    return Contest(
        (lambda: fastlbp.extract(image, function))
        if interface == "extract"
        else (lambda: estimator[function.__name__]().fit_transform(image)),
        lambda: np.vstack(run_each(lambda part: [peer(each) for each in part], parts)),
        check,
    )


def _hog(label, interface, orientations=9, cell=8):
    image = _image(label)
    height, width = image.shape[:2] if interface == "function" else image.shape[1:]
    rows, cols = height // cell - 1, width // cell - 1
    window, step = ((cols + 1) * cell, (rows + 1) * cell), (cell, cell)
    opencv = cv2.HOGDescriptor(window, (2 * cell, 2 * cell), step, step, orientations)
    scale = {"uint16": 1 / 257}.get(image.dtype.name, 255)

    def peer(pixels):  # It takes only bytes.
        narrow = pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=scale)
        return opencv.compute(narrow, step)

    def check(ours, theirs):
        """OpenCV goes by columns, and shares each vote among neighbouring bins and cells."""
        theirs = theirs.reshape(-1, cols, rows, 2, 2, orientations).transpose(0, 2, 1, 4, 3, 5)
        assert ours.size == theirs.size
        if ours.any() or theirs.any():
            cosine = ours.ravel() @ theirs.ravel() / np.linalg.norm(ours) / np.linalg.norm(theirs)
            assert cosine > 0.75

    options = {"orientations": orientations, "cell": cell}
    return _contest(fastlbp.hog, peer, check, image, interface, **options)


def _hog_against_skimage(label, _interface):
    image = _image(label)
    return Contest(
        lambda: fastlbp.hog(image),
        lambda: skimage.feature.hog(image, cells_per_block=(2, 2)),
        functools.partial(np.testing.assert_allclose, rtol=0, atol=1e-5),
    )


def _hog_drop_in(label, _interface, **options):
    image = _image(label)
    options["channel_axis"] = -1 if image.ndim == 3 else None

    def check(ours, theirs):
        pairs = zip(ours, theirs, strict=True) if "visualize" in options else [(ours, theirs)]
        for pair in pairs:
            np.testing.assert_allclose(*pair, rtol=0, atol=1e-6, strict=True)

    drop_in = fastlbp.compat.skimage.hog
    return Contest(
        lambda: drop_in(image, **options), lambda: skimage.feature.hog(image, **options), check
    )


def _wavelets(label, interface, wavelets=PAPER_WAVELETS):
    filters = [pywt.Wavelet(name) for name in wavelets]

    def statistics(gray, wavelet):
        bands = [band.ravel() for band in pywt.dwt2(gray, wavelet)[1]]
        return [(abs(d).mean(), np.square(d).mean() / d.size) for d in bands]

    def peer(pixels):
        # Its grey is ours: OpenCV's weights would change the detail by more than the tolerance.
        gray = (pixels if pixels.ndim == 2 else fastlbp.to_gray(pixels)).astype(np.float32)
        each = run_each if gray.size > 20_000 else map
        return np.ravel(list(each(functools.partial(statistics, gray), filters)))

    check = functools.partial(np.testing.assert_allclose, rtol=1e-4)
    function, image = fastlbp.wavelet_energies, _image(label)
    return _contest(function, peer, check, image, interface, wavelets=wavelets)


def _color_moments(label, interface, masked=False):
    image = _image(label)
    mask = (fastlbp.to_gray(image) > image.max() / 20).view(np.uint8) if masked else None

    def peer(pixels):
        return cv2.meanStdDev(pixels, mask=mask)

    def check(ours, theirs):
        theirs = np.reshape(theirs, (ours.size // 6, 2, -1))
        np.testing.assert_allclose(ours.reshape(-1, 2, 3), theirs * np.ones(3), rtol=1e-6)

    return _contest(fastlbp.color_moments, peer, check, image, interface, mask=mask)


def _rows(operation, prepare, peer, labels, interface="function", **options):
    settings = "".join(
        f", {name}" if value is True else f", {name} {value}" for name, value in options.items()
    )
    differs = _OTHER_HOG if prepare is _hog else ""
    for label in labels.split(", "):
        ready = functools.partial(prepare, label, interface, **options)
        yield Comparison(operation + settings, interface, label, peer, ready, differs)


_hog_rows = functools.partial(_rows, "hog", _hog, "OpenCV")
_drop_in_rows = functools.partial(_rows, "hog", _hog_drop_in, "scikit-image", interface="drop-in")
_wavelet_rows = functools.partial(_rows, "wavelet_energies", _wavelets, "PyWavelets")
_color_rows = functools.partial(_rows, "color_moments", _color_moments, "OpenCV")

_SMALL_AND_LARGE = "200x200 uint8, 200x200 float64, 1411x1411 uint8, 1411x1411 float64"

COMPARISONS = [
    *_rows("hog", _hog_against_skimage, "scikit-image", "1411x1411 uint8"),
    *_hog_rows(_SMALL_AND_LARGE),
    *_hog_rows("64x128 uint8, 64x128 float64, 512x512 uint8 RGB, 512x512 float64 RGB"),
    *_hog_rows("32x32 uint8, 6000x4000 uint8, 1411x1411 uint16, 1411x1411 float32"),
    *_hog_rows("1411x1411 uint8 BGR view, 512x512 uint8 green view"),
    *_hog_rows("512x512 uint8 flat, 512x512 uint8 noise"),
    *_hog_rows("512x512 uint8, 512x512 float64 RGB", orientations=8),
    *_hog_rows("512x512 uint8", cell=6),
    *_hog_rows("32x32 uint8 patches", "extract"),
    *_hog_rows("64x64 uint8 patches", "estimator"),
    *_drop_in_rows(_SMALL_AND_LARGE),
    *_drop_in_rows("64x128 uint8, 512x512 uint8 RGB, 512x512 float64 RGB"),
    *_drop_in_rows("200x200 uint8", visualize=True),
    *_drop_in_rows("32x32 uint8"),
    *_drop_in_rows("512x512 float32", orientations=8, pixels_per_cell=(16, 16), block_norm="L1"),
    *_drop_in_rows("512x512 uint8", transform_sqrt=True),
    *_wavelet_rows("512x512 uint8, 1411x1411 uint8, 1411x1411 float32"),
    *_wavelet_rows("32x32 uint8, 200x200 uint8, 4288x2848 uint8 RGB, 512x512 uint8 noise"),
    *_wavelet_rows("1411x1411 uint16, 1411x1411 float64"),
    *_wavelet_rows("512x512 uint8", wavelets=("haar",)),
    *_wavelet_rows("512x512 uint8", wavelets=("sym8", "coif5")),
    *_wavelet_rows("32x32 uint8 patches", "extract"),
    *_color_rows("1411x1411 uint8 RGB"),
    *_color_rows("1411x1411 float32 RGB"),
    *_color_rows("1411x1411 uint8 RGB", masked=True),
    *_color_rows("32x32 uint8 patches", "extract"),
]
