"""What a fitted model computes for each row. These run wherever the rows are."""

from dataclasses import dataclass

import numpy as np

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Frame
from hebbpca._rows.base import BATCH_ELEMENTS, Batch
from hebbpca._rows.host import HostBatch


@dataclass(frozen=True)
class Affine:
    """zW + offset, where z is the row in the frame."""

    frame: Frame
    W: Array
    offset: Array | None = None

    def __call__(self, batch: Batch) -> AnyArray:
        outputs = batch.project(self.frame, self.W)
        if self.offset is not None:
            outputs += batch.nearby(self.offset, batch.dtype)
        return outputs


@dataclass(frozen=True)
class Quadratic:
    """constant + factor · (‖(z − oVᵀ) ⊙ outside‖² + ‖o ⊙ inside‖²), where o = zV."""

    frame: Frame
    V: Array
    outside: Array
    inside: Array
    factor: float = 1
    constant: float = 0

    def __call__(self, batch: Batch) -> AnyArray:
        if isinstance(batch, HostBatch) and batch.is_sparse:
            parts = batch.split(max(BATCH_ELEMENTS // self.V.shape[1], 1))
            squares = np.concatenate([self._of_sparse(part) for part in parts])
            return self._finish(squares, batch)
        tiles = self._tiles(batch)
        return batch.concatenate([self._finish(self._of_dense(tile), tile) for tile in tiles])

    def _finish(self, squares: AnyArray, batch: Batch) -> AnyArray:
        return batch.nearby(self.constant + self.factor * squares, batch.dtype)

    @staticmethod
    def _tiles(batch: Batch) -> list[Batch]:
        return list(batch.split(max(BATCH_ELEMENTS // 4 // batch.n_features, 1)))

    def _of_dense(self, tile: Batch) -> AnyArray:
        Z = tile.framed(self.frame)
        V, outside, inside = (tile.nearby(a, FLOAT64) for a in (self.V, self.outside, self.inside))
        outputs = Z @ V
        return (Z - outputs @ V.T) ** 2 @ outside**2 + outputs**2 @ inside**2

    def _of_sparse(self, batch: HostBatch) -> Array:
        """Expands the square, so that the cost follows the nonzeros."""
        X = batch.X.astype(np.float64)
        X.sum_duplicates()
        wide = HostBatch(X, None, batch.n_threads, batch.first_row)
        D = self.V * self.outside[:, None]
        outputs = wide.project(self.frame, self.V)
        cross = wide.project(self.frame, D * self.outside[:, None])
        metric, centre = (self.frame.gain * self.outside) ** 2, self.frame.centre
        size = X.power(2) @ metric + centre**2 @ metric
        squares: Array = size - 2 * (X @ (centre * metric))
        squares += ((outputs @ (D.T @ D) - 2 * cross) * outputs).sum(axis=1)
        squares += outputs**2 @ self.inside**2

        # Rows that lost half their digits to cancellation are done again, densely.
        if (doubtful := squares < 1e-7 * size).any():
            tiles = self._tiles(HostBatch(X[doubtful], None, batch.n_threads))
            squares[doubtful] = np.concatenate([self._of_dense(tile) for tile in tiles])
        return squares
