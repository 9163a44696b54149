"""Columns that vary far more than the others, or only by rounding, on every solver and source."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from hebbpca import HebbianPCA
from oracles import (
    assert_matches,
    assert_orthonormal,
    decaying,
    gaussian,
    graded_values,
    reference,
    with_singular_values,
)
from routes import ROUTES, SOLVED_ROUTES

MONTH = 30 * 86_400


def times(n_rows, per_second, seed=0):
    return np.round((1.7e9 + MONTH * np.random.default_rng(seed).random(n_rows)) * per_second)


@pytest.mark.parametrize("route", ROUTES, ids=str)
@pytest.mark.parametrize(("per_second", "place"), [(1, 4), (1e3, 0), (1e9, 2)])
@pytest.mark.parametrize("k", [1, 3, 5])
def test_a_column_of_times_leaves_the_other_variances(route, per_second, place, k):
    X = np.insert(gaussian(300, 4) * [1, 0.8, 0.6, 0.4], place, times(300, per_second), axis=1)
    model, values = route.fit(X, k), graded_values(X)
    assert_allclose(model.explained_variance_, values[:k], rtol=1e-8)
    assert_allclose(model.noise_variance_, values[k:].mean() if k < 5 else 0, rtol=1e-7)
    assert_orthonormal(model.components_)
    assert_allclose(route.transform(model, X).var(axis=0, ddof=1), values[:k], rtol=1e-7)


@pytest.mark.parametrize("solver", ["auto", "lanczos", "exact"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(40, 600), (600, 250)])
def test_huge_columns_of_several_sizes(solver, dtype, shape):
    X = decaying(*shape, 0.9)
    X[:, [3, 70, 100, 101]] *= [1e14, 1e9, 1e9, 1e5]
    X = X.astype(dtype)
    model = HebbianPCA(9, solver=solver).fit(X)
    assert_allclose(
        model.explained_variance_, graded_values(X)[:9], rtol=1e-4 if dtype == "f4" else 1e-8
    )


def test_a_small_column_far_from_zero_beside_a_huge_one():
    X = decaying(500, 60)
    X[:, 0] *= 1e12
    X[:, 1] += 1e9
    model = HebbianPCA(5, solver="lanczos").fit(X)
    assert_allclose(model.explained_variance_, graded_values(X)[:5], rtol=1e-8)


def with_repeated_times(per_second):
    """A table, and its eigenvalues. Its last two columns act as one, √5 times the first."""
    table = pd.DataFrame(gaussian(300, 3), columns=list("abc"))
    table["start"] = times(300, per_second)
    values = graded_values((table - table.iloc[0]).to_numpy() * [1, 1, 1, 5**0.5])
    return table.assign(end=2 * table["start"]), values


@pytest.mark.parametrize("solver", ["auto", "lanczos"])
def test_huge_columns_that_repeat_each_other(solver):
    table, values = with_repeated_times(1)
    model = HebbianPCA(3, solver=solver).fit(table)
    assert_allclose(model.explained_variance_, values[:3], rtol=1e-8)
    assert_allclose(model.noise_variance_, values[3] / 2, rtol=1e-8)


@pytest.mark.parametrize("solver", ["auto", "lanczos"])
def test_repeated_columns_too_huge_to_take_out_are_named(solver):
    table, values = with_repeated_times(1e7)
    with pytest.warns(ConvergenceWarning, match="Column '(start|end)'.*scale=True"):
        model = HebbianPCA(3, solver=solver).fit(table)
    errors = np.abs(model.explained_variance_ / values[:3] - 1)
    assert not model.converged_
    assert (errors <= model.residuals_ + 1e-14).all()


@pytest.mark.parametrize("route", [r for r in SOLVED_ROUTES if r.solver != "sanger"], ids=str)
@pytest.mark.parametrize("n_times", [33, 36, 150])
def test_any_number_of_columns_of_times(route, n_times):
    rng = np.random.default_rng(0)
    start = 1.7e12 + rng.uniform(0, 3e10, (400, 1))
    X = np.hstack([gaussian(400, 5), start + rng.normal(0, 1e3, (400, n_times))])
    model, values = route.fit(X, 3), reference(X).values
    assert_allclose(model.explained_variance_, values[:3], rtol=1e-6)
    assert_allclose(model.noise_variance_, values[3:].mean(), rtol=1e-6)


@pytest.mark.parametrize("route", [r for r in SOLVED_ROUTES if r.solver != "sanger"], ids=str)
@pytest.mark.parametrize("shape", [(300, 60), (60, 300)])
def test_a_graded_spectrum_in_no_columns_direction(route, shape):
    singular_values = 10.0 ** -np.arange(12)
    X = with_singular_values(*shape, singular_values)
    model = route.fit(X, 14, center=False)
    assert_allclose(model.singular_values_[:12], singular_values, rtol=1e-6, atol=2e-16)
    assert_array_equal(model.singular_values_[12:], 0)
    assert_orthonormal(model.components_, 1e-14)


@pytest.mark.parametrize("route", ROUTES, ids=str)
@pytest.mark.parametrize(("dtype", "unit"), [("f8", 1), ("f8", 1e20), ("f4", 1)])
def test_a_column_that_is_constant_but_for_rounding(route, dtype, unit):
    shares = np.random.default_rng(0).dirichlet([1, 2, 3], 400).astype(dtype) * np.array(
        unit, dtype
    )
    X = np.column_stack([shares, shares.sum(axis=1)])
    assert X[:, 3].std() > 0
    model = route.fit(X, 4, scale=True)
    assert model.scale_[3] == 1
    assert_allclose(
        model.explained_variance_[:2], reference(shares, scale=True).values[:2], rtol=1e-4
    )
    assert_allclose(model.explained_variance_[2:], 0, atol=1e-12)
    moved = X.copy()
    moved[:, 3] *= 1.000001
    assert_array_equal(route.transform(model, moved)[:, :2], route.transform(model, X)[:, :2])


@pytest.mark.parametrize("route", [route for route in ROUTES if route.solver != "sanger"], ids=str)
@pytest.mark.parametrize("fill", [-3.4e38, 9.97e36])
def test_rows_of_no_weight_may_hold_fill_values(route, fill):
    X = (decaying(700, 200, 0.5) * 1e-4).astype(np.float32)
    weights, truth = np.arange(700) % 7 > 0, reference(X[np.arange(700) % 7 > 0])
    X[~weights] = fill
    assert_matches(route.fit(X, 3, weights), truth, 1e-4)


@pytest.mark.parametrize("solver", ["exact", "lanczos"])
@pytest.mark.parametrize(
    ("n_rows", "n", "hold"), [(2_000_000, 40, scipy.sparse.csr_array), (600_000, 5, np.asarray)]
)
def test_long_sums_do_not_lose_accuracy(solver, n_rows, n, hold):
    columns = np.arange(n_rows) % n
    X = scipy.sparse.csr_array((np.full(n_rows, 1 / 3), columns, np.arange(n_rows + 1)))
    model = HebbianPCA(n, solver=solver, n_threads=1).fit(X.toarray() if hold is np.asarray else X)
    covariance = (np.eye(n) - 1 / n) * (n_rows // n) * (1 / 3) ** 2 / (n_rows - 1)
    V, values = model.components_.T, model.explained_variance_
    floor = 16 * 2.0**-52 * np.trace(covariance) / 1e-8
    residuals = np.linalg.norm(covariance @ V - V * values, axis=0) / np.maximum(values, floor)
    assert values[-1] == 0
    assert residuals.max() <= 1e-8


@pytest.mark.parametrize("solver", ["exact", "lanczos"])
@pytest.mark.parametrize("k", [2, 3])
def test_the_rounding_of_a_huge_column_erases_no_smaller_variance(solver, k):
    x, y = (gaussian(500, 2) * [1e9, 3]).astype(np.float32).T
    X = np.column_stack([x, 3 * x, y])  # rounding 3x adds a variance of a few hundred
    model, values = HebbianPCA(k, solver=solver).fit(X), graded_values(X.astype(float))
    assert_allclose(model.explained_variance_, values[:k], rtol=1e-4)
    assert_allclose(model.noise_variance_, values[k:].sum(), rtol=1e-4)


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_a_constant_column_at_the_end_of_float32s_range(route):
    X = (decaying(800, 60) - 1).astype(np.float32)
    X = X[np.argsort(X @ reference(X).components[0])]  # so that sums of scores do not cancel
    values = reference(X).values[:2]
    model = route.fit(np.column_stack([X, np.full(800, -3.4e38, np.float32)]), 2)
    assert_allclose(model.explained_variance_, values, rtol=1e-2 if route.is_stream else 1e-4)
