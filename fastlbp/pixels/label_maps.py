"""A trained model as a measure, so that the engine gives it tiles, masks and files."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlbp._kernels.pixels.network import pick_likeliest
from fastlbp._runtime.arrays import Array
from fastlbp.parts.measure import Measure
from fastlbp.parts.partitions import PartOptions, Windows
from fastlbp.parts.scene import Box, Scene, Shape, box_shape, box_within, whole_box
from fastlbp.pixels.features import LEAST_SIDE, MASKS_REACH, REACH, Features, Piece, Scaling, shrunk
from fastlbp.pixels.network import Network, reach_of

_TILE = 1024, 2048


class _PixelMap(Measure):
    """Each pixel is a window of side 1 that looks around. It gets a label, or probabilities."""

    name, looks_around, own_parts = "PixelClassifier", (Windows,), PartOptions(window=(1, 1))
    takes_any_bands = may_be_empty = True

    def __init__(self, scaling: Scaling, classes: Array, gives_labels: bool, reach: int) -> None:
        self.scaling, self.classes, self.is_one_value = scaling, classes, gives_labels
        self.length, self.reach = 1 if gives_labels else len(classes), reach + MASKS_REACH
        if gives_labels:
            self.map_dtype, self.empty = classes.dtype, 0

    def columns(self, shape: Shape) -> list[str]:
        return ["class"] if self.is_one_value else [f"class_{each}" for each in self.classes]

    def window_tile(self, windows: Windows) -> tuple[int, int]:
        rows, cols = (shrunk(side, self.scaling.bands, LEAST_SIDE) for side in _TILE)
        return rows * cols, cols

    def fill_windows(self, scene: Scene, windows: Windows, out: Array) -> bool:
        own = windows.frame(whole_box(windows.shape), 0, scene.shape)
        inside = scene.crop(own).inside()
        if inside is None or inside.any():
            piece = Piece(scene, windows.origin, own)
            features = Features(piece, self.scaling.tones, self.reach - MASKS_REACH)
            found = np.empty((*box_shape(features.box), self.length), self.map_dtype)
            for strip, values in self.values(features):
                found[box_within(strip, features.box)] = values[:, : box_shape(strip)[1]]
            out[...] = found[box_within(features.own, features.box)]
        if inside is not None:
            np.copyto(out, self.empty, where=inside[..., None] == 0)
        return True

    def values(self, features: Features) -> Iterator[tuple[Box, Array]]:
        """Yield each strip of the features' box, with its (rows, cols, length)."""
        raise NotImplementedError


class NetworkMap(_PixelMap):
    def __init__(
        self, weights: list[Array], smoothing: int, scaling: Scaling, classes: Array, labels: bool
    ) -> None:
        super().__init__(scaling, classes, labels, reach_of(smoothing))
        self.network, self.smoothing = Network(weights, scaling), smoothing
        if classes.shape != (self.network.classes,):
            raise ValueError("the model is damaged: its weights do not fit its classes")

    def values(self, features: Features) -> Iterator[tuple[Box, Array]]:
        for strip, chances in self.network.probabilities(features, self.smoothing):
            if self.is_one_value:
                labels = np.empty(chances.shape[::2], self.map_dtype)
                pick_likeliest(chances, self.classes, labels)
                yield strip, labels[..., None]
            else:
                yield strip, chances.transpose(0, 2, 1)


class EstimatorMap(_PixelMap):
    """Any classifier, or a clusterer, whose labels count from 0."""

    def __init__(
        self, estimator: Any, clusters: bool, scaling: Scaling, classes: Array, labels: bool
    ) -> None:
        super().__init__(scaling, classes, labels, REACH)
        self.estimator, self.clusters = estimator, clusters

    def values(self, features: Features) -> Iterator[tuple[Box, Array]]:
        for strip, table in features.tables():
            rows = self.scaling.standardized(table).reshape(-1, table.shape[2])
            if self.is_one_value:
                found = self.estimator.predict(rows) + self.clusters
            else:
                found = self.estimator.predict_proba(rows)
            yield strip, found.reshape(*table.shape[:2], self.length)
