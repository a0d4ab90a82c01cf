"""IBSI's 25 features of a symmetric co-occurrence matrix.

They all follow from twenty sums over its pairs, which sliding windows keep up as well. These lie
in an array of (matrices, blocks, sums, parts of a block), so that a vector holds one sum of a
block of parts.
"""

import enum
import math
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.simd.operations import convert, lane, load, maximum, splat, sqrt, store, where
from fastlbp._runtime.simd.powers import exp2

# The eight ``difference_weights`` of each pair, summed.
PAIRS, DIFFERENCES, SQUARED_DIFFERENCES, INVERSES = range(4)
WEIGHTS = 8
# A whole number, and four powers of the sums of a pair's levels less that. It lies near their mean,
# unless those sums are exact without.
CENTER = WEIGHTS
# Bits are an entropy times the number of entries: of the matrix, or of one of its marginals.
JOINT_BITS, JOINT_SQUARES, JOINT_MAXIMUM = 13, 14, 15
LEVEL_BITS, SUM_BITS, DIFFERENCE_BITS, DIFFERENCE_SQUARES = 16, 17, 18, 19
SUMS = 20
PARTS_AT_ONCE = 8  # the floats of a vector


class Feature(enum.IntEnum):
    """The features, in IBSI's order."""

    JOINT_MAXIMUM = 0
    JOINT_AVERAGE = 1
    JOINT_VARIANCE = 2
    JOINT_ENTROPY = 3
    DIFFERENCE_AVERAGE = 4
    DIFFERENCE_VARIANCE = 5
    DIFFERENCE_ENTROPY = 6
    SUM_AVERAGE = 7
    SUM_VARIANCE = 8
    SUM_ENTROPY = 9
    ANGULAR_SECOND_MOMENT = 10
    CONTRAST = 11
    DISSIMILARITY = 12
    INVERSE_DIFFERENCE = 13
    NORMALIZED_INVERSE_DIFFERENCE = 14
    INVERSE_DIFFERENCE_MOMENT = 15
    NORMALIZED_INVERSE_DIFFERENCE_MOMENT = 16
    INVERSE_VARIANCE = 17
    CORRELATION = 18
    AUTOCORRELATION = 19
    CLUSTER_TENDENCY = 20
    CLUSTER_SHADE = 21
    CLUSTER_PROMINENCE = 22
    INFORMATION_CORRELATION_1 = 23
    INFORMATION_CORRELATION_2 = 24
    DIFFERENCE_ENERGY = 25  # Not IBSI's: mahotas' difference variance is made of it.


_ROUNDING_BITS = 1e-13  # Less mutual information than this is rounding, which a root would swell.
_LN_2 = math.log(2)
_N_LOG_N = np.array([n * math.log2(n or 1) for n in range(2048)])


def difference_weights(levels: int) -> Array:
    """Return a row of ``WEIGHTS`` for each difference d between two levels.

    They are 1, d and d squared, then the weights of the five inverse features in IBSI's order.
    """
    d = np.arange(levels, dtype=np.float64)
    inverses = 1 / (1 + np.array([d, d / levels, d**2, (d / levels) ** 2]))
    return np.column_stack([d**0, d, d**2, *inverses, (d > 0) / np.maximum(d, 1) ** 2])


@inline
def n_log_n(n: int) -> float:
    return _N_LOG_N[np.uint64(n)] if n < _N_LOG_N.size else n * math.log2(n)


@inline
def centered(n: Any, c: Any, s1: Any, s2: Any, s3: Any, s4: Any) -> Any:
    """Take c off each of n values, given the sums of their first powers: the binomial theorem."""
    return (
        s1 - c * n,
        s2 - c * (2 * s1 - c * n),
        s3 - c * (3 * s2 - c * (3 * s1 - c * n)),
        s4 - c * (4 * s3 - c * (6 * s2 - c * (4 * s1 - c * n))),
    )


