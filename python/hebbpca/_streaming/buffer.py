"""Rows that wait until there are enough for an update."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import has_values_below
from hebbpca._pca.standardization import SMALLEST_VALUE
from hebbpca._rows import Batch
from hebbpca._rows.host import HostBatch
from hebbpca._rows.opening import open_batch


class Buffer(NamedTuple):
    blocks: tuple[tuple[AnyArray, Array | None], ...] = ()
    n_rows: int = 0
    n_entries: int = 0

    def with_batch(self, batch: Batch, *, gaps: bool) -> Self:
        block = batch.host_copy(gaps=gaps), None if batch.weights is None else batch.weights.copy()
        return type(self)(
            (*self.blocks, block), self.n_rows + batch.n_rows, self.n_entries + batch.n_entries
        )

    def ends_with_tiny_values(self) -> bool:
        """Whether the last block has a value whose square underflows."""
        X = self.blocks[-1][0]
        values = X.data if scipy.sparse.issparse(X) else X
        return X.dtype == FLOAT64 and has_values_below(values, SMALLEST_VALUE)

    def as_batch_beside(self, other: Batch) -> Batch:
        """The rows as a batch in the place where `other` is, unless they are sparse."""
        batch = self.as_batch(other.n_threads)
        if other.is_on_host or batch.is_sparse:
            return batch
        return open_batch(other.nearby(batch.X, batch.dtype), batch.weights, other.n_threads)

    def as_batch(self, n_threads: int) -> HostBatch:
        rows = [X for X, _ in self.blocks]
        if any(map(scipy.sparse.issparse, rows)):
            X = scipy.sparse.vstack([scipy.sparse.csr_array(X) for X in rows], format="csr")
        else:
            X = np.concatenate(rows)
        weights = None
        if any(w is not None for _, w in self.blocks):
            weights = np.concatenate(
                [np.ones(X.shape[0]) if w is None else w for X, w in self.blocks]
            )
        return HostBatch(X, weights, n_threads)
