"""The texture pyramid. ``reference/pyramid.py`` and docs/texture-pyramid.md define its values."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Unpack

import numpy as np

from fastlbp._kernels.pyramid.cells import LABELS, MOST_ROWS
from fastlbp._kernels.pyramid.levels import BLUE, GREEN, GREEN_BLUE, REACH, RED, RED_GREEN
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp.features.descriptors import descriptor
from fastlbp.features.pyramid.levels import Plan, cell_sums, levels_of_stack
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import Measure, NothingToMeasure
from fastlbp.parts.scene import Scene, Shape

LEVELS = 4
_STACK_PIXELS = 2**18  # Small images share the Python of each level, in groups of about so many.

# Each pattern's radius, its fixed threshold, and its threshold as a share of the mean edge.
_TESTS = {
    "sign": (1, 0, 0),
    "up": (1, 0, 0.7),
    "down": (1, 0, -0.7),
    "faintup": (3, 0, 0.25),
    "faintdown": (3, 0, -0.25),
    "strongup": (3, 0, 1.8),
    "strongdown": (3, 0, -1.8),
    "fixedup": (3, 130, 0),
    "fixeddown": (3, -130, 0),
}
_SHAPES = "valley", "ridge", "edge", "spot"
_PLANES = {"r": RED, "g": GREEN, "b": BLUE, "rg": RED_GREEN, "gb": GREEN_BLUE}
_PATTERN_PLANES = "r", "g", "b", "rg"
_PRODUCT_PLANES = "r", "g", "rg", "gb"
# A grey image has only two distinct planes: its logarithm and zero.
_IN_GRAY = {"r": "g", "g": "g", "b": "g", "rg": "rg", "gb": "rg"}
_GRAY_PLANES = "g", "rg"


def _plan(patterns: Sequence[str], products: Sequence[str]) -> Plan:
    tests = [(_PLANES[plane], *test) for plane in patterns for test in _TESTS.values()]
    return Plan(tests, [_PLANES[plane] for plane in products], len(_SHAPES))


def _names(patterns: Iterable[str], products: Iterable[str]) -> list[str]:
    counts = itertools.product(patterns, _TESTS, map(str, range(LABELS)))
    factors = map("_".join, itertools.product(products, _SHAPES))
    pairs = itertools.combinations_with_replacement(factors, 2)
    return [*map("_".join, counts), *("_x_".join(sorted(pair)) for pair in pairs)]


def _gray_places() -> Array:
    """Return where ``_GRAY_PLAN`` puts each feature of ``PLAN``."""
    places = {name: place for place, name in enumerate(_names(_GRAY_PLANES, _GRAY_PLANES))}
    planes = (map(_IN_GRAY.__getitem__, each) for each in (_PATTERN_PLANES, _PRODUCT_PLANES))
    return np.array([places[name] for name in _names(*planes)])


PLAN = _plan(_PATTERN_PLANES, _PRODUCT_PLANES)
_GRAY_PLAN, _GRAY_PLACES = _plan(_GRAY_PLANES, _GRAY_PLANES), _gray_places()


class _TexturePyramid(Measure):
    name, length, least, empty = "texture_pyramid", LEVELS * PLAN.features, 2 * REACH + 1, 0

    def columns(self, shape: Shape) -> list[str]:
        names = _names(_PATTERN_PLANES, _PRODUCT_PLANES)
        return [f"pyramid{level + 1}_{name}" for level in range(LEVELS) for name in names]

    def describe(self, scene: Scene) -> Array:
        pixels, mask, _ = scene
        out = self._describe(pixels[None], mask)[0]
        if not out[0].any():
            raise NothingToMeasure(
                f"the mask leaves no code: it needs a square of side {self.least} inside"
            )
        return out.ravel()

    def describe_stack(self, stack: Array) -> Array | None:
        area = stack.shape[1] * (stack.shape[2] + 64)  # with about its rows' padding
        if 2 * area > _STACK_PIXELS:
            return None
        step = balanced_step(len(stack), _STACK_PIXELS // 8 // area, _STACK_PIXELS // area)
        groups = run_ranges(lambda a, b: self._describe(stack[a:b], None), len(stack), step)
        return np.concatenate(groups).reshape(len(stack), -1)

    def _describe(self, stack: Array, mask: Array | None) -> Array:
        plan, places = (_GRAY_PLAN, _GRAY_PLACES) if stack.ndim == 3 else (PLAN, slice(None))
        out = np.zeros((len(stack), LEVELS, PLAN.features))
        for number, level in zip(range(LEVELS), levels_of_stack(stack, mask), strict=False):
            if min(level.rows, level.cols) < self.least:
                break
            cells = cell_sums(level, plan, MOST_ROWS, 1024)
            sums = cells.sum(axis=(1, 2), dtype=np.int64)[:, places]
            codes = np.maximum(sums[:, :LABELS].sum(axis=1, keepdims=True), 1)
            np.divide(sums, codes * PLAN.units, out=out[:, number])
        return out


@descriptor(_TexturePyramid, transformer="TexturePyramid")
def texture_pyramid(image: ImageLike, **where: Unpack[Where]) -> Array:
    """Describe texture and colour contrast at four scales, whatever the exposure.

    Each level is half the size of the one before, and holds logarithms of colour. It gives 36
    histograms of rotation-invariant patterns, at several thresholds, and 136 mean products of
    local shapes: valleys, ridges, edges and spots. A pixel of a level counts only if all the
    pixels behind it are inside the mask.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Grey counts as three equal channels. The first level needs 7 x 7 pixels and the last
        71 x 71; a level with no room gives zeros.

    Returns
    -------
    array of shape (1984,)
        496 values a level: the histograms, each of which sums to 1, then the products, from -1
        to 1. Classifiers do best on their signed square roots.

    Examples
    --------
    >>> from skimage.data import brick
    >>> features = fastlbp.texture_pyramid(brick())
    >>> features.shape, round(float(features[:10].sum()), 9)
    ((1984,), 1.0)
    """
    return describe(_TexturePyramid(), image, **where)
