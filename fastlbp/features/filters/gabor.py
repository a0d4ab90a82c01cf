"""Statistics of a bank of Gabor filters."""

import functools
import math
import operator
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from fastlbp._kernels.filters.gabor import Bank, magnitude_moments, magnitude_planes
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import positive_number, whole_number
from fastlbp._runtime.pool import balanced_step, run_ranges
from fastlbp._runtime.scratch import shaped_scratch
from fastlbp.features.descriptors import descriptor
from fastlbp.features.filters.filled import FilledOutside
from fastlbp.features.filters.strips import Padding, filter_tile, padded_strips, whole_runs
from fastlbp.features.pooled_planes import (
    new_planes,
    pool_in_regions,
    pool_in_windows,
    pooling_tile,
)
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.gray import plain_gray
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import NothingToMeasure, Tallied
from fastlbp.parts.partitions import Partition, Windows
from fastlbp.parts.regions import Regions
from fastlbp.parts.scene import Box, Scene, Shape, box_shape, box_within, whole_box
from fastlbp.parts.tiler import Tile, cut_tiles, whole_tile

MAX_FREQUENCIES, MAX_ORIENTATIONS = 64, 180
LEAST_FREQUENCY = 0.002  # Its filter is 1,689 pixels wide.

# The envelope's deviation, in wavelengths, of a filter that passes one octave.
_SIGMA = 1 / math.pi * math.sqrt(math.log(2) / 2) * 3
_TILE_PIXELS = 2**14
_LARGEST_SQUARED = 1e150


