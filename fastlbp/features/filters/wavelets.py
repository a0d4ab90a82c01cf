"""Averages and energies of wavelet detail."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from fastlbp._kernels.filters.wavelets import PAIRS, PLANES, wavelet_statistics
from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.pool import balanced_step, even_step, run_ranges
from fastlbp._runtime.scratch import scratch
from fastlbp._runtime.simd.vector import LANES
from fastlbp.features.descriptors import descriptor
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.gray import plain_gray
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import NothingToMeasure, Tallied
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile

MAX_WAVELETS = 256

_TILE_ROWS, _TILE_COLS = 64, 192
_PIECE_PIXELS = 140_000
_NO_GAPS = np.zeros(0, np.int64)


class _Filters(NamedTuple):
    """Some wavelets, as ``wavelet_statistics`` takes them."""

    narrow_taps: Array
    wide_taps: Array
    facts: Array
    ignore_offset: bool


def _names(wavelets: Any) -> tuple[str, ...]:
    if isinstance(wavelets, str):
        return (wavelets,)
    if isinstance(wavelets, set | frozenset) or not isinstance(wavelets, Iterable):
        raise TypeError(f"wavelets must be a sequence of names such as 'db3', not {wavelets!r}")
    return tuple(map(str, itertools.islice(wavelets, MAX_WAVELETS + 1)))


@functools.lru_cache(64)
def _filters(names: tuple[str, ...], with_gaps: bool = False) -> _Filters:
    """With gaps, even the taps that are zero apply, so that NaN reaches all that it lies behind."""
    import pywt

    if not 1 <= len(names) <= MAX_WAVELETS:
        raise ValueError(f"wavelets must name at least one wavelet, and at most {MAX_WAVELETS}")
    known = pywt.wavelist(kind="discrete")
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"wavelets must be among pywt.wavelist(kind='discrete'), and {unknown[0]!r} is not"
        )
    banks = [np.array(pywt.Wavelet(name).filter_bank[:2])[:, ::-1] for name in names]
    lengths = [bank.shape[1] for bank in banks]
    taps = np.array([np.pad(bank, ((0, 0), (max(lengths) - bank.shape[1], 0))) for bank in banks])
    facts, last_high, high_twin = [], None, 0
    for each, bank in enumerate(taps):
        # db3 and sym3, for example, are one filter, listed to different numbers of digits.
        twin = np.argmax(abs(taps - bank).max(axis=(1, 2)) < 1e-10)
        low, high = (np.flatnonzero(side) // 2 for side in bank)
        if with_gaps:
            low = high = np.arange(max(lengths) - lengths[each], max(lengths)) // 2
        trimmed = bank[1, 2 * high[0] : 2 * high[-1] + 2].tolist()
        if twin == each and trimmed != last_high:
            last_high, high_twin = trimmed, each
        facts.append(
            (lengths[each] // 2, twin, high_twin, low[0], low[-1] + 1, high[0], high[-1] + 1)
        )
    # Of all the high-pass filters, only dmey lets part of a constant through.
    ignore_offset = bool(abs(taps[:, 1].sum(axis=1)).max() < 1e-9)
    return _Filters(taps.astype(np.float32), taps, np.array(facts), ignore_offset)


@functools.lru_cache(256)
def _geometry(height: int, width: int, longest: int) -> tuple[int, int, int, int, int]:
    """Return the bands' rows, those of a thread's piece and of a tile, its pitch and plane.

    Sums are rounded tile by tile, so these follow from the sizes alone.
    """
    rows, cols = (height + longest - 1) // 2, (width + longest - 1) // 2
    reach = longest // 2 - 1
    tile_rows = even_step(rows, max(_TILE_ROWS, 2 * reach))
    tile_cols = even_step(cols, _TILE_COLS + reach // PAIRS * 4 * PAIRS - reach)
    pitch = -(-(tile_cols + reach) // PAIRS) * PAIRS
    step = tile_rows * max(_PIECE_PIXELS // (2 * tile_rows * width), 1)
    plane = (tile_rows + reach + 1) * pitch + 2 * LANES
    return rows, step, tile_rows, pitch, plane


def _measure(
    gray: Array, piece: tuple[int, ...], filters: _Filters, gaps: Array = _NO_GAPS
) -> Array:
    """Return the share of a piece of the bands, for each image of a plain stack."""
    narrow_taps, wide_taps, facts, ignore_offset = filters
    _, _, tile_rows, pitch, plane = _geometry(piece[1], gray.shape[2], wide_taps.shape[2])
    out = np.empty((len(gray), 6 * len(facts)))
    taps = narrow_taps if gray.dtype.char in "Bf" else wide_taps
    in_range = wavelet_statistics(
        gray, piece, (tile_rows, pitch, plane), (taps, facts, ignore_offset and not gaps.size),
        scratch("wavelet planes", PLANES * plane + 2 * pitch + LANES, taps.dtype),
        scratch("wavelet sources", 2 * pitch, np.uint64),
        gaps, out,
    )  # fmt: skip
    if in_range or gray.dtype.kind == "u" or (gaps.size and gray.dtype == np.float32):
        return out
    if gray.dtype == np.float64:
        if not np.isfinite(out).all():
            raise ValueError("the image's values are too large: their squares overflow")
        return out
    # Alone, so that an image's values do not depend on its neighbours in the stack.
    parts = np.split(gray, len(gray)) if len(gray) > 1 else [plain(gray.astype(np.float64))]
    return np.vstack([_measure(each, piece, filters) for each in parts])


def _with_gaps(gray: Array, inside: Array, centre: bool) -> Array:
    """Return floats that are NaN outside. Measuring from a pixel inside keeps rounding small."""
    values: Array = gray.astype(np.float32 if gray.itemsize == 1 else np.float64)
    values[inside == 0] = np.nan
    if centre:
        values -= values.flat[inside.argmax()]
    return plain(values)


class _WaveletEnergies(Tallied):
    name = "wavelet_energies"

    def __init__(self, wavelets: Any) -> None:
        self.names = _names(wavelets)
        self.filters, self.length = _filters(self.names), 6 * len(self.names)
        self.longest = self.filters.wide_taps.shape[2]
        self.reach = 2 * self.longest

    def columns(self, shape: Shape) -> list[str]:
        bands, statistics = ("horizontal", "vertical", "diagonal"), ("average", "energy")
        return list(map("_".join, itertools.product(self.names, bands, statistics)))

    def describe(self, scene: Scene) -> Array:
        rows, step, *_ = _geometry(*scene.shape, self.longest)
        if scene.mask is not None or step < rows:
            return super().describe(scene)
        piece = 0, len(scene.pixels), 0, rows
        return np.asarray(_measure(plain_gray(scene.pixels)[None], piece, self.filters)[0])

    def fixed_tile(self, shape: Shape, dtype: np.dtype[Any]) -> Shape:
        return 2 * _geometry(*shape[:2], self.longest)[1], shape[1]

    def tally_fixed(self, tile: Tile) -> list[tuple[Any, Any]]:
        """The bands have more rows than half the image's, and the last tile takes those too."""
        rows, step, *_ = _geometry(*tile.extent, self.longest)
        own = tile.own[0]
        starts = range(own.start // 2, rows if own.stop == tile.extent[0] else own.stop // 2, step)
        return [self._measure_rows(tile, start, min(start + step, rows)) for start in starts]

    def finish(self, total: list[Any], shape: Shape) -> Array:
        (height, width), pieces = shape, itertools.chain(*total)
        values, gaps = functools.reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), pieces)
        if isinstance(gaps, int):  # No piece had a mask.
            return np.asarray(values)
        halves, twins = self.filters.facts[:, :2].T
        sizes = ((height - 1) // 2 + halves) * ((width - 1) // 2 + halves)
        if not (counted := sizes - gaps[twins]).all():
            name, side = self.names[counted.argmin()], 2 * halves[counted.argmin()]
            raise NothingToMeasure(
                f"the mask leaves no coefficient: {name} needs {side} x {side} pixels inside it"
            )
        gains = (sizes / counted)[:, None, None] ** [1, 2]  # of the average and of the energy
        return (values.reshape(-1, 3, 2) * gains).ravel()

    def _measure_rows(self, tile: Tile, start: int, stop: int) -> tuple[Any, Any]:
        """Return the share of some rows of the bands, and how many coefficients the mask cuts."""
        height, top, bottom = tile.extent[0], 2 * start + 2 - self.longest, 2 * stop
        # Rows beyond the image are mirrored, and may come from farther than the piece's own.
        first, last = max(min(top, 2 * height - bottom), 0), max(bottom, -top)
        held = tile.frame[0].start
        gray, inside = tile.scene.crop((slice(first - held, last - held),)).gray()
        piece = first, height, start, stop
        if inside is None:
            return _measure(gray[None], piece, self.filters)[0], 0
        filters, gaps = _filters(self.names, True), np.zeros(len(self.names), np.int64)
        values = _with_gaps(gray, inside, filters.ignore_offset)
        return _measure(values[None], piece, filters, gaps)[0], gaps

    def describe_stack(self, stack: Array) -> Array | None:
        count, height, width = stack.shape[:3]
        rows, step, *_ = _geometry(height, width, self.longest)
        if step < rows:
            return None

        def measure(start: int, stop: int) -> Array:
            gray = plain_gray(stack[start:stop].reshape(-1, *stack.shape[2:]))
            return _measure(gray.reshape(-1, height, width), (0, height, 0, rows), self.filters)

        least = _PIECE_PIXELS // (2 * height * width)
        return np.vstack(run_ranges(measure, count, balanced_step(count, least, 8 * least + 1)))


@descriptor(_WaveletEnergies, transformer="WaveletEnergies")
def wavelet_energies(
    image: ImageLike,
    *,
    wavelets: Sequence[str] = ("db3", "sym3", "bior3.3", "bior3.5", "bior3.7"),
    **where: Unpack[Where],
) -> Array:
    """Compute the average and the energy of each wavelet's three detail bands.

    The bands are those of one level of ``pywt.dwt2`` in symmetric mode. For a band d of p x q
    values, the average is ``sum(|d|) / (p q)`` and the energy ``sum(d ** 2) / (p q) ** 2``.
    With a mask, only the coefficients whose pixels are all inside count, in the sums and in p q.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey. Values are not rescaled.
    wavelets : sequence of str
        Names of PyWavelets' discrete wavelets, up to 256.

    Returns
    -------
    float64 array of shape (6 * len(wavelets),)
        For each wavelet: average and energy of the horizontal, vertical and diagonal band.

    Examples
    --------
    >>> stripes = np.array([[0, 0], [9, 9]] * 2, np.uint8)
    >>> fastlbp.wavelet_energies(stripes, wavelets=["haar"]).round(3).tolist()
    [9.0, 40.5, 0.0, 0.0, 0.0, 0.0]
    """
    return describe(_WaveletEnergies(wavelets), image, **where)
