import csv
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import fastlbp
from benchmarks.data import data_path
from fastlbp import extract, reference
from fastlbp.cli.main import COMMANDS, main
from tests.image_files import each_descriptor, read_table, write_images

each_format = pytest.mark.parametrize("suffix", ["csv", "npz", "parquet"])
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_images(Path("photos"), 4)


def run(*words):
    return main(["extract", *words])


def typed(options):
    return [
        f"--{name}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
        for name, value in options.items()
    ]


@each_descriptor
def test_each_descriptor_in_each_format(paths, declared, options):
    transformer = getattr(fastlbp, declared.transformer)(**options)
    expected = transformer.fit_transform(paths)
    for output in map(Path, ("out.csv", "out.npz", "out.parquet")):
        assert run("photos", "-o", output, "--descriptor", declared.name, *typed(options)) == 0
        names, columns, values = read_table(output)
        assert (names, columns) == (paths, list(transformer.get_feature_names_out()))
        assert_array_equal(values, expected)
        assert values.dtype.kind == expected.dtype.kind
    assert not list(Path().glob(".*"))


def test_public_photographs_equal_the_reference(tmp_path):
    folders = sorted(path for path in data_path("jsiec").iterdir() if path.is_dir())
    paths = [min(folder.glob("*.jpg")) for folder in folders[::5]]
    assert run(*paths, "-o", tmp_path / "features.csv") == 0
    expected = [reference.hlbp(np.asarray(Image.open(path))) for path in paths]
    assert_array_equal(read_table(tmp_path / "features.csv")[2], expected)