@kernel
def sum_cells(
    cells: Any, wanted: Any, weights: Array, counts: Array, first_matrix: int, out: Array
) -> None:
    """Fill the sums of the matrices that ``cells`` lists, part by part.

    ``counts`` is zeros, (3, 2 * levels + 1), and is left so. Its rows are the marginals: the
    histograms of levels, of their sums and of their differences.
    """
    levels, pairs, ends, totals = cells
    needs_joint, needs_levels, needs_sums = wanted
    start = np.uint64(0)
    for listed in range(len(ends)):
        n, stop = totals[listed], np.uint64(ends[listed])
        p, m = divmod(np.uint64(first_matrix + listed), np.uint64(len(out)))
        block, i = p // np.uint64(PARTS_AT_ONCE), p % np.uint64(PARTS_AT_ONCE)
        least, greatest, widest, level_total = len(weights), 0, 0, 0
        for j in range(start, stop):
            both: Any = np.int64(levels[j])
            low, high, count = both & 0xFFFF, both >> 16, pairs[j]  # 16 bits a level
            least, greatest, widest = min(least, low), max(greatest, high), max(widest, high - low)
            counts[2, np.uint64(high - low)] += count
            if needs_sums:
                level_total += (low + high) * count
                counts[1, low + high] += count
            if needs_levels:
                counts[0, low] += count
                counts[0, high] += count

        # The terms are summed in fixed point, scaled to fill 61 bits. Whole numbers add up alike
        # in any order, so each route gives the very same entropy.
        whole = n_log_n(2 * n)
        scale, bits, squares, most = 2.0**61 / (whole + 1), 0, 0.0, 0
        for j in range(start, stop if needs_joint else start):
            # A cell is two entries of the matrix, or a double one on its diagonal.
            is_diagonal: Any = np.int64(np.uint16(levels[j]) == np.uint16(levels[j] >> 16))
            entry = pairs[j] << is_diagonal
            bits += np.int64(n_log_n(entry) * scale) << 1 - is_diagonal  # twice, off the diagonal
            squares += float(pairs[j]) * entry
            most = max(most, entry)
        out[m, block, JOINT_BITS, i] = (np.int64(whole * scale) - bits) / scale
        out[m, block, JOINT_SQUARES, i], out[m, block, JOINT_MAXIMUM, i] = 2 * squares, most

        entropy = whole
        for level in range(np.uint64(least), np.uint64(greatest + 1 if needs_levels else 0)):
            entropy -= n_log_n(counts[0, level])
            counts[0, level] = 0
        out[m, block, LEVEL_BITS, i] = entropy

        center, whole = np.floor(level_total / max(n, 1) + 0.5), n_log_n(n)
        entropy, gap, first, second, third, fourth = whole, 2 * least - center, 0.0, 0.0, 0.0, 0.0
        for s in range(np.uint64(2 * least), np.uint64(2 * greatest + 1 if needs_sums else 0)):
            count, counts[1, s] = counts[1, s], 0
            entropy -= n_log_n(count)
            first += count * gap
            second += count * gap * gap
            third += count * gap * gap * gap
            fourth += count * gap * gap * gap * gap
            gap += 1
        out[m, block, SUM_BITS, i], out[m, block, CENTER, i] = entropy, center
        out[m, block, CENTER + 1, i], out[m, block, CENTER + 2, i] = first, second
        out[m, block, CENTER + 3, i], out[m, block, CENTER + 4, i] = third, fourth

        entropy, squares, weighed = whole, 0.0, splat(0.0, WEIGHTS)
        for d in range(widest + 1):
            count, counts[2, d] = counts[2, d], 0
            entropy -= n_log_n(count)
            squares += float(count) * count
            weighed += load(weights, d * WEIGHTS, WEIGHTS) * count
        for k in range(WEIGHTS):
            out[m, block, PAIRS + k, i] = lane(weighed, k)
        out[m, block, DIFFERENCE_BITS, i], out[m, block, DIFFERENCE_SQUARES, i] = entropy, squares
        start = stop


