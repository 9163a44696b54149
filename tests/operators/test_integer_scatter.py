"""The scatter in 16-bit integers: rounded at random for any rows, and exact for bytes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import HebbianPCA, _core
from hebbpca._rows import open_rows


@pytest.fixture(autouse=True, params=[_core.Isa.avx2, _core.Isa.avx512], ids=str)
def instruction_set(request):
    _core.limit_isa(request.param)
    if _core.active_isa_multiplies_pairs():
        yield
    else:
        _core.limit_isa(_core.best_isa())
        pytest.skip("the processor lacks these instructions")
    _core.limit_isa(_core.best_isa())


def rotated(decay, n_rows=20_011, n=267):
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.standard_normal((n, n)))[0]
    return rng.standard_normal((n_rows, n)) * np.arange(1, n + 1) ** (-decay / 2) @ basis


def with_outliers():
    X = rotated(0.4)
    X[::5000] *= 100
    return X


ROWS = {
    "flat": lambda: rotated(0),
    "steep": lambda: rotated(2.5),
    "far from 0": lambda: rotated(0.5) + 1e3,
    "two values": lambda: (rotated(1) > 0.1) / 3,
    "repeated rows": lambda: np.tile(rotated(1, 128), (160, 1)),
    "outliers": with_outliers,
    "mixed units": lambda: rotated(0.5) * np.logspace(-6, 0, 267),
    "low rank": lambda: rotated(0, n=7) @ rotated(0, 7),
}


@pytest.mark.parametrize("kind", ROWS)
def test_residuals_are_no_smaller_than_the_true_ones(kind):
    X = ROWS[kind]()
    model = HebbianPCA(12, solver="exact", tol=1e-4).fit(X)
    C, V, values = np.cov(X.T), model.components_.T, model.explained_variance_
    kept = values > 0
    true = np.linalg.norm(C @ V - V * values, axis=0)[kept] / values[kept]
    assert model.converged_
    assert np.all(true <= model.residuals_[kept] + 1e-12)
    assert_allclose(values, np.linalg.eigvalsh(C)[::-1][:12], rtol=1e-4, atol=1e-14 * values[0])


@pytest.mark.parametrize(("decay", "passes"), [(0.4, 2), (2.5, 3)])
def test_rounding_serves_with_one_product_at_most(decay, passes):
    model = HebbianPCA(12, solver="exact", tol=1e-4).fit(rotated(decay))
    assert model.n_passes_ == passes
    assert model.residuals_.max() > 1e-7  # so it was not float64


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, bool])
@pytest.mark.parametrize("shape", [(256, 1), (300, 15), (2_500, 16), (13_000, 37)])
def test_bytes_are_multiplied_exactly(dtype, shape):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 256, shape).astype(dtype)
    X[:, 0] = np.array(128 if dtype == np.int8 else 255).astype(dtype)
    centre, gain = rng.integers(-1200, 1200, shape[1]) / 4, 2.0 ** rng.integers(-3, 3, shape[1])
    centre[0] = 255 if dtype == np.int8 else -128  # the largest products that can arise
    Z = (X - centre) * gain
    for n_threads in (1, 3, 100):
        operator = open_rows(X, n_threads=n_threads).operator(_core.Frame(centre, gain))
        assert_array_equal(operator.scatter(_core.Precision.float32), Z.T @ Z)
