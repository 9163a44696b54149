"""Every kernel path against NumPy's CBLAS, at sizes that fill no register or tile evenly."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from hebbpca import _core
from hebbpca._core import Frame, Precision
from hebbpca._rows import open_rows
from oracles import assert_orthonormal, gaussian

SHAPES = [(1, 1, 1), (5, 47, 2), (13, 48, 3), (25, 67, 5), (397, 131, 4), (211, 1031, 9),
          (50, 300, 26), (801, 273, 75), (3101, 29, 7), (1543, 55, 10)]  # fmt: skip
STORES = {
    "float32": lambda X: X.astype("f4"),
    "float64": lambda X: X,
    "fortran32": lambda X: np.asfortranarray(X, "f4"),
    "fortran64": np.asfortranarray,
    "float16": lambda X: X.astype("f2"),
    "int16": lambda X: X.astype("i2"),
    "uint8": lambda X: (X % 256).astype("u1"),
    "fortran uint8": lambda X: np.asfortranarray(X % 256, "u1"),
    "strided uint8": lambda X: (X % 256).astype("u1").repeat(2, axis=1)[:, ::2],
    "csr": scipy.sparse.csr_array,
}


def assert_close(actual, expected, size, dtype):
    assert_allclose(actual, expected, rtol=0, atol=64 * np.finfo(dtype).eps * size)


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.usefixtures("isa")
def test_products(shape, store):
    n_rows, n, p = shape
    rng = np.random.default_rng(0)
    X = np.round(8 * gaussian(n_rows, n)) * (rng.random((n_rows, n)) < np.linspace(1, 0.1, n))
    stored = STORES[store](X)
    X = X % 256 if stored.dtype == np.uint8 else X
    W, centre, gain = gaussian(n, p, 1), rng.random(n), rng.random(n) + 0.5
    # Threads, weights, and centring in registers or after the product, each both ways
    for n_threads, weights, spread in [(1, None, 0), (3, rng.random(n_rows), 1e9), (3, None, 0)]:
        source = open_rows(stored, weights, n_threads=n_threads)
        w = np.ones(n_rows) if weights is None else weights
        frame, Z = Frame(centre, gain, spread), (X - centre) * gain * np.sqrt(w)[:, None]
        moments, mean = source.moments(), np.average(X, axis=0, weights=w)
        assert_allclose(moments.mean, mean, atol=1e-13)
        assert_allclose(moments.scatter, w @ (X - mean) ** 2, rtol=1e-12, atol=1e-20)
        assert_allclose(moments.magnitude, np.abs(X).max(axis=0), rtol=2**-52)
        operator = source.operator(frame)
        outputs, H, S = (X - centre) * gain @ W, Z.T @ (Z @ W), Z.T @ Z
        assert_close(source.project(frame, W), outputs, np.abs(outputs).max(), source.dtype)
        for precision in Precision:
            assert_close(operator.hebbian(W, precision), H, np.abs(H).max(), precision.name)
            assert_close(operator.scatter(precision), S, S.max(), precision.name)


@pytest.mark.parametrize("n_threads", [1, 4])
def test_the_scatter_of_very_sparse_rows(n_threads):
    X = scipy.sparse.random(3000, 400, 0.01, "lil", random_state=0)
    X[:, 7] = gaussian(3000, 1) + 1e6
    weights, rows = np.linspace(0, 2, 3000), X.toarray()
    centre = rows.mean(axis=0)
    Z = (rows - centre) * np.sqrt(weights)[:, None]
    source = open_rows(X, weights, n_threads=n_threads)
    S = source.operator(Frame(centre, np.ones(400), 0)).scatter(Precision.float64)
    assert_allclose(S, Z.T @ Z, atol=1e-10)


@pytest.mark.parametrize("spread", [0, 1e9], ids=["centred entries", "centred products"])
@pytest.mark.parametrize("n_threads", [2, 16])
def test_sparse_products_where_each_thread_meets_few_columns(n_threads, spread):
    n_rows, n, rng = 20_000, 3000, np.random.default_rng(0)
    columns = (np.arange(n_rows)[:, None] // 8 + rng.integers(100, size=(n_rows, 12))).clip(20)
    columns[:, 0] = n - 1  # a full column
    columns[-2000:, 1:] = rng.integers(n, size=(2000, 11))  # the last threads meet nearly all
    X = scipy.sparse.csr_array((rng.random(columns.size), columns.ravel(), 12 * np.arange(20_001)))
    centre, gain = X.mean(axis=0), rng.random(n) + 0.5
    operator = open_rows(X, n_threads=n_threads).operator(Frame(centre, gain, spread))
    for p in (3, 8, 21):
        W = gaussian(n, p, p)
        outputs = X @ (W * gain[:, None]) - (centre * gain) @ W
        H = (X.T @ outputs - np.outer(centre, outputs.sum(axis=0))) * gain[:, None]
        assert_close(operator.hebbian(W, Precision.float64), H, np.abs(H).max(), "float64")
        assert_close(operator.combine(outputs), H, np.abs(H).max(), "float64")


@pytest.mark.usefixtures("isa")
def test_every_float16_is_read_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    assert_array_equal(open_rows(halves[None], n_threads=1).moments().mean, halves)


@pytest.mark.parametrize("condition", [1, 1e7, 1e15, np.inf])
@pytest.mark.parametrize("shape", [(9, 9), (5000, 7), (300, 40)])
@pytest.mark.usefixtures("isa")
def test_orthonormalizing_keeps_the_span_in_order(shape, condition):
    k = shape[1]
    W = gaussian(*shape) * condition ** -np.linspace(0, 1, k) @ gaussian(k, k, 1)
    Q = _core.orthonormalized(W, 0, 3)
    assert_orthonormal(Q.T, 1e-14)
    assert_allclose(Q @ np.triu(Q.T @ W), W, atol=1e-12 * np.abs(W).max())


@pytest.mark.parametrize("n", [2, 3, 17, 191, 192, 193, 290, 515])
@pytest.mark.parametrize("kind", ["full", "low rank", "diagonal", "graded"])
@pytest.mark.usefixtures("isa")
def test_the_eigensolvers(n, kind):
    rows = {
        "full": gaussian(n, n),
        "low rank": gaussian(5, n),
        "diagonal": np.eye(n) * (np.arange(n) % 7),
        "graded": gaussian(n, n) * np.geomspace(1e-60, 1, n),
    }[kind]
    S = rows.T @ rows / (rows**2).sum()
    request = _core.Request()
    request.count = n
    request.trace = 1e-3  # so that no true value is reported as 0
    report = _core.solve_matrix(S, request, 3)
    values, V = report["values"], report["vectors"]
    assert_allclose(values, np.linalg.eigvalsh(S)[::-1], atol=1e-15)
    assert_allclose(S @ V, V * values, atol=1e-15)
    assert_orthonormal(V.T, 1e-14)
