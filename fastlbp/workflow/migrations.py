"""Models of earlier formats, as ``encode`` would write them today. They predict as they did."""

from collections.abc import Callable
from typing import Any

from fastlbp._runtime.arrays import Array
from fastlbp.features.descriptors import all_descriptors

Step = dict[str, Any]  # with "step", "options" and "fitted"

_PAPER_FEATURES = "CellFeatures", "DetailBands", "HLBPFeatures", "WaveletFeatures"
_PYRAMID_FEATURES = "FundusFeatures", "TextureFeatures"
# Where format 2 kept each subject's limits: in the array "low" or "high", and at which place.
_SHARED_LIMITS = {"light": ("low", 0), "glare": ("high", 1), "sharpness": ("low", 3)}
_LIMITS = {
    "fundus": _SHARED_LIMITS | {"roughness": ("high", 4)},
    "texture": _SHARED_LIMITS | {"color": ("high", 2), "speckle": ("high", 5)},
}


def migrate(data: Any, arrays: list[Array], version: int) -> None:
    """Bring each step in a stored model from its version to the newest, in place."""
    if isinstance(data, list | dict):
        for each in data.values() if isinstance(data, dict) else data:
            migrate(each, arrays, version)
    if isinstance(data, dict) and data.keys() == {"step", "options", "fitted"}:
        for upgrade in _UPGRADES[version - 1 :]:
            upgrade(data, arrays)


def _from_format_1(step: Step, arrays: list[Array]) -> None:
    """Add the options that came later, with the values that do as its steps did."""
    if step["step"] in _PAPER_FEATURES + _PYRAMID_FEATURES:
        step["options"]["white"] = "peak"
    if step["step"] in _PYRAMID_FEATURES:
        step["options"]["looks"] = False
    if step["step"] == "FundusFeatures":
        step["options"]["spots"] = False


def _from_format_2(step: Step, arrays: list[Array]) -> None:
    """Name each limit. There is none on vessels, since the model may have been taught haze."""
    options, fitted = step["options"], step["fitted"]
    if step["step"] in _PAPER_FEATURES + _PYRAMID_FEATURES:
        fitted.pop("n_values_", None)
    if step["step"] in _PYRAMID_FEATURES:
        options["quality"] = options.pop("looks")
    if step["step"] in (each.transformer for each in all_descriptors().values()):
        fitted["took_pixels_as_stored_"] = True  # It then refuses what is now read otherwise.
    if step["step"] == "Calibrated":
        fitted["side_"] = None
    for source in fitted["sources_"] if step["step"] == "Familiarity" else ():
        old = dict(source["dict"])
        bounds = {end: arrays[old.pop(end)["array"]] for end in ("low", "high")}
        places = _LIMITS[options["subject"]].items()
        limits = [[name, float(bounds[end][at])] for name, (end, at) in places]
        source["dict"] = [["limits", {"dict": limits}], *map(list, old.items())]


_UPGRADES: list[Callable[[Step, list[Array]], None]] = [_from_format_1, _from_format_2]
VERSION = len(_UPGRADES) + 1
