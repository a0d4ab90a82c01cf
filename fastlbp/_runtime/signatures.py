"""What ``help`` shows of a public function, and what a misspelt option raises."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from fastlbp._runtime.options import unknown_option

Function = TypeVar("Function", bound=Callable[..., Any])


def show_signature(function: Callable[..., Any], parameters: Iterable[inspect.Parameter]) -> None:
    """Show names and defaults alone. Types are in the docstring, in words."""
    bare = [each.replace(annotation=each.empty) for each in parameters]
    vars(function)["__signature__"] = inspect.Signature(bare)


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
