"""What a newcomer meets first: signatures, misspelt options, and the names for extending."""

import inspect

import numpy as np
import pytest

import fastlbp
from fastlbp import extending
from fastlbp._runtime.signatures import parameter_docs

PUBLIC = {
    name: each
    for room in (fastlbp, fastlbp.fundus)
    for name in room.__all__
    if callable(each := getattr(room, name))
    and not (isinstance(each, type) and not hasattr(each, "fit"))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_signature_has_names_and_defaults_alone(name):
    signature = inspect.signature(PUBLIC[name])
    assert {each.annotation for each in signature.parameters.values()} <= {signature.empty}
    assert len(str(signature)) < 350


def _with_options():
    for name, function in PUBLIC.items():
        parameters = inspect.signature(function).parameters.values()
        options = [each.name for each in parameters if each.default is not each.empty]
        needed = [each for each in parameters if each.default is each.empty]
        if options and not any(each.kind is each.VAR_KEYWORD for each in needed):
            yield name, len(needed), max(options, key=len)


@pytest.mark.parametrize(("name", "needed", "option"), list(_with_options()))
def test_a_misspelt_option_names_the_function_and_the_nearest(name, needed, option):
    with pytest.raises(TypeError, match=f"{name}.*{option}s.*mean '?{option}"):
        PUBLIC[name](*[np.zeros((64, 64), np.uint8)] * needed, **{f"{option}s": 1})


@pytest.mark.parametrize("kind", [fastlbp.Dataset, fastlbp.Evaluation])
def test_so_has_that_of_a_result(kind):
    assert "fastlbp." not in str(inspect.signature(kind))


def test_a_transformers_help_explains_each_parameter():
    for each in PUBLIC.values():
        if hasattr(each, "descriptor"):
            assert set(each().get_params()) <= parameter_docs(each).keys()


def test_an_editor_can_open_each_transformer():
    for name, each in PUBLIC.items():
        assert not isinstance(each, type) or f"class {name}(" in inspect.getsource(each)


@pytest.mark.parametrize(("name", "transformer"), [("hlbp", None), ("mine", "HLBP")])
def test_a_descriptors_name_that_is_taken_is_an_error(name, transformer):
    def function(image, **where):
        return extending.describe(extending.Measure(), image, **where)

    function.__name__ = name
    with pytest.raises(ValueError, match=f"{transformer or name} is taken, by fastlbp"):
        extending.descriptor(extending.Measure, transformer=transformer)(function)
