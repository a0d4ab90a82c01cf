"""TIFF, through tifffile, which returns samples as stored and leaves their meaning to us."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from fastlbp._runtime.arrays import Array
from fastlbp.io.formats import jpeg2000
from fastlbp.io.formats.geotiff import nodata_of, place_on_earth
from fastlbp.io.formats.rules import (
    ORIENTATION_TAG,
    TRUNCATED,
    at_least_8_bits,
    cmyk_to_rgb,
    is_display_table,
    rescaled,
)
from fastlbp.io.formats.tiff_pages import has_plain_pages, open_tiff, read_picture, read_stack
from fastlbp.io.formats.tiff_tiles import TiffTiles
from fastlbp.io.picture import Picture, holds_nodata, pieces_of

_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_JPEG_2000 = (33003, 33004, 33005, COMPRESSION.JPEG2000)
_LOSSLESS = ("NONE", "LZW", "PACKBITS", "ADOBE_DEFLATE", "DEFLATE", "ZSTD", "LZMA", "PNG")

Convert = Callable[[Array], Array]


def decode(contents: bytes | str, page: int | None) -> Picture:
    with open_tiff(contents) as file:
        samples, header = read_picture(file, page)
        picture = _picture(samples, header)
        scale = _imagej_scale(file)
        if samples.ndim == header.ndim:  # Channels from several pages are as stored.
            picture = _interpreted(picture, header)
    return (
        picture._replace(scaled=lambda: rescaled(np.asarray(samples), *scale)) if scale else picture
    )


def decode_bands(contents: bytes | str) -> Picture:
    """Decode a picture whose bands' axis the caller names: plain pages are then just an array."""
    with open_tiff(contents) as file:
        is_array = has_plain_pages(file)
    return (
        decode_volume(contents).upright()._replace(ndim=0) if is_array else decode(contents, None)
    )


def decode_volume(contents: bytes | str) -> Picture:
    with open_tiff(contents) as file:
        voxels, ndim = read_stack(file)
        picture, scale = _picture(voxels, file.pages.first), _imagej_scale(file)
        planes = np.prod(voxels.shape) // file.pages.first.size
        if (file.imagej_metadata or {}).get("images", 1) > planes:
            raise ValueError(TRUNCATED)
        axes = file.series[0].axes
    return picture._replace(
        pixels=rescaled(np.asarray(voxels), *scale) if scale else voxels,
        ndim=ndim,
        band_axis=max(axes.find("C"), axes.find("S")),
    )


def _picture(samples: Array, header: Any) -> Picture:
    is_lossless = getattr(header.compression, "name", "") in _LOSSLESS or header.bitspersample == 1
    return Picture(
        samples,
        band_axis=-1 if header.axes.endswith("S") else 0,
        orientation=header.tags.valueof(ORIENTATION_TAG, 1),
        nodata=nodata_of(header),
        place=place_on_earth(header),
        is_lossy=header.compression in _JPEG or (False if is_lossless else None),
    )


def _imagej_scale(file: Any) -> tuple[float, float] | None:
    """ImageJ's calibration function 0 is a straight line. It stores signed pixels that way."""
    imagej = file.imagej_metadata or {}
    return (imagej["c1"], imagej["c0"]) if imagej.get("cf") == 0 else None


def _each_piece(samples: Any, convert: Convert) -> Any:
    return samples.converted(convert) if isinstance(samples, TiffTiles) else convert(samples)


def _interpreted(picture: Picture, header: Any) -> Picture:
    """Drop alpha, and show the samples as the header says."""
    stored, alpha = _split_alpha(picture.pixels, header)
    picture = picture._replace(pixels=stored, alpha=alpha, means_stored=True)
    if stored.ndim == 2 and alpha is None:
        picture = picture._replace(stored=lambda: stored)
    if (show := _shown(stored, header)) is None:
        return picture
    if (nodata := picture.nodata) is None:
        return picture._replace(pixels=_each_piece(stored, show))

    def show_masked(piece: Array) -> Array:
        """Nodata is a stored number, which the colours no longer tell."""
        shown, missing = show(piece), np.atleast_3d(holds_nodata(piece, nodata))
        in_each_band = np.broadcast_to(missing.all(2, keepdims=True), np.atleast_3d(shown).shape)
        return np.ma.MaskedArray(shown, in_each_band.reshape(shown.shape))

    zeroed = _each_piece(stored, lambda piece: np.where(holds_nodata(piece, nodata), 0, piece))
    return picture._replace(
        pixels=_each_piece(stored, show_masked),
        nodata=None,
        stored=picture.stored and (lambda: zeroed),
    )


