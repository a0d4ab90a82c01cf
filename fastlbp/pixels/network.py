"""The default classifier: a small network, whose probabilities are smoothed for textures."""

import itertools
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score, recall_score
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
    TONE,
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
_NEARLY_ALL, _AS_GOOD = 0.95, 0.005  # a mean recall, and a loss of mean Dice
_TONE_EMPHASIS, _OTHER_EMPHASIS = 6, 0.3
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
    even = np.full(len(strokes.classes), 1 / len(strokes.classes))
    with threadpool_limits(1):  # On such small products, BLAS's threads only get in the way.
        weights, found = _train(rows, truth, picks, np.ones(rows.shape[1]))
        local = LinearDiscriminantAnalysis("lsqr", 1e-3, even).fit(rows[picks, :fine], truth[picks])
        alone = recall_score(truth, local.predict(rows[:, :fine]), average="macro")
        if alone > _NEARLY_ALL and not strokes.cross_edges:
            # Strokes that avoid edges suit any feature. The tone is the one that holds up to them.
            emphasis = np.full(rows.shape[1], _OTHER_EMPHASIS)
            emphasis[TONE:fine:FINE] = _TONE_EMPHASIS
            by_tone, by_it = _train(rows, truth, picks, emphasis)
            dice, its_dice = (f1_score(truth, each, average="macro") for each in (found, by_it))
            weights = by_tone if its_dice > dice - _AS_GOOD else weights
    recalls = recall_score(truth, found, average=None)
    if recalls.mean() - alone <= _LEAST_NEED:
        return weights, 0
    return weights, Network(weights, scaling).widest_smoothing(strokes, scaling.tones, recalls)


def _train(rows: Array, truth: Array, picks: Array, emphasis: Array) -> tuple[list[Array], Array]:
    """Return the weights, and the class that they give each row."""
    net = MLPClassifier(
        [_UNITS], alpha=_PENALTY, batch_size=_BATCH, warm_start=True, random_state=0
    )
    picked = rows[picks]
    picked *= emphasis
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("error", "Training interrupted")  # It would swallow Ctrl-C.
        for rate, passes in _RATES_AND_PASSES:
            try:
                net.set_params(learning_rate_init=rate, max_iter=passes).fit(picked, truth[picks])
            except UserWarning:
                raise KeyboardInterrupt from None
    (first, last), (inner, outer) = net.coefs_, net.intercepts_
    first *= emphasis[:, None]
    if len(outer) == 1:  # Of two classes, the first has a logit of 0.
        last, outer = np.pad(last, ((0, 0), (1, 0))), np.pad(outer, (1, 0))
    return [first, inner, last, outer], net.predict(rows)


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
