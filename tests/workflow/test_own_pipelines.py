"""Any declared descriptor can be trained on, saved, and used by the command."""

import csv

import numpy as np
import pytest
import tifffile
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import fastlbp
from fastlbp.cli.main import main
from fastlbp.features.descriptors import all_descriptors

# What deep images require, and what suits small ones.
OPTIONS = {"value_range": (30000, 30064), "bins": 8, "threshold": 3, "frequencies": (0.4,)}
GRAY, VOLUME = (40, 40), (5, 16, 16)


def deep_files(folder, shape, first=0):
    """Write noise and stripes that differ only in bits that 8-bit copies would lose."""
    paths, labels = [], ["noise", "stripes"] * 4
    for seed, label in enumerate(labels, first):
        pixels = np.random.default_rng(seed).integers(0, 8 if label == "stripes" else 64, shape)
        if label == "stripes":
            pixels[:, ::4] += 30
        paths.append(folder / f"{seed}.tif")
        layout = {"planarconfig": "contig"} if shape[:2] == GRAY and len(shape) == 3 else {}
        tifffile.imwrite(
            paths[-1], (30000 + pixels).astype(np.uint16), photometric="minisblack", **layout
        )
    return paths, labels


def declared(name):
    descriptor = all_descriptors()[name]
    options = {key: OPTIONS[key] for key in OPTIONS.keys() & descriptor.options.keys()}
    return getattr(fastlbp, descriptor.transformer)(**options), VOLUME if "top" in name else GRAY


OTHERS = {
    "union": lambda: (make_union(fastlbp.HLBP(pool=2), fastlbp.LBPHistogram()), GRAY),
    "learnt": lambda: (fastlbp.BagOfWords("lbp", 4, random_state=0), GRAY),
    "bands": lambda: (fastlbp.LBPHistogram(channel="each", mapping="riu2"), (*GRAY, 5)),
    "cells": lambda: (fastlbp.LBPHistogram(cell=16, mapping="riu2"), GRAY),
    "volume": lambda: (declared("glcm_features")[0].set_params(volume=True), VOLUME),
    "volumes": lambda: (make_union(fastlbp.LBPTOP(), OTHERS["volume"]()[0]), VOLUME),
}


@pytest.mark.parametrize("name", [*all_descriptors(), *OTHERS])
def test_a_pipeline_goes_through_the_whole_workflow_at_full_depth(name, tmp_path):
    features, shape = OTHERS[name]() if name in OTHERS else declared(name)
    model = make_pipeline(features, StandardScaler(), LogisticRegression())
    known, (paths, labels) = deep_files(tmp_path, shape), deep_files(tmp_path, shape, 10)
    assert fastlbp.evaluate(model, *known, folds=2).accuracy == 1

    fastlbp.save_model(model.fit(*known), file := tmp_path / "model.npz")
    assert fastlbp.validate(fastlbp.load_model(file), paths, labels).accuracy == 1
    (tmp_path / "bad.tif").write_bytes(b"no image")
    assert main(["predict", file, tmp_path / "bad.tif", *paths, "-o", tmp_path / "out.csv"]) == 1
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as table:
        shares = [float(row["score_noise"]) for row in csv.DictReader(table)]
    np.testing.assert_allclose(shares, model.predict_proba(paths)[:, 0], rtol=1e-5)


@pytest.mark.parametrize("form", [list, np.array])
def test_volumes_in_memory_can_be_evaluated(form, tmp_path):
    paths, labels = deep_files(tmp_path, VOLUME)
    volumes = form([fastlbp.read_volume(path) for path in paths])
    model = make_pipeline(fastlbp.LBPTOP(), StandardScaler(), LogisticRegression())
    assert fastlbp.evaluate(model, volumes, labels, folds=2).accuracy == 1


def test_a_union_of_descriptors_runs_once_for_all_folds(tmp_path, monkeypatch):
    union, runs = OTHERS["union"]()[0], []
    plain = type(union).fit_transform
    monkeypatch.setattr(
        type(union), "fit_transform", lambda *given: runs.append(1) or plain(*given)
    )
    model = make_pipeline(union, LogisticRegression())
    fastlbp.evaluate(model, *deep_files(tmp_path, GRAY), folds=4)
    assert len(runs) == 1


def test_features_as_a_data_frame_keep_their_names(tmp_path):
    features = fastlbp.LBPHistogram(mapping="riu2").set_output(transform="pandas")
    by_name = make_column_transformer((StandardScaler(), list(features.get_feature_names_out())))
    model = make_pipeline(features, by_name, LogisticRegression())
    assert fastlbp.evaluate(model, *deep_files(tmp_path, GRAY), folds=2).accuracy == 1
