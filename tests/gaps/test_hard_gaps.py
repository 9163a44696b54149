"""The hard inputs, with gaps; and what must hold of any rows with gaps."""

import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from gap_oracles import expected_moments, factor_rows, with_gaps
from hebbpca import HebbianPCA
from routes import on_device

X = with_gaps(factor_rows(200, 8, 2))
pytestmark = pytest.mark.parametrize("missing", ["mean", "model"])


def fit(rows, missing, k=2, **options):
    return HebbianPCA(k, missing=missing, **options).fit(rows)


def worst_residual(model, rows):
    """‖Ĉv − λv‖ / λ, from n×n matrices."""
    if model.missing == "mean":
        C = np.atleast_2d(np.cov(np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows).T))
    else:
        C = expected_moments(rows, model.mean_, model.get_covariance())[2]
    V, variances = model.components_.T, model.explained_variance_
    return (np.linalg.norm(C @ V - V * variances, axis=0) / variances).max()


@pytest.mark.parametrize(("offset", "dtype"), [(1e4, np.float32), (1e8, np.float64)])
def test_a_large_mean_costs_no_digits(missing, offset, dtype):
    rows = (X + offset).astype(dtype)
    near = rows.astype(np.float64) - offset
    model, expected = fit(rows, missing), fit(near, missing)
    assert model.components_.dtype == model.impute(rows).dtype == dtype
    assert_allclose(model.explained_variance_, expected.explained_variance_, 3e-4)
    assert_allclose(model.transform(rows), expected.transform(near), atol=1e-3)


@pytest.mark.parametrize(
    ("size", "dtype"), [(1e-15, np.float32), (1e15, np.float32), (1e-100, float), (1e100, float)]
)
def test_units_do_not_matter(missing, size, dtype):
    rows = (X * size).astype(dtype)
    model, expected = fit(rows, missing, whiten=True), fit(X, missing, whiten=True)
    assert_allclose(model.components_, expected.components_, atol=1e-3)
    assert_allclose(model.transform(rows), expected.transform(X), atol=1e-3)
    assert_allclose(model.impute(rows) / size, expected.impute(X), atol=1e-3)


def test_columns_in_very_different_units(missing):
    rows = with_gaps(load_breast_cancer().data[:200], 0.1)
    model = fit(rows, missing, 6, tol=1e-6)
    assert worst_residual(model, rows) < 2e-6


def test_a_flat_spectrum(missing):
    rows = with_gaps(np.random.default_rng(0).standard_normal((200, 30)))
    assert worst_residual(fit(rows, missing, 4, tol=1e-5), rows) < 2e-5


@pytest.mark.parametrize("scale", [False, True])
def test_constant_data_and_a_constant_column(missing, scale):
    rows = with_gaps(np.full((40, 4), 0.1))
    model = fit(rows, missing, scale=scale)
    assert_array_equal(model.explained_variance_ratio_, 0)
    assert_allclose(model.transform(rows), 0, atol=1e-15)
    assert_allclose(model.impute(rows), 0.1)

    rows = np.column_stack([X[:40], rows[:, 0]])
    model = fit(rows, missing, scale=scale)
    assert_allclose(model.components_[:, -1], 0, atol=1e-7)
    assert_allclose(model.impute(rows)[:, -1], 0.1, atol=1e-7)


def test_a_single_column(missing):
    column = X[:, :1]
    model = fit(column, missing, None)
    filled = np.where(np.isnan(column), np.nanmean(column), column)
    variance = np.nanvar(column if missing == "model" else filled, ddof=1)
    assert_allclose(model.explained_variance_, variance)
    assert_allclose(model.impute(column), filled)
    assert_allclose(model.transform(column), filled - filled.mean(), atol=1e-12)


@pytest.mark.unsanitized
def test_wide_rows_need_no_square_matrix_and_are_not_copied(missing):
    rows = with_gaps(factor_rows(120, 20_000, 1), 0.1)
    tracemalloc.start()
    model = fit(rows, missing, 1, tol=1e-3)
    model.transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.converged_
    assert peak < rows.nbytes * 0.75


