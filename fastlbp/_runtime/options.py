"""Checks of option values, with errors that name the option."""

import difflib
import math
import numbers
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

Choice = TypeVar("Choice")


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return ``value`` as an int within the bounds."""
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} must be a whole number, not {value!r}")
        value = int(value)
    if not least <= value <= most:
        bounds = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be {bounds}, not {value}")
    return int(value)


def positive_number(name: str, value: Any, most: float = math.inf) -> float:
    """Return ``value`` as a finite float above zero."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (0 < float(value) <= most and math.isfinite(value)):
        bound = "finite" if most == math.inf else f"at most {most}"
        raise ValueError(f"{name} must be above 0 and {bound}, not {value}")
    return float(value)


def switch(name: str, value: Any) -> bool:
    """Return ``value`` as True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(name: str, value: Choice, choices: Collection[Choice]) -> Choice:
    """Return ``value`` if it is among the choices."""
    if not (value is None or isinstance(value, str | int)) or value not in choices:
        listed = ", ".join(repr(choice) for choice in choices)
        raise ValueError(f"{name} must be one of {listed}, not {value!r}")
    return value


def chosen_names(option: str, given: Any, known: Sequence[str]) -> tuple[str, ...]:
    """Check a name, or several different ones in order."""
    names = (given,) if isinstance(given, str) else given
    if not isinstance(names, Sequence | np.ndarray):
        raise TypeError(f"{option} must be a sequence of names, not {given!r}")
    names = tuple([str(one_of(option, name, known)) for name in names])
    if not names or len(set(names)) < len(names):
        raise ValueError(f"{option} must hold at least one name, and none twice, not {given!r}")
    return names


def unknown_option(owner: str, unknown: Iterable[str], known: Collection[str]) -> TypeError:
    """Return the error for options that a function or class does not have."""
    name = min(unknown)
    nearest = difflib.get_close_matches(name, known, 1, 0.5)
    hint = f"did you mean {nearest[0]!r}? It" if nearest else "it"
    return TypeError(f"{owner} has no option {name!r}; {hint} has {', '.join(known) or 'none'}")
