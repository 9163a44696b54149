import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from scipy.sparse.linalg import aslinearoperator

from hebbpca.linalg import eigh
from oracles import assert_orthonormal, gaussian
from routes import CONTAINERS

HOLDERS = CONTAINERS | {"operator": aslinearoperator}


def with_eigenvalues(values):
    V = np.linalg.qr(gaussian(len(values), len(values)))[0]
    A = V * values @ V.T
    return (A + A.T) / 2


def assert_is_leading(A, result, truth, tol):
    values, V = (np.asarray(part, float) for part in result)
    rounding = 40 * np.finfo(result.eigenvalues.dtype).eps * np.linalg.norm(truth)
    assert_allclose(values, np.sort(truth)[::-1][: len(values)], rtol=tol, atol=rounding)
    assert_orthonormal(V.T, 20 * np.finfo(result.eigenvalues.dtype).eps)
    assert result.residuals.max() <= tol
    errors = np.linalg.norm(A @ V - V * values, axis=0)
    assert (errors <= 1.01 * result.residuals * np.abs(values) + rounding).all()


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(("dtype", "tol"), [("f4", 1e-4), ("f8", 1e-8)])
def test_an_indefinite_matrix_in_any_container(holder, dtype, tol):
    truth = np.r_[5, 3, 2, np.linspace(1, -9, 57)]
    A = with_eigenvalues(truth).astype(dtype)
    result = eigh(HOLDERS[holder](A), 4)
    assert result.eigenvalues.dtype == result.eigenvectors.dtype == dtype
    assert_is_leading(A, result, truth, tol)


N = 3000  # too large for the exact solver to be cheaper
TAIL = -2 - np.arange(N - 12) / 100
SPECTRA = {
    "negative": -(np.arange(1.0, N + 1) ** 0.5),
    "through 0": np.r_[2, 1, 0, 0, -1e-3, -np.ones(7), TAIL],
    "larger below": np.r_[np.arange(12.0), 50 * TAIL],
    "negative copies": np.r_[-np.ones(7), -1.5 - np.arange(5) / 10, TAIL],
    "low rank": np.r_[3, 2, 1, np.zeros(N - 3)],
    "a spike in a flat spectrum": np.r_[-0.999, -np.ones(N - 1)],
    "zero": np.zeros(N),
    "huge": 1e100 / np.arange(1, N + 1),
    "tiny": -1e-100 * np.arange(1.0, N + 1) ** 0.5,
}


@pytest.mark.parametrize("holder", ["csr", "operator"])
@pytest.mark.parametrize("name", SPECTRA)
def test_hard_spectra(holder, name):
    A = scipy.sparse.diags_array(SPECTRA[name]).tocsr()
    assert_is_leading(A, eigh(HOLDERS[holder](A), 8), SPECTRA[name], 1e-8)


def test_the_null_space_of_a_graphs_laplacian():
    cliques = scipy.sparse.block_diag([np.ones((size, size)) for size in range(40, 46)] * 2)
    L = scipy.sparse.csgraph.laplacian(cliques).tocsr()
    assert_is_leading(-L, eigh(-L, 14), np.linalg.eigvalsh(-L.toarray()), 1e-8)


def test_all_the_eigenvalues():
    truth = np.linspace(4, -3, 250)
    A = with_eigenvalues(truth)
    assert_is_leading(A, eigh(A, 250), truth, 1e-8)


S = with_eigenvalues(np.arange(50.0))
ONE_ENTRY_OFF = S + 1e-3 * np.eye(50, k=49)


@pytest.mark.parametrize("holder", ["dense", "csr", "operator"])
@pytest.mark.parametrize(
    ("A", "k", "message"),
    [
        (np.tril(S), 2, "not symmetric"),
        (ONE_ENTRY_OFF, 2, "not symmetric"),
        (S[:40], 2, r"square; got the shape \(40, 50\)"),
        (S, 51, "k=51 is more"),
        (S * np.nan, 2, "NaN"),
    ],
)
def test_refusals(holder, A, k, message):
    with pytest.raises(ValueError, match=message):
        eigh(HOLDERS[holder](A), k)
