"""What the transformers of all descriptors share."""

import contextlib
import dataclasses
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import parameter_docs, public
from fastlbp.batch.extraction import extract_with_shape
from fastlbp.batch.rows import RowMaker
from fastlbp.batch.sources import present
from fastlbp.features.descriptors import find_descriptor
from fastlbp.io.picture import Picture, lacks_pixels
from fastlbp.io.sources import picture_of

Transformer = TypeVar("Transformer", bound=type)

_TRAIN_AGAIN = "this model was trained with fastlbp 0.2, which {}: train it again"


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class DescriptorTransformer(TransformerMixin, BaseEstimator):
    """Takes images or paths, as ``extract`` does, and learns nothing from their pixels.

    Parameters
    ----------
    channel : int, list of ints or "each", optional
        Describe one band, or join the features of several.
    channel_axis : int, optional
        The axis of one image's bands, if the images do not name it.
    on_error : {"raise", "nan"}
        With "nan", an image that fails gets a row of NaN and a warning.
    n_jobs : int, optional
        The number of threads, by default ``get_num_threads()``.

    Attributes
    ----------
    image_shape_ : array of int
        The shape of the first image in ``fit``, kept only where the columns depend on it.
        ``transform`` then refuses images that would give other columns.
    needs_masks_ : bool
        Set if ``fit`` had masks. ``transform`` then needs them too.
    """

    descriptor: ClassVar[str]

    channel: int | Sequence[int] | str | None = None
    channel_axis: int | None = None
    on_error: str = "raise"
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None, masks: Any = None) -> Self:
        """Check the options. A generator is left unread."""
        maker = self._maker()
        extract_with_shape(maker, [], None, self.on_error, self.n_jobs)  # It checks these two.
        images, shape = maker.as_batch(X), None
        if not (maker.has_fixed_columns or isinstance(images, Iterator)):
            for image in images:
                with contextlib.suppress(OSError, ValueError):  # transform() reports it.
                    shape = maker.open(image).pixels.shape
                    break
        self._remember(maker, shape, masks)
        return self

    def transform(self, X: Any, masks: Any = None) -> Array:
        """Return an array of shape (N, features) for N images or paths, each with its mask."""
        if masks is None and getattr(self, "needs_masks_", False):
            raise ValueError(
                f"this {type(self).__name__} was fitted with masks, and whole images would give "
                "other features: pass masks= here too, which a pipeline hands on under "
                "scikit-learn's metadata routing"
            )
        maker = self._maker(
            _AsStored if getattr(self, "took_pixels_as_stored_", False) else RowMaker
        )
        shape = self._fitted_shape()
        return extract_with_shape(maker, X, masks, self.on_error, self.n_jobs, fitted=shape)[0]

    def fit_transform(self, X: Any, y: Any = None, masks: Any = None) -> Array:
        """Fit and transform in one pass over the images."""
        maker = self._maker()
        features, shape = extract_with_shape(maker, X, masks, self.on_error, self.n_jobs)
        self._remember(maker, shape, masks)
        return features

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        maker = self._maker()
        if shape := self._fitted_shape():
            return np.array(maker.columns(shape), object)
        if not maker.has_fixed_columns:
            raise NotFittedError("the columns depend on the images' shape: fit on images first")
        return np.array(maker.fixed_columns, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _maker(self, kind: type[RowMaker] = RowMaker) -> RowMaker:
        declared = find_descriptor(self.descriptor)
        assert declared
        options = {name: getattr(self, name) for name in declared.options}
        return kind([(declared, options)], self.channel, self.channel_axis)

    def _fitted_shape(self) -> tuple[int, ...] | None:
        return tuple(map(int, getattr(self, "image_shape_", ()))) or None

    def _remember(self, maker: RowMaker, shape: tuple[int, ...] | None, masks: Any) -> None:
        for name in "image_shape_", "needs_masks_", "took_pixels_as_stored_":
            self.__dict__.pop(name, None)
        if shape and not maker.has_fixed_columns:
            self.image_shape_ = np.array(shape)
        if masks is not None:
            self.needs_masks_ = True


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class PartsTransformer(DescriptorTransformer):
    """A transformer whose row may join those of cells, a grid or windows."""

    cell: int | None = None
    grid: tuple[int, ...] | None = None
    window: int | tuple[int, ...] | None = None
    step: int = 1


@dataclass_transform(eq_default=False)
def transformer(descriptor: str) -> Callable[[Transformer], Transformer]:
    """Make a class's fields its parameters, and name the descriptor that they are passed to."""

    def declare(kind: Any) -> Any:
        kind = dataclasses.dataclass(kind, repr=False, eq=False)
        kind.descriptor, kind.__init__ = descriptor, public(kind.__init__)
        kind.__doc__ = f"{inspect.getdoc(kind)}\n\n{_sections(kind, descriptor)}"
        return kind

    return declare


def _sections(kind: Any, descriptor: str) -> str:
    """Return the help on a class's parameters: its function's own, and then the shared ones."""
    declared = find_descriptor(descriptor)
    entries = parameter_docs(declared.function) if declared else {}
    own = [
        f"{name} : {entries[name][0]}{entries[name][1]}\n"
        for name in (declared.options if declared else ())
        if name in entries
    ]
    shared = (inspect.getdoc(DescriptorTransformer) or "").partition("----------\n")[2]
    return f"Parameters\n----------\n{''.join(own)}{shared}"


class _AsStored(RowMaker):
    """For a model file of format 1 or 2: refuses input whose features have changed."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        (name, _, parts), *_ = self.selection.chosen
        if name == "gabor_energies" and parts.window:
            raise ValueError(_TRAIN_AGAIN.format("filtered each window alone"))

    def open(self, image: Any) -> Picture:
        picture = picture_of(present(image), self.ndim, self.channels.axis)
        if picture.scaled:
            raise ValueError(_TRAIN_AGAIN.format("did not apply a slice's stored scale"))
        if lacks_pixels(picture, in_any_band=self.channels.wanted is not None):
            raise ValueError(_TRAIN_AGAIN.format("measured missing pixels too"))
        return super().open(picture)
