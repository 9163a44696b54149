"""A scatter that is formed in a rough arithmetic is refined to any tolerance."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oracles import assert_orthonormal, decaying, gaussian, reference
from routes import Route

ROUGH_ROUTES = [Route("exact", "dense", "int16"), Route("exact", "dense", "float32")]
pytestmark = pytest.mark.parametrize("route", ROUGH_ROUTES, ids=str)


def with_variances(values, n_rows=600):
    centred = np.linalg.qr(np.c_[np.ones(n_rows), gaussian(n_rows, len(values))])[0][:, 1:]
    rotation = np.linalg.qr(gaussian(len(values), len(values), 1))[0]
    return centred * np.sqrt((n_rows - 1) * values) @ rotation


def assert_reported_residuals_hold(model, X, tol):
    assert model.residuals_.max() <= tol
    assert (reference(X).residuals(model, tol) <= 1.01 * model.residuals_ + 1e-13).all()
    assert_orthonormal(model.components_, 1e-12)


@pytest.mark.parametrize("tol", [1e-4, 1e-6, 1e-8, 1e-11])
@pytest.mark.parametrize("ratio", [1, 0.95, 0.7])
def test_any_tolerance_is_reached(route, tol, ratio):
    X = decaying(900, 70, ratio)
    model = route.fit(X, 8, tol=tol)
    assert_reported_residuals_hold(model, X, tol)
    assert_allclose(model.explained_variance_, reference(X).values[:8], rtol=tol)


@pytest.mark.parametrize("gap", [0, 1e-9, 1e-7, 1e-5])
@pytest.mark.parametrize("n_close", [2, 6, 30])
def test_values_that_rounding_could_swap_across_the_last_place(route, gap, n_close):
    values = np.r_[9, 7, 5, 4 * (1 - gap * np.arange(n_close)), 0.9 ** np.arange(40)]
    X = with_variances(values)
    model = route.fit(X, 4)
    assert_reported_residuals_hold(model, X, 1e-8)
    assert_allclose(model.explained_variance_, values[:4], rtol=2e-8)


@pytest.mark.parametrize(("excess", "count"), [(-1e-7, 3), (1e-7, 4)])
def test_a_share_that_rounding_could_put_on_either_side(route, excess, count):
    values = 0.8 ** np.arange(40)
    model = route.fit(with_variances(values), values[:3].sum() / values.sum() + excess)
    assert model.n_components_ == count
