"""Grey conversion of interleaved pixels."""

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import kernel

RED, GREEN, BLUE = 9796, 19236, 3736
SHIFT = 15


@kernel
def gray_integers(pixels: Array, is_bgr: bool, out: Array) -> None:
    first, last = (BLUE, RED) if is_bgr else (RED, BLUE)
    for i in range(out.size):
        weighed = first * pixels[3 * i] + GREEN * pixels[3 * i + 1] + last * pixels[3 * i + 2]
        out[i] = np.uint32(weighed + (1 << SHIFT - 1)) >> SHIFT


@kernel
def gray_floats(pixels: Array, is_bgr: bool, out: Array) -> None:
    for i in range(out.size):
        first, green, last = pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2]
        red, blue = (last, first) if is_bgr else (first, last)
        out[i] = RED / 32768 * red + GREEN / 32768 * green + BLUE / 32768 * blue