@kernel
def describe_sums(
    sums: Array, averaged: int, picks: Array, with_information: bool, work: Any, out: Array
) -> None:
    """Fill (parts, groups, picks) with features, each averaged over a group of matrices.

    Matrices without pairs are passed over, and a group without any gives NaN. ``work`` is zeros:
    two arrays of a vector a feature.
    """
    values, totals = work
    for block in range(sums.shape[1]):
        p, measured, group, k = block * PARTS_AT_ONCE, splat(0.0), 0, 0
        for m in range(len(sums)):
            n = load(sums, (m, block, PAIRS, 0))
            share = 1 / n
            dissimilarity = load(sums, (m, block, DIFFERENCES, 0)) / n
            contrast = load(sums, (m, block, SQUARED_DIFFERENCES, 0)) / n
            spread = maximum(contrast - dissimilarity * dissimilarity, 0)
            store(values, (Feature.DIFFERENCE_AVERAGE, 0), dissimilarity)
            store(values, (Feature.DIFFERENCE_VARIANCE, 0), spread)
            store(values, (Feature.DISSIMILARITY, 0), dissimilarity)
            store(values, (Feature.CONTRAST, 0), contrast)

            # Moments of a pair's sum about a whole number, which ``shift`` moves to the true mean.
            first = load(sums, (m, block, CENTER + 1, 0))
            nearest = convert(convert(first / maximum(n, 1) + 0.5, np.int32), np.float64)
            shift, second, third, fourth = centered(
                n,
                nearest,
                first,
                load(sums, (m, block, CENTER + 2, 0)),
                load(sums, (m, block, CENTER + 3, 0)),
                load(sums, (m, block, CENTER + 4, 0)),
            )
            shift, second, third, fourth = (
                shift * share,
                second * share,
                third * share,
                fourth * share,
            )
            mean = (load(sums, (m, block, CENTER, 0)) + nearest + shift) * 0.5
            tendency = second - shift * shift
            shade = third - shift * (3 * second - 2 * shift * shift)
            prominence = fourth - shift * (4 * third - shift * (6 * second - 3 * shift * shift))
            # The variances of a sum and of a difference are twice (variance +- covariance).
            variance, covariance = (tendency + contrast) * 0.25, (tendency - contrast) * 0.25
            store(values, (Feature.JOINT_AVERAGE, 0), mean)
            store(values, (Feature.JOINT_VARIANCE, 0), variance)
            store(values, (Feature.SUM_AVERAGE, 0), 2 * mean)
            store(values, (Feature.SUM_VARIANCE, 0), tendency)
            store(values, (Feature.CORRELATION, 0), where(variance > 0, covariance / variance, 1))
            store(values, (Feature.AUTOCORRELATION, 0), covariance + mean * mean)
            store(values, (Feature.CLUSTER_TENDENCY, 0), tendency)
            store(values, (Feature.CLUSTER_SHADE, 0), shade)
            store(values, (Feature.CLUSTER_PROMINENCE, 0), prominence)

            joint_entropy = load(sums, (m, block, JOINT_BITS, 0)) * share * 0.5
            sum_entropy = load(sums, (m, block, SUM_BITS, 0)) * share
            difference_entropy = load(sums, (m, block, DIFFERENCE_BITS, 0)) * share
            energy = load(sums, (m, block, JOINT_SQUARES, 0)) / (4 * n * n)
            difference_energy = load(sums, (m, block, DIFFERENCE_SQUARES, 0)) * share * share
            store(values, (Feature.JOINT_ENTROPY, 0), joint_entropy)
            store(values, (Feature.SUM_ENTROPY, 0), sum_entropy)
            store(values, (Feature.DIFFERENCE_ENTROPY, 0), difference_entropy)
            store(values, (Feature.ANGULAR_SECOND_MOMENT, 0), energy)
            store(values, (Feature.DIFFERENCE_ENERGY, 0), difference_energy)
            store(
                values,
                (Feature.JOINT_MAXIMUM, 0),
                load(sums, (m, block, JOINT_MAXIMUM, 0)) / (2 * n),
            )

            if with_information:
                level_entropy = load(sums, (m, block, LEVEL_BITS, 0)) * share * 0.5
                # The mutual information. Haralick's HXY1 and HXY2 are both twice a level's entropy.
                information = 2 * level_entropy - joint_entropy
                is_informed = information > _ROUNDING_BITS
                measure_1 = -information / level_entropy
                measure_2 = sqrt(1 - exp2(information * (-2 / _LN_2)))
                store(
                    values, (Feature.INFORMATION_CORRELATION_1, 0), where(is_informed, measure_1, 0)
                )
                store(
                    values, (Feature.INFORMATION_CORRELATION_2, 0), where(is_informed, measure_2, 0)
                )

            measured += where(n > 0, 1.0, 0.0)
            for j in range(len(picks)):
                value = load(values, picks[j] * PARTS_AT_ONCE)
                # The five inverse features are plain means of weights, and lie in their order.
                inverse = picks[j] - Feature.INVERSE_DIFFERENCE.value
                if 0 <= inverse < WEIGHTS - INVERSES:
                    value = load(sums, (m, block, INVERSES + inverse, 0)) / n
                store(totals, (j, 0), load(totals, (j, 0)) + where(n > 0, value, 0))
            k += 1
            if k == averaged:
                for j in range(len(picks)):
                    store(values, (j, 0), load(totals, (j, 0)) / measured)
                    store(totals, (j, 0), splat(0.0))
                    for i in range(np.uint64(min(PARTS_AT_ONCE, len(out) - p))):
                        out[np.uint64(p) + i, np.uint64(group), j] = values[j, i]
                measured, group, k = splat(0.0), group + 1, 0
