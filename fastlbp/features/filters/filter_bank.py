"""Maps of Gaussian filters at several scales, for one tile at a time."""

import functools
import itertools
from typing import Any

import numpy as np

from fastlbp._kernels.filters import filter_maps as kernels
from fastlbp._kernels.filters.gaussian import RUN_BYTES
from fastlbp._runtime.arrays import Array, flat_view, read_only
from fastlbp._runtime.options import one_of, positive_number
from fastlbp._runtime.pool import even_step
from fastlbp._runtime.scratch import shaped_scratch

MAX_SCALE, MAX_SCALES = 128, 64
MAX_PIXEL = 1e18  # The structure tensor holds squares, which must fit float32.
BLOCK = 256, 512  # The rows and columns that are done at once, and so the best shape for a tile.

_PAIR = ("_larger", "_smaller")
# Each filter's number in the kernel, and the endings of its maps' names.
_FILTERS = {
    "smooth": (kernels.SMOOTH, ("",)),
    "edges": (kernels.EDGES, ("",)),
    "hessian": (kernels.HESSIAN, _PAIR),
    "structure": (kernels.STRUCTURE, _PAIR),
}


class FilterBank:
    """Checked filters and scales.

    Bytes are filtered in float32. Other pixels can lie so far from zero that float32 would round
    their differences away, so they take float64, unless ``single`` says that speed matters more.

    Attributes
    ----------
    reach : int
        The halo that a tile needs, in pixels.
    columns : list of str
        The maps' names: for each scale, the filters in the order asked.
    """

    def __init__(self, filters: Any, scales: Any, *, single: bool = False) -> None:
        self.filters = _distinct("filters", filters, lambda f: one_of("filters", f, _FILTERS))
        self.scales = _distinct("scales", scales, lambda s: positive_number("scales", s, MAX_SCALE))
        if len(self.scales) > MAX_SCALES:
            raise ValueError(f"scales must hold at most {MAX_SCALES}, not {len(self.scales)}")
        self.single = single
        self.reach = _radius(max(self.scales)) + kernels.RIM
        self.columns = [
            f"{name}_s{str(scale).removesuffix('.0')}{ending}"
            for scale, name in itertools.product(self.scales, self.filters)
            for ending in _FILTERS[name][1]
        ]

    def fill(self, plane: Array, own: tuple[slice, ...], out: Array) -> None:
        """Write the maps of ``plane[own]`` to ``out``, float32 ``(rows, cols, maps)``.

        An edge of ``plane`` within ``reach`` of ``own`` is taken for the image's edge.
        """
        rows, cols = (range(length)[span] for length, span in zip(plane.shape, own, strict=True))
        shape = len(rows), len(cols), len(self.columns)
        if out.shape != shape or out.dtype != np.float32 or not out.flags.writeable:
            raise ValueError(f"out must be a writable float32 array of shape {shape}")
        if not out.size:
            return
        if min(out.strides) < 0 or not out.flags.aligned:
            self.fill(plane, own, plain := np.empty(shape, np.float32))
            out[...] = plain
            return
        height, width = map(even_step, shape, BLOCK)
        for top, left in itertools.product(range(0, shape[0], height), range(0, shape[1], width)):
            box = slice(top, top + height), slice(left, left + width)
            self._fill_block(plane, rows[box[0]], cols[box[1]], out[box])

    def _fill_block(self, plane: Array, rows: range, cols: range, out: Array) -> None:
        top, left = max(rows.start - self.reach, 0), max(cols.start - self.reach, 0)
        pixels = plane[top : rows.stop + self.reach, left : cols.stop + self.reach]
        dtype = np.float32 if self.single or pixels.itemsize == 1 else np.float64
        work, width = self._work(pixels.shape, len(cols), dtype), pixels.shape[1]
        np.copyto(copy := work.planes[0, :, :width], pixels)
        if pixels.dtype.kind == "f" and not -MAX_PIXEL <= copy.min() <= copy.max() <= MAX_PIXEL:
            raise ValueError(f"pixels to be filtered must be finite and within {MAX_PIXEL:g} of 0")
        box = (rows.start - top, rows.stop - top), (cols.start - left, cols.stop - left)
        bank = _bank(self.filters, self.scales, dtype)
        kernels.write_maps(bank, work, width, *box, kernels.Target(*flat_view(out)))

    def _work(self, frame: tuple[int, ...], cols: int, dtype: Any) -> kernels.Work:
        itemsize = np.dtype(dtype).itemsize

        def room(n: int) -> int:
            """Whole vectors, and a cache line more, so that rows do not share the cache's sets."""
            return (-(-n * itemsize // RUN_BYTES) * RUN_BYTES + 64) // itemsize

        planes = 4 if "structure" in self.filters else 1
        pitch, rimmed = room(frame[1]), room(cols + 2 * kernels.RIM)
        margin = room(self.reach + RUN_BYTES // itemsize)
        return kernels.Work(
            shaped_scratch("filter planes", (planes, frame[0], pitch), dtype),
            shaped_scratch("filter lines", (kernels.BAND, pitch + 2 * margin), dtype),
            shaped_scratch("filter rings", (len(self.scales), planes, kernels.RING, rimmed), dtype),
            shaped_scratch("filter maps", (len(self.columns), rimmed), np.float32),
        )


def _distinct(name: str, values: Any, check: Any) -> tuple[Any, ...]:
    """Check one value or several."""
    is_one = isinstance(values, str) or not np.iterable(values)
    checked = tuple(map(check, [values] if is_one else values))
    if not checked or len(set(checked)) < len(checked):
        raise ValueError(f"{name} must hold one value or more, each once, not {checked}")
    return checked


def _radius(scale: float) -> int:
    return int(4 * scale + 0.5)


@functools.lru_cache(32)
def _bank(filters: tuple[str, ...], scales: tuple[float, ...], dtype: Any) -> kernels.Bank:
    radii = np.array([_radius(scale) for scale in scales])
    taps = np.zeros((len(scales), radii.max() + 1), dtype)
    for row, scale, radius in zip(taps, scales, radii, strict=True):
        bell = np.exp(-0.5 * (np.arange(radius + 1) / scale) ** 2)
        row[: radius + 1] = bell / (2 * bell.sum() - 1)
    numbers = np.array([_FILTERS[name][0] for name in filters])
    return kernels.Bank(*map(read_only, (numbers, taps, radii)))
