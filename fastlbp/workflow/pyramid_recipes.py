"""Our own recipes, built on the texture pyramid."""

from sklearn.pipeline import Pipeline

from fastlbp.estimators.kernel_ridge import TunedRidge
from fastlbp.estimators.photographs import image_pipeline
from fastlbp.estimators.pyramid_features import FundusFeatures, TextureFeatures
from fastlbp.estimators.scaling import Scaler


def fundus_recipe() -> Pipeline:
    """Texture of the field of view, then ridge regression: for fundus photographs."""
    return image_pipeline(
        FundusFeatures(),
        ("scale", Scaler(root=True)),
        ("classifier", TunedRidge()),
        uses_color=True,
    )


def texture_recipe(*, size: int = 192) -> Pipeline:
    """The texture pyramid, then ridge regression: for materials and other textures.

    Parameters
    ----------
    size : int
        The side of the square that each image is brought to.
    """
    return image_pipeline(
        TextureFeatures(size=size),
        ("scale", Scaler(root=True)),
        ("classifier", TunedRidge()),
        uses_color=True,
    )
