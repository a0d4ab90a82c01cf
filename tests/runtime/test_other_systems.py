"""What differs on Windows, tried without it, and options that every command shares."""

import ntpath
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest

import fastlbp
from fastlbp.batch import chunks
from fastlbp.cli.main import main
from fastlbp.cli.recipe_options import use_jobs
from fastlbp.io import sources
from fastlbp.io.picture import Picture
from tests.image_files import read_table, write_images


def test_the_command_expands_wildcards(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    paths = write_images(Path("eyes [1]"), 3)
    write_images(Path("eyes [1]"), 1, suffix="jpg")
    for pattern in "eyes [1]/*.png", "ey*/000?.png":
        assert main(["extract", pattern, "-o", "out.csv"]) == 0
        assert read_table(Path("out.csv"))[0] == paths
    assert main(["extract", "*.gif", "-o", "out.csv"]) == 2
    assert "*.gif: No such file" in capsys.readouterr().err


def test_a_windows_client_sends_rooted_paths_as_they_are(monkeypatch):
    windows = types.SimpleNamespace(path=ntpath, fsdecode=str)
    monkeypatch.setattr(chunks, "os", windows)
    monkeypatch.setattr(chunks, "Path", types.SimpleNamespace(cwd=lambda: r"C:\work"))
    read = []
    monkeypatch.setattr(
        sources, "open_file", lambda path, *_, **__: read.append(path) or Picture(np.eye(2))
    )
    paths = ["/data/a.jpg", PureWindowsPath("/data/b.jpg"), r"D:\c.jpg", "d.jpg"]
    with ThreadPoolExecutor(1) as workers:
        fastlbp.extract(paths, lambda image: [0], executor=workers)
    assert read == ["/data/a.jpg", "/data/b.jpg", r"D:\c.jpg", r"C:\work\d.jpg"]


@pytest.mark.parametrize(("jobs", "threads"), [(None, 4), (-1, 4), (-2, 3), (2, 2)])
def test_jobs_mean_in_every_command_what_they_do_in_extract(jobs, threads):
    fastlbp.set_num_threads(4)
    with use_jobs(jobs):
        assert fastlbp.get_num_threads() == threads
