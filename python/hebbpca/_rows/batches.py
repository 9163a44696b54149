"""Rows that are read a batch at a time: from a function, or by slicing something on disk."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any, Self

import numpy as np

from hebbpca._common.inputs import check_shape
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Cost
from hebbpca._rows.base import BATCH_ELEMENTS, Batch, RowFunction, Shards, State
from hebbpca._rows.host import DISK_BYTES_PER_SECOND, HostBatch
from hebbpca._rows.opening import open_batch, open_weights
from hebbpca._rows.partitioned import Partitioned

_SECONDS_PER_BATCH = 3e-4


class BatchSource(Partitioned):
    """`read` starts a pass. It yields arrays, or pairs of an array and its rows' weights."""

    def __init__(
        self,
        read: Callable[[], Iterable[Any]],
        weights: Array | None,
        n_threads: int,
        *,
        reuses_memory: bool,
    ) -> None:
        self._read = read
        self._weights = weights
        self._n_threads = n_threads
        self._reuses_memory = reuses_memory
        batches = self._open_all()
        if (first := next(batches, None)) is None:
            raise ValueError(
                "X has 0 samples: it gave no batches. A function must return a fresh iterator "
                "each time that it is called."
            )
        self.n_features, self.dtype, self.header = first.n_features, first.dtype, first.header
        self._concatenate = first.rows(0, 0).concatenate
        self._begun: Iterator[Batch] | None = chain([first], batches)

    @classmethod
    def of_function(cls, read: Callable[[], Any], sample_weight: Any, n_threads: int) -> Self:
        return cls(read, open_weights(sample_weight, None), n_threads, reuses_memory=True)

    @classmethod
    def of_slices(cls, X: Any, sample_weight: Any, n_threads: int) -> Self:
        check_shape(tuple(X.shape))
        weights = open_weights(sample_weight, X.shape[0])
        return cls(lambda: _slices(X), weights, n_threads, reuses_memory=False)

    def cost(self) -> Cost:
        cost, n_batches = self.survey.cost, self.survey.n_batches
        # Each batch's product is added to the total, at the speed of memory.
        adding = 4e-9 * self.n_features * n_batches
        return Cost(
            cost.latency + cost.read + _SECONDS_PER_BATCH * n_batches,
            max(cost.read, self.survey.n_bytes / DISK_BYTES_PER_SECOND),
            cost.column + adding,
            cost.scatter + adding * self.n_features,
            cost.float32_is_faster,
        )

    def total(self, function: Callable[[Batch], Any]) -> Any:
        total = None
        for part in _overlapped(function, (batch for batch in self._pass() if batch.n_rows)):
            total = part if total is None else total + part
            del part  # an n×n sum should not outlive its batch
        return total

    def map(self, function: RowFunction) -> AnyArray:
        parts = list(self.map_batches(function))
        if not parts:
            raise ValueError("The batches changed between passes: a later one gave no rows.")
        are_numpy = all(isinstance(part, np.ndarray) for part in parts)
        return np.concatenate(parts) if are_numpy else self._concatenate(parts)

    def map_batches(self, function: RowFunction) -> Iterator[AnyArray]:
        return _overlapped(function, self._pass())

    def fold(
        self, step: Callable[[State, Batch], State], start: State, shards: Shards[State] | None
    ) -> State:
        state = start

        def advance(batch: Batch) -> None:
            nonlocal state
            state = step(state, batch)

        deque(_overlapped(advance, self._pass()), maxlen=0)
        return state

    def _pass(self) -> Iterator[Batch]:
        batches, self._begun = self._begun or self._open_all(), None
        names = _names(self.header)
        for batch in batches:
            if batch.n_features != self.n_features:
                raise ValueError(
                    f"The batch at row {batch.first_row} has {batch.n_features} features, and "
                    f"the first had {self.n_features}."
                )
            if _names(batch.header) != names:
                raise ValueError(
                    f"The batch at row {batch.first_row} has the columns {_names(batch.header)}, "
                    f"and the first had {names}."
                )
            yield batch

    def _open_all(self) -> Iterator[Batch]:
        weights, row = self._weights, 0
        for item in self._read():
            is_pair = isinstance(item, tuple) and len(item) == 2 and len(np.shape(item[0])) == 2
            X, own_weights = item if is_pair else (item, None)
            batch = open_batch(X, own_weights, self._n_threads, row)
            if weights is not None:
                if own_weights is not None:
                    raise ValueError("Give weights in sample_weight or in the batches, not both.")
                part = weights[row : row + batch.n_rows] if weights.ndim else weights
                batch.weights = open_weights(part, batch.n_rows)
            if self._reuses_memory and isinstance(batch, HostBatch):
                # The next read may refill the same buffer while we compute on this one.
                batch.X = batch.X.copy()
                batch.weights = None if batch.weights is None else batch.weights.copy()
            row += batch.n_rows
            yield batch
        if weights is not None and weights.ndim and row:
            open_weights(weights, row)


def _names(header: Any) -> list[Any] | None:
    names = getattr(header, "column_names", None) or getattr(header, "columns", None)
    return None if names is None else list(names)


def _slices(X: Any) -> Iterator[Any]:
    """Slices of about BATCH_ELEMENTS entries, cut between the stored chunks where those fit."""
    n_rows, n_features = X.shape
    chunk_rows = (getattr(X, "chunks", None) or (1,))[0]
    if not isinstance(chunk_rows, int) or chunk_rows * n_features > 16 * BATCH_ELEMENTS:
        chunk_rows = 1
    row_size, start = n_features, 0
    while start < n_rows or start == 0:
        count = math.ceil(BATCH_ELEMENTS / row_size / chunk_rows) * chunk_rows
        part = X[start : min(start + count, n_rows)]
        if part.shape[0] != min(count, n_rows - start):
            raise ValueError(f"X[{start}:{start + count}] has the wrong shape, {part.shape}.")
        yield part
        start += count
        if hasattr(part, "nnz"):  # grow gently: the next rows may be far fuller
            row_size = max(part.nnz / count, row_size / 4, 64)


def _overlapped(function: Callable[[Batch], Any], batches: Iterator[Batch]) -> Iterator[Any]:
    """Compute on each batch in a thread, while the next is read.

    The reading stays on the caller's thread, where cursors and Ctrl-C work.
    """
    pool = ThreadPoolExecutor(1)
    pending: Future[Any] | None = None
    try:
        for batch in batches:
            if pending is not None:
                yield pending.result()
                pending = None
            if isinstance(batch, HostBatch):
                pending = pool.submit(function, batch)
            else:  # a device's stream and settings belong to the caller's thread
                yield function(batch)
        if pending is not None:
            yield pending.result()
    finally:
        pool.shutdown(wait=pending is None or pending.done())
