import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.exceptions import ConvergenceWarning

from hebbpca import Weighted
from hebbpca.decomposition import TruncatedSVD
from hebbpca.linalg import svd
from oracles import assert_orthonormal, decaying, gaussian, random_sparse, with_singular_values
from routes import CONTAINERS


def by_vectors(A):
    """An operator with no more than SciPy requires."""
    return LinearOperator(A.shape, lambda x: A @ x, lambda y: A.T @ y, dtype=A.dtype)


HOLDERS = CONTAINERS | {"operator": aslinearoperator, "matvec": by_vectors}


def assert_is_svd(A, result, tol):
    U, S, Vh = (np.asarray(factor, float) for factor in result)
    truth = np.linalg.svd(A.astype(float), compute_uv=False)[: len(S)]
    rounding = 20 * np.finfo(result.U.dtype).eps
    assert_allclose(S, truth, rtol=tol, atol=1e-15 * truth[0])
    assert_orthonormal(U.T, rounding)
    assert_orthonormal(Vh, rounding)
    assert result.residuals.max() <= tol
    for errors in (A.T @ U - Vh.T * S, A @ Vh.T - U * S):
        assert (np.linalg.norm(errors, axis=0) <= 2 * tol * S + rounding * S[0]).all()
    assert (Vh[np.arange(len(S)), np.abs(Vh).argmax(axis=1)] > 0).all()


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("shape", [(300, 70), (70, 300)])
@pytest.mark.parametrize(("dtype", "tol"), [("f4", 1e-4), ("f8", 1e-8)])
def test_against_lapack(holder, shape, dtype, tol):
    A = decaying(*shape, 0.9).astype(dtype)
    result = svd(HOLDERS[holder](A), 6)
    assert result.U.dtype == result.S.dtype == result.Vh.dtype == dtype
    assert_is_svd(A, result, tol)


@pytest.mark.parametrize("holder", ["dense", "csr", "batches", "operator"])
@pytest.mark.parametrize("shape", [(500, 200), (200, 500)])
def test_values_are_right_down_to_rounding(holder, shape):
    values = 10.0 ** -np.arange(15)
    A = with_singular_values(*shape, values)
    result = svd(HOLDERS[holder](A), 15)
    assert_allclose(result.S, values, rtol=1e-8, atol=2e-16)
    assert_is_svd(A, result, 1e-8)


def test_so_are_those_of_truncated_svd():
    values = 10.0 ** -np.arange(15)
    model = TruncatedSVD(15).fit(with_singular_values(500, 200, values))
    assert_allclose(model.singular_values_, values, rtol=1e-8, atol=2e-16)


@pytest.mark.parametrize("holder", ["dense", "csr", "operator"])
@pytest.mark.parametrize(
    "A",
    [
        np.zeros((9, 5)),
        np.eye(300),
        gaussian(1, 7),
        gaussian(7, 1),
        gaussian(400, 3) @ gaussian(3, 300),
        gaussian(40, 30) * 1e100,
        gaussian(40, 30) * 1e-100,
        gaussian(40, 30) * np.logspace(0, 12, 30),
        gaussian(40, 30) + 1e9,
    ],
    ids=lambda A: f"{A.shape} {A.max():.0e}",
)
def test_hard_matrices(holder, A):
    assert_is_svd(A, svd(HOLDERS[holder](A), min(5, *A.shape)), 1e-8)


@pytest.mark.parametrize("holder", ["dense", "csr", "operator"])
def test_vectors_past_the_rank_are_orthonormal(holder):
    U, S, Vh = svd(HOLDERS[holder](np.ones((400, 100))), 5)
    assert_allclose(S, [200, 0, 0, 0, 0], atol=1e-13)
    assert_orthonormal(U.T, 1e-14)
    assert_orthonormal(Vh, 1e-14)


def test_a_product_of_operators_gives_the_svd_of_a_cross_covariance():
    X, Y = decaying(80, 900, 0.7), decaying(80, 700, 0.7, seed=5)
    assert_is_svd(X.T @ Y, svd(aslinearoperator(X.T) @ aslinearoperator(Y), 4), 1e-8)


def test_weights_scale_the_rows_by_their_roots():
    A, weights = decaying(50, 8), np.arange(50) % 3
    assert_is_svd(A * np.sqrt(weights)[:, None], svd(Weighted(A, weights), 3), 1e-8)


def test_the_result_unpacks_repeats_and_pickles():
    A = scipy.sparse.random(900, 700, 0.02, random_state=0)
    result = svd(A, 3)
    U, S, Vh = again = pickle.loads(pickle.dumps(svd(A, 3)))
    for first, second in [(result.U, U), (result.S, S), (result.Vh, Vh)]:
        assert_array_equal(first, second)
    assert_array_equal(again.residuals, result.residuals)


@pytest.mark.parametrize("holder", ["csr", "operator"])
def test_running_out_of_iterations_warns(holder):
    A = random_sparse(9000, 7000, 0.001)
    with pytest.warns(ConvergenceWarning, match="did not reach tol=1e-08.*Raise max_iter"):
        assert svd(HOLDERS[holder](A), 3, max_iter=2).residuals.max() > 1e-8


def test_an_operator_with_noisy_products_warns():
    A, rng = decaying(300, 200, 0.9), np.random.default_rng(0)

    def noisy(matrix):
        return lambda x: (y := matrix @ x) * (1 + 3e-9 * rng.standard_normal(y.shape))

    with pytest.warns(ConvergenceWarning, match="no more accurate"):
        svd(LinearOperator(A.shape, noisy(A), noisy(A.T), dtype=float), 3, tol=1e-12)


@pytest.mark.parametrize("error", [ValueError("mine"), TypeError("mine"), KeyboardInterrupt()])
@pytest.mark.parametrize("fails_at", [1, 30])
def test_an_error_in_the_operator_reaches_the_caller(error, fails_at):
    A, calls = gaussian(300, 200), []

    def matvec(x):
        calls.append(1)
        if len(calls) == fails_at:
            raise error
        return A @ x

    with pytest.raises(type(error)) as caught:
        svd(LinearOperator(A.shape, matvec, lambda y: A.T @ y, dtype=float), 2)
    assert caught.value is error


M = gaussian(30, 20)
WITH_NAN = np.where(np.arange(600).reshape(20, 30) == 67, np.nan, 1)


@pytest.mark.parametrize(
    ("A", "k", "message"),
    [
        (M, 21, r"k=21 is more than .* \(30, 20\)"),
        (M.T, 21, r"k=21 is more than .* \(20, 30\)"),
        (M, 0, "k must be"),
        (M, 0.5, "k must be"),
        (M[0], 1, "2"),
        (WITH_NAN, 1, "NaN, first at row 2, column 7"),
        (aslinearoperator(WITH_NAN), 1, "gave NaN"),
        (aslinearoperator(M * 1j), 1, "must be real"),
        (LinearOperator(M.shape, lambda x: M @ x), 1, "must have a rmatvec that returns 20"),
        (LinearOperator(M.shape, lambda x: x, dtype=float), 1, "matvec that returns 30"),
        (LinearOperator(M.shape, None, matmat=lambda X: X, dtype=float), 1, r"shape \(20, 4\)"),
        (LinearOperator(M.shape, lambda x: M @ x, lambda y: 2 * M.T @ y), 1, "not the transpose"),
    ],
)
def test_refusals(A, k, message):
    with pytest.raises(ValueError, match=message):
        svd(A, k)
