"""Names of classes, patients and sites: which spellings are one, and which texts are no names."""

import collections
import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from fastlbp._runtime.arrays import Array

MAX_NAME_LENGTH = 256

# The letter case counts: Na and Nan are names.
_BLANKS = (
    "",
    "-",
    "?",
    ".",
    "NA",
    "na",
    "N/A",
    "n/a",
    "n.a.",
    "<NA>",
    "NaN",
    "nan",
    "NULL",
    "null",
)
_SPREADSHEET_ERROR = re.compile(r"#N/?[ADVB]|#\D.*[!?]|##+|Err:\d+")


def fold_case(text: str) -> str:
    """Return what two spellings share if they differ only in case, spaces or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words_of(text: str) -> list[str]:
    """Split a name at punctuation, capitals and digits.

    Examples
    --------
    >>> words_of("NoDR"), words_of("a. Training_Set400")
    (['no', 'dr'], ['a', 'training', 'set', '400'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", text)
    return re.findall(r"\d+|[^\W\d_]+", fold_case(spaced))


def name_key(text: str) -> str:
    """Return what all spellings of a name share: "Normal." or 07.0, say."""
    name = fold_case(text)
    number = re.fullmatch(r"0*(\d+)(\.0{0,2})?", name)
    return number[1] if number else name.removesuffix(".")


def one_spelling(texts: list[str]) -> Array:
    """Give each name its commonest spelling."""
    usual: dict[str, str] = {}
    counts = collections.Counter(texts)
    spelling = {
        text: usual.setdefault(name_key(text), unicodedata.normalize("NFC", " ".join(text.split())))
        for text in sorted(counts, key=lambda text: (counts[text], text), reverse=True)
    }
    return np.array([spelling[text] for text in texts])


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or says that it is: NA or #REF!, say."""
    return text in _BLANKS or bool(_SPREADSHEET_ERROR.fullmatch(text))


def names_a_split(text: str) -> bool:
    """Whether a name holds the word train, test or val."""
    words = {word.removesuffix("set") for word in words_of(text)}
    return bool(words & {"train", "training", "test", "testing", "val", "valid", "validation"})


def listed(names: Iterable[str]) -> str:
    """Quote the first few names."""
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:12] + ["..."] * (len(shown) > 12))
