"""Swaps the drop-ins into the libraries that they stand in for."""

import contextlib
import functools
import importlib
import inspect
import sys
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from fastlbp.compat.import_hook import AfterImport
from fastlbp.compat.tally import count

Function = Callable[..., Any]

# A library's module, our module, and the name that both have. The original may be defined in any
# module under the library's.
_DROP_INS = (
    ("skimage.feature", "skimage", "local_binary_pattern"),
    ("skimage.feature", "skimage", "hog"),
    ("skimage.feature", "skimage", "graycomatrix"),
    ("skimage.feature", "skimage", "graycoprops"),
    ("skimage.feature", "skimage", "multiscale_basic_features"),
    ("skimage.filters", "skimage", "gabor"),
    ("mahotas.features", "mahotas", "lbp"),
    ("mahotas.features", "mahotas", "haralick"),
    ("skfuzzy", "skfuzzy", "cmeans"),
    ("skfuzzy", "skfuzzy", "cmeans_predict"),
    ("sklearn.metrics.pairwise", "sklearn", "additive_chi2_kernel"),
    ("sklearn.metrics.pairwise", "sklearn", "chi2_kernel"),
)

_lock = threading.RLock()
_originals: dict[Function, Function] = {}  # by replacement, while patched
_this_call = threading.local()  # Its is_replaced stays true unless the drop-in asks the original.


def patch() -> contextlib.AbstractContextManager[Any]:
    """Make scikit-image, scikit-learn, mahotas and scikit-fuzzy run our drop-ins, in this process.

    It also reaches the names that modules have already imported from them. It imports none of
    them: each is patched when the program imports it. A call with an argument that a drop-in does
    not know goes to the original.

    Returns
    -------
    context manager
        Optional: leaving it undoes what this call did.

    Examples
    --------
    >>> import skimage.feature
    >>> with fastlbp.compat.patch():
    ...     skimage.feature.hog(np.eye(24)).shape
    (81,)
    """
    undo = contextlib.ExitStack()
    with _lock:
        if _watcher in sys.meta_path:
            return undo
        sys.meta_path.insert(0, _watcher)
        for name, module in list(sys.modules.items()):
            if _is_theirs(name) and module:
                _patch_module(module)
    undo.callback(unpatch)
    return undo


def unpatch() -> None:
    """Put the originals back, also in modules that were imported since ``patch``.

    Examples
    --------
    >>> _ = fastlbp.compat.patch()
    >>> fastlbp.compat.unpatch()
    """
    with _lock:
        if _watcher in sys.meta_path:
            sys.meta_path.remove(_watcher)
        _swap(_originals)
        _originals.clear()


def unpatched(function: Function) -> Function:
    """Return a library's own function, given that or its replacement."""
    _this_call.is_replaced = False
    return _originals.get(function, function)


def patched_names() -> list[str]:
    """Name the originals, in the order by which the tally numbers them."""
    return [f"{theirs}.{name}" for theirs, _, name in _DROP_INS]


def _is_within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


@functools.cache
def _is_theirs(module: str) -> bool:
    return any(_is_within(module, theirs) for theirs, _, _ in _DROP_INS)


def _patch_module(module: ModuleType) -> None:
    with _lock:
        for number, (theirs, _, name) in enumerate(_DROP_INS):
            original: Any = _names_in(module).get(name)
            is_new = inspect.isfunction(original) and original not in _originals
            if is_new and _is_within(module.__name__, theirs) and _watcher in sys.meta_path:
                replacement = _replacement(original, number)
                _originals[replacement] = original
                _swap({original: replacement})


_watcher = AfterImport(_is_theirs, _patch_module)


@functools.cache
def _drop_in(number: int) -> tuple[Function, frozenset[str]]:
    """Import a drop-in, and with it Numba, at its first call. Its arguments' names come too."""
    _, ours, name = _DROP_INS[number]
    function = getattr(importlib.import_module(f"{__package__}.{ours}"), name)
    return function, frozenset(inspect.signature(function).parameters)


def _replacement(original: Function, number: int) -> Function:
    # With the original's name, it pickles as the original does, for processes patched or not.
    @functools.wraps(original)
    def replacement(*args: Any, **keywords: Any) -> Any:
        if replacement in _originals:
            drop_in, names = _drop_in(number)
            if len(args) <= drop_in.__code__.co_argcount and names.issuperset(keywords):
                _this_call.is_replaced = True
                with contextlib.suppress(NotImplementedError):
                    result = drop_in(*args, **keywords)
                    count(number, is_replaced=_this_call.is_replaced)
                    return result
            count(number, is_replaced=False)
        return original(*args, **keywords)

    return replacement


def _swap(new_for_old: dict[Function, Function]) -> None:
    by_identity = {id(old): new for old, new in new_for_old.items()}
    for module_name, module in list(sys.modules.items()):
        places = [_names_in(module)]
        if _is_theirs(module_name):  # scikit-learn's estimators look their kernels up in a dict.
            places += [value for value in list(places[0].values()) if type(value) is dict]
        for place in places:
            for name, value in list(place.items()):
                if id(value) in by_identity:
                    place[name] = by_identity[id(value)]


def _names_in(module: Any) -> dict[str, Any]:
    """Asking a lazy module itself for its names would load it."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}
