"""Finding image files in folders."""

import errno
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastlbp.io.stamps import ENDINGS, stamp_in

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".dcm", ".dicom"),
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def find_images(sources: PathLike | Iterable[PathLike]) -> list[str]:
    """Return the given files, and the images under the given folders in sorted order.

    In folders, the suffix decides, in any letter case. Hidden files and folders are passed over,
    and so are the masks and overlays from ``fastlbp segment``.
    A missing folder is an error; a missing image is listed, to fail like any unreadable one.
    """
    return list(walk_images(sources))


def walk_images(sources: PathLike | Iterable[PathLike]) -> Iterator[str]:
    """Yield what ``find_images`` lists, holding only the names in the open folders."""
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        name = os.fspath(source)
        if not (os.path.lexists(name) or is_image_name(Path(name).name)):
            raise FileNotFoundError(errno.ENOENT, "No such file or folder", name)
        yield from _walk(name, ()) if Path(name).is_dir() else [name]


def is_image_name(name: str) -> bool:
    """Whether a file of this name in a folder is taken as an image."""
    return not name.startswith(".") and name.lower().endswith(IMAGE_SUFFIXES)


def _walk(folder: str, above: tuple[Path, ...]) -> Iterator[str]:
    real = Path(folder).resolve()
    if real in above:  # A link back up would never end.
        return
    names, folders = [], set()
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                names += [entry.name] * is_image_name(entry.name)
            elif not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
                names.append(entry.name)
                folders.add(entry.name)
    names.sort()
    for name in names:
        path = os.path.join(folder, name)  # noqa: PTH118 (the folder stays as it was typed)
        if name in folders:
            yield from _walk(path, (*above, real))
        elif not (name.endswith(ENDINGS) and stamp_in(Path(path))):
            yield path
