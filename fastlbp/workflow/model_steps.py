"""A model as plain data: the steps that a file may hold, and their state as JSON and arrays."""

import importlib
import inspect
import numbers
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from fastlbp._runtime.arrays import Array
from fastlbp.features.descriptors import all_descriptors

ARRAY_KINDS = "biufU"

# To let files hold another step, list it here; its options and fitted attributes are then kept.
# Files name a step by its class, never by its module. Names stay for good; modules may move.
_STEPS = {
    "fastlbp.estimators.bag_of_words": "BagOfWords",
    "fastlbp.estimators.fuzzy_cmeans": "FuzzyCMeans",
    "fastlbp.recipes.kernel_ridge": "TunedRidge",
    "fastlbp.estimators.kmeans": "KMeans",
    "fastlbp.recipes.paper_features": (
        "CellFeatures DetailBands HLBPFeatures WaveletFeatures WordFrequencies"
    ),
    "fastlbp.recipes.calibrated": "Calibrated",
    "fastlbp.recipes.colors": "ColorCheck",
    "fastlbp.recipes.familiarity": "Familiarity",
    "fastlbp.recipes.fundus_features": "FundusFeatures",
    "fastlbp.recipes.pipeline": "ImagePipeline",
    "fastlbp.estimators.pixel_classifier": "PixelClassifier",
    "fastlbp.estimators.pnn": "PNNClassifier",
    "fastlbp.recipes.texture_features": "TextureFeatures",
    "fastlbp.recipes.scaling": "Decorrelator Scaler",
    "fastlbp.recipes.similarity": "MostSimilar",
    "fastlbp.recipes.svm": "TunedSVM",
    # Only those whose whole state is public, and is read by NumPy alone.
    "sklearn.linear_model": "LogisticRegression",
    "sklearn.pipeline": "FeatureUnion Pipeline",
    "sklearn.preprocessing": "MinMaxScaler Normalizer StandardScaler",
    "sklearn.svm": "LinearSVC",
}
_MODULE_OF = {name: module for module, names in _STEPS.items() for name in names.split()}

# These are about one machine: a cache folder, a number of threads, a log.
_LOCAL_OPTIONS = ("memory", "n_jobs", "verbose")
_FITTED_NAME = re.compile(r"[a-z]\w*[a-z0-9]_")


class UnknownStepError(ValueError):
    """A file holds a step or an option that this release does not have."""


def encode(value: Any, arrays: list[Array]) -> Any:
    """Return a value as JSON's types. Its arrays are appended to ``arrays``, and named by place."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # An enumeration's value, and not its name.
    if isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, np.random.RandomState | np.random.Generator):  # Only fitting needs one.
        return None
    if isinstance(value, list):
        return [encode(each, arrays) for each in value]
    if isinstance(value, Mapping):
        return {"dict": encode([list(pair) for pair in value.items()], arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT" and value.ndim == 1:
        return {"objects": encode(value.tolist(), arrays)}
    if isinstance(value, Collection):  # A range, say, or a pandas column.
        return {"tuple": encode(list(value), arrays)}
    name = type(value).__name__
    if _step_class(name) is not type(value):
        raise TypeError(
            f"a model file cannot hold a {name}. It holds recipes, fastlbp's estimators, and "
            "scikit-learn's pipelines, LogisticRegression, LinearSVC and plain scalers"
        )
    options = value.get_params(deep=False).items()
    fitted = vars(value).items()
    return {
        "step": name,
        "options": {k: encode(v, arrays) for k, v in options if k not in _LOCAL_OPTIONS},
        "fitted": {k: encode(v, arrays) for k, v in fitted if _FITTED_NAME.fullmatch(k)},
    }


def decode(data: Any, arrays: list[Array]) -> Any:
    """Undo ``encode``. Nothing is called but the constructors of the listed steps."""
    match data:
        case None | bool() | int() | float() | str():
            return data
        case list():
            return [decode(each, arrays) for each in data]
        case {"tuple": list(items)}:
            return tuple(decode(items, arrays))
        case {"dict": list(pairs)}:
            return dict(decode(pairs, arrays))
        case {"objects": list(items)}:
            return np.fromiter(decode(items, arrays), object)
        case {"array": int(place)}:
            return arrays[place]
        case {"step": str(name), "options": dict(options), "fitted": dict(fitted)}:
            step = _new_step(name, {key: decode(each, arrays) for key, each in options.items()})
            if not all(map(_FITTED_NAME.fullmatch, fitted)):
                raise ValueError(f"{name} has an attribute that fitting cannot have set")
            vars(step).update({key: decode(each, arrays) for key, each in fitted.items()})
            return step
    raise ValueError(f"{data!r:.60} is no stored value")


def _new_step(name: str, options: dict[str, Any]) -> Any:
    if (kind := _step_class(name)) is None:
        raise UnknownStepError(f"a step {name!r:.60}")
    known = inspect.signature(kind).parameters.keys() - _LOCAL_OPTIONS
    # scikit-learn retires options of fitting, which a fitted model no longer needs.
    if (unknown := options.keys() - known) and kind.__module__.startswith("fastlbp."):
        raise UnknownStepError(f"an option {min(unknown)!r:.60} of {name}")
    return kind(**{key: value for key, value in options.items() if key in known})


def _step_class(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(importlib.import_module(_MODULE_OF[name]), name)
    if name in (each.transformer for each in all_descriptors().values()):
        return getattr(importlib.import_module("fastlbp.estimators.transformers"), name)
    return None
