"""Figures with their 95% intervals.

The intervals count patients, not images, so a second eye or a repeated test narrows none.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from fastlbp._runtime.arrays import Array

_Z = 1.959964


class Estimate(NamedTuple):
    """A figure and its interval; all NaN where the images cannot give it."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    influence: Array = np.zeros(0)  # how far each patient, by their number, moves the figure


def share_of(hits: Array, groups: Array) -> Estimate:
    """Return a proportion, with Wilson's interval."""
    if not len(hits):
        return Estimate()
    value, patients = float(hits.mean()), _effective_count(groups)
    low, high = _score_interval(value, lambda share: share * (1 - share) / patients)
    return Estimate(value, low, high, np.bincount(groups, (hits - value) / len(hits)))


def auc_of(is_positive: Array, scores: Array, groups: Array) -> Estimate:
    """Return the area under the ROC curve, with Newcombe's (2006) score interval."""
    ill, well = scores[is_positive], scores[~is_positive]
    if not (len(ill) and len(well)):
        return Estimate()
    placements = np.empty(len(scores))  # DeLong's: each image's share of rightly ranked pairs
    placements[is_positive] = _share_below(ill, well)
    placements[~is_positive] = 1 - _share_below(well, ill)
    value = float(placements[is_positive].mean())
    m, n = _effective_count(groups[is_positive]), _effective_count(groups[~is_positive])

    def variance(area: float) -> float:
        spread = (1 - area) / (2 - area) + area / (1 + area)
        return area * (1 - area) * (1 + ((m + n) / 2 - 1) * spread) / (m * n)

    pulls = (placements - value) / np.where(is_positive, len(ill), len(well))
    return Estimate(value, *_score_interval(value, variance), np.bincount(groups, pulls))


def kappa_of(truth: Array, given: Array, groups: Array) -> Estimate:
    """Return Cohen's kappa of grades, in which a mistake weighs as its square.

    The interval is the jackknife's over the patients, on Fisher's scale.
    """
    if not len(truth) or (np.ptp(truth) == 0 and (truth == given).all()):
        return Estimate()
    patient = np.unique(groups, return_inverse=True)[1]
    terms = np.ones(len(truth)), truth, given, truth**2 + given**2, (truth - given) ** 2
    own = np.array([np.bincount(patient, term) for term in terms])

    def kappa(sums: Array) -> Array:
        count, truths, givens, squares, costs = sums
        by_chance = count * squares - 2 * truths * givens
        return np.asarray(1 - count * costs / np.maximum(by_chance, 1e-300))

    def fisher(value: Array | float) -> Array:
        return np.asarray(np.arctanh(np.clip(value, -0.999, 0.999)))

    value, patients = float(kappa(own.sum(axis=1))), _effective_count(groups)
    if patients < 2:
        return Estimate(value, -1, 1)
    without_each = fisher(kappa(own.sum(axis=1, keepdims=True) - own))
    arm = special.stdtrit(patients - 1, 0.975) * without_each.std() * (len(without_each) - 1) ** 0.5
    low, high = np.tanh(fisher(value) + np.array([-arm, arm])).tolist()
    # Even perfect agreement shows no more than Wilson's bound on a share without a mistake.
    return Estimate(value, min(low, value, patients / (patients + _Z**2)), max(high, value))


def mean_of(estimates: Sequence[Estimate], least_correlation: float = 0) -> Estimate:
    """Average the estimates that exist. Their intervals' arms add as their errors correlate."""
    known = [each for each in estimates if not math.isnan(each.value)]
    if len(known) < 2:
        return known[0] if known else Estimate()
    values, lows, highs = np.array([each[:3] for each in known]).T
    pulls = np.zeros((len(known), max(len(each.influence) for each in known)))
    for row, each in zip(pulls, known, strict=True):
        row[: len(each.influence)] = each.influence
    units = pulls / np.maximum(np.linalg.norm(pulls, axis=1, keepdims=True), 1e-12)
    correlations = np.maximum(np.einsum("ap,bp->ab", units, units), least_correlation)
    np.fill_diagonal(correlations, 1)
    below, above = (
        math.sqrt(arms @ correlations @ arms) / len(known)
        for arms in (values - lows, highs - values)
    )
    value = float(values.mean())
    return Estimate(value, value - below, value + above, pulls.mean(axis=0))


def _effective_count(groups: Array) -> float:
    """Return Kish's number of patients: fewer than there are, if some have most of the images."""
    return float(len(groups) ** 2 / np.square(np.bincount(groups)).sum())


def _share_below(scores: Array, others: Array) -> Array:
    ranked = np.sort(others)
    below = np.searchsorted(ranked, scores, "left") + np.searchsorted(ranked, scores, "right")
    return below / (2 * len(others))


def _score_interval(value: float, variance: Callable[[float], float]) -> tuple[float, float]:
    """Find the true values from which ``value`` is at most 1.96 of their deviations away."""

    def end(outside: float) -> float:
        inside = value
        for _ in range(20):
            middle = (inside + outside) / 2
            if (middle - value) ** 2 <= _Z**2 * variance(middle):
                inside = middle
            else:
                outside = middle
        return inside

    return end(0), end(1)
