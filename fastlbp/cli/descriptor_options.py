"""Command-line options made from the descriptors' declarations."""

import argparse
import collections
import contextlib
import functools
import re
import types
import typing
from typing import Any

from fastlbp._runtime.signatures import parameter_docs
from fastlbp.features.descriptors import Descriptor
from fastlbp.parts.partitions import PartOptions

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class _InOrder(argparse.Action):
    """Lists descriptors and their options as typed, since each option belongs to the one before."""

    def __call__(self, parser: Any, args: Any, text: Any, flag: str | None = None) -> None:
        args.typed = [*args.typed, (self.dest.removeprefix("option:"), self.const or text)]


def add_descriptor_options(
    parser: argparse.ArgumentParser, descriptors: dict[str, Descriptor], purpose: str
) -> None:
    """Add ``--descriptor`` and all their options, which stay text until the descriptor is known."""
    # Before Python 3.14, argparse takes the -1000,400 of --value-range for a flag.
    vars(parser)["_negative_number_matcher"] = re.compile(r"-\.?\d")
    parser.set_defaults(typed=[])
    parser.add_argument("--descriptor", action=_InOrder, choices=list(descriptors), help=purpose)
    group = parser.add_argument_group(
        "options of the descriptors", "Join several values with commas, as in --points 8,16."
    )
    # For each option, the descriptors that say each thing of it.
    helps: dict[str, dict[str, list[str]]] = collections.defaultdict(dict)
    switches = set()
    for declared in descriptors.values():
        docs = parameter_docs(declared.function)
        for name, default in declared.options.items():
            text = " ".join(docs.get(name, ("", ""))[1].split())
            text += "" if default is None else f" Default: {_as_typed(default)}."
            helps[name].setdefault(text, []).append(declared.name)
            switches |= {name} if isinstance(default, bool) else set()
    for name, texts in helps.items():
        text = " ".join(
            said if len(owners) > len(descriptors) / 2 else f"[{', '.join(owners)}] {said}"
            for said, owners in sorted(texts.items(), key=lambda each: -len(each[1]))
        )
        text = text.replace("%", "%%").replace("``", "")
        add = functools.partial(group.add_argument, action=_InOrder, dest=f"option:{name}")
        if name == "volume":
            text = "Read each image, mask and label image as a volume."
            add("--volume", nargs=0, const="true", help=text)
            continue
        add(_flag(name), metavar="{true,false}" if name in switches else name.upper(), help=text)
        if name in switches:
            add(_flag(f"no_{name}"), nargs=0, const="false", help=f"As {_flag(name)} false.")


def chosen_descriptors(
    args: argparse.Namespace, descriptors: dict[str, Descriptor], default: str | None = None
) -> list[tuple[Descriptor, dict[str, Any]]]:
    """Return each descriptor with the options that follow it.

    Those before the first serve all, and so does ``--volume`` wherever it stands.
    """
    shared: dict[str, str] = {}
    chosen: list[tuple[str, dict[str, str]]] = []
    for name, text in args.typed:
        if name == "descriptor":
            chosen.append((text, {}))
        else:
            (chosen[-1][1] if chosen and name != "volume" else shared)[name] = text
    if len(chosen) > 1 and (own := shared.keys() - {"volume", *PartOptions._fields}):
        raise ValueError(
            f"with several descriptors, {_flag(min(own))} must follow its --descriptor"
        )
    if not chosen and default:
        chosen = [(default, {})]
    return [
        (descriptors[name], _parsed(shared | typed, descriptors[name], descriptors))
        for name, typed in chosen
    ]


def _parsed(
    typed: dict[str, str], declared: Descriptor, descriptors: dict[str, Descriptor]
) -> dict[str, Any]:
    """Read options as the descriptor's annotations ask for them."""
    options = {}
    for name, text in typed.items():
        if name not in declared.options:
            owners = [each for each in descriptors.values() if name in each.options]
            owners.sort(key=lambda each: (each.measure.dimensions, len(each.name)))  # plain first
            raise ValueError(
                f"{declared.name} has no option {_flag(name)}: "
                f"it belongs to --descriptor {', '.join(each.name for each in owners)}"
            )
        try:
            options[name] = parse_value(text, declared.annotations[name])
        except ValueError:
            kind = parameter_docs(declared.function).get(name, ("another value",))[0]
            raise ValueError(f"{_flag(name)} takes {kind}, not {text!r}") from None
    return options


def parse_value(text: str, annotation: Any) -> Any:
    """Read text as the first type in the annotation that fits it."""
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    text = text.strip()
    if origin in (types.UnionType, typing.Union):
        if types.NoneType in members and text.lower() == "none":
            return None
        for member in sorted(members, key=lambda member: member is str):  # Any text is a str.
            with contextlib.suppress(ValueError):
                return parse_value(text, member)
    elif origin is typing.Literal:
        return next((member for member in members if str(member) == text), text)
    elif origin:
        return tuple(parse_value(part, members[0]) for part in text.strip("()[]").split(","))
    elif annotation is bool and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    elif annotation in (int, float) or (annotation is str and "," not in text):
        return annotation(text)
    raise ValueError(f"{text!r} is no {annotation}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _as_typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else str(value).lower()
