"""What a header says of its column: that it gives the class, the patient, the site or an eye."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

from fastlbp.datasets.names import listed, words_of

SIDES = {
    **dict.fromkeys(("left", "l", "le", "os"), "left"),
    **dict.fromkeys(("right", "r", "re", "od"), "right"),
}

_NUMBER = "(id|no|nr|number|code)"
# For each role, the headers that it goes by, without spaces. An earlier line beats a later one.
_HEADERS = {
    "path": ("(file|image|img)?path", "(image)?file(name)?", "(image|img|photo)(name|id)?"),
    "id": ("id(code)?|name",),
    "label": (
        "labels?|classlabel",
        "class(name)?|diagnosis",
        "category|condition|target|diagnostickeywords",
    ),
    "group": (f"(patient|pat|pt){_NUMBER}?|pid|mrn", f"(subject|participant|person){_NUMBER}?"),
    "vague group": ("patientname|case", "group"),
    "site": (f"site(name|{_NUMBER})?", f"(clinic|hospital|centre|center)(name|{_NUMBER})?"),
}
_IDENTIFIER = re.compile(rf"\bu?id\b|\b(no|nr|number)\Z|\A(case|study|lesion) ?{_NUMBER}\Z")
_SHARED_BY_PATIENTS = {
    *("age", "sex", "gender", "grade", "grader", "class", "label", "category", "diagnosis"),
    *("camera", "device", "scanner", "site", "clinic", "hospital", "centre", "center"),
    *("visit", "image", "photo", "fold", "split", "photographer", "doctor"),
}


class Columns(NamedTuple):
    """The headers that the user named. None looks for a column, and False does without."""

    path: str | None = None
    label: str | Literal[False] | None = None
    group: str | Literal[False] | None = None
    site: str | Literal[False] | None = None


def columns_for(
    role: str, header: list[str], given: str | bool | None = None, taken: Collection[int] = ()
) -> list[int]:
    """Return the columns whose headers have the best claim to a role."""
    if given is False:
        return []
    keys = {at: _key(name) for at, name in enumerate(header) if at not in taken}
    for pattern in _HEADERS[role] if given is None else [re.escape(_key(str(given)))]:
        if found := [at for at, key in keys.items() if re.fullmatch(pattern, key)]:
            return found
    return []


def column_for(
    role: str, header: list[str], given: str | bool | None, taken: Collection[int] = ()
) -> int | None:
    """Return the one column for a role. Two are an error, and so is a named one that is absent."""
    found = columns_for(role, header, given, taken)
    if len(found) > 1:
        raise rivals(role, [header[at] for at in found])
    if given and not found:
        raise no_column(role, header, given)
    return found[0] if found else None


def columns_of_either_eye(role: str, header: list[str], given: str | bool | None) -> list[int]:
    """Do as ``columns_for``, but failing that, take "Left label" and "Right label" for "label"."""
    sideless = list(map(without_side, header))
    return columns_for(role, header, given) or columns_for(role, sideless, given)


def side_of(header: str) -> str | None:
    """Return "left" or "right" for a header such as "Left-Fundus" or "OD"."""
    sides = {SIDES[word] for word in words_of(header) if word in SIDES}
    return sides.pop() if len(sides) == 1 else None


def without_side(header: str) -> str:
    """Return what the headers of the two eyes share."""
    words = [word for word in words_of(header) if word not in (*SIDES, "eye")]
    return (" ".join(words) or "eye") if side_of(header) else header


def suggests_identifier(header: str) -> bool:
    """Whether a header such as "case_no" or "Study ID" could number the patients."""
    words = words_of(header.replace("#", " no "))
    return bool(_IDENTIFIER.search(" ".join(words))) and not _SHARED_BY_PATIENTS & set(words)


def rivals(role: str, names: list[str]) -> ValueError:
    """Say that several readings remain."""
    return ValueError(
        f"the columns {listed(names)} could each give the {role}: name the right one with "
        f"{role}= (--{role}-column), or rename the others"
    )


def no_column(role: str, header: list[str], given: str | bool | None) -> ValueError:
    """Say which column a header lacks."""
    return ValueError(
        f"there is no column {given or role!r} among {listed(filter(None, header)) or 'none'}: "
        f"add a header, or name the column with {role}= (--{role}-column)"
    )


def _key(header: str) -> str:
    return "".join(words_of(header.replace("#", " no "))) or header.strip()
