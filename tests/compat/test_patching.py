import importlib
import inspect
import multiprocessing
import os
import pickle
import subprocess
import sys
import types

import numpy as np
import pytest
import skimage.feature
import sklearn
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import PAIRWISE_KERNEL_FUNCTIONS

from fastlbp import compat
from fastlbp.compat import patching
from tests.strategies import noise

PLACES = [
    (importlib.import_module(theirs), getattr(compat, ours), name)
    for theirs, ours, name in patching._DROP_INS
]


@pytest.fixture(autouse=True)
def _unpatch():
    yield
    compat.unpatch()


def is_patched(function):
    return patching.unpatched(function) is not function


def importer(monkeypatch, name):
    module = types.ModuleType(name)
    monkeypatch.setitem(sys.modules, name, module)
    exec("from skimage.feature import hog as gradients", vars(module))
    return module


@pytest.mark.parametrize(("library", "ours", "name"), PLACES)
def test_each_drop_in_is_swapped_in_and_out(library, ours, name):
    def arguments(function):
        # scikit-image 0.25 has num_workers. A patched call that names it goes to the original.
        parameters = inspect.signature(function).parameters.values()
        return [(p.name.replace("num_workers", "workers"), p.kind, p.default) for p in parameters]

    assert arguments(getattr(ours, name)) == arguments(getattr(library, name))
    with compat.patch():
        function = getattr(library, name)
        assert is_patched(function)
        assert pickle.loads(pickle.dumps(function)) is function
    assert getattr(library, name) is function.__wrapped__


def test_names_imported_before_and_during_the_patch(monkeypatch):
    early = importer(monkeypatch, "early")
    compat.patch()
    late = importer(monkeypatch, "late")
    assert is_patched(early.gradients)
    assert late.gradients is early.gradients
    replacement = early.gradients
    compat.unpatch()
    assert early.gradients is late.gradients is replacement.__wrapped__


def test_an_inner_patch_leaves_the_outer_one():
    with compat.patch():
        with compat.patch():
            pass
        assert is_patched(skimage.feature.hog)
    assert not is_patched(skimage.feature.hog)


def test_a_librarys_own_table_of_functions_is_patched():
    with compat.patch():
        assert is_patched(PAIRWISE_KERNEL_FUNCTIONS["chi2"])
    assert PAIRWISE_KERNEL_FUNCTIONS["chi2"] is sklearn.metrics.pairwise.chi2_kernel


def test_a_library_is_patched_only_when_the_program_imports_it():
    script = """
import sys, fastlbp
from fastlbp.compat.patching import unpatched
with fastlbp.compat.patch():
    assert not {"skimage", "sklearn", "mahotas", "skfuzzy", "numba"} & set(sys.modules)
    from mahotas.features.lbp import lbp
    assert unpatched(lbp) is not lbp and not {"skimage", "sklearn", "numba"} & set(sys.modules)
    assert type(sys.modules[lbp.__module__].__loader__).__name__ == "SourceFileLoader"
from skimage.feature import hog
assert unpatched(hog) is hog and unpatched(lbp) is lbp
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_what_the_drop_in_does_not_know_goes_to_the_original(monkeypatch):
    def newer(image, P, R, method="default", border="zeros"):
        return border

    monkeypatch.setattr(skimage.feature, "local_binary_pattern", newer)
    image = noise((5, 5))
    with compat.patch():
        function = skimage.feature.local_binary_pattern
        assert function(image, 8, R=1).shape == (5, 5)
        assert function(image, 8, 1, border="wrap") == "wrap"
        assert function(image, 8, 1, "ror", "wrap") == "wrap"
        assert function(image, 8, np.inf) == "zeros"
    assert function(image, 8, 1) == "zeros"


def test_patched_hog_hands_nan_to_the_original():
    image = np.where(np.eye(32), np.nan, noise((32, 32)))
    expected = skimage.feature.hog(image)
    with compat.patch():
        assert_allclose(skimage.feature.hog(image), expected)


SCRIPT = """
import atexit, concurrent.futures, pickle, sys, time
from mahotas.features import lbp
from neighbour import unpatched

def job():
    time.sleep(0.005)

if __name__ == "__main__":
    print(sys.argv[1:], unpatched(lbp) is not lbp)
    pool = concurrent.futures.ProcessPoolExecutor(1)
    pending = [pool.submit(job) for _ in range(20)]
    atexit.register(lambda: print(sum(not each.exception() for each in pending)))
    atexit.register(lambda: print(pickle.loads(pickle.dumps(job)) is job))
    sys.exit(7)
"""


@pytest.mark.parametrize("target", [["job/script.py"], ["-m", "job.script"], ["job"]])
def test_the_command_runs_a_script_patched_and_to_its_end(tmp_path, target):
    (tmp_path / "job").mkdir()
    if target == ["job"] and multiprocessing.get_start_method() != "fork":
        pytest.skip("fresh workers cannot import a folder's __main__")
    for name in "script.py", "__main__.py":
        (tmp_path / "job" / name).write_text(SCRIPT)
    first_on_path = tmp_path if "-m" in target else tmp_path / "job"
    (first_on_path / "neighbour.py").write_text("from fastlbp.compat.patching import unpatched")
    command = [sys.executable, "-m", "fastlbp.compat", *target, "-h", "--", "-m", "a b"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "['-h', '--', '-m', 'a b'] True\nTrue\n20\n")


WORKERS = """
import multiprocessing, sys
import joblib, numpy as np

def is_ready():
    from fastlbp.compat.patching import unpatched
    from mahotas.features import lbp
    return unpatched(lbp) is not lbp and sys.site_was_customized

def work(radius):
    from skimage.feature import local_binary_pattern
    local_binary_pattern(np.ones((9, 9), np.uint8), 8, radius)

if __name__ == "__main__":
    assert joblib.Parallel(2)([joblib.delayed(is_ready)()]) == [True]
    for method in {"fork", "forkserver", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply(is_ready)
            if method == "spawn":
                pool.map(work, [1, 2, np.inf])
"""


def test_workers_are_patched_and_their_calls_reported(tmp_path):
    (tmp_path / "job.py").write_text(WORKERS)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.site_was_customized = True")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    command = [sys.executable, "-m", "fastlbp.compat", "--report", str(tmp_path / "job.py")]
    environment = os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    line = "skimage.feature.local_binary_pattern: 2 replaced, 1 left to the original"
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, f"fastlbp: {line}")
