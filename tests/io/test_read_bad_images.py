"""What ``read_image`` says of files that are cut, damaged, oversized or no images."""

import contextlib
import io
import os
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile

import fastlbp
from fastlbp import read_image
from tests.strategies import noise

PICTURE = Image.fromarray(noise((40, 48, 3)))
KINDS = {
    "jpeg": ("JPEG", "RGB", {}),
    "progressive jpeg": ("JPEG", "RGB", {"progressive": True}),
    "jpeg with an end marker in its header": ("JPEG", "L", {"comment": b"\xff\xd8\xff\xd9"}),
    "cmyk jpeg": ("JPEG", "CMYK", {}),
    "png": ("PNG", "RGB", {}),
    "tiff": ("TIFF", "RGB", {}),
    "lzw tiff": ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    "two-page tiff": ("TIFF", "L", {"save_all": True, "append_images": [PICTURE]}),
    "bmp": ("BMP", "RGB", {}),
    "gif": ("GIF", "P", {}),
    "two-page gif": ("GIF", "L", {"save_all": True, "append_images": [PICTURE]}),
    "webp": ("WEBP", "RGB", {}),
    "avif": ("AVIF", "RGB", {"speed": 10}),
    "jpeg 2000": ("JPEG2000", "RGB", {}),
    "ppm": ("PPM", "RGB", {}),
    "pbm": ("PPM", "1", {}),
}


def encoded(kind):
    name, mode, options = KINDS[kind]
    PICTURE.convert(mode).save(file := io.BytesIO(), name, **options)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "bad.img").write_bytes(data)
        return read_image(tmp_path / "bad.img")

    return read


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_anywhere_is_an_error(read, kind, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # As data loaders often set it.
    data = encoded(kind)
    for length in np.linspace(1, len(data) - 16, 40, dtype=int):
        with pytest.raises(ValueError, match=r"bad\.img: "):
            read(data[:length])


@pytest.mark.parametrize("ending", [b"", bytes(5000), b"\xff\xd9"], ids=["cut", "zeros", "closed"])
@pytest.mark.parametrize("share", [0.5, 0.7])
@pytest.mark.parametrize("kind", ["jpeg", "progressive jpeg"])
def test_a_cut_jpeg_is_never_filled_in(read, kind, share, ending):
    data = encoded(kind)
    with pytest.raises(ValueError, match="truncated"):
        read(data[: int(share * len(data))] + ending)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_pixels_or_an_error_that_names_the_file(read, kind):
    rng, data, messages = np.random.default_rng(0), encoded(kind), []
    for length in [None] * 40 + [len(data) // 2]:
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(-150, 200, 2)] = rng.integers(0, 256, 2)
        try:
            assert read(damaged[:length].tobytes()).ndim in (2, 3)
        except ValueError as error:
            messages.append(str(error))
    assert messages
    assert all("bad.img: " in message for message in messages)


def _huge_jpeg():
    data = bytearray(encoded("jpeg"))
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 60_000, 60_000)
    return data


def _huge_png():
    data = encoded("png")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + data[24:29]
    huge = data[:12] + header + struct.pack(">I", zlib.crc32(header))
    return huge + data[33:-12] + data[8:33] + data[-12:]  # A second header claims the true size.


def _huge_tiff():
    with tifffile.TiffFile(file := io.BytesIO(encoded("tiff"))) as tiff:
        for name in ("ImageWidth", "ImageLength"):
            tiff.pages.first.tags[name].overwrite(60_000)
    return file.getvalue()


def _huge_bmp():
    data = bytearray(encoded("bmp"))
    struct.pack_into("<ii", data, 18, 60_000, 60_000)
    return data


def _huge_jpeg_2000():
    data = bytearray(encoded("jpeg 2000"))
    struct.pack_into(">II", data, data.index(b"\xff\x4f\xff\x51") + 8, 60_000, 60_000)
    return data


def _huge_pgm():
    return b"P5 60000 60000 255\n\0"


@pytest.mark.parametrize(
    "make", [_huge_jpeg, _huge_png, _huge_tiff, _huge_bmp, _huge_jpeg_2000, _huge_pgm]
)
def test_a_huge_claim_is_refused_before_it_is_allocated(read, make):
    data = make()
    with contextlib.ExitStack() as stack:
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        with pytest.raises(ValueError, match=r"bad\.img.*limit"):
            read(data)
        assert tracemalloc.get_traced_memory()[1] < 20e6


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "no JPEG, PNG"),
        (b"P5 0 0 255\n", "limit"),
        (b"P5 1 1 99\n\xff", "outside its header's range"),
        (b"P2 2 2 255 1 2 3", "3 values"),
    ],
)
def test_the_error_names_the_cause(read, data, cause):
    with pytest.raises(ValueError, match=rf"bad\.img: .*{cause}"):
        read(data)


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        read_image(tmp_path / "absent.png")
    with pytest.raises(ValueError, match="a folder"):
        read_image(tmp_path)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.png")
        with pytest.raises(ValueError, match="a pipe"):
            read_image(tmp_path / "pipe.png")


@pytest.mark.parametrize("page", [-1, 1, 0.5, "0", True])
def test_a_bad_page(tmp_path, page):
    PICTURE.save(tmp_path / "one.jpg")
    with pytest.raises((ValueError, TypeError), match="page"):
        read_image(tmp_path / "one.jpg", page=page)


def test_a_pillow_image_that_was_closed_unread(tmp_path):
    PICTURE.save(tmp_path / "one.jpg")
    with Image.open(tmp_path / "one.jpg") as image:
        pass
    with pytest.raises(ValueError, match=r"image 0: .*closed unread"):
        fastlbp.extract([image])
