"""What the estimators ask of a source. The solvers ask only for `cost`, `hebbian` and `scatter`.

With a frame's centre and gain and the row weights w, Z = diag(√w) (X − centre) diag(gain).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import numpy as np

from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Cost, Frame, Moments, Precision

State = TypeVar("State")
RowFunction = Callable[["Batch"], AnyArray]
# How to make the state of no rows, and how to merge two states.
Shards = tuple[Callable[[], State], Callable[[State, State], State]]

# Small enough to go unnoticed beside the data, and large enough to hide Python's overhead.
BATCH_ELEMENTS = 2**22


class Source(ABC):
    n_features: int
    dtype: np.dtype[Any]  # of results; final once `moments` has run
    header: Any  # has the rows' width, and their column names if there are any

    @property
    def for_core(self) -> object:
        """The object for the C++ solvers to drive."""
        return self

    @abstractmethod
    def moments(self) -> Moments:
        """The columns' moments, or a ValueError that says where the first unusable value is."""

    @abstractmethod
    def cost(self) -> Cost:
        """What a pass costs. It is asked for after `moments`."""

    @abstractmethod
    def hebbian(self, frame: Frame, W: Array, precision: Precision) -> Array:
        """Zᵀ(ZW)"""

    @abstractmethod
    def scatter(self, frame: Frame, precision: Precision) -> Array:
        """ZᵀZ"""

    @abstractmethod
    def map(self, function: RowFunction) -> AnyArray:
        """The function's results, one for each row, as an array of the input's kind."""

    @abstractmethod
    def map_batches(self, function: RowFunction) -> Iterator[AnyArray]:
        """The same, computed a batch at a time when asked for."""

    @abstractmethod
    def fold(
        self, step: Callable[[State, "Batch"], State], start: State, shards: Shards[State] | None
    ) -> State:
        """Take `start` through the batches in order, or merge in `shards` if that is allowed."""


class Batch(Source):
    """Rows that are all in one place, in this process's memory or on a device."""

    n_rows: int
    n_threads: int
    weights: Array | None
    first_row: int  # its place in the user's data, for error messages

    @property
    def n_entries(self) -> int:
        return self.n_rows * self.n_features

    @abstractmethod
    def rows(self, start: int, stop: int, weights: Array | None = None) -> Self:
        """Some of the rows, with their own weights unless others are given."""

    @abstractmethod
    def project(self, frame: Frame, W: Array) -> AnyArray:
        """ZW, in `dtype`."""

    @abstractmethod
    def framed(self, frame: Frame) -> AnyArray:
        """The whole of (X − centre) diag(gain), dense and in float64."""

    @abstractmethod
    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        """An array of the rows' kind, in the same place."""

    @abstractmethod
    def concatenate(self, parts: list[AnyArray]) -> AnyArray:
        """Join arrays of the rows' kind."""

    @abstractmethod
    def host_copy(self) -> AnyArray:
        """The rows in `dtype`, checked, as a NumPy array or CSR matrix that nobody else holds."""

    def split(self, most_rows: int) -> Iterator[Self]:
        """Near-equal parts; the batch itself if it is small enough."""
        n_parts = -(-self.n_rows // most_rows)
        if n_parts <= 1:
            yield self
            return
        for part in range(n_parts):
            yield self.rows(self.n_rows * part // n_parts, self.n_rows * (part + 1) // n_parts)

    def map(self, function: RowFunction) -> AnyArray:
        return function(self)

    def map_batches(self, function: RowFunction) -> Iterator[AnyArray]:
        # A sparse row's results can outnumber its entries, so count it as 256 at least.
        row_size = max(self.n_entries // max(self.n_rows, 1), 256)
        return map(function, self.split(max(BATCH_ELEMENTS // row_size, 16)))

    def fold(
        self, step: Callable[[State, "Batch"], State], start: State, shards: Shards[State] | None
    ) -> State:
        return step(start, self)

    def _weights_of(self, start: int, stop: int, given: Array | None) -> Array | None:
        return given if given is not None or self.weights is None else self.weights[start:stop]
