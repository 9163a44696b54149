"""The loss ‖Y − XED‖² of centred data, with the rows compressed away.

One QR factorisation leaves L = floor + ‖B − AED‖², where AᵀA = Sxx and AᵀB = Sxy, and A has as
many rows as X has rank. Forming Sxx itself would square the condition number, and lose half the
digits of a least-squares fit.
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import gen_batches

from hebbpca._common.inputs import reject_unusable_value
from hebbpca._common.memory import require_memory
from hebbpca._common.types import AnyArray, Array

_EPS = float(np.finfo(np.float64).eps)
_BATCH_VALUES = 2**20


class Problem:
    def __init__(self, X: AnyArray, Y: Array | None, weights: Array | None = None) -> None:
        n_rows, n = X.shape
        weights = np.ones(n_rows) if weights is None else weights
        self.total_weight = float(weights.sum())
        mean, R = _centred_factor([X] if Y is None else [X, Y], weights)
        outputs = slice(0 if Y is None else n, None)
        self.x_mean, self.y_mean, Rx, Ry = mean[:n], mean[outputs], R[:, :n], R[:, outputs]
        _require_squarable(Rx, "X")
        _require_squarable(Ry, "Y")

        # The rank is judged on columns of equal length, so that units do not matter.
        lengths = np.hypot.reduce(Rx, axis=0)
        gain = np.divide(1, lengths, out=np.zeros(n), where=lengths > 1 / np.finfo(float).max)
        U, s, Vt = np.linalg.svd(Rx * gain, full_matrices=False)
        self._noise = _EPS * max(n_rows, len(mean), 16)
        kept = s > self._noise * s[0]
        U = U[:, kept]
        self.A, self.B = U.T @ Rx, U.T @ Ry
        self.floor = float(np.sum((Ry - U @ self.B) ** 2))
        self._gain = gain
        self._right_inverse = gain[:, None] * Vt[kept].T / s[kept]
        self._n_axes = min(n_rows, Ry.shape[1])

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The roots of the eigenvalues of Σ = BᵀB, largest first, and its eigenvectors as rows."""
        padding = np.zeros((max(self._n_axes - len(self.B), 0), self.B.shape[1]))
        _, roots, axes = np.linalg.svd(np.vstack([self.B, padding]), full_matrices=False)
        return np.where(roots > self._noise * roots[0], roots, 0), axes

    def solve(self, right: Array) -> Array:
        """A⁺·right. Ordinary least squares is M = A⁺B, which is never formed."""
        solution: Array = self._right_inverse @ right
        if len(self.A) < len(solution):  # of the many solutions, the shortest
            solution = self._row_space @ (self._row_space.T @ solution)
            solution += self._right_inverse @ (right - self.A @ solution)
        return solution

    def residual(self, E: Array, D: Array) -> Array:
        return np.asarray(self.B - self.A @ E @ D)

    def loss(self, E: Array, D: Array) -> float:
        return self.floor + float(np.sum(self.residual(E, D) ** 2))

    def gradients(self, E: Array, D: Array) -> tuple[Array, Array]:
        """2RDᵀ and 2EᵀR, with R = SxxED − Sxy"""
        slope = -2 * self.residual(E, D)
        return self.A.T @ (slope @ D.T), (self.A @ E).T @ slope

    def scaled_gradients(self, E: Array, D: Array) -> tuple[Array, Array]:
        """diag(Sxx)⁻¹·∂L/∂E·(DDᵀ)⁺ and (EᵀSxxE)⁺·∂L/∂D, which no change of units affects."""
        slope, gain = -2 * self.residual(E, D), self._gain[:, None]
        left, s, rows = self.decoder_svd(D)
        dE = gain * (gain * (self.A.T @ (slope @ rows.T / s @ left.T)))
        return self.seen_part(dE), self._decoded(E, slope)

    def seen_part(self, E: Array) -> Array:
        """E, less the part that no training row excites and no gradient would ever remove."""
        return self.solve(self.A @ E)

    def best_encoder(self, D: Array) -> Array:
        """MD⁺"""
        left, s, rows = self.decoder_svd(D)
        return self.solve(self.B @ rows.T / s @ left.T)

    def best_decoder(self, E: Array) -> Array:
        """(EᵀSxxE)⁺EᵀSxy"""
        return self._decoded(E, self.B)

    def critical_point(self, indices: Array) -> tuple[Array, Array]:
        """E = MU and D = Uᵀ, for these eigenvectors U"""
        roots, axes = self.spectrum
        return self.solve(self.B @ axes[indices].T * (roots[indices] > 0)), axes[indices]

    def slack(self, E: Array, D: Array) -> float:
        """How far the better best response would move the outputs, as a share of ‖B‖.

        It vanishes with the gradients, and unlike them is the same for ET and T⁻¹D.
        """
        residual = self.residual(E, D)
        moves = residual @ self.decoder_svd(D)[2].T, self._code_svd(E)[0].T @ residual
        return float(max(map(np.linalg.norm, moves)) / (np.linalg.norm(self.B) or 1))

    def is_saddle(self, E: Array, D: Array, tol: float) -> bool:
        """Whether this critical point leaves out a stronger eigenvector than one that it keeps."""
        kept, left_out = (
            np.r_[np.linalg.svd(part, compute_uv=False), np.zeros(len(D))]
            for part in (self.A @ E @ D, self.residual(E, D))
        )
        return bool(left_out[0] > kept[len(D) - 1] + tol * (np.linalg.norm(self.B) or 1))

    def decoder_svd(self, D: Array) -> tuple[Array, Array, Array]:
        return _truncated_svd(D, self._noise * np.abs(D).max())

    def _decoded(self, E: Array, targets: Array) -> Array:
        codes, s, right = self._code_svd(E)
        return np.asarray(right.T / s @ (codes.T @ targets))

    def _code_svd(self, E: Array) -> tuple[Array, Array, Array]:
        rounding = self._noise * (np.abs(self.A).max(axis=0, initial=0) @ np.abs(E)).max()
        return _truncated_svd(self.A @ E, rounding)

    @cached_property
    def _row_space(self) -> Array:
        return np.asarray(np.linalg.qr(self.A.T)[0])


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
        reject_unusable_value(tables[0][rows], rows.start)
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


def _truncated_svd(matrix: Array, level: float) -> tuple[Array, Array, Array]:
    U, s, Vt = np.linalg.svd(matrix, full_matrices=False)
    return U[:, s > level], s[s > level], Vt[s > level]
