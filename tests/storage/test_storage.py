import io
import json
import os
import pickle
import pickletools
import sys
import zipfile
from collections import deque
from fractions import Fraction
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError

from hebbpca import HebbianPCA, StreamingPCA, load, save
from oracles import B, decaying
from stored import make


def through_save(model, path):
    save(model, path)
    return load(path)


def through_joblib(model, path):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode="r")


def through_pickle(model, _):
    return pickle.loads(pickle.dumps(model))


def through_a_message(model, _):
    """As Dask sends it: the arrays come back as views that start at any byte."""
    buffers = []
    header = pickle.dumps(model, 5, buffer_callback=buffers.append)
    return pickle.loads(header, buffers=[memoryview(b"." + part.raw())[1:] for part in buffers])


WAYS = [through_save, through_joblib, through_pickle, through_a_message]


@pytest.mark.parametrize("way", WAYS)
def test_a_model_comes_back_whole(tmp_path, way):
    X = pd.DataFrame(B.astype("f4") + 1000, columns=["é", "b", ""])
    model = HebbianPCA(np.int64(2), solver="sanger", init=np.eye(2, 3).tolist(), scale=True)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight="w").set_output(transform="pandas").fit(X)
    copy = way(model, tmp_path / "model")
    assert_equal(copy.__getstate__(), model.__getstate__())
    assert copy.get_metadata_routing().fit.requests == {"sample_weight": "w"}
    assert_array_equal(copy.history_.residuals, model.history_.residuals)
    pd.testing.assert_frame_equal(copy.transform(X), model.transform(X), check_exact=True)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"b", "a"}, {"a", "b"}),
        (frozenset([("f", "1")]), {("f", "1")}),
        ({"a": 1}.keys(), {"a"}),
        (np.s_[2::3], np.s_[2::3]),
        (Path("genes.txt"), Path("genes.txt")),
        (deque([1, 2]), [1, 2]),
        (Fraction(1, 4), 0.25),
        (np.random, None),
        (pd.Series(["a", "b"], dtype="string"), np.array(["a", "b"])),
    ],
)
def test_any_kind_of_parameter_that_a_fit_takes_is_stored(tmp_path, given, kept):
    model = HebbianPCA(2).fit(B).set_params(scale=given)
    assert_equal(through_save(model, tmp_path / "model").scale, kept)


TABLE = pd.DataFrame(
    {
        "donor": pd.Categorical([2, 1, 2], [7, 2, 1], ordered=True),
        "size": np.float32([0.5, 1, 2]),
        "site": ["a", "b", "a"],
    },
    ["x", "y", "z"],
)


@pytest.mark.parametrize(
    ("given", "assert_same"),
    [
        (TABLE, pd.testing.assert_frame_equal),
        (TABLE.set_axis(["a", "a", "b"], axis=1), pd.testing.assert_frame_equal),
        (pd.DataFrame(np.eye(2)), pd.testing.assert_frame_equal),
        (TABLE["donor"], pd.testing.assert_series_equal),
        (pd.Categorical([1, 2]), pd.testing.assert_extension_array_equal),
    ],
)
def test_a_table_keeps_its_names_and_categories(tmp_path, given, assert_same):
    model = HebbianPCA(2).fit(B).set_params(scale=given)
    assert_same(through_save(model, tmp_path / "model").scale, given)


def test_only_a_table_or_categories_need_pandas_to_be_loaded(tmp_path, monkeypatch):
    model = HebbianPCA(2, scale=pd.Series([1.0, 2, 3])).fit(B)
    save(model, tmp_path / "column")
    save(model.set_params(scale=TABLE), tmp_path / "table")
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert_array_equal(load(tmp_path / "column").scale, [1, 2, 3])
    with pytest.raises(ImportError, match="'analysis' extra"):
        load(tmp_path / "table")


def test_tensors_and_sparse_matrices_as_parameters(tmp_path):
    scale = pytest.importorskip("torch").tensor([1.0, 2, 4], requires_grad=True).bfloat16()
    model = HebbianPCA(2, scale=scale).fit(B).set_params(init=scipy.sparse.eye_array(2, 3))
    copy = through_save(model, tmp_path / "model")
    assert_array_equal(copy.scale, [1, 2, 4])
    assert_array_equal(copy.init.toarray(), np.eye(2, 3))


