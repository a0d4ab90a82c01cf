"""Completed local binary patterns."""

from collections.abc import Callable
from typing import Any, Self, Unpack

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastlbp._kernels.lbp.differences import Samples, add_rows, completed_planes, join_labels
from fastlbp._kernels.lbp.strips import VALID
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.pool import run_each
from fastlbp._runtime.scratch import scratch, shaped_scratch
from fastlbp._runtime.simd.vector import LANES
from fastlbp.features.descriptors import descriptor
from fastlbp.features.lbp.code_histograms import CodeHistograms
from fastlbp.features.lbp.coders import Coder, code_tile
from fastlbp.features.lbp.counting import code_tile_size, code_tiles
from fastlbp.features.lbp.histogram import MAX_BINS, find_patterns, pattern_name
from fastlbp.features.lbp.patterns import Pattern
from fastlbp.features.lbp.samples import TIE, SampleCoder, comparable, sample
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.gray import plain_gray
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.partitions import Grid, Partition
from fastlbp.parts.plain_route import describe_crops
from fastlbp.parts.scene import Scene, Shape
from fastlbp.parts.tiler import Tile


class _CompletedCoder(SampleCoder):
    """Joins signs, magnitudes and centres. ``bounds_of(samples)`` gives each row's two means."""

    def __init__(self, pattern: Pattern, bounds_of: Callable[[Samples], Array]) -> None:
        super().__init__(pattern)
        self.bins, self.bounds_of = 2 * pattern.mapping.bins**2, bounds_of

    def code(self, pixels: Array, inside: Array | None) -> list[Array]:
        pattern, mapping = self.pattern, self.pattern.mapping
        gray = plain_gray(pixels, inside)
        samples = sample(gray, pattern)
        n = samples.rows * samples.cols
        signs, magnitudes, is_bright = shaped_scratch(
            "clbp", (3, mapping.planes * n + LANES), np.uint8
        )
        bounds = comparable(self.bounds_of(samples), samples)
        completed_planes(samples, bounds, None if pattern.radius else signs, magnitudes, is_bright)
        if pattern.radius:  # The circle's own arithmetic makes the signs those of lbp_histogram.
            pattern.code(gray, 0, samples.rows, VALID, signs, inside)
        labels = shaped_scratch("clbp labels", (2, n + LANES), mapping.dtype)
        mapping.label(signs, labels[0, :n])
        mapping.label(magnitudes, labels[1, :n])
        joint = scratch("clbp joint", n + LANES, np.min_scalar_type(self.bins - 1))
        join_labels(*labels, is_bright, n, mapping.bins, joint)
        return [joint]


class _GrayCoder(SampleCoder):
    """Hands on a tile's pixels, for a pass that needs only to know which codes count."""

    def code(self, pixels: Array, inside: Array | None) -> list[Array]:
        return [plain_gray(pixels, inside)]


def _row_sums(samples: Samples, keep: Array | None = None) -> Array:
    add_rows(samples, keep, sums := np.empty((samples.rows, 3)))
    return sums


def _bounds(sums: Array, points: int) -> Array:
    """Return the least centre and magnitude that reach their means, given ``add_rows``' sums."""
    if not np.isfinite(sums).all():
        raise ValueError("the pixels are too large to add up in float64: scale them down")
    means = sums[..., 1:] / np.maximum(sums[..., :1], 1) / (1, points)
    return means - TIE * abs(means)


def _sums_in(pattern: Pattern, block: Tile) -> Array:
    reader = _GrayCoder(pattern)

    def add(tile: Tile) -> Array:
        (gray,), _, keep, _ = code_tile(reader, tile.scene)
        return _row_sums(sample(gray, pattern), keep)

    rows = run_each(add, code_tiles(reader, block, code_tile_size(reader, block.scene)))
    return _added(np.concatenate(rows)) if rows else np.zeros(3)


def _added(rows: Array) -> Array:
    # Along its contiguous axis NumPy adds in pairs, which keeps the error far below TIE.
    return np.asarray(rows.T.copy().sum(axis=-1).T)


def _coder_of_sums(pattern: Pattern, sums: Array) -> Coder:
    bounds = _bounds(sums, pattern.points)
    return _CompletedCoder(pattern, lambda samples: bounds[None].repeat(samples.rows, axis=0))


