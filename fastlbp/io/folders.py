"""Finding image files in folders."""

import errno
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fastlbp._runtime.signatures import public
from fastlbp.io.contents import decoder, signature_in
from fastlbp.io.stamps import ENDINGS, stamp_in

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".dcm", ".dicom", ".ima", ".jls", ".avif", ".npy"),
    *(".jp2", ".j2k", ".j2c", ".jpx", ".jpf", ".jph", ".nii", ".nii.gz"),
    *(".nrrd", ".nhdr", ".mha", ".mhd"),
    *(".svs", ".ndpi", ".scn", ".bif", ".qptiff", ".btf", ".lsm", ".stk"),
    # We decode none of these. They are listed so that reading fails by name, not in silence.
    *(".heic", ".heif", ".hif", ".jxl", ".jxr", ".psd", ".xcf", ".exr", ".hdr", ".tga", ".pcx"),
    *(".raw", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2", ".qoi", ".pfm"),
    *(".czi", ".nd2", ".lif", ".oib", ".oir", ".vsi", ".mrxs", ".vms", ".isyntax", ".ims"),
    *(".mgz", ".mnc", ".mrc", ".dm3", ".dm4", ".fits", ".fit"),
    *(".e2e", ".fda", ".fds", ".pam", ".sgi", ".ras"),
)
MASK_ENDINGS = ("_mask", "_masks", "_cp_masks", "_label", "_labels", "_seg")
_DETACHED_HEADERS = (".mhd", ".nhdr")  # Their pixels lie in a .raw file.
# There may be one beside each image, and opening them all would slow the search.
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".xml", ".yaml", ".yml", ".md", ".html")
_SYSTEM_NAMES = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "DICOMDIR")
_SUFFIX = re.compile(r"(\.ome|\.nii)?\.\w+\Z", re.IGNORECASE)


@public
def find_images(sources: PathLike | Iterable[PathLike], *, volume: bool = False) -> list[str]:
    """Return the given files, and the images and volumes under the given folders in sorted order.

    In a folder, a file counts if it has an image's suffix, in any letter case, or else if it
    starts as an image does, like DICOM named ``IM000001``. An image that we cannot decode is listed
    too, so that reading it fails by name. Hidden files and folders are passed over, and so are
    the masks and overlays from ``fastlbp segment`` and ``fastlbp predict --explain``.

    Parameters
    ----------
    sources : str, path, or several
        A missing folder is an error. A missing image is listed, to fail like any unreadable one.
    volume : bool
        List a folder of DICOM slices as one volume, in place of its files.

    Returns
    -------
    list of str

    Examples
    --------
    >>> import skimage.data
    >>> any(path.endswith("retina.jpg") for path in fastlbp.find_images(skimage.data.data_dir))
    True
    """
    return list(walk_images(sources, volume))


def walk_images(sources: PathLike | Iterable[PathLike], volume: bool = False) -> Iterator[str]:
    """Yield what ``find_images`` lists, holding only the names in the open folders."""
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        name = os.fspath(source)
        if not (os.path.lexists(name) or is_image_name(Path(name).name)):
            raise FileNotFoundError(errno.ENOENT, "No such file or folder", name)
        yield from _walk(name, (), volume) if Path(name).is_dir() else [name]


def is_image_name(name: str) -> bool:
    """Whether the name alone says that a file is an image."""
    return not name.startswith(".") and name.lower().endswith(IMAGE_SUFFIXES)


def name_stem(path: PathLike) -> str:
    """Return a file's name without its image suffix: ``a`` for ``a.nii.gz`` or ``a.ome.tif``.

    The last part of a name such as ``1.2.840.1.5`` is no suffix.
    """
    name = os.path.basename(path)  # noqa: PTH119 (a Path would double the time of a search)
    return _SUFFIX.sub("", name) if is_image_name(name) else name


def image_stems(mask: PathLike) -> list[str]:
    """Return the stems of the images whose mask this may be, by one of ``MASK_ENDINGS``."""
    stem = name_stem(mask)
    return [stem[: -len(ending)] for ending in MASK_ENDINGS if stem.lower().endswith(ending)]


def masks_beside(walk: Callable[[], Iterable[str]]) -> set[str]:
    """Return the files that lie beside the image whose mask they are: x_mask.png beside x.jpg."""
    wanted: dict[tuple[str, str], list[str]] = {}
    for path in walk():
        for stem in image_stems(path):
            wanted.setdefault((os.path.dirname(path), stem), []).append(path)  # noqa: PTH120
    places = ((os.path.dirname(path), name_stem(path)) for path in (walk() if wanted else ()))  # noqa: PTH120
    return {mask for place in places for mask in wanted.get(place, ())}


def without_masks(paths: Iterable[str]) -> tuple[list[str], list[str]]:
    """Part files into images, and the masks beside them."""
    masks = masks_beside((paths := list(paths)).__iter__)
    return [path for path in paths if path not in masks], [path for path in paths if path in masks]


def _is_image_by_content(entry: os.DirEntry[str]) -> bool:
    if entry.name.lower().endswith(_TEXT_SUFFIXES) or not entry.is_file():
        return False
    try:
        return signature_in(entry.path) is not None
    except OSError:  # It could be one, and reading it will name the cause.
        return True


def dicom_files(folder: str) -> list[str]:
    """List the DICOM files that lie directly in a folder."""
    paths = (os.path.join(folder, name) for name in _listing(folder)[0])  # noqa: PTH118
    return [path for path in paths if Path(path).is_file() and _is_dicom(path)]


def files_behind(image: str) -> list[str]:
    """List what an image is read from: itself, and a folder's slices or a header's data."""
    if os.path.isdir(image):  # noqa: PTH112
        return [image, *dicom_files(image)]
    if not image.lower().endswith(_DETACHED_HEADERS):
        return [image]
    return [image, *sorted(glob.glob(f"{glob.escape(image.rpartition('.')[0])}.*raw*"))]  # noqa: PTH207


def _is_dicom(path: str) -> bool:
    try:
        return signature_in(path) == "dicom" or path.lower().endswith(".dcm")
    except OSError:  # Reading it will name the cause.
        return True


def _are_slices(files: list[str]) -> bool:
    """Whether DICOM files make one volume together, rather than one each."""
    try:
        return len(files) > 1 and any(map(decoder("dicom").is_single_frame, files))
    except Exception:  # Reading the folder will name the cause.
        return True


def _listing(folder: str) -> tuple[list[str], set[str]]:
    """Return the names of a folder's images and sub-folders in order, and which are the latter."""
    names, folders = [], set()
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            if name.startswith(".") or name in _SYSTEM_NAMES:
                continue
            if entry.is_dir():
                folders.add(name)
            if name in folders or is_image_name(name) or _is_image_by_content(entry):
                names.append(name)
    data = {f"{name_stem(name)}.raw" for name in names if name.lower().endswith(_DETACHED_HEADERS)}
    return sorted(set(names) - data), folders


def _walk(folder: str, above: tuple[Path, ...], volume: bool) -> Iterator[str]:
    real = Path(folder).resolve()
    if real in above:  # A link back up would never end.
        return
    names, folders = _listing(folder)
    slices = set(files) if volume and _are_slices(files := dicom_files(folder)) else ()
    if slices:
        yield folder
    for name in names:
        path = os.path.join(folder, name)  # noqa: PTH118 (the folder stays as it was typed)
        if name in folders:
            yield from _walk(path, (*above, real), volume)
        elif not (path in slices or (name.endswith(ENDINGS) and stamp_in(Path(path)))):
            yield path
