"""Model files: an uncompressed ``.npz`` of arrays, with a JSON text that says how they fit."""

import hashlib
import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

import fastlbp
from fastlbp._runtime.arrays import Array
from fastlbp._runtime.signatures import public
from fastlbp.io.atomic import replacing
from fastlbp.io.folders import PathLike
from fastlbp.workflow.migrations import VERSION, migrate
from fastlbp.workflow.model_steps import ARRAY_KINDS, UnknownStepError, decode, encode

FORMAT = "fastlbp model"
MAX_MODEL_BYTES = 2**32
MAX_TEXT_BYTES = 2**22


@public
def save_model(model: Any, path: PathLike) -> None:
    """Write a fitted model to a file, whole or not at all.

    The file holds no pickle, no file name and no patient id.

    Parameters
    ----------
    model : fitted estimator
        A recipe, one of this package's estimators, or a pipeline of those and of scikit-learn's
        ``LogisticRegression``, ``LinearSVC``, ``StandardScaler``, ``MinMaxScaler``, ``Normalizer``.
    path : path
        By custom it ends in ``.npz``. Nothing is added to it.

    Examples
    --------
    >>> import tempfile
    >>> model = fastlbp.PNNClassifier().fit([[0.0], [1.0], [4.0]], ["low", "low", "high"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fastlbp.save_model(model, f"{folder}/model.npz")
    ...     fastlbp.load_model(f"{folder}/model.npz").predict([[5.0]]).tolist()
    ['high']
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"save_model takes a fitted model and then a path, not {model!r:.80}")
    check_is_fitted(model)
    arrays: list[Array] = []
    write_stored(path, encode(model, arrays), arrays)


@public
def load_model(path: PathLike) -> Any:
    """Read a model that ``save_model`` or ``fastlbp train`` wrote. No code in the file is run.

    Parameters
    ----------
    path : path
        A damaged file, or one that needs a newer release, is a ``ValueError`` that says so.

    Returns
    -------
    estimator
        It predicts exactly as the saved one did.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fastlbp.save_model(fastlbp.HLBP(pool=3), f"{folder}/model.npz")
    ...     fastlbp.load_model(f"{folder}/model.npz")
    HLBP(pool=3)
    """
    if Path(path).exists() and not Path(path).is_file():
        raise ValueError(f"{path} is a folder or device, not a model file")
    size = Path(path).stat().st_size
    _check_size(path, size, 0)
    with Path(path).open("rb") as file:
        try:
            model = decode(*read_stored(file, size))
            check_is_fitted(model)
        except UnknownStepError as error:
            raise ValueError(
                f"{path} has {error}, which fastlbp {fastlbp.__version__} does not know: it was "
                "written by a newer release, so upgrade fastlbp-numba"
            ) from None
        except MemoryError:
            raise
        except Exception as error:  # The zip, JSON and array readers raise a dozen types.
            cause = f"{error}" or type(error).__name__
            raise ValueError(f"{path} is damaged, or is no fastlbp model: {cause:.200}") from error
    return model


def write_stored(path: PathLike, state: Any, arrays: list[Array]) -> None:
    """Write what ``encode`` made. The same model gives the same bytes."""
    header = {"format": FORMAT, "version": VERSION, "release": fastlbp.__version__}
    text = json.dumps(header | {"sha256": _digest(state, arrays), "model": state}).encode()
    members = {"model": np.array(text)} | {f"array{at}": each for at, each in enumerate(arrays)}
    with replacing(path) as draft:
        with zipfile.ZipFile(draft, "w") as archive:
            for name, array in members.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)
        _check_size(path, draft.stat().st_size, len(text))


def read_stored(file: Any, size: int) -> tuple[Any, list[Array]]:
    """Return what ``decode`` takes, allocating no more than twice the file's size."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it is compressed")
        if sum(max(member.file_size, member.compress_size) for member in members) > size:
            raise ValueError("its arrays claim more bytes than it has")
        if "model.npy" not in archive.namelist():
            raise ValueError("it has no description of a model")
        text = _read_array(archive, "model", "S").item()
        if len(text) > MAX_TEXT_BYTES:
            raise ValueError(f"its description has over {MAX_TEXT_BYTES >> 20} MB")
        header = json.loads(text)
        if header["format"] != FORMAT or header["version"] < 1:
            raise ValueError("its format is unknown")
        if header["version"] > VERSION:
            raise UnknownStepError(f"format version {header['version']}")
        arrays = [_read_array(archive, f"array{at}", ARRAY_KINDS) for at in range(len(members) - 1)]
    if header["sha256"] != _digest(header["model"], arrays):
        raise ValueError("its checksum is wrong")
    migrate(header["model"], arrays, header["version"])
    return header["model"], arrays


def _read_array(archive: zipfile.ZipFile, name: str, kinds: str) -> Array:
    """Check the header first, since ``np.load`` allocates whatever it claims."""
    data = archive.read(f"{name}.npy")
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in kinds or not dtype.itemsize:
        raise ValueError(f"{name} has the type {dtype}")
    is_whole = math.prod(shape) * dtype.itemsize == len(data) - stream.tell()
    if not is_whole or max(shape, default=0) > len(data):
        raise ValueError(f"{name} claims the shape {shape}, but has {len(data)} bytes")
    stored = np.ndarray(shape, dtype, data, stream.tell(), order="F" if is_fortran else "C")
    return stored.copy("K")


def _digest(state: Any, arrays: list[Array]) -> str:
    layout = [[array.dtype.str, array.shape] for array in arrays]
    digest = hashlib.sha256(json.dumps([state, layout]).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


def _check_size(path: PathLike, size: int, text_size: int) -> None:
    if size > MAX_MODEL_BYTES or text_size > MAX_TEXT_BYTES:
        raise ValueError(
            f"{path}: a model file may have {MAX_MODEL_BYTES >> 30} GB at most, and its "
            f"description {MAX_TEXT_BYTES >> 20} MB"
        )
