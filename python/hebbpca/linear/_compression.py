"""From the rows of X and Y to their compressed loss, by one QR factorisation."""

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import gen_batches

from hebbpca._common.inputs import DROP_OR_IMPUTE, reject_unusable_value
from hebbpca._common.memory import require_memory
from hebbpca._common.types import AnyArray, Array
from hebbpca.linear._graded import column_lengths
from hebbpca.linear._loss import CompressedLoss

_EPS = float(np.finfo(np.float64).eps)
_BATCH_VALUES = 2**20


def compress(X: AnyArray, Y: Array | None, weights: Array | None = None) -> CompressedLoss:
    """The loss of predicting Y from X, or X from itself."""
    n_rows, n = X.shape
    weights = np.ones(n_rows) if weights is None else weights
    mean, R = _centred_factor([X] if Y is None else [X, Y], weights)
    outputs = slice(0 if Y is None else n, None)
    Rx, Ry = R[:, :n], R[:, outputs]
    _require_squarable(Rx, "X")
    _require_squarable(Ry, "Y")

    # The rank is judged on columns of equal length, so that units do not matter.
    lengths = column_lengths(Rx)
    gain = np.divide(1, lengths, out=np.zeros(n), where=lengths > 1 / np.finfo(float).max)
    U, s, Vt = np.linalg.svd(Rx * gain, full_matrices=False)
    noise = _EPS * max(n_rows, len(mean), 16)
    kept = s > noise * s[0]
    U = U[:, kept]
    B = U.T @ Ry
    B[:, column_lengths(B) <= noise * column_lengths(Ry)] = 0  # X explains none of these outputs
    return CompressedLoss(
        A=U.T @ Rx,
        B=B,
        floor=float(np.sum((Ry - U @ B) ** 2)),
        total_weight=float(weights.sum()),
        x_mean=mean[:n],
        y_mean=mean[outputs],
        noise=noise,
        gain=gain,
        right_inverse=gain[:, None] * Vt[kept].T / s[kept],
        n_axes=min(n_rows, Ry.shape[1]),
    )


def _centred_factor(tables: list[AnyArray], weights: Array) -> tuple[Array, Array]:
    """The means of the tables side by side, and an R whose RᵀR is their scatter.

    A column of ones goes first, so that the factorisation does the centring. Before that, one row
    is taken from all: a large mean then costs no digits, and a constant column is exactly 0.
    """
    n_rows, width = len(weights), 1 + sum(table.shape[1] for table in tables)
    require_memory(
        8 * 8 * min(n_rows, width) * width,
        f"Factorising {n_rows:,} rows of {width - 1:,} columns",
        "Reduce the columns first, with HebbianPCA.",
    )

    def read(rows: slice) -> Array:
        parts = [table[rows].astype(np.float64) for table in tables]
        parts = [part.toarray() if sparse.issparse(part) else part for part in parts]
        return np.hstack([np.ones((len(parts[0]), 1)), *parts])

    heaviest = int(weights.argmax())
    shift = np.r_[0, read(slice(heaviest, heaviest + 1))[0, 1:]]
    R = np.empty((0, width))
    for rows in gen_batches(n_rows, max(_BATCH_VALUES // width, 2 * width)):
        reject_unusable_value(tables[0][rows], rows.start, remedy=DROP_OR_IMPUTE)
        with np.errstate(over="ignore", invalid="ignore"):  # the caller sees it in R
            stacked = np.vstack([R, (read(rows) - shift) * np.sqrt(weights[rows, None])])
        R = linalg.qr(stacked, mode="raw", overwrite_a=True, check_finite=False)[1]
    mean = shift[1:] + R[0, 1:] / R[0, 0]
    R[0] = 0
    return mean, R[:, 1:]


def _require_squarable(R: Array, name: str) -> None:
    spread = np.abs(R).max()
    if spread != 0 and not 1e-140 < spread < 1e140:
        raise ValueError(
            f"{name}'s spread must lie from 1e-140 to 1e140; got {spread:.3g}. Rescale it."
        )
