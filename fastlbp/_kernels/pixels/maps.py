"""Loops over float32 maps of shape (rows, maps, cols), of pixels or of blocks of 4 x 4 pixels."""

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel, stage

BLOCK = 4
MIRRORED = 32  # pixels beyond a mask's edge


@kernel
def signed_roots(maps: Array, plan: Array, first: int, out: Array) -> None:
    """From ``first`` on, write that of ``map - other`` for each pair. An other of -1 is 0."""
    for row in range(len(out)):
        for k in range(len(plan)):
            one, other, roots = maps[row, plan[k, 0]], maps[row, plan[k, 1]], out[row, first + k]
            has_other = plan[k, 1] >= 0
            for j in range(len(roots)):
                value = one[j] - other[j] if has_other else one[j]
                roots[j] = np.copysign(np.sqrt(abs(value)), value)


@kernel
def add_blocks(
    maps: Array, rooted: bool, corner: tuple[int, int, int], line: Array, out: Array
) -> None:
    """Add the blocks' means, or those of their sizes' roots, to ``out`` from its corner on."""
    for row in range(len(maps) // BLOCK):
        for k in range(maps.shape[1]):
            line[:] = 0
            for y in range(BLOCK * row, BLOCK * row + BLOCK):
                values = maps[y, k]
                if rooted:
                    for j in range(len(line)):
                        line[j] += np.sqrt(abs(values[j]))
                else:
                    for j in range(len(line)):
                        line[j] += values[j]
            means = out[corner[0] + row, corner[1] + k][corner[2] :]
            for j in range(len(line) // BLOCK):
                at = np.uint64(BLOCK * j)
                left = line[at] + line[at + np.uint64(1)]
                right = line[at + np.uint64(2)] + line[at + np.uint64(3)]
                means[j] += (left + right) * np.float32(1 / BLOCK**2)


@inline
def _towards(start: np.float32, end: np.float32, share: float) -> np.float32:
    return start + (end - start) * np.float32(share)


@stage
def interpolate_row(blocks: Array, count: int, y: int, first: int, line: Array, out: Array) -> None:
    """Fill (maps, cols) with pixel row y, from block ``first`` on. A row has ``count`` blocks.

    Block j's centre is pixel 4 j + 1.5, and the outermost blocks go on for ever.
    """
    above, share = (y - 2) // BLOCK, ((y - 2) % BLOCK + 0.5) / BLOCK
    n = min(out.shape[1] // BLOCK, count - first)
    before, after = max(first - 1, 0), min(first + n, count - 1)
    own, nexts = line[1:], line[2:]
    for k in range(len(out)):
        upper, lower = blocks[max(above, 0), k], blocks[min(above + 1, len(blocks) - 1), k]
        line[0] = _towards(upper[before], lower[before], share)
        own[n] = _towards(upper[after], lower[after], share)
        upper, lower, pixels = upper[first:], lower[first:], out[k]
        for j in range(n):
            own[j] = _towards(upper[j], lower[j], share)
        for j in range(n):
            pixels[np.uint64(4 * j)] = _towards(own[j], line[j], 0.375)
            pixels[np.uint64(4 * j + 1)] = _towards(own[j], line[j], 0.125)
            pixels[np.uint64(4 * j + 2)] = _towards(own[j], nexts[j], 0.125)
            pixels[np.uint64(4 * j + 3)] = _towards(own[j], nexts[j], 0.375)


@kernel
def interpolate(blocks: Array, count: int, top: int, first: int, line: Array, out: Array) -> None:
    for row in range(len(out)):
        interpolate_row(blocks, count, top + row, first, line, out[row])


@stage
def _mirror_line(
    planes: Array, inside: Array, gaps: Array, at: int, step: int, length: int
) -> None:
    run, gap = 0, MIRRORED
    for _ in range(length):
        if inside[at]:
            run, gap = 1 if gap else run + 1, 0
        elif (gap := gap + 1) < gaps[at]:
            gaps[at] = gap
            for band in range(len(planes)):
                planes[band, at] = planes[band, at - step * (gap + min(gap, run) - 1)]
        at += step


@kernel
def mirror_outwards(planes: Array, inside: Array, width: int, gaps: Array) -> None:
    """Mirror flat planes at the mask's nearest edge in each outside pixel's row or column."""
    height = len(inside) // width
    gaps[:] = MIRRORED + 1
    for start in range(0, len(inside), width):
        _mirror_line(planes, inside, gaps, start, 1, width)
        _mirror_line(planes, inside, gaps, start + width - 1, -1, width)
    for start in range(width):
        _mirror_line(planes, inside, gaps, start, width, height)
        _mirror_line(planes, inside, gaps, start + len(inside) - width, -width, height)
