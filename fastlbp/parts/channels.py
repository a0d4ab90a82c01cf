"""The options ``channel`` and ``channel_axis``: which bands to measure, and where they lie."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import whole_number

Channel: TypeAlias = int | Sequence[int] | str | None


class Channels(NamedTuple):
    """The two options, checked."""

    wanted: int | tuple[int, ...] | str | None = None
    axis: int | None = None

    @property
    def are_several(self) -> bool:
        """Whether a result has a first axis of bands."""
        return isinstance(self.wanted, tuple | str)

    def of(self, shape: tuple[int, ...], ndim: int) -> Sequence[int | None]:
        """Return the bands to measure, of pixels with bands last. None stands for all together."""
        if self.wanted is None:
            return [None]
        if not (ndim <= len(shape) <= ndim + 1 and (count := (*shape, 1)[ndim])):
            raise ValueError(f"channel= needs one image, not shape {shape}: see extract()")
        if isinstance(self.wanted, str):
            return range(count)
        bands = self.wanted if isinstance(self.wanted, tuple) else (self.wanted,)
        if max(bands) >= count:
            raise ValueError(f"there is no channel {max(bands)} in an image of shape {shape}")
        return bands

    def joined(self, results: Sequence[Array]) -> Array:
        """Return one result, given that of each band."""
        return np.stack(results) if self.are_several else results[0]

    def named(self, columns: list[str], shape: tuple[int, ...], ndim: int) -> list[str]:
        """Repeat the names of one band's values for all that are measured."""
        if not self.are_several:
            return columns
        return [f"band{band}_{name}" for band in self.of(shape, ndim) for name in columns]

    def axis_in(self, shape: tuple[int, ...], ndim: int) -> int | None:
        """Return the bands' axis in an array that names none of its axes, if it has one."""
        if self.axis is not None:
            if len(shape) != ndim + 1 or not -len(shape) <= self.axis < len(shape):
                raise ValueError(
                    f"channel_axis={self.axis} needs one {'image' if ndim == 2 else 'volume'} "
                    f"with bands, which has {ndim + 1} axes, not shape {shape}"
                )
            return self.axis % len(shape)
        if len(shape) != ndim + 1:
            return None
        if self.wanted is not None and shape[-1] > 4 and shape[-1] >= min(shape[-3:-1]):
            raise ValueError(
                f"the bands of shape {shape} may lie on the first axis or on the last: say which "
                "with channel_axis=0 or channel_axis=-1"
            )
        return ndim


TOGETHER = Channels()


def checked_channels(channel: Any, axis: Any = None) -> Channels:
    axis = None if axis is None else whole_number("channel_axis", axis, -4, 3)
    if isinstance(channel, str):
        if channel != "each":
            raise ValueError(f"channel must be a band's number, a list or 'each', not {channel!r}")
    elif isinstance(channel, Sequence) or getattr(channel, "ndim", False):
        given, channel = channel, tuple([whole_number("channel", each, 0) for each in channel])
        if not channel or len(set(channel)) < len(channel):
            raise ValueError(f"channel must list at least one band, and none twice, not {given!r}")
    elif channel is not None:
        channel = whole_number("channel", channel, 0)
    return Channels(channel, axis)
