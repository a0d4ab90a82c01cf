"""Checks of an output's name, so that a slip of the shell replaces nobody's data."""

from pathlib import Path

from fastlbp.io.folders import IMAGE_SUFFIXES, PathLike
from fastlbp.io.label_tables import TABLE_SUFFIXES


def check_suffix(path: PathLike, suffixes: tuple[str, ...]) -> None:
    """Refuse a name that promises another format."""
    if Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")


def refuse_other_data(path: PathLike) -> None:
    """Refuse an image's or a table's name for a model."""
    if Path(path).suffix.lower() in IMAGE_SUFFIXES + TABLE_SUFFIXES:
        raise ValueError(f"cannot write a model to {path}: give it a name that ends in .npz")
