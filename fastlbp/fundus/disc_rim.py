"""The optic disc's rim, traced from a rough position in a standardized photograph."""

import functools
from typing import NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.fundus.planes import closing, erode, mean, red_and_green, weighted_mean

SIDE = 512  # All lengths here are pixels of a field this wide.
ANGLES = np.arange(64) * (2 * np.pi / 64)

_HALF = 96
_WIDTH = 2 * _HALF
_USUAL_RADIUS = 39
_RADII = np.arange(24, 59, 2)
_SHIFTS = np.arange(-24, 25, 3)
_DOWN, _RIGHT = np.sin(ANGLES).astype(np.float32), np.cos(ANGLES).astype(np.float32)
_OVAL = 1 - 0.04 * np.cos(2 * ANGLES)  # Discs are a little taller than wide.
_WAVES = np.array(
    [np.ones_like(ANGLES), *(wave(n * ANGLES) for n in (1, 2, 3) for wave in (np.sin, np.cos))]
)
_STIFFNESS = np.diag([0.3, 0.3, 0.3, 3, 3, 9, 9])


class Rim(NamedTuple):
    """A closed curve: its distance from a point at each of ``ANGLES``, and how clear it is."""

    row: float
    col: float
    radii: Array
    clarity: float

    def distances(self, rows: Array, cols: Array) -> Array:
        """Return how far a grid's points are from the middle, where the curve is at 1."""
        down = (rows - self.row).astype(np.float32)[:, None]
        right = (cols - self.col).astype(np.float32)
        fine = np.interp(np.arange(1024) * (2 * np.pi / 1024), ANGLES, self.radii, period=2 * np.pi)
        turns = np.rint(np.arctan2(down, right) * (512 / np.pi)).astype(np.intp)
        return np.sqrt(down * down + right * right) / fine.astype(np.float32)[turns]

    def centroid(self) -> tuple[float, float]:
        """Return the centre of the area inside."""
        weights = 2 / 3 * self.radii**3 / np.square(self.radii).sum()
        return float(self.row + weights @ _DOWN), float(self.col + weights @ _RIGHT)


def trace_rim(image: Array, mask: Array, row: int, col: int) -> Rim:
    """Find the oval near (row, col) on which the light falls outwards most, then bend it."""
    slopes = _slopes(_crop(image, row, col), _crop(mask, row, col))
    places, prior = _ovals()
    falls = _fall(slopes, places, slice(None, None, 2)).mean(axis=-1) * prior
    *shifts, size = np.unravel_index(falls.argmax(), falls.shape)
    down, right = (int(_SHIFTS[each]) for each in shifts)
    radii = _bend(slopes, (_HALF + down) * _WIDTH + _HALF + right, _RADII[size] * _OVAL)
    return Rim(row + down, col + right, radii, float(falls.max()))


def _crop(array: Array, row: int, col: int) -> Array:
    top, left = max(row - _HALF, 0), max(col - _HALF, 0)
    part = array[top : row + _HALF, left : col + _HALF]
    out = np.zeros((_WIDTH, _WIDTH, *array.shape[2:]), array.dtype)
    out[top - row + _HALF :, left - col + _HALF :][: len(part), : part.shape[1]] = part
    return out


def _slopes(image: Array, mask: Array) -> Array:
    """Return (2, pixels) gradients without the vessels, scaled so that cubes saturate at 1."""
    inside = erode(mask, 5)
    red, green = red_and_green(image, inside)
    red, green = (mean(weighted_mean(closing(each, 13), inside, 3), 3) for each in (red, green))
    slopes = np.array(np.gradient(0.6 * np.log(red + 0.3) + 0.4 * np.log(green + 0.3)))
    slopes *= erode(inside, 5)
    steepness = np.sqrt(np.square(slopes).sum(axis=0)) + 1e-9
    # A faint rim all round must beat the cup's or a lesion's strong edge on one side.
    usual = steepness[_HALF - 55 : _HALF + 55, _HALF - 55 : _HALF + 55].mean()
    return (slopes / np.cbrt(np.square(steepness) * (steepness + 2 * usual))).reshape(2, -1)


def _fall(slopes: Array, places: Array, angles: slice) -> Array:
    """Return how clearly the light falls outwards at flat places, whose last axis is angles."""
    down, right = slopes[0].take(places, mode="clip"), slopes[1].take(places, mode="clip")
    fall = np.maximum(-down * _DOWN[angles] - right * _RIGHT[angles], 0)
    return fall * fall * fall


def _offsets(radii: Array) -> Array:
    return (np.rint(radii * _DOWN) * _WIDTH + np.rint(radii * _RIGHT)).astype(np.intp)


@functools.cache
def _ovals() -> tuple[Array, Array]:
    """Return the places on each (shift down, shift right, radius) oval, and how likely it is."""
    down, right = _SHIFTS[:, None, None], _SHIFTS[:, None]
    centers = (_HALF + down) * _WIDTH + _HALF + right
    places = centers[..., None] + _offsets(_RADII[:, None] * _OVAL)[:, ::2]
    nearness = 1 - 0.08 * (down**2 + right**2) / _SHIFTS[-1] ** 2
    return places, nearness * (1 - 1.3 * np.log(_RADII / _USUAL_RADIUS) ** 2)


def _bend(slopes: Array, center: int, oval: Array) -> Array:
    """Pull an oval to the edges near it; a few stiff waves carry it over the gaps."""
    radii, steps = oval, np.arange(-10, 11)[:, None]
    for reach in 5, 4, 3, 3:
        tried = radii + steps
        falls = _fall(slopes, center + _offsets(tried), slice(None))
        falls = falls + np.roll(falls, 1, axis=1) + np.roll(falls, -1, axis=1)
        pulls = (falls**3 + 1e-9) * np.exp(-0.5 * (steps / reach) ** 2)
        weights = pulls.sum(axis=0)
        gaps = (pulls * tried).sum(axis=0) / weights - oval
        weighted = _WAVES * (weights / weights.mean())
        radii = oval + np.linalg.solve(weighted @ _WAVES.T + _STIFFNESS, weighted @ gaps) @ _WAVES
    return radii
