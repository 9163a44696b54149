"""Rows that wait until there are enough for an update."""

import math
from typing import Self

import scipy.sparse

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.records import record
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import are_within
from hebbpca._pca.standardization import SMALLEST_VALUE
from hebbpca._rows import Batch
from hebbpca._rows.gathering import Block, stacked_blocks
from hebbpca._rows.host import HostBatch
from hebbpca._rows.opening import open_batch


@record
class Buffer:
    blocks: tuple[Block, ...] = ()
    n_rows: int = 0
    n_entries: int = 0

    def with_batch(self, batch: Batch, *, gaps: bool) -> Self:
        weights = None if batch.weights is None else batch.weights.copy()
        return self.with_block(batch.host_copy(gaps=gaps), weights, batch.n_entries)

    def with_block(self, X: AnyArray, weights: Array | None, n_entries: int) -> Self:
        """X and its weights have been checked, and nobody else holds them."""
        blocks = (*self.blocks, (X, weights))
        return type(self)(blocks, self.n_rows + X.shape[0], self.n_entries + n_entries)

    def ends_with_tiny_values(self) -> bool:
        """Whether the last block has a value whose square underflows."""
        X = self.blocks[-1][0]
        values = X.data if scipy.sparse.issparse(X) else X
        return X.dtype == FLOAT64 and not are_within(values, SMALLEST_VALUE, math.inf, True)

    def as_batch_beside(self, other: Batch) -> Batch:
        """The rows as a batch in the place where `other` is, unless they are sparse."""
        batch = self.as_batch(other.n_threads)
        if other.is_on_host or batch.is_sparse:
            return batch
        return open_batch(other.nearby(batch.X, batch.dtype), batch.weights, other.n_threads)

    def as_batch(self, n_threads: int) -> HostBatch:
        return HostBatch(*stacked_blocks(self.blocks), n_threads)
