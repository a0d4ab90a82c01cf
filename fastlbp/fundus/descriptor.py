"""The texture pyramid of a fundus photograph by region, its spots, and the shape of its disc.

``reference/fundus/pyramid.py`` and docs/texture-pyramid.md define the values. Places and
distances are in 512ths of the standardized square's side, whatever its size.
"""

from typing import NamedTuple

import numpy as np

from fastlbp._kernels.pyramid.cells import LABELS, weigh_cells
from fastlbp._kernels.pyramid.levels import GREEN, MARGIN, REACH, RED
from fastlbp._runtime.arrays import Array
from fastlbp.features.pyramid.descriptor import LEVELS, PLAN
from fastlbp.features.pyramid.levels import Level, Plan, blank_level, cell_sums, levels_of
from fastlbp.fundus.regions import CELL, REGIONS, humps, region_weights
from fastlbp.fundus.spots import COUNTS, KINDS, Spots, find_spots, strongest_of

POOLINGS = REGIONS + 2  # with the tiles' maximum and deviation
_SPOT_LEVELS = 3  # On the next, the fovea is every eye's clearest spot.
SPOT_FEATURES = 2 * KINDS * len(COUNTS)

_DISC_LEVEL, _DISC_CELL = 2, 4
_DISC_PLAN = Plan([], [RED, GREEN], 6)
_DISC_WINDOWS = np.mgrid[-42:43:42, -42:43:42].reshape(2, -1)
DISC_FEATURES = _DISC_WINDOWS.shape[1] * _DISC_PLAN.features


class Retina(NamedTuple):
    """What was measured of a photograph, place by place."""

    disc: tuple[float, float]
    weights: Array  # of each cell in the field, in each region, and in each tile
    cells: list[Array]  # each level's (rows, cols, features) sums
    means: list[Array]  # each level's (regions and tiles, features) signed roots
    spots: list[Spots]  # the small and the larger ones, or none
    disc_shape: Array

    def features(self) -> Array:
        """Return the pooled levels, then any spots, then the disc's shape, as float32."""
        pooled = []
        for means in self.means:
            tiles = means[REGIONS:]
            pooled += [means[:REGIONS], tiles.max(axis=0), tiles.std(axis=0)]
        spots = [each.features() for each in self.spots]
        return np.concatenate([*pooled, *spots, self.disc_shape], axis=None)


def measure_retina(image: Array, mask: Array, disc: tuple[float, float], *, spots: bool) -> Retina:
    """Measure what ``standardize`` returns, given the disc's (row, col)."""
    size = len(image)
    row, col = ((place + 0.5) * 512 / size for place in disc)
    weights = region_weights(size, row, col)
    cells, means, found = [], [], []
    for number, level in zip(range(LEVELS), levels_of(image, mask), strict=False):
        if level.rows >= CELL:
            # The first level is three quarters of the work, and half its rows tell as much as all.
            side, skip = CELL >> number, 1 if number else 2
            cells.append(cell_sums(level, PLAN, side, side, skip))
            means.append(_region_means(cells[-1], side**2 / skip, weights))
        if spots and number < _SPOT_LEVELS:
            found.append(find_spots(level))
        if number == _DISC_LEVEL:
            disc_shape = _disc_shape(level, row, col)
    # Large lesions are too rare to learn alone, so the coarser levels share their features.
    found = [found[0], strongest_of(found[1:])] if spots else []
    return Retina((row, col), weights, cells, means, found, disc_shape)


def feature_count(size: int, *, spots: bool) -> int:
    """Return how many features a square of this side has."""
    levels = sum(size >> number >= CELL for number in range(LEVELS))
    return levels * POOLINGS * PLAN.features + spots * SPOT_FEATURES + DISC_FEATURES


def split_features(values: Array, *, spots: bool) -> tuple[Array, Array, Array]:
    """Return views of one value a feature: by level and pooling, size and kind, and window."""
    pooled, middle, disc = np.split(
        values, [-DISC_FEATURES - spots * SPOT_FEATURES, -DISC_FEATURES]
    )
    return (
        pooled.reshape(-1, POOLINGS, PLAN.features),
        middle.reshape(-1, KINDS, len(COUNTS)),
        disc.reshape(-1, _DISC_PLAN.features),
    )


def _weighed(cells: Array, weights: Array) -> Array:
    sums = np.zeros((len(weights), cells.shape[2]), np.float32)
    weigh_cells(cells.reshape(weights.shape[1], -1), weights, sums)
    return sums


def _region_means(cells: Array, cell_area: float, weights: Array) -> Array:
    sums = _weighed(cells, weights)
    whole, parts = sums[0], sums[1:]
    # A quarter of an average cell keeps a region that misses the field near the field's mean.
    parts += whole * np.float32(cell_area / 4 / max(whole[:LABELS].sum(), 1))
    parts /= np.maximum(parts[:, :LABELS].sum(axis=1, keepdims=True), 1)
    parts /= PLAN.units.astype(np.float32)
    return np.copysign(np.sqrt(np.abs(parts)), parts, out=parts)


def _disc_shape(level: Level, row: float, col: float) -> Array:
    """Return the mean products in nine windows on the disc, mirrored so that both eyes agree."""
    cells = level.rows // (2 * _DISC_CELL)
    side, scale = cells * _DISC_CELL, level.rows / 512
    offsets = np.arange(-MARGIN, side + MARGIN) - side // 2
    rows, cols = round(row * scale) + offsets, round(col * scale) + offsets
    cols = cols if col < 256 else cols[::-1]

    # Discs often touch the field's edge, so its last pixels are repeated outwards.
    inside = level.pixels(level.depth) > 0
    lit = np.flatnonzero(inside.any(axis=1))
    if not len(lit):
        return np.zeros(DISC_FEATURES, np.float32)
    near_rows = np.minimum(np.maximum(rows, lit[0]), lit[-1])
    lines = inside[near_rows]
    firsts, lasts = lines.argmax(axis=1), level.cols - 1 - lines[:, ::-1].argmax(axis=1)
    near_cols = np.minimum(np.maximum(cols, firsts[:, None]), lasts[:, None])
    places = (near_rows[:, None] + MARGIN) * level.depth.shape[1] + near_cols
    counts = ((near_cols == cols) & (near_rows == rows)[:, None])[MARGIN:-MARGIN, MARGIN:-MARGIN]

    # The crop keeps a cell's width of pixels on its left and right, which do not count.
    crop = blank_level(side, side + 2 * _DISC_CELL, "disc")
    for plane in RED, GREEN:
        crop.planes[plane, :, : crop.cols] = level.planes[plane].take(places)
    crop.pixels(crop.depth)[:, MARGIN:-MARGIN] = counts * (REACH + 1)
    sums = cell_sums(crop, _DISC_PLAN, _DISC_CELL, _DISC_CELL)[:, 1:-1]
    weights = humps(cells, _DISC_CELL / scale, _DISC_WINDOWS + side / scale / 2, 56)
    areas = counts.reshape(cells, _DISC_CELL, cells, _DISC_CELL).sum(axis=(1, 3), dtype=np.int32)
    sums = _weighed(np.dstack([sums, areas]), weights)
    return sums[:, :-1] / ((sums[:, -1:] + 1) * _DISC_PLAN.units.astype(np.float32))
