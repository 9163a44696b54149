"""Rows that are read a batch at a time, in this process."""

import copy
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hebbpca._common.files import WatchedFiles
from hebbpca._common.types import AnyArray
from hebbpca._core import DISK_BYTES_PER_SECOND, SECONDS_PER_BATCH, SECONDS_PER_SUMMED_VALUE, Cost
from hebbpca._rows.base import Batch, RowFunction, Shards, State
from hebbpca._rows.gathering import gathered
from hebbpca._rows.partitioned import Partitioned, Survey

if TYPE_CHECKING:
    from hebbpca._rows.opening import BatchOpener


class BatchRows(Partitioned):
    """A new kind of rows needs only `read`. The rest is done here."""

    reuses_memory = False  # whether reading a batch may overwrite the one before
    files = WatchedFiles()  # that it reads, if they are known

    @abstractmethod
    def read(self) -> Iterable[Any]:
        """Start a pass. Yield arrays, or `Weighted` ones."""

    def opened(self, opener: "BatchOpener") -> Self:
        """Their first batch is read."""
        rows = copy.copy(self)
        rows._open(opener)
        return rows

    def _open(self, opener: "BatchOpener") -> None:
        opener.check_weights(self.known_length)
        self._opener, batches = opener, opener.batches(self._watched())
        if (first := next(batches, None)) is None:
            raise ValueError(
                "X has 0 samples: it gave no batches. A function must return a fresh iterator "
                "each time that it is called."
            )
        self.n_features, self.dtype = first.n_features, first.dtype
        self.column_labels = first.column_labels
        self._no_rows, self.stored_dtype = first.rows(0, 0), first.stored_dtype
        self._begun: Iterator[Batch] | None = chain([first], batches)

    def cost(self, survey: Survey) -> Cost:
        cost, n_batches = survey.cost, survey.n_batches
        adding = SECONDS_PER_SUMMED_VALUE * self.n_features * n_batches
        return Cost(
            cost.latency + cost.read + SECONDS_PER_BATCH * n_batches,
            max(cost.read, survey.n_bytes / DISK_BYTES_PER_SECOND),
            cost.column + adding,
            cost.scatter + adding * self.n_features,
        )

    def total(self, function: Callable[[Batch], Any]) -> Any:
        total = None
        for part in _overlapped(function, (batch for batch in self._joined() if batch.n_rows)):
            total = part if total is None else total + part
            del part  # an n×n sum should not outlive its batch
        return total

    def map(self, function: RowFunction) -> AnyArray:
        parts = list(_overlapped(function, self._joined()))
        if not parts:
            raise ValueError("The batches changed between passes: a later one gave no rows.")
        are_numpy = all(isinstance(part, np.ndarray) for part in parts)
        if are_numpy:
            return self._no_rows.deliver(np.concatenate(parts))
        return self._no_rows.deliver(self._no_rows.concatenate(parts))

    def map_batches(self, function: RowFunction) -> Iterator[AnyArray]:
        return _overlapped(lambda batch: batch.map(function), self._as_given())

    def fold(
        self, step: Callable[[State, Batch], State], start: State, shards: Shards[State] | None
    ) -> State:
        state = start

        def advance(batch: Batch) -> None:
            nonlocal state
            state = step(state, batch)

        deque(_overlapped(advance, self._as_given()), maxlen=0)
        return state

    def _watched(self) -> Iterator[Any]:
        with self.files.unchanged():
            yield from self.read()

    def _as_given(self) -> Iterator[Batch]:
        # The next read may refill the same buffer while we compute on this one.
        return (batch.detached() if self.reuses_memory else batch for batch in self._pass())

    def _joined(self) -> Iterator[Batch]:
        """For work that does not depend on the cuts. Where batches are copied, they are joined."""
        return gathered(self._pass()) if self.reuses_memory else self._pass()

    def _pass(self) -> Iterator[Batch]:
        batches, self._begun = self._begun or self._opener.batches(self._watched()), None
        for batch in batches:
            if batch.n_features != self.n_features:
                raise ValueError(
                    f"The batch at row {batch.first_row} has {batch.n_features} features, and "
                    f"the first had {self.n_features}."
                )
            if batch.column_labels != self.column_labels:
                raise ValueError(
                    f"The batch at row {batch.first_row} has the columns {batch.column_labels}, "
                    f"and the first had {self.column_labels}."
                )
            yield batch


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
            if batch.is_on_host:
                pending = pool.submit(function, batch)
            else:  # a device's stream and settings belong to the caller's thread
                yield function(batch)
        if pending is not None:
            yield pending.result()
    finally:
        pool.shutdown(wait=pending is None or pending.done())
