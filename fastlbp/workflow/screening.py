"""What a screening study reports beside accuracy: patients, thresholds, calibration, grades."""

import dataclasses
import re
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.workflow.figures import UNGRADABLE, Outcomes, Side


def against_the_rest(outcomes: Outcomes, side: Side, threshold: float | None = None) -> Outcomes:
    """Make some classes 1 and all others 0. With a threshold, that decides, and not the model."""
    score = outcomes.score_of(side)
    is_flagged = np.isin(outcomes.predicted, side) if threshold is None else score >= threshold
    return dataclasses.replace(
        outcomes,
        truth=np.isin(outcomes.truth, side).astype(np.intp),
        predicted=np.where(outcomes.predicted == UNGRADABLE, UNGRADABLE, is_flagged),
        scores=np.column_stack([-score, score]),
        grades=None,
    )


def referring_ungradable(outcomes: Outcomes, side: Side) -> Outcomes:
    """Do as ``against_the_rest``, but flag the ungradable images, and rank them highest."""
    two = against_the_rest(outcomes, side)
    is_declined = two.predicted == UNGRADABLE
    scores = np.where(is_declined[:, None], [-np.inf, np.inf], two.scores)
    return dataclasses.replace(
        two, predicted=np.where(is_declined, 1, two.predicted), scores=scores
    )


def by_worst_image(outcomes: Outcomes, patients: Array, side: Side) -> Outcomes:
    """Return a row for each patient, who is positive, and flagged, if any of their images is.

    One who is not flagged, but has an ungradable image, is ungradable.
    """
    two = against_the_rest(outcomes, side)
    _, first, patient = np.unique(patients, return_index=True, return_inverse=True)

    def most(values: Array) -> Array:
        greatest = values[first]
        np.maximum.at(greatest, patient, values)
        return greatest

    unflagged = np.where(most(two.predicted == UNGRADABLE), UNGRADABLE, 0)
    flags, score = np.where(most(two.predicted == 1), 1, unflagged), most(two.scores[:, 1])
    scores = np.column_stack([-score, score])
    return two.where(first, truth=most(two.truth), predicted=flags, scores=scores)


def by_vote(outcomes: Outcomes, patients: Array) -> Outcomes:
    """Return a row for each patient and true class, with the label that most of its images got.

    Its scores, which break ties, are the means over the gradable images.
    """
    truth, predicted, scores = outcomes.truth, outcomes.predicted, outcomes.scores
    cases = np.unique(patients, return_inverse=True)[1] * scores.shape[1] + truth
    _, first, case = np.unique(cases, return_index=True, return_inverse=True)
    is_graded = predicted != UNGRADABLE
    sums, counts = np.zeros((len(first), scores.shape[1])), np.bincount(case, is_graded)[:, None]
    np.add.at(sums, case[is_graded], scores[is_graded])
    means = np.divide(sums, counts, out=scores[first].astype(float), where=counts > 0)
    votes = np.zeros_like(sums)
    np.add.at(votes, (case[is_graded], predicted[is_graded]), 1)
    labels = np.where(counts[:, 0], np.lexsort((means, votes))[:, -1], UNGRADABLE)
    return outcomes.where(first, predicted=labels, scores=means)


def highest_wins(outcomes: Outcomes) -> bool:
    """Whether each image that got a label got the one with the highest score."""
    graded = outcomes.where(outcomes.predicted != UNGRADABLE)
    own = np.take_along_axis(graded.scores, graded.predicted[:, None], axis=1)
    return bool((own >= graded.scores).all())


def brier_score(outcomes: Outcomes, side: Side | None) -> float:
    """Return the mean squared error of one side's probability, or its sum over all classes."""
    errors = outcomes.scores - np.eye(outcomes.scores.shape[1])[outcomes.truth]
    squares = np.square(errors).sum(axis=1) if side is None else errors[:, side].sum(axis=1) ** 2
    return float(squares.mean())


def grades_of(classes: list[Any]) -> Array | None:
    """Return the classes as numbers, if they are three or more whole ones."""
    are_whole = all(re.fullmatch(r"-?\d+(\.0*)?", str(name)) for name in classes)
    return np.array([float(name) for name in classes]) if are_whole and len(classes) > 2 else None
