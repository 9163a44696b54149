"""What a fitted model computes for each row. These run wherever the rows are."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import FLOAT64, reject_unusable_value
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Frame
from hebbpca._rows.base import BATCH_ELEMENTS, Batch
from hebbpca._rows.host import HostBatch

# At most this many sparse columns are taken densely, if they dwarf all the rest by this factor.
_MOST_HEAVY_COLUMNS, _HEAVY = 32, 1e3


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
            parts = batch.split(max(BATCH_ELEMENTS // max(self.V.shape[1], 1), 1))
            squares = np.concatenate([self._of_sparse(part) for part in parts])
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
        """Expands the square, so that the cost follows the nonzeros."""
        X, frame = _decoded_entries(batch, self.frame)
        wide = HostBatch(X, None, batch.n_threads, batch.first_row)
        outputs = _project(wide, frame, self.V)
        X_squared, centre = X.power(2), frame.centre

        # The expansion would cancel in a column that dwarfs the rest, so those few are dense.
        heavy = _heaviest(
            (X_squared.sum(axis=0) + len(outputs) * centre**2) * (frame.gain * self.outside) ** 2
        )
        Z = (X[:, heavy].toarray() - centre[heavy]) * frame.gain[heavy]
        squares: Array = (Z - outputs @ self.V[heavy].T) ** 2 @ self.outside[heavy] ** 2
        squares += outputs**2 @ self.inside**2

        outside = self.outside.copy()
        outside[heavy] = 0
        D, metric = self.V * outside[:, None], (frame.gain * outside) ** 2
        cross = _project(wide, frame, D * outside[:, None])
        size = X_squared @ metric + centre**2 @ metric
        squares += size - 2 * (X @ (centre * metric))
        squares += ((outputs @ (D.T @ D) - 2 * cross) * outputs).sum(axis=1)

        # Rows that lost half their digits to cancellation are done again, densely.
        if (doubtful := squares < 1e-7 * size).any():
            tiles = self._tiles(HostBatch(X[doubtful], None, batch.n_threads))
            decoded = replace(self, frame=frame)
            squares[doubtful] = np.concatenate([decoded._of_dense(tile) for tile in tiles])
        return squares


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


def _heaviest(energies: Array) -> Array:
    """The few columns whose sums of squares dwarf those of all the rest together."""
    count = min(_MOST_HEAVY_COLUMNS, len(energies) - 1)
    order = np.argpartition(-energies, count)
    largest, rest = order[:count], order[count:]
    return np.extract(energies[largest] > _HEAVY * energies[rest].sum(), largest)
