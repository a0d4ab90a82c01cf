"""Which class is the healthy one, which classes are wanted, and which labels are no classes."""

import collections
import re
from collections.abc import Collection, Iterable
from typing import Any

from fastlbp.datasets.names import listed, name_key, words_of

_HEALTHY = (
    *("normal", "normalfundus", "healthy", "control", "benign", "negative", "no", "absent", "n"),
    *("good", "ok", "pass"),
)
_NEGATIONS = "no{}", "non{}", "not{}", "without{}", "{}negative"
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")


def healthy_class(classes: Iterable[Any]) -> int | None:
    """Return the position of the healthy class, if the names say which it is.

    Examples
    --------
    >>> healthy_class(["not ok", "OK"]), healthy_class(["NoDR", "DR"]), healthy_class([1, 0])
    (1, 0, 1)
    >>> healthy_class(["refer", "routine"]) is None
    True
    """
    texts = [str(each) for each in classes]
    names = ["".join(words_of(text)) for text in texts]
    found = [at for at, name in enumerate(names) if name in _HEALTHY]
    if len(names) == 2 and not found:
        numbers = [as_number(text) for text in texts]
        for at, (own, other) in enumerate([numbers, numbers[::-1]]):
            negated = [form.format(names[1 - at].removesuffix("positive")) for form in _NEGATIONS]
            if names[at] in negated or (own is not None and other is not None and own < other):
                found.append(at)
    return found[0] if len(found) == 1 else None


def as_number(text: str) -> float | None:
    """Return the number that a name spells, if it does. False is 0, and True is 1."""
    name = name_key(text).removesuffix("%").strip()
    if _NUMBER.fullmatch(name):
        return float(name.replace(",", "."))
    return {"false": 0.0, "true": 1.0}.get(name)


def pick_classes(classes: Collection[Any], names: Collection[str]) -> set[str]:
    """Return the names that ``classes=`` asks for, in any spelling."""
    if isinstance(classes, str) or not len(classes):
        raise TypeError(f"classes must be a list of names, not {classes!r}")
    known = {name_key(name): name for name in sorted(names) if name}
    for name in map(str, classes):
        if name_key(name) not in known:
            advice = ": give each its own word, without commas" if "," in name else ""
            among = ", ".join(known.values())
            raise ValueError(f"there is no class {name!r} among {among:.1000}{advice}")
    wanted = {name_key(str(name)) for name in classes}
    return {name for name in names if name_key(name) in wanted}


def lists_of_labels(labels: Iterable[str]) -> set[str]:
    """Return the labels that list several classes, rather than name one.

    Examples
    --------
    >>> lists_of_labels(["brvo", "brvo;glaucoma", "DR, mild", "DR, severe"])
    {'brvo;glaucoma'}
    """
    names = {label: re.sub(r"[][(){}'\"]", "", name_key(label)) for label in set(labels)}
    # A comma may be part of a name, so only whole labels and the items of other lists are classes.
    items = collections.Counter(
        item.strip() for name in set(names.values()) for item in set(re.split(r"[;|]", name))
    )
    known = {*names.values(), *(item for item, count in items.items() if count > 1)}
    lists = set()
    for label, name in names.items():
        parts = [part.strip() for part in re.split(r"[;|,]", name) if part.strip()]
        enough = any if as_number(name) is None else all  # 0,5 is a number beside 0.
        if len(parts) > 1 and enough(part in known for part in parts):
            lists.add(label)
    return lists


def refuse_measurements(labels: list[str]) -> None:
    """Refuse labels that are fractions, unless they are a few grades that many images share."""
    names = list(dict.fromkeys(labels))
    values = [value for value in map(as_number, names) if value is not None]
    step = 1 if len(values) > 10 else 0.5  # Half grades are classes even where none repeats.
    are_many = len(values) > max(len(names) / 2, min(10, len(labels) / 2))
    if are_many and any(value % step for value in values):
        raise ValueError(
            f"the labels {listed(names[:3])} and so on are continuous numbers, not classes: put "
            "them into classes, or name another column with label= (--label-column)"
        )
