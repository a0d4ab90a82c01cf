"""Local phase quantisation."""

import functools
from typing import Any, Unpack

import numpy as np

from fastlbp._kernels.lbp.lpq import Phases, phase_codes
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import switch, whole_number
from fastlbp._runtime.scratch import scratch, shaped_scratch
from fastlbp._runtime.simd.vector import LANES
from fastlbp.features.descriptors import descriptor
from fastlbp.features.filters.strips import whole_runs
from fastlbp.features.lbp.code_histograms import CodeHistograms
from fastlbp.features.lbp.coders import Coder
from fastlbp.features.lbp.samples import TIE, flat_levels
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.gray import plain_gray
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.scene import Shape

MAX_SIZE = 255

_CORRELATION = 0.9  # of adjacent pixels, in the model that decorrelation assumes
_FREQUENCIES = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])  # cycles a window, down and across


class _PhaseCoder(Coder):
    bins = 256

    def __init__(self, size: int, decorrelate: bool) -> None:
        self.name, self.reach = f"LPQ of size {size}", size // 2
        angles = -2 * np.pi * np.arange(self.reach + 1) / size
        taps = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        mixing = np.array(_whitenings(size) if decorrelate else [np.eye(4)] * 2)
        self.phases = Phases(taps, mixing, TIE)

    def code(self, pixels: Array, inside: Array | None) -> list[Array]:
        gray = plain_gray(pixels, inside)
        if gray.dtype == np.float64 and not self._can_add_up(gray, inside):
            raise ValueError("the pixels are too large to add up in float64: scale them down")
        lines = shaped_scratch("lpq lines", (4, whole_runs(gray.shape[1]) + LANES), np.float64)
        codes = scratch("lpq codes", gray.size + LANES, np.uint8)
        levels = flat_levels(gray, np.float64)
        phase_codes(levels, gray.shape, self.phases, lines, codes)
        return [codes]

    def _can_add_up(self, gray: Array, inside: Array | None) -> bool:
        values = gray if inside is None else gray[inside != 0]
        # A mixture of four parts is at most four times the window's sum.
        most = np.finfo(np.float64).max / (4 * self.side**2)
        return bool(-most < values.min(initial=0) and values.max(initial=0) < most)


_find_coder = functools.lru_cache(16)(_PhaseCoder)


def _whitenings(size: int) -> list[Array]:
    """Return the principal axes of the real parts, and of the imaginary: the two are unrelated."""
    places, lags = np.arange(size) - size // 2, np.fft.fftfreq(2 * size, 1 / (2 * size))
    phases = _FREQUENCIES[:, :1, None] * places[:, None] + _FREQUENCIES[:, 1:, None] * places
    waves = np.exp(-2j * np.pi * phases / size)
    # The covariance of two filters is their spectra's product, weighed by the model's spectrum.
    model = np.fft.fft2(_CORRELATION ** np.hypot(lags[:, None], lags)).real.ravel()
    spectra = (
        np.fft.fft2(part, [2 * size] * 2).reshape(4, -1) for part in (waves.real, waves.imag)
    )
    return [_principal_axes((each * model @ each.conj().T).real) for each in spectra]


def _principal_axes(covariance: Array) -> Array:
    """Return the axes as rows, in the order and with the signs of ``reference.lpq``."""
    variances, axes = np.linalg.eigh(covariance)
    ranks = (variances[:, None] > variances * (1 + 1e-6)).sum(axis=1)
    # Any basis suits axes of equal variance. Take the one that favours the first frequencies.
    favour = np.where(ranks[:, None] == ranks, axes.T * [3, 2, 1, 0] @ axes, 0)
    rows = (axes @ np.linalg.eigh(favour + np.diag(4 * ranks))[1]).T[::-1]
    return rows * np.sign(rows[range(4), (abs(rows) > 1e-6).argmax(axis=1)])[:, None]


class _LPQ(CodeHistograms):
    def __init__(self, size: Any, decorrelate: Any, normalize: Any) -> None:
        if not (size := whole_number("size", size, 3, MAX_SIZE)) % 2:
            raise ValueError(f"size must be odd, so that a window has a centre, not {size}")
        decorrelate = switch("decorrelate", decorrelate)
        super().__init__([_find_coder(size, bool(decorrelate))], normalize)

    def columns(self, shape: Shape) -> list[str]:
        return [f"lpq_{code}" for code in range(self.length)]


@descriptor(_LPQ, transformer="LPQHistogram")
def lpq_histogram(
    image: ImageLike,
    *,
    size: int = 3,
    decorrelate: bool = True,
    normalize: bool = True,
    **where: Unpack[Where],
) -> Array:
    """Count local phase codes, which change little when an image is blurred.

    Each whole window has four Fourier coefficients at frequency ``1 / size``. The signs of their
    real and imaginary parts make a byte. Codes are counted as ``lbp_histogram`` counts.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey.
    size : int
        The odd side of a window, from 3 to 255. Larger ones bear more blur.
    decorrelate : bool
        Whiten the eight parts first, for a correlation of 0.9 between adjacent pixels.
    normalize : bool
        Make the histogram sum to 1. Otherwise give the counts.

    Returns
    -------
    array of shape (256,), or one such histogram for each part
        float64 shares or int64 counts. A part that has no code is zeros.

    References
    ----------
    Ojansivu and Heikkila, "Blur insensitive texture classification using local phase
    quantization", ICISP 2008.

    Examples
    --------
    >>> from skimage.data import brick
    >>> fastlbp.lpq_histogram(brick(), size=7, grid=(2, 2)).shape
    (2, 2, 256)
    """
    return describe(_LPQ(size, decorrelate, normalize), image, **where)
