"""Images with their labels, patients and sites, from whatever form they were given in."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.batch.sources import as_batch
from fastlbp.datasets.classes import healthy_class
from fastlbp.datasets.dataset import Dataset
from fastlbp.datasets.names import name_key
from fastlbp.recipes.labels import as_column
from fastlbp.workflow.figures import Side


class Cohort(NamedTuple):
    """Images, paths or rows of features, which can be read twice, and what is known of each."""

    images: Any
    labels: Array
    patients: Array | None
    sites: Array | None
    left_out: dict[str, int]

    def positions_in(self, classes: list[Any]) -> Array:
        """Return each label's position among a model's classes."""
        names, inverse = np.unique(self.labels, return_inverse=True)
        positions = [_position(name, classes) for name in names.tolist()]
        if None in positions:
            unknown, known = names.tolist()[positions.index(None)], ", ".join(map(str, classes))
            raise ValueError(
                f"the model does not know the class {unknown!r}, only {known}: rename it, or keep "
                "those with classes= (--classes)"
            )
        return np.array(positions)[inverse]


def as_cohort(images: Any, labels: Any, groups: Any, sites: Any) -> Cohort:
    """Check the arguments of ``evaluate`` or ``validate``, and fill gaps from a dataset."""
    left_out = {}
    if isinstance(images, Dataset):
        labels = images.labels if labels is None else labels
        groups = images.groups if groups is None else groups
        sites = images.sites if sites is None else sites
        images, left_out = images.paths, images.left_out
    if labels is None:
        raise TypeError("there must be labels, or a dataset from fastlbp.load_dataset(source)")
    if not (count := len(images := _as_sequence(images))):
        raise ValueError("there are no images")
    return Cohort(
        images,
        as_column("labels", labels, count),
        None if groups is None else as_column("groups", groups, count),
        None if sites is None else as_column("sites", sites, count),
        left_out,
    )


def positive_side(classes: list[Any], wanted: Any) -> Side | None:
    """Return the wanted classes' positions; by default, of two, that of the one not healthy."""
    if wanted is not None:
        return named_side("positive", wanted, classes)
    healthy = healthy_class(classes)
    return [1 - healthy] if healthy is not None and len(classes) == 2 else None


def named_side(option: str, wanted: Any, classes: list[Any]) -> Side:
    """Return the positions of one class, or of several: a list, or their names with commas."""
    if isinstance(wanted, str) and _position(wanted, classes) is None:
        wanted = [name.strip() for name in wanted.split(",")]
    names = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    side = sorted({class_position(option, name, classes) for name in names})
    if not 0 < len(side) < len(classes):
        raise ValueError(f"{option} must name some of the classes, but not all: it is {wanted!r}")
    return side


def label_of(side: Side, classes: list[Any]) -> Any:
    """Return a side's one class, or a list of its classes."""
    return classes[side[0]] if len(side) == 1 else [classes[at] for at in side]


def class_position(option: str, wanted: Any, classes: list[Any]) -> int:
    """Return the position of the class that an option names."""
    if (position := _position(wanted, classes)) is None:
        raise ValueError(f"{option} must be one of {', '.join(map(str, classes))}, not {wanted!r}")
    return position


def _position(name: Any, classes: list[Any]) -> int | None:
    """Find a class by its value or else by its one other spelling: "1" for 1, "DR" for "dr"."""
    if name in classes:
        return classes.index(name)
    alike = [at for at, each in enumerate(classes) if name_key(str(each)) == name_key(str(name))]
    return alike[0] if len(alike) == 1 else None


def _as_sequence(images: Any) -> Any:
    table = np.asarray(images) if len(getattr(images, "shape", ())) == 2 else None
    if table is not None and table.dtype.kind in "buif":
        return images if hasattr(images, "iloc") else table  # A model may know columns by name.
    batch = as_batch(images)
    if isinstance(batch, np.ndarray | Sequence):
        return batch
    # A generator may refill one buffer.
    return [image.copy() if isinstance(image, np.ndarray) else image for image in batch]
