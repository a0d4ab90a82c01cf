"""A scikit-learn transformer for each descriptor."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from fastlbp.estimators.descriptor_transformer import (
    DescriptorTransformer,
    PartsTransformer,
    transformer,
)
from fastlbp.features.descriptors import all_descriptors

Points = int | tuple[int, ...]
Radius = float | tuple[float, ...] | None
ValueRange = tuple[float, float] | str | None


@transformer("lbp_histogram")
class LBPHistogram(PartsTransformer):
    """Histograms of local binary patterns: the scikit-learn form of ``lbp_histogram``."""

    points: Points = 8
    radius: Radius = None
    mapping: str | None = None
    normalize: bool = True


@transformer("ltp_histogram")
class LTPHistogram(PartsTransformer):
    """Histograms of local ternary patterns: the scikit-learn form of ``ltp_histogram``."""

    threshold: float | None = None
    points: Points = 8
    radius: Radius = None
    mapping: str | None = None
    normalize: bool = True


@transformer("clbp_histogram")
class CLBPHistogram(PartsTransformer):
    """Histograms of completed binary patterns: the scikit-learn form of ``clbp_histogram``."""

    points: Points = 8
    radius: Radius = None
    mapping: str | None = "riu2"
    normalize: bool = True


@transformer("lpq_histogram")
class LPQHistogram(PartsTransformer):
    """Histograms of local phase codes: the scikit-learn form of ``lpq_histogram``."""

    size: int = 3
    decorrelate: bool = True
    normalize: bool = True


@transformer("lbp_top")
class LBPTOP(PartsTransformer):
    """Binary patterns on a volume's three planes: the scikit-learn form of ``lbp_top``."""

    points: int = 8
    radius: float | None = None
    mapping: str | None = None
    normalize: bool = True
    volume: bool = True


@transformer("hlbp")
class HLBP(PartsTransformer):
    """Hierarchical local binary patterns: the scikit-learn form of ``hlbp``."""

    pool: int = 4
    levels: int = 2


@transformer("hog")
class HOG(DescriptorTransformer):
    """Histograms of oriented gradients: the scikit-learn form of ``hog``."""

    orientations: int = 9
    cell: int = 8
    block: int = 2
    norm: str = "L2-Hys"


@transformer("color_moments")
class ColorMoments(PartsTransformer):
    """Each colour's mean and deviation: the scikit-learn form of ``color_moments``."""


@transformer("intensity_statistics")
class IntensityStatistics(PartsTransformer):
    """IBSI's statistics of intensities: the scikit-learn form of ``intensity_statistics``."""

    features: Sequence[str] | None = None
    volume: bool = False


@transformer("glcm_features")
class GLCMFeatures(PartsTransformer):
    """Co-occurrence features: the scikit-learn form of ``glcm_features``."""

    distance: int | Sequence[int] = 1
    directions: str = "mean"
    features: Sequence[str] | None = None
    volume: bool = False
    slices: str | None = None
    bins: int | None = None
    bin_width: float | None = None
    value_range: ValueRange = None
    outside: str = "clip"


@transformer("radiomic_textures")
class RadiomicTextures(PartsTransformer):
    """IBSI's texture features: the scikit-learn form of ``radiomic_textures``."""

    families: Sequence[str] = ("glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm")
    directions: str = "mean"
    volume: bool = False
    slices: str | None = None
    bins: int | None = None
    bin_width: float | None = None
    value_range: ValueRange = None
    outside: str = "clip"


@transformer("gabor_energies")
class GaborEnergies(PartsTransformer):
    """Statistics of Gabor filters: the scikit-learn form of ``gabor_energies``."""

    frequencies: float | tuple[float, ...] = (0.1, 0.2, 0.4)
    orientations: int = 4


@transformer("wavelet_energies")
class WaveletEnergies(PartsTransformer):
    """Statistics of wavelet detail: the scikit-learn form of ``wavelet_energies``."""

    wavelets: Sequence[str] = ("db3", "sym3", "bior3.3", "bior3.5", "bior3.7")


@transformer("texture_pyramid")
class TexturePyramid(PartsTransformer):
    """Texture and colour at four scales: the scikit-learn form of ``texture_pyramid``."""


def __getattr__(name: str) -> Any:
    """Make the class that another package's descriptor asked for with ``transformer=``."""
    for declared in all_descriptors().values() if name[:1].isupper() else ():
        if declared.transformer == name:
            fields = [(key, Any, declared.options[key]) for key in declared.own_options]
            base = PartsTransformer if declared.takes_parts else DescriptorTransformer
            made = dataclasses.make_dataclass(
                name, fields, bases=(base,), init=False, repr=False, eq=False
            )
            made.__module__, made.__doc__ = (
                __name__,
                f"The scikit-learn form of ``{declared.name}``.",
            )
            return globals().setdefault(name, transformer(declared.name)(made))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
