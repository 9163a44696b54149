"""The engine's outputs and gradients, against plain NumPy and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from hebbpca._core import network as core
from hebbpca.network._engine import ACTIVATIONS, UNITS, Stack, forward, rows_of, training_rows_of

G = {
    "identity": lambda z: z,
    "logistic": special.expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
}
LOSSES = {
    "squared": lambda Z, Y: ((Z - Y) ** 2).sum(1) / 2,
    "quantile": lambda Z, Y: np.maximum(0.8 * (Y - Z), 0.2 * (Z - Y)).sum(1),
    "logistic": lambda Z, Y: (np.logaddexp(0, Z) - Y * Z).sum(1),
    "softmax": lambda Z, Y: special.logsumexp(Z, 1) - Z[np.arange(len(Z)), Y[:, 0].astype(int)],
}


def outputs(stack, flat, X):
    for block, g, unit in zip(stack.blocks(flat), stack.activations, stack.units, strict=True):
        W, b = block[:-1], block[-1]
        X = G[g](X @ W + b if unit == "dot" else np.linalg.norm(X[:, :, None] - W, axis=1))
    return X


def random_parameters(stack, rng, dtype=np.float64):
    flat = stack.zeros(dtype)
    for block in stack.blocks(flat):
        block[:] = rng.standard_normal(block.shape) / np.sqrt(len(block))
    return flat


def loss_and_gradient(stack, flat, rows, Y, kind="squared", weights=None, alpha=0, n_threads=1):
    """One plain step of rate 1 leaves minus the gradient as the velocity."""
    examples = core.Examples(rows, rows_of(Y), weights, np.arange(len(Y)))
    velocity, square = stack.zeros(flat.dtype), stack.zeros(flat.dtype)
    loss = core.Loss(getattr(core.LossKind, kind), 0.8)
    step = core.Optimizer(core.Method.momentum, 1, 0, alpha=alpha)
    misfit = core.train_epoch(
        stack.layers, flat.copy(), velocity, square, examples, loss, step, len(Y), None, n_threads
    )
    return misfit.loss, -velocity


def assert_gradient_is_the_slope(stack, kind, rng):
    X, weights, alpha = rng.standard_normal((11, 3)), rng.uniform(0.5, 2, 11), 0.3
    Y = rng.integers(0, 2, (11, 3)) if kind != "softmax" else rng.integers(0, 3, (11, 1))
    Y, flat = Y.astype(float), random_parameters(stack, rng)

    def objective():
        layers = zip(stack.blocks(flat), stack.units, strict=True)
        penalty = sum(np.sum(block[:-1] ** 2) for block, unit in layers if unit == "dot")
        return (weights @ LOSSES[kind](outputs(stack, flat, X), Y) + alpha * penalty / 2) / len(X)

    loss, gradient = loss_and_gradient(stack, flat, rows_of(X), Y, kind, weights, alpha)
    assert loss == pytest.approx(objective(), rel=1e-13)
    slopes = stack.zeros(float)
    for block, slope in zip(stack.blocks(flat), stack.blocks(slopes), strict=True):
        for index in np.ndindex(block.shape):
            value = block[index]
            block[index] = value + 1e-6
            above = objective()
            block[index] = value - 1e-6
            slope[index] = (above - objective()) / 2e-6
            block[index] = value
    assert_allclose(gradient, slopes, rtol=0, atol=1e-8)  # the padding too


@pytest.mark.parametrize("g", ACTIVATIONS)
@pytest.mark.parametrize("first", UNITS)
@pytest.mark.parametrize("second", UNITS)
def test_every_unit_against_finite_differences(g, first, second, rng, isa):
    stack = Stack([3, 5, 2, 3], [g, g, "identity"], [first, second, "dot"])
    assert_gradient_is_the_slope(stack, "squared", rng)


@pytest.mark.parametrize("kind", LOSSES)
def test_every_loss_against_finite_differences(kind, rng, isa):
    stack = Stack([3, 4, 2, 3], ["relu", "tanh", "identity"], ["dot"] * 3)
    assert_gradient_is_the_slope(stack, kind, rng)


@pytest.mark.parametrize("widths", [(1, 1, 1), (200, 33, 17, 2), (7, 401, 64, 9), (128, 256, 48)])
@pytest.mark.parametrize("n_rows", [1, 37, 301])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("csr", [False, True])
def test_any_shape_matches_numpy(widths, n_rows, dtype, csr, rng, isa):
    depth = len(widths) - 1
    stack = Stack(widths, ["tanh"] * (depth - 1) + ["identity"], ["dot"] * depth)
    flat = random_parameters(stack, rng, dtype)
    X = (rng.standard_normal((n_rows, widths[0])) * (rng.random((n_rows, widths[0])) < 0.7)).astype(
        dtype
    )
    Y = rng.standard_normal((n_rows, widths[-1])).astype(dtype)
    rows = rows_of(sparse.csr_array(X) if csr else X)

    blocks, signals = [block.astype(float) for block in stack.blocks(flat)], [X.astype(float)]
    for block, g in zip(blocks, stack.activations, strict=True):
        signals.append(G[g](signals[-1] @ block[:-1] + block[-1]))
    atol = 50 * np.finfo(dtype).eps
    assert_allclose(core.predict(stack.layers, flat, rows, 3), signals[-1], rtol=0, atol=atol)

    found = stack.blocks(loss_and_gradient(stack, flat, rows, Y, n_threads=3)[1])
    delta = (signals.pop() - Y) / n_rows
    for block, below, gradient in zip(blocks[::-1], signals[::-1], found[::-1], strict=True):
        assert_allclose(gradient, np.vstack([below.T @ delta, delta.sum(0)]), rtol=0, atol=atol)
        delta = delta @ block[:-1].T * (1 - below**2)


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("shift", [0, 0.3])
def test_repeated_values_as_a_background_change_nothing(unit, shift, rng, isa, monkeypatch):
    X = np.c_[np.eye(30)[rng.integers(0, 30, 5000)] - shift, rng.integers(-1, 2, 5000)]
    X[7] = np.median(X, axis=0)  # an empty row
    Y, stack = (
        rng.standard_normal((5000, 1)),
        Stack([31, 9, 1], ["tanh", "identity"], [unit, "dot"]),
    )
    flat, stored, departures = random_parameters(stack, rng), [], core.departures
    monkeypatch.setattr(core, "departures", lambda *a: stored.append(departures(*a)) or stored[0])
    loss, gradient = loss_and_gradient(stack, flat, training_rows_of(X, 2), Y, n_threads=2)
    assert len(stored[0][0]) == np.count_nonzero(X - np.median(X, axis=0))
    expected = loss_and_gradient(stack, flat, rows_of(X), Y)
    assert loss == pytest.approx(expected[0], rel=1e-13)
    assert_allclose(gradient, expected[1], rtol=0, atol=1e-14)


@pytest.mark.parametrize("g", ["tanh", "logistic"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_activations_are_right_to_the_last_digits(g, dtype, isa):
    sizes = np.r_[0, np.logspace(-30, 30, 601), np.linspace(0, 80, 4001)]
    z = np.r_[sizes, -sizes].astype(dtype)[:, None]
    found = forward(z, [np.ones((1, 1), dtype)], [np.zeros(1, dtype)], [g], ["dot"], 1)
    limits = np.finfo(dtype)
    assert_allclose(found, G[g](z.astype(float)), rtol=4 * limits.eps, atol=4 * limits.tiny)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sign_unit_fires_from_its_threshold_on(dtype, isa):
    z = np.array([[-3e38], [-1e-30], [-0.0], [0], [1e-30], [np.nan]], dtype)
    found = forward(z, [np.ones((1, 1), dtype)], [np.zeros(1, dtype)], ["sign"], ["dot"], 1)
    assert_allclose(found[:, 0], [-1, -1, 1, 1, 1, np.nan], rtol=0)


def test_distances_survive_an_offset_and_a_row_on_the_centre(rng, isa):
    X = (1e4 + rng.standard_normal((20, 250))).astype(np.float32)
    stack = Stack([250, 20], ["identity"], ["distance"])
    flat = stack.pack([X.T], [np.zeros(20)], np.float32)
    found = core.predict(stack.layers, flat, rows_of(X), 1)
    assert_allclose(found, outputs(stack, flat, X.astype(float)), rtol=1e-6)
    assert np.isfinite(loss_and_gradient(stack, flat, rows_of(X), found + 1)[1]).all()


@pytest.mark.parametrize(
    ("columns", "starts"),
    [([0, 3], [0, 2]), ([-1, 0], [0, 2]), ([0, 1], [0, 3]), ([0, 1], [0, 2, 1]), ([], [])],
)
def test_the_core_checks_sparse_structure(columns, starts):
    with pytest.raises(ValueError, match="sparse matrix"):
        core.Rows(np.ones(2), np.array(columns, np.int32), np.array(starts, np.int64), 3)


def test_a_failure_in_one_thread_frees_the_others(rng):
    stack = Stack([50, 200, 3], ["relu", "identity"], ["dot"] * 2)
    X, labels = rng.standard_normal((200, 50)), np.zeros((200, 1))
    labels[-1] = 3
    with pytest.raises(IndexError, match="class"):
        loss_and_gradient(stack, stack.zeros(float), rows_of(X), labels, "softmax", n_threads=3)
