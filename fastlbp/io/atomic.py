"""Writing a file so that it is either whole or not there, and never over an input."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from fastlbp.io.folders import PathLike


@contextlib.contextmanager
def replacing(path: PathLike, *, tag: str | None = None) -> Iterator[Path]:
    """Yield a hidden draft's path, which takes the place of ``path`` if the block succeeds.

    The draft has the same suffix. A caller that is the only writer may give a fixed ``tag``, so
    that its next run reuses a draft that a kill left behind.
    """
    target = check_output(path)
    draft = hidden_beside(target, f"{tag or uuid.uuid4().hex[:12]}.draft{Path(path).suffix}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """Yield an unbuffered file that replaces ``path`` if the block succeeds.

    On Linux it has no name until then, so that not even a kill leaves gigabytes behind.
    """
    with replacing(path) as draft:
        try:
            nameless = os.open(draft.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
        except (AttributeError, OSError):
            with draft.open("w+b", buffering=0) as file:
                yield file
            return
        with open(nameless, "r+b", buffering=0) as file:  # noqa: PTH123
            yield file
            os.fsync(nameless)
            # Only with a folder's descriptor, unused here, does Python follow the link.
            os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless)


def hidden_beside(target: Path, ending: str) -> Path:
    """Return a hidden name in the same folder, short enough for any file system."""
    name = target.name
    if len(os.fsencode(name)) > 200:
        name = uuid.uuid5(uuid.NAMESPACE_URL, ascii(name)).hex
    return target.with_name(f".{name}.{ending}")


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Return the file that writing to ``path`` would replace, or refuse it before any work.

    It must lie in a writable folder, and be none of ``inputs`` under any name or link.
    """
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is a folder or device, not a file")
    if not all(os.access(each, os.W_OK) for each in (target.parent, target) if each.exists()):
        raise PermissionError(f"cannot write {path}: it or its folder is read-only")
    refuse_overwriting([path], inputs)
    return target


def refuse_overwriting(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse outputs of which one is an input, under any name or link."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    for source in inputs if existing else ():
        if (output := existing.get(_identity(source) or ())) is not None:
            raise ValueError(f"writing {output} would overwrite the input {source}")


def _identity(path: PathLike) -> tuple[int, ...] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
