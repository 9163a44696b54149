"""The whole state of a stream. Every operation returns a new one, so none can fail halfway."""

from collections.abc import Callable
from dataclasses import field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from hebbpca._common.inputs import FLOAT32, LARGEST_VALUE, result_dtype
from hebbpca._common.records import record
from hebbpca._common.types import Array
from hebbpca._core import Moments, are_within
from hebbpca._pca.standardization import SMALLEST_VALUE, Standardization
from hebbpca._rows import Batch, Rows
from hebbpca._streaming.buffer import Buffer
from hebbpca._streaming.columns import measure
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.signs import SignReference
from hebbpca._streaming.summaries import SUMMARIES, Findings
from hebbpca._streaming.totals import Totals


class Answer(NamedTuple):
    findings: Findings
    standardization: Standardization
    moments: Moments

    @property
    def values(self) -> Array:
        return self.findings.values

    @property
    def vectors(self) -> Array:
        return self.findings.vectors


@record
class Stream:
    totals: Totals
    buffer: Buffer
    signs: SignReference
    dtype: np.dtype[Any]
    cache: dict[str, Any] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def empty(cls, plan: Plan, n_threads: int) -> Self:
        signs = SignReference(np.zeros((plan.n_features, 0)))
        return cls(Totals.empty(plan, n_threads), Buffer(), signs, FLOAT32)

    @property
    def plan(self) -> Plan:
        return self.totals.plan

    @property
    def n_rows(self) -> int:
        return self.totals.n_rows + self.buffer.n_rows

    def with_rows(self, rows: Rows) -> "Stream":
        """Distributed rows are taken in where they are, if the streams can then be joined."""
        shards = partial(Stream.empty, self.plan, 1), partial(Stream.joined, n_threads=1)
        return rows.fold(Stream.with_batch, self, shards if self.plan.can_merge else None)

    def with_batch(self, batch: Batch, report: Callable[[int], object] | None = None) -> Self:
        if batch.n_rows == 0:
            return self
        if self.plan.solver == "sanger" and not batch.is_on_host:
            raise ValueError(
                "solver='sanger' learns a row at a time on the CPU. Use solver='block' on a "
                "device, or pass a NumPy array."
            )
        stream, dtype = self, np.promote_types(self.dtype, batch.dtype)
        for part in batch.split(self._rows_per_update(batch)):
            if report is not None:
                report(part.n_rows)
            stream = type(self)(*stream._take(part, dtype), self.signs, dtype)
        return stream

    def with_plain_rows(self, X: Array) -> Self | None:
        """A shortcut for an array of a few ordinary numbers, which only has to wait in the buffer.

        It returns None for any other array, and `with_rows` then takes it in or names its fault.
        """
        totals, buffer = self.totals, self.buffer
        plan = totals.plan
        if X.dtype.kind not in "biuf" or X.shape[1:] != (plan.n_features,) or not X.size:
            return None
        n_rows, n_entries = buffer.n_rows + len(X), buffer.n_entries + X.size
        if X.itemsize > 8 or plan.is_enough_for_update(n_rows, n_entries, totals.n_rows):
            return None
        own = X.astype(result_dtype(X.dtype), "C")
        if not are_within(own, SMALLEST_VALUE, LARGEST_VALUE, plan.takes_gaps):
            return None
        dtype = self.dtype if own.dtype is self.dtype else np.promote_types(self.dtype, own.dtype)
        return type(self)(totals, buffer.with_block(own, None, X.size), self.signs, dtype)

    def joined(self, other: Self, n_threads: int) -> Self:
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        dtype = np.promote_types(self.dtype, other.dtype)
        totals = self._flushed(n_threads).joined(other._flushed(n_threads), dtype, n_threads)
        return type(self)(totals, Buffer(), self.signs, dtype)

    def with_buffer_emptied(self, n_threads: int) -> Self:
        return type(self)(self._flushed(n_threads), Buffer(), self.signs, self.dtype)

    def under(self, plan: Plan) -> Self:
        columns = replace(self.totals.columns, plan=plan)
        return replace(self.as_read(), totals=replace(self.totals, columns=columns))

    def answer(self, n_threads: int) -> Answer:
        if "answer" not in self.cache:
            self.cache["answer"] = self._solve(n_threads)
        return self.cache["answer"]  # type: ignore[no-any-return]

    def as_read(self) -> Self:
        """With the components for its sign reference, if they have been read."""
        return self._marked(self.cache["answer"]) if "answer" in self.cache else self

    @property
    def is_settled(self) -> bool:
        """Whether its sign reference is recent enough for more rows."""
        if "answer" in self.cache:
            return False
        signs = self.signs
        has_doubled = self.n_rows >= 2 * signs.rows  # early components turn fastest
        if signs.vectors.size == 0:
            return not has_doubled
        return not (has_doubled and self.buffer.blocks) and not signs.is_stale(self.totals)

    def settled(self, n_threads: int) -> Self:
        """With its sign reference brought up to date. Only the first one takes a solve."""
        if self.is_settled or "answer" in self.cache:
            return self.as_read()
        if self.signs.vectors.shape[1] == 0:  # no variance so far
            return self._marked(self._solve(n_threads))
        has_doubled = self.n_rows >= 2 * self.signs.rows
        totals = self._flushed(n_threads) if has_doubled else self.totals
        return replace(self, signs=self.signs.followed(totals, n_threads))

    def _rows_per_update(self, batch: Batch) -> int:
        plan, n_rows = self.plan, batch.n_rows
        most = SUMMARIES[plan.solver].rows_per_update
        if plan.solver == "exact" and plan.takes_gaps and plan.half_life is None:
            return n_rows  # so that a gap's mean is that of the whole batch
        if plan.solver == "exact":
            most *= batch.part_size
        rows_to_pay = plan.n_features * plan.width * n_rows // (batch.n_entries + n_rows)
        return max(most, 4 * plan.width, rows_to_pay)

    def _take(self, part: Batch, dtype: np.dtype[Any]) -> tuple[Totals, Buffer]:
        """Into the totals, if there are rows enough for an update, and else into the buffer."""
        plan, totals, buffer, n_threads = self.plan, self.totals, self.buffer, part.n_threads
        is_enough = plan.is_enough_for_update(part.n_rows, part.n_entries, totals.n_rows)
        if is_enough and buffer.blocks and not part.is_on_host:  # it is too large to fetch
            totals = totals.with_batch(buffer.as_batch_beside(part), dtype, n_threads)
        elif buffer.blocks or not is_enough:
            buffer = buffer.with_batch(part, gaps=plan.takes_gaps)
            if not plan.is_enough_for_update(buffer.n_rows, buffer.n_entries, totals.n_rows):
                if buffer.ends_with_tiny_values():
                    # A trial. If the update would refuse these rows, they must not wait for it.
                    totals.columns.merged(measure(buffer.as_batch(n_threads), plan)[1], dtype)
                return totals, buffer
            part = buffer.as_batch_beside(part)
        return totals.with_batch(part, dtype, n_threads), Buffer()

    def _flushed(self, n_threads: int) -> Totals:
        if not self.buffer.blocks:
            return self.totals
        waiting = self.buffer.as_batch(n_threads)
        return self.totals.with_batch(waiting, self.dtype, n_threads, needs_float64=True)

    def _solve(self, n_threads: int) -> Answer:
        totals = self._flushed(n_threads)
        found, columns = totals.findings(n_threads), totals.columns
        found = found._replace(vectors=self.signs.aligned(found.vectors, n_threads))
        return Answer(found, columns.standardization, columns.running.moments)

    def _marked(self, answer: Answer) -> Self:
        # A component with no variance is arbitrary, and no guide to a sign.
        vectors = answer.vectors[:, : np.count_nonzero(answer.values)]
        return replace(self, signs=SignReference(vectors, self.n_rows))
