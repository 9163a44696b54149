"""Rows that come in many batches: every statistic is the sum of the batches' own."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hebbpca._common.memory import memory_limit
from hebbpca._common.types import Array
from hebbpca._core import (
    Arithmetic,
    Capabilities,
    Cost,
    Decoding,
    Frame,
    Gram,
    LocalOperator,
    Moments,
    Precision,
)
from hebbpca._rows.base import AS_STORED, BATCH_ELEMENTS, Batch, Operator, Rows
from hebbpca._rows.evidence import ResultWithEvidence
from hebbpca._rows.gathering import stacked
from hebbpca._rows.host import HostBatch

if TYPE_CHECKING:
    from hebbpca._rows.opening import BatchOpener


@dataclass(frozen=True)
class Survey:
    """What a first pass learns."""

    moments: Moments
    decoding: Decoding  # that the moments were taken through
    cost: Cost  # of the batches' products, one after another
    float32: Arithmetic | None
    dtype: np.dtype[Any]
    is_sparse: bool
    n_bytes: int
    gram_cost: float  # of each row of the Gram matrix; infinite if the host cannot form one
    fingerprints: tuple[int, ...]  # of the batches that have one
    n_batches: int = 1

    @classmethod
    def of(cls, decoding: Decoding, may_change: bool, batch: Batch) -> Self:
        moments = batch.moments(decoding)
        frame = Frame(moments.mean, np.ones(len(moments.mean)), 0, decoding)
        offered = batch.operator(frame).capabilities()
        gram = offered.gram if isinstance(batch, HostBatch) else None
        fingerprint = batch.fingerprint() if may_change else None
        return cls(
            moments,
            decoding,
            offered.cost,
            offered.float32,
            batch.dtype,
            batch.is_sparse,
            batch.n_bytes,
            gram.cost / gram.side if gram else math.inf,
            () if fingerprint is None else (fingerprint,),
        )

    def __add__(self, other: "Survey") -> "Survey":
        a, b = self.cost, other.cost
        float32 = None
        if self.float32 and other.float32:
            float32 = max(self.float32, other.float32, key=lambda arithmetic: arithmetic.roundoff)
        return Survey(
            self.moments + other.moments,
            self.decoding,
            Cost(
                a.latency + b.latency, a.read + b.read, a.column + b.column, a.scatter + b.scatter
            ),
            float32,
            np.promote_types(self.dtype, other.dtype),
            self.is_sparse and other.is_sparse,
            self.n_bytes + other.n_bytes,
            self.gram_cost + other.gram_cost,
            self.fingerprints + other.fingerprints,
            self.n_batches + other.n_batches,
        )


class Partitioned(Rows):
    may_change = True  # whether each pass reads or computes the rows anew
    survey: Survey | None = None
    is_spent_by_a_pass = False  # as a generator is
    _trusts_fingerprints = True

    @abstractmethod
    def opened(self, opener: "BatchOpener") -> Self:
        """The rows, ready for one call of an estimator."""

    @abstractmethod
    def cost(self, survey: Survey) -> Cost:
        """What a pass costs, with the reading of the batches and the adding of their products."""

    def moments(self, decoding: Decoding = AS_STORED) -> Moments:
        if self.survey is not None:
            moments: Moments = self.total_of_same_rows(partial(_moments, decoding))
            return moments
        survey: Survey | None = self.total(partial(Survey.of, decoding, self.may_change))
        if survey is None:
            raise ValueError("X has 0 samples: all of its batches are empty.")
        self.survey, self.dtype, self.is_sparse = survey, survey.dtype, survey.is_sparse
        return survey.moments

    def operator(self, frame: Frame) -> Operator:
        assert self.survey is not None
        cost = self.cost(self.survey)
        gram = _gram_of(self.survey, cost, len(frame.centre))
        return _SumOfOperators(self, frame, Capabilities(cost, self.survey.float32, gram))

    def total_of_same_rows(self, function: Callable[[Batch], Any]) -> Any:
        assert self.survey is not None
        if not self.may_change:
            return self.total(function)
        first, fingerprints = self.survey.moments, self.survey.fingerprints
        known = frozenset(fingerprints if self._trusts_fingerprints else ())
        seen: ResultWithEvidence | None = self.total(
            partial(ResultWithEvidence.of, function, self.survey.decoding, known)
        )
        if seen is None or not seen.shows(fingerprints, first):
            n_rows = seen.n_rows if seen else 0
            if seen and seen.recognized and n_rows == first.rows:
                # The other batches may hold the same rows in other cuts, which only moments tell.
                self._trusts_fingerprints = False
                return self.total_of_same_rows(function)
            how = "other values" if n_rows == first.rows else f"{n_rows} rows, not {first.rows}"
            raise ValueError(
                f"The batches changed between passes: a later one gave {how}. Every pass must "
                "give the same rows. For data that can be read only once, use StreamingPCA."
            )
        return seen.result


def _gram_of(survey: Survey, cost: Cost, width: int) -> Gram | None:
    """Wide rows have a Gram matrix, for which they are brought together in memory.

    That always takes less than their scatter would. But if they are large, it is priced as the
    scatter, so that "auto" does not load them only to save time.
    """
    n_rows = survey.moments.rows
    if n_rows >= width or survey.gram_cost == math.inf or survey.n_bytes > memory_limit() / 4:
        return None
    seconds = survey.gram_cost * n_rows
    is_small = survey.n_bytes <= 16 * BATCH_ELEMENTS
    return Gram(n_rows, seconds if is_small else max(seconds, cost.scatter))


@dataclass(frozen=True)
class _SumOfOperators:
    rows: Partitioned
    frame: Frame
    declared: Capabilities

    @property
    def n_features(self) -> int:
        return len(self.frame.centre)

    def capabilities(self) -> Capabilities:
        return self.declared

    def hebbian(self, W: Array, precision: Precision) -> Array:
        return np.asarray(self.rows.total_of_same_rows(partial(_hebbian, self.frame, W, precision)))

    def scatter(self, precision: Precision) -> Array:
        return np.asarray(self.rows.total_of_same_rows(partial(_scatter, self.frame, precision)))

    def gram(self, precision: Precision) -> Array:
        return self._in_memory.gram(precision)

    def combine(self, outputs: Array) -> Array:
        return self._in_memory.combine(outputs)

    @cached_property
    def _in_memory(self) -> LocalOperator:
        """All the rows from one pass, since the next may order them otherwise."""
        return stacked(self.rows.total_of_same_rows(_own_copy)).operator(self.frame)


# Functions of a batch stand at the top level, so that they pickle to reach Dask's workers.


def _moments(decoding: Decoding, batch: Batch) -> Moments:
    return batch.moments(decoding)


def _hebbian(frame: Frame, W: Array, precision: Precision, batch: Batch) -> Array:
    return batch.operator(frame).hebbian(W, precision)


def _scatter(frame: Frame, precision: Precision, batch: Batch) -> Array:
    operator: Any = batch.operator(frame)  # that of any batch can form its scatter
    return np.asarray(operator.scatter(precision))


def _own_copy(batch: Batch) -> list[HostBatch]:
    assert isinstance(batch, HostBatch)
    own = batch.detached()
    return [HostBatch(own.X, own.weights, own.n_threads, own.first_row)]
