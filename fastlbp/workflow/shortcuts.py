"""How well the classes can be told apart by the way in which their images were taken."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from fastlbp._runtime.arrays import Array
from fastlbp.workflow.figures import Figures, Outcomes, Side, figures_of
from fastlbp.workflow.provenance import Provenance
from fastlbp.workflow.splits import Split

_MOST_NEIGHBOURS = 15
_NEAR = 0.8  # of the model's lead over chance


def shortcut_figures(
    provenances: Sequence[Provenance],
    truth: Array,
    ties: Array,
    splits: list[Split],
    positive: Side | None,
    folds_are_sites: bool = False,
) -> Figures | None:
    """Cross-validate a classifier that sees only the frame's size, the surround and mean colour."""
    if len(splits[0][0]) == 0 or any(each.cues is None for each in provenances):
        return None
    cues, classes = (
        np.array([each.cues for each in provenances]),
        max([truth.max(), *(positive or [])]) + 1,
    )
    scores = np.concatenate(
        [_votes(cues[train], truth[train], cues[test], classes) for train, test in splits]
    )
    tested = np.concatenate([test for _, test in splits])
    strata = np.repeat(np.arange(len(splits)) * folds_are_sites, [len(test) for _, test in splits])
    outcomes = Outcomes(truth[tested], scores.argmax(axis=1), scores, ties[tested], strata)
    return figures_of(outcomes, positive)


def comes_near(shortcut: Figures, auc: float) -> bool:
    """Whether the shortcut surely beats chance, and by nearly as much as a model with this AUC."""
    return shortcut.intervals["auc"][0] > 0.5 and shortcut.auc - 0.5 >= _NEAR * (auc - 0.5)


def _votes(known: Array, truth: Array, unknown: Array, classes: int) -> Array:
    """Return each class's share of the nearest neighbours, as if the classes were of one size."""
    sizes = np.maximum(np.bincount(truth, minlength=classes), 1)
    membership = np.eye(classes)[truth] / sizes
    # In units of its spread within the classes, one cue that gives them away outweighs the rest.
    within = known - np.einsum("nc,nk->ck", membership, known)[truth]
    unit = within.std(axis=0) + 0.05 * known.std(axis=0) + 1e-6
    count = min(_MOST_NEIGHBOURS, round(len(known) ** 0.5))
    distances, nearest = KDTree(known / unit).query(unknown / unit, range(1, count + 1))
    votes = np.einsum("nk,nkc->nc", 1 / (distances + 0.1), membership[nearest])
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))
