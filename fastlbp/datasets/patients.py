"""Whose each image is, where no column is headed as the patient's."""

import collections
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from fastlbp.datasets.headers import SIDES
from fastlbp.datasets.names import is_missing, listed, name_key, names_a_split, words_of

# A spreadsheet shows a long id as 1.23457E+11, which many patients then share.
_NO_PATIENT = re.compile(r"none|unknown|missing|\d[.,]\d+e\+\d+", re.IGNORECASE)


class Eye(NamedTuple):
    """A file's name, parted at the word for its side."""

    before: str
    side: str
    after: str


def eye_in_name(path: str) -> Eye | None:
    """Find the side in a name such as 10_left.jpeg, P07_OD.png, 4R.tif or left/10.jpg."""
    *folders, name = path.replace("\\", "/").rsplit("/", 2)
    words = words_of(posixpath.splitext(name)[0])
    if folders and folders[-1].lower() in SIDES:
        words.append(folders[-1].lower())
    # In R01_left and R01_L, the longer word and then the later one is the side.
    sides = [(len(word), at) for at, word in enumerate(words) if word in SIDES]
    if not sides:
        return None
    _, at = max(sides)
    before, after = ("_".join(map(name_key, part)) for part in (words[:at], words[at + 1 :]))
    return Eye(before, SIDES[words[at]], after)


def patients_by_eyes(paths: Sequence[str]) -> list[str] | None:
    """Return each image's patient, if any two files are named as one person's two eyes."""
    eyes = {path: eye for path in paths if (eye := eye_in_name(path))}
    namesakes = collections.Counter(eyes.values())
    have_own_starts = len({eye.before for eye in eyes.values()}) > 1
    patient_of, sides = {}, collections.defaultdict(set)
    for path, eye in eyes.items():
        folder = posixpath.dirname(path.replace("\\", "/"))
        is_numbered = any(map(str.isdecimal, eye.before))
        if namesakes[eye] > 1 and posixpath.basename(folder).lower() in SIDES:
            parts = [posixpath.dirname(folder), eye.before]  # As in P07/OD/1.jpg.
        elif is_numbered and have_own_starts:
            parts = [eye.before]  # What follows the side counts the shots, as in 10_left_2.
        else:  # As in left_10.jpg, or P07/left.jpg.
            parts = [folder * (namesakes[eye] > 1 and not is_numbered), eye.before, eye.after]
        patient_of[path] = "_".join(filter(None, parts)) or "1"
        sides[patient_of[path]].add(eye.side)
    if not any(len(both) == 2 for both in sides.values()):
        return None
    return [patient_of.get(path, path) for path in paths]


def is_no_patient(cell: str) -> bool:
    """Whether a cell fails to say who the patient is."""
    return is_missing(cell) or bool(_NO_PATIENT.fullmatch(cell))


def may_be_patients(cells: list[str], labels: list[str]) -> bool:
    """Whether values repeat, and are neither one throughout, a split, nor the classes again."""
    ids = [name_key(cell) for cell in cells if not is_no_patient(cell)]
    values, classes = list(map(name_key, cells)), list(map(name_key, labels))
    pairs = set(zip(values, classes, strict=True))
    return (
        len(set(ids)) < len(ids)
        and len(set(values)) > 1
        and not len(pairs) == len(set(values)) == len(set(classes))
        # Patients may be called train_17, but a split has few parts, such as test and external.
        and not (len(set(ids)) <= 5 and any(map(names_a_split, set(cells))))
    )


def widest_reading(readings: dict[str, list[str]]) -> list[str]:
    """Return the patients that keep together whatever any other reading does."""
    keys = {name: list(map(name_key, patients)) for name, patients in readings.items()}
    widest = min(keys, key=lambda name: len(set(keys[name])))
    for name, other in keys.items():
        if len(set(zip(other, keys[widest], strict=True))) > len(set(other)):
            raise ValueError(
                f"{listed([widest, name])} could each give the patient, and they disagree: name "
                "the right column with group= (--group-column), or pass group=False (--no-groups)"
            )
    return readings[widest]
