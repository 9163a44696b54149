"""Small batches, joined into ones that are worth a call of the core."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import result_dtype
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows.base import BATCH_ELEMENTS, Batch
from hebbpca._rows.host import HostBatch

Block = tuple[AnyArray, Array | None]  # an array or a CSR matrix, and its weights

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
    first = batches[0]
    if len(batches) == 1:
        return first
    X, weights = stacked_blocks([(batch.X, batch.weights) for batch in batches])
    return type(first)(X, weights, first.n_threads, first.first_row)


def stacked_blocks(blocks: Sequence[Block]) -> Block:
    """One below another. The result is dense if they all are."""
    if len(blocks) == 1:
        return blocks[0]
    parts = [X for X, _ in blocks]
    if all(isinstance(X, np.ndarray) for X in parts):
        rows = np.concatenate(parts)
    else:
        rows = scipy.sparse.vstack(list(map(_as_sparse, parts)), format="csr")
    if all(weights is None for _, weights in blocks):
        return rows, None
    return rows, np.concatenate([np.ones(X.shape[0]) if w is None else w for X, w in blocks])


def _as_sparse(X: AnyArray) -> AnyArray:
    is_dense = isinstance(X, np.ndarray)
    return scipy.sparse.csr_array(X.astype(result_dtype(X.dtype))) if is_dense else X


def _kind(batch: HostBatch) -> tuple[Any, ...]:
    return type(batch), batch.is_sparse, batch.X.dtype
