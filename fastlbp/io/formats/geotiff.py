"""What a GeoTIFF states: its nodata value and its place on the Earth."""

import logging
from typing import Any

import numpy as np

from fastlbp.io.places import EARTH, Place, place_of

NODATA_TAG = 42113
_SCALE, _TIE_POINTS, _MATRIX = 33550, 33922, 34264
_KEYS, _KEY_NUMBERS, _KEY_TEXT = 34735, 34736, 34737
_TYPES = {
    _SCALE: "d",
    _TIE_POINTS: "d",
    _MATRIX: "d",
    _KEYS: "H",
    _KEY_NUMBERS: "d",
    _KEY_TEXT: "s",
}
_RASTER_TYPE, _GEOGRAPHIC, _PROJECTED = 1025, 2048, 3072
_PIXEL_IS_POINT, _USER_DEFINED = 2, 32767

# tifffile rejects sound values, such as the least float32, and we read the tag ourselves.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


def nodata_of(header: Any) -> float | None:
    """Return a page's nodata value, if it has one that a pixel can hold."""
    if not (text := str(header.tags.valueof(NODATA_TAG, "")).strip().replace(",", ".")):
        return None
    if header.dtype.kind == "f":
        most = float(np.finfo(header.dtype).max)
        return min(max(value, -most), most) if np.isfinite(value := float(text)) else value
    limits = np.iinfo(np.uint8 if header.dtype.kind == "b" else header.dtype)
    value = int(text) if text.lstrip("-").isdecimal() else float(text)
    return int(value) if limits.min <= value <= limits.max and value % 1 == 0 else None


def place_on_earth(header: Any) -> Place | None:
    tags = {code: header.tags.valueof(code) for code in _TYPES if code in header.tags}
    if _MATRIX in tags:
        matrix = np.reshape(tags[_MATRIX], (4, 4))
        steps, origin = matrix[:2, :2].T, matrix[:2, 3]
    elif _TIE_POINTS in tags:  # Without a scale they are control points, which fix no grid.
        steps = np.diag(np.multiply(tags.get(_SCALE, [np.nan] * 2)[:2], (1, -1)))
        origin = np.array(tags[_TIE_POINTS][3:5]) - tags[_TIE_POINTS][:2] @ steps
    else:
        return None
    keys = _keys(tags)
    system = keys.get(_PROJECTED, keys.get(_GEOGRAPHIC))
    place = place_of(steps, origin + _centre(tags) * steps.sum(axis=0))
    return Place(place.affine, EARTH, None if system == _USER_DEFINED else system, tags)


def tags_of_map(
    place: Place | None, first: tuple[float, ...], pitch: tuple[float, ...]
) -> list[Any]:
    """Return the tags, as tifffile takes them, that lay a map on its source.

    The map's first pixel is centred on the source's (row, col) ``first``, and ``pitch`` apart.
    """
    if place is None or place.tags is None:
        return []
    tags, stretch = dict(place.tags), np.array(pitch[::-1], float)
    shift = np.add(first[::-1], _centre(tags) * (1 - stretch))  # where the map's (0, 0) lies
    if _MATRIX in tags:
        change = np.diag([*stretch, 1, 1])
        change[:2, 3] = shift
        tags[_MATRIX] = (np.reshape(tags[_MATRIX], (4, 4)) @ change).ravel().tolist()
    if _TIE_POINTS in tags:
        points = np.reshape(tags[_TIE_POINTS], (-1, 6)).astype(float)
        points[:, :2] = (points[:, :2] - shift) / stretch
        if _SCALE in tags:  # Some readers take only a tie point at the corner.
            tags[_SCALE] = [*(tags[_SCALE][:2] * stretch), *tags[_SCALE][2:]]
            points[:, 3:5] -= points[:, :2] * tags[_SCALE][:2] * (1, -1)
            points[:, :2] = 0
        tags[_TIE_POINTS] = points.ravel().tolist()
    if _KEY_TEXT in tags and isinstance(tags[_KEY_TEXT], str):
        tags[_KEY_TEXT] = tags[_KEY_TEXT].encode()
    return [(code, _TYPES[code], np.size(value), value, True) for code, value in tags.items()]


def _keys(tags: dict[int, Any]) -> dict[int, int]:
    """Return the keys whose values stand in the directory itself."""
    rows = np.reshape(tags.get(_KEYS, ()), (-1, 4))[1:].tolist()
    return {key: value for key, elsewhere, _, value in rows if not elsewhere}


def _centre(tags: dict[int, Any]) -> float:
    """Return the coordinate of the first pixel's centre."""
    return 0 if _keys(tags).get(_RASTER_TYPE) == _PIXEL_IS_POINT else 0.5
