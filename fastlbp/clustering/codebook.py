"""A codebook of words for local descriptors, learnt from a stream of them."""

from collections.abc import Iterable

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.clustering.kmeans import lloyd, nearest
from fastlbp.clustering.seeding import Random, kmeans_plus_plus

MAX_WORDS = 2**16
MAX_SAMPLES = 2**22

# Later steps move the words too little to change what a classifier sees.
_STEPS = 25


def learn_words(tables: Iterable[Array], n_words: int, max_samples: int, rng: Random) -> Array:
    """Return the k-means centres of a sample of all the tables' rows."""
    sample = sample_rows(tables, max_samples, rng)
    if len(sample) < n_words:
        raise ValueError(
            f"the images give {len(sample)} local descriptors, too few for n_words={n_words}: "
            "use more images, fewer words or smaller cells"
        )
    return lloyd(sample, kmeans_plus_plus(sample, n_words, rng), max_iter=_STEPS).centers


def frequencies(table: Array, words: Array) -> Array:
    """Return the share of the table's rows that is nearest to each word."""
    return np.bincount(nearest(table, words), minlength=len(words)) / len(table)


def sample_rows(tables: Iterable[Array], size: int, rng: Random) -> Array:
    """Draw up to ``size`` rows, each with the same chance, while holding about twice that many.

    Each row gets a random key, and those with the smallest keys stay.
    """
    rows: list[Array] = []
    keys: list[Array] = []
    held, bar = 0, 1.0
    for position, table in enumerate(tables):
        if rows and table.shape[1] != rows[0].shape[1]:
            raise ValueError(
                f"image {position} has {table.shape[1]} values a cell, "
                f"but those before it have {rows[0].shape[1]}"
            )
        drawn = rng.random(len(table))
        picked = np.flatnonzero(drawn < bar)
        if picked.size:
            rows.append(table.take(picked, axis=0))
            keys.append(drawn[picked])
            held += picked.size
        if held > 2 * size:
            rows, keys = _smallest(rows, keys, size)
            held, bar = size, keys[0].max()
    return _smallest(rows, keys, size)[0][0] if rows else np.empty((0, 0))


def _smallest(rows: list[Array], keys: list[Array], size: int) -> tuple[list[Array], list[Array]]:
    joined = np.concatenate(keys)
    picked = np.sort(joined.argpartition(min(size, joined.size) - 1)[:size])
    return [np.concatenate(rows).take(picked, axis=0)], [joined[picked]]
