"""The whole state of a stream. Every operation returns a new one, so none can fail halfway."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hebbpca._common.inputs import FLOAT32
from hebbpca._common.types import Array
from hebbpca._core import Moments
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Batch
from hebbpca._streaming.buffer import Buffer
from hebbpca._streaming.landmark import Landmark
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.totals import Totals


class Answer(NamedTuple):
    values: Array
    vectors: Array
    standardization: Standardization
    moments: Moments


@dataclass(frozen=True)
class Stream:
    totals: Totals
    buffer: Buffer
    landmark: Landmark
    dtype: np.dtype[Any]
    cache: dict[str, Any] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def empty(cls, plan: Plan, n_threads: int) -> Self:
        landmark = Landmark(np.zeros((plan.n_features, 0)))
        return cls(Totals.empty(plan, n_threads), Buffer(), landmark, FLOAT32)

    @property
    def plan(self) -> Plan:
        return self.totals.plan

    @property
    def n_rows(self) -> int:
        return self.totals.moments.rows + self.buffer.n_rows

    def with_batch(self, batch: Batch, report: Callable[[int], object] | None = None) -> Self:
        if batch.n_rows == 0:
            return self
        plan, totals, buffer = self.plan, self.totals, self.buffer
        n_threads = batch.n_threads
        if plan.solver == "sanger" and not batch.is_on_host:
            raise ValueError(
                "solver='sanger' learns a row at a time on the CPU. Use solver='block' on a "
                "device, or pass a NumPy array."
            )
        dtype = np.promote_types(self.dtype, batch.dtype)
        rows_to_pay = (
            plan.n_features * plan.width * batch.n_rows // (batch.n_entries + batch.n_rows)
        )
        for part in batch.split(max(totals.summary.rows_per_update, 4 * plan.width, rows_to_pay)):
            if report is not None:
                report(part.n_rows)
            seen = totals.moments.rows
            if buffer.blocks or not plan.is_enough_for_update(part.n_rows, part.n_entries, seen):
                buffer = buffer.with_batch(part)
                if not plan.is_enough_for_update(buffer.n_rows, buffer.n_entries, seen):
                    continue
                part, buffer = buffer.as_batch(n_threads), Buffer()
            totals = totals.with_batch(part, n_threads, is_float32=dtype == FLOAT32)
        return type(self)(totals, buffer, self.landmark, dtype)

    def joined(self, other: Self, n_threads: int) -> Self:
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        totals = self._flushed(n_threads).joined(other._flushed(n_threads), n_threads)
        return type(self)(totals, Buffer(), self.landmark, np.promote_types(self.dtype, other.dtype))

    def under(self, plan: Plan) -> Self:
        return replace(self, totals=replace(self.totals, plan=plan))

    def settled(self, rows_before: int, n_threads: int) -> Self:
        """The stream with its landmark renewed, if that is cheap or the components may be far."""
        mark, moments, plan = self.landmark, self.totals.moments, self.plan
        n, fresh_rows = plan.n_features, self.n_rows - mark.rows
        memory = min(mark.rows, plan.half_life or math.inf)
        is_small = n * plan.width <= 2**16
        if not fresh_rows:
            return self
        if is_small and self.n_rows - rows_before >= 8:
            return self._renewed(n_threads)
        if self.buffer.blocks:
            return self._renewed(n_threads) if 4 * fresh_rows >= memory else self
        if plan.solver != "exact":
            return self._renewed(n_threads)

        # Solving the covariance costs as much as taking in about 4n rows. Following a few of its
        # eigenvectors is far cheaper, but can miss a new one, so it does not replace every solve.
        is_overdue = self.n_rows // (40 * n) > mark.rows // (40 * n)
        can_follow = not is_small and mark.vectors.shape[1] == plan.count <= n // 8
        step = 1 / 8 if can_follow else 1 / 4
        if not (is_overdue or fresh_rows >= step * memory or mark.is_outgrown(moments, 1 + step)):
            return self
        if is_overdue or not can_follow or mark.is_outgrown(moments, 2):
            return self._renewed(n_threads)
        vectors = mark.aligned(self.totals.eigenvectors_near(mark.vectors, n_threads), n_threads)
        return self._marked(vectors, moments)

    def answer(self, n_threads: int) -> Answer:
        if "answer" not in self.cache:
            totals = self._flushed(n_threads)
            values, vectors = totals.eigenpairs(n_threads)
            vectors = self.landmark.aligned(vectors, n_threads)
            self.cache["answer"] = Answer(values, vectors, totals.standardization, totals.moments)
        return self.cache["answer"]  # type: ignore[no-any-return]

    def _flushed(self, n_threads: int) -> Totals:
        if not self.buffer.blocks:
            return self.totals
        return self.totals.with_batch(self.buffer.as_batch(n_threads), n_threads, is_float32=False)

    def _renewed(self, n_threads: int) -> Self:
        answer = self.answer(n_threads)
        # A component with no variance is arbitrary, and no guide to a sign.
        renewed = self._marked(answer.vectors[:, : np.count_nonzero(answer.values)], answer.moments)
        renewed.cache["answer"] = answer
        return renewed

    def _marked(self, vectors: Array, moments: Moments) -> Self:
        landmark = Landmark(vectors, self.n_rows, moments.weight, float(moments.scatter.sum()))
        return replace(self, landmark=landmark)
