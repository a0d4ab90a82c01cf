"""A local file's contents, the format that they announce, and errors that name the file."""

import contextlib
import functools
import importlib
import os
import re
import stat
from collections.abc import Iterator
from typing import Any

MAX_FILE_BYTES = 2**32

# Each group is named for its module in formats/. DICOM comes first: its preamble may be a TIFF
# header. Without a preamble, it starts with an element of group 2 or 8.
_SIGNATURE = re.compile(
    rb"(?P<dicom>(?:.{128})?DICM[\x02\x08]\0"
    rb"|(?:[\x02\x08]\0.\0|\0\x08\0.)(?:UL|UI|CS|OB|DA|.\0\0\0))"
    rb"|(?P<jpeg>\xff\xd8\xff)|(?P<png>\x89PNG\r\n\x1a\n)|(?P<tiff>II[*+]\0|MM\0[*+])"
    rb"|(?P<netpbm>P[2356][\s#])|(?P<pillow>BM.{13}\0\0\0|GIF8[79]a|RIFF....WEBP|P[14][\s#])"
    rb"|(?P<jpeg2000>\0\0\0\x0cjP  |\xff\x4f\xff\x51)|(?P<avif>....ftyp(?:....){0,8}avi[fs])"
    rb"|(?P<npy>\x93NUMPY)|(?P<nifti>.{344}n\+1\0|....n\+2\0)"
    rb"|(?P<itk>NRRD000|(?:\w+ *=[^\n]*\n){0,8}NDims *=)",
    re.DOTALL,
)
_SIGNATURE_BYTES = 348
_GZIP = b"\x1f\x8b"
_SMALL_FILE_BYTES = 2**20
_READ_BY_NAME = ("tiff", "itk")


def format_of(data: bytes) -> str:
    """Name the decoder for a file that starts with these bytes."""
    if signature := _SIGNATURE.match(data):
        return str(signature.lastgroup)
    if data.startswith(_GZIP):  # No other format of ours is compressed as a whole.
        return "nifti"
    raise ValueError(
        "this is no JPEG, PNG, TIFF, BMP, WebP, GIF, AVIF, JPEG 2000, PBM/PGM/PPM, DICOM, NIfTI, "
        "NRRD, MetaImage or .npy file"
        if data
        else "the file is empty"
    )


def signature_in(name: str) -> str | None:
    """Name the format that a regular file starts as, if any."""
    with open(name, "rb", buffering=0) as file:  # noqa: PTH123
        signature = _SIGNATURE.match(file.read(_SIGNATURE_BYTES))
    return signature and signature.lastgroup


@functools.cache
def decoder(kind: str) -> Any:
    """Return a format's module, whose library is imported only when a file needs it."""
    return importlib.import_module(f"fastlbp.io.formats.{kind}")


@contextlib.contextmanager
def decoding(name: str) -> Iterator[None]:
    """Let every error of the block name the file, and make that of a damaged one a ValueError."""
    prefix = f"{name}: " if name else ""
    try:
        yield
    except MemoryError:
        raise
    except (ImportError, ValueError) as error:
        kind = ImportError if isinstance(error, ImportError) else ValueError
        raise kind(prefix + str(error).removeprefix(prefix)) from error
    except Exception as error:  # Each library has its own ways to fail on a damaged file.
        if isinstance(error, OSError) and error.filename:
            raise
        raise ValueError(f"{prefix}the image cannot be decoded: {error}") from error


def contents_of(name: str) -> tuple[str, Any]:
    """Return a file's format and what its decoder takes: the bytes, or else the name."""
    try:
        status = os.stat(name)  # noqa: PTH116 (a Path costs as much as reading a small file)
    except FileNotFoundError as error:
        if "://" in name:
            error.strerror = "Only local files are read, never URLs"
        raise
    if not stat.S_ISREG(status.st_mode):  # A pipe would block, and a device never end.
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or device"
        raise ValueError(f"this is {kind}, not an image file")
    with open(name, "rb", buffering=0) as file:  # noqa: PTH123
        is_small = status.st_size <= _SMALL_FILE_BYTES  # One call to the system then reads it all.
        data = file.read(status.st_size + 1 if is_small else _SIGNATURE_BYTES)
        if (kind := format_of(data)) in _READ_BY_NAME:
            return kind, name
        if status.st_size > MAX_FILE_BYTES:
            limit = f"the limit is {MAX_FILE_BYTES:,}"
            raise ValueError(f"the file has {status.st_size:,} bytes; {limit}")
        if len(data) != status.st_size:
            file.seek(0)
            data = file.read()
    return kind, data
