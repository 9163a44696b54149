"""A column in very small units is fitted as well as one in large units."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from hebbpca.linear import LinearAutoencoder, LossLandscape, ReducedRankRegression

every_solver = pytest.mark.parametrize("solver", ["exact", "alternating", "gradient"])
every_gap = pytest.mark.parametrize("gap", [1e5, 1e10, 1e20])


def centred(X):
    return X - X.mean(0)


def projected(Y, onto):
    Q = np.linalg.qr(onto)[0]
    return Q @ (Q.T @ Y)


def beside_a_huge_column(Y, rank):
    """The best Y of this rank as column 0 grows: all of that column, then PCA of what is left."""
    along = projected(Y, Y[:, :1])
    U, s, Vt = np.linalg.svd(Y - along, full_matrices=False)
    return along + (U * s)[:, : rank - 1] @ Vt[: rank - 1], s


@every_solver
def test_many_rows_do_not_hide_a_small_target(solver, rng):
    X = rng.standard_normal((10**6, 2))
    Y = (X + 0.1 * rng.standard_normal(X.shape)) * [1e8, 1e-2]
    model = ReducedRankRegression(solver=solver, max_iter=1000).fit(X, Y)
    assert_allclose(1 - (Y - model.predict(X)).var(0) / Y.var(0), 0.990, atol=1e-3)


@every_solver
@every_gap
@pytest.mark.parametrize("rank", [1, 3, 5])
@pytest.mark.parametrize("graded_inputs", [False, True])
def test_regression_beside_a_huge_target(solver, gap, rank, graded_inputs, XY):
    (X, Y), units = XY, np.array([gap, 1, 1, 1, 1])
    expected = beside_a_huge_column(projected(centred(Y), centred(X)), rank)[0] + Y.mean(0)
    X = X * np.geomspace(1, gap if graded_inputs else 1, 6)
    model = ReducedRankRegression(rank, solver=solver, max_iter=1000).fit(X, (Y * units)[:, ::-1])
    assert_allclose(model.predict(X)[:, ::-1] / units, expected, atol=1e-4)


@every_solver
@every_gap
def test_a_small_target_follows_the_huge_ones_that_fill_the_rank(solver, gap, XY):
    (X, Y), units = XY, np.array([gap, gap, gap, gap, 1])
    best = projected(centred(Y), centred(X))
    expected = projected(best, np.linalg.svd(best[:, :4])[0][:, :2]) + Y.mean(0)
    model = ReducedRankRegression(2, solver=solver, max_iter=1000).fit(X, Y * units)
    assert_allclose(model.predict(X) / units, expected, atol=1e-4)


@every_solver
@pytest.mark.parametrize("gap", [1e5, 1e10])
def test_dependent_and_constant_columns_among_huge_ones(solver, gap, XY):
    X, Y = XY
    expected = projected(centred(Y), centred(X)) + Y.mean(0)
    X, Y = (np.c_[data, data[:, :1] * gap, data[:, :1] * 3 * gap, np.ones(80)] for data in XY)
    model = ReducedRankRegression(solver=solver, max_iter=1000).fit(X, Y)
    assert_allclose(model.predict(X)[:, :5], expected, atol=1e-4)


@every_solver
@every_gap
def test_the_autoencoder_beside_a_huge_column(solver, gap, XY):
    X, units = XY[0], np.array([gap, 1, 1, 1, 1, 1])
    expected, roots = beside_a_huge_column(centred(X), 3)
    model = LinearAutoencoder(3, solver=solver, max_iter=1000).fit(X * units)
    outputs = model.inverse_transform(model.transform(X * units))
    assert_allclose(outputs / units, expected + X.mean(0), atol=1e-4)
    assert_allclose(
        (centred(X * units) @ model.components_[1:].T).std(0), roots[:2] / 80**0.5, 1e-6
    )
    if gap < 1e12:  # past that, the huge column's rounding outweighs the loss
        assert model.loss_ == pytest.approx(np.sum(roots[2:] ** 2), rel=1e-6)


@every_gap
def test_the_landscape_beside_a_huge_target(gap, XY):
    (X, Y), units = XY, np.array([1, 1, gap, 1, 1])
    roots = beside_a_huge_column(projected(centred(Y), centred(X))[:, [2, 0, 1, 3, 4]], 1)[1]
    landscape = LossLandscape(X, Y * units)
    assert_allclose(landscape.eigenvalues[1:], roots[:4] ** 2, rtol=1e-8)

    def small_loss(E, D):
        return np.sum((centred(Y) - centred(X) @ E @ D)[:, units == 1] ** 2)

    E, D = landscape.critical_point([0, 1])
    assert landscape.classify(E, D) == "minimum"
    assert landscape.classify(E * [1, 0.5], D) == "neither"
    assert small_loss(landscape.best_encoder(D), D) == pytest.approx(small_loss(E, D))
    assert small_loss(E, landscape.best_decoder(E)) == pytest.approx(small_loss(E, D))
    saddle = landscape.critical_point([0, 2])
    assert landscape.classify(*saddle) == "saddle"
    drop = small_loss(*saddle) - small_loss(*landscape.escape(*saddle, step=1))
    assert drop == pytest.approx((roots[0] ** 2 - roots[1] ** 2) / 2, rel=1e-6)


def test_plain_descent_warns_that_it_has_not_learnt_a_small_target(XY):
    model = ReducedRankRegression(solver="gradient", learning_rate=0.02, max_iter=2000)
    model.fit(XY[0], XY[1][:, :1])
    with pytest.warns(ConvergenceWarning):
        model.fit(XY[0], XY[1][:, :2] * [1, 1e-10])
