"""``extract`` on other people's executors, and on a real Dask cluster on loopback."""

import multiprocessing
import os
import pickle
import shutil
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import distributed
import numpy as np
import pytest
import zarr
from numpy.testing import assert_array_equal

from fastlbp import extract, hlbp
from fastlbp.batch.rows import row_maker
from fastlbp.batch.sources import Item
from fastlbp.cli.main import main
from fastlbp.features import descriptors
from tests.image_files import read_table, write_images
from tests.strategies import noise


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_images(Path("photos"), 40, (24, 24, 3))


def test_a_process_pool_gives_the_same_rows_and_errors(paths):
    mask = np.tri(24, 24, 12)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = extract(paths, masks=mask, pool=2, executor=pool)
        assert_array_equal(found, extract(paths, masks=mask, pool=2))
        stored = zarr.create_array("mask.zarr", data=mask)
        assert_array_equal(extract(paths[:2], masks=stored, pool=2, executor=pool), found[:2])
        Path(paths[30]).write_text("")
        with pytest.raises(ValueError, match=r"0030\.png: the file is empty"):
            extract(paths, executor=pool)


def test_a_worker_needs_no_declaration_of_a_notebooks_descriptor(monkeypatch):
    measure, image = descriptors.find_descriptor("color_moments").measure, noise((9, 9))
    monkeypatch.setattr(descriptors, "_declared", {})

    @descriptors.descriptor(measure, transformer="Mine")
    def mine(image, **where): ...

    sent = cloudpickle.dumps(row_maker(mine, None, None, {}))
    (row,) = pickle.loads(sent).make_rows([Item(0, image, None)])
    assert row.values[0] == pytest.approx(image.mean())


def test_workers_get_chunks_and_few_are_in_flight():
    chunks, described, ahead = [], [], []

    class Counting(ThreadPoolExecutor):
        def submit(self, *call):
            chunks.append(None)
            return super().submit(*call)

    def images():
        for made in range(5000):
            ahead.append(made - len(described))
            yield np.eye(2)

    with Counting(2) as pool:
        extract(images(), lambda _: described.append(None) or 0, executor=pool, n_jobs=2)
    assert len(chunks) < 500
    assert max(ahead) <= 6 * 256


def test_dask(tmp_path, monkeypatch, capsys):
    """One test, since a cluster takes seconds to start. Its workers have another folder."""
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            local_directory=tmp_path / "dask",
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        monkeypatch.chdir(tmp_path)
        paths = write_images(Path("photos"), 60, (24, 24, 3))
        executor, expected = client.get_executor(), extract(paths)
        assert_array_equal(extract(paths, executor=executor), expected)
        stack = noise((30, 20, 20))
        assert_array_equal(extract(stack, executor=executor), extract(stack))

        # An equal call sees a file's new content.
        shutil.copy(paths[1], paths[0])
        expected[0] = expected[1]
        assert_array_equal(extract(paths, executor=executor), expected)

        # A worker dies in the middle of a chunk.
        fuse, fatal = tmp_path / "fuse", expected[35]
        fuse.touch()

        def die_once(image):
            row = hlbp(image)
            if (row == fatal).all() and fuse.exists():
                fuse.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            return row

        assert_array_equal(extract(paths, die_once, executor=executor), expected)
        assert not fuse.exists()

        # The command's other tables are those of a run on this machine.
        Path("cases.csv").write_text(f"image,regions\n{paths[2]},a.npy\n{paths[3]},a.npy")
        np.save("a.npy", np.arange(24 * 24).reshape(24, 24) // 200)
        for words in "cases.csv", "photos --row-per-part --cell 12":
            words = f"extract {words} --descriptor hlbp --descriptor color_moments -o".split()
            assert main([*words, "here.csv"]) == 0
            assert main([*words, "there.csv", "--scheduler", cluster.scheduler_address]) == 0
            assert Path("there.csv").read_text() == Path("here.csv").read_text()

        # The workers read the files, and a bad one is named.
        monkeypatch.setattr("fastlbp.io.sources.open_file", None)
        Path(paths.pop()).write_text("")
        words = ["extract", "photos", "-o", "out.csv", "--scheduler", cluster.scheduler_address]
        assert main(words) == 1
        assert "0059.png: the file is empty" in capsys.readouterr().err
        names, _, values = read_table(Path("out.csv"))
        assert names == paths
        assert_array_equal(values, expected[:-1])
