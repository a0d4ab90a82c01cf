"""The table of descriptors, which ``extract``, the transformers and the command all read."""

import dataclasses
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

from fastlbp import features
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of, unknown_option
from fastlbp._runtime.signatures import show_signature
from fastlbp.parts.engine import Where, part_options
from fastlbp.parts.measure import Measure
from fastlbp.parts.partitions import WHOLE, PartOptions

Function = TypeVar("Function", bound=Callable[..., Array])

# A batch takes these beside the options: they come with each image, or apply to any function.
_NO_OPTIONS = ("mask", "regions", "channel", "channel_axis", "out")


@dataclasses.dataclass(frozen=True)
class Descriptor:
    """A public function from one image to features, and what the other interfaces know of it.

    Attributes
    ----------
    function
        ``function(image, *, <own options>, **where)``.
    measure
        The class that takes and checks its own options.
    transformer
        The name of its scikit-learn class, if it has one.
    """

    function: Callable[..., Array]
    measure: type[Measure]
    transformer: str | None

    @property
    def name(self) -> str:
        """The function's name, which ``--descriptor`` takes."""
        return self.function.__name__

    @functools.cached_property
    def options(self) -> dict[str, Any]:
        """The default of each option: its own, then those that choose parts."""
        _, *keywords = inspect.signature(self.function).parameters.values()
        return {each.name: each.default for each in keywords if each.name not in _NO_OPTIONS}

    @property
    def annotations(self) -> dict[str, Any]:
        """The type of each option: as annotated, or else that of its default."""
        stated = Where.__annotations__ | inspect.get_annotations(self.function, eval_str=True)
        return {name: stated.get(name, type(default)) for name, default in self.options.items()}

    @functools.cached_property
    def own_options(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.measure).parameters)

    @functools.cached_property
    def takes_parts(self) -> bool:
        """Whether it takes a mask, cells, a grid, windows and regions."""
        return "regions" in inspect.signature(self.function).parameters

    def configure(self, given: dict[str, Any]) -> tuple[Measure, PartOptions]:
        """Check some options, with no image at hand."""
        options = self.options | given
        if unknown := options.keys() - self.options.keys():
            raise unknown_option(self.name, unknown, self.options)
        measure = self.measure(**{name: options.pop(name) for name in self.own_options})
        return measure, part_options(measure, options)


_declared: dict[str, Descriptor] = {}


def descriptor(
    measure: type[Measure], *, transformer: str | None = None
) -> Callable[[Function], Function]:
    """Declare a function as a descriptor, which ``extract``, tables and the command then know.

    Parameters
    ----------
    measure : subclass of Measure
        Its ``__init__`` takes the function's own options, under the same names.
    transformer : str, optional
        The name of its scikit-learn class.
    """

    def declare(function: Function) -> Function:
        is_ours = function.__module__.startswith(f"{features.__name__}.")
        for other in () if is_ours else all_descriptors().values():
            if other.name == function.__name__ or (
                transformer and other.transformer == transformer
            ):
                taken = other.name if other.name == function.__name__ else transformer
                raise ValueError(f"the name {taken} is taken, by {other.function.__module__}")
        _spell_out_where(function)
        measure.function_name = function.__name__
        measure.keywords = tuple(inspect.signature(function).parameters)[1:]
        _declared[function.__name__] = Descriptor(function, measure, transformer)
        return function

    return declare


def _spell_out_where(function: Callable[..., Any]) -> None:
    """Put the options of ``Where`` in the place of ``**where``, for ``help``."""
    *own, last = inspect.signature(function).parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return
    where = [
        inspect.Parameter(name, last.KEYWORD_ONLY, default=getattr(WHOLE, name, None))
        for name in Where.__annotations__
    ]
    show_signature(function, [*own, *where])
    shared = (inspect.getdoc(Where) or "").partition("----------\n")[2]
    head, returns, tail = (inspect.getdoc(function) or "").partition("\n\nReturns\n")
    function.__doc__ = f"{head}\n{shared}{returns}{tail}"


def all_descriptors() -> dict[str, Descriptor]:
    """Return every descriptor by name, importing those that have not been used yet."""
    for module in pkgutil.walk_packages(features.__path__, f"{features.__name__}."):
        importlib.import_module(module.name)
    return dict(sorted(_declared.items()))


def find_descriptor(wanted: str | Callable[..., Any]) -> Descriptor | None:
    """Return the declaration of a function or of its name; None for a function of the user's."""
    if isinstance(wanted, str):
        known = _declared if wanted in _declared else all_descriptors()
        return known[one_of("descriptor", wanted, known)]
    return next((each for each in _declared.values() if each.function is wanted), None)
