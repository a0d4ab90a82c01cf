"""The texture pyramid."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .hlbp import SQUARE, max_pool

Array = NDArray[Any]

OCTAGON = ((0, 3), (-2, 2), (-3, 0), (-2, -2), (0, -3), (2, -2), (3, 0), (2, 2))
# Each pattern's ring, its fixed threshold, and its threshold as a share of the mean edge.
TESTS = (
    *((SQUARE, 0, share) for share in (0, 0.7, -0.7)),
    *((OCTAGON, 0, share) for share in (0.25, -0.25, 1.8, -1.8)),
    *((OCTAGON, fixed, 0) for fixed in (130, -130)),
)


def texture_pyramid(image: Array, *, mask: Array | None = None) -> Array:
    """Average each level's feature maps over its pixels that count."""
    rows = []
    for rgb, inside in levels(image, mask):
        counts = counting(inside)
        sums = np.array([each[counts].sum() for each in feature_maps(rgb, counts)])
        rows.append(sums / (max(int(counts.sum()), 1) * units(360, 136)))
    return np.concatenate(rows)


def units(counts: int, products: int) -> Array:
    """Return the largest value that each feature map can hold."""
    return np.repeat([1, 31**2], [counts, products])


def levels(image: Array, mask: Array | None) -> list[tuple[Array, Array]]:
    """Return four levels: (3, H, W) whole-number logarithms, and which pixels are inside."""
    inside = np.ones(image.shape[:2], bool) if mask is None else mask != 0
    values = np.moveaxis(np.atleast_3d(image), 2, 0).astype(np.float64)
    values = np.broadcast_to(np.where(inside, values, 0), (3, *inside.shape))
    black = min(values.min(), 0)
    fraction, exponent = math.frexp(values[:, inside].mean() - black)
    mean = math.ldexp(round(fraction * 4096), exponent - 12)
    places = np.floor((values - black) * (2048 / mean if mean > 0 else 0) + 0.5)
    logs = np.rint(1024 * np.log2(1 + np.minimum(places, 65_199) / 256)).astype(np.int64)
    found = [(logs, inside)]
    for _ in range(3):
        logs = _halve(_halve(logs).mT).mT
        inside = _halve(_halve(inside * 64).T).T == 64
        found.append((logs, inside))
    return found


def _halve(values: Array) -> Array:
    """Weigh rows 2i - 1 to 2i + 2 by 1, 3, 3, 1, with zeros beyond the ends."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(1, 1), (0, 0)])
    rows = 2 * np.arange(values.shape[-2] // 2)
    a, b, c, d = (padded[..., rows + step, :] for step in range(4))
    return np.asarray((a + 3 * b + 3 * c + d + 4) // 8)


def counting(inside: Array) -> Array:
    """Mark the pixels whose 7 x 7 square is inside."""
    return max_pool(np.pad(~inside, 3, constant_values=True), 7) == 0 if inside.size else inside


def feature_maps(rgb: Array, counts: Array) -> list[Array]:
    """Return 360 maps that are 1 where a pattern has a label, and 136 maps of products."""
    red, green, blue = rgb
    maps = []
    for plane in red, green, blue, red - green:
        edge = _mean_size(shapes(plane)[2], counts) + 0.5
        for ring, fixed, share in TESTS:
            bits = np.array(
                [each - plane >= fixed + round(share * edge) for each in _at(plane, ring)]
            )
            is_uniform = (bits != np.roll(bits, 1, axis=0)).sum(axis=0) <= 2
            labels = np.where(is_uniform, bits.sum(axis=0), 9)
            maps += [labels == label for label in range(10)]
    planes = red, green, red - green, green - blue
    return maps + products([each for plane in planes for each in shapes(plane)[:4]], counts)


def shapes(plane: Array) -> list[Array]:
    """Return the valley, ridge, edge and spot, and the slopes downwards and to the right."""
    near = _at(plane, SQUARE)
    bends, slopes = near[:4] + near[4:] - 2 * plane, near[:4] - near[4:]
    spot = 8 * plane - _at(plane, OCTAGON).sum(axis=0)
    return [bends.max(0), bends.min(0), np.abs(slopes).max(0), spot, -slopes[2], slopes[0]]


def products(maps: list[Array], counts: Array) -> list[Array]:
    """Scale each map to whole numbers from -31 to 31, and multiply them in pairs."""
    scaled = []
    for values in maps:
        gain = np.float32(31 / (1.5 * _mean_size(values, counts) + 0.5))
        scaled.append(np.trunc(values.astype(np.float32) * gain).clip(-31, 31).astype(np.int16))
    return [a * b for a, b in itertools.combinations_with_replacement(scaled, 2)]


def _mean_size(values: Array, counts: Array) -> float:
    return float(np.abs(values[counts]).sum() / max(int(counts.sum()), 1))


def _at(plane: Array, ring: tuple[tuple[int, int], ...]) -> Array:
    """Return each pixel's neighbours. Those that wrap around belong to no pixel that counts."""
    return np.array([np.roll(plane, (-down, -right), (0, 1)) for down, right in ring])
