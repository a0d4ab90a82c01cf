"""The map of local binary patterns."""

import numpy as np

from fastlbp._kernels.lbp.strips import CONSTANT, EDGE, REFLECT, VALID
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.options import one_of
from fastlbp._runtime.pool import run_ranges
from fastlbp._runtime.signatures import public
from fastlbp.features.lbp.patterns import Pattern, find_pattern
from fastlbp.parts.channels import Channel
from fastlbp.parts.engine import per_channel
from fastlbp.parts.inputs import ImageLike, checked_image

_BORDERS = {"reflect": REFLECT, "edge": EDGE, "constant": CONSTANT, "valid": VALID}
_SMALL_IMAGE = 2**12


@public
def lbp_codes(
    image: ImageLike,
    *,
    points: int = 8,
    radius: float | None = None,
    mapping: str | None = None,
    border: str = "reflect",
    channel: Channel = None,
    channel_axis: int | None = None,
) -> Array:
    """Compute each pixel's local binary pattern.

    A bit is 1 where neighbour >= centre. Bit 0 is the east neighbour; bits go counter-clockwise.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        Colour is converted to grey.
    points : int
        The number of neighbours: up to 64 without a mapping, 24 with "ri", and 4096 otherwise.
    radius : float, optional
        Sample a circle of this radius bilinearly. The default is the 3x3 square.
    mapping : {"u2", "ri", "riu2"}, optional
        Label uniform codes, codes up to rotation, or uniform codes up to rotation.
    border : {"reflect", "edge", "constant", "valid"}
        Pad as ``np.pad`` does, or with "valid" drop ``ceil(radius)`` pixels a side.
    channel : int, list of ints or "each", optional
        Code one band, or several along a new first axis.
    channel_axis : int, optional
        The axis of the bands, if the image does not name it.

    Returns
    -------
    array of shape (H, W), or smaller if "valid"
        In the smallest unsigned dtype that holds every label.

    References
    ----------
    Ojala, Pietikainen and Maenpaa, "Multiresolution gray-scale and rotation invariant texture
    classification with local binary patterns", IEEE TPAMI 24(7), 2002.

    Examples
    --------
    >>> image = np.array([[0, 9, 0], [0, 5, 5], [0, 0, 0]], np.uint8)
    >>> fastlbp.lbp_codes(image, border="valid")  # East is 1 and north is 4.
    array([[5]], dtype=uint8)
    >>> fastlbp.lbp_codes(np.ones((40, 60)), points=16, radius=2).dtype
    dtype('uint16')
    """
    pattern = find_pattern(points, radius, mapping)
    padding = _BORDERS[one_of("border", border, _BORDERS)]
    return per_channel(
        lambda band: _label(band, pattern, padding), image, channel, channel_axis, "lbp_codes"
    )


def _label(image: Array, pattern: Pattern, padding: int) -> Array:
    pixels = checked_image(image, pattern.side, pattern.name)
    margin = 0 if padding == VALID else pattern.reach
    rim = 2 * (pattern.reach - margin)
    rows, cols = pixels.shape[0] - rim, pixels.shape[1] - rim
    labels = np.empty((rows, cols), pattern.mapping.dtype)
    if pixels.size <= _SMALL_IMAGE:
        pattern.label(pixels, -margin, rows, padding, labels.ravel())
    else:
        _label_bands(pixels, pattern, margin, padding, labels)
    return labels


def _label_bands(pixels: Array, pattern: Pattern, margin: int, padding: int, labels: Array) -> None:
    def label(start: int, stop: int) -> None:
        top = max(start - margin, 0)
        band = pixels[top : stop - margin + 2 * pattern.reach]
        pattern.label(band, start - margin - top, stop - start, padding, labels[start:stop].ravel())

    run_ranges(label, len(labels), pattern.band_rows(pixels, *labels.shape))
