"""Compiled kernels on disk, each under a name that says exactly what was compiled.

This replaces the index of Numba's cache, which misses changes to callees in other files and to
bounds checking, and which two processes compiling at once can leave pointing at the wrong code.
"""

import contextlib
import functools
import hashlib
import inspect
import pickle
import re
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).parent.parent
_OUR_IMPORT = re.compile(rb"^from fastlbp\.([\w.]+) import", re.MULTILINE)


def keep_on_disk(dispatcher: Any) -> None:
    """Cache a kernel's machine code; where no folder is writable, it compiles in each process."""
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(dispatcher.py_func)


class _Cache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Shelf(function, self.cache_path)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own imports the whole compiler and SciPy first, which loading has no use for.
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class _Shelf:
    """One kernel's files, named ``module.kernel-sources-signature.nbc``."""

    def __init__(self, function: Any, folder: str) -> None:
        source = Path(inspect.getfile(function))
        self.folder = Path(folder)
        self.kernel = f"{source.stem}.{function.__name__}-"
        self.version = f"{self.kernel}{_fingerprint(source)}-"

    def path(self, key: Any) -> Path:
        compiler = numba.__version__, numba.core.utils.PYVERSION, bool(numba.config.BOUNDSCHECK)
        return self.folder / f"{self.version}{_digest(repr((key, compiler)).encode())}.nbc"

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(self.path(key).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def save(self, key: Any, code: Any) -> None:
        draft = self.folder / f"{self.version}{uuid.uuid4().hex}.tmp"
        # A full disk costs the next process a compilation, not this one its result.
        with contextlib.suppress(OSError):
            try:
                draft.write_bytes(serialize.dumps(code))
                draft.replace(self.path(key))
            finally:
                draft.unlink(missing_ok=True)
            for other in self.folder.glob(f"{self.kernel}*"):
                if not other.name.startswith(self.version):
                    other.unlink()


@functools.cache
def _fingerprint(source: Path) -> str:
    """Hash a file and, in turn, each module of ours that it imports from."""
    text = source.read_bytes()
    modules = (name.decode().replace(".", "/") + ".py" for name in _OUR_IMPORT.findall(text))
    return _digest(text + "".join(_fingerprint(_PACKAGE / module) for module in modules).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
