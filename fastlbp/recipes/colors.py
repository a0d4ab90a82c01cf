"""The check for images whose colours are reversed or missing."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastlbp._runtime.arrays import Array


def describe_colors(image: Array) -> tuple[float, bool]:
    """Return (R - B) / (R + B) over a grid of pixels, and whether the channels differ at all."""
    if image.ndim == 2:
        return 0, False
    grid = image[:: len(image) // 24 + 1, :: image.shape[1] // 24 + 1]
    red, green, blue = (grid[..., channel] for channel in range(3))
    reds, blues = int(red.sum()), int(blue.sum())
    is_color = (red != green).any() or (red != blue).any()
    return (reds - blues) / max(reds + blues, 1), bool(is_color)


class ColorCheck(TransformerMixin, BaseEstimator):
    """Refuse images whose colours are clearly those of the training images in reverse.

    It takes the rows of an ``ImageFeatures``, and gives their plain features.

    Parameters
    ----------
    uses_color : bool
        Also refuse a grey image if all training images had colour.
    enabled : bool
        Set it to False for images that really differ that much in colour.

    Attributes
    ----------
    warmth_ : array of shape (3,)
        The least, median and greatest (R - B) / (R + B) of the training images.
    all_color_ : bool
        Whether no training image was grey.
    """

    def __init__(self, *, uses_color: bool = False, enabled: bool = True) -> None:
        self.uses_color = uses_color
        self.enabled = enabled

    def fit(self, X: Array, y: Any = None) -> Self:
        """Learn the range of colours."""
        self.warmth_ = np.quantile(X["warmth"].astype(np.float64), [0, 0.5, 1])
        self.all_color_ = bool(X["is_color"].all())
        return self

    def transform(self, X: Array) -> Array:
        """Return the (N, features) array of rows whose colours pass."""
        check_is_fitted(self)
        if (is_refused := self.refuses(X)).any():
            if not X["is_color"][is_refused][0]:
                raise ValueError(
                    "the image is grey, but the model was trained on colour, and uses it"
                )
            raise ValueError(
                "the colours are those of the training images in reverse, as when OpenCV's "
                "BGR is taken for RGB: pass image[..., ::-1], or if its colours are true, call "
                "model.set_params(colors__enabled=False) (--no-color-check)"
            )
        return X["features"]

    def refuses(self, X: Array) -> Array:
        """Return whether each row is wrongly grey, or has its colours in reverse."""
        side = np.sign(self.warmth_[1])
        least, median, _ = sorted(side * self.warmth_)
        # No photograph in 1,600 from many cameras is bluer than neutral. Where some training
        # images are, the set is mixed, and the bound backs well away from them.
        is_reversed = (median >= 0.1) & (side * X["warmth"] < 3 * min(least, 0) - 0.1)
        is_gray = (self.uses_color and self.all_color_) & ~X["is_color"]
        return np.asarray(self.enabled & (is_reversed | is_gray))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
