"""Filters that see the pixels outside a mask as the mean of those inside."""

from typing import Self

import numpy as np

from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.pool import run_each
from fastlbp.parts.measure import Measure
from fastlbp.parts.scene import Scene
from fastlbp.parts.tiler import Tile, cut_tiles, tile_width

_PASS_PIXELS = 2**18


class FilledOutside(Measure):
    """Finds that mean in a first pass."""

    outside: float | None = None

    def needs_first_pass(self, scene: Scene) -> bool:
        return scene.mask is not None and self.outside is None

    def first_pass(self, tile: Tile) -> Array:
        def add(piece: Tile) -> tuple[float, int]:
            gray, inside = piece.scene.gray()
            values = gray if inside is None else gray[inside != 0]
            with np.errstate(over="ignore"):
                return float(values.sum(dtype=np.float64)), values.size

        cols = tile_width(tile.scene.pixels)
        return np.sum(run_each(add, cut_tiles(tile, (_PASS_PIXELS // cols, cols))), axis=0)

    def knowing(self, total: Array) -> Self:
        return self.but(outside=float(total[0] / max(total[1], 1)))

    def filled(self, scene: Scene) -> Array:
        """Return plain grey pixels with that mean outside the mask."""
        gray, inside = scene.gray()
        if inside is None or inside.all():
            return gray
        return plain(np.where(inside, gray, np.float64(self.outside or 0)))
