"""An operator less a low-rank term, against the matrix that NumPy forms."""

import gc

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from hebbpca import _core
from hebbpca._core import Frame, Precision, Solver
from hebbpca._pca import solving
from hebbpca._pca.options import Options
from hebbpca._rows import open_rows
from oracles import gaussian
from routes import PLANS, in_batches

N, n = 600, 70
CONTAINERS = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "csr": scipy.sparse.csr_array,
    "batches": lambda X: in_batches(X, 250),  # whose operator is written in Python
}


def regressed(container, effect, n_threads=1):
    """The scatter of rows less their fit on three covariates, as an operator and as a matrix."""
    C = gaussian(N, 3, 1) @ [[1, 1, 0], [0, 1, 2], [0, 0, 1]]
    X = gaussian(N, n) * 0.9 ** np.arange(n) + effect * C @ gaussian(3, n, 2)
    X = X.astype(np.float32).astype(np.float64)
    residuals = X - C @ np.linalg.lstsq(C, X, rcond=None)[0]
    gain = 1 / np.linalg.norm(residuals)
    rows = open_rows(CONTAINERS[container](X), n_threads=n_threads)
    rows.moments()
    whole = rows.operator(Frame(np.zeros(n), np.full(n, gain)))
    operator = _core.LessLowRank(whole, gain * X.T @ C, np.linalg.inv(C.T @ C), n_threads)
    return operator, gain**2 * residuals.T @ residuals


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_product_outlives_its_parts(container, n_threads):
    operator, S = regressed(container, 0.1, n_threads)
    gc.collect()
    W = gaussian(n, 5, 3)
    assert operator.n_features == n
    assert_allclose(operator.hebbian(W, Precision.float64), S @ W, rtol=0, atol=1e-13)
    assert_allclose(operator.hebbian(W, Precision.float32), S @ W, rtol=0, atol=1e-5)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    ("solver", "plan"),
    [
        ("exact", ""),
        ("exact", "float32"),
        ("exact", "int16"),
        ("lanczos", ""),
        ("lanczos", "float32"),
    ],
)
@pytest.mark.parametrize("effect", [0.1, 100])
def test_residuals_count_the_rounding_of_what_was_subtracted(container, solver, plan, effect):
    operator, S = regressed(container, effect)
    solving.forced_plan = PLANS[plan]
    options = Options(count=4, solver=Solver[solver], tol=1e-5)
    report = solving.solve(operator, options, solving.Known(), 1)
    V, values = report.vectors, report.values
    assert report.converged
    assert_allclose(values, np.linalg.eigvalsh(S)[:-5:-1], rtol=1e-5)
    assert (np.linalg.norm(S @ V - V * values, axis=0) <= 1e-5 * values).all()


@pytest.mark.parametrize(("L", "M"), [((n + 1, 2), (2, 2)), ((n, 2), (3, 3)), ((n, 2), (2, 1))])
def test_factors_of_the_wrong_shape_are_refused(L, M):
    with pytest.raises(ValueError, match="shape"):
        _core.LessLowRank(regressed("float64", 1)[0], np.ones(L), np.ones(M), 1)
