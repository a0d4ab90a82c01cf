"""The optic disc."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from fastlbp._kernels.image.field import fill_outside
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.fundus import disc_position, disc_rim
from fastlbp.fundus.disc_confidence import LEAST_CONFIDENCE, confidence_of, measure_cues
from fastlbp.fundus.disc_position import disc_scores, thumbnail
from fastlbp.fundus.disc_rim import Rim, trace_rim
from fastlbp.fundus.field import Photograph, Square, to_rgb_square
from fastlbp.parts.inputs import ImageLike

_FIRST_PLACES, _PLACES = 3, 6  # how many places are tried at first, and in doubt
_SURE = 0.97
_SIDEWAYS = 0.2  # the weight of scores for a photograph that lies on its side


@dataclasses.dataclass(frozen=True, eq=False)
class OpticDisc:
    """The optic disc, in the pixels of the photograph.

    Attributes
    ----------
    row, col : float
        The centre, or NaN if no disc was found. The middle of the first pixel is (0, 0).
    radius : float
        That of a circle with the same area, or NaN.
    mask : bool array of shape (H, W)
        The part of the disc that lies in the field of view. It is empty if no disc was found.
    confidence : float
        From 0 to 1: how much the likeliest place looks like a disc. Below 0.5 none is found.
    """

    row: float
    col: float
    radius: float
    mask: Array = dataclasses.field(repr=False)
    confidence: float


class FoundRim(NamedTuple):
    """The likeliest rim in a standardized photograph, and how sure we are that it is a disc's."""

    square: Square
    rim: Rim
    confidence: float

    @property
    def is_disc(self) -> bool:
        return self.confidence >= LEAST_CONFIDENCE


@public
def find_optic_disc(image: ImageLike) -> OpticDisc:
    """Find and outline the optic disc of a fundus photograph.

    The photograph should show about 30 to 60 degrees of the retina. If it shows no disc, or
    is a picture of something else, the position is NaN and the mask is empty.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        RGB or BGR, in any range of values. A blank image is an error.

    Returns
    -------
    OpticDisc
        With ``row``, ``col``, ``radius``, ``mask`` and ``confidence``.

    Examples
    --------
    >>> import skimage.data
    >>> disc = fastlbp.fundus.find_optic_disc(skimage.data.retina())
    >>> print(disc.mask.shape, disc.mask[640, 230], disc.mask[700, 700])
    (1411, 1411) True False
    >>> macula = fastlbp.fundus.find_optic_disc(skimage.data.retina()[400:1000, 450:1050])
    >>> print(macula.row, macula.mask.any(), macula.confidence < 0.5)
    nan False True
    """
    photograph = Photograph.of(image)
    return disc_of(photograph, find_rim(photograph))


def find_rim(photograph: Photograph) -> FoundRim:
    """Find the likeliest rim, and judge whether it is a disc's."""
    square = to_rgb_square(photograph, disc_rim.SIDE)
    places = likely_places(square)
    found = _judged(square, *best_rim(square, places))
    if found.confidence < _SURE:  # Glare, text or a lesion may have outshone the disc.
        for score, row, col in places[1:]:
            other = _judged(square, trace_rim(square.image, square.mask, row, col), score)
            if other.confidence >= _SURE:
                return other
    return found


def likely_places(square: Square) -> list[tuple[float, int, int]]:
    """Return the score, row and column of a few places that lie apart, the likeliest first."""
    planes = thumbnail(square.image, square.mask)
    sideways = disc_scores(*(plane.T.copy() for plane in planes)).T
    scores = np.maximum(disc_scores(*planes), _SIDEWAYS * sideways)
    scale = disc_rim.SIDE // disc_position.SIDE
    places = []
    for _ in range(_PLACES):
        row, col = divmod(int(scores.argmax()), disc_position.SIDE)
        places.append((scores[row, col], row * scale + scale // 2, col * scale + scale // 2))
        scores[max(row - 10, 0) : row + 11, max(col - 10, 0) : col + 11] = -1
    return places


def best_rim(square: Square, places: list[tuple[float, int, int]]) -> tuple[Rim, float]:
    """Return the rim whose clarity times its place's score is greatest, and that score."""
    rims: list[tuple[Rim, float]] = []
    for score, row, col in places[:_FIRST_PLACES]:
        if all(_merit(each) < score for each in rims):  # Clarity is at most 1.
            rims.append((trace_rim(square.image, square.mask, row, col), score))
    return max(rims, key=_merit)


def _merit(candidate: tuple[Rim, float]) -> float:
    rim, score = candidate
    return score * rim.clarity


def _judged(square: Square, rim: Rim, score: float) -> FoundRim:
    return FoundRim(square, rim, confidence_of(measure_cues(square, rim, score)))


def disc_of(photograph: Photograph, found: FoundRim) -> OpticDisc:
    """Bring a rim back to the pixels of the photograph."""
    square, rim, confidence = found
    mask = np.zeros(square.source_shape, bool)
    if not found.is_disc:
        return OpticDisc(math.nan, math.nan, math.nan, mask, confidence)
    rows, cols = square.source_axes()
    reach = rim.radii.max()
    top, bottom = rows.searchsorted([rim.row - reach, rim.row + reach])
    left, right = cols.searchsorted([rim.col - reach, rim.col + reach])
    mask[top:bottom, left:right] = rim.distances(rows[top:bottom], cols[left:right]) <= 1
    fill_outside(photograph.field_spans()[top:bottom], 1, mask[top:bottom].view(np.uint8))
    steps = np.array([rows[1] - rows[0], cols[1] - cols[0]])
    row, col = (np.subtract(rim.centroid(), (rows[0], cols[0])) / steps).tolist()
    radius = math.sqrt(np.square(rim.radii).mean() / steps.prod())
    return OpticDisc(row, col, radius, mask, confidence)
