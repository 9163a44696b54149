"""What the format promises beyond a round trip: old objects open, and private names stay out."""

import copy
import inspect
import json
import pickle
import pickletools
import stat
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from hebbpca import HebbianPCA, StreamingPCA, load, save
from hebbpca._common.stored_names import STORED_NAMES
from hebbpca._storage import Record, Stored
from stored import make
from stored.others import TABLE, LabelledPCA, X, others


@pytest.fixture(scope="module")
def fresh():
    return others()


@pytest.fixture(scope="module", params=["version 1", "the latest version"])
def opened(request, fresh):
    if request.param == "version 1":
        return pickle.loads(Path(make.__file__).with_name("others_1.pickle").read_bytes())
    return pickle.loads(pickle.dumps(fresh))


def test_an_unfitted_model_opens(opened):
    assert opened["unfitted"].get_params() == StreamingPCA(2, half_life=50).get_params()
    assert opened["unfitted"].fit(X).n_samples_seen_ == 40


def test_column_names_output_and_routing_are_kept(opened, fresh):
    model = opened["configured"]
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    assert model.get_metadata_routing().fit.requests == {"sample_weight": "w"}
    assert_allclose(model.transform(TABLE).to_numpy(), fresh["configured"].transform(TABLE))


def test_a_users_subclass_keeps_its_own_attributes(opened, fresh):
    model, regressor = opened["subclass"], opened["network subclass"]
    assert (type(model), model.label, model._note) == (LabelledPCA, "iris", "private")
    assert_allclose(model.transform(X), fresh["subclass"].transform(X))
    assert_allclose(model.fit(X).transform(X), fresh["subclass"].transform(X))
    assert regressor.history_ == ["the user's own"]
    went_on = copy.deepcopy(fresh["network subclass"]).partial_fit(X, X[:, 0])
    assert_allclose(regressor.partial_fit(X, X[:, 0]).predict(X), went_on.predict(X))


def test_a_stream_keeps_its_waiting_sparse_rows_and_its_parameters(opened):
    stream = opened["sparse stream"].partial_fit(X[5:])
    assert_allclose(stream.explained_variance_, np.linalg.eigvalsh(np.cov(X.T))[:0:-1])
    with pytest.raises(ValueError, match="center changed from True to False"):
        stream.set_params(center=False).partial_fit(X)


def test_results_and_teaching_objects_open(opened, fresh):
    assert opened["comparison"]["sanger"].model.converged_
    assert "sanger" in repr(opened["comparison"])
    assert_allclose(opened["history"].eigenvalues, fresh["history"].eigenvalues)
    assert_allclose(opened["rule"].weights, fresh["rule"].weights)
    assert opened["bias and variance"].error == pytest.approx(fresh["bias and variance"].error)
    assert opened["functions"] == fresh["functions"]
    assert opened["landscape"].classify(*opened["saddle"]) == "saddle"
    assert_allclose(opened["landscape"].eigenvalues, fresh["landscape"].eigenvalues)


@pytest.fixture(scope="module")
def models():
    return [model for model, _ in make.models().values()]


def test_every_private_attribute_has_a_key(models):
    names = {name for model in models for name in model.__getstate__()["state"]}
    assert {name for name in names if name.startswith("_")} == set()


def test_pickles_name_no_private_module(models, fresh):
    content = pickle.dumps([models, fresh["comparison"], fresh["history"], fresh["landscape"]])
    texts = {text for _, text, _ in pickletools.genops(content) if isinstance(text, str)}
    assert {text for text in texts if text.startswith("hebbpca")} == {"hebbpca"}


def test_inspect_finds_each_class():
    assert HebbianPCA in STORED_NAMES
    for cls in STORED_NAMES:
        assert f"class {cls.__name__}(" in inspect.getsource(cls).replace(":", "(")


def test_a_parameter_newer_than_the_file_takes_its_default():
    stored = HebbianPCA(2, whiten=True, step="plain").__getstate__()
    del stored["state"]["step"]
    model = HebbianPCA.__new__(HebbianPCA)
    model.__setstate__(stored)
    assert model.get_params() == HebbianPCA(2, whiten=True).get_params()


def test_no_default_hides_what_a_subclass_has_fixed():
    class Whitening(HebbianPCA):
        whiten = True

        def __init__(self):
            pass

    assert copy.copy(Whitening()).whiten


def test_a_private_attribute_can_be_renamed():
    class Before(HebbianPCA):
        _stored_fields = (Stored("key", "_old_name"),)

    class After(HebbianPCA):
        _stored_fields = (Stored("key", "_new_name"),)

    before, after = Before(), After()
    before._old_name = 7
    after.__setstate__(before.__getstate__())
    assert vars(after) == vars(After()) | {"_new_name": 7}


def test_a_record_needs_a_key_for_every_field():
    class Pair(NamedTuple):
        first: int
        second: int = 0

    with pytest.raises(TypeError, match="second"):
        Record(Pair, "first")
    record = Record(Pair, "first", other="second")
    assert record.export(Pair(1, 2)) == {"first": 1, "other": 2}
    assert record.restore({"first": 1}) == Pair(1, 0)


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_save_keeps_a_files_permissions(tmp_path, mode):
    path = tmp_path / "model"
    path.touch()
    path.chmod(mode)
    save(HebbianPCA(1).fit(X), path)
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_a_new_file_has_the_usual_permissions(tmp_path):
    save(HebbianPCA(1).fit(X), tmp_path / "model")
    (tmp_path / "other").touch()
    assert (tmp_path / "model").stat().st_mode == (tmp_path / "other").stat().st_mode


def test_the_manifest_is_strict_json(tmp_path):
    model, path = HebbianPCA(1).fit(X), tmp_path / "model"
    model.curve_ = [np.nan, np.inf, -np.inf, 0.1]
    save(model, path)
    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("hebbpca.json"), parse_constant=pytest.fail)
    assert_equal(load(path).curve_, model.curve_)


def test_an_old_manifest_may_hold_nan(tmp_path):
    old = Path(make.__file__).parent / "version_1" / "regressor.model"
    with zipfile.ZipFile(old) as source, zipfile.ZipFile(tmp_path / "model", "w") as target:
        manifest = json.loads(source.read("hebbpca.json"))
        manifest["state"]["dict"].append(["curve_", [np.nan, np.inf]])
        for name in source.namelist():
            is_manifest = name == "hebbpca.json"
            target.writestr(name, json.dumps(manifest) if is_manifest else source.read(name))
    assert_array_equal(load(tmp_path / "model").curve_, [np.nan, np.inf])
