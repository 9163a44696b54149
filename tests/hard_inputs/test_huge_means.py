"""Means far above the spread, in fits that do not centre."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from hebbpca import HebbianPCA, StreamingPCA
from hebbpca.decomposition import TruncatedSVD
from oracles import gaussian
from routes import ROUTES

IRIS = load_iris().data
routes = pytest.mark.parametrize(
    "route", [route for route in ROUTES if route.solver != "sanger"], ids=str
)
estimators = pytest.mark.parametrize("estimator", [HebbianPCA, StreamingPCA])


def second_moments(X):
    return np.linalg.svd(X, compute_uv=False) ** 2 / (len(X) - 1)


def warns_of_the_means():
    return pytest.warns(ConvergenceWarning, match="means of X.*Subtract an offset")


@routes
@pytest.mark.parametrize("k", [1, 3])
def test_a_huge_shared_mean_is_taken_out_or_named(route, k):
    X, truth = IRIS + 1e8, second_moments(IRIS + 1e8)
    if route.is_stream:  # which cannot read the rows again
        with warns_of_the_means():
            assert_allclose(route.fit(X, k, center=False).explained_variance_[0], truth[0])
        return
    model = route.fit(X, k, center=False)
    assert_allclose(model.explained_variance_, truth[:k], rtol=1e-6)
    assert_allclose(model.noise_variance_, truth[k:].mean(), rtol=1e-6)


@pytest.mark.parametrize("solver", ["exact", "lanczos"])
def test_a_mean_too_huge_to_take_out_is_named(solver):
    X = IRIS + 1e13
    with warns_of_the_means():
        model = HebbianPCA(3, center=False, solver=solver).fit(X)
    assert not model.converged_
    # So far out, the values after the first are those of the rows' parts across the mean.
    across = second_moments((X - 1e13 - (X - 1e13).mean(axis=0)) @ (np.eye(4) - 1 / 4))[:2]
    assert (np.abs(model.explained_variance_[1:] / across - 1) <= model.residuals_[1:]).all()


def test_weights_scaling_and_gaps_change_nothing():
    X, weights = IRIS + 1e8, np.arange(150) % 3
    X[::7, 1] = np.nan
    with_empty_column = np.column_stack([X, np.full(150, np.nan)])
    model = HebbianPCA(2, center=False, scale=np.arange(1.0, 6), missing="mean")
    model.fit(with_empty_column, sample_weight=weights)
    repeated = np.repeat(X, weights, axis=0)
    filled = np.where(np.isnan(repeated), np.nanmean(repeated - 1e8, axis=0) + 1e8, repeated)
    truth = second_moments(filled / np.arange(1, 5))
    assert_allclose(model.explained_variance_, truth[:2], rtol=1e-6)
    assert_allclose(model.noise_variance_, truth[2:].mean(), rtol=1e-6)


@pytest.mark.parametrize("options", [{"scale": True}, {"missing": "mean"}], ids=str)
def test_scaling_and_gaps_do_not_hide_it_from_a_stream(options):
    X = IRIS + 1e8
    if "missing" in options:
        X[::7, 1] = X[:, 2] = np.nan
    with warns_of_the_means():
        StreamingPCA(2, center=False, **options).fit(X)


@pytest.mark.parametrize("k", [1, 3])
def test_truncated_svd_takes_it_out(k):
    model, truth = TruncatedSVD(k).fit(IRIS + 1e8), np.linalg.svd(IRIS + 1e8, compute_uv=False)
    assert_allclose(model.singular_values_, truth[:k], rtol=1e-6)


@estimators
@pytest.mark.parametrize(
    "X",
    [IRIS, IRIS + 1e3, IRIS + np.array([1e8, 0, 0, 0]), 1e9 * (IRIS + 10), gaussian(20, 200) + 100],
    ids=["iris", "far", "one huge mean", "huge units", "wide"],
)
def test_ordinary_uncentred_fits_are_right_and_silent(estimator, X):
    model = estimator(3, center=False).fit(X)
    assert_allclose(model.explained_variance_, second_moments(X)[:3], rtol=1e-5)


@estimators
def test_constant_rows_have_nothing_to_hide(estimator):
    model = estimator(2, center=False).fit(np.full((50, 3), 1e8))
    assert_allclose(model.explained_variance_, [3e16 * 50 / 49, 0])
