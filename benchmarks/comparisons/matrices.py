"""Co-occurrence and radiomic textures: of images, objects, windows and volumes."""

import contextlib
import functools
import io
import tempfile
from pathlib import Path

import mahotas.features
import numpy as np
import skimage.data
import skimage.feature
from numpy.testing import assert_allclose
from PIL import Image
from scipy import ndimage

import fastlbp
from benchmarks import matrix_peers
from benchmarks.data import photograph
from benchmarks.table import Comparison, Contest
from fastlbp import compat
from fastlbp.cli.main import main

ANGLES = np.arange(4) * np.pi / 4
PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "ASM", "correlation", "energy")
SAME_FIVE = [11, 12, 15, 10, 18]  # our columns for the first five
ITK_FEATURES = (
    "angular_second_moment", "joint_entropy", "correlation", "inverse_difference_moment",
    "contrast", "cluster_shade", "cluster_prominence", "autocorrelation",
)  # fmt: skip
FIVE_FAMILIES = ("glcm", "glrlm", "glszm", "ngtdm", "ngldm")
DROP_INS = {"scikit-image": "graycomatrix, 6 graycoprops", "mahotas": "haralick"}
THIRTEEN = "we compute 25 features, and it 13"
VOLUME = (64, 128, 128)

close = functools.partial(assert_allclose, rtol=1e-9, atol=1e-9)


