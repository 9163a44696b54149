"""Plain steps, training on batches, and the history of the weights."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from hebbpca.rules import Hebb, Oja, Sanger
from oracles import decaying, direction, gaussian

RULES = {"hebb": Hebb, "oja": Oja, "sanger": Sanger}
X = decaying(40, 7) - decaying(40, 7).mean(axis=0)
W = np.linalg.qr(gaussian(7, 3, 5))[0]


def test_a_plain_step_on_one_row_is_the_textbooks():
    x, w = X[0], W[:, 0]
    rule, y = Oja(W[:, :1]), x @ w
    rule.update(X[:1], 0.1, step="plain")
    assert_allclose(rule.weights[:, 0], w + 0.1 * y * (x - y * w))


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("batch_size", [None, 1, 7, 40, 1000])
@pytest.mark.parametrize(("dtype", "atol"), [("f4", 2e-5), ("f8", 1e-12)])
def test_training_takes_the_batches_in_order_round_and_round(name, batch_size, dtype, atol):
    size = batch_size or len(X)
    batches, path = [X[first : first + size] for first in range(0, len(X), size)], [W]
    for step in range(50):
        batch = batches[step % len(batches)]
        path.append(path[-1] + 0.002 * direction(name, batch, path[-1]) / len(batch))

    rule = RULES[name](W.astype(dtype))
    history = rule.train(X, 50, 0.002, step="plain", batch_size=batch_size)
    assert_array_equal(history.weight_iterations, np.arange(51))
    assert_allclose(history.weights, path, atol=atol)
    assert_array_equal(history.weights[-1], rule.weights)
    assert_allclose(history.eigenvalues[-1], rule.eigenvalues(X), atol=atol)


@pytest.mark.parametrize("rows", [X, X[:5]], ids=["tall", "wide"])
def test_normalized_steps_on_batches_are_those_of_update(rows):
    trained, updated = Oja(W), Oja(W)
    history = trained.train(rows, 3, batch_size=2)
    for first in (0, 2, 4):
        updated.update(rows[first : first + 2])
    assert_array_equal(trained.weights, updated.weights)
    assert_allclose(history.eigenvalues[-1], updated.eigenvalues(rows))
    assert_allclose(history.passes * len(rows), [2, 4, min(6, len(rows))])


def test_online_rules_find_the_components_of_heavy_tailed_rows():
    rows = np.random.default_rng(0).laplace(size=(5000, 4)) * [1, 0.6, 0.3, 0.2]
    rule = Sanger(gaussian(4, 2, 1) / 4)
    history = rule.train(rows, 20_000, 0.001, step="plain", batch_size=1)
    assert_allclose(np.abs(rule.weights), np.eye(4, 2), atol=0.08)
    assert 200 <= len(history.weights) < 400
    assert_array_equal(history.iterations, history.weight_iterations[1:])
    assert list(history.weight_iterations[[0, 1, 2, -1]]) == [0, 1, 2, 20_000]


def test_a_history_still_has_four_parts_and_pickles_with_its_weights():
    history = Oja(W).train(X, 1000)
    iterations, _, eigenvalues, _ = history
    assert len(iterations) == len(eigenvalues) == 1000 > len(history.weights)
    assert_array_equal(pickle.loads(pickle.dumps(history)).weights, history.weights)
    assert_array_equal(Oja(W).train(X, 0, batch_size=1).weights, [W])


def test_fewer_weights_are_kept_of_a_large_layer(monkeypatch):
    monkeypatch.setattr("hebbpca.rules._MOST_RECORDED_WEIGHTS", 5 * W.size)
    history = Oja(W).train(X, 99)
    assert list(history.weight_iterations) == [0, 19, 39, 59, 79, 99]


def test_hebbs_estimates_stay_right_while_its_weights_are_huge():
    history = Hebb(W[:, :1]).train(X / X.std(), 300, 1, step="plain")
    assert np.abs(history.weights[-1]).max() > 1e160
    assert_allclose(history.eigenvalues[-1], np.linalg.eigvalsh(np.cov(X.T / X.std()))[-1])


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("batch_size", [None, 1])
def test_divergence_names_the_rate_and_leaves_the_weights(name, batch_size):
    rule = RULES[name](W)
    with pytest.raises(OverflowError, match="learning_rate=50"):
        rule.train(X, 1000, 50, step="plain", batch_size=batch_size)
    assert_array_equal(rule.weights, W)


def test_a_step_that_overflows_leaves_the_weights():
    rule = Hebb(W.astype("f4"))
    with pytest.raises(OverflowError, match="learning_rate"):
        rule.update(1e14 * X, 1e14, step="plain")
    assert_array_equal(rule.weights, W.astype("f4"))


def test_too_few_plain_steps_to_part_the_columns_warn():
    with pytest.warns(ConvergenceWarning, match="take more steps") as caught:
        Sanger(W[:, [0, 0]]).train(X, 2, step="plain")
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": "adaptive"}, "step must be one of 'normalized', 'plain'"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"batch_size": 1.5}, "batch_size must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        Oja(W).train(X, 5, **options)
