"""Max-pooling, codes of the 3x3 square, and hierarchical LBP."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .gray import to_gray

# (row, column) of each bit's neighbour: east first, then counter-clockwise.
SQUARE = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


def max_pool(image: NDArray[Any], size: int) -> NDArray[Any]:
    """Take the maximum of every ``size`` x ``size`` window."""
    gray = to_gray(image)
    rows, cols = gray.shape[0] - size + 1, gray.shape[1] - size + 1
    tallest = np.max([gray[k : k + rows] for k in range(size)], axis=0)
    return np.asarray(np.max([tallest[:, k : k + cols] for k in range(size)], axis=0))


def square_codes(image: NDArray[Any]) -> NDArray[np.uint8]:
    """Code each pixel that has eight neighbours."""
    gray = to_gray(image)
    rows, cols = gray.shape
    codes = np.zeros((rows - 2, cols - 2), np.uint8)
    for bit, (down, right) in enumerate(SQUARE):
        neighbour = gray[1 + down : rows - 1 + down, 1 + right : cols - 1 + right]
        codes[neighbour >= gray[1:-1, 1:-1]] += 1 << bit
    return codes


def hlbp_maps(image: NDArray[Any], *, pool: int = 4, levels: int = 2) -> list[NDArray[Any]]:
    """Return each level's pooled map and code map: M1, LBP1, M2, LBP2 and so on."""
    maps = [image]
    for _ in range(levels):
        maps.append(max_pool(maps[-1], pool))
        maps.append(square_codes(maps[-1]))
    return maps[1:]


def hlbp(
    image: NDArray[Any], *, pool: int = 4, levels: int = 2, mask: NDArray[Any] | None = None
) -> NDArray[np.float64]:
    """Join the levels' histograms, counting a code if all the pixels behind it are inside."""
    outside = np.zeros(image.shape[:2], bool) if mask is None else mask == 0
    histograms = []
    for codes in hlbp_maps(image, pool=pool, levels=levels)[1::2]:
        outside = max_pool(outside, pool + 2)
        counts = np.bincount(codes[~outside], minlength=256)
        histograms.append(counts / counts.sum())
    return np.concatenate(histograms)
