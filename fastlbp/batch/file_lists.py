"""The commands' images, each matched by name with its mask and its label image."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Protocol

from fastlbp.io.folders import image_stems, masks_beside, name_stem, walk_images

Head = tuple[str, ...]  # What names an image in a table: its path, and perhaps its mask's.


class FileList(Protocol):
    """Images with their masks and regions. It can be gone through many times, and holds none."""

    keys: tuple[str, ...]  # the names of a head's items after the path
    has_masks: bool
    has_regions: bool

    def heads(self) -> Iterator[Head]: ...

    def files_of(self, head: Head) -> list[Any]:
        """Return an image, its mask and its regions: each a path, None, or why there is none."""


def all_files(inputs: FileList) -> Iterator[str]:
    return (each for head in inputs.heads() for each in inputs.files_of(head) if type(each) is str)


class FoundFiles:
    """The images under some sources. Masks and label images that lie among them are no images."""

    keys: tuple[str, ...] = ()

    def __init__(
        self, sources: list[str], masks: str | None = None, regions: str | None = None,
        volume: bool = False,
    ) -> None:  # fmt: skip
        self.sources, self.volume = sources, volume
        self.has_masks, self.has_regions = masks is not None, regions is not None
        self.annotations = [
            None if each is None else _Annotations(each, sources, volume)
            for each in (masks, regions)
        ]
        self.beside: set[str] = set()
        self.beside = masks_beside(self.images)
        for each in filter(None, self.annotations):
            each.refuse_sharing(self.images())

    def images(self) -> Iterator[str]:
        annotations = list(filter(None, self.annotations))
        for path in walk_images(self.sources, self.volume):
            if path not in self.beside and not any(each.holds(path) for each in annotations):
                yield path

    def heads(self) -> Iterator[Head]:
        return ((image,) for image in self.images())

    def files_of(self, head: Head) -> list[Any]:
        return [head[0], *(each and each.find(head[0]) for each in self.annotations)]


class _Annotations:
    """A folder of masks or label images, or one file that serves every image.

    A file belongs to the image of the same name, whatever their suffixes, or else of that name
    with one of the usual endings. One in a sub-folder belongs to the image in sub-folders of the
    same names. In a folder that holds the images too, only files with such an ending count.
    """

    def __init__(self, source: str, images: list[str], volume: bool) -> None:
        self.source = source
        if not Path(source).exists():
            raise FileNotFoundError(f"there is no folder {source}")
        paths = list(walk_images(source, volume))
        self.is_one, self.is_shared = (
            paths == [source],
            any(lies_in(each, source) for each in images),
        )
        if self.is_one and self.is_shared:
            raise ValueError(f"{source} cannot give both the images and their masks or regions")
        self.named: dict[tuple[str, ...], list[str]] = {}
        self.ending: dict[tuple[str, ...], list[str]] = {}
        for path in () if self.is_one else paths:
            *folders, stem = _key(Path(path).relative_to(source))
            if not self.is_shared:
                self.named.setdefault((*folders, stem), []).append(path)
            for image in image_stems(path):
                self.ending.setdefault((*folders, image), []).append(path)
        if self.is_shared and not self.ending:
            raise ValueError(
                f"{source} cannot give both the images and their masks or regions, unless the "
                "masks' names end in _mask, _label or the like"
            )

    def holds(self, path: str) -> bool:
        """Whether this is one of the annotations, and so no image."""
        return not self.is_shared and lies_in(path, self.source)

    def find(self, image: str) -> str | Exception:
        """Return an image's file, or the error that says why it has none."""
        if self.is_one:
            return self.source
        key = _key(Path(image).absolute())
        if self.is_shared and lies_in(image, self.source):  # Its mask lies beside it, or nowhere.
            keys = [_key(Path(os.path.relpath(image, self.source)))]
        else:
            keys = [key[start:] for start in range(len(key))]
        for each in keys:
            match self.named.get(each) or self.ending.get(each):
                case [only]:
                    return only
                case [one, other, *_]:
                    return ValueError(f"both {one} and {other} have its name: remove one")
        return ValueError(f"{self.source} holds no image file named {key[-1]}, or {key[-1]}_mask")

    def refuse_sharing(self, images: Iterable[str]) -> None:
        """Refuse a file that has the name of two images, since it may belong to either."""
        owners: dict[str, str] = {}
        for image in () if self.is_one else images:
            found = self.find(image)
            if isinstance(found, str) and owners.setdefault(found, image) != image:
                raise ValueError(
                    f"{found} may belong to {owners[found]} or to {image}: give {self.source} "
                    "the images' sub-folders, and each image a name of its own in them"
                )


def lies_in(path: str, folder: str) -> bool:
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))  # noqa: PTH100


def _key(path: Path) -> tuple[str, ...]:
    return (*path.parent.parts, name_stem(path))
