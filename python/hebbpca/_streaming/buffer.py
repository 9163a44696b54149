"""Rows that wait until there are enough for an update."""

from typing import NamedTuple, Self

import numpy as np
import scipy.sparse

from hebbpca._common.types import AnyArray, Array
from hebbpca._rows import Batch
from hebbpca._rows.host import HostBatch


class Buffer(NamedTuple):
    blocks: tuple[tuple[AnyArray, Array | None], ...] = ()
    n_rows: int = 0
    n_entries: int = 0

    def with_batch(self, batch: Batch) -> Self:
        block = batch.host_copy(), None if batch.weights is None else batch.weights.copy()
        return type(self)(
            (*self.blocks, block), self.n_rows + batch.n_rows, self.n_entries + batch.n_entries
        )

    def as_batch(self, n_threads: int) -> HostBatch:
        rows = [X for X, _ in self.blocks]
        if all(isinstance(X, np.ndarray) for X in rows):
            X = np.concatenate(rows)
        else:
            X = scipy.sparse.vstack([scipy.sparse.csr_array(X) for X in rows], format="csr")
        weights = None
        if any(w is not None for _, w in self.blocks):
            weights = np.concatenate(
                [np.ones(X.shape[0]) if w is None else w for X, w in self.blocks]
            )
        return HostBatch(X, weights, n_threads)