class _Gabor(FilledOutside, Tallied):
    """Windows and regions pool the whole picture's responses. All else is filtered alone."""

    name, looks_around = "gabor_energies", (Windows, Regions)

    def __init__(self, frequencies: Any, orientations: Any) -> None:
        self.frequencies = _checked_frequencies(frequencies)
        self.orientations = whole_number("orientations", orientations, 1, MAX_ORIENTATIONS)
        self.bank = _bank(self.frequencies, self.orientations)
        self.length = 2 * self.bank.reaches.size
        self.reach = self.bank.down.shape[2] - 1
        self.padding = Padding(self.reach, self.reach, "symmetric", np.nan)

    def columns(self, shape: Shape) -> list[str]:
        return [
            f"gabor_f{frequency}_a{k * 180 / self.orientations:g}_{statistic}"
            for frequency in self.frequencies
            for k in range(self.orientations)
            for statistic in ("mean", "std")
        ]

    def describe(self, scene: Scene) -> Array:
        return self.finish(self.tally(whole_tile(scene)), scene.shape)  # It needs no first pass.

    def fixed_tile(self, shape: Shape, dtype: np.dtype[Any]) -> Shape:
        return filter_tile(shape, _TILE_PIXELS)

    def tally_fixed(self, tile: Tile) -> Array:
        gray, inside = tile.scene.gray()
        return self._moments(gray[None], inside, box_within(tile.own, tile.frame))

    def finish(self, total: list[Array], shape: Shape) -> Array:
        moments = total[0] if len(total) == 1 else _pooled(total)
        if not moments[..., 0].all():
            side = 2 * self.reach + 1
            raise NothingToMeasure(
                f"the mask leaves no response: frequency {min(self.frequencies)} needs {side} x "
                f"{side} pixels inside it"
            )
        return _features(moments)[0]

    def describe_stack(self, stack: Array) -> Array | None:
        count, height, width = stack.shape[:3]
        if any(map(operator.lt, filter_tile((height, width), _TILE_PIXELS), (height, width))):
            return None

        def rows_of(start: int, stop: int) -> Array:
            gray = plain_gray(stack[start:stop].reshape(-1, *stack.shape[2:]))
            images = gray.reshape(-1, height, width)
            return _features(self._moments(images, None, whole_box((height, width))))

        most = 4 * _TILE_PIXELS // ((height + 2 * self.reach) * (width + 2 * self.reach)) + 1
        return np.concatenate(run_ranges(rows_of, count, balanced_step(count, most // 4, most)))

    def _moments(self, images: Array, inside: Array | None, box: Box) -> Array:
        """Return (images, filters, 3): a tile's count, mean and sum of squared deviations."""
        moments = np.zeros((len(images), *self.bank.reaches.shape, 3))
        if inside is None or inside[box].any():
            strips, lines = padded_strips(images, box, self.padding, inside)
            rows, cols = box_shape(box)
            found = shaped_scratch("gabor magnitudes", (2, rows * whole_runs(cols)), np.float64)
            magnitude_moments(strips, (rows, cols), self.bank, (lines, found), moments)
        return moments.reshape(len(images), -1, 3)

    def admit(self, scene: Scene, labels: Array | None, notes: list[Any]) -> Scene:
        if labels is None or scene.pixels.dtype.kind != "f":
            return scene
        known = np.atleast_3d(np.isfinite(scene.pixels)).all(axis=2) | (labels != 0)
        return scene if known.all() else scene.within(known)

    def describe_parts(self, scene: Scene, partition: Partition) -> Array | None:
        if not isinstance(partition, Regions):
            return None

        def planes_of(tile: Tile) -> list[Array]:
            box = box_within(tile.own, tile.frame)
            return [values.copy() for values in self._magnitudes(tile.scene, box)]

        tiles = cut_tiles(scene, filter_tile(scene.shape, _TILE_PIXELS), (self.reach, self.reach))
        shape = len(self.frequencies), self.orientations
        return pool_in_regions(planes_of, shape, tiles, partition, scene.mask)

    def window_tile(self, windows: Windows) -> tuple[int, int]:
        return pooling_tile(windows, 320)

    def fill_windows(self, scene: Scene, windows: Windows, out: Array) -> bool:
        box = windows.frame(every := whole_box(windows.shape), 0, scene.shape)
        inside, windows = scene.crop(box).inside(), windows.within(every, box)
        by_filter = out.reshape(*windows.shape, -1, self.orientations, 2)
        for f, values in enumerate(self._magnitudes(scene, box)):
            pool_in_windows(values, inside, windows, by_filter[:, :, f], centre=False)
        return True

    def _magnitudes(self, scene: Scene, box: Box) -> Iterator[Array]:
        """Yield each frequency's planes for a box that has the filters' reach around it."""
        gray = self.filled(scene)
        if gray.dtype == np.float64 and not abs(gray).max() < _LARGEST_SQUARED:
            raise ValueError("the pixels are too large to square in float64: scale them down")
        strips, lines = padded_strips(gray[None], box, self.padding)
        values, shaped = new_planes((*box_shape(box), self.orientations))
        found = shaped_scratch("gabor magnitudes", (2, whole_runs(shaped.shape[1])), np.float64)
        for f in range(len(self.frequencies)):
            magnitude_planes(strips[0], self.bank, f, (lines, found), shaped)
            yield values


def _pooled(tiles: list[Array]) -> Array:
    """Join the moments of an image's tiles."""
    counts, means, squares = np.moveaxis(np.array(tiles), -1, 0)
    count = counts.sum(axis=0)
    with np.errstate(all="ignore"):  # An empty mask and an overflow are named later.
        mean = (counts * means).sum(axis=0) / count
        return np.stack([count, mean, (squares + counts * (means - mean) ** 2).sum(axis=0)], -1)


def _features(moments: Array) -> Array:
    if not math.isfinite(moments.max()):
        raise ValueError("the pixels are too large to square in float64: scale them down")
    moments[..., 2] = np.sqrt(moments[..., 2] / moments[..., 0])
    return moments[..., 1:].reshape(len(moments), -1)


def _checked_frequencies(frequencies: Any) -> tuple[float, ...]:
    listed = frequencies if np.ndim(frequencies) else [frequencies]
    whole_number("the number of frequencies", len(listed), 1, MAX_FREQUENCIES)
    checked = tuple(positive_number("each of frequencies", each) for each in listed)
    if min(checked) < LEAST_FREQUENCY or max(checked) > 1:
        raise ValueError(
            f"frequencies are in cycles a pixel, from {LEAST_FREQUENCY} to 1, not {frequencies}"
        )
    return checked


@functools.lru_cache(16)
def _bank(frequencies: tuple[float, ...], orientations: int) -> Bank:
    """A wave under a round Gaussian is the product of one such along each axis."""
    angles = np.arange(orientations) * np.pi / orientations
    cycles = np.reshape(frequencies, (-1, 1, 1))
    sigmas = _SIGMA / cycles
    directions = np.array([np.sin(angles), np.cos(angles)])[:, None, :, None]
    reaches = np.ceil(abs(3 * sigmas * directions).max(axis=(0, 3))).astype(np.intp)
    steps = np.arange(reaches.max() + 1)
    envelopes = np.exp(-0.5 * (steps / sigmas) ** 2) / (math.sqrt(2 * math.pi) * sigmas)
    waves = envelopes * np.exp(2j * np.pi * cycles * directions * steps)
    down, across = waves[..., None].view(float)  # The last axis is the real and imaginary part.
    return Bank(down, across, reaches)


@descriptor(_Gabor, transformer="GaborEnergies")
def gabor_energies(
    image: ImageLike,
    *,
    frequencies: float | tuple[float, ...] = (0.1, 0.2, 0.4),
    orientations: int = 4,
    **where: Unpack[Where],
) -> Array:
    """Measure how strongly an image answers waves of some frequencies and directions.

    The responses are those of ``skimage.filters.gabor`` to the unscaled image as floats, mirrored
    at its edges. With a mask, a response counts if all the pixels behind it are inside.

    Windows and regions are mostly narrower than the filters, so they pool the whole image's
    responses whose centres lie there. Pixels outside the mask are then filtered as the mean of the
    others, and not pooled.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey.
    frequencies : float or tuple of floats
        In cycles a pixel. A filter is about ``3.4 / frequency`` pixels wide.
    orientations : int
        The number of angles, ``k * pi / orientations``. At 0 the wave runs along the rows.

    Returns
    -------
    array of shape (frequencies * orientations * 2,), or one such for each part
        For each frequency, then each angle: the magnitudes' mean and population deviation.
        A cell whose mask has no room for the widest filter is NaN.

    Examples
    --------
    >>> stripes = np.tile([0, 0, 100, 100], (40, 10))
    >>> means = fastlbp.gabor_energies(stripes, frequencies=0.25)[::2]
    >>> means.argmax()
    np.int64(0)
    """
    return describe(_Gabor(frequencies, orientations), image, **where)
