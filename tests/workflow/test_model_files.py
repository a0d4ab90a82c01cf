import copy
import io
import json
import pickle
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVC, LinearSVC

import fastlbp
from fastlbp import load_model, save_model
from fastlbp.cli.main import main
from fastlbp.recipes.catalog import RECIPES
from fastlbp.workflow import model_files
from fastlbp.workflow.model_steps import encode
from tests.workflow.eyes import eyes, scores, small_recipe, trained, write_eyes

every_recipe = pytest.mark.parametrize("name", RECIPES)


@pytest.fixture
def file(tmp_path):
    save_model(trained("wavelet-pnn"), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def replace_member(file, name, data):
    with zipfile.ZipFile(file) as archive:
        members = {each: archive.read(each) for each in archive.namelist()} | {name: data}
    with zipfile.ZipFile(file, "w") as archive:
        for each, content in members.items():
            if content is not None:
                archive.writestr(each, content)


def as_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


@every_recipe
def test_a_loaded_model_predicts_exactly_as_before(name, tmp_path):
    model, images = trained(name), eyes(4, 100)[0]
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert repr(loaded) == repr(model)
    np.testing.assert_array_equal(scores(loaded, images), scores(model, images))
    np.testing.assert_array_equal(loaded.predict(images), model.predict(images), strict=True)
    save_model(loaded, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(fastlbp.HLBP(pool=3), StandardScaler(), LogisticRegression()),
        make_pipeline(fastlbp.BagOfWords("lbp", 4), fastlbp.KMeans(3), MinMaxScaler(), LinearSVC()),
        make_pipeline(
            make_union(fastlbp.ColorMoments(), fastlbp.LBPHistogram(grid=(2, 2), mapping="u2")),
            Normalizer(),
            fastlbp.FuzzyCMeans(3),
            fastlbp.PNNClassifier(),
        ),
    ],
)
def test_a_pipeline_of_ones_own_is_kept_too(model, tmp_path):
    images, labels = eyes(8)
    save_model(model.fit(images, labels), tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    np.testing.assert_array_equal(scores(loaded, images), scores(model, images))


@pytest.mark.parametrize("labels", [[3, 7], [False, True], ["=é", "<b>"], pd.Series(["a", "b"])])
def test_labels_keep_their_type(labels, tmp_path):
    model = fastlbp.PNNClassifier().fit([[0], [1]], labels)
    save_model(model, tmp_path / "model.npz")
    predicted = load_model(tmp_path / "model.npz").predict([[0], [1]])
    np.testing.assert_array_equal(predicted, model.predict([[0], [1]]), strict=True)


def test_what_cannot_be_kept_is_refused_and_the_old_file_stays(file, monkeypatch):
    before = file.read_bytes()
    with pytest.raises(TypeError, match="cannot hold a SVC"):
        save_model(make_pipeline(SVC()).fit([[0], [1]], [0, 1]), file)
    with pytest.raises(NotFittedError):
        save_model(small_recipe("hlbp-svm"), file)
    with pytest.raises(TypeError, match="a fitted model and then a path"):
        save_model(file, trained("hlbp-svm"))
    monkeypatch.setattr(model_files, "MAX_MODEL_BYTES", 100)
    with pytest.raises(ValueError, match="at most"):
        save_model(trained("hlbp-svm"), file)
    with pytest.raises(ValueError, match="at most"):
        load_model(file)
    assert file.read_bytes() == before
    assert list(file.parent.iterdir()) == [file]


def test_numpy_reads_the_file_without_pickle(file):
    with np.load(file, allow_pickle=False) as stored:
        assert json.loads(stored["model"].item())["version"] == 3
        assert all(stored[name].size for name in stored)


def test_a_pickle_is_never_run(file):
    class Trap:
        def __reduce__(self):
            return (file.parent / "sprung").mkdir, ()

    replace_member(file, "array0.npy", as_npy(np.array([Trap()])))
    (file.parent / "model.pkl").write_bytes(pickle.dumps(Trap()))
    for path in file, file.parent / "model.pkl":
        with pytest.raises(ValueError, match="is no fastlbp model"):
            load_model(path)
    assert not (file.parent / "sprung").exists()


def test_a_newer_file_says_so(file, monkeypatch):
    arrays = []
    state = encode(trained("hlbp-svm")[-1], arrays)
    for newer in state | {"step": "Popen"}, state | {"options": {"degree": 3}}:
        model_files.write_stored(file, newer, arrays)
        with pytest.raises(ValueError, match="newer release"):
            load_model(file)
    with monkeypatch.context() as patch:
        patch.setattr(model_files, "VERSION", 4)
        save_model(trained("hlbp-svm"), file)
    with pytest.raises(ValueError, match=r"format version 4.*newer release"):
        load_model(file)


def test_a_small_file_that_claims_a_huge_array_allocates_nothing(file):
    for shape in (2**30,), (0, 2**40):
        header = {"descr": "<f8", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
        replace_member(file, "array0.npy", stream.getvalue())
        tracemalloc.start()
        with pytest.raises(ValueError, match="claims the shape"):
            load_model(file)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2**22
    np.savez_compressed(file, model=np.zeros(2**20))
    with pytest.raises(ValueError, match="compressed"):
        load_model(file)


@pytest.mark.parametrize("data", [None, as_npy(np.zeros(3)), b""])
def test_a_changed_or_missing_array_is_damage(file, data):
    replace_member(file, "array0.npy", data)
    with pytest.raises(ValueError, match=r"model\.npz is damaged"):
        load_model(file)


def test_other_files_are_named(file):
    np.savez(file, paths=["a.jpg"], features=[[1]])
    with pytest.raises(ValueError, match="no description of a model"):
        load_model(file)
    with pytest.raises(ValueError, match="folder"):
        load_model(file.parent)
    with pytest.raises(FileNotFoundError):
        load_model(file.parent / "none.npz")


def test_mutated_bytes_give_the_same_model_or_an_error_that_names_the_file(file):
    clean, rng, errors = file.read_bytes(), np.random.default_rng(0), []
    for trial in range(500):
        data = bytearray(clean)
        at = -rng.integers(1, 700) if trial % 2 else rng.integers(len(data))  # The zip's index.
        data[at] ^= rng.integers(1, 256)
        file.write_bytes(data if trial % 10 else data[:at])
        try:
            loaded = load_model(file)
        except ValueError as error:
            errors.append(str(error))
            continue
        save_model(loaded, file)
        assert file.read_bytes() == clean
    assert len(errors) > 300
    assert all(error.startswith(f"{file} is damaged") for error in errors)


def _leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield from _leaves(value) if isinstance(value, dict | list) else [(node, key)]


@every_recipe
def test_a_mutated_model_with_a_right_checksum_gives_labels_or_an_error(name, tmp_path):
    """No state that a file can hold may crash the interpreter, hang, or escape as a traceback."""

    clean_arrays, rng, statuses = [], np.random.default_rng(0), set()
    clean, image = encode(trained(name), clean_arrays), write_eyes(tmp_path, 1)[0]
    values = [None, True, -1, 0, 3, 10**12, 1e300, float("nan"), "", "x", [], [1]]
    changes = [lambda a: a[:-1], lambda a: a[..., :-1], lambda a: a[:0], lambda a: a[None]]
    changes += [np.ravel, np.zeros_like, lambda a: np.full_like(a, -1), lambda a: a.astype(str)]
    for trial in range(80):
        state, arrays = copy.deepcopy(clean), list(clean_arrays)
        if trial % 2:
            at = rng.integers(len(arrays))
            arrays[at] = changes[rng.integers(len(changes))](arrays[at])
        else:
            leaves = list(_leaves(state))
            node, key = leaves[rng.integers(len(leaves))]
            node[key] = values[rng.integers(len(values))]
        model_files.write_stored(tmp_path / "model.npz", state, arrays)
        with np.errstate(all="ignore"):
            statuses.add(main(["predict", tmp_path / "model.npz", image]))
    assert statuses == {0, 2}


@pytest.mark.parametrize(
    "step",
    [
        fastlbp.GLCMFeatures(distance=range(1, 3), bins=np.uint8(8)),
        fastlbp.GLCMFeatures(distance=np.array([1, 2]), value_range=np.float32([0, 255]), bins=8),
        fastlbp.GLCMFeatures(features=np.array(["contrast"], object), channel=np.int64(1), bins=8),
        fastlbp.LBPHistogram(mapping=np.str_("riu2"), normalize=np.True_, grid=[1, np.int8(2)]),
        make_pipeline(
            fastlbp.ColorMoments(), fastlbp.KMeans(2, random_state=np.random.RandomState(0))
        ),
    ],
)
def test_any_value_that_an_option_accepts_is_kept(step, tmp_path):
    images, _ = eyes(3)
    save_model(step.fit(images), tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.transform(images), step.transform(images))
