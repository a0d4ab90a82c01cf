"""Grey level co-occurrence matrices and their features."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import chosen_names, one_of, switch, whole_number
from fastlbp._runtime.signatures import public
from fastlbp.features.descriptors import descriptor
from fastlbp.features.matrices.binning import Framed, Scale, ValueRange
from fastlbp.features.matrices.measure import LevelMeasure
from fastlbp.features.matrices.pair_features import IBSI_FEATURES, PairFeatures
from fastlbp.features.matrices.pair_tables import add_matrices
from fastlbp.features.matrices.windows import can_slide, slider_for, slider_tile
from fastlbp.parts.channels import Channel
from fastlbp.parts.engine import MAX_VALUES, Where, describe
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import NothingToMeasure
from fastlbp.parts.partitions import Windows
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile

MAX_DISTANCE = 2**31


class _Cooccurrence(LevelMeasure):
    name = "glcm_features"

    def __init__(
        self, *, distance: Any, directions: Any, features: Any, volume: Any, slices: Any,
        bins: Any, bin_width: Any, value_range: Any, outside: Any,
    ) -> None:  # fmt: skip
        super().__init__(volume, slices, bins, bin_width, value_range, outside)
        self.distances = _checked_distances(distance)
        self.distance = max(self.distances)
        self.directions = one_of("directions", directions, ("mean", "merge", "each"))
        self.features = (
            IBSI_FEATURES if features is None else chosen_names("features", features, IBSI_FEATURES)
        )
        steps = np.multiply.outer(self.distances, self.steps)
        self.steps = steps.reshape(-1, 3)
        self.pairs = PairFeatures(steps, directions, self.features)
        self.length = self.pairs.length

    def columns(self, shape: Shape) -> list[str]:
        if self.directions == "each":
            axes, steps = "zyx"[-self.ndim :], self.steps[:, -self.ndim :].tolist()
            endings = ["_" + "".join(map("{}{}".format, axes, step)) for step in steps]
        else:
            endings = [f"_d{each}" for each in self.distances] if len(self.distances) > 1 else [""]
        return [f"glcm_{name}{ending}" for ending in endings for name in self.features]

    def had_too_little(self, rows: Array) -> Array:
        return np.asarray(np.isnan(rows).all(axis=1))

    def describe_small(self, framed: Framed) -> Array:
        return self.pairs.of_framed(framed)

    def describe_large(self, scene: Scene, scale: Scale) -> Array:
        return self.pairs.of_scene(scene, scale)

    def window_tile(self, windows: Windows) -> tuple[int, int]:
        return (
            slider_tile(windows, self.pairs)
            if self._slides(windows)
            else super().window_tile(windows)
        )

    def fill_windows(self, scene: Scene, windows: Windows, out: Array) -> bool:
        if slides := self._slides(windows):
            slider_for(windows.radii, self.pairs, self.scale_of(scene)).fill(scene, windows, out)
        return slides

    def _slides(self, windows: Windows) -> bool:
        # A window's own range, or a mean over its slices, leaves no sums to keep up.
        if self.binning.is_own or self.by_slice:
            return False
        return can_slide(windows, self.pairs, self.binning.scale(np.dtype(np.uint8)).levels)


class _Matrices(LevelMeasure):
    """The counts themselves."""

    name, dimensions, crops_to_mask = "glcm", (2,), False

    def __init__(self, steps: Array, symmetric: bool, *binning: Any) -> None:
        super().__init__(False, None, *binning, "clip")
        self.steps, self.symmetric = steps, symmetric
        given = self.binning.given
        self.length = self._values(given.levels if given else self.binning.bins or 256)

    @property
    def reach(self) -> int:  # type: ignore[override]
        return int(abs(self.steps).max())

    def describe(self, scene: Scene) -> Array:
        counts = self._counts(scene, self.scale_of(scene))
        return counts if scene.mask is None else self.finish(counts, scene.shape)

    def _values(self, levels: int) -> int:
        if (values := len(self.steps) * levels**2) > MAX_VALUES:
            raise ValueError(
                f"{len(self.steps)} matrices of {levels} levels are more than {MAX_VALUES} values: "
                "use fewer offsets or levels, or glcm_features"
            )
        return values

    def tally(self, tile: Tile) -> Array:
        return self._counts(tile, self.scale_of(tile.scene))

    def _counts(self, source: Scene | Tile, scale: Scale) -> Array:
        self._values(scale.levels)
        out = np.zeros((len(self.steps), scale.levels, scale.levels), np.int64)
        add_matrices(source, scale, self.steps, self.symmetric, out)
        return out

    def finish(self, total: Array, shape: Shape) -> Array:
        if not total.any():
            raise NothingToMeasure("the mask leaves no pair of pixels at these offsets")
        return total


def _checked_distances(distance: Any) -> tuple[int, ...]:
    given = distance if isinstance(distance, tuple | list | range | np.ndarray) else (distance,)
    distances = tuple([whole_number("distance", each, 1, MAX_DISTANCE) for each in given])
    if not distances or len(set(distances)) < len(distances):
        raise ValueError(f"distance must hold at least one, and none twice, not {distance!r}")
    return distances


@descriptor(_Cooccurrence, transformer="GLCMFeatures")
def glcm_features(
    image: ImageLike,
    *,
    distance: int | Sequence[int] = 1,
    directions: str = "mean",
    features: Sequence[str] | None = None,
    volume: bool = False,
    slices: str | None = None,
    bins: int | None = None,
    bin_width: float | None = None,
    value_range: ValueRange = None,
    outside: str = "clip",
    **where: Unpack[Where],
) -> Array:
    """Compute the 25 co-occurrence (Haralick) features, as IBSI defines them.

    Parameters
    ----------
    image : array of shape (H, W), (H, W, 3) or (slices, H, W), path or Pillow image
    distance : int or tuple of ints
        How many steps apart the pixels of a pair are. Each distance has its own features.
    directions : {"mean", "merge", "each"}
        Average the features of the directions that have pairs, add their matrices, or keep each.
    features : tuple of str, optional
        The features to compute, in order, such as contrast and joint_entropy. All by default.
    volume : bool
        Read the array as grey (slices, rows, cols).
    slices : {None, "mean", "merge"}
        In a volume: use 3-D neighbours, average the slices' features, or add their matrices.
    bins : int, optional
        Cut the range into so many equal levels: 32 if only ``value_range`` is given.
    bin_width : float, optional
        Cut the range into levels of this width instead.
    value_range : (low, high), "own" or "rounded", optional
        The values to bin, or "own" for each part's least and greatest. "rounded" starts at the
        multiple of ``bin_width`` at or below the least, as pyradiomics does. Only uint8 can do
        without.
    outside : {"clip", "exclude"}
        Put values beyond the range into its end levels, or take their pixels out of the mask.

    Returns
    -------
    float64 array of shape (25,)
        With several distances, or each direction, one set of features follows another.

    Examples
    --------
    >>> stripes = np.array([[0, 2, 0, 2]] * 4, np.uint8)
    >>> fastlbp.glcm_features(stripes, features=("contrast", "joint_entropy")).round(9).tolist()
    [3.0, 1.0]
    """
    measure = _Cooccurrence(
        distance=distance, directions=directions, features=features, volume=volume, slices=slices,
        bins=bins, bin_width=bin_width, value_range=value_range, outside=outside,
    )  # fmt: skip
    return describe(measure, image, **where)


@public
def glcm(
    image: ImageLike,
    *,
    offsets: Sequence[Sequence[int]] = ((0, 1), (-1, 1), (-1, 0), (-1, -1)),
    symmetric: bool = True,
    mask: ImageLike | None = None,
    channel: Channel = None,
    channel_axis: int | None = None,
    bins: int | None = None,
    bin_width: float | None = None,
    value_range: ValueRange = None,
) -> Array:
    """Count how often two grey levels lie at an offset from each other.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
    offsets : sequence of (rows, cols)
        Whole steps from a pair's first pixel to its second. Rows count downwards.
    symmetric : bool
        Count each pair both ways.
    mask : array of shape (H, W), path or Pillow image, optional
        A pair counts if both its pixels are not zero here.
    channel : int, list of ints or "each", optional
        Count in one band, or in several along a new first axis.
    channel_axis : int, optional
        The axis of the bands, if the image does not name it.
    bins, bin_width, value_range
        As in ``glcm_features``.

    Returns
    -------
    int64 array of shape (offsets, levels, levels)
        Item ``[k, i, j]`` counts the pairs whose first pixel has level i + 1, and whose second
        has level j + 1. A uint8 value v has level v + 1.

    Examples
    --------
    >>> image = np.array([[1, 2], [3, 4]], np.uint8)
    >>> np.argwhere(fastlbp.glcm(image, offsets=[(-1, 1)], symmetric=False)[0]).tolist()
    [[3, 2]]
    """
    steps, symmetric = _checked_offsets(offsets), switch("symmetric", symmetric)
    measure = _Matrices(steps, symmetric, bins, bin_width, value_range)
    return describe(measure, image, mask, None, channel, channel_axis)


def _checked_offsets(offsets: Any) -> Array:
    given = np.array(offsets, object)
    if given.shape[1:] != (2,) or not given.size:
        raise ValueError(f"offsets must be a sequence of (rows, cols) steps, not {offsets!r}")
    steps = [whole_number("offsets", each, -MAX_DISTANCE, MAX_DISTANCE) for each in given.flat]
    return np.array([(0, *step) for step in zip(steps[::2], steps[1::2], strict=True)])
