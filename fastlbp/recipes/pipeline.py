"""A recipe's pipeline: it predicts in constant memory, and may abstain."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fastlbp._runtime.arrays import Array
from fastlbp.batch.mapping import Failure
from fastlbp.batch.sources import as_batch, count_of
from fastlbp.recipes.colors import ColorCheck
from fastlbp.recipes.familiarity import Familiarity
from fastlbp.recipes.labels import as_column, classes_of
from fastlbp.recipes.photographs import ImageFeatures
from fastlbp.recipes.prediction import Batch, batches, is_recipe, prepare, steps_of
from fastlbp.recipes.scaling import scaling_in_place


def _last_step_has(method: str) -> Any:
    return available_if(lambda pipeline: hasattr(pipeline.steps[-1][1], method))


class ImagePipeline(Pipeline):
    """A ``Pipeline`` that predicts any number of images in constant memory, and may abstain."""

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit on images or paths. The labels are checked before any image is read."""
        if is_recipe(self) and y is not None:
            classes_of(y := as_column("labels", y, count_of(as_batch(X))))
        # With a cache, clones are fitted, and they would keep the setting.
        with scaling_in_place(steps_of(self) if is_recipe(self) and self.memory is None else []):
            super().fit(X, y, **params)
        return self

    @_last_step_has("predict")
    def predict(self, X: Any) -> Array:
        """Return the label of each image or path, or "ungradable" (for numeric classes, -1)."""
        return self._ask(Batch.labels, X)

    @_last_step_has("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Return each image's probability of each class; equal shares if it is ungradable."""
        return self._ask(Batch.scores, X)

    @_last_step_has("decision_function")
    def decision_function(self, X: Any) -> Array:
        """Return each image's margin for the second of two classes, or its score for each."""
        return self._ask(Batch.margins, X)

    @_last_step_has("predict")
    def reasons(self, X: Any) -> Array:
        """Return why each image or path is ungradable.

        That is "hazy", "too dark", "too bright", "too small" or "unfamiliar"; or "" if it is not.
        """
        return self._ask(lambda batch: batch.reasons, X)

    @_last_step_has("predict")
    def gradable(self, X: Any) -> Array:
        """Return whether ``predict`` gives each image or path a class."""
        return np.asarray(self.reasons(X) == "")

    @_last_step_has("predict")
    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. An ungradable image counts as wrong."""
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))

    def _ask(self, question: Callable[[Batch], Array], X: Any) -> Array:
        check_is_fitted(self)
        if not is_recipe(self):  # It is a recipe's later steps.
            return question(prepare(steps_of(self), X))
        answers = []
        for notes, batch in batches(self, X):
            if batch is None or any(notes):
                raise next(each for each in notes if isinstance(each, Failure)).error
            answers.append(question(batch))
        if not answers:
            raise ValueError("there are no images")
        return np.concatenate(answers)


def image_pipeline(
    features: ImageFeatures,
    *steps: tuple[str, Any],
    familiarity: Familiarity | None = None,
    uses_color: bool = False,
) -> ImagePipeline:
    """Return a recipe: the features, the checks, and then the given steps."""
    checks: list[tuple[str, Any]] = [("colors", ColorCheck(uses_color=uses_color))]
    if familiarity is not None:
        checks.insert(0, ("familiarity", familiarity))
    return ImagePipeline([("features", features), *checks, *steps])
