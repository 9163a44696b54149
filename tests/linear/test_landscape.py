"""Baldi and Hornik's formulas, written plainly with the scatter matrices, are the oracle."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.linalg import inv, pinv
from numpy.testing import assert_allclose

from hebbpca.linear import LossLandscape


@pytest.fixture(params=["regression", "autoencoder", "one-hot", "few rows"])
def case(request, XY):
    X, Y = XY
    if request.param == "one-hot":
        X = np.c_[X, np.eye(4)[np.arange(80) % 4], np.full(80, 0.1)]
    if request.param == "few rows":
        X, Y = X[:6], Y[:6]
    is_autoencoder = request.param == "autoencoder"
    landscape = LossLandscape(X, None if is_autoencoder else Y)
    X, Y = (data - data.mean(0) for data in (X, X if is_autoencoder else Y))
    M = pinv(X, 1e-12) @ Y
    values, vectors = np.linalg.eigh(Y.T @ X @ M)
    return SimpleNamespace(
        landscape=landscape, X=X, Y=Y, M=M, values=values[::-1], U=vectors[:, ::-1]
    )


def random_weights(case, rng, k=2):
    return rng.standard_normal((case.X.shape[1], k)), rng.standard_normal((k, case.Y.shape[1]))


def mixed(E, D, rng):
    T = np.eye(len(D)) + rng.standard_normal((len(D), len(D))) / 3
    return E @ T, inv(T) @ D


def test_the_loss_and_its_gradients(case, rng):
    X, Y, (E, D) = case.X, case.Y, random_weights(case, rng)
    assert case.landscape.loss(E, D) == pytest.approx(np.sum((Y - X @ E @ D) ** 2), rel=1e-12)
    gradients, R = case.landscape.gradients(E, D), X.T @ X @ E @ D - X.T @ Y
    assert_allclose(gradients[0], 2 * R @ D.T, atol=1e-9)
    assert_allclose(gradients[1], 2 * E.T @ R, atol=1e-9)
    for weights, gradient in zip((E, D), gradients, strict=True):
        for index in np.ndindex(weights.shape):  # the loss is quadratic in each weight
            weights[index] += 1
            above = case.landscape.loss(E, D)
            weights[index] -= 2
            assert gradient[index] == pytest.approx(
                (above - case.landscape.loss(E, D)) / 2, abs=1e-9
            )
            weights[index] += 1


def test_best_responses(case, rng):
    X, Y, (E, D) = case.X, case.Y, random_weights(case, rng)
    assert_allclose(case.landscape.best_encoder(D), case.M @ D.T @ inv(D @ D.T), atol=1e-11)
    assert_allclose(
        case.landscape.best_decoder(E), inv(E.T @ X.T @ X @ E) @ E.T @ X.T @ Y, atol=1e-11
    )
    E[:, 1], D[1] = 2 * E[:, 0], 2 * D[0]
    assert_allclose(case.landscape.best_encoder(D), case.M @ pinv(D, 1e-12), atol=1e-11)
    assert_allclose(case.landscape.best_decoder(E), pinv(X @ E, 1e-12) @ Y, atol=1e-11)


def test_every_index_set_is_critical_and_only_the_first_is_the_minimum(case, rng):
    landscape, Sigma = case.landscape, case.Y.T @ case.X @ case.M
    assert_allclose(landscape.eigenvalues, case.values, atol=1e-10)
    for indices in map(list, combinations(range(5), 2)):
        E, D = mixed(*landscape.critical_point(indices), rng)
        P = D.T @ inv(D @ D.T) @ D
        assert_allclose(P, case.U[:, indices] @ case.U[:, indices].T, atol=1e-9)
        assert_allclose(E @ D, case.M @ P, atol=1e-10)
        assert_allclose(P @ Sigma, Sigma @ P, atol=1e-9)
        assert max(np.abs(gradient).max() for gradient in landscape.gradients(E, D)) < 1e-9
        assert landscape.loss(E, D) == pytest.approx(np.sum(case.Y**2) - case.values[indices].sum())
        assert landscape.classify(E, D) == ("minimum" if indices == [0, 1] else "saddle")
        assert landscape.classify(E * 1.01, D) == "neither"
        assert landscape.classify(E * 1e-20, D * 1e20) == landscape.classify(E, D)


def test_a_best_response_alone_is_not_critical(case, rng):
    E, D = random_weights(case, rng)
    assert case.landscape.classify(case.landscape.best_encoder(D), D) == "neither"
    assert case.landscape.classify(E, case.landscape.best_decoder(E)) == "neither"


@pytest.mark.parametrize("step", [1e-3, 0.5, 3])
@pytest.mark.parametrize(("indices", "left_out"), [([0, 2], 1), ([3, 1, 4], 0), ([2], 0)])
def test_leaving_a_saddle(case, indices, left_out, step, rng):
    landscape = case.landscape
    saddle = mixed(*landscape.critical_point(indices), rng)
    lower = landscape.escape(*saddle, step=step)
    drop = step**2 * (case.values[left_out] - case.values[max(indices)]) / (1 + step**2)
    assert landscape.loss(*saddle) - landscape.loss(*lower) == pytest.approx(drop, rel=1e-6)
    assert np.linalg.norm(lower[1] - saddle[1]) <= step * np.linalg.norm(saddle[1])


def test_points_of_lower_rank_are_saddles(case, rng):
    landscape, (E, D) = case.landscape, case.landscape.critical_point([0, 1])
    one_idle = mixed(E * [1, 0], D * [[1], [0]], rng)
    for point, left_out in [((0 * E, 0 * D), 0), (one_idle, 1)]:
        assert landscape.classify(*point) == "saddle"
        drop = landscape.loss(*point) - landscape.loss(*landscape.escape(*point, step=1))
        assert drop == pytest.approx(case.values[left_out] / 2)


def test_ties_and_spare_units_are_minima(rng):
    tied = LossLandscape(np.eye(4)[np.arange(40) % 4])
    assert tied.classify(*tied.critical_point([1, 2])) == "minimum"
    assert tied.classify(*tied.critical_point([3])) == "saddle"
    assert tied.classify(*tied.critical_point(range(4))) == "minimum"
    flat = LossLandscape(np.full((5, 3), 0.1))
    assert flat.classify(rng.standard_normal((3, 1)), np.ones((1, 3))) == "minimum"
    assert not flat.eigenvalues.any()


def test_the_loss_is_convex_in_each_but_not_in_both(case):
    E, D = case.landscape.critical_point([0])
    assert (
        case.landscape.loss(-E, -D) == case.landscape.loss(E, D) < case.landscape.loss(0 * E, 0 * D)
    )


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda L: L.critical_point([0, 0]), r"different integers; got \[0, 0\]"),
        (lambda L: L.critical_point(2), "got 2"),
        (lambda L: L.critical_point([5]), "from 0 to 4; got 5"),
        (lambda L: L.loss(np.ones((6, 2)), np.ones((3, 5))), r"decoder must have shape \(2, 5\)"),
        (lambda L: L.best_decoder(np.full((6, 1), np.inf)), "encoder contains infinity"),
        (lambda L: L.escape(*L.critical_point([0])), "classify as 'minimum'"),
        (lambda L: L.escape(*L.critical_point([1]), step=0), "step must be"),
    ],
)
def test_misuse_is_named(misuse, message, XY):
    with pytest.raises(ValueError, match=message):
        misuse(LossLandscape(*XY))
