"""The SVD of a graded matrix: one whose columns are in very different units."""

import numpy as np
from scipy import linalg

from hebbpca._common.types import Array

# The ordinary SVD errs by ε times the longest column. Up to this ratio that leaves 12 digits.
_MILD_SPREAD = 1e3


def column_lengths(matrix: Array) -> Array:
    """Computed without squares, which could overflow."""
    return np.asarray(np.hypot.reduce(np.abs(matrix), axis=0, initial=0))


def graded_svd(
    matrix: Array, noise: float, scales: Array | None = None
) -> tuple[Array, Array, Array]:
    """U, s and Vᵀ, without the directions that are only rounding.

    Column j is taken to be wrong by `noise` times `scales[j]`, which by default is its length. So a
    short column is neither cut off nor made less accurate on account of a long one.
    """
    scales = column_lengths(matrix) if scales is None else scales
    used = scales > 0
    if not used.any() or scales.max() <= _MILD_SPREAD * scales[used].min():
        return _truncated_svd(matrix, noise * scales.max(initial=0))

    span = _truncated_svd(matrix[:, used] / scales[used], noise)[0]
    if span.shape[1] == 0:
        return span, np.zeros(0), np.zeros((0, len(scales)))
    U, s, Vt = _jacobi_svd(span.T @ matrix)
    return span @ U, s, Vt


def completed(rows: Array, count: int) -> Array:
    """The orthonormal rows, followed by others until there are `count`."""
    if len(rows) >= count:
        return rows
    padded = np.pad(rows, [(0, count - len(rows)), (0, 0)])
    return np.vstack([rows, np.linalg.qr(padded.T)[0].T[len(rows) :]])


def _jacobi_svd(wide: Array) -> tuple[Array, Array, Array]:
    """Jacobi's method keeps the digits of small singular values, and of their vectors."""
    # A pivoted QR factorisation, longest column first, leaves a square that has the same grading.
    order = np.argsort(-column_lengths(wide))
    Q, R, pivots = linalg.qr(wide.T[order], mode="economic", pivoting=True)
    s, U, V, work, _, info = linalg.lapack.dgejsv(R.T, joba=0, jobr=0, jobp=0)  # cut nothing off
    if info != 0:
        raise np.linalg.LinAlgError("The SVD did not converge.")
    return U[np.argsort(pivots)], s * (work[0] / work[1]), (Q @ V)[np.argsort(order)].T


def _truncated_svd(matrix: Array, level: float) -> tuple[Array, Array, Array]:
    U, s, Vt = np.linalg.svd(matrix, full_matrices=False)
    return U[:, s > level], s[s > level], Vt[s > level]
