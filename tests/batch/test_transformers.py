import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import fastlbp
from fastlbp import HLBP, HOG, ColorMoments, LBPHistogram, extract
from tests.image_files import each_descriptor, write_images
from tests.strategies import noise


@pytest.fixture
def paths(tmp_path):
    return write_images(tmp_path, 4)


@pytest.fixture
def textures():
    fine = noise((6, 48, 48))
    return np.concatenate([fine, fine[:, :12, :12].repeat(4, 1).repeat(4, 2)]), [0] * 6 + [1] * 6


@each_descriptor
def test_each_transformer(paths, declared, options):
    expected = extract(paths, declared.function, **options)
    transformer = getattr(fastlbp, declared.transformer)(**options)
    batch_options = {"channel": None, "channel_axis": None, "on_error": "raise", "n_jobs": None}
    assert transformer.get_params() == declared.options | options | batch_options
    assert f"``{declared.name}``" in transformer.__doc__
    assert f"class {declared.transformer}(" in inspect.getsource(type(transformer))

    assert_array_equal(clone(transformer).fit_transform(iter(paths)), expected, strict=True)
    restored = pickle.loads(pickle.dumps(transformer.fit(paths)))
    assert type(restored) is type(transformer)
    assert_array_equal(restored.transform(paths), expected)
    assert len(set(restored.get_feature_names_out())) == expected.shape[1]


def test_options_are_keywords_that_fit_checks(paths):
    assert str(inspect.signature(HLBP)).startswith("(pool=4, levels=2, *, channel=None")
    assert repr(HLBP().set_params(pool=3)) == "HLBP(pool=3)"
    with pytest.raises(TypeError, match="HLBP has no option 'pol'; did you mean 'pool'"):
        HLBP(pol=3)
    for name, value in [("pool", 0), ("channel", "red"), ("on_error", "skip"), ("n_jobs", 0)]:
        with pytest.raises(ValueError, match=f"{name} must"):
            HLBP(**{name: value}).fit(paths)


@pytest.mark.parametrize("container", [np.asarray, list])
def test_grid_search(textures, container):
    images, labels = textures
    model = make_pipeline(HLBP(), KNeighborsClassifier(1))
    search = GridSearchCV(model, {"hlbp__pool": [2, 3]}, cv=2, error_score="raise")
    search.fit(container(images), labels)
    assert search.best_score_ == 1
    assert pickle.loads(pickle.dumps(search)).predict(images).tolist() == labels


def test_cross_validation_on_a_column_of_paths(paths):
    model = make_pipeline(LBPHistogram(), KNeighborsClassifier(1))
    folds = [([0, 1, 2, 3], [4, 5, 6, 7])]
    assert cross_val_score(model, pd.Series(paths * 2), [0, 1, 2, 3] * 2, cv=folds).tolist() == [1]


def test_unions_tables_and_pandas_output(paths):
    union = make_union(HLBP(), ColorMoments()).fit(paths)
    assert union.transform(paths).shape == (4, 518)
    assert union.get_feature_names_out()[257] == "hlbp__hlbp2_1"

    table = pd.DataFrame({"path": paths, "age": [50, 60, 70, 80]}, index=list("abcd"))
    for column in ("path", ["path"]):
        both = make_column_transformer((HLBP(), column), (StandardScaler(), ["age"]))
        found = both.set_output(transform="pandas").fit_transform(table)
        assert list(found.index) == list("abcd")
        assert found.columns[0] == "hlbp__hlbp1_0"
        assert_array_equal(found.iloc[:, :512], extract(paths))


def test_nothing_needs_fitting_where_the_columns_are_fixed(paths):
    assert_array_equal(make_pipeline(HLBP(channel=1)).transform(paths), extract(paths, channel=1))
    assert HLBP().get_feature_names_out()[-1] == "hlbp2_255"
    generator = iter(paths)
    assert len(HLBP().fit(generator).transform(generator)) == 4


def test_columns_that_depend_on_the_images(paths):
    for transformer in (HOG(), HLBP(channel="each")):
        with pytest.raises(NotFittedError):
            transformer.get_feature_names_out()
    assert HLBP(channel="each").fit(paths).get_feature_names_out()[512] == "band1_hlbp1_0"


@pytest.mark.parametrize("transformer", [HOG(), LBPHistogram(cell=16)], ids=repr)
def test_a_portrait_is_refused_after_fitting_on_landscapes(transformer):
    landscapes, portraits = noise((2, 32, 48)), noise((2, 48, 32))
    fitted = clone(transformer).fit(landscapes)
    with pytest.raises(ValueError, match=r"image 0: .*in fit, from shape \(32, 48\)"):
        fitted.transform(portraits)
    expected = fitted.transform(landscapes)
    with pytest.warns(RuntimeWarning):
        found = fitted.set_params(on_error="nan").transform([portraits[0], landscapes[1]])
    assert_array_equal(found, [expected[0] * np.nan, expected[1]])
    with pytest.warns(RuntimeWarning):
        assert_array_equal(fitted.transform(portraits), expected * np.nan)


def test_masks_reach_a_pipelines_transformer(textures):
    images, labels = textures
    masks = np.array([np.tri(48, 48, shift, bool) for shift in range(12)])
    expected = extract(images, masks=masks)
    assert_array_equal(HLBP().fit_transform(images, masks=masks), expected)
    with sklearn.config_context(enable_metadata_routing=True):
        first = HLBP().set_fit_request(masks=True).set_transform_request(masks=True)
        model = make_pipeline(first, StandardScaler(with_std=False))
        found = model.fit(images, labels, masks=masks).transform(images, masks=masks)
    np.testing.assert_allclose(found, expected - expected.mean(0), atol=1e-12)


def test_a_model_that_was_fitted_with_masks_refuses_whole_images(textures, tmp_path):
    (images, labels), masks = textures, np.tri(48, 48, 9)
    model = make_pipeline(HLBP(), StandardScaler()).fit(images, labels, hlbp__masks=masks)
    fastlbp.save_model(model, tmp_path / "model.npz")
    for each in model, fastlbp.load_model(tmp_path / "model.npz"):
        with pytest.raises(ValueError, match="fitted with masks"):
            each.transform(images)
        assert_array_equal(each[0].transform(images, masks=masks), extract(images, masks=masks))
    assert model.fit(images).transform(images).shape == (12, 512)
