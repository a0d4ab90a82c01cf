"""Which of a TIFF's pages make its picture, its channels or its slices."""

import io
import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats.geotiff import nodata_of
from fastlbp.io.formats.rules import ORIENTATION_TAG, TRUNCATED, check_size, pick_page
from fastlbp.io.formats.tiff_tiles import TiffTiles

_MOST_BYTES_AT_ONCE = 2**26  # A larger picture in tiles or strips stays on disk.


def open_tiff(contents: bytes | str) -> Any:
    # OME metadata may name further files, which are not ours to open.
    file = io.BytesIO(contents) if isinstance(contents, bytes) else contents
    return tifffile.TiffFile(file, _multifile=False)


def read_picture(file: Any, page: int | None) -> tuple[Array, Any]:
    """Return the samples of one picture, with any bands last, and the page that describes them."""
    pages = _pages(file)
    if page is None:
        pages = _without_smaller_copies(pages, file.is_svs)
    first = pages[0]
    if len(pages) == 1 and (file.is_shaped or file.is_imagej or file.is_stk):
        # A stack may have just one page, whose pixels the other frames follow.
        frames = (file.imagej_metadata or {}).get("images") or file.series[0].size // first.size
        if frames > 1:
            return _bands_last(_following_frame(first, pick_page(page, frames)), first), first
    is_channels = page is None and len(pages) > 1 and _axes(file.series[0]) == "C"
    if is_channels and file.series[0].size == len(pages) * first.size:
        return _read_pages([_pages_of(file.series[0])], is_volume=False), first
    chosen = pages[pick_page(page, len(pages))]
    if chosen.imagedepth > 1:
        raise ValueError("the file is a volume: read it with read_volume")
    return _read_pages([[chosen]], is_volume=False), chosen


def has_plain_pages(file: Any) -> bool:
    """Whether nothing says what several pages are. ImageJ calls any stack's pages slices."""
    axes = _axes(file.series[0])
    is_appended = (
        not (axes or file.is_ome) and len(_without_smaller_copies(_pages(file), False)) > 1
    )
    return axes in ("Q", "I") or (axes == "Z" and file.is_imagej) or is_appended


def read_stack(file: Any) -> tuple[Array, int]:
    """Return (slices, rows, cols[, bands]) and 3; or an array whose axes have no names, and 0."""
    pages, series = _pages(file), file.series[0]
    if file.is_ome and series.kind != "ome":
        raise ValueError("the OME stack goes on in other files: save it as one file")
    if series.size < sum(each.size for each in pages):
        return _read_appended(file, pages), 3
    axes = _axes(series)
    # Unasked, tifffile writes three or four slices as planes of RGB.
    is_planes = axes == "S" and file.is_shaped and pages[0].axes == "SYX"
    bands = "" if is_planes else "".join(axis for axis in axes if axis in "CS")
    depth = "".join(axis for axis in axes if axis not in bands)
    if depth == "QQ" and not bands:
        return _read_series(series).squeeze(), 0
    if len(depth) > 1 or len(bands) > 1:
        raise ValueError(
            f"a volume is one stack, but the file has axes {series.axes} of {series.shape}, "
            "where C is channels, S colours and T time"
        )
    is_flat = pages[0].imagedepth == 1 and not is_planes
    if is_flat and len(series.pages) * pages[0].size == series.size:
        every = _pages_of(series)
        channels = series.shape[series.axes.index("C")] if bands == "C" else 1
        count = len(every) // channels
        if axes.startswith("C"):
            return _read_pages([every[z::count] for z in range(count)], is_volume=True), 3
        return _read_pages([every[z * channels :][:channels] for z in range(count)], True), 3
    order = [series.axes.index(axis) for axis in f"{depth}YX{bands}"]
    values = np.moveaxis(_read_series(series), order, range(-len(order), 0))
    return values.reshape(-1, *values.shape[-2 - len(bands) :]), 3


def _read_appended(file: Any, pages: list[Any]) -> Array:
    """Stack slices that were written one at a time."""
    if pages[0].ndim > 2 or len({(each.shape, each.dtype) for each in pages}) > 1:
        raise ValueError("the pages differ in shape or type, so they are no grey stack")
    if file.is_ome or any(_axes(each) for each in file.series if each.kind != "generic"):
        raise ValueError(
            f"the file holds {len(file.series)} stacks or separate images: read one with tifffile"
        )
    return _read_pages([[each] for each in pages], is_volume=True)


