"""The largest singular values, from the eigenpairs of AᵀA or AAᵀ, whichever is smaller."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator

from hebbpca._common.threads import thread_count
from hebbpca._common.types import Array
from hebbpca._core import orthonormalized
from hebbpca._pca.attributes import rounded, usual_signs
from hebbpca._pca.fitting import fit
from hebbpca._pca.framing import Framing
from hebbpca._pca.options import Options
from hebbpca._pca.probes import frobenius_norm, probes, unit_for
from hebbpca._pca.solving import Known, solve
from hebbpca._rows import open_rows
from hebbpca.linalg._products import dtype_of_operator, operator_cost, times_operator, times_rows
from hebbpca.linalg._request import checked_options, for_shape, warn_unless_converged
from hebbpca.linalg._results import SVDResult
from hebbpca.linalg._symmetric import Symmetric, relative_residuals


class _Triplets(NamedTuple):
    """Of A or of Aᵀ, in float64."""

    U: Array
    S: Array
    V: Array
    residuals: Array
    converged: bool
    tol: float
    dtype: np.dtype[Any]  # for the result


def svd(
    A: Any,
    k: int,
    *,
    tol: float | None = None,
    max_iter: int | None = None,
    random_state: Any = 0,
    n_threads: int | None = None,
) -> SVDResult:
    """The k largest singular values of a real matrix, and their vectors: A ≈ U diag(S) Vh.

    Parameters
    ----------
    A : anything that `HebbianPCA.fit` takes, or a SciPy `LinearOperator` with an `rmatvec`
        It is not centred.
    k : int
    tol : float, optional
        The residual to reach: 1e-4 for float32 results and 1e-8 for float64 by default. A result
        that misses it comes with a `ConvergenceWarning`.
    max_iter : int, optional
        The most products with a block of vectors: 2,000 by default.
    random_state, n_threads
        As in `HebbianPCA`.

    Returns
    -------
    U : ndarray of shape (n_rows, k), with orthonormal columns at any rank
    S : ndarray of shape (k,), largest first, and right down to about 1e-15 of the largest
    Vh : ndarray of shape (k, n_columns), each row with its largest entry positive

    The result also has `residuals`, ‖Aᵀu − σv‖ / σ. A value that is too small for rounding to
    allow that accuracy is measured against the rounding error instead.

    Examples
    --------
    >>> U, S, Vh = svd([[3, 4], [6, 8], [0, 0]], 1)
    >>> S.round(3), Vh
    (array([11.18]), array([[0.6, 0.8]]))
    """
    options, n_threads = checked_options(k, tol, max_iter, random_state), thread_count(n_threads)
    is_operator = isinstance(A, LinearOperator)
    can_turn = is_operator or type(A) in (np.ndarray, np.memmap) or scipy.sparse.issparse(A)
    is_turned = can_turn and len(A.shape) == 2 and A.shape[0] < A.shape[1]
    found = (_of_operator if is_operator else _of_rows)(A, is_turned, options, n_threads)
    warn_unless_converged(found.residuals, found.tol, are_leading=found.converged)

    U, V = found.U, found.V
    if is_turned:
        signs = usual_signs(U)
        U, V = V * signs, U * signs
    U, Vh = U.astype(found.dtype, copy=False), V.T.astype(found.dtype, copy=False)
    return SVDResult(U, rounded(found.S, found.dtype), Vh)._with_residuals(found.residuals)


def _of_rows(A: Any, is_turned: bool, options: Options, n_threads: int) -> _Triplets:
    try:
        rows = open_rows(A.T if is_turned else A, n_threads=n_threads)
        moments = rows.moments()
    except ValueError:
        if is_turned:  # say where the fault is in A itself
            open_rows(A, n_threads=n_threads).moments()
        raise
    shape = (moments.rows, rows.n_features)
    options = for_shape(options, shape[::-1] if is_turned else shape, rows.dtype)
    found = fit(rows, moments, Framing(center=False, ddof=0), options, n_threads)

    report, V = found.report, found.report.vectors
    U = _left_vectors(times_rows(rows, found.seen.frame, rows.dtype, V), options, n_threads)
    S = np.ldexp(np.sqrt(report.values), found.seen.exponent)
    return _Triplets(U, S, V, report.residuals, report.converged, options.tol, rows.dtype)


def _of_operator(A: Any, is_turned: bool, options: Options, n_threads: int) -> _Triplets:
    options, n = for_shape(options, A.shape, dtype_of_operator(A)), min(A.shape)
    forward = partial(times_operator, A, transposed=is_turned)
    backward = partial(times_operator, A, transposed=not is_turned)
    W, Y = probes(n, options.seed), probes(max(A.shape), options.seed + 1)
    AW, AtY = forward(W), backward(Y)
    size = frobenius_norm(AW)
    # Dividing by this between the two products keeps AᵀAW within range.
    unit = unit_for(size)
    mismatch = float(np.abs(Y.T @ (AW / unit) - (AtY / unit).T @ W).mean())
    if mismatch > max(options.tol, math.sqrt(np.finfo(AW.dtype).eps)):
        raise ValueError(
            "A's rmatvec is not the transpose of its matvec: yᵀ(Ax) and (Aᵀy)ᵀx differ by about "
            f"{mismatch:.1g} of their size."
        )

    def times_gram(W: Array) -> Array:
        return backward(forward(W) / unit) / unit

    gram = Symmetric.of(times_gram, n, operator_cost(A), options.seed, is_factored=True)
    # Its trace is about 1 / gram.unit, and is taken to be spread evenly over the diagonal.
    diagonal = np.full(n, 1 / gram.unit / n)
    resolution = (2 * gram.roundoff) ** 2 * diagonal
    known = Known(gram.size, options.count, diagonal, np.zeros(n), resolution)
    known = replace(known, is_trace_known=False, roundoff=gram.roundoff)
    # Half of the tolerance is left for the rounding of the products that measure the result.
    report = solve(gram, replace(options, tol=options.tol / 2), known, n_threads)

    V, S = report.vectors, np.sqrt(report.values * gram.unit) * unit
    U = _left_vectors(forward(V).astype(np.float64) / unit, options, n_threads)
    residuals = relative_residuals(backward(U) - V * S, S, 32 * gram.roundoff * unit, options.tol)
    return _Triplets(U, S, V, residuals, report.converged, options.tol, dtype_of_operator(A))


def _left_vectors(AV: Array, options: Options, n_threads: int) -> Array:
    """Dividing by the singular values would magnify rounding, and fail at a value of 0."""
    return orthonormalized(AV, options.seed, n_threads)
