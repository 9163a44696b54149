"""What the estimators ask of rows, and what the solvers ask of an operator.

With a frame and the row weights w, Z = diag(√w) (decoded X − centre) diag(gain).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Capabilities, Decoding, Frame, Moments, Precision

State = TypeVar("State")
RowFunction = Callable[["Batch"], AnyArray]
# How to make the state of no rows, and how to merge two states.
Shards = tuple[Callable[[], State], Callable[[State, State], State]]

# Small enough to go unnoticed beside the data, and large enough to hide Python's overhead.
BATCH_ELEMENTS = 2**22
TILE_ELEMENTS = BATCH_ELEMENTS // 8  # for work that makes a few float64 arrays of each tile

AS_STORED = Decoding()


def identity_frame(n_features: int) -> Frame:
    """The frame in which Z is the rows as they are stored, but for their weights."""
    return Frame(np.zeros(n_features), np.ones(n_features))


def narrowed(frame: Frame, kept: Array) -> Frame:
    """The frame of only these of its columns."""
    old = frame.decoding
    fill, lowest, highest = (
        step[kept] if len(step) else step for step in (old.fill, old.lowest, old.highest)
    )
    columns = old.columns[kept] if len(old.columns) else kept
    decoding = Decoding(columns, old.has_gaps, fill, lowest, highest)
    return Frame(frame.centre[kept], frame.gain[kept], frame.spread, decoding)


class Operator(Protocol):
    """A symmetric map S, as the solvers see it. For rows in a frame, S = ZᵀZ.

    The interfaces of cpp/operators/interfaces.hpp are optional. An operator that can form S has
    `scatter(precision)`. One that declares a Gram matrix has `gram(precision)`, ZZᵀ, and
    `combine(O)`, ZᵀO. One that keeps Lanczos's vectors itself has a `BlockAlgebra` as its attribute
    `algebra`. One that declares a device has that too, and `form(precision)`.
    """

    @property
    def n_features(self) -> int: ...

    def capabilities(self) -> Capabilities: ...

    def hebbian(self, W: Array, precision: Precision, /) -> Array:
        """SW"""


class BlockAlgebra(Protocol):
    """The operations of cpp/operators/block_algebra.hpp, on arrays whose slices are views.

    V and W are such arrays, with a vector in each column. C and the results of `download` and
    `inner_products` are NumPy's.
    """

    def allocate(self, cols: int, /) -> AnyArray: ...
    def upload(self, vectors: Array, to: AnyArray, /) -> None: ...
    def download(self, V: AnyArray, /) -> Array: ...
    def copy(self, V: AnyArray, to: AnyArray, /) -> None: ...
    def randomize(self, W: AnyArray, seed: int, /) -> None: ...
    def hebbian(self, W: AnyArray, precision: Precision, /) -> AnyArray: ...
    def inner_products(self, V: AnyArray, W: AnyArray, /) -> Array: ...
    def add_combinations(self, V: AnyArray, C: Array, W: AnyArray, alpha: float, /) -> None: ...
    def combinations(self, V: AnyArray, C: Array, /) -> AnyArray: ...
    def factor(self, W: AnyArray, V: AnyArray, Q: AnyArray, /) -> tuple[Array, Array] | None: ...
    def eigenpairs(self, T: Array, /) -> tuple[Array, Array]: ...


class Rows(ABC):
    n_features: int
    dtype: np.dtype[Any]  # of results; final once `moments` has run
    stored_dtype: np.dtype[Any]  # of the values, or of the first batch's
    column_labels: Sequence[Any] | None = None  # a table's, of any type
    is_sparse = False  # final once `moments` has run
    is_distributed = False  # whether functions of batches run in other processes

    @property
    def known_length(self) -> int | None:
        """The number of rows, if it is known without reading them."""
        return None

    def as_array(self) -> AnyArray | None:
        """The NumPy array or CSR matrix that these rows are, if their results are NumPy's."""
        return None

    @property
    def may_have_weights(self) -> bool:
        """False if it is known without reading them that the rows have none."""
        return True

    @abstractmethod
    def moments(self, decoding: Decoding = AS_STORED) -> Moments:
        """The columns' moments, or a ValueError that says where the first unusable value is."""

    @abstractmethod
    def operator(self, frame: Frame) -> Operator:
        """The weighted rows in this frame. It is asked for after `moments`."""

    @abstractmethod
    def total(self, function: Callable[["Batch"], Any]) -> Any:
        """The sum of the function over the batches that have rows; None if none has."""

    def total_of_same_rows(self, function: Callable[["Batch"], Any]) -> Any:
        """`total`, or a ValueError if the rows are not those that `moments` first saw."""
        return self.total(function)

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


