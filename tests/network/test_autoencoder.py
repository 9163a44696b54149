"""Bourlard and Kamp's results on nonlinear autoencoders, and where they stop holding."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse

from hebbpca.network import Autoencoder

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def X(rng):
    return rng.standard_normal((200, 5)) * [3, 2, 1, 0.5, 0.2] + 1


def excess_over_pca(model, X, k=2):
    least = np.sum(np.linalg.svd(X - X.mean(0), compute_uv=False)[k:] ** 2)
    return model.reconstruction_error(X).sum() / least - 1


@pytest.mark.parametrize("g", ["tanh", "logistic"])
@pytest.mark.parametrize("hidden", [2, (6, 2, 4)])
def test_the_small_signal_excess_falls_as_the_fourth_power(g, hidden, X):
    coarse, fine = (
        excess_over_pca(
            Autoencoder(hidden, activation=g, init="pca", init_scale=s, max_iter=0).fit(X), X
        )
        for s in (0.1, 0.01)
    )
    assert 0 < fine < 1e-7
    assert coarse / fine == pytest.approx(1e4, rel=0.05)


@pytest.mark.parametrize("g", ["identity", "relu"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_piecewise_linear_units_start_exactly_at_pca(g, container, X):
    with sklearn.config_context(transform_output="pandas"):
        model = Autoencoder((6, 2, 4), activation=g, init="pca", max_iter=0).fit(container(X))
    assert excess_over_pca(model, X) == pytest.approx(0, abs=1e-12)
    assert_allclose(model.reconstruction_error(container(X)), model.reconstruction_error(X))


@pytest.mark.parametrize("g", ["identity", "tanh", "logistic", "relu"])
def test_one_hidden_layer_never_beats_pca_and_its_bias_is_the_mean_residual(g, X):
    options = {"alpha": 0, "n_iter_no_change": np.inf, "max_iter": 1000}
    model = Autoencoder(2, activation=g, init="pca", **options).fit(X)
    assert -1e-12 < excess_over_pca(model, X) < 0.05
    best_bias = np.mean(X - model.transform(X) @ model.coefs_[1], axis=0)
    assert_allclose(model.intercepts_[1], best_bias, atol=0.02)


def test_gradient_descent_from_random_weights_reaches_the_closed_form(X):
    options = {"solver": "sgd", "learning_rate_init": 0.01, "alpha": 0, "tol": 1e-14}
    model = Autoencoder(2, activation="identity", max_iter=5000, **options).fit(X)
    assert excess_over_pca(model, X) == pytest.approx(0, abs=1e-10)


def test_a_nonlinear_decoder_beats_pca():
    t = np.linspace(-1, 1, 101)
    X = np.c_[t, np.abs(t)]
    model = Autoencoder((1, 2), activation=["identity", "relu"], max_iter=0).fit(X)
    model.coefs_ = [np.array(W, float) for W in ([[1], [0]], [[1, -1]], [[1, 1], [-1, 1]])]
    model.intercepts_ = [np.zeros(1), np.zeros(2), np.zeros(2)]
    assert excess_over_pca(model, X, k=1) == -1
    options = {"learning_rate_init": 0.02, "batch_size": 10, "n_iter_no_change": np.inf}
    trained = Autoencoder((1, 16), init="pca", **options).fit(X)
    assert excess_over_pca(trained, X, k=1) < -0.9


def test_constant_data_is_not_divergence():
    X = np.ones((20, 3))
    assert Autoencoder(init="pca").fit(X).score(X) == pytest.approx(0, abs=1e-3)


def test_the_code_is_the_narrowest_layer(X):
    model = Autoencoder((4, 2, 3, 2), max_iter=2).fit(X)
    (W1, W2, *_), (b1, b2, *_) = model.coefs_, model.intercepts_
    assert_allclose(model.transform(X), np.tanh(np.tanh(X @ W1 + b1) @ W2 + b2))
    errors = np.sum((X - model.inverse_transform(model.transform(X))) ** 2, axis=1)
    assert model.score(X) == pytest.approx(-errors.mean())
    assert model.get_feature_names_out().tolist() == ["autoencoder0", "autoencoder1"]
    with pytest.raises(ValueError, match="2 columns; got 5"):
        model.inverse_transform(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden_layer_sizes": ()}, "hidden layer"),
        ({"init": "pca", "units": "distance"}, "dot units"),
    ],
)
def test_impossible_layers_are_named(options, message, X):
    with pytest.raises(ValueError, match=message):
        Autoencoder(**options).fit(X)
