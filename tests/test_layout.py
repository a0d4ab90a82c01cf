"""The rules that keep the package's rooms apart and its imports light."""

import ast
import collections
import subprocess
import sys
from pathlib import Path

import pytest

import fastlbp

PACKAGE = Path(fastlbp.__file__).parent
ROOMS = (
    "reference", "_runtime", "_kernels", "io", "parts", "features", "batch", "datasets",
    "clustering", "pixels", "fundus", "estimators", "compat", "recipes", "workflow", "cli",
)  # fmt: skip


def imports(path):
    """Yield the full name of everything that a file imports, in any scope."""
    package = path.relative_to(PACKAGE.parent).parent.parts
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = ".".join(filter(None, (*base, node.module)))
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_folder_is_a_room():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(ROOMS)


@pytest.mark.parametrize("room", ROOMS)
def test_a_room_imports_only_from_those_above(room):
    allowed = {*ROOMS[: ROOMS.index(room) + 1], "__version__"}
    for path in (PACKAGE / room).rglob("*.py"):
        used = {name.split(".")[1] for name in imports(path) if name.startswith("fastlbp.")}
        assert used <= allowed, path


def test_kernels_live_in_their_room_and_one_file_compiles_them():
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text("utf-8")
        assert "njit(" not in text or path.name == "jit.py", path
        assert "\n@kernel\n" not in text or path.parent.parent.name == "_kernels", path


def test_no_folder_is_crowded():
    counts = collections.Counter(path.parent for path in PACKAGE.rglob("*.py*"))
    assert [f for f, n in counts.items() if n > 20 and f.name != "__pycache__"] == []


def test_intrinsics_live_in_one_folder():
    for path in PACKAGE.rglob("*.py"):
        low_level = (
            "llvmlite",
            "numba.extending.intrinsic",
            "fastlbp._runtime.simd.operations.primitive",
        )
        assert path.parent.name == "simd" or not any(n.startswith(low_level) for n in imports(path))


def test_no_function_takes_ten_positional_arguments():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            # That drop-in's signature is scikit-image's.
            if isinstance(node, ast.FunctionDef) and node.name != "gabor":
                assert len(node.args.args) < 10, (path, node.name)


def test_kernels_import_in_the_form_that_the_cache_follows():
    for path in (PACKAGE / "_kernels").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, path
                if node.module.startswith("fastlbp"):
                    assert not node.col_offset, path
                    assert (PACKAGE.parent / f"{node.module.replace('.', '/')}.py").is_file(), path


@pytest.mark.parametrize(
    "room", [fastlbp, fastlbp.fundus, fastlbp.compat], ids=lambda r: r.__name__
)
def test_every_public_name_is_documented(room):
    for name in room.__all__:
        assert getattr(room, name).__doc__, name


def test_hlbp_imports_no_heavy_library():
    script = """
import sys, fastlbp
assert not {"numpy", "numba"} & set(sys.modules)
fastlbp.hlbp([[True] * 11] * 11)
assert not {"sklearn", "skimage", "matplotlib", "imageio", "pywt"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
