"""The whole state of a stream. Every operation returns a new one, so none can fail halfway."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hebbpca._core import Moments, inner_products
from hebbpca._sources import Batch
from hebbpca._sources.checks import FLOAT32
from hebbpca._sources.host import HostBatch
from hebbpca._standardization import Standardization
from hebbpca._streaming.buffer import Buffer
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.summaries import SUMMARIES
from hebbpca._streaming.tally import Tally
from hebbpca._types import Array

_MOMENTS = ("rows", "weight", "mean", "scatter", "magnitude")


class Answer(NamedTuple):
    values: Array
    vectors: Array
    standardization: Standardization
    moments: Moments


class Landmark(NamedTuple):
    """The answer at an earlier point, which later signs follow.

    It is renewed by rule as rows come in, and never because someone looked.
    """

    vectors: Array
    rows: int = 0
    weight: float = 0
    variance: float = 0  # in all, about the mean


@dataclass(frozen=True)
class Stream:
    tally: Tally
    buffer: Buffer
    landmark: Landmark
    dtype: np.dtype[Any]
    cache: dict[str, Any] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def empty(cls, plan: Plan, n_threads: int) -> Self:
        landmark = Landmark(np.zeros((plan.n_features, 0)))
        return cls(Tally.empty(plan, n_threads), Buffer(), landmark, FLOAT32)

    @property
    def plan(self) -> Plan:
        return self.tally.plan

    @property
    def n_rows(self) -> int:
        return self.tally.moments.rows + self.buffer.n_rows

    def with_batch(self, batch: Batch, report: Callable[[int], object] | None = None) -> Self:
        if batch.n_rows == 0:
            return self
        plan, tally, buffer = self.plan, self.tally, self.buffer
        n_threads = batch.n_threads
        if plan.solver == "sanger" and not isinstance(batch, HostBatch):
            raise ValueError(
                "solver='sanger' learns a row at a time on the CPU. Use solver='block' on a "
                "device, or pass a NumPy array."
            )
        dtype = np.promote_types(self.dtype, batch.dtype)
        rows_to_pay = (
            plan.n_features * plan.width * batch.n_rows // (batch.n_entries + batch.n_rows)
        )
        for part in batch.split(max(tally.summary.rows_per_update, 4 * plan.width, rows_to_pay)):
            if report is not None:
                report(part.n_rows)
            seen = tally.moments.rows
            if buffer.blocks or not plan.is_enough_for_update(part.n_rows, part.n_entries, seen):
                buffer = buffer.with_batch(part)
                if not plan.is_enough_for_update(buffer.n_rows, buffer.n_entries, seen):
                    continue
                part, buffer = buffer.as_batch(n_threads), Buffer()
            tally = tally.with_batch(part, n_threads, is_float32=dtype == FLOAT32)
        return type(self)(tally, buffer, self.landmark, dtype)

    def joined(self, other: Self, n_threads: int) -> Self:
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        tally = self._flushed(n_threads).joined(other._flushed(n_threads), n_threads)
        return type(self)(tally, Buffer(), self.landmark, np.promote_types(self.dtype, other.dtype))

    def under(self, plan: Plan) -> Self:
        return replace(self, tally=replace(self.tally, plan=plan))

    def settled(self, rows_before: int, n_threads: int) -> Self:
        """The stream with its landmark renewed, if that is cheap or the components may be far."""
        mark, moments, plan = self.landmark, self.tally.moments, self.plan
        fresh_rows = self.n_rows - mark.rows
        is_cheap = self.n_rows - rows_before >= 8 and plan.n_features * plan.width <= 2**16
        is_due = 4 * fresh_rows >= min(mark.rows, plan.half_life or math.inf)
        if not self.buffer.blocks:
            # Solving the covariance costs about as much as taking in 2n rows.
            rows_between = 20 * plan.n_features if plan.solver == "exact" else 0
            has_grown = moments.weight >= 1.25 * mark.weight
            has_spread = moments.scatter.sum() >= 1.25 * mark.variance
            is_due = is_due or has_grown or has_spread or fresh_rows > rows_between
        return self._renewed(n_threads) if fresh_rows and (is_cheap or is_due) else self

    def answer(self, n_threads: int) -> Answer:
        if "answer" not in self.cache:
            tally = self._flushed(n_threads)
            values, vectors = tally.eigenpairs(n_threads)
            vectors = vectors * _signs(vectors, self.landmark.vectors, n_threads)
            self.cache["answer"] = Answer(values, vectors, tally.standardization, tally.moments)
        return self.cache["answer"]  # type: ignore[no-any-return]

    def export(self) -> dict[str, Any]:
        tally = self.tally
        return {
            "plan": asdict(self.plan),
            "moments": {name: getattr(tally.moments, name) for name in _MOMENTS},
            "doubly_faded": tally.doubly_faded,
            "summary": dict(vars(tally.summary)),
            "buffer": self.buffer.export(),
            "landmark": self.landmark._asdict(),
            "dtype": self.dtype.name,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        plan = Plan(**state["plan"])
        moments = Moments(*(state["moments"][name] for name in _MOMENTS))
        summary = SUMMARIES[plan.solver](**state["summary"])
        return cls(
            Tally(plan, moments, state["doubly_faded"], summary),
            Buffer.restore(state["buffer"]),
            Landmark(**state["landmark"]),
            np.dtype(state["dtype"]),
        )

    def _flushed(self, n_threads: int) -> Tally:
        if not self.buffer.blocks:
            return self.tally
        return self.tally.with_batch(self.buffer.as_batch(n_threads), n_threads, is_float32=False)

    def _renewed(self, n_threads: int) -> Self:
        answer = self.answer(n_threads)
        landmark = Landmark(
            # A component with no variance is arbitrary, and no guide to a sign.
            answer.vectors[:, : np.count_nonzero(answer.values)],
            self.n_rows,
            answer.moments.weight,
            float(answer.moments.scatter.sum()),
        )
        renewed = replace(self, landmark=landmark)
        renewed.cache["answer"] = answer
        return renewed


def _signs(vectors: Array, earlier: Array, n_threads: int) -> Array:
    """Follow a component's earlier self; else the one it swapped with; else its largest entry."""
    k, known = vectors.shape[1], min(vectors.shape[1], earlier.shape[1])
    cues = np.zeros(k)
    if known:
        cosines = inner_products(earlier, vectors, n_threads)
        cues = cosines[np.abs(cosines).argmax(axis=0), np.arange(k)]
        own = cosines.diagonal()
        cues[:known] = np.where(np.abs(own) > 0.2, own, cues[:known])
    for i in np.flatnonzero(np.abs(cues) < 0.05):
        cues[i] = vectors[np.abs(vectors[:, i]).argmax(), i]
    return np.where(cues < 0, -1.0, 1.0)
