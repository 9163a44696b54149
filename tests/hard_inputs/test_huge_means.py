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
def test_a_huge_shared_mean_is_named(route):
    with warns_of_the_means():
        model = route.fit(IRIS + 1e8, 3, center=False)
    truth = second_moments(IRIS + 1e8)[:3]
    assert_allclose(model.explained_variance_[0], truth[0])
    if not route.is_stream:
        assert not model.converged_
        assert (np.abs(model.explained_variance_ / truth - 1) <= model.residuals_ + 1e-12).all()


@estimators
@pytest.mark.parametrize("options", [{"scale": True}, {"missing": "mean"}], ids=str)
def test_scaling_and_gaps_do_not_hide_it(estimator, options):
    X = IRIS + 1e8
    if "missing" in options:
        X[::7, 1] = X[:, 2] = np.nan
    with warns_of_the_means():
        estimator(2, center=False, **options).fit(X)


def test_one_component_is_doubted_only_where_the_noise_is_reported():
    with warns_of_the_means():
        HebbianPCA(1, center=False).fit(IRIS + 1e8)
    assert TruncatedSVD(1).fit(IRIS + 1e8).converged_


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
def test_constant_rows_have_nothing_to_drown(estimator):
    model = estimator(2, center=False).fit(np.full((50, 3), 1e8))
    assert_allclose(model.explained_variance_, [3e16 * 50 / 49, 0])