@each_format
def test_tables_of_the_first_release_open_and_hold_todays_values(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    for name, step in [("=left.pgm", 7), ("œil, droit.pgm", 11)]:
        Path(name).write_bytes(b"P5 16 16 255\n" + bytes(n * n // step % 251 for n in range(256)))
    output = Path(f"features-0.1.0.{suffix}")
    assert run(*sorted(Path().glob("*.pgm")), "-o", output, "--pool", 2) == 0
    np.testing.assert_equal(read_table(output), read_table(STORED / output))


def test_folders_are_walked_in_sorted_order_past_other_files(paths):
    wanted = ["all/B.JPG", "all/a/deep/x.tiff", "all/a/z.Png", "all/b.jpeg", "all/c.jpg/d.bmp"]
    for name in wanted:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(paths[0], name)
    for name in ["Thumbs.db", "._b.jpeg", "notes.txt", ".cache/a.png", "__MACOSX/a.png"]:
        Path("all", name).parent.mkdir(exist_ok=True)
        Path("all", name).write_text("no image")
    Path("all/a/loop").symlink_to("..")
    assert run(paths[2], "all", "-o", "out.csv", paths[2]) == 0
    assert read_table(Path("out.csv"))[0] == [paths[2], *wanted, paths[2]]


@each_format
def test_bad_files_are_named_and_the_good_rows_written(paths, capsys, suffix):
    Path(paths[0]).write_bytes(Path(paths[0]).read_bytes()[:300])
    Image.new("L", (4, 4)).save(paths[2])
    output = Path(f"out.{suffix}")
    assert run("photos", "absent.jpg", "-o", output) == 1
    names, _, values = read_table(output)
    assert names == paths[1::2]
    assert_array_equal(values, extract(names))
    cut, small, absent, summary = capsys.readouterr().err.splitlines()
    assert cut == f"fastlbp: {paths[0]}: the file is truncated"
    assert small.startswith(f"fastlbp: {paths[2]}: an image of shape (4, 4) is too small")
    assert absent.startswith("fastlbp: absent.jpg: No such file")
    assert "3 of 5 images failed" in summary


def test_channels_switches_and_threads(paths):
    words = "photos -o out.npz --descriptor lbp_histogram --no-normalize -j 3 --channel"
    for channel in (1, "each"):
        assert run(*words.split(), channel) == 0
        expected = extract(paths, "lbp_histogram", normalize=False, channel=channel)
        assert_array_equal(read_table(Path("out.npz"))[2], expected, strict=True)


def test_very_wide_rows_are_one_parquet_column(paths):
    assert run("photos", "-o", "out.parquet", "--descriptor", "lbp_histogram", "--grid", "9,8") == 0
    rows = np.stack(pd.read_parquet("out.parquet")["features"])
    assert_array_equal(rows, extract(paths, "lbp_histogram", grid=(9, 8)))


def test_parquet_of_several_row_groups(paths):
    Image.new("L", (2, 2), 5).save("dot.pgm")
    words = ["dot.pgm"] * 8200 + paths
    assert run(*words, "-o", "out.parquet", "--descriptor", "color_moments") == 0
    names, _, values = read_table(Path("out.parquet"))
    assert names == words
    assert_array_equal(values[8190:], extract(words[8190:], "color_moments"))


@each_format
def test_names_stay_text(paths, suffix):
    names = ["=1+1", "+a", "-a", "@a", " =a", "'=a", "'a", "<b>", 'a,"b";', "a\nb", "眼 é", "1e5"]
    for name in names:
        shutil.copy(paths[0], name)
    output = Path(f"out.{suffix}")
    assert run("-o", output, "--", *names) == 0
    assert read_table(output)[0] == names
    if suffix == "csv":
        with output.open(newline="", encoding="utf-8") as file:
            assert not any(row[0].strip()[0] in "=+-@" for row in csv.reader(file))


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are any bytes")
@each_format
def test_names_that_are_no_unicode_or_hold_terminal_codes(paths, capsys, suffix):
    shutil.copy(paths[0], os.fsdecode(b"photos/\xe9.png"))
    Path("photos/\x1b[2J.png").touch()
    output = Path(f"out.{suffix}")
    assert run("photos", "-o", output) == 1
    assert_array_equal(read_table(output)[2], extract([*paths, paths[0]]))
    assert "photos/\\x1b[2J.png: the file is empty" in capsys.readouterr().err


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_never_overwritten(paths, capsys, link):
    before = Path(paths[0]).read_bytes()
    link(paths[0], "out.csv")
    for words in (["photos", "out.csv"], ["out.csv", "./out.csv"], ["photos", paths[0]]):
        assert run(words[0], "-o", words[1]) == 2
        assert "would overwrite the input" in capsys.readouterr().err
    assert Path("out.csv").read_bytes() == Path(paths[0]).read_bytes() == before


def test_a_new_output_keeps_the_old_ones_link_and_permissions(paths):
    Path("private.csv").touch(0o600)
    Path("out.csv").symlink_to("private.csv")
    assert run("photos", "-o", "out.csv") == 0
    assert read_table(Path("private.csv"))[0] == paths
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("photos -o out.xlsx", "must end in .csv, .npz or .parquet"),
        ("photos -o absent/out.csv", "its folder does not exist"),
        ("photos -o empty", "it is a folder"),
        ("photos fotos -o out.csv", "fotos: No such file or folder"),
        ("empty -o out.csv", "no image files in empty"),
        ("absent.png -o out.csv", "no image gave features"),
        ("photos -o out.csv --pool 0", "pool must be at least 1"),
        ("photos -o out.csv --pool four", "--pool takes int, not 'four'"),
        ("photos -o out.csv --levels 1000000000", "levels must be from 1 to 32"),
        ("photos -o out.csv --radius 2", "it belongs to --descriptor lbp_histogram"),
        ("photos -o out.csv --descriptor lbp_histogram --mapping uniform", "riu2"),
        ("photos -o out.csv --descriptor lbp_histogram --radius 4 --points 32", "mapping"),
        ("photos -o out.csv --channel green", "channel must be"),
        ("photos -o out.csv --channel red", "channel must be"),
        ("photos -o out.csv -j 0", "n_jobs must not be 0"),
        ("photos -o out.parquet", "pip install 'fastlbp-numba[parquet]'"),
        ("photos -o out.csv --scheduler unused", "pip install 'fastlbp-numba[dask]'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(paths, capsys, monkeypatch, words, message):
    for extra in ("pyarrow.parquet", "distributed"):
        monkeypatch.setitem(sys.modules, extra, None)
    Path("empty").mkdir()
    Path("out.csv").write_text("old")
    assert run(*words.split()) == 2
    *_, last = lines = capsys.readouterr().err.splitlines()
    assert last.startswith("fastlbp: error: ")
    assert message in last
    assert len(lines) <= 2
    assert sorted(map(str, Path().iterdir())) == ["empty", "out.csv", "photos"]
    assert Path("out.csv").read_text() == "old"


def test_the_progress_bar_is_for_terminals(paths, capsys, monkeypatch):
    run("photos", "-o", "out.csv")
    assert capsys.readouterr() == ("Wrote 4 rows of 512 features to out.csv\n", "")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    run("photos", "-o", "out.csv")
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        ([], 0, "extract"),
        (["--version"], 0, f"fastlbp {fastlbp.__version__}"),
        (["extrakt"], 2, "invalid choice"),
        (["extract", "photos"], 2, "--output"),
        (["extract", "--help"], 0, "--wavelets"),
        *(([command, "--help"], 0, f"usage: fastlbp {command}") for command in COMMANDS),
    ],
)
def test_usage(capsys, words, status, text):
    with pytest.raises(SystemExit) as stopped:
        main(words)
    assert stopped.value.code == status
    assert text in "".join(capsys.readouterr())
