"""Labelled images, from a folder for each class or from a label table."""

import collections
import contextlib
import dataclasses
import errno
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public, result_class
from fastlbp.datasets.class_folders import images_by_class, patients_in_folders
from fastlbp.datasets.folder_tables import holds_features, holds_results, label_table_in
from fastlbp.datasets.headers import Columns, columns_for
from fastlbp.datasets.image_finder import ImageFinder
from fastlbp.datasets.label_tables import Files, LabelTable, OtherTableError, of_classes
from fastlbp.datasets.names import is_missing, listed, one_spelling
from fastlbp.datasets.tables import TableReader
from fastlbp.io.folders import PathLike, is_image_name


@result_class
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Images and what is known of them.

    Attributes
    ----------
    paths : list of str
    labels : array of str
    groups : array of str, or None
        Each image's patient, from the table or from names such as ``10_left`` and ``10_right``.
    source : Path
        The table or folder that was read.
    sites : array of str, or None
        The clinic or study that each image comes from.
    left_out : dict
        How many of the source's files are not in the dataset, for each cause.
    """

    paths: list[str]
    labels: Array
    groups: Array | None
    source: Path
    sites: Array | None = None
    left_out: dict[str, int] = dataclasses.field(default_factory=dict)
    _table: tuple[LabelTable, Files] | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<Dataset of {self.describe()}>"

    def describe(self) -> str:
        """Count the images, the patients, each class, and what was left out."""
        counts = sorted(collections.Counter(self.labels.tolist()).items())
        classes = ", ".join(f"{name} {count}" for name, count in counts)
        patients = "" if self.groups is None else f" of {len(set(self.groups))} patients"
        sites = "" if self.sites is None else f" at {len(set(self.sites))} sites"
        left_out = f"; left out: {describe_counts(self.left_out)}" if self.left_out else ""
        return f"{len(self)} images{patients}{sites}: {classes}{left_out}"

    def column(self, name: str) -> Array:
        """Return each image's text in any column of the label table, or "missing"."""
        if self._table is None:
            raise ValueError(f"{self.source} holds no label table, so it has no column {name!r}")
        table, files = self._table
        with _naming(self.source):
            if len(found := columns_for("any", table.header, name)) != 1:
                among = listed(filter(None, table.header))
                raise ValueError(f"there must be one column {name!r} among {among}")
            cells = table.values({path: files[path] for path in self.paths}, found[0])
        return one_spelling(["missing" if is_missing(cell) else cell for cell in cells])


def describe_counts(counts: dict[str, int]) -> str:
    """Return "3 hazy, 1 too dark" for such a dict."""
    return ", ".join(f"{count} {what}" for what, count in counts.items())


@public
def load_dataset(
    source: PathLike,
    *,
    root: PathLike | None = None,
    path: str | None = None,
    label: str | None = None,
    group: str | Literal[False] | None = None,
    site: str | Literal[False] | None = None,
    classes: Collection[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """List labelled images, without reading them.

    Parameters
    ----------
    source : path
        A label table (CSV, TSV or ``.xlsx``), a folder that holds one, or a folder with a
        subfolder for each class.
    root : path, optional
        Where the table's paths start and its bare ids are looked up; by default its folder.
    path, label, group, site : str, optional
        The columns of the image, its class, its patient and its site, where they are not found
        unaided. ``group=False`` ignores the patients, and ``site=False`` the sites. In class
        folders, ``group="folder"`` makes each sub-folder of a class a patient.
    classes : collection of str, optional
        Keep only these classes.
    encoding : str, optional
        The encoding of a text table that is not UTF-8.
    sheet : str, optional
        The sheet to read, where several hold labels.

    Returns
    -------
    Dataset
        With ``paths``, ``labels``, ``groups`` and ``sites``, in the table's order or by path.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as name:
    ...     folder = pathlib.Path(name)
    ...     (folder / "a.jpg").touch()
    ...     (folder / "b.jpg").touch()
    ...     _ = (folder / "labels.csv").write_text("Image;Label;Patient ID\\na;brvo;7\\nb;normal;8")
    ...     fastlbp.load_dataset(folder)
    <Dataset of 2 images of 2 patients: brvo 1, normal 1>
    """
    source = Path(source)
    reader = TableReader(_finder(source, root), Columns(path, label, group, site), encoding, sheet)
    if not source.is_dir():
        if is_image_name(source.name) or not source.is_file():
            raise ValueError(f"{source} is neither a label table nor a folder")
        with _naming(source):
            if holds_features(source, reader.columns):
                raise ValueError("it holds a command's results, and no column of labels")
            return _from_table(source, LabelTable(source, reader), classes)
    if found := label_table_in(source, reader):
        with _naming(found[0]):
            return _from_table(*found, classes)
    if path or label or site or root or sheet or group not in (None, False, "folder"):
        raise ValueError(f"{source} holds no label table with the given columns")
    steps, left_out = images_by_class(source, classes)
    labels = np.array([parts[0] for parts in steps.values()])
    patients = None if group is False else patients_in_folders(steps, group == "folder")
    groups = None if patients is None else np.array(patients)
    return Dataset(list(steps), labels, groups, source, None, _above_zero(left_out))


def table_images(
    table: PathLike,
    *,
    root: PathLike | None = None,
    path: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> list[str]:
    """Return the images that a table lists, labelled or not, each once and in its order."""
    table = Path(table)
    reader = TableReader(_finder(table, root), Columns(path, label=False), encoding, sheet)
    with _naming(table):
        images = LabelTable(table, reader)
        return list(images.files(images.entries()))


def refuse_replacing_labels(output: PathLike) -> None:
    """Refuse to write a table in the place of one that may hold a dataset's true labels."""
    table = Path(output)
    if not table.is_file() or holds_results(table, Columns()):
        return
    try:
        LabelTable(table, TableReader(ImageFinder(table.parent), Columns()))
    except OtherTableError:
        return
    except ValueError:  # It needs an option to be read.
        pass
    raise ValueError(f"writing {output} would overwrite a dataset's labels: pick another name")


def _finder(source: Path, root: PathLike | None) -> ImageFinder:
    for place in source, Path(root or source):
        if not place.exists():
            raise FileNotFoundError(errno.ENOENT, "No such file or folder", str(place))
    return ImageFinder(Path(root or (source if source.is_dir() else source.parent)))


def _from_table(source: Path, table: LabelTable, classes: Collection[str] | None) -> Dataset:
    kept = of_classes(entries := table.entries(), classes)
    written = table.values(files := table.files(kept))
    # Labels that repeat the names of class folders are as exact as those: "A" is not "a".
    pairs = zip(files, written, strict=True)
    are_folders = all(f"{os.sep}{label}{os.sep}" in os.sep + file for file, label in pairs)
    labels = np.array(written) if are_folders else one_spelling(written)
    known = table.patients(files), table.sites(files)
    groups, sites = (None if names is None else one_spelling(names) for names in known)
    left_out = _above_zero({"images of other classes": len(entries) - len(kept)})
    return Dataset(list(files), labels, groups, source, sites, left_out, (table, files))


def _above_zero(counts: dict[str, int]) -> dict[str, int]:
    return {what: count for what, count in counts.items() if count}


@contextlib.contextmanager
def _naming(table: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{table}: {error}") from None
