"""The 95 texture features of the Image Biomarker Standardisation Initiative (IBSI)."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from fastlbp._kernels.matrices.sizes import STATISTICS, Cells
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import chosen_names, one_of
from fastlbp._runtime.pool import get_num_threads, limit_threads, run_each
from fastlbp.features.descriptors import descriptor
from fastlbp.features.matrices.binning import Framed, Scale, ValueRange, frame_whole
from fastlbp.features.matrices.measure import LevelMeasure
from fastlbp.features.matrices.pair_features import IBSI_FEATURES, PairFeatures
from fastlbp.features.matrices.size_matrices import MAX_FRAMED_PIXELS, SizeMatrices
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.scene import Scene, Shape

_PIXELS_WORTH_THREADS = 50_000


def _size_features(small: str, large: str, thing: str, size: str, **own: str) -> tuple[str, ...]:
    """Name the sixteen shared statistics in a family's words. ``own`` replaces some names."""
    names = [
        f"{small}_emphasis", f"{large}_emphasis",
        f"low_gray_level_{thing}_emphasis", f"high_gray_level_{thing}_emphasis",
        f"{small}_low_gray_level_emphasis", f"{small}_high_gray_level_emphasis",
        f"{large}_low_gray_level_emphasis", f"{large}_high_gray_level_emphasis",
        "gray_level_non_uniformity", "normalized_gray_level_non_uniformity",
        f"{size}_non_uniformity", f"normalized_{size}_non_uniformity",
        f"{thing}_percentage", "gray_level_variance", f"{size}_variance", f"{size}_entropy",
    ]  # fmt: skip
    return tuple(own.get(name, name) for name in names)


FAMILIES = {
    "glcm": IBSI_FEATURES,
    "glrlm": _size_features(
        "short_run", "long_run", "run", "run_length",
        short_run_emphasis="short_runs_emphasis", long_run_emphasis="long_runs_emphasis",
        run_length_entropy="run_entropy",
    ),
    "glszm": _size_features("small_zone", "large_zone", "zone", "zone_size"),
    "gldzm": _size_features("small_distance", "large_distance", "zone", "zone_distance"),
    "ngtdm": ("coarseness", "contrast", "busyness", "complexity", "strength"),
    "ngldm": (
        *_size_features(
            "low_dependence", "high_dependence", "count", "dependence_count",
            count_percentage="dependence_count_percentage",
        ),
        "dependence_count_energy",
    ),
}  # fmt: skip


class _Radiomics(LevelMeasure):
    name = "radiomic_textures"

    def __init__(
        self, *, families: Any, directions: Any, volume: Any, slices: Any,
        bins: Any, bin_width: Any, value_range: Any, outside: Any,
    ) -> None:  # fmt: skip
        super().__init__(volume, slices, bins, bin_width, value_range, outside)
        self.families = chosen_names("families", families, tuple(FAMILIES))
        self.merges = one_of("directions", directions, ("mean", "merge")) == "merge"
        self.length = sum(len(FAMILIES[family]) for family in self.families)
        self.pairs = PairFeatures(self.steps[None], directions)
        self.is_tallied = self.by_slice or self.families == ("glcm",)

    def columns(self, shape: Shape) -> list[str]:
        return [f"{family}_{name}" for family in self.families for name in FAMILIES[family]]

    def had_too_little(self, rows: Array) -> Array:
        return np.asarray(np.isnan(rows).any(axis=1))

    def describe_large(self, scene: Scene, scale: Scale) -> Array:
        if self.families == ("glcm",):
            return self.pairs.of_scene(scene, scale)
        if math.prod(side + 2 for side in scene.shape) > MAX_FRAMED_PIXELS - 2**6:
            raise ValueError(
                f"a part of shape {scene.shape} is too large: radiomic_textures holds a part in "
                "memory, up to 2**31 pixels. Use a mask, cells, or glcm_features"
            )
        return self.describe_small(frame_whole(scene, scale, self.steps), get_num_threads()).ravel()

    def describe_small(self, framed: Framed, threads: int = 1) -> Array:
        """Compute the families side by side, the slowest first, and join them."""
        threads = threads if framed.levels.size > _PIXELS_WORTH_THREADS else 1
        matrices, wanted = SizeMatrices(framed, self.steps), set(self.families)
        found: dict[str, Array] = {}
        runs: dict[int, Cells] = {}

        def zones() -> None:
            parents = matrices.zones()
            for family, count in ("glszm", matrices.zone_sizes), ("gldzm", matrices.zone_distances):
                if family in wanted:
                    found[family] = matrices.statistics(count(parents))

        def some_runs(first: int) -> None:
            runs[first] = matrices.runs(slice(first, first + at_once), self.merges)

        at_once = -(-len(self.steps) // threads)
        firsts = range(0, len(self.steps), at_once) if "glrlm" in wanted else ()
        tasks: list[Callable[[], Any]] = [zones] if wanted & {"glszm", "gldzm"} else []
        if "glcm" in wanted:
            tasks.append(lambda: found.update(glcm=self.pairs.of_framed(framed)))
        tasks += [functools.partial(some_runs, first) for first in firsts]
        if "ngldm" in wanted:
            tasks.append(lambda: found.update(ngldm=matrices.statistics(matrices.dependences())))
        if "ngtdm" in wanted:
            tasks.append(lambda: found.update(ngtdm=matrices.tones()))
        with limit_threads(threads):
            run_each(operator.call, tasks)

        if lists := [runs[first] for first in firsts]:
            groups = [lists] if self.merges else [[each] for each in lists]
            rows = [matrices.statistics(*group) for group in groups]
            found["glrlm"] = np.vstack(rows).reshape(len(framed.parts), -1, STATISTICS).mean(axis=1)
        return np.hstack([found[family][:, : len(FAMILIES[family])] for family in self.families])


@descriptor(_Radiomics, transformer="RadiomicTextures")
def radiomic_textures(
    image: ImageLike,
    *,
    families: Sequence[str] = ("glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm"),
    directions: str = "mean",
    volume: bool = False,
    slices: str | None = None,
    bins: int | None = None,
    bin_width: float | None = None,
    value_range: ValueRange = None,
    outside: str = "clip",
    **where: Unpack[Where],
) -> Array:
    """Compute the 95 texture features of radiomics, as IBSI defines them.

    Parameters
    ----------
    image : array of shape (H, W), (H, W, 3) or (slices, H, W), path or Pillow image
    families : tuple of str
        The matrices to describe, in order: co-occurrence, runs, size zones, distance zones,
        tone differences and dependences.
    directions : {"mean", "merge"}
        For co-occurrence and runs: average the directions' features, or add their matrices.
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
    float64 array of shape (95,)
        The families have 25, 16, 16, 16, 5 and 17 features.

    Examples
    --------
    >>> zones = fastlbp.radiomic_textures(np.array([[1, 2], [2, 1]], np.uint8), families="glszm")
    >>> zones[:2].tolist()  # Two zones of two pixels: the means of 1 / size**2 and of size**2.
    [0.25, 4.0]
    """
    measure = _Radiomics(
        families=families, directions=directions, volume=volume, slices=slices,
        bins=bins, bin_width=bin_width, value_range=value_range, outside=outside,
    )  # fmt: skip
    return describe(measure, image, **where)
