"""Small folders of images, options that put each descriptor to work, and tables read back."""

import csv
import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from fastlbp.features.descriptors import all_descriptors
from fastlbp.io.csv_text import unescape_text
from fastlbp.io.masks import open_labels, open_mask
from tests.strategies import noise

_OTHER_OPTIONS = {
    "hlbp": [{"pool": 3, "levels": 3}],
    "lbp_histogram": [
        {"points": (8, 16), "radius": (1, 2), "mapping": "riu2"},
        {"radius": 1.5, "mapping": "u2", "grid": (2, 3), "normalize": False},
        {"mapping": "ri", "cell": 16},
    ],
    "hog": [{"orientations": 8, "cell": 5, "block": 3, "norm": "L1-sqrt"}],
    "wavelet_energies": [{"wavelets": ("haar", "bior3.5")}, {"wavelets": ("db3",)}],
}

each_descriptor = pytest.mark.parametrize(
    ("declared", "options"),
    [
        pytest.param(declared, options, id=f"{name}-{','.join(options)}")
        for name, declared in all_descriptors().items()
        if 2 in declared.measure.dimensions
        for options in [{}, *_OTHER_OPTIONS.get(name, ())]
    ],
)


def write_images(folder, count, shape=(64, 72, 3), suffix="png"):
    """Return the sorted paths, as text, of images that all differ."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [str(folder / f"{index:04}.{suffix}") for index in range(count)]
    for seed, path in enumerate(paths):
        Image.fromarray(noise(shape, seed=seed)).save(path)
    return paths


def read_table(path):
    """Return the paths, column names and values of a feature table."""
    if path.suffix == ".npz":
        with np.load(path) as stored:
            return stored["paths"].tolist(), stored["columns"].tolist(), stored["features"]
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            (first, *columns), *rows = csv.reader(file)
        assert first == "path"
        values = np.array([json.loads(f"[{','.join(row[1:])}]") for row in rows])
        return [unescape_text(row[0]) for row in rows], columns, values
    table = pq.ParquetFile(path).read()
    names, *values = table.columns
    return names.to_pylist(), table.column_names[1:], np.column_stack(values)


def read_mask(source, volume=False):
    return open_mask(source, 2 + volume).pixels


def read_labels(source, volume=False):
    return open_labels(source, 2 + volume).pixels
