"""The stamp by which a picture from ``fastlbp segment`` is known, with its photograph."""

import contextlib
import hashlib
import os
import re
from pathlib import Path

ENDINGS = "_disc.png", "_exudates.png", "_overlay.png"
STAMP_KEY = "fastlbp source"

# A text chunk right after the header. A picture that was edited and saved again is its editor's.
_STAMPED = re.compile(rb"\x89PNG.{33}tEXt%b\0([0-9a-f]{16})" % STAMP_KEY.encode(), re.DOTALL)


def stamp_of(photograph: str) -> str:
    """Return the stamp that a photograph's pictures bear."""
    return hashlib.sha256(os.fsencode(os.path.realpath(photograph))).hexdigest()[:16]


def stamp_in(picture: Path) -> str | None:
    """Return the stamp in a file, if it has one."""
    with contextlib.suppress(OSError):
        if picture.is_file():
            with picture.open("rb") as file:
                found = _STAMPED.match(file.read(128))
            return found[1].decode() if found else None
    return None
