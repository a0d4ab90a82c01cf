"""A folder for each class, and the folders that only look like classes."""

import warnings
from collections.abc import Collection
from pathlib import Path

from fastlbp.datasets.classes import pick_classes
from fastlbp.datasets.headers import SIDES
from fastlbp.datasets.image_finder import steps_to_images
from fastlbp.datasets.names import listed, names_a_split
from fastlbp.datasets.patients import patients_by_eyes
from fastlbp.io.folders import is_image_name, name_stem, without_masks

Steps = dict[str, list[str]]  # Each image, with the folders from its class down, and its name.


def images_by_class(folder: Path, classes: Collection[str] | None) -> tuple[Steps, dict[str, int]]:
    """Return the images in the wanted class folders, and how many files were left out, by cause."""
    found = steps_to_images(folder)
    steps = {path: parts for path, parts in found.items() if len(parts) > 1}
    if not steps:
        raise ValueError(f"{folder} holds neither a label table nor a folder of images per class")
    if loose := [path for path in found if path not in steps]:
        warnings.warn(f"passing over {len(loose)} images in no class, as {loose[0]}", stacklevel=4)
    wanted = _wanted_classes(folder, steps, classes)
    images, masks = without_masks(steps)
    kept = {path: steps[path] for path in images if steps[path][0] in wanted}
    _refuse_namesakes(kept)
    left_out = {
        "images of other classes": len(images) - len(kept),
        "masks beside their images": len(masks),
        "images in no class folder": len(loose),
    }
    return kept, left_out


def patients_in_folders(steps: Steps, by_folder: bool) -> list[str] | None:
    """Return each image's patient: its sub-folder if so asked, or else by the eyes' names."""
    sub_folders = {
        path: names[0]
        for path, parts in steps.items()
        if (names := [name for name in parts[1:-1] if name.lower() not in SIDES])
    }
    if by_folder and not sub_folders:
        raise ValueError('group="folder" needs a sub-folder for each patient in the class folders')
    if sub_folders and not by_folder:
        raise ValueError(
            f"the class folders have sub-folders, as in {next(iter(sub_folders))}. If each is a "
            'patient, pass group="folder" (--group-column folder); or else group=False '
            "(--no-groups)"
        )
    by_eyes = patients_by_eyes(list(steps))
    if not by_folder:
        return by_eyes
    return [sub_folders.get(path, own) for path, own in zip(steps, by_eyes or steps, strict=True)]


def _wanted_classes(folder: Path, steps: Steps, classes: Collection[str] | None) -> set[str]:
    filled = {parts[0] for parts in steps.values()}
    empty = {sub.name for sub in folder.iterdir() if sub.name not in filled and _is_empty(sub)}
    wanted = filled | empty
    if classes is None:
        _refuse_split(folder, wanted, {parts[0] for parts in steps.values() if len(parts) > 2})
    else:  # Folders "A" and "a" are two classes, so an exact name picks only its own.
        picked = pick_classes(classes, wanted)
        wanted = set().union(*({str(c)} & picked or pick_classes([c], picked) for c in classes))
    if wanted & empty:
        raise ValueError(
            f"the class folder {folder / min(wanted & empty)} holds no image: remove it, or name "
            "the classes that you want with classes= (--classes)"
        )
    return wanted


def _is_empty(path: Path) -> bool:
    """Whether a folder without images is the user's, and not the system's or a command's."""
    if not path.is_dir() or path.name.startswith((".", "__", "@", "$", "System Volume")):
        return False
    return not any(is_image_name(file.name) for file in path.rglob("*"))


def _refuse_split(folder: Path, names: set[str], nested: set[str]) -> None:
    parts = {name for name in names if names_a_split(name) or name.lower() in ("images", "masks")}
    # Beside "bus" and "car", a "train" is a class, unless it has folders of its own.
    if len(parts) > 1 or parts == names or parts & nested:
        raise ValueError(
            f"{folder} holds a split, not classes ({listed(sorted(parts))}): name the folder that "
            "holds the class folders, or a label table, or pick classes= (--classes)"
        )


def _refuse_namesakes(steps: Steps) -> None:
    seen: dict[tuple[str, ...], str] = {}
    for path, (*folders, name) in steps.items():
        if (first := seen.setdefault((*folders, name_stem(name)), path)) != path:
            raise ValueError(
                f"{first} and {path} may be an image and its mask or copy. End a mask's name in "
                "_mask, remove a copy, or list the images in a label table"
            )
