"""Whole jobs, from files to a result on disk, beside the tools that people use for them.

Our side is the command. Neither side pays for starting Python or for its imports.
"""

import functools
import logging
import multiprocessing
import tempfile
import weakref
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skimage.color
import skimage.data
import skimage.feature
import skimage.io
import tifffile
from PIL import Image
from scipy import ndimage

import fastlbp
from benchmarks import matrix_peers
from benchmarks.comparisons.matrices import ITK_FEATURES
from benchmarks.comparisons.pixels import DIFFERS, PEER, basic_features, forest, rows_of
from benchmarks.data import cells, data_path, mosaic, photograph
from benchmarks.peers import on_all_cores, run_command
from benchmarks.table import Comparison, Contest

_scratch = functools.cache(tempfile.TemporaryDirectory)


def _new_folder(*inner):
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    for name in inner:
        (folder / name).mkdir()
    return folder


def _command(folder, line):
    """Return a call of our command. A word that starts with ./ is a path in the folder."""
    words = [folder / word if word.startswith("./") else word for word in line.split()]
    return lambda: run_command(*words)


def _table_job(folder, words, describe, cases, check, read=fastlbp.read_image):
    """The peer describes each case's files in a process for each core, and pandas writes a CSV."""
    ours, theirs = folder / "ours.csv", folder / "theirs.csv"
    pool = ProcessPoolExecutor(fastlbp.get_num_threads(), multiprocessing.get_context("spawn"))

    def peer():
        tables = pool.map(describe, *zip(*cases, strict=True), chunksize=len(cases) // 20 + 1)
        pd.DataFrame([row for rows in tables for row in rows]).to_csv(theirs)

    contest = Contest(
        _command(folder, f"extract {words} -o ./ours.csv"),
        peer,
        lambda *_: check(pd.read_csv(ours), pd.read_csv(theirs)),
        lambda: on_all_cores(lambda case: [read(file).shape for file in case], cases),
    )
    peer()  # It starts the workers, which import and compile.
    weakref.finalize(contest, pool.shutdown)
    return contest


def _lbp_row(path):
    gray = skimage.util.img_as_ubyte(skimage.color.rgb2gray(skimage.io.imread(path)))
    codes = skimage.feature.local_binary_pattern(gray, 8, 1, "uniform").astype(np.uint8)
    return [np.bincount(codes.ravel(), minlength=10) / codes.size]


def _photographs():
    folder, pixels = _new_folder("photos"), photograph("1411x1411", color=True)
    cases = [(folder / f"photos/{n:03}.jpg",) for n in range(200)]
    for n, (path,) in enumerate(cases):
        Image.fromarray(pixels[200 + 2 * n :, 500 - n :][:512, :512]).save(path, quality=90)

    def check(ours, theirs):
        np.testing.assert_allclose(ours.iloc[:, 1:], theirs.iloc[:, 1:], atol=0.03)

    words = "./photos --descriptor lbp_histogram --radius 1 --mapping riu2"
    return _table_job(folder, words, _lbp_row, cases, check)


def _cell_rows(image, labels):
    labels, columns = tifffile.imread(labels), {}
    for band, plane in enumerate(tifffile.imread(image)):
        found = matrix_peers.cp_measure("intensity")(labels, plane / 65535)
        texture = matrix_peers.cp_measure("texture")(labels, (plane >> 8) / 255, scale=1)
        columns |= {f"{name}_{band}": values for name, values in (found | texture).items()}
    return pd.DataFrame(columns).to_dict("records")


def _plate():
    matrix_peers.cp_measure("texture")
    folder = _new_folder("plate", "masks")
    cases = [(folder / f"plate/{n}.tif", folder / f"masks/{n}_cp_masks.tif") for n in range(8)]
    for n, (image, mask) in enumerate(cases):
        planes, labels = cells(250, 5, 1080, seed=n)
        tifffile.imwrite(image, planes, ome=True, metadata={"axes": "CYX"}, compression="lzw")
        tifffile.imwrite(mask, labels.astype(np.uint16), compression="zlib")

    def check(ours, theirs):
        np.testing.assert_allclose(
            ours["band4_intensity_mean"] / 65535, theirs["Intensity_MeanIntensity_4"]
        )
        contrasts = theirs.filter(regex="^Contrast.*_4$").mean(axis=1)
        np.testing.assert_allclose(ours["band4_glcm_contrast"], contrasts)

    words = """./plate --regions ./masks --channel each --descriptor intensity_statistics
        --descriptor glcm_features --value-range 0,65536 --bins 256"""
    return _table_job(folder, words, _cell_rows, cases, check)


def _radiomics_row(image, mask):
    from radiomics import featureextractor, setVerbosity

    setVerbosity(logging.ERROR)
    extractor = featureextractor.RadiomicsFeatureExtractor(additionalInfo=False)
    extractor.enableFeatureClassByName("shape", False)
    return [extractor.execute(str(image), str(mask))]


def _scans(*names):
    """Take a cohort of copies of a public scan and its mask, or draw one."""
    pytest.importorskip("radiomics")
    import nibabel

    folder = _new_folder()
    cases = [(folder / f"{n}.nii.gz", folder / f"{n}_seg.nii.gz") for n in range(32)]
    cases = [tuple(map(data_path, names))] * 32 if names else cases
    z, y, x = np.ogrid[:40, :256, :256]
    for n, files in enumerate([] if names else cases):
        noise = ndimage.gaussian_filter(np.random.default_rng(n).normal(size=(40, 256, 256)), 1)
        body = np.where(np.hypot(y - 128, x - 128) < 110, 40 + 400 * noise, -1000)
        tumour = np.hypot(np.hypot(2 * (z - 20), y - 120), x - 130) < 20 + 3 * (n % 8)
        for file, voxels in zip(files, (body.astype("i2"), tumour.astype("u1")), strict=True):
            nibabel.save(nibabel.Nifti1Image(voxels.T, np.diag([1, 1, 2, 1])), file)
    pd.DataFrame(cases, columns=["image", "mask"]).to_csv(folder / "cases.csv", index=False)

    def check(ours, theirs):
        np.testing.assert_allclose(
            ours[["intensity_median", "glcm_contrast", "glszm_zone_percentage"]],
            theirs.filter(regex="_Median|glcm_Contrast|ZonePercentage"),
        )

    words = """./cases.csv --volume --descriptor intensity_statistics --descriptor radiomic_textures
        --value-range rounded --bin-width 25 --families glcm,glrlm,glszm,ngtdm,ngldm"""
    return _table_job(folder, words, _radiomics_row, cases, check, fastlbp.read_volume)


def _raster():
    folder, band = _new_folder(), cells(1, side=2048)[0][0]
    source, ours, theirs = (folder / f"{name}.tif" for name in ("band", "ours", "theirs"))
    tifffile.imwrite(source, band, tile=(512, 512), compression="zlib")
    matrix_peers.itk_texture_map(band, 16, 7)

    def read():
        return tifffile.imread(source, maxworkers=fastlbp.get_num_threads())

    def peer():
        mapped = matrix_peers.itk_texture_map((read() >> 12).astype(np.uint8), 16, 7)()
        tifffile.imwrite(theirs, mapped, photometric="minisblack", planarconfig="contig")

    def check(*_):  # Both have the inverse difference moment fourth, and the contrast fifth.
        found, wanted = (tifffile.imread(each)[4:-4, 4:-4, 3:5] for each in (ours, theirs))
        np.testing.assert_allclose(found, wanted, 1e-4, 1e-5)

    line = f"""map ./band.tif -o ./ours.tif --descriptor glcm_features --window 7 --directions merge
        --value-range 0,65536 --bins 16 --features {",".join(ITK_FEATURES)}"""
    return Contest(_command(folder, line), peer, check, read)


def _strokes():
    folder, (image, truth) = _new_folder("strokes"), mosaic(2048)
    strokes = truth * (np.arange(2048) % 128 == 64)[:, None]
    for name, pixels in ("scene.png", image), ("strokes/scene.png", strokes):
        Image.fromarray(pixels).save(folder / name)
    train = _command(folder, "train ./scene.png --strokes ./strokes -o ./pixels.npz")
    apply = _command(folder, "map ./scene.png --model ./pixels.npz -o ./ours.tif")

    def read(reader=fastlbp.read_image):
        return [reader(folder / name) for name in ("scene.png", "strokes/scene.png")]

    def peer():
        image, strokes = read(skimage.io.imread)
        maps = basic_features(image)
        found = forest().fit(maps[strokes > 0], strokes[strokes > 0]).predict(rows_of(maps))
        tifffile.imwrite(folder / "theirs.tif", found.reshape(image.shape))

    def check(*_):
        ours, theirs = (tifffile.imread(folder / f"{side}.tif") for side in ("ours", "theirs"))
        assert np.mean(ours == truth) >= np.mean(theirs == truth) > 0.5

    return Contest(lambda: (train(), apply()), peer, check, read)


def _rows():
    def job(operation, size, peer, prepare, *arguments, **rest):
        prepare = functools.partial(prepare, *arguments)
        return Comparison(operation, "whole job", size, peer, prepare, **rest)

    yield job("a folder to LBP features", "200 JPEGs of 512x512", "scikit-image", _photographs)
    yield job(
        "a plate to a table of cells",
        "8 TIFFs of 5x1080x1080, 250 cells each",
        "cp_measure",
        _plate,
        differs="we write 43 features a band, and it 73, with each direction's apart",
    )
    scans = functools.partial(job, "scans to a radiomics table")
    yield scans("32 drawn NIfTI scans of 40x256x256", "pyradiomics", _scans)
    for size, *names in (
        ("IBSI's CT", "ibsi/sarcoma-ct.nii.gz", "ibsi/sarcoma-ct-mask.nii.gz"),
        ("brain1", "formats/science/brain1_image.nrrd", "formats/science/brain1_label.nrrd"),
    ):
        yield scans(f"{size}, 32 times", "pyradiomics", _scans, *names)
    yield job(
        "a raster to a map on disk",
        "2048x2048 uint16, 8 features in 7x7",
        "ITK",
        _raster,
        differs="ITK's matrix is not symmetric, and its correlations are defined otherwise",
    )
    yield job("strokes to a label map", "a PNG of 2048x2048", PEER, _strokes, differs=DIFFERS)


COMPARISONS = list(_rows())