class Batch(Rows):
    """Rows that are all in one place, in this process's memory or on a device."""

    n_rows: int
    n_threads: int
    weights: Array | None
    first_row: int  # its place in the user's data, for error messages
    is_on_host: bool  # whether the C++ core reads it
    part_size = 1  # how many times BATCH_ELEMENTS it takes to keep its processor busy

    @property
    def n_bytes(self) -> int:
        """What a pass reads from this process's memory."""
        return 0

    @property
    def known_length(self) -> int:
        return self.n_rows

    @property
    def may_have_weights(self) -> bool:
        return self.weights is not None

    @property
    def n_entries(self) -> int:
        return self.n_rows * self.n_features

    @abstractmethod
    def rows(self, start: int, stop: int, weights: Array | None = None) -> Self:
        """Some of the rows, with their own weights unless others are given."""

    @abstractmethod
    def project(self, frame: Frame, W: Array) -> AnyArray:
        """ZW without the weights, in `dtype`."""

    @abstractmethod
    def framed(self, frame: Frame) -> AnyArray:
        """The whole of Z without the weights, dense and in float64."""

    @abstractmethod
    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        """An array of the rows' kind, in the same place."""

    @abstractmethod
    def concatenate(self, parts: list[AnyArray]) -> AnyArray:
        """Join arrays of the rows' kind."""

    @abstractmethod
    def host_copy(self, *, gaps: bool = False) -> AnyArray:
        """The rows in `dtype`, checked, as a NumPy array or CSR matrix that nobody else holds."""

    def fingerprint(self) -> int | None:
        """A hash of the stored values and the weights, if that is quicker than the moments."""
        return None

    def detached(self) -> Self:
        """The batch, safe to use while its reader goes on to the next."""
        return self

    def deliver(self, result: AnyArray) -> AnyArray:
        """A row function's result, as the user is to get it."""
        return result

    def split(self, most_rows: int) -> Iterator[Self]:
        """Near-equal parts; the batch itself if it is small enough."""
        n_parts = -(-self.n_rows // most_rows)
        if n_parts <= 1:
            yield self
            return
        for part in range(n_parts):
            yield self.rows(self.n_rows * part // n_parts, self.n_rows * (part + 1) // n_parts)

    def total(self, function: Callable[["Batch"], Any]) -> Any:
        return function(self) if self.n_rows else None

    def map(self, function: RowFunction) -> AnyArray:
        return self.deliver(function(self))

    def map_batches(self, function: RowFunction) -> Iterator[AnyArray]:
        # A sparse row's results can outnumber its entries, so count it as 256 at least.
        row_size = max(self.n_entries // max(self.n_rows, 1), 256)
        most_rows = max(self.part_size * BATCH_ELEMENTS // row_size, 16)
        return (part.map(function) for part in self.split(most_rows))

    def fold(
        self, step: Callable[[State, "Batch"], State], start: State, shards: Shards[State] | None
    ) -> State:
        return step(start, self)

    def _weights_of(self, start: int, stop: int, given: Array | None) -> Array | None:
        return given if given is not None or self.weights is None else self.weights[start:stop]
