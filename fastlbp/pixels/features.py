"""What is known of each pixel: filter maps at the pixel itself, and texture on a grid of blocks.

``reference/pixels.py`` is the short definition. Maps here are float32 (rows, maps, cols), and are
made a strip at a time, so that they stay in the cache.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastlbp._kernels.pixels import maps as kernels
from fastlbp._kernels.pixels.maps import BLOCK
from fastlbp._kernels.pixels.network import LANES
from fastlbp._runtime.arrays import Array, plain
from fastlbp._runtime.scratch import shaped_scratch
from fastlbp.features.filters.filter_bank import FilterBank
from fastlbp.features.lbp.histogram import lbp_histogram
from fastlbp.parts.gray import require_finite
from fastlbp.parts.scene import Box, Scene, Shape, box_shape, box_within, whole_box, widened

FINE, COARSE, TEXTURES = 9, 12, 38  # maps: two kinds for each band, and one for all together
TONE = 8  # of a band's fine or coarse maps, the one that is its brightness
REACH = 96  # pixels on which they depend
LEAST_SIDE = 320  # of a piece, or else most of the work would go into its surroundings
MASKS_REACH = 2 * kernels.MIRRORED  # and further ones, where some are outside

_EVERY = "smooth", "edges", "hessian"
_FINE, _NEXT = FilterBank(_EVERY, (1, 2), single=True), FilterBank("smooth", 4, single=True)
_ENERGIES = FilterBank(_EVERY[1:], (1, 2), single=True)
_COARSE = FilterBank(_EVERY, (1, 2, 4), single=True)  # of blocks
_POOLS = FilterBank("smooth", (1.5, 4), single=True)
# Each smooth map less the next one, and the other maps as they are.
_FINE_PLAN = np.array([(k, k + 4 if k in (0, 4) else -1) for k in (*range(8), 9)])
_COARSE_PLAN = np.array([(k, k + 4 if k in (0, 4) else -1) for k in range(COARSE)])
_STRIP, _ROWS_AT_ONCE = (128, 256), 32
_TONES_SPAN = 4  # The logarithm is nearly straight over the darkest quarter of the tones.


class Piece(NamedTuple):
    """A box to describe in a scene, whose first pixel lies at ``origin`` in the picture."""

    scene: Scene
    origin: Shape
    own: Box


class Scaling(NamedTuple):
    """What is learnt of the pixels' range, and of the features'."""

    tones: Array
    mean: Array
    scale: Array

    @property
    def bands(self) -> int:
        return int(self.tones.shape[1])

    def standardized(self, rows: Array) -> Array:
        return np.ascontiguousarray((rows - np.float32(self.mean)) / np.float32(self.scale))


def tones_of(pixels: Array) -> Array:
    """Return the dark level and the gain of each band, given (N, bands) pixels."""
    dark, bright = np.quantile(pixels.astype(float), (0.001, 0.999), axis=0)
    return np.array([dark, _TONES_SPAN / np.where(bright > dark, bright - dark, 1)])


def feature_weights(bands: int, for_clusters: bool) -> Array:
    """Say how much each standardised feature counts."""
    if not for_clusters:  # The blocks' features vary slowly, so strokes tell less about them.
        return np.repeat([1, 0.5], [FINE * bands, COARSE * bands + TEXTURES])
    # All maps but the tone would part a texture's ridges from its furrows.
    kinds = [np.where(np.arange(maps) == TONE, 1, 0.25) for maps in (FINE, COARSE)]
    return np.concatenate([*(np.tile(each, bands) for each in kinds), np.ones(TEXTURES)])


def finite_pixels(scene: Scene) -> Array:
    """Return (H, W, bands), once they are known to be finite inside the mask."""
    pixels = np.atleast_3d(scene.pixels)
    for band in range(pixels.shape[2]) if pixels.dtype.kind == "f" else ():
        require_finite(plain(pixels[..., band]), scene.inside())
    return pixels


def room(name: str, rows: int, maps: int, cols: int) -> Array:
    """Return this thread's scratch maps, whose rows hold whole vectors."""
    return shaped_scratch(f"pixel {name}", (rows, maps, cols + -cols % LANES), np.float32)


def shrunk(side: int, bands: int, least: int = BLOCK) -> int:
    """Shorten a side of a box, to whole blocks, so that many bands take the memory of four."""
    return max(BLOCK * int(side / BLOCK / max(bands / 4, 1) ** 0.5), min(least, side))


def cut_box(box: Box, shape: Shape) -> Iterator[Box]:
    cuts = (
        [slice(start, min(start + side, span.stop)) for start in range(span.start, span.stop, side)]
        for span, side in zip(box, shape, strict=True)
    )
    return itertools.product(*cuts)


def filter_into(bank: FilterBank, plane: Array, box: Box, maps: Array, first: int = 0) -> None:
    some = maps[:, first : first + len(bank.columns), : box_shape(box)[1]]
    bank.fill(plane, box, some.transpose(0, 2, 1))


def add_blocks(maps: Array, box: Box, blocks: Array, first: int = 0, rooted: bool = False) -> None:
    line = shaped_scratch("pixel line", box_shape(box)[1:], np.float32)
    corner = box[0].start // BLOCK, first, box[1].start // BLOCK
    kernels.add_blocks(maps, rooted, corner, line, blocks)


