"""All that a stream has taken in: its columns' moments, and a summary of its scatter."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.inputs import FLOAT32
from hebbpca._common.memory import memory_limit
from hebbpca._common.types import Array
from hebbpca._core import Arrival, StreamContext
from hebbpca._rows import Batch
from hebbpca._streaming.columns import Columns, measure
from hebbpca._streaming.on_device import beside
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.summaries import SUMMARIES, Findings, Summary


@dataclass(frozen=True)
class Totals:
    """The summary is in the frame that the columns give, and is rescaled whenever that moves."""

    columns: Columns
    summary: Summary

    @classmethod
    def empty(cls, plan: Plan, n_threads: int) -> Self:
        columns = Columns.empty(plan)
        return cls(columns, SUMMARIES[plan.solver].cls.empty(_context(columns, n_threads)))

    @cached_property
    def plan(self) -> Plan:
        return self.columns.plan

    @cached_property
    def n_rows(self) -> int:
        return self.columns.running.moments.rows

    def with_batch(
        self, batch: Batch, dtype: np.dtype[Any], n_threads: int, *, needs_float64: bool = False
    ) -> Self:
        """`dtype` is that of all the rows so far."""
        plan, kept = self.plan, self.plan.retention(batch.n_rows)
        batch, new = measure(batch, plan)
        after = self.columns.merged(new, dtype)
        context = _context(after, n_threads)
        summary = self._rescaled(after.gain, kept, context)
        frame, trace = self.columns.running.faded(kept).frame_for_batch(
            new.moments, after.gain, plan.is_kept_centred, plan.takes_gaps
        )
        if trace > 0:
            # With scale=True, a column's gain can grow hugely later on, and magnify its rounding
            # error. A spread of 0 makes the products subtract the centre first, which avoids that.
            if plan.scale:
                frame = _core.Frame(frame.centre, frame.gain, 0, frame.decoding)
            is_float32 = dtype == FLOAT32 and not needs_float64
            arrival = Arrival(trace, is_float32, self.n_rows)
            summary = beside(batch, summary, context).updated(
                batch.operator(frame), arrival, context
            )
        return type(self)(after, summary)

    def joined(self, other: Self, dtype: np.dtype[Any], n_threads: int) -> Self:
        mine, theirs = self.columns.running, other.columns.running
        after = self.columns.merged(theirs, dtype)
        context = _context(after, n_threads)
        between = mine.row_between(theirs, after.gain) * self.plan.is_kept_centred
        first, second = (part._rescaled(after.gain, 1, context).on_host() for part in (self, other))
        return type(self)(after, first.joined(second, between, context))

    def findings(self, n_threads: int) -> Findings:
        plan, seen = self.plan, self.columns.standardization
        if seen.trace == 0:
            count = 1 if plan.share else plan.count
            return Findings(np.zeros(count), np.eye(plan.n_features, count))
        request, context = self._request(), _context(self.columns, n_threads)
        summary = self._rescaled(self.columns.final_gain, 1, context).on_host()
        if plan.is_kept_centred and not plan.center:
            # Σwxxᵀ = the scatter about the mean + Σw·mean·meanᵀ
            mean_row = math.sqrt(seen.weight) * self.columns.running.moments.mean * seen.gain
            context = _context(self.columns, n_threads, request.diagonal)
            summary = summary.joined(summary.empty(context), mean_row, context)
        found = Findings(*summary.findings(request, context))
        found.vectors[np.ix_(~seen.takes_part, found.values > 0)] = 0
        return found

    def follow(self, earlier: Array, count: int, n_threads: int) -> Array:
        """Up to `count` rough components, at far less cost than a solve."""
        return self.summary.follow(earlier, count, _context(self.columns, n_threads))

    def _request(self) -> _core.Request:
        plan, seen = self.plan, self.columns.standardization
        request = _core.Request()
        request.count, request.share, request.trace = plan.count, plan.share, seen.trace
        request.diagonal = self.columns.without_rounding(seen.diagonal)
        request.rank = min(int(np.count_nonzero(seen.takes_part)), self.n_rows - plan.center)
        request.seed, request.memory = _seed(self.columns), memory_limit()
        return request

    def _rescaled(self, gain: Array, kept: float, context: StreamContext) -> Summary:
        """The summary under another gain, and faded by `kept`."""
        factors, growth = _core.rescaling(self.columns.diagonal, self.columns.gain, gain, kept)
        if (factors == 1).all():
            return self.summary
        return self.summary.rescaled(factors, growth, context)


def _seed(columns: Columns) -> int:
    return columns.plan.seed << 32 ^ columns.running.moments.rows


def _context(columns: Columns, n_threads: int, diagonal: Array | None = None) -> StreamContext:
    if diagonal is None:
        diagonal = columns.without_rounding(columns.diagonal)
    plan = columns.plan
    return StreamContext(plan.count, plan.width, diagonal, _seed(columns), n_threads)
