"""What a fitted model computes for each row. These run wherever the rows are."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import FLOAT64, LARGEST_VALUE, reject_unusable_value
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Frame, squared_distances
from hebbpca._rows.base import BATCH_ELEMENTS, Batch
from hebbpca._rows.host import HostBatch

# A sum of squares below this share of its terms has lost half of its digits to cancellation.
_CANCELLED = 1e-7


@dataclass(frozen=True)
class Affine:
    """zW + offset, where z is the row in the frame."""

    frame: Frame
    W: Array
    offset: Array | None = None

    def __call__(self, batch: Batch) -> AnyArray:
        outputs = _project(batch, self.frame, self.W)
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
        if batch.is_sparse and batch.is_on_host:
            parts = batch.split(max(BATCH_ELEMENTS // max(self.V.shape[1], 64), 1))
            squares = np.concatenate([self._of_sparse(part) for part in parts])
            return self._finish(squares, batch)
        if isinstance(batch, HostBatch) and batch.n_rows:
            data = batch.unweighted().operator(self.frame)
            squares = squared_distances(data, self.V, self.outside, self.inside, batch.n_threads)
            if squares.max() < LARGEST_VALUE:  # otherwise the tiles find any unusable value
                return self._finish(squares, batch)
        tiles = self._tiles(batch)
        return batch.concatenate([self._finish(self._of_dense(tile), batch) for tile in tiles])

    def _finish(self, squares: AnyArray, batch: Batch) -> AnyArray:
        return batch.nearby(self.constant + self.factor * squares, batch.dtype)

    @staticmethod
    def _tiles(batch: Batch) -> list[Batch]:
        return list(batch.split(max(batch.part_size * BATCH_ELEMENTS // 4 // batch.n_features, 1)))

    def _of_dense(self, tile: Batch) -> AnyArray:
        Z = tile.framed(self.frame)
        V, outside, inside = (tile.nearby(a, FLOAT64) for a in (self.V, self.outside, self.inside))
        outputs = Z @ V
        return (Z - outputs @ V.T) ** 2 @ outside**2 + outputs**2 @ inside**2

    def _of_sparse(self, batch: Batch) -> Array:
        """The square is expanded, so that the cost follows the nonzeros.

        That cancels in columns that dwarf the rest. So rows that lose their digits are done again,
        each time with more of the largest columns taken densely.
        """
        X, frame = _decoded_entries(batch, self.frame)
        squares, pending = np.empty(batch.n_rows), np.arange(batch.n_rows)
        dense_columns = pending[:0]
        while True:
            rows = HostBatch(X, None, batch.n_threads, batch.first_row)
            squares[pending], size = self._expanded(rows, frame, dense_columns)
            has_cancelled = squares[pending] < _CANCELLED * size
            if not has_cancelled.any():
                return squares
            X, pending = X[has_cancelled], pending[has_cancelled]
            count = max(8 * len(dense_columns), 8)
            if count > batch.n_features // 2 or count * len(pending) > BATCH_ELEMENTS:
                tiles = self._tiles(HostBatch(X, None, batch.n_threads))
                decoded = replace(self, frame=frame)
                squares[pending] = np.concatenate([decoded._of_dense(tile) for tile in tiles])
                return squares
            energies = X.power(2).sum(axis=0) + len(pending) * frame.centre**2
            energies *= (frame.gain * self.outside) ** 2
            dense_columns = np.argpartition(-energies, count)[:count]

    def _expanded(self, rows: HostBatch, frame: Frame, dense_columns: Array) -> tuple[Array, Array]:
        """The squares, and the size of the terms that cancel in each."""
        X, centre, outputs = rows.X, frame.centre, _project(rows, frame, self.V)
        Z = (X[:, dense_columns].toarray() - centre[dense_columns]) * frame.gain[dense_columns]
        squares = (Z - outputs @ self.V[dense_columns].T) ** 2 @ self.outside[dense_columns] ** 2
        squares += outputs**2 @ self.inside**2

        outside = self.outside.copy()
        outside[dense_columns] = 0
        D, metric = self.V * outside[:, None], (frame.gain * outside) ** 2
        cross = _project(rows, frame, D * outside[:, None])
        size = X.power(2) @ metric + centre**2 @ metric
        squares += size - 2 * (X @ (centre * metric))
        squares += ((outputs @ (D.T @ D) - 2 * cross) * outputs).sum(axis=1)
        return squares, size


def _project(batch: Batch, frame: Frame, W: Array) -> AnyArray:
    """ZW. With no components, one column is still computed, since that checks the rows."""
    if W.shape[1]:
        return batch.project(frame, W)
    return batch.project(frame, np.zeros((len(W), 1)))[:, :0]


def _decoded_entries(batch: Batch, frame: Frame) -> tuple[AnyArray, Frame]:
    """A float64 CSR matrix, and a frame with no decoding in which it is the same Z."""
    assert isinstance(batch, HostBatch)
    decoding, centre = frame.decoding, frame.centre
    reject_unusable_value(batch.X, batch.first_row, gaps=decoding.has_gaps)
    X = scipy.sparse.csr_array(batch.X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    if len(decoding.fill):
        X.data = np.where(np.isnan(X.data), decoding.fill[X.indices], X.data)
    if len(decoding.lowest):
        zeros = np.clip(0, decoding.lowest, decoding.highest)
        X.data = (
            X.data.clip(decoding.lowest[X.indices], decoding.highest[X.indices]) - zeros[X.indices]
        )
        centre = centre - zeros
    return X, Frame(centre, frame.gain)
