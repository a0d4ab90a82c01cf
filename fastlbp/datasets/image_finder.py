"""From a path, a name or a bare id in a label table to its file."""

import collections
import functools
import os
import posixpath
import re
import urllib.parse
from pathlib import Path

from fastlbp.datasets.names import fold_case, name_key
from fastlbp.io.folders import find_images, is_image_name, name_stem


def is_file_name(cell: str) -> bool:
    """Whether a cell ends in the name of an image, suffix included."""
    return is_image_name(posixpath.basename(_slashed(cell)))


def steps_to_images(folder: Path) -> dict[str, list[str]]:
    """Return each image under a folder, with the names of the folders down to it and its own."""
    start = len(os.path.join(folder, ""))  # noqa: PTH118
    return {path: path[start:].split(os.sep) for path in find_images(folder)}  # noqa: PTH206


class ImageFinder:
    """Finds the file that a table's cell means."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def matches(self, cell: str, label: str = "") -> list[str]:
        """Return the files that a cell fits. Of several, the one in its class's folder wins."""
        slashed = _slashed(cell)
        for name in dict.fromkeys([cell, slashed]):
            exact = os.path.join(self.root, name)  # noqa: PTH118 (a Path is slower than the disk)
            if os.path.isfile(exact):  # noqa: PTH113 (never raises)
                return [exact if ".." in exact else os.path.normpath(exact)]
        folder, name = posixpath.split(posixpath.normpath(slashed))
        steps = [*fold_case(folder).split("/"), fold_case(name)] if folder else [fold_case(name)]
        keys = ["/".join(steps[start:]) for start in range(len(steps))]
        if folder:
            # If its folder is there, the file is missing, and a namesake is another image.
            is_there = os.path.isdir(os.path.join(self.root, folder))  # noqa: PTH112, PTH118
            keys = [f"./{keys[0]}", *([] if is_there else keys)]
        for key in keys:
            if found := self._index.get(key) or self._index.get(f"#{name_key(key)}"):
                own = self._index.get(f"{fold_case(label)}/{key}") if len(found) > 1 else None
                return own or found
        return []

    @functools.cached_property
    def _index(self) -> dict[str, list[str]]:
        """Each image under every tail of its path, with and without the suffix."""
        index = collections.defaultdict(list)
        for path, steps in steps_to_images(self.root).items():
            *folders, name = ".", *map(fold_case, steps)
            stem = name_stem(name)
            keys = {
                "/".join([*folders[start:], last])
                for start in range(len(folders) + 1)
                for last in (name, stem)
            }
            if stem.isdecimal():  # Spreadsheets drop leading zeros, and pandas may add a decimal.
                keys.add(f"#{name_key(stem)}")
            for key in keys:
                index[key].append(path.removeprefix(os.curdir + os.sep))
        return index


def _slashed(cell: str) -> str:
    if re.match(r"\w\w+://", cell):
        cell = urllib.parse.unquote(re.split(r"[?#]", cell)[0])
    return cell.replace("\\", "/")
