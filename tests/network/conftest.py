import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def Xy(rng):
    X = rng.standard_normal((300, 5))
    return X, np.abs(X[:, 0]) + X[:, 1] + 0.1 * rng.standard_normal(300)
