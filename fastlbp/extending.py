"""All that a descriptor in another package needs. The manual's page on extending has an example."""

import importlib
from typing import cast

from fastlbp._runtime.jit import inline, kernel
from fastlbp._runtime.options import one_of, positive_number, switch, whole_number
from fastlbp.features.descriptors import descriptor
from fastlbp.parts.engine import Where, describe
from fastlbp.parts.measure import Measure, NothingToMeasure
from fastlbp.parts.scene import Scene

__all__ = [
    "Measure",
    "NothingToMeasure",
    "Scene",
    "Where",
    "describe",
    "descriptor",
    "inline",
    "kernel",
    "one_of",
    "positive_number",
    "switch",
    "transformer",
    "whole_number",
]


def transformer(name: str) -> type:
    """Return the scikit-learn class that a descriptor declared with ``transformer=name``."""
    return cast(type, getattr(importlib.import_module("fastlbp.estimators.transformers"), name))
