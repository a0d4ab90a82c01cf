"""Lloyd's steps: all samples each time for pixels, and otherwise only those that may change."""

import dataclasses

import numpy as np

from fastlbp._kernels.kmeans import assign_doubtful, own_gaps
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.scratch import scratch
from fastlbp.clustering.partition import NO_SUMS, label_samples, sum_clusters, whole_sums
from fastlbp.clustering.samples import (
    for_kernels,
    lanes,
    over_pieces,
    require_finite,
    tile_space,
)

# A running sum that has shrunk this far has lost that much precision, so it is taken afresh.
_SHRUNK = 2.0**-12
# How far rounding may take a mean of equal samples from them, by the bytes of a value.
_MEAN_ERROR = {4: 2e-6, 8: 1e-11}


@dataclasses.dataclass
class PixelSteps:
    """Measuring a pixel is quicker than finding out whether that is needed."""

    samples: Array
    weights: Array

    def sums(self, centers: Array) -> Array:
        sums = whole_sums(self.samples, centers, self.weights)
        if sums[:, -1].all():
            return sums
        return _refilled(self.samples, self.weights, centers, self.outcome(centers)[0], sums)

    def outcome(self, centers: Array) -> tuple[Array, float]:
        return label_samples(self.samples, centers, self.weights)


class MarginSteps:
    """Keeps each sample's label and margin, and each cluster's sum, from one step to the next."""

    def __init__(self, samples: Array, weights: Array) -> None:
        self.samples, self.weights = samples, weights
        self._forget()

    def sums(self, centers: Array) -> Array:
        sums = self._assign(centers, summing=True)
        if self.running.size:
            sums += self.running
        sizes = np.array([np.abs(sums[:, : centers.shape[1]]).max(axis=1), sums[:, -1]])
        self.running, self.peaks = sums, np.maximum(self.peaks, sizes)
        if (sizes < _SHRUNK * self.peaks).any():
            self._forget()
            return self.sums(centers)
        if sums[:, -1].all():
            return sums
        return _refilled(self.samples, self.weights, centers, self.labels, sums.copy())

    def outcome(self, centers: Array) -> tuple[Array, float]:
        if (centers != self.centers).any():
            self._assign(centers, summing=False)
        costs = _gaps(self.samples, centers, self.labels)
        if self.weights.size:
            costs *= self.weights[: costs.size]
        return self.labels, require_finite(float(costs.sum(dtype=np.float64)), self.samples)

    def _forget(self) -> None:
        self.labels = np.full(len(self.samples), -1, np.int32)
        self.margins = np.zeros(len(self.samples), self.samples.dtype)
        self.centers, self.running, self.peaks = NO_SUMS, NO_SUMS, np.zeros(1)

    def _assign(self, centers: Array, *, summing: bool) -> Array:
        """Label the samples, and return what that adds to the clusters' sums."""
        samples, ready = self.samples, for_kernels(centers, only_to_compare=True)
        drifts = _drifts(self.centers if self.centers.size else centers, centers)
        self.centers = centers

        def piece(start: int, stop: int, sums: Array = NO_SUMS) -> float:
            space = *tile_space(samples), scratch("picks", 2 * lanes(samples), np.int64)
            state = self.margins, self.labels, sums
            return assign_doubtful(
                samples, start, stop, ready, self.weights, drifts, *space, *state
            )

        if summing:
            checksums, sums = sum_clusters(piece, samples, len(centers))
        else:
            checksums, sums = over_pieces(piece, samples, len(centers)), NO_SUMS
        require_finite(sum(checksums), samples)
        return sums


def _drifts(before: Array, centers: Array) -> Array:
    """Return each centre's move, plus the longest move of any other."""
    offsets = centers - before
    moves = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    farthest = moves.argmax()
    longest = moves[farthest]
    drifts, moves[farthest] = moves + longest, 0
    drifts[farthest] = longest + moves.max()
    return drifts


def _gaps(samples: Array, centers: Array, labels: Array) -> Array:
    gaps = np.empty(len(samples), samples.dtype)
    over_pieces(lambda *piece: own_gaps(samples, *piece, centers, labels, gaps), samples, 1)
    return gaps


def _refilled(samples: Array, weights: Array, centers: Array, labels: Array, sums: Array) -> Array:
    """Give each empty cluster one of the samples that lie farthest from their centres."""
    gaps, before = _gaps(samples, centers, labels), sums[:, -1].copy()
    if weights.size:
        gaps[weights[: gaps.size] == 0] = 0
    # Moving samples that only rounding parts from their centres would never end.
    error = _MEAN_ERROR[samples.itemsize]
    gaps[gaps <= np.square(centers * error).sum(axis=1)[labels]] = 0
    empty = np.flatnonzero(before == 0)
    far = np.flatnonzero((gaps >= np.partition(gaps, -len(empty))[-len(empty)]) & (gaps > 0))
    for cluster, i in zip(empty, far[np.argsort(-gaps[far], kind="stable")], strict=False):
        sums[cluster, : samples.shape[1]], sums[cluster, -1] = samples[i], 1
        sums[labels[i]] -= sums[cluster] * (weights[i] if weights.size else 1)
    # With fewer distinct samples than clusters, the spare centres join the largest cluster's.
    sums[sums[:, -1] <= error * before] = sums[sums[:, -1].argmax()]
    return sums
