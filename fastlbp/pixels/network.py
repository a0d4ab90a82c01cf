"""The default classifier: a small network, whose probabilities are smoothed for textures."""

import itertools
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from fastlbp._kernels.pixels import network as kernels
from fastlbp._kernels.pixels.maps import BLOCK
from fastlbp._runtime.arrays import Array
from fastlbp.features.filters.filter_bank import FilterBank
from fastlbp.parts.scene import Box, box_shape, whole_box, widened
from fastlbp.pixels.features import (
    COARSE,
    FINE,
    REACH,
    TEXTURES,
    Features,
    Piece,
    Scaling,
    add_blocks,
    filter_into,
    room,
)
from fastlbp.pixels.strokes import DRAWS, Strokes

_UNITS, _PENALTY, _BATCH = 32, 0.7, 256
_RATES_AND_PASSES = (0.006, 7), (0.0006, 2)  # At one rate, thin lines' accuracy swings by seed.
_SMOOTHINGS = 8, 14  # in pixels
# Smoothing rounds edges off. So it needs a mean recall that the fine maps alone fall this far
# short of, and may cost no class more than that of its strokes.
_LEAST_NEED, _MOST_LOSS = 0.25, 0.1


def reach_of(smoothing: float) -> int:
    return REACH + (BLOCK * (int(smoothing) + 1) if smoothing else 0)


def learn_network(
    strokes: Strokes, rows: Array, truth: Array, scaling: Scaling
) -> tuple[list[Array], int]:
    """Return the weights and biases of both layers, and the smoothing, given standardised rows."""
    picks, fine = strokes.balanced(truth, DRAWS), FINE * scaling.bands
    net = MLPClassifier(
        [_UNITS], alpha=_PENALTY, batch_size=_BATCH, warm_start=True, random_state=0
    )
    with threadpool_limits(1), warnings.catch_warnings():  # BLAS's threads only get in the way.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("error", "Training interrupted")  # It would swallow Ctrl-C.
        for rate, passes in _RATES_AND_PASSES:
            try:
                net.set_params(learning_rate_init=rate, max_iter=passes)
                net.fit(rows[picks], truth[picks])
            except UserWarning:
                raise KeyboardInterrupt from None
        local = RidgeClassifier(class_weight="balanced").fit(rows[:, :fine], truth)
        recalls = recall_score(truth, net.predict(rows), average=None)
        need = np.mean(recalls - recall_score(truth, local.predict(rows[:, :fine]), average=None))
    (first, last), (inner, outer) = net.coefs_, net.intercepts_
    if len(outer) == 1:  # Of two classes, the first has a logit of 0.
        last, outer = np.pad(last, ((0, 0), (1, 0))), np.pad(outer, (1, 0))
    weights = [first, inner, last, outer]
    if need <= _LEAST_NEED:
        return weights, 0
    return weights, Network(weights, scaling).widest_smoothing(strokes, scaling.tones, recalls)


class Network:
    """Weights as the kernels take them, for features that are not standardised."""

    def __init__(self, weights: list[Array], scaling: Scaling) -> None:
        (first, inner, last, outer), (_, mean, scale), bands = weights, scaling, scaling.bands
        inputs, self.classes = (FINE + COARSE) * bands + TEXTURES, len(outer)
        shapes = [(inputs, _UNITS), (_UNITS,), (_UNITS, self.classes), (self.classes,)]
        if [each.shape for each in weights] != shapes or not self.classes:
            raise ValueError("the model is damaged: its weights do not fit its features")
        first, spare = first / scale[:, None], (0, -self.classes % kernels.UNITS_AT_ONCE)
        self.coarse = _single(first[FINE * bands :]), _single(inner - (mean * first.T).sum(axis=1))
        self.layers = kernels.Layers(
            _single(first[: FINE * bands]),
            _single(np.pad(last, ((0, 0), spare)) / np.log(2)),
            _single(np.pad(outer, spare) / np.log(2)),
        )

    def probabilities(self, features: Features, smoothing: float) -> Iterator[tuple[Box, Array]]:
        """Yield each strip of the features' box, with its (rows, classes, cols)."""
        if not smoothing:
            return self._scores(features, features.box)
        blocks = _smoothed(self._of_blocks(features, smoothing), features, smoothing)
        return (
            (strip, features.interpolated(blocks, strip)) for strip in features.strips(features.box)
        )

    def widest_smoothing(self, strokes: Strokes, tones: Array, recalls: Array) -> int:
        """Return the widest that keeps nearly these recalls of the strokes, or else 0."""
        reach = reach_of(_SMOOTHINGS[-1])

        def classes_at(piece: Piece, places: Array) -> Array:
            features = Features(piece, tones, reach)
            blocks = self._of_blocks(features, _SMOOTHINGS[-1])
            ys, xs = (places + [span.start for span in features.own]).T // BLOCK
            each = (_smoothed(blocks, features, smoothing)[ys, :, xs] for smoothing in _SMOOTHINGS)
            return np.stack([strokes.classes[chances.argmax(axis=1)] for chances in each])

        found, truth = strokes.each(classes_at, reach)
        losses = [max(recalls - recall_score(truth, f, average=None)) for f in np.hstack(found)]
        return max(itertools.compress(_SMOOTHINGS, np.less(losses, _MOST_LOSS)), default=0)

    def _scores(self, features: Features, box: Box) -> Iterator[tuple[Box, Array]]:
        kernels.project(features.coarse(), *self.coarse, units := features.new_blocks(_UNITS))
        for strip in features.strips(box):
            rows, cols = box_shape(strip)
            line, hidden = room("line", 1, 1, cols)[0, 0], room("hidden", 1, _UNITS, cols)[0]
            work = kernels.Rows(line, hidden, room("logits", 1, len(self.layers.bias), cols)[0])
            out, place = room("chances", rows, self.classes, cols), features.place_of(strip)
            kernels.score(features.fine(strip), units, place, self.layers, work, out)
            yield strip, out

    def _of_blocks(self, features: Features, smoothing: float) -> Array:
        blocks = features.new_blocks(self.classes)
        near = widened(features.box, reach_of(smoothing) - REACH, features.shape)
        for strip, chances in self._scores(features, near):
            add_blocks(chances, strip, blocks)
        return blocks


def _smoothed(blocks: Array, features: Features, smoothing: float) -> Array:
    bank, out = FilterBank("smooth", smoothing / BLOCK, single=True), np.zeros_like(blocks)
    for k in range(blocks.shape[1]):
        filter_into(bank, blocks[:, k, : features.grid[1]], whole_box(features.grid), out, k)
    return out


def _single(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)