def _read_pages(pages: list[list[Any]], is_volume: bool) -> Any:
    """Return ([slices,] rows, cols[, bands]), given each slice's page or pages of channels."""
    first = pages[0][0].keyframe
    shape = (len(pages), len(pages[0]), *first.shape)
    is_large = first.dtype and math.prod(shape) * first.dtype.itemsize > _MOST_BYTES_AT_ONCE
    is_cut = first.is_tiled or len(first.dataoffsets) > 1
    is_upright = first.tags.valueof(ORIENTATION_TAG, 1) == 1
    stays = is_large and is_cut and is_upright and Path(first.parent.filehandle.path).is_file()
    _check_pages(first.chunks if stays else [side for side in shape if side != 1], first)
    for page in itertools.chain(*pages):
        _check_whole(page)
    if stays:
        return TiffTiles(pages, is_volume, nodata_of(first) or 0)
    first.nodata = nodata_of(first) or 0  # for the tiles that a sparse file leaves out
    values = np.empty(shape, first.dtype)
    for at in np.ndindex(shape[:2]):
        pages[at[0]][at[1]].asarray(out=values[at], maxworkers=1)
    if first.ndim == 2:
        values = np.moveaxis(values, 1, -1) if shape[1] > 1 else values[:, 0]
    else:
        values = np.moveaxis(values[:, 0], 1, -1) if first.axes.startswith("S") else values[:, 0]
    return values if is_volume else values[0]


def _pages(file: Any) -> list[Any]:
    """List the pages that are not flagged as thumbnails or as smaller levels of a pyramid."""
    every = [each.aspage() for each in file.pages]
    file.filehandle.seek(file.pages.next_page_offset)
    link = file.filehandle.read(file.tiff.offsetsize)
    following = int.from_bytes(link, "big" if file.byteorder == ">" else "little")
    if not every or following >= file.filehandle.size:
        raise ValueError(TRUNCATED)
    pages = [each for each in every if not (each.is_reduced or each.is_mask)]
    if not pages and every[0].subifds:
        raise ValueError("the file shows only a preview, as a camera's raw file does: convert it")
    return pages or every


def _without_smaller_copies(pages: list[Any], is_aperio: bool) -> list[Any]:
    """Leave out a slide's levels, thumbnail and label, which many scanners do not flag."""
    full = max(pages, key=lambda each: each.imagelength * each.imagewidth)
    rows, cols = full.imagelength, full.imagewidth
    largest = [each for each in pages if (each.imagelength, each.imagewidth) == (rows, cols)]
    smaller = [each for each in pages if (each.imagelength, each.imagewidth) != (rows, cols)]
    others = [e for e in smaller if abs(e.imagelength * cols - e.imagewidth * rows) > rows + cols]
    copies = len(smaller) - len(others)  # They have the full picture's proportions.
    if full.is_tiled:  # Its label and its overview are in strips.
        is_slide = copies > 0 and not any(each.is_tiled for each in others)
    else:
        is_slide = copies > 1 and not others
    return largest if is_slide or is_aperio else pages


def _axes(series: Any) -> str:
    """Name the axes besides rows and columns that are longer than 1."""
    lengths = zip(series.axes, series.shape, strict=True)
    return "".join(axis for axis, length in lengths if length > 1 and axis not in "YX")


def _pages_of(series: Any) -> list[Any]:
    if any(each is None for each in series.pages):
        raise ValueError("some of the pages are missing, or lie in other files")
    return list(series.pages)


def _read_series(series: Any) -> Array:
    _check_pages(series.shape, series.keyframe)
    for page in _pages_of(series):
        _check_whole(page)
    return np.asarray(series.asarray(maxworkers=1))


def _following_frame(first: Any, frame: int) -> Array:
    _check_pages(first.shape, first)
    file, start = first.parent, first.dataoffsets[0] + frame * first.nbytes
    if not first.is_final or start + first.nbytes > file.filehandle.size:
        raise ValueError(TRUNCATED)
    samples = file.filehandle.read_array(file.byteorder + first.dtype.char, first.size, start)
    return np.reshape(samples, first.shape)


def _check_pages(shape: Any, header: Any) -> None:
    """Check what is to be decoded at once."""
    if header.dtype is None or header.dtype.kind not in "buif":
        raise ValueError("the TIFF's samples are of an unusual or complex type")
    check_size(shape, header.dtype.itemsize)
    check_size(header.chunks, header.dtype.itemsize)


def _check_whole(page: Any) -> None:
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    is_short = len(page.dataoffsets) < math.prod(page.keyframe.chunked)
    if is_short or max(ends) > page.parent.filehandle.size:
        raise ValueError(TRUNCATED)


def _bands_last(samples: Array, page: Any) -> Array:
    return np.moveaxis(samples, 0, -1) if page.axes.startswith("S") else samples
