from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hebbpca.linear import collapse
from hebbpca.network import MLPRegressor


def test_a_stack_is_one_affine_map_of_the_narrowest_rank(rng):
    layers = [
        (rng.standard_normal(shape), rng.standard_normal(shape[1]))
        for shape in pairwise([5, 7, 2, 6, 4])
    ]
    outputs = X = rng.standard_normal((9, 5))
    for W, b in layers:
        outputs = outputs @ W + b
    A, b = collapse(layers)
    assert_allclose(X @ A + b, outputs, atol=1e-12)
    assert np.linalg.matrix_rank(A) == 2


def test_a_trained_linear_network_collapses_to_least_squares(rng):
    X, Y = (data - data.mean(0) for data in rng.standard_normal((2, 80, 4)))
    options = {"solver": "sgd", "learning_rate_init": 0.01, "alpha": 0, "tol": 1e-14}
    model = MLPRegressor((8, 6), activation="identity", max_iter=5000, **options).fit(X, Y + 1)
    A, b = collapse(zip(model.coefs_, model.intercepts_, strict=True))
    assert_allclose(A, np.linalg.lstsq(X, Y, rcond=None)[0], atol=1e-5)
    assert_allclose(b, 1, atol=1e-5)


def test_one_layer_comes_back_as_a_copy():
    W, b = np.ones((2, 3)), np.ones(3)
    assert not any(map(np.shares_memory, collapse([(W, b)]), (W, b)))


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "empty"),
        ([np.eye(2)], "Layer 0 must be a pair"),
        ([(np.eye(2), None), (np.eye(3), None)], r"Layer 1's W must have shape \(2, 3\)"),
        ([(np.eye(2), [1])], r"Layer 0's b must have shape \(2,\); got \(1,\)"),
        ([(np.eye(2), [1, np.nan])], "Layer 0's b contains NaN"),
        ([([1, 2], None)], "must be a matrix"),
    ],
)
def test_bad_layers_are_named(layers, message):
    with pytest.raises(ValueError, match=message):
        collapse(layers)
