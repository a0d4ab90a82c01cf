"""Passes over many images that decode each one once, for the model and for a glance."""

import contextlib
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import FeatureUnion, Pipeline
from tqdm import tqdm

from fastlbp._runtime.arrays import Array
from fastlbp.batch.mapping import Failure, map_images
from fastlbp.batch.sources import Item
from fastlbp.estimators.descriptor_transformer import DescriptorTransformer
from fastlbp.io.sources import is_path
from fastlbp.recipes.photographs import ImageFeatures, rows_in_a_block
from fastlbp.recipes.pipeline import Steps
from fastlbp.workflow.glances import Glance, glance, glance_at_all
from fastlbp.workflow.models import (
    judge,
    learns_nothing,
    skip_color_check,
    steps_of,
    was_trained_on,
)


class Survey(NamedTuple):
    """What the first steps of a model, which learn nothing, made of the images."""

    rows: Any
    glances: list[Glance]
    done: Steps
    rest: Pipeline


class Verdict(NamedTuple):
    """One image's label and its score for each class; and what was noticed of it on the way."""

    label: Any
    scores: Array
    gradable: bool
    was_trained_on: bool
    glance: Glance


def survey(model: Any, images: Any, progress: bool) -> Survey:
    """Run a copy of the steps that learn nothing, and return it with the others, unfitted."""
    steps = steps_of(clone(model))
    done = list(itertools.takewhile(lambda step: learns_nothing(step[1]), steps[:-1]))
    if done:
        rows, glances = _first_rows(done[0][1], images, progress)
    else:
        rows, glances = images, glance_at_all(images)
    for _, step in done[1:]:
        rows = step.fit_transform(rows)
    skip_color_check(steps)  # An odd image of the set itself is no reason to stop.
    return Survey(rows, glances, done, Pipeline(steps[len(done) :]))


def _first_rows(step: Any, images: Any, progress: bool) -> tuple[Any, list[Glance]]:
    if isinstance(step, ImageFeatures):
        return step.fit_rows(tqdm(images, unit=" images") if progress else images, glance)
    is_union = isinstance(step, FeatureUnion) and not step.transformer_weights
    parts = [part for _, part in step.transformer_list] if is_union else [step]

    def look(image: Array) -> tuple[Array, Glance]:
        blocks = [part.transform([image]) for part in parts]
        if not all(isinstance(block, np.ndarray) for block in blocks):
            raise TypeError("a data frame would lose the names of its columns")
        return np.hstack(blocks)[0], glance(image)

    are_ours = all(isinstance(part, DescriptorTransformer) for part in parts)
    if are_ours and not _reads_volumes(step) and all(map(is_path, images)):
        # On any trouble, the plain way below does as the transformer's options ask.
        with contextlib.suppress(OSError, ValueError, TypeError):
            for part in parts:
                part.fit(images)
            rows, glances = zip(*map_images(look, images, progress=progress), strict=True)
            return np.array(rows), list(glances)
    shown = tqdm(images, unit=" images") if progress and isinstance(images, Sequence) else images
    return step.fit_transform(shown), glance_at_all(images)


def judge_each(
    model: Any, images: Any, progress: bool, *, closely: bool = False
) -> Generator[Verdict | Failure]:
    """Yield a verdict or a failure for each image or path, in constant memory.

    Only ``closely`` does it glance at them, and ask the model whether it was trained on them.
    """
    steps = steps_of(model)
    has_front = len(steps) > 1 and learns_nothing(steps[0][1])
    describe: Callable[[Array], Array] = _describer(steps[0][1]) if has_front else np.asarray
    rest = Pipeline(steps[has_front:])

    def look(image: Array) -> tuple[Array, Glance]:
        return describe(image), glance(image) if closely else Glance()

    def decide(looks: list[tuple[Array, Glance]]) -> Iterator[Verdict]:
        rows = np.array([row for row, _ in looks])
        known = was_trained_on(steps, rows).tolist() if closely else itertools.repeat(False)
        return map(Verdict, *judge(rest, rows), known, (each for _, each in looks))

    names = (Item(at, image, None).name for at, image in enumerate(images))
    if _reads_volumes(steps[0][1]):
        outcomes = _map_files(look, tqdm(images, unit=" volumes") if progress else images)
    else:
        outcomes = map_images(look, images, on_error="yield", progress=progress)
    named = zip(names, outcomes, strict=True)
    for name, first in named:
        if isinstance(first, Failure):
            yield first
            continue
        block = [(name, first), *itertools.islice(named, rows_in_a_block(first[0]) - 1)]
        yield from _judge_block(decide, block)


def _describer(step: Any) -> Callable[[Array], Array]:
    return step.row if isinstance(step, ImageFeatures) else lambda image: step.transform([image])[0]


def _reads_volumes(step: Any) -> bool:
    parts = step, *step.get_params().values()
    return any(isinstance(each, DescriptorTransformer) and each.reads_volumes for each in parts)


def _map_files(look: Callable[[Any], Any], paths: Iterable[str]) -> Iterator[Any]:
    """Like ``map_images``, for a model that must open the files itself."""
    for path in paths:
        try:
            yield look(path)
        except (OSError, ValueError, TypeError) as error:
            yield Failure.of(path, error)


def _judge_block(
    decide: Callable[[list[Any]], Iterator[Verdict]], block: list[tuple[str, Any]]
) -> list[Verdict | Failure]:
    good = [each for _, each in block if not isinstance(each, Failure)]
    try:
        verdicts = decide(good) if good else iter(())
    except ValueError as error:  # Halve the block until the refused image stands alone.
        if len(block) == 1:
            return [Failure.of(block[0][0], error)]
        halves = block[: len(block) // 2], block[len(block) // 2 :]
        return [each for half in halves for each in _judge_block(decide, half)]
    except (LookupError, AttributeError, ArithmeticError) as error:
        raise ValueError(
            f"the model is damaged: its parts do not fit together ({error})"
        ) from error
    return [each if isinstance(each, Failure) else next(verdicts) for _, each in block]
