"""Which images belong together, and the folds that keep them so."""

import numbers
import tempfile
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import whole_number
from fastlbp.recipes.folds import deal_folds
from fastlbp.workflow.cohort import Cohort
from fastlbp.workflow.copies import find_copies
from fastlbp.workflow.provenance import Provenance

Split = tuple[Array, Array]


def tie_together(provenances: Sequence[Provenance], groups: Array | None) -> tuple[Array, int]:
    """Return a number for each image that its patient and its copies share, and count the copies.

    The numbers sort as the groups do, so a scikit-learn splitter cuts both alike.
    """
    count = len(provenances)
    known = {at: each.fingerprint for at, each in enumerate(provenances) if each.fingerprint}
    pairs = np.array(list(known), np.intp)[find_copies(list(known.values()))]
    patient = np.arange(count) if groups is None else np.unique(groups, return_inverse=True)[1]
    originals = len(np.unique(_joined(pairs, count)))
    return _joined(patient[pairs], count)[patient], count - originals


def _joined(pairs: Array, count: int) -> Array:
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)


def make_splits(folds: Any, cohort: Cohort, ties: Array, random_state: int | None) -> list[Split]:
    """Return each fold's training and test rows, and make sure that all classes are trained."""
    labels = cohort.labels
    if isinstance(folds, str):
        if folds != "site":
            raise ValueError(f'folds must be a number, "site" or a splitter, not {folds!r}')
        splits = _site_splits(cohort.sites, labels, ties)
    elif isinstance(folds, numbers.Real):
        count = min(whole_number("folds", folds, 2), _most_patients(labels, ties))
        if random_state is not None:
            whole_number("random_state (--seed)", random_state, 0)
        splits = stratified_splits(labels, ties, count, random_state)
    elif hasattr(folds, "split"):
        with warnings.catch_warnings():  # The result says whether groups stayed together.
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            splits = list(folds.split(np.zeros((len(labels), 1)), labels, ties))
    else:
        splits = [(np.asarray(train), np.asarray(test)) for train, test in folds]
    if not splits:
        raise ValueError("there are no folds")
    for fold, (train, test) in enumerate(splits):
        if not len(test) or len(np.intersect1d(train, test)):
            raise ValueError(f"fold {fold} has no test images, or trains on some of them")
        if missing := np.setdiff1d(labels, labels[train]).tolist():
            raise ValueError(f"fold {fold} leaves no patient of class {missing[0]!r} to train on")
    return splits


def stratified_splits(labels: Array, ties: Array, count: int, seed: int | None) -> list[Split]:
    """Return up to ``count`` folds that keep tied images on one side."""
    fold_of = deal_folds(labels, ties, count, seed)
    tests = (fold_of == fold for fold in np.unique(fold_of))
    return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in tests]


def _most_patients(labels: Array, ties: Array) -> int:
    """Count the largest class's patients, and refuse a class that has only one."""
    counts = {name: len(np.unique(ties[labels == name])) for name in np.unique(labels).tolist()}
    for name, count in counts.items():
        if count < 2:
            raise ValueError(
                f"the class {name!r} has a single patient (or image, with its copies), so it "
                "cannot be both trained and tested: add another, or leave the class out. "
                "If the groups are no patients, load the table with group=False (--no-groups)"
            )
    return max(counts.values())


def _site_splits(sites: Array | None, labels: Array, ties: Array) -> list[Split]:
    """Leave out one site at a time, and with it the images that its patients have elsewhere."""
    if sites is None:
        raise ValueError(
            'folds="site" needs each image\'s site: name its column with load_dataset(site=) '
            "(--site), or pass sites="
        )
    if len(names := np.unique(sites).tolist()) < 2:
        raise ValueError(f'folds="site" needs two sites or more, not only {names[0]!r}')
    splits = []
    for name in names:
        is_test = sites == name
        is_trained = ~np.isin(ties, ties[is_test])
        if missing := np.setdiff1d(labels, labels[~is_test]).tolist():
            raise ValueError(
                f"the class {missing[0]!r} occurs only at the site {name!r}, so without that site "
                "it cannot be learnt: leave the class out with classes= (--classes)"
            )
        if missing := np.setdiff1d(labels, labels[is_trained]).tolist():
            raise ValueError(
                f"every patient of class {missing[0]!r} is also at the site {name!r}, by id or by "
                "a copy of an image. If each site counts its patients anew, make the ids differ"
            )
        splits.append((np.flatnonzero(is_trained), np.flatnonzero(is_test)))
    return splits


def are_sites(splits: list[Split], sites: Array | None) -> bool:
    """Whether each fold tests one site, and has learnt from none of that site's images."""
    return sites is not None and all(
        (sites[test] == sites[test[0]]).all() and not (sites[train] == sites[test[0]]).any()
        for train, test in splits
    )


def describe_left_out(splits: list[Split], count: int) -> str:
    """Say how many images the folds by site could not train on."""
    most = max(count - len(train) - len(test) for train, test in splits)
    cause = "since their patient or a copy is at the tested site"
    return f"; up to {most} images were left out of training, {cause}" if most else ""


def describe_grouping(splits: list[Split], ties: Array, has_patients: bool, copies: int) -> str:
    """Say what the folds kept on one side."""
    if any(len(np.intersect1d(ties[train], ties[test])) for train, test in splits):
        tied = "patients" if has_patients else "copies of one image"
        return f"none: the splitter puts {tied} on both sides, which flatters the figures"
    also = f", with copies of one image kept together ({copies} found)" if copies else ""
    if has_patients:
        return f"by patient ({len(set(ties.tolist()))} groups){also}"
    return f"by image{also}; without patient ids, a patient may be on both sides"


def take(rows: Any, chosen: Array) -> Any:
    """Return a copy of some rows of a list, an array or a data frame, by position."""
    if isinstance(rows, Sequence):
        return [rows[at] for at in chosen]
    return getattr(rows, "iloc", rows)[chosen]


class RowsOnDisk:
    """A recipe's rows in a temporary file, so that memory need hold only one fold's copy."""

    def __init__(self, rows: Array) -> None:
        self.file, self.dtype = tempfile.TemporaryFile(), rows.dtype  # noqa: SIM115
        self.file.write(rows.view(np.uint8).data)

    def __getitem__(self, chosen: Array) -> Array:
        rows = np.empty((len(chosen), self.dtype.itemsize), np.uint8)
        for row, at in zip(rows, chosen.tolist(), strict=True):
            self.file.seek(at * self.dtype.itemsize)
            self.file.readinto(row.data)
        return rows.view(self.dtype)[:, 0]

    def close(self) -> None:
        self.file.close()
