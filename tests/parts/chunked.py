"""An array that can only be sliced, and counts how often each of its chunks is decoded."""

import numpy as np


class Chunked:
    def __init__(self, array, chunks=None):
        self.array, self.shape, self.dtype, self.largest = array, array.shape, array.dtype, 0
        self.chunks = chunks and tuple(chunks[: array.ndim])
        sides = zip(self.shape, self.chunks or self.shape, strict=True)
        self.decodes = np.zeros([-(-length // side) for length, side in sides], int)

    def __getitem__(self, box):
        sides = zip(box, self.chunks or self.shape, strict=True)
        self.decodes[tuple(slice(at.start // side, -(-at.stop // side)) for at, side in sides)] += 1
        self.largest = max(self.largest, self.array[box].size)
        return self.array[box].copy()
