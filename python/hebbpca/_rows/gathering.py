"""Small batches, joined into ones that are worth a call of the core."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._rows.base import BATCH_ELEMENTS, Batch
from hebbpca._rows.host import HostBatch

# Each batch has its own n×p sum to make and add, which takes about as long as 16 rows' products.
_ROWS_TO_HIDE_A_SUM = 256


def gathered(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same rows in the same order, in batches that no longer share the reader's memory."""
    waiting: list[HostBatch] = []
    n_entries = 0
    for batch in batches:
        enough = min(
            max(BATCH_ELEMENTS // 8, _ROWS_TO_HIDE_A_SUM * batch.n_features), 2 * BATCH_ELEMENTS
        )
        size = batch.n_entries + batch.n_rows
        own = batch.detached()
        small = own if isinstance(own, HostBatch) and size < enough // 4 else None
        if waiting and (small is None or n_entries >= enough or _kind(small) != _kind(waiting[0])):
            joined, waiting, n_entries = stacked(waiting), [], 0
            yield joined
        if small is None:
            yield own
        else:
            waiting.append(small)
            n_entries += size
    if waiting:
        yield stacked(waiting)


def stacked(batches: list[HostBatch]) -> HostBatch:
    """One below another. The result is dense if they all are."""
    first = batches[0]
    if len(batches) == 1:
        return first
    if any(batch.is_sparse for batch in batches):
        parts = [
            batch.X if batch.is_sparse else scipy.sparse.csr_array(batch.X.astype(batch.dtype))
            for batch in batches
        ]
        X = scipy.sparse.vstack(parts, format="csr")
    else:
        X = np.concatenate([batch.X for batch in batches])
    weights = None
    if any(batch.weights is not None for batch in batches):
        weights = np.concatenate(
            [np.ones(batch.n_rows) if batch.weights is None else batch.weights for batch in batches]
        )
    return type(first)(X, weights, first.n_threads, first.first_row)


def _kind(batch: HostBatch) -> tuple[Any, ...]:
    return type(batch), batch.is_sparse, batch.X.dtype