def _split_alpha(samples: Array, header: Any) -> tuple[Array, Array | None]:
    if samples.ndim == 2:
        return samples, None
    bands = samples.shape[2]
    extras = enumerate(header.extrasamples, bands - len(header.extrasamples))
    alphas = [band for band, kind in extras if kind in _ALPHA]
    # tifffile and GDAL call any fourth band alpha, unasked.
    by_tifffile = _is_from_array(header) and header.extrasamples == (EXTRASAMPLE.UNASSALPHA,)
    if bands == 4 and alphas and (by_tifffile or header.is_geotiff) and not _is_cutout(samples):
        return samples, None
    kept: Any = [band for band in range(bands) if band not in alphas]
    if len(kept) == 1 or (len(kept) == 2 and _is_constant(samples, kept[1])):
        kept = kept[0]
    elif not alphas:
        return samples, None
    alpha = _each_piece(samples, lambda piece: piece[..., alphas[0]]) if alphas else None
    return _each_piece(samples, lambda piece: piece.take(kept, axis=2)), alpha


def _is_from_array(header: Any) -> bool:
    return bool(header.software.startswith("tifffile") or header.is_imagej or header.is_ome)


def _is_cutout(samples: Array) -> bool:
    """Whether the fourth band is opaque, or only opaque and clear, as no measured one is."""
    opaque, has_opaque = np.iinfo(samples.dtype).max if samples.dtype.kind in "ui" else 1, False
    for piece in pieces_of(samples):
        is_opaque = piece[..., 3] == opaque
        if not (is_opaque | (piece[..., 3] == 0)).all():
            return False
        has_opaque |= bool(is_opaque.any())
    return has_opaque


def _is_constant(samples: Array, band: int) -> bool:
    first = samples[:1, :1][0, 0, band]
    return all((piece[..., band] == first).all() for piece in pieces_of(samples))


def _shown(samples: Array, header: Any) -> Convert | None:
    """Return what turns samples into the pixels that a viewer shows, unless they are those."""
    meaning = header.photometric
    if meaning == PHOTOMETRIC.PALETTE:
        # Some writers leave 8-bit colours in the 16-bit table.
        colors = (header.colormap >> 8 if header.colormap.max() > 255 else header.colormap).T
        if not is_display_table(colors, may_darken=_is_from_array(header)):
            return lambda piece: colors.astype(np.uint8).take(piece, axis=0)
    if meaning == PHOTOMETRIC.SEPARATED and samples.shape[2:] == (4,):
        return cmyk_to_rgb
    if samples.ndim == 3 and _is_decoded_as_ycbcr(header):
        return _ycbcr_to_rgb
    if meaning not in (*_PLAIN, PHOTOMETRIC.YCBCR):
        raise ValueError(f"TIFF colour space {getattr(meaning, 'name', meaning)} is not supported")
    is_negative = meaning == PHOTOMETRIC.MINISWHITE
    if samples.dtype.kind in "bu" and isinstance(header.bitspersample, int):
        white = 2**header.bitspersample - 1
        if is_negative:  # White is all ones, so XOR inverts.
            return lambda piece: at_least_8_bits(piece ^ piece.dtype.type(white), white)
        return None if header.bitspersample >= 8 else lambda piece: at_least_8_bits(piece, white)
    if is_negative:
        return np.negative if samples.dtype.kind == "f" else np.invert
    return None


def _is_decoded_as_ycbcr(header: Any) -> bool:
    is_stated = header.photometric == PHOTOMETRIC.YCBCR
    if header.planarconfig != PLANARCONFIG.CONTIG or header.compression not in _JPEG_2000:
        is_converted = header.compression in _JPEG and header.planarconfig == PLANARCONFIG.CONTIG
        return is_stated and not is_converted
    # Aperio and libvips say RGB, and leave it to the compression's code to say otherwise.
    by_aperio = header.compression == 33003 and header.is_svs
    by_libvips = header.compression == 33004 and not (header.is_shaped or header.parent.is_ome)
    if header.samplesperpixel != 3 or not (is_stated or by_aperio or by_libvips):
        return False
    file, index = header.parent.filehandle, int(np.argmax(header.databytecounts))
    file.seek(header.dataoffsets[index])
    return not jpeg2000.is_subsampled(file.read(header.databytecounts[index]))


def _ycbcr_to_rgb(samples: Array) -> Array:
    if samples.dtype != np.uint8 or samples.shape[2] != 3:
        raise ValueError("YCbCr TIFF is supported only with three bands of 8 bits")
    image = Image.frombytes("YCbCr", samples.shape[1::-1], samples.tobytes())
    return np.array(image.convert("RGB"))
