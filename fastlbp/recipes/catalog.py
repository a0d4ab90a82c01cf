"""Whole methods, from images or paths to labels."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal

from sklearn.pipeline import Pipeline

from fastlbp._runtime.options import one_of, unknown_option
from fastlbp._runtime.signatures import public
from fastlbp.estimators.pnn import PNNClassifier
from fastlbp.fundus.descriptor import DISC_FEATURES, SPOT_FEATURES
from fastlbp.recipes.familiarity import Familiarity
from fastlbp.recipes.fundus_features import FundusFeatures
from fastlbp.recipes.kernel_ridge import TunedRidge
from fastlbp.recipes.paper_features import (
    PAPER_WAVELETS,
    CellFeatures,
    DetailBands,
    HLBPFeatures,
    WaveletFeatures,
    WordFrequencies,
)
from fastlbp.recipes.pipeline import image_pipeline
from fastlbp.recipes.scaling import Decorrelator, Scaler
from fastlbp.recipes.similarity import MostSimilar
from fastlbp.recipes.svm import TunedSVM
from fastlbp.recipes.texture_features import COLOR_FEATURES, TextureFeatures


def fundus_recipe(*, size: int = 512, abstain: bool = True) -> Pipeline:
    """Texture by region, spots and the disc's shape, then ridge regression: for fundus photographs.

    Parameters
    ----------
    size : int
        The side of the square that the field of view is brought to: a multiple of 32, from 64
        to 1024.
    abstain : bool
        Answer "ungradable" for an image unlike the training images. False forces a choice.
    """
    return image_pipeline(
        FundusFeatures(size=size),
        ("scale", Scaler()),
        ("classifier", TunedRidge(extra=(SPOT_FEATURES, DISC_FEATURES), share=(0.03, 0.1))),
        familiarity=Familiarity("fundus", abstain=abstain),
        uses_color=True,
    )


def texture_recipe(*, size: int = 256, abstain: bool = True) -> Pipeline:
    """The texture pyramid and colour, then kernel ridge regression: for any other texture.

    Parameters
    ----------
    size : int
        Each image keeps its proportions and is brought to the area of a square of this side: a
        multiple of 32, from 64 to 1024.
    abstain : bool
        Answer "ungradable" for an image unlike the training images. False forces a choice.
    """
    return image_pipeline(
        TextureFeatures(size=size),
        ("scale", Scaler()),
        ("classifier", TunedRidge("rbf", extra=COLOR_FEATURES)),
        familiarity=Familiarity("texture", abstain=abstain),
        uses_color=True,
    )


def hlbp_svm(
    *,
    size: int = 512,
    field: bool = True,
    pool: int = 4,
    levels: int = 2,
    kernel: Literal["linear", "rbf"] = "rbf",
    random_state: int = 0,
) -> Pipeline:
    """Chen et al. (2014): hierarchical LBP, then an SVM.

    Parameters
    ----------
    size : int
        The side of the square that each photograph is brought to.
    field : bool
        Crop to the field of view and leave the surround out. Otherwise the whole frame is used.
    pool, levels : int
        As for ``hlbp``.
    kernel : {"linear", "rbf"}
        The SVM's parameters come from two-fold cross-validation inside the training data.
    random_state : int
        Seeds those two folds.
    """
    return image_pipeline(
        HLBPFeatures(size=size, field=field, pool=pool, levels=levels),
        ("scale", Scaler(root=True, gentle=True)),
        ("classifier", TunedSVM(kernel, random_state=random_state)),
    )


def bow_svm(
    *,
    size: int = 320,
    field: bool = True,
    features: Sequence[str] = ("color", "lbp", "hog"),
    cell: int = 10,
    n_words: int = 128,
    kernel: Literal["linear", "rbf"] = "linear",
    random_state: int = 0,
) -> Pipeline:
    """Xu et al. (2016): colour moments and bags of LBP and HOG words, then an SVM.

    Parameters
    ----------
    size, field, kernel
        As for ``hlbp_svm``.
    features : sequence of "color", "lbp" and "hog"
        Any one, two or all of them.
    cell : int
        The side of the cells that local descriptors are computed in.
    n_words : int
        The size of each codebook.
    random_state : int
        Seeds the codebooks and the SVM's tuning.
    """
    parts = (features,) if isinstance(features, str) else tuple(features)
    return image_pipeline(
        CellFeatures(size=size, field=field, parts=parts, cell=cell),
        ("words", WordFrequencies(n_words, random_state=random_state)),
        ("scale", Scaler(root=True)),
        ("classifier", TunedSVM(kernel, random_state=random_state)),
        uses_color="color" in parts,
    )


def wavelet_pnn(
    *,
    size: int = 256,
    field: bool = True,
    wavelets: Sequence[str] = PAPER_WAVELETS,
    sigma: float | Literal["auto"] = "auto",
    normalize: bool = True,
) -> Pipeline:
    """Mathew and Jeevan: histogram equalisation, wavelet averages and energies, then a PNN.

    Parameters
    ----------
    size, field
        As for ``hlbp_svm``.
    wavelets : sequence of str
        As for ``wavelet_energies``.
    sigma, normalize
        As for ``PNNClassifier``. Normalised rows are the paper's dot-product form.
    """
    return image_pipeline(
        WaveletFeatures(size=size, field=field, wavelets=wavelets),
        ("scale", Scaler(root=True)),
        ("decorrelate", Decorrelator()),
        ("classifier", PNNClassifier(sigma, normalize=normalize)),
    )


def wavelet_ssim(
    *,
    size: int = 128,
    field: bool = True,
    wavelet: str = "db3",
    metric: Literal["ssim", "correlation"] = "ssim",
) -> Pipeline:
    """The class of the training image whose detail bands are most similar.

    It follows Mathew and Jeevan, who name structural similarity but give no method.

    Parameters
    ----------
    size, field
        As for ``hlbp_svm``. The model holds about 1.5 * size**2 bytes for each training image.
    wavelet : str
        A discrete wavelet of PyWavelets.
    metric : {"ssim", "correlation"}
        How bands are compared.
    """
    return image_pipeline(
        DetailBands(size=size, field=field, wavelet=wavelet), ("classifier", MostSimilar(metric))
    )


RECIPES: dict[str, Callable[..., Pipeline]] = {
    "fundus": fundus_recipe,
    "texture": texture_recipe,
    "hlbp-svm": hlbp_svm,
    "bow-svm": bow_svm,
    "wavelet-pnn": wavelet_pnn,
    "wavelet-ssim": wavelet_ssim,
}


@public
def recipe(name: str, **options: Any) -> Pipeline:
    """Return an unfitted scikit-learn pipeline from images or paths to labels.

    Every recipe brings images to one size and bit depth, weights the classes equally, and refuses
    an image whose colours are clearly the training images' in reverse. Ours answer "ungradable"
    for an image unlike those that they learnt from; ``model.reasons(images)`` tells why.

    Parameters
    ----------
    name : str
        ``"fundus"`` or ``"texture"``, ours; or adapted from a paper, ``"hlbp-svm"`` (Chen et al.),
        ``"bow-svm"`` (Xu et al.), ``"wavelet-pnn"`` or ``"wavelet-ssim"`` (Mathew and Jeevan). The
        manual lists where each departs from its paper.
    **options
        Each recipe takes those that follow its name, shown with their defaults.

        - ``fundus``: ``size=512, abstain=True``
        - ``texture``: ``size=256, abstain=True``
        - ``hlbp-svm``: ``size=512, field=True, pool=4, levels=2, kernel='rbf', random_state=0``
        - ``bow-svm``: ``size=320, field=True, features=('color', 'lbp', 'hog'), cell=10,
          n_words=128, kernel='linear', random_state=0``
        - ``wavelet-pnn``: ``size=256, field=True, wavelets=('db3', 'sym3', 'bior3.3', 'bior3.5',
          'bior3.7'), sigma='auto', normalize=True``
        - ``wavelet-ssim``: ``size=128, field=True, wavelet='db3', metric='ssim'``

        ``size`` is the side of the square that images are brought to. ``abstain=False`` forces a
        class on every image, and ``field=False`` takes the whole frame in place of the field of
        view. ``kernel`` is "linear" or "rbf", and ``metric`` "ssim" or "correlation". The others
        are as for ``hlbp``, ``BagOfWords``, ``wavelet_energies`` and ``PNNClassifier``.

    Examples
    --------
    >>> import skimage.data
    >>> brick, grass = (np.split(f()[:64], 8, 1) for f in (skimage.data.brick, skimage.data.grass))
    >>> model = fastlbp.recipe("hlbp-svm", size=64, kernel="linear")
    >>> model = model.fit(brick[1:] + grass[1:], 7 * ["brick"] + 7 * ["grass"])
    >>> model.predict([brick[0], grass[0]]).tolist()
    ['brick', 'grass']
    """
    make = RECIPES[one_of("the recipe", name, RECIPES)]
    known = inspect.signature(make).parameters
    if unknown := options.keys() - known.keys():
        raise unknown_option(f"recipe({name!r})", unknown, known)
    return make(**options)