def _image(kind, side):
    if kind == "retina":
        return photograph(f"{side}x{side}")
    if kind == "noise":
        return np.random.default_rng(0).integers(0, 256, (side, side), np.uint8)
    if kind == "flat":
        return np.full((side, side), 99, np.uint8)
    return np.tile(getattr(skimage.data, kind)(), (side // 512 + 1,) * 2)[:side, :side].copy()


def _patches(count=16):
    cells = _image("gravel", 2048).reshape(64, 32, 64, 32).swapaxes(1, 2)
    return cells.reshape(-1, 32, 32)[:count].copy()


def _six_properties(image, library=skimage.feature):
    matrices = library.graycomatrix(image, [1], ANGLES, None, True, True)
    return np.array([library.graycoprops(matrices, each).mean() for each in PROPERTIES])


def _whole(kind, side):
    image = _image(kind, side)
    return Contest(
        lambda: fastlbp.glcm_features(image),
        lambda: _six_properties(image),
        lambda ours, theirs: close(ours[SAME_FIVE], theirs[:5]),
    )


def _objects(kind, count=4096):
    """Return an image without zeros, which the peers take for the outside, and discs in it."""
    side = int(count**0.5)
    radii = np.random.default_rng(0).integers(6, 15, (side, 1, side, 1))
    discs = np.hypot(*np.ogrid[-16:16, -16:16])[:, None] <= radii
    labels = discs * np.arange(1, count + 1, dtype=np.int32).reshape(radii.shape)
    return np.maximum(_image(kind, 32 * side), 1), labels.reshape(32 * side, -1)


def _objects_against_cp_measure(kind):
    image, labels = _objects(kind)

    def check(ours, theirs):
        contrasts = [values for name, values in theirs.items() if name.startswith("Contrast")]
        close(ours[:, 11], np.mean(contrasts, axis=0))

    theirs = functools.partial(matrix_peers.cp_measure("texture"), labels, image / 255, scale=1)
    return Contest(lambda: fastlbp.glcm_features(image, regions=labels), theirs, check)


def _same_contrast(ours, theirs):
    close(ours[..., 11], np.array(theirs)[..., 1])


def _objects_against_mahotas():
    image, labels = _objects("grass", 400)

    def theirs():
        boxes = enumerate(ndimage.find_objects(labels), 1)
        crops = (image[box] * (labels[box] == label) for label, box in boxes)
        return [mahotas.features.haralick(crop, True, return_mean=True) for crop in crops]

    return Contest(lambda: fastlbp.glcm_features(image, regions=labels), theirs, _same_contrast)


def _map(kind, side, directions):
    image = _image(kind, side)
    options = {"window": 7, "bins": 16, "features": ITK_FEATURES, "directions": directions}

    def check(ours, theirs):
        tolerance = 1e-4 if directions == "merge" else 0.2  # Diagonals have fewer pairs.
        assert_allclose(ours[3:-3, 3:-3, 3:5], theirs[3:-3, 3:-3, 3:5], tolerance, 1e-5)

    theirs = matrix_peers.itk_texture_map(image >> 4, 16, 7)
    return Contest(lambda: fastlbp.glcm_features(image, **options), theirs, check)


def _map_against_loop():
    image = _image("grass", 64)

    def window(y, x):
        levels = image[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4] >> 4
        matrices = skimage.feature.graycomatrix(levels, [1], ANGLES, 16, symmetric=True)
        properties = "ASM", "homogeneity", "contrast"
        return [skimage.feature.graycoprops(matrices, each).mean() for each in properties]

    return Contest(
        lambda: fastlbp.glcm_features(image, window=7, bins=16, features=ITK_FEATURES),
        lambda: [[window(y, x) for x in range(64)] for y in range(64)],
        lambda ours, theirs: assert_allclose(ours[..., [0, 3, 4]], theirs, 1e-6),
    )


def _volume(kind, shape):
    """Return 32 levels from 1, and a mask."""
    rng = np.random.default_rng(0)
    values = ndimage.gaussian_filter(rng.random(shape), 0 if kind == "noise" else 1.5)
    levels = np.digitize(values, np.linspace(values.min(), values.max(), 33)[1:-1]) + 1
    radii = np.linalg.norm(
        np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij"), axis=0
    )
    mask = radii <= (1 if kind == "ball" else 2)
    # pictologics normalises by the levels that occur, so the mask holds the first and the last.
    levels[shape[0] // 2, shape[1] // 2, shape[2] // 2 :][:2] = 1, 32
    return (levels * (kind != "flat")).clip(1).astype(np.uint8), mask


def _radiomics(levels, mask, **options):
    binning = {"bin_width": 1, "value_range": (1, 32)}
    return lambda: fastlbp.radiomic_textures(levels, mask=mask, volume=True, **binning, **options)


def _against_pictologics(kind, shape):
    levels, mask = _volume(kind, shape)
    ours = _radiomics(levels, mask, families=FIVE_FAMILIES, directions="merge")

    def check(ours, theirs):  # Where there is one level, conventions differ.
        is_defined = ~np.isin(ours, (0, 1)) | (kind != "flat")
        close(ours[is_defined], theirs[is_defined])

    return Contest(ours, matrix_peers.pictologics_textures(levels, mask, 32, FIVE_FAMILIES), check)


def _against_pyradiomics():
    levels, mask = _volume("smooth", VOLUME)

    def check(ours, theirs):
        firsts = (
            ("glcm", "MaximumProbability"), ("glrlm", "ShortRunEmphasis"),
            ("glszm", "SmallAreaEmphasis"), ("ngtdm", "Coarseness"),
            ("gldm", "SmallDependenceEmphasis"),
        )  # fmt: skip
        close(ours[[0, 25, 41, 57, 62]], [theirs[family][name] for family, name in firsts])

    ours = _radiomics(levels, mask, families=FIVE_FAMILIES)
    return Contest(ours, matrix_peers.pyradiomics_textures(levels, mask), check)


def _drop_in(library, kind):
    images = _patches() if kind == "patches" else [_image(kind, 2048)]
    if library == "mahotas":
        ours, theirs = compat.mahotas.haralick, mahotas.features.haralick
    else:
        ours, theirs = functools.partial(_six_properties, library=compat.skimage), _six_properties
    return Contest(lambda: list(map(ours, images)), lambda: list(map(theirs, images)), close)


def _one_offset(side, levels):
    image = _image("gravel", side) * (levels / 256) + np.random.default_rng(0).random((side, side))
    arguments = image.astype(np.min_scalar_type(levels - 1)), [1], [0], levels
    return Contest(
        lambda: compat.skimage.graycomatrix(*arguments),
        lambda: skimage.feature.graycomatrix(*arguments),
    )


def _batch(interface):
    patches = _patches(256)
    folder = tempfile.TemporaryDirectory()
    paths = [Path(folder.name) / f"{k:03}.png" for k in range(len(patches))]
    for path, patch in zip(paths, patches, strict=True):
        Image.fromarray(patch).save(path)

    def command():
        table = Path(folder.name) / "table.csv"
        table.unlink(missing_ok=True)
        with contextlib.redirect_stdout(io.StringIO()):
            main(["extract", folder.name, "-o", str(table), "--descriptor", "glcm_features"])
        return np.loadtxt(table, delimiter=",", skiprows=1, usecols=range(1, 26))

    def theirs():
        images = (
            (np.array(Image.open(path)) for path in paths) if interface == "command" else patches
        )
        return [mahotas.features.haralick(image, return_mean=True) for image in images]

    ours = {
        "function": lambda: np.array([fastlbp.glcm_features(patch) for patch in patches]),
        "extract": lambda: fastlbp.extract(patches, "glcm_features"),
        "estimator": lambda: fastlbp.GLCMFeatures().fit_transform(patches),
        "command": command,
    }
    return Contest(ours[interface], theirs, _same_contrast)


def _row(operation, size, peer, prepare, *arguments, interface="function", **fields):
    prepare = functools.partial(prepare, *arguments)
    return Comparison(operation, interface, size, peer, prepare, **fields)


def _image_rows():
    row = functools.partial(_row, "glcm_features", differs="we compute 25 features, and it 6")
    for kind in "grass", "retina", "noise", "flat":
        size = f"2048x2048 {kind}"
        yield row(size, "scikit-image", _whole, kind, 2048)
    for side in 200, 6000:
        yield row(f"{side}x{side} brick", "scikit-image", _whole, "brick", side)
    for interface in "function", "extract", "estimator", "command":
        yield row(
            "256 of 32x32", "mahotas", _batch, interface, interface=interface, differs=THIRTEEN
        )

    for library, operation in DROP_INS.items():
        row = functools.partial(_row, operation, interface="drop-in")
        for kind in "grass", "noise":
            size = f"2048x2048 {kind}"
            yield row(size, library, _drop_in, library, kind)
        yield row("16 of 32x32", library, _drop_in, library, "patches")
    row = functools.partial(_row, "graycomatrix, one offset", interface="drop-in")
    for side, levels in (21, 256), (64, 8), (512, 1024):
        yield row(f"{side}x{side}, {levels} levels", "scikit-image", _one_offset, side, levels)


def _part_rows():
    row = functools.partial(_row, "glcm_features, regions", differs=THIRTEEN)
    yield row("400 objects, grass", "mahotas", _objects_against_mahotas)
    for kind in "grass", "retina", "flat":
        yield row(f"4,096 objects, {kind}", "cp_measure", _objects_against_cp_measure, kind)

    operation, differs = "glcm_features, 7x7 windows", "we compute 8 features, and it 3"
    yield _row(operation, "64x64 grass", "scikit-image", _map_against_loop, differs=differs)
    for directions, differs in (
        ("merge", "ITK's matrix is not symmetric, and its correlations are defined otherwise"),
        ("mean", "we describe four matrices a window, and ITK their sum"),
    ):
        row = functools.partial(_row, f"{operation}, {directions}", differs=differs)
        for kind in "grass", "retina":
            yield row(f"256x256 {kind}", "ITK", _map, kind, 256, directions)


def _volume_rows():
    row = functools.partial(_row, "radiomic_textures, five families")
    for kind, shape in (
        *((kind, VOLUME) for kind in ("smooth", "noise", "flat", "ball")),
        ("smooth", (12, 20, 20)),
    ):
        size = f"{'x'.join(map(str, shape))} {kind}"
        yield row(size, "pictologics", _against_pictologics, kind, shape)
    yield row("64x128x128 smooth", "pyradiomics", _against_pyradiomics)


COMPARISONS = [*_image_rows(), *_part_rows(), *_volume_rows()]
