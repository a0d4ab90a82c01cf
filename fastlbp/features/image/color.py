"""Colour moments."""

import math
from typing import Any, Unpack

import numpy as np

from fastlbp._kernels.image.color import color_moments_of
from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp.features.descriptors import descriptor
from fastlbp.features.pooled_planes import planes_of, pool_in_windows, pooling_tile
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.gray import as_stored
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import NothingToMeasure, Tallied
from fastlbp.parts.partitions import Windows
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile

# Sums are rounded piece by piece, so the pieces follow from the image's size alone.
_PIECE_BYTES, _PIECE_VALUES = 2_900_000, 900_000
_RGB_OF_BGR = np.array([2, 1, 0, 5, 4, 3])


class _ColorMoments(Tallied):
    name, length = "color_moments", 6

    def columns(self, shape: Shape) -> list[str]:
        return [f"{kind}_{band}" for kind in ("mean", "std") for band in ("red", "green", "blue")]

    def describe(self, scene: Scene) -> Array:
        if _pieces(scene.pixels.size, scene.pixels.itemsize) > 1:
            return super().describe(scene)
        return self.finish([_measure(scene, 1)], ())

    def fixed_tile(self, shape: Shape, dtype: np.dtype[Any]) -> Shape:
        return -(-shape[0] // _pieces(math.prod(shape), dtype.itemsize)), shape[1]

    def tally_fixed(self, tile: Tile) -> tuple[int, Array]:
        return _measure(tile.scene, 1)

    def finish(self, total: list[tuple[int, Array]], shape: Shape) -> Array:
        count, out = total[0] if len(total) == 1 else _merge(total)
        if not count:
            raise NothingToMeasure("the mask leaves no pixel")
        return np.asarray(out[0])

    def window_tile(self, windows: Windows) -> tuple[int, int]:
        return pooling_tile(windows, 342)

    def fill_windows(self, scene: Scene, windows: Windows, out: Array) -> bool:
        inside, by_band = scene.inside(), out.reshape(*windows.shape, 2, 3).swapaxes(2, 3)
        own = by_band if scene.pixels.ndim == 3 else by_band[:, :, :1]
        pool_in_windows(
            planes_of(scene.pixels, inside, 2), inside, windows, own, scene.pixels.itemsize > 1
        )
        for band in range(own.shape[2], 3):
            by_band[:, :, band] = own[:, :, 0]
        return True

    def describe_stack(self, stack: Array) -> Array | None:
        if _pieces(stack[0].size, stack.itemsize) > 1:
            return None

        def measure(start: int, stop: int) -> Array:
            return _measure(Scene(stack[start:stop].reshape(-1, *stack.shape[2:])), stop - start)[1]

        least = _PIECE_VALUES // stack[0].size
        step = balanced_step(len(stack), least // 4, least + 1)
        return np.vstack(run_ranges(measure, len(stack), step))


def _measure(scene: Scene, images: int) -> tuple[int, Array]:
    """Return the pixels that count in each of some images, one below another, and their moments."""
    pixels, inside = scene.pixels, scene.inside()
    colors, is_bgr = as_stored(np.atleast_3d(pixels))
    values, out = plain(colors).reshape(images, -1), np.zeros((images, 6))
    zero = 0 if values.dtype.kind == "u" else 0.0
    flat_mask = None if inside is None else inside.ravel()
    count = color_moments_of(values, flat_mask, colors.shape[2], zero, out)
    if values.dtype.kind == "f" and not np.isfinite(out).all():
        where = "" if inside is None else " inside the mask"
        raise ValueError(f"the image holds NaN or infinity{where}, or values too large to square")
    return count, out.take(_RGB_OF_BGR, 1) if is_bgr else out


def _pieces(values: int, itemsize: int) -> int:
    """Return 1, or an even number."""
    # ``& -2`` clears the lowest bit.
    return values // (_PIECE_BYTES if itemsize == 1 else _PIECE_VALUES) & -2 or 1


def _merge(pieces: list[tuple[int, Array]]) -> tuple[int, Array]:
    """Pool the pieces' means and deviations. With ``hypot``, no square can overflow."""
    count, joined = 0, [0.0] * 6
    for more, rows in pieces:
        if more:
            count, row = count + more, rows[0].tolist()
            new, old = math.sqrt(more / count), math.sqrt(1 - more / count)
            for band in range(3):
                gap = row[band] - joined[band]
                joined[band] += gap * (more / count)
                spreads = old * joined[3 + band], new * row[3 + band], old * new * gap
                joined[3 + band] = math.hypot(*spreads)
    return count, np.array([joined])


@descriptor(_ColorMoments, transformer="ColorMoments")
def color_moments(image: ImageLike, **where: Unpack[Where]) -> Array:
    """Compute the mean and the standard deviation of each colour.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        A grey image counts as three equal channels. Values are not rescaled.

    Returns
    -------
    float64 array of shape (6,)
        The means of R, G and B, then their population standard deviations.

    Examples
    --------
    >>> fastlbp.color_moments(np.array([[[0, 10, 7], [4, 30, 7]]], np.uint8)).tolist()
    [2.0, 20.0, 7.0, 2.0, 10.0, 0.0]
    """
    return describe(_ColorMoments(), image, **where)
