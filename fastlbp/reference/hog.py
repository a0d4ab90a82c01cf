"""Histograms of oriented gradients, in scikit-image's arithmetic."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

EPSILON = 1e-5


def gradients(image: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return central differences down and right, each of the first channel with the longest."""
    bands = np.atleast_3d(image.astype(np.float32 if image.dtype.char in "ef" else np.float64))
    down, right = np.zeros_like(bands), np.zeros_like(bands)
    down[1:-1] = bands[2:] - bands[:-2]
    right[:, 1:-1] = bands[:, 2:] - bands[:, :-2]
    strongest = np.hypot(down, right).argmax(axis=2, keepdims=True)
    down, right = (np.take_along_axis(each, strongest, 2)[..., 0] for each in (down, right))
    return down.astype(np.float64), right.astype(np.float64)


def hog_cells(image: NDArray[Any], *, orientations: int = 9, cell: int = 8) -> NDArray[np.float64]:
    """Average the gradients' lengths over each whole cell and bin: (rows, cols, orientations)."""
    rows, cols = image.shape[0] // cell, image.shape[1] // cell
    down, right = (each[: rows * cell, : cols * cell] for each in gradients(image))
    length, angle = np.hypot(down, right), np.rad2deg(np.arctan2(down, right)) % 180
    edges = 180 / orientations * np.arange(orientations + 1)
    votes = [length * (low <= angle) * (angle < high) for low, high in itertools.pairwise(edges)]
    return np.asarray(np.stack(votes, -1).reshape(rows, cell, cols, cell, -1).mean(axis=(1, 3)))


def normalize_blocks(blocks: NDArray[Any], norm: str) -> NDArray[Any]:
    """Normalise along the last axis."""
    if norm.startswith("L1"):
        blocks = blocks / (blocks.sum(axis=-1, keepdims=True) + EPSILON)
        return np.sqrt(blocks) if norm == "L1-sqrt" else blocks
    blocks = blocks / np.sqrt((blocks**2).sum(axis=-1, keepdims=True) + EPSILON**2)
    return normalize_blocks(np.minimum(blocks, 0.2), "L2") if norm == "L2-Hys" else blocks


def hog(
    image: NDArray[Any],
    *,
    orientations: int = 9,
    cell: int = 8,
    block: int = 2,
    norm: str = "L2-Hys",
) -> NDArray[np.float32]:
    """Join every square of ``block`` x ``block`` cells, each normalised alone."""
    cells = hog_cells(image, orientations=orientations, cell=cell)
    squares = np.lib.stride_tricks.sliding_window_view(cells, (block, block, orientations))
    blocks = squares.reshape(-1, block * block * orientations)
    return normalize_blocks(blocks, norm).ravel().astype(np.float32)
