"""What ``help`` shows of a public function, and what a misspelt option raises."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from fastlbp._runtime.options import unknown_option

Function = TypeVar("Function", bound=Callable[..., Any])

_PARAMETER = re.compile(r"^(\w+(?:, \w+)*) : (.*)((?:\n {4}.*)*)", re.MULTILINE)


def show_signature(function: Callable[..., Any], parameters: Iterable[inspect.Parameter]) -> None:
    """Show names and defaults alone. Types are in the docstring, in words."""
    bare = [each.replace(annotation=each.empty) for each in parameters]
    vars(function)["__signature__"] = inspect.Signature(bare)


def parameter_docs(function: Callable[..., Any]) -> dict[str, tuple[str, str]]:
    """Return each parameter's type and indented description, from a NumPy-style docstring."""
    entries = _PARAMETER.findall(inspect.getdoc(function) or "")
    return {name: (kind, text) for names, kind, text in entries for name in names.split(", ")}


def public(function: Function) -> Function:
    """Give a function or an ``__init__`` such a signature, and suggest the nearest option."""
    parameters = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except TypeError:
            if not (unknown := options.keys() - parameters.keys()):
                raise
        known = [name for name, each in parameters.items() if each.default is not each.empty]
        is_class = function.__name__ == "__init__"
        name = type(arguments[0]).__name__ if is_class else function.__qualname__
        raise unknown_option(name, unknown, known)

    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    show_signature(shown := function if takes_any else checked, parameters.values())
    return cast(Function, shown)


def result_class(kind: Function) -> Function:
    """Give a dataclass such a signature, without its private fields."""
    make = vars(kind)["__init__"]
    fields = inspect.signature(make).parameters.values()
    show_signature(make, (each for each in fields if not each.name.startswith("_")))
    return kind
