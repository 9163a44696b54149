"""Values that defeat naive PCA, on every solver and source."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

from oracles import B, assert_matches, assert_orthonormal, decaying, gaussian, reference
from routes import CONTAINERS, ROUTES, Route, to_numpy

TO_TOLERANCE = [route for route in ROUTES if route.solver != "stream_block"]


@pytest.mark.parametrize(("offset", "dtype"), [(1e3, "f4"), (1e4, "f4"), (1e8, "f8")])
def test_a_large_mean(route, offset, dtype):
    X = (B + offset).astype(dtype)
    model = route.fit(X, 3)
    assert_allclose(model.explained_variance_, reference(B).values, rtol=1e-4)
    scores = route.transform(model, X)
    assert scores.dtype == model.components_.dtype == dtype
    assert_allclose(scores, reference(B).scores(3), atol=1e-3)


@pytest.fixture(scope="module")
def million_rows():
    return (gaussian(10**6, 2) * [2, 1] + 1000).astype(np.float32)


@pytest.mark.parametrize(
    "route",
    [r for r in ROUTES if r.solver in ("auto", "lanczos") or r.container == "dense"],
    ids=str,
)
def test_a_million_float32_rows(route, million_rows):
    model = route.fit(million_rows, 2)
    assert_allclose(model.mean_, [1000.0035, 1000.0000], rtol=0, atol=1e-4)
    assert_allclose(model.explained_variance_, [3.998, 1.000], atol=5e-4)


@pytest.mark.parametrize(
    ("factor", "dtype"),
    [(1e-15, "f4"), (1e15, "f4"), (1e-30, "f4"), (1e30, "f4"), (1e-100, "f8"), (1e100, "f8")],
)
def test_extreme_units(route, factor, dtype):
    X = (B * factor).astype(dtype)
    model = route.fit(X, 3, whiten=True)
    assert_matches(model, reference(X), 1e-4)
    assert_allclose(route.transform(model, X).std(axis=0, ddof=1), 1, rtol=1e-4)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_units_past_the_limit_are_refused(route, factor):
    with pytest.raises(ValueError, match="Rescale X"):
        route.fit(B * factor, 2)


@pytest.mark.parametrize("route", TO_TOLERANCE, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("load", "k"), [(load_breast_cancer, 10), (load_breast_cancer, None), (load_wine, None)]
)
def test_columns_in_very_different_units(route, load, k, dtype):
    X = load().data.astype(dtype)
    model = route.fit(X, k)
    assert_allclose(model.explained_variance_, reference(X).values[:k], rtol=1e-4)


@pytest.mark.parametrize("route", TO_TOLERANCE, ids=str)
def test_a_flat_spectrum_is_solved_or_reported(route):
    X = gaussian(2000, 300)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = route.fit(X, 5, **({"max_iter": 50} if route.solver == "sanger" else {}))
    assert [w.category for w in caught] == [ConvergenceWarning] * (route.solver == "sanger")
    if not caught:
        assert_matches(model, reference(X), 1e-7)


@pytest.mark.parametrize("route", TO_TOLERANCE, ids=str)
def test_every_copy_of_a_repeated_eigenvalue(route):
    one_hot = np.tile(np.eye(20), (20, 1))
    noise = np.linalg.qr(np.hstack([one_hot, gaussian(400, 180)]))[0][:, 20:]
    X = np.hstack([one_hot, noise * 3 * 0.8 ** np.arange(180)])
    model = route.fit(X, 21)
    assert_allclose(model.explained_variance_, reference(X).values[:21], rtol=1e-7)
    assert_orthonormal(model.components_, 1e-6)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(300, 40), (40, 300)])
def test_more_components_than_the_rank(route, shape, dtype):
    X = (decaying(shape[0], 10) @ np.linalg.qr(gaussian(shape[1], 10, 2))[0].T).astype(dtype)
    model = route.fit(X, 20)
    assert_allclose(model.explained_variance_[:10], reference(X).values[:10], rtol=1e-4)
    assert_array_equal(model.explained_variance_[10:], 0)
    assert_orthonormal(model.components_, 1e-3 if route.solver == "sanger" else 1e-6)


@pytest.mark.parametrize("scale", [False, True])
def test_constant_data(route, scale):
    X = np.full((50, 4), 0.1)
    model = route.fit(X, 2, scale=scale)
    assert_array_equal(model.explained_variance_, 0)
    assert_array_equal(model.explained_variance_ratio_, 0)
    assert_array_equal(route.transform(model, X), 0)
    assert_orthonormal(model.components_)


def test_a_constant_column_is_not_scaled(route):
    X = np.column_stack([decaying(500, 3, 0.5), np.full(500, 1e6 + 0.1)])
    model = route.fit(X, 3, scale=True)
    assert model.scale_[3] == 1
    assert_matches(model, reference(X, scale=True))


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_whitening_a_component_with_no_variance(route, unit):
    X = np.column_stack([B[:, :2], B[:, 0] - B[:, 1]]) * unit
    model = route.fit(X, 3, whiten=True)
    with pytest.warns(RuntimeWarning, match="1 of the 3 components have no variance"):
        scores = route.transform(model, X)
    assert_allclose(scores.std(axis=0, ddof=1), [1, 1, 0], rtol=1e-6)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_centring_scaling_and_weights(route, center, scale, weighted):
    rng = np.random.default_rng(0)
    X = (
        decaying(900, 6, 0.5)
        * [1, 10, 3, 1, 2, 5]
        * (rng.random((900, 1)) < [1, 1, 1, 0.7, 0.4, 0.1])
    )
    weights = rng.integers(0, 4, 900) * rng.random(900) if weighted else None
    truth = reference(X, weights, center, scale)
    model = route.fit(X, 3, weights, center=center, scale=scale)
    assert_matches(model, truth)
    assert_allclose(model.mean_, truth.mean, rtol=1e-12)
    assert_allclose(model.scale_, truth.scale, rtol=1e-12)
    assert_allclose(model.noise_variance_, truth.values[3:].mean(), rtol=1e-6)
    assert_allclose(route.transform(model, X), truth.scores(3), atol=1e-5)


def test_weights_count_rows(route):
    model = route.fit(np.array([[0.0, 0], [1, 0], [0, 2]]), 2, [1, 2, 3])
    assert_allclose(model.explained_variance_, [1.34797, 0.11870], atol=5e-6)


def test_a_far_row_of_weight_zero_is_left_out(route):
    X = np.vstack([np.full((1, 3), 1e12), B])
    assert_matches(route.fit(X, 2, np.arange(len(X)) > 0), reference(B))


def test_a_share_of_the_variance(route):
    model = route.fit(B, 0.9)
    assert model.n_components_ == 2
    assert_matches(model, reference(B))


@pytest.mark.parametrize(
    ("scale", "deviations"),
    [
        (False, [2.0562689, 0.4926162, 0.2796596, 0.1543862]),
        (True, [1.7083611, 0.9560494, 0.3830886, 0.1439265]),
    ],
)
def test_iris_as_r_reports_it(route, scale, deviations):
    model = route.fit(load_iris().data, 4, scale=scale)
    assert_allclose(np.sqrt(model.explained_variance_), deviations, atol=6e-8)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("rule", ["hebb", "oja", "sanger"])
def test_every_rule_runs_on_every_source(rule, container):
    X = (decaying(60, 5, 0.2) + 1e3).astype(np.float32)
    assert_matches(Route(rule, container).fit(X, 1), reference(X), 1e-4)


def test_fit_transform_is_fit_then_transform(route):
    X = decaying(300, 8)
    together = route.model(3).fit_transform(route.hold(X))
    assert_array_equal(to_numpy(together), route.transform(route.fit(X, 3), X))
