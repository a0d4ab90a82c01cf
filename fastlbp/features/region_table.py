"""A table with a row for each region of one image."""

from collections.abc import Iterable, Mapping
from typing import Any

from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.features.selection import Chosen, Selection, Wanted, choose
from fastlbp.parts.channels import Channel, checked_channels
from fastlbp.parts.engine import open_layers
from fastlbp.parts.inputs import ImageLike


@public
def region_table(
    image: ImageLike,
    regions: ImageLike,
    descriptors: Wanted | Iterable[Wanted] | Mapping[Any, Any],
    *,
    mask: ImageLike | None = None,
    channel: Channel = None,
    channel_axis: int | None = None,
    volume: bool = False,
) -> dict[str, Array]:
    """Describe each labelled region of an image, as columns that are ready for pandas.

    Parameters
    ----------
    image : array, path or Pillow image
    regions : integer array of the image's shape, path or Pillow image
        0 is the background. Each other label that occurs gets a row, however large it is.
    descriptors : str, list of str, or dict
        A descriptor's name, several, or ``{name: options}``. ``{name: function}`` calls a function
        of your own on each region's crop, with the region as a boolean ``mask=``.
    mask : array of the image's shape, path or image, optional
        Measure only where it is not zero.
    channel : int, list of ints or "each", optional
        Describe one band, or several.
    channel_axis : int, optional
        The axis of the bands, if the image does not name it.
    volume : bool
        Read the image and the regions as (slices, rows, cols). ``lbp_top`` always does.

    Returns
    -------
    dict of arrays
        ``"region"``, the labels in rising order; ``"pixels"``, how many of each were measured; then
        the features. A region that is too small to measure has zeros for a histogram, and NaN for a
        statistic. Descriptors whose columns would share a name put their own name in front.

    Examples
    --------
    >>> image = np.arange(24, dtype=np.uint8).reshape(4, 6)
    >>> table = fastlbp.region_table(image, np.where(image < 6, 7, 900), "color_moments")
    >>> [table[name].tolist() for name in ("region", "pixels", "mean_red")]
    [[7, 900], [6, 18], [2.5, 14.5]]
    """
    selection = Selection(_chosen(descriptors, volume), checked_channels(channel, channel_axis))
    selection.require_regions()
    if regions is None:
        raise TypeError("regions must be a label image, not None")
    layers = open_layers(image, selection.ndim, selection.channels, mask, regions)
    labels, areas, tables = selection.of_regions(layers)
    table = {"region": labels, "pixels": areas}
    for names, rows in zip(
        selection.columns(layers.picture.pixels.shape, False, tables), tables, strict=True
    ):
        if taken := table.keys() & names:
            raise ValueError(f"the table has a column {taken.pop()!r} already: choose another name")
        table |= zip(names, rows.T, strict=True)
    return table


def _chosen(descriptors: Any, volume: bool) -> list[Chosen]:
    if isinstance(descriptors, str) or callable(descriptors):
        descriptors = [descriptors]
    if not isinstance(descriptors, Mapping):
        descriptors = dict.fromkeys(descriptors)
    shared = {"volume": True} if volume else {}
    return [
        choose(value, shared, str(key))
        if callable(value)
        else choose(key, dict(value or {}) | shared)
        for key, value in descriptors.items()
    ]
