"""A large dataframe, whose columns the core reads where they lie."""

import copy
from typing import Any, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.dataframes import Dataframe
from hebbpca._common.inputs import check_rows, result_dtype
from hebbpca._common.memory import memory_limit
from hebbpca._common.types import Array
from hebbpca._rows.base import BATCH_ELEMENTS, identity_frame
from hebbpca._rows.host import HostBatch
from hebbpca._rows.readers import ConvertedRows

# Python's visit to one column of a slice takes about as long as converting this many of its rows.
_LEAST_ROWS = 1024
# Of the process's memory. An object takes four times its copy, so the two still leave room.
_SHARE_FOR_A_COPY = 1 / 8


def rows_of_dataframe(X: Any) -> HostBatch | ConvertedRows:
    """To convert values is many times slower than a pass, so it is done once if they fit."""
    frame = Dataframe(X)
    if frame.n_rows > _LEAST_ROWS:
        most = _SHARE_FOR_A_COPY * memory_limit() / 8
        if frame.n_rows * frame.width > most and frame.entries_to_convert() > most:
            return ConvertedRows(X, max(BATCH_ELEMENTS // frame.width, _LEAST_ROWS))
    return batch_of_dataframe(frame)


def batch_of_dataframe(frame: Dataframe) -> HostBatch:
    array = frame.quick_array()
    batch = ColumnBatch(frame) if array is None else HostBatch(check_rows(array), None, 1)
    batch.column_labels = frame.labels
    return batch


class ColumnBatch(HostBatch):
    def __init__(self, frame: Dataframe) -> None:
        self._chunks = [chunk for group in frame.groups for chunk in group]
        self.dense_rows = _core.column_rows(frame.groups)
        self.weights, self.n_threads, self.first_row = None, 1, 0
        self.n_rows, self.n_features = frame.n_rows, frame.width
        self.stored_dtype, self.dtype = frame.dtype, result_dtype(frame.dtype)
        self._row_bytes = sum(chunk.nbytes for chunk in self._chunks) // self.n_rows

    @property
    def X(self) -> Array:
        """A copy, which is asked only of small parts."""
        as_stored = identity_frame(self.n_features)
        return self.unweighted().operator(as_stored).read().astype(self.dtype, copy=False)

    @property
    def n_bytes(self) -> int:
        return self.n_rows * self._row_bytes

    def rows(self, start: int, stop: int, weights: Array | None = None) -> HostBatch:  # type: ignore[override]
        weights, first_row = self._weights_of(start, stop, weights), self.first_row + start
        if start == stop:
            no_rows = np.empty((0, self.n_features), self.stored_dtype)
            return HostBatch(no_rows, weights, self.n_threads, first_row)
        part = copy.copy(self)
        part.weights, part.first_row, part.n_rows = weights, first_row, stop - start
        if part.n_rows < self.n_rows:
            part.dense_rows, part._chunks = _core.row_range(self.dense_rows, start, stop), []
        return part

    def fingerprint(self) -> int | None:
        return self._fingerprint_of(self._chunks) if self._chunks else None

    def detached(self) -> HostBatch:  # type: ignore[override]
        weights = None if self.weights is None else self.weights.copy()
        return HostBatch(self.X, weights, self.n_threads, self.first_row)

    def unweighted(self) -> Self:
        twin = copy.copy(self)
        twin.weights = None
        return twin