@pytest.mark.parametrize("seeded", [np.random.RandomState, np.random.default_rng])
def test_a_random_state_goes_on(tmp_path, seeded):
    model = HebbianPCA(2, random_state=seeded(1)).fit(B)
    assert (
        through_save(model, tmp_path / "model").random_state.random() == model.random_state.random()
    )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("solver", ["exact", "block", "sanger"])
@pytest.mark.parametrize("hold", [np.float32, scipy.sparse.csr_array])
def test_a_stream_resumes_as_if_it_had_never_stopped(tmp_path, way, solver, hold):
    X = decaying(1000, 30)
    steady, stopping = (StreamingPCA(3, solver=solver, half_life=400, scale=True) for _ in "ab")
    for first in range(0, 1000, 100):
        weights = np.arange(100.0) if first == 300 else None
        for model in (steady, stopping):
            model.partial_fit(hold(X[first : first + 100]), sample_weight=weights)
        stopping = way(stopping, tmp_path / f"at {first}")
    assert_array_equal(stopping.components_, steady.components_)
    assert_array_equal(stopping.explained_variance_, steady.explained_variance_)
    assert stopping.n_samples_seen_ == 1000


@pytest.mark.parametrize("model", [HebbianPCA(2), StreamingPCA(2)])
def test_a_pickle_names_no_private_class(model):
    texts = [a for _, a, _ in pickletools.genops(pickle.dumps(model.fit(B))) if isinstance(a, str)]
    assert [text for text in texts if text.startswith(("hebbpca", "sklearn"))] == ["hebbpca"]


@pytest.fixture
def stored(tmp_path):
    save(HebbianPCA(2).fit(B), tmp_path / "model")
    return tmp_path / "model"


def test_a_damaged_file_is_refused_or_unharmed(stored):
    whole, state = stored.read_bytes(), load(stored).__getstate__()
    for place in range(0, len(whole), 13):
        stored.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="damaged"):
            load(stored)
        stored.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            outcome = load(stored).__getstate__()
        except ValueError:
            continue
        assert_equal(outcome, state)  # the byte was a date, or padding


def rewrite(path, replacements):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, replacements.get(name, lambda same: same)(content))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "version 99.*Upgrade"),
        ({"class": "Popen"}, "not a model saved by hebbpca"),
        ({"state": {"dict": []}}, "not a model saved by hebbpca"),
    ],
)
def test_a_newer_or_foreign_manifest(stored, change, message):
    rewrite(stored, {"hebbpca.json": lambda text: json.dumps(json.loads(text) | change)})
    with pytest.raises(ValueError, match=message):
        load(stored)


def test_a_pickle_inside_is_not_opened(stored):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]))
    rewrite(stored, {"0.npy": lambda _: pickled.getvalue()})
    with pytest.raises(ValueError, match="allow_pickle"):
        load(stored)


def test_a_newer_pickle():
    with pytest.raises(ValueError, match="Upgrade"):
        HebbianPCA().__setstate__({"format_version": 99, "state": {}})


def test_a_failed_save_leaves_the_old_file(stored, monkeypatch):
    def fail(_):
        raise OSError("disk full")

    before = stored.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    for model, error in [
        (HebbianPCA(1).fit(B), OSError),
        (HebbianPCA(), NotFittedError),
        (PCA(), TypeError),
    ]:
        with pytest.raises(error):
            save(model, stored)
    assert [path.read_bytes() for path in stored.parent.iterdir()] == [before]


STORED = Path(__file__).parent.parent / "stored"


@pytest.mark.parametrize(
    "path",
    sorted(STORED.glob("*/*.model")) + sorted(STORED.glob("*/*.pickle")),
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_models_of_every_format_version_open_and_go_on(path):
    model = load(path) if path.suffix == ".model" else pickle.loads(path.read_bytes())
    with np.load(path.parent / "expected.npz") as expected:
        # The models of version 1 share their rows.
        rows = expected["X" if "X" in expected else f"{path.stem}_rows"]
        assert_allclose(make.outputs(model, rows), expected[path.stem], atol=1e-8)


@pytest.mark.parametrize(("name", "rank"), [("pca", None), ("pca_with_gaps", 2)])
def test_a_model_of_format_2_gains_its_gap_rank(name, rank):
    assert load(STORED / "version_2" / f"{name}.model").gap_rank_ == rank
