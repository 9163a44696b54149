import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def XY(rng):
    """Correlated inputs and noisy targets, both away from the origin."""
    X = rng.standard_normal((80, 6)) @ (np.eye(6) + rng.standard_normal((6, 6)) / 4)
    return X + 3, X @ rng.standard_normal((6, 5)) + rng.standard_normal((80, 5)) - 2
