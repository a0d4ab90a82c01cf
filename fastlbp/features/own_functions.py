"""A plain function as a descriptor."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import switch
from fastlbp.parts.inputs import takes_no_mask
from fastlbp.parts.measure import Measure
from fastlbp.parts.scene import Scene, Shape


class OwnFunction(Measure):
    """Calls it on each crop. Its values' number is not known beforehand, so each is one object."""

    dimensions, length, empty, takes_any_bands = (2, 3), 1, None, True
    dtype = map_dtype = object

    def __init__(self, function: Callable[..., Any], name: str, options: dict[str, Any]) -> None:
        self.function, self.name = function, name
        self.ndim = 3 if switch("volume", options.get("volume", False)) else 2
        self.options = {k: v for k, v in options.items() if k != "volume" or takes(function, k)}
        self.wants_mask = takes(function, "mask")

    def columns(self, shape: Shape) -> list[str]:
        return []

    def describe(self, scene: Scene) -> Array:
        options = self.options
        if (inside := scene.inside()) is not None:
            if not self.wants_mask:
                raise TypeError(
                    f"{self.name} needs an argument mask=, for masks and regions. Or else "
                    f"{takes_no_mask(self.name)}"
                )
            options = options | {"mask": inside != 0}
        result, boxed = self.function(scene.pixels, **options), np.empty(1, object)
        # A copy: the function may return a view of the image, or refill one buffer.
        boxed[0] = values = np.concatenate([result], axis=None)
        if values.dtype.kind not in "buif":
            raise TypeError(f"the descriptor must return real numbers, not {result!r:.60}")
        return boxed

    def unboxed(self, result: Array) -> Array:
        """Put numbers in the objects' place: NaN for a part that had nothing inside."""
        if result.shape == (1,):
            return np.asarray(result[0])
        found = [each for each in result.flat if each is not None]
        if len(lengths := sorted({each.size for each in found})) > 1:
            raise ValueError(f"{self.name} gave {lengths[0]} values, but elsewhere {lengths[-1]}")
        empty = np.full(lengths or 1, np.nan)
        rows = np.array([empty if each is None else each for each in result.flat])
        return rows.reshape(*result.shape[:-1], empty.size)


def takes(function: Callable[..., Any], keyword: str) -> bool:
    try:
        inspect.signature(function).bind_partial(**{keyword: None})
    except TypeError:
        return False
    except ValueError:  # A compiled function may not tell.
        pass
    return True
