"""From scores back to rows, by kernel ridge regression (Bakır, Weston and Schölkopf 2004)."""

import numpy as np
import scipy.sparse
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular

from hebbpca._common.memory import require_memory
from hebbpca._common.types import AnyArray, Array
from hebbpca._core.similarity import Centred
from hebbpca.decomposition._kernel_pca.kernels import Kernel, require_finite

_PANEL = 2048  # columns. LAPACK does not hear Ctrl-C, so it is given this many at a time.


def check_rows(X: AnyArray) -> None:
    """Refuses, before any work, the rows that the regression cannot take."""
    if scipy.sparse.issparse(X):
        raise NotImplementedError(
            "Inverse transform not implemented for sparse matrices. Pass X.toarray()."
        )
    n_rows = len(X)
    require_memory(
        8.0 * n_rows * (n_rows + 2 * min(n_rows, _PANEL)),
        f"fit_inverse_transform on {n_rows} rows",
        "Fit it on a sample, or regress X on the scores by another method.",
    )


def ridge_coefficients(kernel: Kernel, X: Array, alpha: float, n_threads: int) -> Array:
    """(K + αI)⁻¹X, where K is the kernel's matrix among the scores."""
    K = Centred(kernel.among(), 0, kernel.threads(n_threads)).uncentred_matrix()
    K += kernel.constant
    require_finite(K.sum(axis=0))
    K[np.diag_indices_from(K)] += alpha
    try:
        _factor_in_place(K)
    except LinAlgError as error:
        raise LinAlgError(
            "fit_inverse_transform failed, since the scores' kernel matrix plus "
            f"alpha={alpha:g} is not positive definite. Raise alpha."
        ) from error
    return np.asarray(cho_solve((K, True), X, check_finite=False))


def _factor_in_place(A: Array) -> None:
    """Overwrites the lower triangle with its Cholesky factor, a panel of columns at a time."""
    for first in range(0, len(A), _PANEL):
        end = first + _PANEL
        panel = A[first:, first:end]
        if first:
            panel -= (A[first:end, :first] @ A[first:, :first].T).T
        L = panel[:_PANEL] = cholesky(panel[:_PANEL], lower=True, check_finite=False)
        panel[_PANEL:] = solve_triangular(L, panel[_PANEL:].T, lower=True, check_finite=False).T
