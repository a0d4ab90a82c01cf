"""Reading files, and batches through extract, the transformers and the command."""

import contextlib
import functools
import io
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import skimage.data
from PIL import Image

import fastlbp
from benchmarks.data import data_path, photograph
from benchmarks.peers import hlbp_opencv
from benchmarks.table import Comparison, Contest
from fastlbp.cli.main import main
from fastlbp.features.descriptors import all_descriptors

_FILE_COUNTS = {"32x32": 2000, "512x512": 200, "1411x1411": 40, "4288x2848": 8}
_FOLDERS = {"512x512": "odir/glaucoma", "4288x2848": "idrid/images"}
_scratch = functools.cache(tempfile.TemporaryDirectory)


def _saved(size, suffix):
    path = Path(_scratch().name, f"{size}.{suffix}")
    if not path.exists():
        Image.fromarray(photograph(size, color=True)).save(path)
    return str(path)


def _jpegs(size, count=None):
    count = count or _FILE_COUNTS[size]
    if size in _FOLDERS:
        return sorted(map(str, data_path(_FOLDERS[size]).glob("*.jpg")))[:count]
    path = f"{skimage.data.data_dir}/retina.jpg" if size == "1411x1411" else _saved(size, "jpg")
    return [path] * count


def _decode(path):
    with open(path, "rb") as file:  # noqa: PTH123
        return imagecodecs.jpeg8_decode(file.read())


def _on_all_cores(function, items):
    """Give each thread one share, so that the peer pays for no hand-overs."""
    threads = fastlbp.get_num_threads()
    step = -(-len(items) // threads)
    shares = [items[start : start + step] for start in range(0, len(items), step)]
    with ThreadPoolExecutor(threads) as pool:
        done = pool.map(lambda share: [function(item) for item in share], shares)
        return [result for share in done for result in share]


def _same_count(ours, theirs):
    assert len(ours) == len(theirs)


def _read(size, suffix, peer):
    path = _saved(size, suffix)
    readers = {
        "Pillow": lambda: np.asarray(Image.open(path)),
        "OpenCV": lambda: cv2.imread(path, cv2.IMREAD_COLOR_RGB),
    }
    return Contest(lambda: fastlbp.read_image(path), readers[peer])


def _against_decoding(size):
    paths = _jpegs(size)
    return Contest(
        lambda: fastlbp.extract(paths),
        lambda: _on_all_cores(lambda path: _decode(path).shape, paths),
        _same_count,
    )


def _against_opencv(size):
    paths = _jpegs(size)

    def describe(path):
        return hlbp_opencv(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2GRAY))

    # OpenCV's grey differs from ours by one level here and there.
    check = functools.partial(np.testing.assert_allclose, atol=0.1)
    return Contest(lambda: fastlbp.extract(paths), lambda: _on_all_cores(describe, paths), check)


def _patches(image, side=32):
    grid = image.reshape(len(image) // side, side, -1, side)
    return grid.swapaxes(1, 2).reshape(-1, side, side)


def _patches_against_whole(container):
    image = photograph("4288x2848")[:2560, :4000].copy()
    patches = container(_patches(image))

    def check(ours, theirs):
        np.testing.assert_array_equal(ours[5050], fastlbp.hlbp(patches[5050]))
        assert ours.shape == (10_000, *theirs.shape)

    return Contest(lambda: fastlbp.extract(patches), lambda: fastlbp.hlbp(image), check)


def _patches_against_loop(declared):
    patches = list(_patches(photograph("1024x1024"), 64))
    return Contest(
        lambda: fastlbp.extract(patches, declared.function),
        lambda: np.array([declared.function(patch).ravel() for patch in patches]),
    )


def _files_against_loop(declared, interface):
    paths = _jpegs("512x512", 60)
    transformer = getattr(fastlbp, declared.transformer)()
    ours = {
        "extract": lambda: fastlbp.extract(paths, declared.function),
        "estimator": lambda: transformer.fit_transform(paths),
    }
    return Contest(
        ours[interface],
        lambda: np.array([declared.function(np.asarray(Image.open(p))).ravel() for p in paths]),
    )


def _command_against_loop(declared, suffix):
    # A row of HOG is a megabyte of text.
    paths = _jpegs("512x512", 20 if declared.name == "hog" else 200)
    ours, theirs = (f"{_scratch().name}/{side}.{suffix}" for side in ("ours", "theirs"))

    def command():
        with contextlib.redirect_stdout(io.StringIO()):
            assert main(["extract", *paths, "-o", ours, "--descriptor", declared.name]) == 0

    def loop():
        rows = np.array([declared.function(np.asarray(Image.open(p))).ravel() for p in paths])
        if suffix == "csv":
            np.savetxt(theirs, rows, "%.17g", ",")
        else:
            np.savez(theirs, paths=paths, features=rows)
        return rows

    def check(_, rows):
        if suffix == "csv":
            columns = range(1, rows.shape[1] + 1)
            written = np.loadtxt(ours, delimiter=",", skiprows=1, usecols=columns)
        else:
            written = np.load(ours)["features"]
        np.testing.assert_array_equal(written, rows)

    return Contest(command, loop, check)


def _row(operation, interface, size, peer, prepare, *args, **rest):
    return Comparison(operation, interface, size, peer, functools.partial(prepare, *args), **rest)


# Where both sides run the same decoder, the target is to add little to it.
COMPARISONS = [
    *(
        _row(
            "read_image", "function", f"{size} {suffix}", peer, _read, size, suffix, peer, target=1
        )
        for size in ("32x32", "512x512", "4288x2848")
        for suffix in ("jpg", "png", "tif")
        for peer in ("Pillow", "OpenCV")
    ),
    *(
        _row(
            "hlbp",
            "extract",
            f"{count} JPEGs of {size}",
            "imagecodecs, decoding only",
            _against_decoding,
            size,
            target=1 / 1.4,
            quick=size == "1411x1411",
        )
        for size, count in _FILE_COUNTS.items()
        if size != "32x32"
    ),
    *(
        _row("hlbp", "extract", f"{count} JPEGs of {size}", "OpenCV", _against_opencv, size)
        for size, count in _FILE_COUNTS.items()
    ),
    *(
        _row(
            "hlbp",
            "extract",
            f"10,000 patches of 32x32, {name}",
            "hlbp of the same pixels as one image",
            _patches_against_whole,
            container,
            target=1 / 3,
            quick=name == "stacked",
        )
        for name, container in (("stacked", np.array), ("in a list", list))
    ),
]
for _each in all_descriptors().values():
    _LOOP = "a loop over Pillow and the function"
    COMPARISONS += [
        _row(
            _each.name,
            "extract",
            "256 patches of 64x64",
            "a loop over the function",
            _patches_against_loop,
            _each,
            target=1,
        ),
        *(
            _row(
                _each.name,
                interface,
                "JPEGs of 512x512",
                _LOOP,
                _files_against_loop,
                _each,
                interface,
            )
            for interface in ("extract", "estimator")
        ),
        *(
            _row(
                _each.name,
                "command",
                f"JPEGs of 512x512 to {suffix}",
                _LOOP,
                _command_against_loop,
                _each,
                suffix,
            )
            for suffix in ("csv", "npz")
        ),
    ]
