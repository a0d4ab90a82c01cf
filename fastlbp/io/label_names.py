"""What a class's name says about it."""

import re
from collections.abc import Iterable
from typing import Any

# The surest way comes first, so that "normal" beats "normal-tension glaucoma".
_HEALTHY_NAMES = (
    r"\A[\W\d]*(normals?|healthy)\W*\Z",
    r"\A[\W\d]*(no|non|not|controls?|neg|negative)\b(?!\W*(normal|healthy|proliferative))",
    r"(?<!no[nt]\W)\b(normals?|healthy)\b(?!\W*(tension|pressure))",
)


def healthy_class(classes: Iterable[Any]) -> int | None:
    """Return the position of the one class called normal, healthy, control or "no ...", if any.

    Examples
    --------
    >>> healthy_class(["abnormal", "Normal"]), healthy_class(["brick", "grass"])
    (1, None)
    """
    names = [str(name).replace("_", " ") for name in classes]
    for pattern in _HEALTHY_NAMES:
        if found := [at for at, name in enumerate(names) if re.search(pattern, name, re.I)]:
            return found[0] if len(found) == 1 else None
    return None
