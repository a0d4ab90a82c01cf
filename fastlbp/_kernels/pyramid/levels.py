"""The levels of the texture pyramid: logarithms of colour, halved again and again.

A level is (5, rows + 2 MARGIN, pitch) int16 planes, and a uint8 plane of depths of one such shape.
Rows are padded, so that whole vectors may be read around any pixel. What the padding and the
outside of the mask hold does not matter: there the depth is 0. Kernels take the levels of a stack
of images at once, along a further first axis.
"""

from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage
from fastlbp._runtime.simd.operations import evens, load, minimum, odds, reinterpret, store, where
from fastlbp._runtime.simd.vector import LANES

MARGIN = 4
REACH = 3  # of the widest ring
RED, GREEN, BLUE, RED_GREEN, GREEN_BLUE = range(5)


class Level(NamedTuple):
    """One level. A pixel's depth is how far it lies inside the mask; see ``deepen``."""

    planes: Array
    depth: Array
    rows: int
    cols: int

    def pixels(self, padded: Array) -> Array:
        """Return a view of planes or depths without their padding."""
        return padded[..., MARGIN:-MARGIN, : self.cols]


@inline
def level_of(stack: Level, image: int) -> Level:
    return Level(stack.planes[image], stack.depth[image], stack.rows, stack.cols)


@kernel
def sum_inside(stack: Array, inside: Array, out: Array) -> None:
    """Write each image's sum, least value (or 0) and number of values inside the mask."""
    for image in range(len(stack)):
        pixels, bands = stack[image], stack.shape[3]
        reds = greens = blues = least = 0.0
        count = 0
        for row in range(len(pixels)):
            for col in range(pixels.shape[1]):
                if inside[row, col]:
                    red = np.float64(pixels[row, col, 0])
                    green = np.float64(pixels[row, col, bands // 2])
                    blue = np.float64(pixels[row, col, bands - 1])
                    reds, greens, blues, count = reds + red, greens + green, blues + blue, count + 3
                    if red < least or green < least or blue < least:
                        least = min(red, green, blue)
        out[image, 0], out[image, 1], out[image, 2] = reds + greens + blues, least, count


@stage
def _opponent_colours(planes: Array, row: int, cols: int) -> None:
    for col in range(0, cols, LANES // 2):
        green = load(planes, (GREEN, row, col))
        store(planes, (RED_GREEN, row, col), load(planes, (RED, row, col)) - green)
        store(planes, (GREEN_BLUE, row, col), green - load(planes, (BLUE, row, col)))


@kernel
def take_logs(
    stack: Array, is_bgr: bool, blacks: Array, gains: Array, table: Array, first: int,
    planes: Array, places: Array,
) -> None:  # fmt: skip
    """Fill the first level, from its row ``first`` on. ``places`` is scratch for one row."""
    count, rows, cols, bands = stack.shape
    last = np.float64(len(table) - 1)
    for image in range(count):
        black, gain = blacks[image], gains[image]
        for row in range(rows):
            values = stack[image, row].reshape(-1)
            for i in range(len(values)):
                place = (np.float64(values[i]) - black) * gain + 0.5
                place = place if place < last else last  # NaN outside the mask ends here too.
                places[i] = np.int32(place if place > 0 else 0.0)
            at = MARGIN + first + row
            for channel in range(3):
                band = places[channel * (bands // 3) :]
                out = planes[image, 2 - channel if is_bgr else channel, at]
                for col in range(cols):
                    out[col] = table[band[np.uint64(col * bands)]]
            _opponent_colours(planes[image], at, cols)


@kernel
def deepen(depth: Array) -> None:
    """Raise each 1 to the pixel's chessboard distance from a 0, up to ``REACH + 1``."""
    pitch, end = depth.shape[2], depth.size - MARGIN * depth.shape[2]
    for _ in range(REACH):
        # In place: a neighbour that is a step ahead never passes its own distance either.
        for col in range(0, pitch, LANES):
            for at in range(MARGIN * pitch + col, end, pitch):
                here = load(depth, at)
                least = here
                for beside in range(at - 1, at + 2):
                    least = minimum(least, load(depth, beside - pitch))
                    least = minimum(
                        least, minimum(load(depth, beside), load(depth, beside + pitch))
                    )
                store(depth, at, where(here > 0, least + 1, here))


@inline
def _binomial(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Weigh 1, 3, 3, 1. Values are under 8192, so the sum fits an unsigned lane."""
    return reinterpret(reinterpret(a + d + (b + c) * 3 + 4, np.uint16) >> 3, np.int16)


@inline
def _down(planes: Array, at: int, pitch: int) -> Any:
    above, below = load(planes, at - pitch), load(planes, at + 2 * pitch)
    return _binomial(above, load(planes, at), load(planes, at + pitch), below)


@kernel
def halve(level: Level, start: int, stop: int, next_level: Level) -> None:
    """Fill rows ``start`` to ``stop`` of the next level."""
    count, _, height, pitch = level.planes.shape
    half = LANES // 2
    for image in range(count):
        planes, depth, _, _ = level_of(level, image)
        halves, inside, _, cols = level_of(next_level, image)
        for row in range(start, stop):
            top = MARGIN + 2 * row
            for channel in range(3):
                for col in range(0, cols, half):
                    at = (channel * height + top) * pitch + 2 * col
                    a, b = _down(planes, at - 1, pitch), _down(planes, at - 1 + half, pitch)
                    c, d = _down(planes, at + 1, pitch), _down(planes, at + 1 + half, pitch)
                    across = _binomial(evens(a, b), odds(a, b), evens(c, d), odds(c, d))
                    store(halves, (channel, MARGIN + row, col), across)
            _opponent_colours(halves, MARGIN + row, cols)
            upper, lower, out = depth[top], depth[top + 1], inside[MARGIN + row]
            for col in range(cols):
                left, right = np.uint64(2 * col), np.uint64(2 * col + 1)
                out[col] = min(upper[left], upper[right], lower[left], lower[right]) > 1
