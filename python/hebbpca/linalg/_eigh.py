"""The largest eigenvalues of a symmetric matrix."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from scipy.sparse.linalg import LinearOperator

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.threads import thread_count
from hebbpca._core import Cost, orthonormalized
from hebbpca._pca.attributes import rounded
from hebbpca._pca.solving import Known, solve
from hebbpca._rows import open_rows
from hebbpca._rows.base import identity_frame
from hebbpca.linalg._products import dtype_of_operator, operator_cost, times_operator, times_rows
from hebbpca.linalg._request import checked_options, for_shape, warn_unless_converged
from hebbpca.linalg._results import EighResult
from hebbpca.linalg._symmetric import Symmetric, relative_residuals


def eigh(
    A: Any,
    k: int,
    *,
    tol: float | None = None,
    max_iter: int | None = None,
    random_state: Any = 0,
    n_threads: int | None = None,
) -> EighResult:
    """The k algebraically largest eigenvalues of a real symmetric matrix, and their vectors.

    Parameters
    ----------
    A : a square matrix of any kind that `HebbianPCA.fit` takes, or a SciPy `LinearOperator`
        It may be indefinite. For its smallest eigenvalues, pass −A.
    k : int
    tol, max_iter, random_state, n_threads
        As in `svd`.

    Returns
    -------
    eigenvalues : ndarray of shape (k,), largest first
    eigenvectors : ndarray of shape (n, k), each with its largest entry positive

    The result also has `residuals`, ‖Av − λv‖ / |λ|. Near 0, where rounding forbids such accuracy,
    |λ| is replaced by f / tol. For float64 products f is 7e-15 of the Frobenius norm of A.

    Examples
    --------
    >>> eigh([[2, 1], [1, -2]], 2).eigenvalues.round(3)
    array([ 2.236, -2.236])
    """
    options, n_threads = checked_options(k, tol, max_iter, random_state), thread_count(n_threads)
    if isinstance(A, LinearOperator):
        shape, dtype = A.shape, dtype_of_operator(A)
        times, cost = partial(times_operator, A), operator_cost(A)
    else:
        rows = open_rows(A, n_threads=n_threads, weighted=False)
        shape, dtype = (rows.moments().rows, rows.n_features), rows.dtype
        as_stored = identity_frame(shape[1])
        times = partial(times_rows, rows, as_stored, FLOAT64)
        both_ways = rows.operator(as_stored).capabilities().cost
        cost = Cost(both_ways.latency, both_ways.read, both_ways.column / 2, 0)
    if shape[0] != shape[1]:
        raise ValueError(f"A must be square; got the shape {shape}. For any shape, use svd.")
    options = for_shape(options, shape, dtype)

    S = Symmetric.of(times, shape[0], cost, options.seed, is_factored=False)
    if S.asymmetry > max(options.tol, math.sqrt(S.roundoff)):
        raise ValueError(
            f"A is not symmetric: A − Aᵀ is about {S.asymmetry:.1g} of its size. Pass "
            "(A + A.T) / 2, or use svd."
        )
    # Half of the tolerance is left for the rounding of the product that measures the result.
    known = Known(S.size, is_trace_known=False, is_definite=False, roundoff=S.roundoff)
    report = solve(S, replace(options, tol=options.tol / 2), known, n_threads)

    values, V = report.values, orthonormalized(report.vectors, options.seed, n_threads)
    rounding = 32 * S.roundoff * S.size
    residuals = relative_residuals(S.hebbian(V) - V * values, values, rounding, options.tol)
    warn_unless_converged(residuals, options.tol, are_leading=report.converged)
    return EighResult(rounded(values * S.unit, dtype), V.astype(dtype))._with_residuals(residuals)
