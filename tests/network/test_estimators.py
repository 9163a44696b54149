"""The networks as users meet them: their contract, their data, and what they learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.utils.estimator_checks import parametrize_with_checks

import hebbpca
from hebbpca.network import Autoencoder, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

NETWORKS = [MLPRegressor, MLPClassifier, Autoencoder]


def outputs_of(model, X):
    return next(
        getattr(model, m) for m in ("predict_proba", "predict", "transform") if hasattr(model, m)
    )(X)


@parametrize_with_checks([N((12,), max_iter=30, learning_rate_init=0.03) for N in NETWORKS])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def with_duplicates(X):
    csr = sparse.csr_array(X[:, ::-1])
    columns = (X.shape[1] - 1 - csr.indices).repeat(2).astype(np.int64)
    return sparse.csr_array((csr.data.repeat(2) / 2, columns, 2 * csr.indptr), shape=X.shape)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def stored_bytes(held):
    """pandas and SciPy cache things on an object, so compare only what it holds."""
    if isinstance(held, pd.DataFrame):
        return held.to_csv()
    return pickle.dumps((held.data, held.indices) if hasattr(held, "indices") else held)


CONTAINERS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: X[::-1, ::-1].repeat(2, axis=1)[::-1, ::-2],
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": lambda X: np.frombuffer(b"0" + X.tobytes(), offset=1).reshape(X.shape),
    "integers": lambda X: X.astype(np.int32),
    "objects": lambda X: X.astype(object),
    "list": np.ndarray.tolist,
    "unmasked": np.ma.masked_invalid,
    "read-only": read_only,
    "frame": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "float32"}),
    "duplicates": with_duplicates,
    **{
        name: getattr(sparse, name)
        for name in ["csr_matrix", "csc_array", "coo_array", "lil_array"]
    },
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("Network", NETWORKS)
def test_any_container_equals_the_clean_array(Network, container, rng):
    X, y = rng.integers(-1, 2, (40, 4)).astype(float), rng.integers(0, 3, 40)
    X[3] = 0
    held, model = CONTAINERS[container](X), Network((5, 2), max_iter=3, batch_size=16)
    before = stored_bytes(held)
    found = outputs_of(clone(model).fit(held, y), held)
    assert_allclose(found, outputs_of(model.fit(X, y), X), rtol=0, atol=1e-12)
    assert stored_bytes(held) == before


@pytest.mark.parametrize("dtype", [np.float32, ">f4", np.float16, np.uint8, bool])
@pytest.mark.parametrize("Network", NETWORKS)
def test_narrow_types_train_in_float32(Network, dtype, rng):
    X, y = rng.integers(0, 2, (40, 4)), rng.integers(0, 3, 40)
    model = Network((5,), max_iter=3).fit(X.astype(dtype), y)
    found = outputs_of(model, X.astype(dtype))
    assert found.dtype == model.coefs_[0].dtype == np.float32
    assert outputs_of(model, X).dtype == np.float64
    assert_allclose(found, outputs_of(clone(model).fit(X, y), X), atol=1e-5)


def spoiled(X, value):
    X = X.copy()
    X[7, 2] = value
    return X


def out_of_range(X, kind):
    matrix = kind(X)
    matrix.indices[5] = 1000
    return matrix


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (spoiled(X, np.nan), y), "X contains NaN, first at row 7, column 2"),
        (lambda X, y: (sparse.csc_array(spoiled(X, np.inf)), y), "infinity.* row 7, column 2"),
        (lambda X, y: (np.ma.masked_equal(spoiled(X, 9), 9), y), "masked value at row 7, column 2"),
        (lambda X, y: (X, np.ma.masked_less(y, 0)), "y has a masked"),
        (lambda X, y: (out_of_range(X, sparse.csr_array), y), "index"),
        (lambda X, y: (out_of_range(X, sparse.csc_array), y), "index"),
        (lambda X, y: (np.zeros((300, 5), "M8[s]"), y), "datetime64"),
        (lambda X, y: (iter([X]), y), "not in batches; got a list_iterator"),
        (lambda X, y: (X, pd.Series([None] * 300, dtype="Int64")), "y contains NaN"),
        (lambda X, y: (X[:, :4], y), "4 features"),
        (lambda X, y: (X, y[1:]), r"300 rows.*got \(299,\)"),
        (lambda X, y: (X, np.c_[y, y]), "fitted layers"),
        (lambda X, y: (X, spoiled(X, np.nan)[:, 2]), "y contains NaN, first at row 7"),
        (lambda X, y: (X, y, -np.ones(300)), "-1.0 at row 0"),
        (lambda X, y: (X, y, np.ones(3)), r"got shape \(3,\)"),
    ],
)
def test_bad_data_is_named_and_changes_nothing(spoil, message, Xy):
    model = MLPRegressor((3,)).partial_fit(*Xy)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*spoil(*Xy))
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden_layer_sizes", 0),
        ("hidden_layer_sizes", 2.5),
        ("activation", "sigmoid"),
        ("activation", ["relu", "tanh"]),
        ("units", None),
        ("loss", "huber"),
        ("quantile", 1),
        ("solver", "lbfgs"),
        ("alpha", np.nan),
        ("batch_size", "all"),
        ("learning_rate", 0.1),
        ("learning_rate_init", 0),
        ("max_iter", -1),
        ("shuffle", "no"),
        ("beta_2", 1),
        ("n_iter_no_change", 0),
        ("n_threads", 0),
    ],
)
def test_bad_parameters_are_quoted(name, value, Xy):
    with pytest.raises(ValueError, match=name) as caught:
        MLPRegressor(**{name: value}).fit(*Xy)
    assert repr(value) in str(caught.value)


def test_a_network_too_large_is_refused(Xy):
    with pytest.raises(MemoryError, match=r"GB.*narrower"):
        MLPRegressor((10**7, 10**7)).fit(*Xy)


def test_prediction_uses_the_fitted_layers(Xy):
    X, y = Xy
    model = MLPRegressor((4, 3), activation=["identity", "tanh"], max_iter=2).fit(X, np.c_[y, -y])
    (W1, W2, W3), (b1, b2, b3) = model.coefs_, model.intercepts_
    model.set_params(activation="relu", hidden_layer_sizes=7)
    assert_allclose(model.predict(X), np.tanh((X @ W1 + b1) @ W2 + b2) @ W3 + b3, atol=1e-14)


@pytest.mark.parametrize("level", [0.1, 0.9])
def test_the_quantile_loss_finds_its_quantile(level, rng):
    X = rng.uniform(0, 1, (4000, 1))
    y = (1 + X[:, 0]) * rng.standard_normal(4000)
    model = MLPRegressor((8,), loss="quantile", quantile=level, learning_rate_init=0.01).fit(X, y)
    assert np.mean(y < model.predict(X)) == pytest.approx(level, abs=0.03)


def test_one_distance_unit_separates_rings_and_one_dot_unit_cannot():
    X, y = make_circles(400, factor=0.4, noise=0.05, random_state=0)
    model = MLPClassifier(1, activation="identity", learning_rate_init=0.05)
    assert model.fit(X, y).score(X, y) < 0.7
    assert model.set_params(units="distance").fit(X, y).score(X, y) == 1


def test_labels_of_any_kind(Xy):
    X, _ = Xy
    model = MLPClassifier((8,), learning_rate_init=0.05)
    names = pd.Series(np.array(["low", "mid", "high"])[np.digitize(X[:, 0], [-0.5, 0.5])])
    assert model.fit(X, names.astype("category")).score(X, names) > 0.98
    assert model.classes_.tolist() == ["high", "low", "mid"]
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    assert np.isfinite(model.predict_log_proba(1e4 * X)).all()
    assert model.fit(X, sparse.csr_array(X[:, :3] > 0)).score(X, X[:, :3] > 0) > 0.98
    assert_array_equal(model.fit(X, ["only"] * 300).predict_proba(X), np.ones((300, 1)))


def test_partial_fit_keeps_to_its_classes(Xy):
    X, model = Xy[0][:2], MLPClassifier(learning_rate_init=0.1)
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, ["a", "a"])
    model.partial_fit(X, ["c", "c"], classes=["c", "b", "a"]).partial_fit(X, ["c", "c"])
    assert_array_equal(model.predict(X), ["c", "c"])
    with pytest.raises(ValueError, match=r"labels \['d'\]"):
        model.partial_fit(X, ["a", "d"])
    with pytest.raises(ValueError, match="differs"):
        model.partial_fit(X, ["a", "b"], classes=["a", "b"])


@pytest.mark.parametrize("Network", NETWORKS)
def test_a_stored_network_trains_on_as_if_never_stopped(Network, Xy, tmp_path):
    X, y = pd.DataFrame(Xy[0], columns=list("abcde")), Xy[1]
    if Network is MLPClassifier:
        y = pd.Series(np.where(y > 0, "up", "down"))
    model = Network([4, 2], activation=["tanh", "relu"], units=("distance", "dot"), max_iter=2)
    hebbpca.save(model.fit(X, y), tmp_path / "model")
    pickled = pickle.dumps(model)
    assert b"hebbpca.network._" not in pickled
    expected = outputs_of(model.partial_fit(X, y), X)
    for restored in hebbpca.load(tmp_path / "model"), pickle.loads(pickled):
        assert_array_equal(outputs_of(restored.partial_fit(X, y), X), expected)
        assert restored.loss_curve_ == model.loss_curve_