class Features:
    """Those of one piece. Its frame is cut on the picture's grid of blocks, whatever the tiles.

    ``own`` is the piece's box in that frame, and ``box`` the whole blocks that hold it.
    """

    def __init__(self, piece: Piece, tones: Array, reach: int = REACH) -> None:
        near = widened(piece.own, reach, piece.scene.shape)
        frame = tuple(
            slice(span.start + -(span.start + origin) % BLOCK, span.stop)
            for span, origin in zip(near, piece.origin, strict=True)
        )
        seen = frame if piece.scene.mask is None else whole_box(piece.scene.shape)
        self.planes = _compressed(piece.scene.crop(seen), tones)[:, *box_within(frame, seen)]
        self.own = box_within(piece.own, frame)
        lacking = [(0, max(-side % BLOCK, 2 * BLOCK - side)) for side in box_shape(frame)]
        if np.any(lacking):
            self.planes = np.pad(self.planes, [(0, 0), *lacking], "edge")
        self.shape = self.planes.shape[1:]
        self.box = tuple(
            slice(span.start - span.start % BLOCK, span.stop + -span.stop % BLOCK)
            for span in self.own
        )
        self.grid = self.shape[0] // BLOCK, self.shape[1] // BLOCK

    def strips(self, box: Box) -> Iterator[Box]:
        return cut_box(box, (shrunk(_STRIP[0], len(self.planes)), _STRIP[1]))

    def new_blocks(self, maps: int) -> Array:
        return np.zeros((self.grid[0], maps, self.grid[1] + -self.grid[1] % LANES), np.float32)

    def fine(self, strip: Box) -> Array:
        rows, cols = box_shape(strip)
        maps, out = room("maps", rows, 10, cols), room("fine", rows, FINE * len(self.planes), cols)
        for band, plane in enumerate(self.planes):
            filter_into(_FINE, plane, strip, maps)
            filter_into(_NEXT, plane, strip, maps, 8)
            maps[:, 9, :cols] = plane[strip]
            kernels.signed_roots(maps, _FINE_PLAN, FINE * band, out)
        return out

    def coarse(self) -> Array:
        bands, every, count = len(self.planes), whole_box(self.grid), self.grid[1]
        means, energies = self.new_blocks(bands), self.new_blocks(9)
        for strip in cut_box(whole_box(self.shape), _STRIP):
            rows, cols = box_shape(strip)
            for band, plane in enumerate(self.planes):
                filter_into(_ENERGIES, plane, strip, maps := room("maps", rows, 6, cols))
                add_blocks(maps, strip, energies, rooted=True)
                add_blocks(np.ascontiguousarray(plane[strip][:, None]), strip, means, band)
        out, maps = self.new_blocks(COARSE * bands + TEXTURES), self.new_blocks(COARSE)
        for band in range(bands):
            filter_into(_COARSE, means[:, band, :count], every, maps)
            kernels.signed_roots(maps, _COARSE_PLAN, COARSE * band, out)
            energies[:, 6:] += abs(out[:, COARSE * band + 1 : COARSE * band + 4])
        textures = out[:, -TEXTURES:]
        for k in range(9):
            filter_into(_POOLS, energies[:, k, :count], every, textures, 2 * k)
        gray = sum(self.planes[1:], self.planes[0])
        patterns = lbp_histogram(gray, radius=(1, 3), mapping="riu2", window=47, step=BLOCK)
        textures[:, 18:, :count] = patterns.transpose(0, 2, 1)
        np.sqrt(textures, out=textures)
        return out

    def place_of(self, strip: Box) -> tuple[int, int, int]:
        """Say where a strip lies among the blocks, as the kernels take it."""
        return self.grid[1], strip[0].start, strip[1].start // BLOCK

    def interpolated(self, blocks: Array, strip: Box) -> Array:
        rows, cols = box_shape(strip)
        out = room("interpolated", rows, blocks.shape[1], cols)
        line = shaped_scratch("pixel line", out.shape[2:], np.float32)
        kernels.interpolate(blocks, *self.place_of(strip), line, out)
        return out

    def tables(self) -> Iterator[tuple[Box, Array]]:
        """Yield each strip of ``box`` with all its features, as (rows, cols, features)."""
        coarse = self.coarse()
        for strip in self.strips(self.box):
            maps = np.concatenate([self.fine(strip), self.interpolated(coarse, strip)], axis=1)
            yield strip, maps[:, :, : box_shape(strip)[1]].transpose(0, 2, 1)

    def at(self, places: Array) -> Array:
        """Return a row of features for each of (N, 2) places in ``own``."""
        rows = np.empty((len(places), (FINE + COARSE) * len(self.planes) + TEXTURES), np.float32)
        coarse = self.coarse()
        for strip in self.strips(self.box):
            local = places + [a.start - b.start for a, b in zip(self.own, strip, strict=True)]
            if (here := ((local >= 0) & (local < box_shape(strip))).all(axis=1)).any():
                (ys, xs), both = local[here].T, (self.fine(strip), self.interpolated(coarse, strip))
                rows[here] = np.hstack([maps[ys, :, xs] for maps in both])
        return rows


def _compressed(scene: Scene, tones: Array) -> Array:
    """Return (bands, H, W): a logarithm above the dark level, and its mirror image below."""
    pixels, inside = finite_pixels(scene), scene.inside()
    planes = np.empty((pixels.shape[2], *scene.shape), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # Anything may lie outside the mask.
        for strip in cut_box(whole_box(scene.shape), (_ROWS_AT_ONCE, scene.shape[1])):
            for band, (dark, gain) in enumerate(tones.T):
                tone = ((pixels[strip][..., band] - dark) * gain).astype(np.float32)
                np.copysign(np.log(1 + abs(tone)), tone, out=planes[band][strip])
    if inside is not None and not inside.all():
        # A flat outside would look like another texture, and mislead the pixels near it.
        np.copyto(planes, 1, where=inside == 0)
        flat = planes.reshape(len(planes), -1), inside.ravel()
        kernels.mirror_outwards(*flat, scene.shape[1], np.empty(inside.size, np.uint8))
    return planes
