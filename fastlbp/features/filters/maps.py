"""Maps of smoothed brightness, edges, curvature and structure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.features.descriptors import Descriptor
from fastlbp.features.filters.filled import FilledOutside
from fastlbp.features.filters.filter_bank import BLOCK, FilterBank
from fastlbp.parts.channels import Channel
from fastlbp.parts.engine import describe
from fastlbp.parts.inputs import ImageLike
from fastlbp.parts.measure import NothingToMeasure
from fastlbp.parts.partitions import PartOptions, Windows
from fastlbp.parts.scene import Scene, Shape, whole_box


class _FilterMaps(FilledOutside):
    """Each pixel is a window of side 1 that looks around."""

    name, looks_around, own_parts = "filter_maps", (Windows,), PartOptions(window=(1, 1))

    def __init__(self, filters: Any, scales: Any) -> None:
        self.bank = FilterBank(filters, scales)
        # Bytes are filtered alike in every tile, even where a mask's mean makes them floats.
        self.bank_for_bytes = FilterBank(self.bank.filters, self.bank.scales, single=True)
        self.length, self.reach = len(self.bank.columns), self.bank.reach

    def columns(self, shape: Shape) -> list[str]:
        return self.bank.columns

    def describe(self, scene: Scene) -> Array:
        raise NothingToMeasure("the mask leaves no pixel")  # It is asked only of an empty map.

    def window_tile(self, windows: Windows) -> tuple[int, int]:
        return BLOCK[0] * BLOCK[1], BLOCK[1]

    def fill_windows(self, scene: Scene, windows: Windows, out: Array) -> bool:
        own = windows.frame(whole_box(windows.shape), 0, scene.shape)
        bank = self.bank_for_bytes if scene.pixels.itemsize == 1 else self.bank
        bank.fill(self.filled(scene), own, out)
        if scene.mask is not None:
            out[scene.mask[own] == 0] = np.nan
        return True


@public
def filter_maps(
    image: ImageLike,
    *,
    filters: Sequence[str] = ("smooth", "edges", "hessian"),
    scales: Sequence[float] = (1, 2, 4, 8),
    mask: ImageLike | None = None,
    channel: Channel = None,
    channel_axis: int | None = None,
    out: Any = None,
) -> Any:
    """Map the Gaussian filters that pixel classifiers start from.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or image
        Colour is converted to grey. Values are not rescaled, and the edge's pixels go on for ever.
    filters : tuple of str
        Any of "smooth", the Gaussian mean; "edges", its Sobel magnitude; "hessian", the two
        eigenvalues of its curvature; and "structure", those of the image's structure tensor.
    scales : tuple of floats
        The Gaussians' standard deviations, in pixels, up to 128.
    mask : array of shape (H, W), path or image, optional
        Pixels outside are filtered as the mean of those inside, and are NaN in the result.
    channel : int, list of ints or "each", optional
        Filter one band, or several along a new first axis.
    channel_axis : int, optional
        The axis of the bands, if the image does not name it.
    out : array or path, optional
        Fill this array, .tif or .npy file, a tile at a time.

    Returns
    -------
    float32 array of shape (H, W, maps)
        For each scale, the filters in the order asked. Of two eigenvalues the larger is first.

    Examples
    --------
    >>> from skimage.data import brick
    >>> fastlbp.filter_maps(brick(), scales=(1, 4)).shape
    (512, 512, 8)
    """
    measure = _FilterMaps(filters, scales)
    return describe(measure, image, mask, None, channel, channel_axis, out, window=1)


FILTER_MAPS = Descriptor(filter_maps, _FilterMaps, None)  # for the command; it gives no row
