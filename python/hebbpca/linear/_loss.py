"""The loss ‖Y − XED‖² of centred data, with the rows compressed away.

One QR factorisation leaves L = floor + ‖B − AED‖², where AᵀA = Sxx and AᵀB = Sxy, and A has as
many rows as X has rank. Forming Sxx itself would square the condition number, and lose half the
digits of a least-squares fit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hebbpca._common.types import Array
from hebbpca.linear._graded import column_lengths, completed, graded_svd

# Columns within this factor of the whole are treated alike. Smaller ones are in units of their own.
SAME_UNITS = 100
_MOST_CANCELLATION = 1e3  # three digits


@dataclass(frozen=True, eq=False)
class CompressedLoss:
    A: Array
    B: Array
    floor: float  # the loss of ordinary least squares
    total_weight: float
    x_mean: Array
    y_mean: Array
    noise: float  # the share of a column's length that may be rounding
    gain: Array  # 1 / the length of each column of A, or 0
    right_inverse: Array  # of A
    n_axes: int  # how many eigenvectors there are: the fewer of the rows and the outputs

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """The roots of the eigenvalues of Σ = BᵀB, largest first, and its eigenvectors as rows."""
        _, roots, axes = self._svd
        return np.pad(roots, (0, self.n_axes - len(roots))), completed(axes, self.n_axes)

    @cached_property
    def output_sizes(self) -> Array:
        """What a change in each output is measured against: ‖B‖, or less for one in small units."""
        lengths = column_lengths(self.B)
        if not lengths.any():
            return np.ones(len(lengths))
        lengths[lengths == 0] = lengths[lengths > 0].min()
        return np.asarray(np.minimum(SAME_UNITS * lengths, np.linalg.norm(self.B)))

    @cached_property
    def has_small_outputs(self) -> bool:
        return bool(self.output_sizes.min() < np.linalg.norm(self.B))

    def solve(self, right: Array) -> Array:
        """A⁺·right. Ordinary least squares is M = A⁺B, which is never formed."""
        solution: Array = self.right_inverse @ right
        if len(self.A) == len(solution):
            return solution
        # Of the many solutions, take the shortest, unless it is short only through the rounding
        # of dependent columns in large units. Then its terms are huge, and cancel.
        shortest = self._row_space @ (self._row_space.T @ solution)
        shortest += self.right_inverse @ (right - self.A @ shortest)
        terms, plain_terms = (self._input_lengths @ np.abs(M) for M in (shortest, solution))
        return np.where(terms > _MOST_CANCELLATION * plain_terms, solution, shortest)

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
        slope, gain = -2 * self.residual(E, D), self.gain[:, None]
        left, s, rows = self.decoder_svd(D)
        dE = gain * (gain * (self.A.T @ (slope @ rows.T / s @ left.T)))
        return self.seen_part(dE), self._decoded(E, slope)

    def seen_part(self, E: Array) -> Array:
        """E, less the part that no training row excites and no gradient would ever remove."""
        return self.solve(self.A @ E)

    def best_encoder(self, D: Array) -> Array:
        """MD⁺"""
        left, s, rows = self.decoder_svd(D)
        E = self.solve(self.B @ rows.T / s @ left.T)
        # D⁺ leaks the rounding of large outputs into small ones. Refining once removes that.
        return E + self.solve(self.residual(E, D) @ rows.T / s @ left.T)

    def best_decoder(self, E: Array) -> Array:
        """(EᵀSxxE)⁺EᵀSxy"""
        return self._decoded(E, self.B)

    def critical_point(self, indices: Array) -> tuple[Array, Array]:
        """E = MU and D = Uᵀ, for these eigenvectors U"""
        left, roots, _ = self._svd
        BU = np.pad(left * roots, [(0, 0), (0, self.n_axes - len(roots))])
        return self.solve(BU[:, indices]), self.spectrum[1][indices]

    def slack(self, E: Array, D: Array, sizes: Array | float | None = None) -> float:
        """How far the better best response would move the outputs, as a share of their sizes.

        It vanishes with the gradients, and unlike them is the same for ET and T⁻¹D.
        """
        sizes = self.output_sizes if sizes is None else sizes
        residual, rows, codes = self.residual(E, D), self.decoder_rows(D), self._code_svd(E)[0]
        moves = residual @ rows.T @ rows, codes.T @ residual
        return float(max(np.linalg.norm(move / sizes) for move in moves))

    def is_saddle(self, E: Array, D: Array, tol: float) -> bool:
        """Whether this critical point keeps other eigenvalues than the largest."""
        roots, axes = (part[: len(D)] for part in self.spectrum)
        kept = np.r_[graded_svd(self.A @ E @ D, self.noise)[1], np.zeros(len(D))][: len(roots)]
        return bool((kept < roots - tol * column_lengths((axes * self.output_sizes).T)).any())

    def decoder_svd(self, D: Array) -> tuple[Array, Array, Array]:
        return graded_svd(D, self.noise)

    def decoder_rows(self, D: Array) -> Array:
        """Orthonormal rows that span D's."""
        if self.has_small_outputs:
            # Rows that are alike beside the outputs' sizes keep their digits in the small outputs.
            lengths = column_lengths((D / self.output_sizes).T)
            D = D / np.where(lengths > 0, lengths, 1)[:, None]
        return self.decoder_svd(D)[2]

    def decoder_basis(self, D: Array) -> Array:
        """`decoder_rows`, and another for each idle unit."""
        return completed(self.decoder_rows(D), len(D))

    def _decoded(self, E: Array, targets: Array) -> Array:
        codes, s, right = self._code_svd(E)
        return np.asarray(right.T / s @ (codes.T @ targets))

    def _code_svd(self, E: Array) -> tuple[Array, Array, Array]:
        return graded_svd(self.A @ E, self.noise, self._input_lengths @ np.abs(E))

    @cached_property
    def _svd(self) -> tuple[Array, Array, Array]:
        return graded_svd(self.B, self.noise)

    @cached_property
    def _input_lengths(self) -> Array:
        return column_lengths(self.A)

    @cached_property
    def _row_space(self) -> Array:
        return np.asarray(np.linalg.qr(self.A.T)[0])
