import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

from hebbpca import HebbianPCA
from hebbpca.rules import Hebb, Oja, Perceptron, Sanger
from oracles import B, assert_matches, decaying, direction, gaussian, reference, step

RULES = {"hebb": Hebb, "oja": Oja, "sanger": Sanger}
X = decaying(40, 7) - decaying(40, 7).mean(axis=0)
W = gaussian(7, 3, 5) / 3


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize(("dtype", "atol"), [("f4", 2e-5), ("f8", 1e-13)])
def test_each_rule_is_its_equation(name, dtype, atol):
    rule = RULES[name](W.astype(dtype))
    assert rule.gradient(X).dtype == dtype
    assert_allclose(rule.forward(X), X @ W, atol=atol)
    assert_allclose(rule.gradient(X), direction(name, X, W), atol=atol)
    assert_allclose(rule.eigenvalues(X), ((X @ W) ** 2).sum(0) / 39 / (W**2).sum(0), atol=atol)
    rule.update(X, 0.1)
    assert_allclose(rule.weights, step(name, "normalized", X, W, 0.1), atol=atol)


def test_the_published_step():
    words = np.random.RandomState(92).randint(0, 2**32, 2 * (18 * 7 + 28 * 18), np.uint32)
    numbers = (words[::2] + 2.0**32 * words[1::2]) / 2.0**64
    rule, rows = Sanger(numbers[:126].reshape(18, 7)), numbers[126:].reshape(28, 18)
    assert_allclose(rule.forward(rows)[0, :3], [4.28974, 6.26659, 5.0434], rtol=3e-6)
    rule.update(rows, 1)
    assert_allclose(rule.weights[:3, 0], [0.487089, 0.0755981, 0.18671], rtol=3e-6)
    assert_allclose(rule.weights[:3, 6], [0.704002, 0.485926, -0.0750626], rtol=3e-6)


def fit_steps(name, kind, start, n_steps, rate):
    options = {"step": kind, "learning_rate": rate, "max_iter": n_steps, "tol": 0}
    return HebbianPCA(start.shape[1], solver=name, init=start.T, **options).fit(X)


def assert_same_lines(components, weights):
    unit = (weights / np.linalg.norm(weights, axis=0)).T
    assert_allclose(components * np.sign((components * unit).sum(1))[:, None], unit, atol=1e-11)


@pytest.mark.parametrize("name", RULES)
def test_the_estimator_and_the_class_take_the_same_steps(name):
    start = W if name == "sanger" else W[:, :1]
    rule, model = RULES[name](start), fit_steps(name, "normalized", start, 25, 0.05)
    history = rule.train(X, 25, 0.05)
    assert model.n_iter_ == 25
    assert_same_lines(model.components_, rule.weights)
    assert_allclose(model.history_.eigenvalues, history.eigenvalues, rtol=1e-11)
    assert_allclose(model.history_.residuals, history.residuals, rtol=1e-6)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("kind", ["adaptive", "normalized", "plain"])
def test_each_step_is_its_equation(name, kind):
    weights = start = W if name == "sanger" else W[:, :1]
    for _ in range(10):
        weights = step(name, kind, X, weights, 0.2)
        if (name, kind) == ("hebb", "adaptive"):  # it has no resting length
            weights /= np.linalg.norm(weights)
    assert_same_lines(fit_steps(name, kind, start, 10, 0.2).components_, weights)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("kind", ["adaptive", "plain"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_default_rates_suit_any_scale(name, kind, unit):
    assert_matches(HebbianPCA(solver=name, step=kind).fit(B * unit), reference(B * unit))


@pytest.mark.parametrize("name", ["hebb", "oja"])
def test_one_neuron_rules_point_to_sanger(name):
    with pytest.raises(ValueError, match="Sanger"):
        HebbianPCA(2, solver=name).fit(B)


def test_the_normalized_step_is_caught_when_it_fails():
    with pytest.warns(ConvergenceWarning, match="Lower learning_rate.*step='adaptive'"):
        model = HebbianPCA(4, solver="sanger", step="normalized").fit(load_iris().data)
    assert not model.converged_


def test_columns_that_end_on_one_component_warn():
    wine = load_wine().data - load_wine().data.mean(axis=0)
    with pytest.warns(ConvergenceWarning, match="Columns 0 and 1.*far from orthogonal"):
        history = Sanger(np.eye(13, 2)).train(wine, 1000)
    assert_allclose(history.eigenvalues[-1], 99202, rtol=0.02)
    Sanger(np.eye(13, 2)).train(wine / wine.std(axis=0), 1000)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("method", ["forward", "gradient", "eigenvalues", "update"])
def test_overflow_in_float32_is_an_error(name, method):
    rule = RULES[name]((W * 1e10).astype("f4"))
    with pytest.raises(OverflowError, match="float64 weights"):
        getattr(rule, method)(X * 1e30)


def test_divergence_names_the_remedy():
    with pytest.raises(ValueError, match=r"diverged.*learning_rate"):
        HebbianPCA(2, solver="sanger", step="plain", learning_rate=10).fit(B)


def test_weights_are_copied_and_pickled():
    start = W.copy()
    rule = Sanger(start)
    rule.update(X, 0.1)
    assert_array_equal(start, W)
    assert_array_equal(pickle.loads(pickle.dumps(rule)).gradient(X), rule.gradient(X))
    rule.weights = W[:, :2]
    assert_array_equal(rule.forward(X), Perceptron(W[:, :2]).forward(X))


def test_a_neuron_with_no_direction_stays():
    rule = Oja(W)
    rule.update(0 * X, 0.1)
    assert_array_equal(rule.weights, W)


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (X[:, :3], ValueError, "3 features, for 7 inputs"),
        (X * np.nan, ValueError, "NaN"),
        (X[:1], ValueError, r"shape \(1, 7\)"),
        (scipy.sparse.csr_array(X), ValueError, "dense"),
        (X * 1e50, ValueError, "overflows float32"),
        (X * 1e-25, ValueError, "underflow float32"),
        (X * 1e30, OverflowError, "overflow"),
    ],
)
def test_bad_rows_leave_the_weights(rows, error, message):
    rule = Sanger(W.astype("f4"))
    with pytest.raises(error, match=message):
        rule.train(rows, 5, 0.1)
    assert_array_equal(rule.weights, W.astype("f4"))
