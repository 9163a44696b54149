"""Bad input gets an error that names the cause, and leaves the model as it was."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.exceptions import NotFittedError

from hebbpca import HebbianPCA, StreamingPCA
from oracles import B
from routes import CONTAINERS, Route, to_numpy

ESTIMATORS = [HebbianPCA, StreamingPCA]


def assert_refused(model, call, message, error=ValueError):
    before = pickle.dumps(model)
    with pytest.raises(error, match=message):
        call()
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_the_first_value_that_is_not_finite_is_located(route, value, name):
    X = B.astype(np.float32)
    X[1500, 2] = X[1501, 0] = value
    model, message = route.fit(B, 2), f"{name}, first at row 1500, column 2"
    assert_refused(model, lambda: model.fit(route.hold(X)), message)
    for method in (model.transform, model.reconstruction_error, model.score_samples):
        with pytest.raises(ValueError, match=message):
            to_numpy(method(route.hold(X)))


def test_a_changed_width(route):
    model = route.fit(B, 2)
    with pytest.raises(ValueError, match=r"X has 2 features, but \w+ is expecting 3"):
        model.transform(route.hold(B[:, :2].copy()))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("solver", ["auto", "stream_auto"])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.where(np.arange(2000) == 7, -1, 1), "-1.0 at row 7.*not negative"),
        (np.full(2000, np.nan), "nan at row 0"),
        (np.full(2000, 1 / 2000), "sums to 1.*Multiply them"),
        (np.zeros(2000), "all zero"),
        (np.ones(1999), "one number for each"),
        (np.ones(2001), "one number for each"),
        (np.ones((2000, 1)), r"shape \(2000, 1\)"),
        (np.ones(2000, complex), "real numbers"),
    ],
)
def test_bad_weights(container, solver, weights, message):
    route = Route(solver, container)
    model = route.fit(B, 2)
    assert_refused(model, lambda: model.fit(route.hold(B), sample_weight=weights), message)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ma.masked_equal(np.arange(12).reshape(4, 3), 7), "masked value at row 2, column 1"),
        (list(np.ma.masked_equal(np.arange(12).reshape(4, 3), 7)), "masked value at row 2"),
        (pd.DataFrame({"a": pd.array([1, None, 3]), "b": [1, 2, 4]}), "NaN, first at row 1"),
        ([[1, 2], [None, 3]], "NaN, first at row 1"),
        (np.empty((0, 3)), r"0 sample\(s\)"),
        (np.empty((5, 0)), r"0 feature\(s\)"),
        (np.ones((1, 3)), r"1 sample\(s\)"),
        (np.ones(5), r"shape \(5,\)"),
        (np.ones((2, 3, 4)), r"shape \(2, 3, 4\)"),
        ([B, B], "pass a function"),
        (scipy.sparse.coo_array(B + 1j), "complex128"),
        (B + 1j, "complex128"),
        (np.array([["1", "2"], ["3", "4"]]), "<U1"),
        (pd.DataFrame({"a": ["cat", "dog"], "b": [1, 2]}), "'cat'"),
        (np.ones((3, 3), "datetime64[s]"), "datetime64"),
        ([[1, 2], [3]], "inhomogeneous"),
        ("rows.csv", "X is a path"),
        (None, r"shape \(\)"),
        (B[:, :1], "n_components=2 is more than n_features=1"),
        (scipy.sparse.csr_array((3, 2**31)), "the limit is 2147483647"),
    ],
)
def test_bad_rows(estimator, X, message):
    model = estimator(2).fit(pd.DataFrame(B, columns=list("xyz")))
    assert_refused(model, lambda: model.fit(X), message)


def test_more_components_than_rows():
    with pytest.raises(ValueError, match="n_components=3 is more than n_samples=2"):
        HebbianPCA(3).fit(B[:2])


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("form", ["csr", "csc", "bsr", "coo"])
@pytest.mark.parametrize("index", [-1, 10**6])
def test_a_sparse_index_out_of_range(estimator, form, index):
    model, X = estimator(2).fit(B), scipy.sparse.csr_array(B).asformat(form)
    (X.col if form == "coo" else X.indices)[5] = index
    assert_refused(model, lambda: model.fit(X), "index")
    assert_refused(model, lambda: model.transform_batches(X), "index")


@pytest.mark.parametrize(("place", "value"), [(0, 1), (5, 0), (-1, 10**6)])
def test_sparse_row_starts_out_of_order(place, value):
    X = scipy.sparse.csr_array(B)
    X.indptr[place] = value
    with pytest.raises(ValueError, match="malformed: indptr"):
        HebbianPCA(2).fit(X)


@pytest.mark.parametrize(
    "model",
    [
        *(HebbianPCA(solver=solver) for solver in ("auto", "lanczos", "exact", "sanger")),
        *(StreamingPCA(None, solver=solver) for solver in ("auto", "block", "sanger")),
    ],
    ids=str,
)
def test_a_workspace_that_cannot_fit(model):
    X = scipy.sparse.identity(10**6, format="csr")
    assert_refused(model, lambda: model.fit(X), r"\d GB.*fewer components", MemoryError)


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        *((e, "n_components", v) for e in ESTIMATORS for v in (-1, 0.0, 1.0, 2.5, "all", True)),
        *((StreamingPCA, "n_components", v) for v in (0, "mle")),
        *((e, "solver", "arpack") for e in ESTIMATORS),
        *((e, flag, "no") for e in ESTIMATORS for flag in ("whiten", "center", "scale")),
        *((e, "n_threads", v) for e in ESTIMATORS for v in (0, -1, 10**6)),
        *((e, "random_state", -1) for e in ESTIMATORS),
        (HebbianPCA, "tol", -1),
        (HebbianPCA, "tol", np.nan),
        (HebbianPCA, "max_iter", 0),
        (HebbianPCA, "step", "adam"),
        (HebbianPCA, "learning_rate", 0),
        (StreamingPCA, "half_life", 0),
    ],
)
def test_a_bad_parameter_is_quoted(estimator, name, value):
    model = estimator(2).set_params(**{name: value})
    assert_refused(model, lambda: model.fit(B), f"{name} must.*got {value!r}")


@pytest.mark.parametrize(
    "init", [np.eye(3, 2), np.zeros((2, 3)), np.full((2, 3), np.nan), "random"]
)
def test_a_bad_start(init):
    with pytest.raises(ValueError, match="init must"):
        HebbianPCA(2, init=init).fit(B)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    "method",
    ["transform", "transform_batches", "inverse_transform", "reconstruction_error", "score"],
)
def test_use_before_fitting(estimator, method):
    with pytest.raises(NotFittedError):
        getattr(estimator(2), method)(B)
