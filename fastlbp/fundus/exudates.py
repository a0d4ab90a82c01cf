"""Hard exudates: first where they are, then which pixels there belong to them."""

import numpy as np

from fastlbp._runtime.arrays import Array, read_only
from fastlbp._runtime.options import one_of
from fastlbp._runtime.pool import limit_threads
from fastlbp._runtime.signatures import public
from fastlbp.clustering.fuzzy import fuzzy_cmeans
from fastlbp.clustering.kmeans import lloyd
from fastlbp.features.image.resize import resize_part
from fastlbp.fundus import disc_rim
from fastlbp.fundus.disc import FoundRim, find_rim
from fastlbp.fundus.exudate_sites import find_sites, plaque_heights
from fastlbp.fundus.field import Photograph, Square, to_rgb_square
from fastlbp.fundus.look_alikes import artifacts
from fastlbp.fundus.planes import mean, opening, shrink_field
from fastlbp.fundus.relief import CELLS, SIDE, Relief, cell_peaks, flatten, spread, to_pixels
from fastlbp.parts.inputs import ImageLike

METHODS = {"fcm": fuzzy_cmeans, "kmeans": lloyd}

_MOST_SAMPLES = 20_000
# Heights are 1 at an exudate's outline. A few bright pixels must not draw a cluster to themselves.
_TALLEST = 2


@public
def segment_exudates(image: ImageLike, *, method: str = "fcm") -> Array:
    """Mark the hard exudates of a fundus photograph.

    The background is flattened and the optic disc removed. Around sharp, yellow spots, the pixels
    are then clustered into exudate and retina by their height. A healthy eye has no such spots,
    or very few, so its mask is empty or nearly so. Text, arrows, glare, the ring of a lens and
    myopic atrophy are left out.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, 3), path or Pillow image
        RGB or BGR, in any range of values. A blank image is an error.
    method : {"fcm", "kmeans"}
        Fuzzy c-means or k-means.

    Returns
    -------
    bool array of shape (H, W)

    Examples
    --------
    >>> import skimage.data
    >>> mask = fastlbp.fundus.segment_exudates(skimage.data.retina())
    >>> print(mask.shape, mask.mean() < 0.001)
    (1411, 1411) True
    """
    one_of("method", method, METHODS)
    photograph = Photograph.of(image)
    return exudates_of(photograph, find_rim(photograph), method)


def exudates_of(photograph: Photograph, found: FoundRim, method: str) -> Array:
    """Mark the exudates of a photograph whose field and disc have been looked for."""
    square = to_rgb_square(photograph, SIDE)
    with limit_threads(1):  # These many short steps would mostly wait for a second thread.
        margins = _margins(square, _from_disc(found), method)
    return np.zeros(square.source_shape, bool) if margins is None else _in_source(square, margins)


def _from_disc(found: FoundRim) -> Array:
    """Return each cell's distance from the disc's centre, in radii of the disc."""
    if not found.is_disc:
        return np.full((CELLS, CELLS), np.inf, np.float32)
    cells = (np.arange(CELLS) + 0.5) * (disc_rim.SIDE / CELLS) - 0.5
    return found.rim.distances(cells, cells)


def _margins(square: Square, from_disc: Array, method: str) -> Array | None:
    """Return uint8 values that reach 128 in an exudate, or None if there is no site."""
    field = shrink_field(square.mask, CELLS)
    relief = flatten(square.image, field * (from_disc > 1.05))
    sites = find_sites(relief, field, from_disc, artifacts(relief))
    if not sites.any():
        return None
    places, heights = _heights(relief, sites)
    # ``| 1`` makes the step odd, so it is never 0 and does not keep to one column of each cell.
    sample = heights[:: len(heights) // _MOST_SAMPLES | 1, None]
    centers = METHODS[method](sample, [[0], [_TALLEST]], tol=1e-3).centers
    # With one feature, a pixel's cluster changes halfway between the centres.
    margins = np.zeros((SIDE, SIDE), np.uint8)
    margins.put(places, np.clip(128 + 100 * (heights - centers.mean()), 0, 255))
    return margins


def _heights(relief: Relief, sites: Array) -> tuple[Array, Array]:
    """Return the flat places of the sites' pixels, and heights that are about 1 at an outline."""
    plaques = plaque_heights(relief, sites)
    places = np.flatnonzero(spread((sites > 0) | (plaques > 0)))
    # Exudates that crowd lift the retina between them.
    rise = relief.contrast.take(places) - 0.45 * mean(opening(relief.contrast, 9), 5).take(places)
    peaks = mean(np.maximum(cell_peaks(relief.contrast), 0), 3)
    heights = rise / to_pixels(0.21 * peaks + 3.7 * relief.grain + 0.02).take(places)
    if plaques.any():
        heights = np.maximum(heights, to_pixels(plaques).take(places))
    return places, np.clip(heights, 0, _TALLEST)


def _in_source(square: Square, margins: Array) -> Array:
    """Resize the margins rather than a mask, so that outlines stay smooth in a larger source."""
    out = np.zeros(square.source_shape, np.uint8)
    resize_part(read_only(margins), square.place, out, square.outline.box)
    out >>= 7  # This leaves 1 from 128 up, and 0 below.
    return out.view(bool)
