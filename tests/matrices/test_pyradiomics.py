"""The manual's calls give what pyradiomics gives under the settings that they stand for."""

import logging
import math

import pytest

from tests.test_docs import BLOCK, ROOT

radiomics = pytest.importorskip("radiomics")
extractors = pytest.importorskip("radiomics.featureextractor")

NOT_HERE = "firstorder_Entropy", "firstorder_TotalEnergy", "glcm_MCC"
SETTINGS = {
    "counted": {"binCount": 32},
    "flat": {"force2D": True},
    "merged": {"weightingNorm": "no_weighting"},
    "resegmented": {"resegmentRange": [-50, 150]},
    "normalized": {"normalize": True, "normalizeScale": 100},
    "resampled": {"resampledPixelSpacing": [2, 2, 2]},
    "filtered": {"sigma": [2]},
}


@pytest.fixture(scope="module")
def page():
    names = {}
    for _, block in BLOCK.findall((ROOT / "docs/pyradiomics.md").read_text("utf-8")):
        exec(block, names)
    return names


def theirs(page, **settings):
    radiomics.setVerbosity(logging.ERROR)
    extractor = extractors.RadiomicsFeatureExtractor(additionalInfo=False, **settings)
    extractor.enableFeatureClassByName("shape", False)
    if "sigma" in settings:
        extractor.disableAllImageTypes(), extractor.enableImageTypeByName("LoG")
    found = extractor.execute(page["image"], page["mask"])
    found = {name.split("_", 1)[1]: float(value) for name, value in found.items()}
    found["firstorder_Kurtosis"] -= 3
    return {name: value for name, value in found.items() if name not in NOT_HERE}


@pytest.fixture(scope="module")
def our_names(page):
    """Pair the two libraries' names by their values under the default settings."""
    ours = page["default"].items()
    return {
        name: [column for column, (each,) in ours if math.isclose(each, value)]
        for name, value in theirs(page).items()
    }


def test_the_default_call_has_each_of_their_values(our_names):
    assert len(our_names) == 90
    assert [name for name, columns in our_names.items() if not columns] == []


@pytest.mark.parametrize("call", SETTINGS)
def test_each_other_call(page, our_names, call):
    wanted = theirs(page, **SETTINGS[call])
    found = {name: page[call][our_names[name][0]][0] for name in wanted}
    assert found == pytest.approx(wanted, rel=1e-6 if call == "filtered" else 1e-9)
