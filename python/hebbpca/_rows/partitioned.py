"""Rows that come in many batches: every statistic is the sum of the batches' own."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Cost, Frame, Moments, Precision
from hebbpca._rows.base import Batch, Source


@dataclass(frozen=True)
class Survey:
    """What a first pass learns."""

    moments: Moments
    cost: Cost
    dtype: np.dtype[Any]
    n_bytes: int
    n_batches: int = 1

    @classmethod
    def of(cls, batch: Batch) -> Self:
        return cls(batch.moments(), batch.cost(), batch.dtype, getattr(batch, "n_bytes", 0))

    def __add__(self, other: "Survey") -> "Survey":
        a, b = self.cost, other.cost
        cost = Cost(
            a.latency + b.latency,
            a.read + b.read,
            a.column + b.column,
            a.scatter + b.scatter,
            a.float32_is_faster and b.float32_is_faster,
        )
        return Survey(
            self.moments + other.moments,
            cost,
            np.promote_types(self.dtype, other.dtype),
            self.n_bytes + other.n_bytes,
            self.n_batches + other.n_batches,
        )


@dataclass(frozen=True)
class _Witnessed:
    """A product, with the moments of the rows that it was taken over."""

    product: Array
    moments: Moments

    @classmethod
    def of(cls, function: Callable[[Batch], Array], batch: Batch) -> Self:
        return cls(function(batch), batch.moments())

    def __add__(self, other: "_Witnessed") -> "_Witnessed":
        return _Witnessed(self.product + other.product, self.moments + other.moments)


class Partitioned(Source):
    may_change = True  # whether each pass reads or computes the rows anew
    survey: Survey

    @abstractmethod
    def total(self, function: Callable[[Batch], Any]) -> Any:
        """The sum of the function over the batches that have rows; None if none has."""

    def moments(self) -> Moments:
        survey: Survey | None = self.total(Survey.of)
        if survey is None:
            raise ValueError("X has 0 samples: all of its batches are empty.")
        self.survey, self.dtype = survey, survey.dtype
        return self.survey.moments

    def hebbian(self, frame: Frame, W: Array, precision: Precision) -> Array:
        return self._product(partial(_hebbian, frame, W, precision))

    def scatter(self, frame: Frame, precision: Precision) -> Array:
        return self._product(partial(_scatter, frame, precision))

    def _product(self, function: Callable[[Batch], Array]) -> Array:
        if not self.may_change:
            return self.total(function)  # type: ignore[no-any-return]
        seen: _Witnessed | None = self.total(partial(_Witnessed.of, function))
        first = self.survey.moments
        if seen is None or not _agree(first, seen.moments):
            rows = seen.moments.rows if seen else 0
            how = "other values" if rows == first.rows else f"{rows} rows, not {first.rows}"
            raise ValueError(
                f"The batches changed between passes: a later one gave {how}. Every pass must "
                "give the same rows. For data that can be read only once, use StreamingPCA."
            )
        return seen.product


def _hebbian(frame: Frame, W: Array, precision: Precision, batch: Batch) -> Array:
    return batch.hebbian(frame, W, precision)


def _scatter(frame: Frame, precision: Precision, batch: Batch) -> Array:
    return batch.scatter(frame, precision)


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
