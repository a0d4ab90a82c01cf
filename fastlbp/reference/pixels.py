"""The pixel classifier's features and its network."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .filter_maps import filter_maps
from .lbp import lbp_histogram

Maps = NDArray[Any]  # (H, W, maps)


def pixel_features(image: Maps, tones: NDArray[Any], mask: NDArray[Any] | None = None) -> Maps:
    """Return 9 fine maps a band, and then the blocks' 12 coarse maps a band and 38 textures."""
    height, width = image.shape[:2]
    tone = ((image - tones[0]) * tones[1]).astype(np.float32)
    planes = np.copysign(np.log(1 + abs(tone)), tone)
    planes = planes if mask is None else _mirrored(planes, mask != 0)
    lacking = [(0, max(-side % 4, 8 - side)) for side in (height, width)]
    planes = np.moveaxis(np.pad(planes, [*lacking, (0, 0)], "edge"), -1, 0)

    fine, coarse, energies = [], [], np.zeros((1, 1, 9))
    for plane in planes:
        maps = filter_maps(plane, scales=(1, 2, 4))
        of_blocks = filter_maps(_block_means(plane[..., None])[..., 0], scales=(1, 2, 4))
        fine += [_roots(_less_the_next_smooth(maps)[..., :8]), _roots(plane[..., None])]
        coarse.append(_roots(_less_the_next_smooth(of_blocks)))
        sizes = _block_means(abs(_roots(maps[..., [1, 2, 3, 5, 6, 7]])))
        energies = energies + np.dstack([sizes, abs(_roots(of_blocks[..., 1:4]))])
    for energy in np.moveaxis(energies, -1, 0):
        coarse.append(np.sqrt(filter_maps(energy, filters=["smooth"], scales=(1.5, 4))))
    gray = sum(planes[1:], planes[0])
    coarse.append(np.sqrt(lbp_histogram(gray, radius=(1, 3), mapping="riu2", window=47, step=4)))
    return np.dstack([*fine, _interpolated(np.dstack(coarse))])[:height, :width]


def pixel_probabilities(features: Maps, weights: list[NDArray[Any]], smoothing: float) -> Maps:
    """Score standardised features. Smoothing works on blocks, so both sides are multiples of 4."""
    first, inner, last, outer = weights
    logits = np.maximum(features @ first + inner, 0) @ last + outer
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    chances: Maps = powers / powers.sum(axis=-1, keepdims=True)
    if not smoothing:
        return chances
    each = np.moveaxis(_block_means(chances), -1, 0)
    return _interpolated(
        np.dstack([filter_maps(one, filters=["smooth"], scales=[smoothing / 4]) for one in each])
    )


def _roots(maps: Maps) -> Maps:
    return np.asarray(np.sign(maps) * np.sqrt(abs(maps)))


def _less_the_next_smooth(maps: Maps) -> Maps:
    changed = maps.copy()
    changed[..., [0, 4]] -= maps[..., [4, 8]]
    return changed


def _block_means(maps: Maps) -> Maps:
    return np.asarray(maps.reshape(len(maps) // 4, 4, -1, 4, maps.shape[2]).mean(axis=(1, 3)))


def _interpolated(blocks: Maps) -> Maps:
    def along(line: NDArray[Any]) -> NDArray[Any]:
        return np.interp(np.arange(4 * len(line)), 4 * np.arange(len(line)) + 1.5, line)

    return np.apply_along_axis(along, 1, np.apply_along_axis(along, 0, blocks))


def _mirrored(planes: Maps, inside: NDArray[np.bool_]) -> Maps:
    """Reflect at the nearest edge within 32 pixels to the left, right, top or bottom; else 1."""
    filled = np.where(inside[..., None], planes, np.float32(1))
    for y, x in np.argwhere(~inside):
        rays = np.s_[y, x::-1], np.s_[y, x:], np.s_[y::-1, x], np.s_[y:, x]
        gaps = [np.append(inside[ray][:33], [False] * 33 + [True]).argmax() for ray in rays]
        if (gap := min(gaps)) <= 32:
            ray = rays[gaps.index(gap)]
            run = np.append(inside[ray][gap:], False).argmin()
            filled[y, x] = planes[ray][gap + min(gap, run) - 1]
    return filled
