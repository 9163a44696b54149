"""A large dataframe, whose columns the core reads where they lie."""

from functools import cached_property
from typing import Self

import numpy as np

from hebbpca import _core
from hebbpca._common.columns import Columns
from hebbpca._common.inputs import result_dtype
from hebbpca._common.types import Array
from hebbpca._rows.host import HostBatch


class ColumnBatch(HostBatch):
    def __init__(
        self, columns: Columns, weights: Array | None, n_threads: int, first_row: int = 0
    ) -> None:
        self.columns = columns
        self.weights, self.n_threads, self.first_row = weights, n_threads, first_row
        self.n_rows, self.n_features = columns.shape
        self.stored_dtype, self.dtype = columns.dtype, result_dtype(columns.dtype)
        self.header = np.empty((0, self.n_features))

    @property
    def X(self) -> Array:
        """A copy, which is asked only of small parts."""
        return self.columns.to_array()

    @cached_property
    def dense_rows(self) -> _core.DenseRows:
        return _core.column_rows(self.columns.groups)

    @property
    def n_bytes(self) -> int:
        return sum(chunk.nbytes for group in self.columns.groups for chunk in group)

    def rows(self, start: int, stop: int, weights: Array | None = None) -> Self:
        weights = self._weights_of(start, stop, weights)
        columns = self.columns.rows(start, stop)
        return type(self)(columns, weights, self.n_threads, self.first_row + start)

    def fingerprint(self) -> int | None:
        return self._fingerprint_of([chunk for group in self.columns.groups for chunk in group])

    def detached(self) -> HostBatch:  # type: ignore[override]
        weights = None if self.weights is None else self.weights.copy()
        own = HostBatch(self.X, weights, self.n_threads, self.first_row)
        own.header = self.header
        return own

    def unweighted(self) -> Self:
        if self.weights is None:
            return self
        return type(self)(self.columns, None, self.n_threads, self.first_row)
