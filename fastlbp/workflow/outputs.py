"""Outputs' names, chosen and checked so that a slip of the shell replaces nobody's data."""

import os
from collections.abc import Sequence
from pathlib import Path

from fastlbp.datasets.dataset import refuse_replacing_labels
from fastlbp.datasets.tables import TABLE_SUFFIXES
from fastlbp.io.atomic import refuse_overwriting
from fastlbp.io.folders import IMAGE_SUFFIXES, PathLike
from fastlbp.io.stamps import stamp_in, stamp_of

_LONGEST_STEM = 50  # characters of up to 4 bytes


def check_report_name(path: PathLike) -> None:
    """Refuse a name that promises anything but a page."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"cannot write a report to {path}: the name must end in .html")


def check_predictions_name(path: PathLike) -> None:
    """Refuse to put predicted labels in the place of a dataset's true ones."""
    if Path(path).suffix.lower() != ".csv":
        raise ValueError(f"cannot write predictions to {path}: the name must end in .csv")
    refuse_replacing_labels(path)


def check_model_name(path: PathLike) -> None:
    """Refuse an image's or a table's name for a model."""
    if Path(path).suffix.lower() in IMAGE_SUFFIXES + TABLE_SUFFIXES:
        raise ValueError(f"cannot write a model to {path}: give it a name that ends in .npz")


def plan_heat_maps(photographs: Sequence[str], folder: Path) -> dict[str, Path]:
    """Make the folder, and return each photograph's file in it, which may replace only its like.

    A name holds the stamp of the photograph's whole path, so that no run takes another's.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        raise ValueError(f"cannot write into {folder}: it is a file, not a folder")
    files = {}
    for path in photographs:
        stem, stamp = Path(path).stem.lstrip(".")[-_LONGEST_STEM:], stamp_of(path)
        # By this ending and the stamp inside, find_images knows it for no photograph.
        files[path] = file = folder / f"{stem}-{stamp[:12]}_heat_overlay.png"
        if os.path.lexists(file) and (file.is_symlink() or stamp_in(file) != stamp):
            raise ValueError(f"writing {file} would overwrite a file that is not our heat map")
    refuse_overwriting(files.values(), photographs)
    folder.mkdir(parents=True, exist_ok=True)
    return files
