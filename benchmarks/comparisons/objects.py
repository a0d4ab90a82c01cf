"""Intensities and textures of the cells in a 16-bit micrograph."""

import functools

import numpy as np

import fastlbp
from benchmarks import matrix_peers
from benchmarks.data import cells
from benchmarks.table import Comparison, Contest


def _intensity(count):
    (image, *_), labels = cells(count)
    measure, pixels = matrix_peers.cp_measure("intensity"), image / 65535

    def check(ours, theirs):
        np.testing.assert_allclose(ours[:, 0] / 65535, theirs["Intensity_MeanIntensity"])

    return Contest(
        lambda: fastlbp.intensity_statistics(image, regions=labels),
        lambda: measure(labels, pixels),
        check,
    )


def _texture(count, bands):
    planes, labels = cells(count, bands)
    measure, pixels = matrix_peers.cp_measure("texture"), (planes >> 8) / 255
    options = {"value_range": (0, 65536), "bins": 256, "channel": "each", "channel_axis": 0}

    def check(ours, theirs):
        for rows, band in zip(ours, theirs, strict=True):
            contrasts = [values for name, values in band.items() if name.startswith("Contrast")]
            np.testing.assert_allclose(rows[:, 11], np.mean(contrasts, axis=0))

    return Contest(
        lambda: fastlbp.glcm_features(planes, regions=labels, **options),
        lambda: [measure(labels, plane, scale=1) for plane in pixels],
        check,
    )


def _rows():
    for count in 250, 2500:
        size = f"{count:,} cells in 1000x1000 uint16"
        row = functools.partial(Comparison, interface="function", peer="cp_measure")
        yield row(
            "intensity_statistics, regions",
            size=size,
            prepare=functools.partial(_intensity, count),
            differs="we compute 18 features, and it 21, some of them of the cells' edges",
        )
        for bands in 1, 5:
            yield row(
                "glcm_features, regions",
                size=size + ", 5 bands" * (bands > 1),
                prepare=functools.partial(_texture, count, bands),
                differs="we compute 25 features, and it 13",
            )


COMPARISONS = list(_rows())