def test_a_seed_gives_the_same_bits_and_threads_the_same_answer(missing):
    rows = with_gaps(factor_rows(1500, 60, 4)).astype(np.float32)
    first, again, alone = (fit(rows, missing, 4, n_threads=n) for n in (3, 3, 1))
    assert_array_equal(first.components_, again.components_)
    assert_allclose(first.explained_variance_, alone.explained_variance_, 1e-4)


def test_refusals_name_their_cause_and_leave_the_model_as_it_was(missing):
    model = fit(X, missing)
    before, infinite, one_column = model.impute(X), X.copy(), np.full((5, 3), np.nan)
    infinite[150, 2], one_column[:, 1] = -np.inf, range(5)
    sizes = iter(range(200, 0, -1))
    for rows, cause in [
        (infinite, "infinity, first at row 150, column 2"),
        (np.full((5, 3), np.nan), "X has no values"),
        (one_column, "more than the 1 columns that have values"),
        (X[:1], "1 sample"),
        (lambda: iter([X[: next(sizes)]]), "same"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.fit(rows)
        assert_array_equal(model.impute(X), before)
    with pytest.raises(ValueError, match=r"missing must be.*'median'"):
        fit(X, "median")


@settings(max_examples=settings().max_examples // 3)
@given(
    seed=st.integers(0, 2**32),
    n_rows=st.integers(2, 40),
    n_cols=st.integers(1, 12),
    k=st.integers(1, 4),
    share=st.sampled_from([0.02, 0.2, 0.6]),
    noise=st.sampled_from([0, 0.01, 1]),
    scale=st.booleans(),
)
def test_any_rows_give_a_sound_model_or_a_warning(
    missing, seed, n_rows, n_cols, k, share, noise, scale
):
    complete = factor_rows(n_rows, n_cols, min(2, n_cols), noise, seed)
    rows = with_gaps(complete, share, seed)
    rows[0] = complete[0]
    k = min(k, n_rows, n_cols)
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", category=UserWarning)
        model = fit(rows, missing, k, scale=scale, tol=1e-5, max_iter=60)
    assert model.converged_ != any(w.category is ConvergenceWarning for w in caught)
    assert_allclose(model.components_ @ model.components_.T, np.eye(k), atol=1e-8)
    assert (np.diff(model.explained_variance_) <= 0).all()
    assert 0 <= model.explained_variance_ratio_.sum() <= 1 + 1e-12

    imputed, seen = model.impute(rows), ~np.isnan(rows)
    assert np.isfinite(imputed).all()
    assert_array_equal(imputed[seen], rows[seen])
    scores = (imputed - model.mean_) / model.scale_ @ model.components_.T
    assert_allclose(model.transform(rows), scores, atol=1e-5 * np.abs(scores).max() + 1e-12)
    if not caught and not scale and model.noise_variance_ > 1e-6:
        assert worst_residual(model, rows) < 3e-5


@pytest.mark.parametrize("hold", [np.asarray, np.asfortranarray, on_device])
@pytest.mark.parametrize("solver", ["exact", "lanczos"])
def test_whole_columns_of_gaps_between_long_runs_of_values(missing, hold, solver):
    complete = factor_rows(60, 700, 3)
    is_land = np.isin(np.arange(700) // 25, [0, 7, 8, 20])
    rows = hold(np.where(is_land, np.nan, complete))
    model = HebbianPCA(3, missing=missing, solver=solver).fit(rows)
    expected = HebbianPCA(3).fit(complete[:, ~is_land])
    assert_allclose(model.components_[:, ~is_land], expected.components_, atol=1e-7)


def test_gaps_that_lie_only_in_rows_of_no_weight(missing):
    complete, weights = factor_rows(60, 8, 3), np.arange(60) % 3
    rows = np.where(weights[:, None] == 0, with_gaps(complete), complete)
    model = HebbianPCA(3, missing=missing).fit(rows, sample_weight=weights)
    expected = HebbianPCA(3).fit(complete, sample_weight=weights)
    assert_allclose(model.components_, expected.components_, atol=1e-7)