def _coder_of_stack(pattern: Pattern, height: int) -> Coder:
    """Return a coder of whole images of this height, which come as one tall image."""

    def bounds_of(samples: Samples) -> Array:
        images = sliding_window_view(_row_sums(samples), height - 2 * pattern.reach, axis=0)
        return _bounds(images[::height].sum(axis=2), pattern.points).repeat(height, axis=0)

    return _CompletedCoder(pattern, bounds_of)


class _CLBP(CodeHistograms):
    knows_means = False

    def __init__(self, points: Any, radius: Any, mapping: Any, normalize: Any) -> None:
        self.patterns = find_patterns(points, radius, mapping)
        # These give the sizes. A scene or a stack gets coders that know its means.
        super().__init__([_coder_of_stack(each, each.side) for each in self.patterns], normalize)
        if (bins := max(coder.bins for coder in self.coders)) > MAX_BINS:
            raise ValueError(
                f"the joint histogram would have {bins} bins, more than {MAX_BINS}: "
                "use mapping='riu2', or fewer points"
            )

    def columns(self, shape: Shape) -> list[str]:
        return [
            f"clbp{pattern_name(pattern)}_s{sign}m{magnitude}c{centre}"
            for pattern in self.patterns
            for sign, magnitude, centre in np.ndindex(pattern.mapping.bins, pattern.mapping.bins, 2)
        ]

    def needs_first_pass(self, scene: Scene) -> bool:
        return not self.knows_means

    def first_pass(self, tile: Tile) -> list[list[Array]]:
        return [[_sums_in(pattern, tile) for pattern in self.patterns]]

    def knowing(self, total: list[list[Array]]) -> Self:
        sums = total[0] if len(total) == 1 else _added(np.array(total))
        return self.but(coders=list(map(_coder_of_sums, self.patterns, sums)), knows_means=True)

    def describe_parts(self, scene: Scene, partition: Partition) -> Array | None:
        if isinstance(partition, Grid):
            return super().describe_parts(scene, partition)
        # A region has means of its own, and may be too thin for the wider circles.
        alone = (_CLBP(p.points, p.radius, p.mapping.name, self.normalize) for p in self.patterns)
        return np.hstack([describe_crops(each, scene, partition) for each in alone])

    def describe_stack_in(self, stack: Array, grid: Grid) -> Array | None:
        coders = [_coder_of_stack(pattern, stack.shape[1]) for pattern in self.patterns]
        return CodeHistograms(coders, self.normalize).describe_stack_in(stack, grid)


@descriptor(_CLBP, transformer="CLBPHistogram")
def clbp_histogram(
    image: ImageLike,
    *,
    points: int | tuple[int, ...] = 8,
    radius: float | tuple[float, ...] | None = None,
    mapping: str | None = "riu2",
    normalize: bool = True,
    **where: Unpack[Where],
) -> Array:
    """Count completed local binary patterns: signs, magnitudes and centres together.

    A sign is the plain LBP. A magnitude's bit is 1 where ``abs(neighbour - centre)`` reaches the
    mean of all such, and the centre's bit where it reaches the centres' mean. Both means are over
    the codes of the image, mask or region. Codes are counted as ``lbp_histogram`` counts.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey.
    points : int or tuple of ints
        The number of neighbours. Several values join several histograms.
    radius : float or tuple of floats, optional
        The radius of each circle. The default is the 3x3 square.
    mapping : {"riu2", "u2", "ri"} or None
        How signs and magnitudes are labelled, as in ``lbp_histogram``.
    normalize : bool
        Make each histogram sum to 1. Otherwise give the counts.

    Returns
    -------
    array of shape (labels * labels * 2,), or one such histogram for each part
        A code's bin is ``(sign * labels + magnitude) * 2 + centre``. A part with no code is zeros.

    References
    ----------
    Guo, Zhang and Zhang, "A completed modeling of local binary pattern operator for texture
    classification", IEEE Transactions on Image Processing 19(6), 2010.

    Examples
    --------
    >>> from skimage.data import brick
    >>> joint = fastlbp.clbp_histogram(brick()).reshape(10, 10, 2)
    >>> np.allclose(joint.sum(axis=(1, 2)), fastlbp.lbp_histogram(brick(), mapping="riu2"))
    True
    """
    return describe(_CLBP(points, radius, mapping, normalize), image, **where)
