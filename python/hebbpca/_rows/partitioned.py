"""Rows that come in many batches: every statistic is the sum of the batches' own."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Arithmetic, Capabilities, Cost, Decoding, Frame, Moments, Precision
from hebbpca._rows.base import AS_STORED, Batch, Operator, Rows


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
    n_batches: int = 1

    @classmethod
    def of(cls, decoding: Decoding, batch: Batch) -> Self:
        moments = batch.moments(decoding)
        frame = Frame(moments.mean, np.ones(len(moments.mean)), 0, decoding)
        offered = batch.operator(frame).capabilities()
        return cls(
            moments,
            decoding,
            offered.cost,
            offered.float32,
            batch.dtype,
            batch.is_sparse,
            batch.n_bytes,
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
            self.n_batches + other.n_batches,
        )


@dataclass(frozen=True)
class _Witnessed:
    """A result, with the moments of the rows that it was taken over."""

    result: Any
    moments: Moments

    @classmethod
    def of(cls, function: Callable[[Batch], Any], decoding: Decoding, batch: Batch) -> Self:
        return cls(function(batch), batch.moments(decoding))

    def __add__(self, other: "_Witnessed") -> "_Witnessed":
        return _Witnessed(self.result + other.result, self.moments + other.moments)


class Partitioned(Rows):
    may_change = True  # whether each pass reads or computes the rows anew
    survey: Survey | None = None

    @abstractmethod
    def cost(self, survey: Survey) -> Cost:
        """What a pass costs, with the reading of the batches and the adding of their products."""

    def moments(self, decoding: Decoding = AS_STORED) -> Moments:
        if self.survey is not None:
            moments: Moments = self.total_of_same_rows(partial(_moments, decoding))
            return moments
        survey: Survey | None = self.total(partial(Survey.of, decoding))
        if survey is None:
            raise ValueError("X has 0 samples: all of its batches are empty.")
        self.survey, self.dtype, self.is_sparse = survey, survey.dtype, survey.is_sparse
        return survey.moments

    def operator(self, frame: Frame) -> Operator:
        assert self.survey is not None
        return _SumOfOperators(
            self, frame, Capabilities(self.cost(self.survey), self.survey.float32)
        )

    def total_of_same_rows(self, function: Callable[[Batch], Any]) -> Any:
        assert self.survey is not None
        if not self.may_change:
            return self.total(function)
        seen: _Witnessed | None = self.total(partial(_Witnessed.of, function, self.survey.decoding))
        first = self.survey.moments
        if seen is None or not _agree(first, seen.moments):
            n_rows = seen.moments.rows if seen else 0
            how = "other values" if n_rows == first.rows else f"{n_rows} rows, not {first.rows}"
            raise ValueError(
                f"The batches changed between passes: a later one gave {how}. Every pass must "
                "give the same rows. For data that can be read only once, use StreamingPCA."
            )
        return seen.result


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


# Functions of a batch stand at the top level, so that they pickle to reach Dask's workers.


def _moments(decoding: Decoding, batch: Batch) -> Moments:
    return batch.moments(decoding)


def _hebbian(frame: Frame, W: Array, precision: Precision, batch: Batch) -> Array:
    return batch.operator(frame).hebbian(W, precision)


def _scatter(frame: Frame, precision: Precision, batch: Batch) -> Array:
    return batch.operator(frame).scatter(precision)


def _agree(a: Moments, b: Moments) -> bool:
    """Whether these can be the same rows, in another order or cut in other places."""
    deviation = np.sqrt(a.scatter / a.weight)
    slack = 1e-10 * deviation + 1e-13 * a.magnitude
    return bool(
        a.rows == b.rows
        and abs(a.weight - b.weight) <= 1e-10 * a.weight
        and (np.abs(a.mean - b.mean) <= slack).all()
        and (np.abs(np.sqrt(b.scatter / a.weight) - deviation) <= slack).all()
    )
