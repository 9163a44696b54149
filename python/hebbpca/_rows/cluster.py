"""Rows in a Dask array or DataFrame. Each chunk is used on the worker that holds it."""

import math
import operator
import sys
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from dask.delayed import delayed

from hebbpca._common.dataframes import Dataframe
from hebbpca._common.inputs import check_shape
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray
from hebbpca._core import (
    CLUSTER_BYTES_PER_SECOND,
    CLUSTER_SECONDS_PER_CHUNK,
    CLUSTER_SECONDS_PER_PASS,
    DISK_BYTES_PER_SECOND,
    Cost,
)
from hebbpca._rows.base import Batch, RowFunction, Shards, State
from hebbpca._rows.opening import BatchOpener, open_batch, open_weights
from hebbpca._rows.partitioned import Partitioned, Survey

_FAN_IN = 8


class DaskRows(Partitioned):
    is_distributed = True

    def __init__(self, X: Any) -> None:
        self.may_change = not _is_persisted(X)
        if hasattr(X, "columns"):
            import pandas as pd

            no_rows = pd.DataFrame(columns=X.columns).astype(X.dtypes)
            self._chunks = [delayed(_by_name)(part, list(X.columns)) for part in X.to_delayed()]
            self._lengths = [math.nan] * len(self._chunks)
        else:
            check_shape(X.shape)
            X = da.asarray(X)
            if math.isnan(X.shape[1]):
                X = X.copy().compute_chunk_sizes()
            X = X.rechunk({1: -1})
            no_rows = np.empty((0, X.shape[1]), X.dtype)
            self._chunks = list(X.to_delayed().ravel())
            self._lengths = list(X.chunks[0])
        self._no_rows = open_batch(no_rows, None, 1)
        self.n_features, self.dtype = self._no_rows.n_features, self._no_rows.dtype
        self.stored_dtype = self._no_rows.stored_dtype
        self.column_labels = self._no_rows.column_labels

    def opened(self, opener: BatchOpener) -> Self:
        self._gaps, self._weights = opener.gaps, self._split_weights(opener.sample_weight)
        return self

    @property
    def may_have_weights(self) -> bool:
        return any(weights is not None for weights in self._weights)

    def cost(self, survey: Survey) -> Cost:
        cost, n_chunks = survey.cost, len(self._chunks)
        threads = min(_cluster_threads(), n_chunks)
        read = survey.n_bytes / DISK_BYTES_PER_SECOND if self.may_change else cost.read
        # A column goes out through the scheduler, and its sums come back up the tree.
        hops = 3 + min(n_chunks, _FAN_IN) / 2 * math.ceil(math.log(n_chunks + 1, _FAN_IN))
        moving = hops * 8 * self.n_features / CLUSTER_BYTES_PER_SECOND
        return Cost(
            CLUSTER_SECONDS_PER_PASS
            + CLUSTER_SECONDS_PER_CHUNK * n_chunks
            + cost.latency / threads,
            read / threads,
            cost.column / threads + moving,
            cost.scatter / threads + moving * self.n_features,
        )

    def total(self, function: Callable[[Batch], Any]) -> Any:
        return _compute(_tree(operator.add, self._tasks(partial(_unless_empty, function))))

    def map(self, function: RowFunction) -> AnyArray:
        like = function(self._no_rows)
        parts = [
            da.from_delayed(task, (length, *like.shape[1:]), like.dtype, like)
            for task, length in zip(self._tasks(function), self._lengths, strict=True)
        ]
        return da.concatenate(parts, allow_unknown_chunksizes=True)

    def map_batches(self, function: RowFunction) -> Iterator[AnyArray]:
        return map(_compute, self._tasks(function))

    def fold(
        self, step: Callable[[State, Batch], State], start: State, shards: Shards[State] | None
    ) -> State:
        if shards is not None:
            empty, merge = shards
            tasks = self._tasks(lambda batch: step(empty(), batch))
            return merge(start, _compute(_tree(merge, tasks)))
        # Order matters, so the state travels from chunk to chunk.
        state = _node(start)
        for place in self._places():
            state = delayed(_apply)(delayed(partial)(step, state), *place, self._gaps)
        return _compute(state)  # type: ignore[no-any-return]

    def _tasks(self, function: Callable[[Batch], Any]) -> list[Any]:
        shared = _node(function)
        return [delayed(_apply)(shared, *place, self._gaps) for place in self._places()]

    def _places(self) -> list[tuple[Any, Any, float, int]]:
        starts = np.cumsum([0, *self._lengths[:-1]]).tolist()
        return list(zip(self._chunks, self._weights, starts, range(len(starts)), strict=True))

    def _split_weights(self, sample_weight: Any) -> list[Any]:
        if sample_weight is None or np.isscalar(sample_weight):
            return [sample_weight] * len(self._chunks)
        if math.isnan(sum(self._lengths)):
            self._lengths = list(_compute([chunk.shape[0] for chunk in self._chunks]))
        weights = open_weights(np.asarray(sample_weight), int(sum(self._lengths)))
        return np.split(np.asarray(weights), np.cumsum(self._lengths[:-1], dtype=int))


def _node(value: Any) -> Any:
    """The value as one node of the graph, so that a worker gets the arrays inside it once."""
    return delayed(lambda: value)()


def _apply(
    function: RowFunction, chunk: Any, weights: Any, start: float, index: int, gaps: bool
) -> Any:
    try:
        # A worker runs one task on each of its threads, so one thread is a task's share.
        first_row = 0 if math.isnan(start) else int(start)
        return function(open_batch(chunk, weights, 1, first_row, gaps=gaps))
    except ValueError as error:
        if math.isnan(start):
            raise ValueError(f"In chunk {index}: {error}") from error
        raise


def _by_name(partition: Any, names: list[Any]) -> Any:
    """Partitions that were read from different files may order their columns differently."""
    if len(partition.columns) != len(names) or set(partition.columns) != set(names):
        raise ValueError(f"A partition has the columns {list(partition.columns)}, not {names}.")
    if (partition.dtypes == "object").any() and Dataframe(partition).width != len(names):
        raise ValueError("A Dask DataFrame cannot hold lists. Stack them into a Dask array.")
    return partition if list(partition.columns) == names else partition[names]


def _unless_empty(function: Callable[[Batch], Any], batch: Batch) -> Any:
    return function(batch) if batch.n_rows else None


def _combine(operation: Callable[[Any, Any], Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return reduce(operation, present) if present else None


def _tree(operation: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """Combine in a fixed order, so the result is the same wherever the tasks ran."""
    combine = delayed(partial(_combine, operation))
    while len(parts) > 1:
        parts = [combine(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    return parts[0]


def _compute(tasks: Any) -> Any:
    if "distributed" not in sys.modules:  # its settings must not be made before it is imported
        return dask.base.compute(tasks)[0]
    # W travels in the graph on purpose: unlike scattered data, it outlives a lost worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return dask.base.compute(tasks)[0]


def _is_persisted(X: Any) -> bool:
    """Whether a cluster holds X. There is none unless `distributed` has been imported."""
    distributed = sys.modules.get("distributed")
    return distributed is not None and bool(distributed.futures_of(X))


def _cluster_threads() -> int:
    if (distributed := sys.modules.get("distributed")) is None:
        return thread_count(None)
    try:
        return max(int(sum(distributed.get_client().nthreads().values())), 1)
    except ValueError:  # there is no client, so Dask uses this machine's threads
        return thread_count(None)
