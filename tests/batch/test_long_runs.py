"""``fastlbp extract`` stopped by Ctrl-C, a kill or a full disk, and run again."""

import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from fastlbp import extract
from fastlbp.batch.journal import Journal
from fastlbp.cli.main import main
from fastlbp.io import sources
from tests.image_files import read_table, write_images

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

WORDS = ["extract", "photos", "-o", "out.csv"]

# The real command, but for a file that never finishes reading once the others are saved.
STUCK = """
import threading
from fastlbp.cli.main import main
from fastlbp.io import sources
from fastlbp.batch import journal

read, add = sources.contents_of, journal.Journal.add
journal._SECONDS_BETWEEN_SAVES = -1
journal.Journal.add = lambda *row: (add(*row), print("saved", flush=True))
sources.contents_of = lambda path: (
    threading.Event().wait() if path.endswith("0005.png") else read(path)
)
raise SystemExit(main())
"""


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out.csv").write_text("old")
    return write_images(Path("photos"), 6)


@pytest.fixture
def reads(monkeypatch):
    """The files that this process reads from now on."""
    names, read = [], sources.contents_of
    monkeypatch.setattr(sources, "contents_of", lambda path: names.append(path) or read(path))
    return names


def assert_finishes(paths, reads, *, reading, words=WORDS, **options):
    assert Path("out.csv").read_text() == "old"
    reads.clear()
    assert main(words) == 0
    assert sorted(reads) == reading
    names, _, values = read_table(Path("out.csv"))
    assert names == paths
    assert_array_equal(values, extract(paths, **options))
    assert sorted(map(str, Path().iterdir())) == ["out.csv", "photos"]


def interrupt_after(rows, monkeypatch, words=WORDS):
    def add(journal, *row, add=Journal.add):
        add(journal, *row)
        if len(journal) == rows:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "add", add)
        assert main([*words, "-j", "1"]) == 130


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_signal_loses_nothing_and_waits_for_no_image(paths, reads, capsys, name, status):
    command = [sys.executable, "-c", STUCK, *WORDS, "-j", "2"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # A background job has none.
    ) as process:
        try:
            assert [process.stdout.readline() for _ in range(5)] == [b"saved\n"] * 5
            assert main(WORDS) == 2
            assert "another run is writing the same output" in capsys.readouterr().err
            process.send_signal(getattr(signal, name))
            assert process.wait(60) == status
        finally:
            process.kill()
    assert_finishes(paths, reads, reading=paths[5:])
    assert "skipping 5 finished images of 6" in capsys.readouterr().err


def test_ctrl_c_ends_a_run_that_swallows_the_exception():
    script = """
import contextlib, signal, threading
from fastlbp.cli import extract, main

def run(args):
    with contextlib.suppress(KeyboardInterrupt):  # As the compiler's callbacks do.
        signal.raise_signal(signal.SIGINT)
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
extract.run, extract.add_arguments = run, lambda parser: None
main.main()
"""
    done = subprocess.run([sys.executable, "-c", script, "extract"], timeout=60)
    assert done.returncode == 130


@pytest.mark.parametrize("stage", ["computing", "writing"])
def test_a_full_disk_loses_nothing(paths, reads, stage):
    # A limit on the size of files makes writes fail as a full disk does.
    script = f"""
import resource
from fastlbp.cli.main import main
from fastlbp.batch import journal

def save(self, save=journal.Journal.save):
    save(self)
    if len(self) == {2 if stage == "computing" else 6}:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

journal.Journal.save, journal._SECONDS_BETWEEN_SAVES = save, -1
raise SystemExit(main())
"""
    done = subprocess.run([sys.executable, "-c", script, *WORDS], capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("fastlbp: error: ")
    assert "out.csv" in done.stderr
    assert_finishes(paths, reads, reading=paths[2:] if stage == "computing" else [])


def test_changed_new_and_deleted_files_are_noticed(paths, reads, monkeypatch):
    interrupt_after(4, monkeypatch)
    before = Path(paths[0]).stat()
    Path(paths[0]).write_bytes(Path(paths[5]).read_bytes())
    os.utime(paths[0], ns=(before.st_atime_ns, before.st_mtime_ns))  # As `cp -p` could.
    Path(paths[1]).rename(moved := "photos/0002b.png")
    now = sorted([paths[0], moved, *paths[2:]])
    assert_finishes(now, reads, reading=[paths[0], moved, *paths[4:]])


def test_other_options_reuse_no_row(paths, reads, monkeypatch):
    interrupt_after(4, monkeypatch)
    assert_finishes(paths, reads, reading=paths, words=[*WORDS, "--pool", "3"], pool=3)


def test_mistakes_in_between_keep_the_finished_rows(paths, reads, monkeypatch):
    interrupt_after(2, monkeypatch)
    interrupt_after(4, monkeypatch)
    interrupt_after(1, monkeypatch, [*WORDS, "--pool", "3"])
    assert main([*WORDS, "--pool", "0"]) == main(["extract", "fotos", "-o", "out.csv"]) == 2
    Path("photos").rename("unplugged")
    Path("photos").mkdir()  # A mount point without its drive.
    assert main(WORDS) == 2
    Path("unplugged").replace("photos")
    assert_finishes(paths, reads, reading=paths[4:])


def test_rows_after_a_stop_must_line_up_with_those_before(paths, monkeypatch, capsys):
    interrupt_after(6, monkeypatch, words := [*WORDS, "--descriptor", "hog"])
    write_images(Path("photos/tall"), 1, (72, 64, 3))
    assert main(words) == 1
    assert "do not line up" in capsys.readouterr().err
    assert read_table(Path("out.csv"))[0] == paths


def test_a_damaged_journal_is_named(paths, capsys):
    Path(".out.csv.resume").write_bytes(b"damaged" * 1000)
    assert main(WORDS) == 2
    assert ".out.csv.resume is damaged: delete it" in capsys.readouterr().err


@pytest.mark.parametrize("output", ["out.csv", "out.npz"])
def test_rows_are_not_held_in_memory(paths, output):
    for index in range(500):
        os.link(paths[0], f"photos/copy{index}.png")
    options = ["-o", output, "-j", "1", "--descriptor", "lbp_histogram", "--grid", "6,6"]
    main(["extract", paths[0], *options])
    tracemalloc.start()
    try:
        assert main(["extract", "photos", *options]) == 0
        assert tracemalloc.get_traced_memory()[1] < 500 * 36 * 256 * 8 / 2
    finally:
        tracemalloc.stop()
