"""What a descriptor's docstring says of each option, for its transformer and the command."""

import inspect
import re

from fastlbp.features.descriptors import Descriptor

_PARAMETER = re.compile(r"^(\w+(?:, \w+)*) : (.*)((?:\n {4}.*)*)", re.MULTILINE)


def option_docs(declared: Descriptor) -> dict[str, tuple[str, ...]]:
    """Return each option's type and description, as its NumPy-style docstring words them."""
    found = {
        name: (kind, " ".join(text.split()))
        for names, kind, text in _PARAMETER.findall(inspect.getdoc(declared.function) or "")
        for name in names.split(", ")
    }
    return {name: found.get(name, ("", "")) for name in declared.options}
