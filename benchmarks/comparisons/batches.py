"""Reading files, and batches through extract, the transformers and the command."""

import functools
import itertools
import os
import tempfile
import weakref
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import skimage.data
from PIL import Image

import fastlbp
from benchmarks.data import photograph
from benchmarks.peers import hlbp_opencv, on_all_cores, run_command
from benchmarks.table import Comparison, Contest
from fastlbp.features.descriptors import all_descriptors

_FILE_COUNTS = {"32x32": 2000, "512x512": 200, "1411x1411": 40, "4288x2848": 8}
_COMMAND_DOES_MORE = "we also name the columns, keep a journal and sync the file to disk"
_scratch = functools.cache(tempfile.TemporaryDirectory)


def _saved(size, suffix):
    path = Path(_scratch().name, f"{size}.{suffix}")
    if not path.exists():
        Image.fromarray(photograph(size, color=True)).save(path, quality=90)
    return str(path)


def _jpegs(size, count=None):
    count = count or _FILE_COUNTS[size]
    path = f"{skimage.data.data_dir}/retina.jpg" if size == "1411x1411" else _saved(size, "jpg")
    return [path] * count


def _decode(path):
    with open(path, "rb") as file:  # noqa: PTH123
        return imagecodecs.jpeg8_decode(file.read())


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
        lambda: on_all_cores(lambda path: _decode(path).shape, paths),
        _same_count,
    )


def _against_opencv(size, interface):
    paths, output = _jpegs(size), f"{_scratch().name}/features.npz"

    def describe(path):
        return hlbp_opencv(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2GRAY))

    def command():
        run_command("extract", *paths, "-o", output)
        return np.load(output)["features"]

    ours = {
        "extract": lambda: fastlbp.extract(paths),
        "estimator": lambda: fastlbp.HLBP().fit_transform(paths),
        "command": command,
    }
    # OpenCV's grey differs from ours by one level here and there.
    check = functools.partial(np.testing.assert_allclose, atol=0.1)
    return Contest(ours[interface], lambda: on_all_cores(describe, paths), check)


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


def _some_jpegs(declared):
    """Take fewer where a row is a megabyte of text, or slow to compute."""
    return _jpegs(
        "512x512", 20 if declared.name in ("hog", "texture_pyramid", "gabor_energies") else 200
    )


def _loop(declared, paths):
    return np.array([declared.function(np.asarray(Image.open(path))).ravel() for path in paths])


def _estimator_against_loop(declared):
    paths, transformer = _some_jpegs(declared), getattr(fastlbp, declared.transformer)()
    return Contest(lambda: transformer.fit_transform(paths), lambda: _loop(declared, paths))


def _command_against_loop(declared, suffix):
    paths = _some_jpegs(declared)
    ours, theirs = (f"{_scratch().name}/{side}.{suffix}" for side in ("ours", "theirs"))

    def loop():
        rows = _loop(declared, paths)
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

    return Contest(
        lambda: run_command("extract", *paths, "-o", ours, "--descriptor", declared.name),
        loop,
        check,
    )


def _against_a_tenth():
    data = Path(_saved("32x32", "jpg")).read_bytes()

    def folder_of(count):
        folder = Path(_scratch().name, str(count))
        folder.mkdir()
        for index in range(count):
            if index % 1000:
                os.link(folder / f"{index - 1}.jpg", folder / f"{index}.jpg")
            else:  # File systems limit the links to one file.
                (folder / f"{index}.jpg").write_bytes(data)
        return lambda: run_command("extract", folder, "-o", f"{folder}.npz") or f"{folder}.npz"

    def check(many, few):
        assert (len(np.load(many)["paths"]), len(np.load(few)["paths"])) == (100_000, 10_000)

    return Contest(folder_of(100_000), folder_of(10_000), check)


def _dask_against_local():
    import distributed

    paths, workers = _jpegs("512x512") * 10, fastlbp.get_num_threads()
    cluster = distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    client = distributed.Client(cluster, set_as_default=False)
    contest = Contest(
        lambda: fastlbp.extract(paths, executor=client.get_executor(), n_jobs=workers),
        lambda: fastlbp.extract(paths),
    )
    weakref.finalize(contest, lambda: (client.close(), cluster.close()))
    return contest


def _rows():
    def row(operation, interface, size, peer, prepare, *args, **rest):
        prepare = functools.partial(prepare, *args)
        return Comparison(operation, interface, size, peer, prepare, **rest)

    sizes, suffixes = ("32x32", "512x512", "4288x2848"), ("jpg", "png")
    for size, suffix, peer in itertools.product(sizes, suffixes, ("Pillow", "OpenCV")):
        name = f"{size} {suffix}"
        yield row("read_image", "function", name, peer, _read, size, suffix, peer)

    extract = functools.partial(row, "hlbp", "extract")
    for size, count in _FILE_COUNTS.items():
        name = f"{count} JPEGs of {size}"
        yield extract(name, "OpenCV", _against_opencv, size, "extract")
        if size != "32x32":
            peer = "imagecodecs, decoding only"
            yield extract(
                name,
                peer,
                _against_decoding,
                size,
                differs="the peer only decodes",
            )
    for interface in ("estimator", "command"):
        name = f"{_FILE_COUNTS['1411x1411']} JPEGs of 1411x1411"
        yield row("hlbp", interface, name, "OpenCV", _against_opencv, "1411x1411", interface)
    for name, container in [("stacked", np.array), ("in a list", list)]:
        name, peer = f"10,000 patches of 32x32, {name}", "hlbp of the same pixels as one image"
        yield extract(
            name,
            peer,
            _patches_against_whole,
            container,
            differs="the peer gives one row",
        )
    name = "2000 JPEGs of 512x512 on Dask"
    yield extract(name, "extract on threads", _dask_against_local)
    name, peer = "100,000 JPEGs of 32x32", "the command on 10,000"
    yield row("hlbp", "command", name, peer, _against_a_tenth)

    # Both sides run our descriptor here: an interface should beat a plain loop.
    for name, each in all_descriptors().items():
        if 2 not in each.measure.dimensions:
            continue
        size, peer = "256 patches of 64x64", "a loop over our function"
        yield row(name, "extract", size, peer, _patches_against_loop, each)
        size, peer = "JPEGs of 512x512", "a loop over Pillow and our function"
        yield row(name, "estimator", size, peer, _estimator_against_loop, each)
        for suffix in ("csv", "npz") if name in ("hlbp", "hog") else ("csv",):
            table = f"{size} to {suffix}"
            arguments = table, peer, _command_against_loop, each, suffix
            yield row(name, "command", *arguments, differs=_COMMAND_DOES_MORE)


COMPARISONS = list(_rows())
