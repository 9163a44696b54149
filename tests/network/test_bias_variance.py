import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from hebbpca.network import MLPRegressor, bias_variance


def test_least_squares_has_variance_noise_times_p_over_n(rng):
    X = rng.standard_normal((40, 7))
    missed = X[:, 0] ** 2
    truth = X.sum(axis=1) + missed
    parts = bias_variance(
        LinearRegression(),
        lambda g: (X, truth + 2 * g.standard_normal(40)),
        (X, truth),
        n_rounds=300,
    )
    standard_error = np.sqrt(2 / (8 * 300))
    assert parts.variance == pytest.approx(4 * 8 / 40, rel=3 * standard_error)
    unreachable = np.mean((missed - LinearRegression().fit(X, missed).predict(X)) ** 2)
    assert parts.bias_squared == pytest.approx(unreachable, abs=0.01)
    assert parts.error == pytest.approx(parts.bias_squared + parts.variance, rel=1e-12)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.coo_matrix])
def test_a_bootstrapped_mean_varies_by_the_variance_over_n(container, rng):
    X, Y = container(np.ones((50, 2))), 1e6 + rng.standard_normal((50, 3))
    parts = bias_variance(DummyRegressor(), (X, Y), (X, Y), n_rounds=100)
    assert parts.variance == pytest.approx(Y.var(axis=0).mean() / 50, rel=3 * np.sqrt(2 / 300))
    assert parts.bias_squared == pytest.approx(Y.var(axis=0).mean(), abs=0.002)


def test_the_luck_of_the_start_is_variance_and_repeats(Xy):
    model = make_pipeline(MLPRegressor(max_iter=0))
    parts = bias_variance(model, lambda _: Xy, Xy, n_rounds=3)
    assert parts.variance > 0.01
    assert parts == bias_variance(model, lambda _: Xy, Xy, n_rounds=3)


def test_misuse_is_named(Xy):
    X, y = Xy
    with pytest.raises(ValueError, match="regressor"):
        bias_variance(DummyClassifier(), Xy, Xy)
    with pytest.raises(ValueError, match="train must be a pair"):
        bias_variance(DummyRegressor(), X, Xy)
    with pytest.raises(ValueError, match="predictions have shape"):
        bias_variance(DummyRegressor(), Xy, (X, np.c_[y, y]))
