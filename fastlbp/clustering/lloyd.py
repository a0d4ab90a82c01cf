"""Lloyd's steps, with the work that cannot change their result left out."""

import numpy as np

from fastlbp._kernels.kmeans import assign, assign_doubtful, own_gaps
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.scratch import scratch
from fastlbp.clustering.partition import NO_SUMS, label_samples, sum_clusters
from fastlbp.clustering.samples import (
    for_kernels,
    lanes,
    over_pieces,
    require_finite,
    sample_work,
    tile_space,
    whole_tiles,
)

# With less work for each sample, measuring all of them is quicker than picking out the doubtful.
_WORTH_MARGINS = 600
# A running sum that has shrunk this far has lost that much precision, so it is taken afresh.
_SHRUNK = 2.0**-12
_MEAN_ERROR = 1e-11


class LloydSteps:
    """Keeps each sample's label and margin, and each cluster's sum, from one step to the next."""

    def __init__(self, samples: Array, weights: Array, count: int) -> None:
        self.samples, self.weights, self.count = samples, weights, count
        self.has_margins = sample_work(samples, count) >= _WORTH_MARGINS
        self._forget()

    def sums(self, centers: Array) -> Array:
        running = self._assign(centers, summing=True)
        if self.running is None:
            self.peaks = self._sizes(running)
        else:
            running += self.running
            sizes = self._sizes(running)
            if (sizes < _SHRUNK * self.peaks).any():
                self._forget()
                return self.sums(centers)
            np.maximum(self.peaks, sizes, out=self.peaks)
        self.running = running
        return running if running[:, -1].all() else self._relocated(centers, running.copy())

    def outcome(self, centers: Array) -> tuple[Array, float]:
        if not self.has_margins:
            return label_samples(self.samples, centers, self.weights)
        self._assign(centers, summing=False)
        n, gaps = len(self.samples), self._gaps(centers)
        costs = gaps * self.weights[:n] if self.weights.size else gaps
        return self.labels[:n], require_finite(float(costs.sum(dtype=np.float64)), self.samples)

    def _forget(self) -> None:
        self.labels = np.full(whole_tiles(self.samples), -1, np.int32)
        self.margins = np.zeros(len(self.samples) * self.has_margins, self.samples.dtype)
        self.running: Array | None = None
        self.centers: Array | None = None

    def _assign(self, centers: Array, *, summing: bool) -> Array:
        """Label the samples, and return what that adds to the clusters' sums."""
        samples, ready = self.samples, for_kernels(centers, only_to_compare=True)
        drifts = self._drifts(centers) if self.has_margins else None

        def piece(start: int, stop: int, sums: Array = NO_SUMS) -> float:
            task, space = (samples, start, stop, ready, self.weights), tile_space(samples)
            if drifts is None:
                return assign(*task, *space, self.labels, sums)
            picks = scratch("picks", 2 * lanes(samples), np.int64)
            return assign_doubtful(*task, drifts, *space, picks, self.margins, self.labels, sums)

        if summing:
            checksums, sums = sum_clusters(piece, samples, self.count)
        else:
            checksums, sums = over_pieces(piece, samples, self.count), NO_SUMS
        require_finite(sum(checksums), samples)
        return sums

    def _drifts(self, centers: Array) -> Array:
        """Return each centre's move since the last step, plus the longest move of any other."""
        offsets = centers - (centers if self.centers is None else self.centers)
        self.centers, moves = centers, np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        farthest = moves.argmax()
        longest = moves[farthest]
        drifts, moves[farthest] = moves + longest, 0
        drifts[farthest] = longest + moves.max()
        return drifts

    def _gaps(self, centers: Array) -> Array:
        samples, gaps = self.samples, np.empty(len(self.samples), self.samples.dtype)
        over_pieces(
            lambda *piece: own_gaps(samples, *piece, centers, self.labels, gaps), samples, 1
        )
        return gaps

    def _relocated(self, centers: Array, sums: Array) -> Array:
        """Give each empty cluster one of the samples that lie farthest from their centres."""
        (n, features), weights, gaps = self.samples.shape, self.weights, self._gaps(centers)
        if weights.size:
            gaps[weights[:n] == 0] = 0
        # A mean of equal samples can miss them by rounding; moving those would never end.
        blurs = np.square(centers * _MEAN_ERROR).sum(axis=1)
        gaps[gaps <= blurs[self.labels[:n]]] = 0
        empty = np.flatnonzero(sums[:, -1] == 0)
        far = np.flatnonzero((gaps >= np.partition(gaps, -len(empty))[-len(empty)]) & (gaps > 0))
        for cluster, i in zip(empty, far[np.argsort(-gaps[far], kind="stable")], strict=False):
            sums[cluster, :features], sums[cluster, -1] = self.samples[i], 1
            sums[self.labels[i]] -= sums[cluster] * (weights[i] if weights.size else 1)
        # With fewer distinct samples than clusters, the spare centres join the largest cluster's.
        sums[sums[:, -1] <= 1e-9 * self.peaks[1]] = sums[sums[:, -1].argmax()]
        return sums

    def _sizes(self, sums: Array) -> Array:
        """Return each cluster's largest sum of a feature, and its weight."""
        return np.array([np.abs(sums[:, : self.samples.shape[1]]).max(axis=1), sums[:, -1]])
