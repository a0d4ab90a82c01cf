"""The optic disc."""

import dataclasses

import numpy as np
from PIL import Image, ImageDraw

from fastlbp._kernels.field import fill_outside
from fastlbp._runtime.arrays import Array
from fastlbp.features.inputs import ImageLike
from fastlbp.fundus import disc_position, disc_rim
from fastlbp.fundus.disc_position import disc_scores, locate_disc, thumbnail
from fastlbp.fundus.disc_rim import Rim, trace_rim
from fastlbp.fundus.field import Square, to_rgb_square

__all__ = ["OpticDisc", "find_optic_disc", "find_rim", "locate_disc"]

_CANDIDATES = 3
_RIVAL = 0.25  # of the best score: a place that scores less is not traced
_SIDEWAYS = 0.2  # the weight of scores for a photograph that lies on its side


@dataclasses.dataclass(frozen=True, eq=False)
class OpticDisc:
    """The optic disc, in the pixels of the photograph.

    Attributes
    ----------
    row, col : float
        The centre. The middle of the first pixel is (0, 0).
    radius : float
        That of a circle with the same area.
    mask : bool array of shape (H, W)
        The part of the disc that lies in the field of view.
    """

    row: float
    col: float
    radius: float
    mask: Array = dataclasses.field(repr=False)


def find_optic_disc(image: ImageLike) -> OpticDisc:
    """Find and outline the optic disc of a fundus photograph.

    The photograph should show about 30 to 60 degrees of the retina. If the disc is not in it,
    the result is the place that looks most like one.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        RGB or BGR, in any range of values. A blank image is an error.

    Returns
    -------
    OpticDisc
        With ``row``, ``col``, ``radius`` and ``mask``.

    Examples
    --------
    >>> import skimage.data
    >>> disc = fastlbp.fundus.find_optic_disc(skimage.data.retina())
    >>> print(disc.mask.shape, disc.mask[640, 230], disc.mask[700, 700])
    (1411, 1411) True False
    """
    square = to_rgb_square(image, disc_rim.SIDE)
    return _in_source(square, find_rim(square.image, square.mask))


def find_rim(image: Array, mask: Array) -> Rim:
    """Trace the likeliest places of a standardized image, and keep the best rim."""
    planes = thumbnail(image, mask)
    sideways = disc_scores(*(plane.T.copy() for plane in planes)).T
    scores = np.maximum(disc_scores(*planes), _SIDEWAYS * sideways)
    scale, least = disc_rim.SIDE // disc_position.SIDE, _RIVAL * scores.max()
    rims = []
    for _ in range(_CANDIDATES):
        row, col = divmod(int(scores.argmax()), disc_position.SIDE)
        if scores[row, col] < least:
            break
        rim = trace_rim(image, mask, row * scale + scale // 2, col * scale + scale // 2)
        rims.append((scores[row, col] * rim.clarity, rim))
        scores[max(row - 10, 0) : row + 11, max(col - 10, 0) : col + 11] = -1
    return max(rims, key=lambda pair: pair[0])[1]


def _in_source(square: Square, rim: Rim) -> OpticDisc:
    """Bring a rim back to the pixels of the photograph."""
    points = square.to_source(rim.points(len(square.mask)))
    # The centroid of the curve's area, from the triangles between neighbouring points.
    following = np.roll(points, 1, axis=1)
    areas = (points[0] * following[1] - points[1] * following[0]) / 2
    row, col = (points + following) @ areas / (3 * areas.sum()) - 0.5
    mask = _fill(points, square.source_shape)
    top, bottom = max(int(points[0].min()), 0), max(int(points[0].max()) + 1, 0)
    fill_outside(square.field_spans()[top:bottom], 1, mask[top:bottom].view(np.uint8))
    return OpticDisc(float(row), float(col), float(np.sqrt(abs(areas.sum()) / np.pi)), mask)


def _fill(points: Array, shape: tuple[int, ...]) -> Array:
    top, left = np.clip(points.min(axis=1).astype(int), 0, shape)
    bottom, right = np.clip(points.max(axis=1).astype(int) + 1, 0, shape)
    canvas = Image.new("1", (right - left, bottom - top))
    ImageDraw.Draw(canvas).polygon((points[::-1].T - (left, top)).ravel().tolist(), 1)
    mask = np.zeros(shape, bool)
    mask[top:bottom, left:right] = np.asarray(canvas) != 0
    return mask
