"""The quality of a picture, along some of its rows and columns, and of its vessels."""

import numpy as np
from numpy.typing import NDArray


def quality(lines: NDArray[np.uint8]) -> list[float]:
    """Return light, glare, colour, sharpness and roughness of (lines, length, 3) pixels."""
    pixels = lines.astype(np.float64)
    brightest, dimmest, gray = pixels.max(axis=2), pixels.min(axis=2), pixels.mean(axis=2)
    typical, strong = [], []
    for scale in range(5):
        coarse = gray.reshape(len(gray), -1, 2**scale).mean(axis=2)
        bends = np.diff(coarse, 2)
        typical.append(np.log2((np.abs(bends).mean() + 0.1) / (gray.mean() + 1)))
        strong.append(np.log2(np.sqrt(np.square(bends).mean() + 0.01)))
    return [
        np.log2(brightest.mean() + 1),
        np.mean(brightest == 255),
        1 - (dimmest.mean() + 1) / (brightest.mean() + 1),
        np.mean(strong[:3]) - 0.3 * strong[4],
        typical[3],
    ]


def vessel_contrast(green: NDArray[np.uint8], field: NDArray[np.bool_]) -> float:
    """Return the upper quartile, over the cells well inside the field, of their clearest line."""
    logs = 100 * np.log(green + 32.0)
    for axis in 0, 1:
        logs = (np.roll(logs, 1, axis) + 2 * logs + np.roll(logs, -1, axis)) / 4
    down, across = (np.roll(logs, 1, axis) - 2 * logs + np.roll(logs, -1, axis) for axis in (0, 1))
    mixed = np.gradient(np.gradient(logs, axis=0), axis=1)
    hessians = np.moveaxis(np.array([[down, mixed], [mixed, across]]), (0, 1), (2, 3))
    lesser, greater = np.moveaxis(np.linalg.eigvalsh(hessians), 2, 0)
    lines = greater - np.abs(lesser)
    clearest = sorted(
        lines[row : row + 8, col : col + 8].max()
        for row in range(8, len(green) - 8, 8)
        for col in range(8, len(green) - 8, 8)
        if field[row - 4 : row + 13 : 16, col - 4 : col + 13 : 16].all()
    )
    return float(clearest[3 * len(clearest) // 4]) if clearest else 0.0
