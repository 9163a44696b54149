"""What each streaming solver remembers of the scatter ZᵀZ. A summary never changes in place.

The arithmetic is in cpp/streaming/.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from hebbpca import _core
from hebbpca._common.types import Array


@dataclass(frozen=True)
class Context:
    """What an operation on a summary needs besides its data."""

    solver: str
    count: int  # of components
    width: int  # the most columns that the summary has
    diagonal: Array  # of the scatter, once the operation is done
    seed: int
    n_threads: int


class Arrival(NamedTuple):
    """A batch, in the frame in which its scatter is all that it adds."""

    operator: Any
    trace: float
    is_float32: bool
    rows_before: int

    def block_request(self, context: Context) -> _core.BlockRequest:
        n, total = len(context.diagonal), context.diagonal.sum()
        return _core.BlockRequest(
            n, context.count, context.width, self.trace, total, self.is_float32
        )


class Findings(NamedTuple):
    """The leading eigenpairs, and how far they hold, as in cpp/streaming/findings.hpp."""

    values: Array
    vectors: Array
    unexplained: float = 0
    shortfall: float = 0
    may_miss_components: bool = False
    blurring_column: int | None = None


class Summary(Protocol):
    def rescaled(self, factors: Array, growth: float, context: Context) -> "Summary":
        """With each column of Z times its factor, which multiplies the trace by `growth`."""

    def updated(self, arrival: Arrival, context: Context) -> "Summary": ...

    def follow(self, earlier: Array, count: int, context: Context) -> Array:
        """Up to `count` rough leading eigenvectors, given some earlier ones."""

    def on_host(self) -> "HostSummary": ...


@dataclass(frozen=True)
class Covariance:
    """The whole scatter."""

    scatter: Array
    rows_per_update: ClassVar[int] = 8192

    @staticmethod
    def width(n: int, count: int) -> int:
        return n

    @classmethod
    def empty(cls, context: Context) -> Self:
        return cls(np.zeros((context.width, context.width), order="F"))

    def rescaled(self, factors: Array, growth: float, context: Context) -> Self:
        return type(self)(_core.rescale_scatter(self.scatter, factors, context.n_threads))

    def updated(self, arrival: Arrival, context: Context) -> Self:
        return type(self)(_core.scatter_update(arrival.operator, self.scatter, context.n_threads))

    def joined(self, other: Any, row: Array, context: Context) -> Self:
        """With the rows of another summary of this kind, and one more row."""
        return type(self)(_core.join_scatters(self.scatter, other.scatter, row))

    def follow(self, earlier: Array, count: int, context: Context) -> Array:
        def times_scatter(W: Array) -> Array:
            return _core.inner_products(self.scatter, W, context.n_threads)

        return _core.follow_eigenvectors(
            times_scatter, earlier, count, context.seed, context.n_threads
        )

    def findings(self, request: _core.Request, context: Context) -> Findings:
        return Findings(*_core.scatter_findings(self.scatter, request, context.n_threads))

    def on_host(self) -> Self:
        return self


@dataclass(frozen=True)
class Factor:
    """The scatter as FFᵀ. F has orthogonal columns, longest first: the components and spares."""

    factor: Array
    discarded: float = 0  # the largest eigenvalue that each truncation dropped, added up
    rows_per_update: ClassVar[int] = 2048

    @staticmethod
    def width(n: int, count: int) -> int:
        return min(n, max(2 * count, count + 8))

    @classmethod
    def empty(cls, context: Context) -> Self:
        return cls(np.zeros((len(context.diagonal), 0)))

    def rescaled(self, factors: Array, growth: float, context: Context) -> Self:
        factor = _core.rescale_factor(
            self.factor, factors, context.diagonal, context.width, context.n_threads
        )
        return type(self)(factor, self.discarded * growth)

    def updated(self, arrival: Arrival, context: Context) -> Self:
        factor, discarded = _core.block_update(
            arrival.operator,
            self.factor,
            context.diagonal,
            arrival.block_request(context),
            context.seed,
            context.n_threads,
        )
        return type(self)(factor, self.discarded + discarded)

    def joined(self, other: Any, row: Array, context: Context) -> Self:
        """With the rows of another summary of this kind, and one more row."""
        both = np.column_stack([self.factor, other.factor, row])
        factor, discarded = _core.compress_factor(
            both, context.diagonal, context.width, context.n_threads
        )
        return type(self)(factor, self.discarded + other.discarded + discarded)

    def follow(self, earlier: Array, count: int, context: Context) -> Array:
        return _core.normalized(self.factor[:, :count])

    def findings(self, request: _core.Request, context: Context) -> Findings:
        return Findings(
            *_core.factor_findings(
                self.factor, context.width, self.discarded, request, context.n_threads
            )
        )

    def on_host(self) -> Self:
        return self


@dataclass(frozen=True)
class Neurons:
    """Sanger's weights, with each neuron's recent and total sum of squared outputs."""

    weights: Array
    energies: Array
    scatters: Array
    rows_per_update: ClassVar[int] = 512

    @staticmethod
    def width(n: int, count: int) -> int:
        return count

    @classmethod
    def empty(cls, context: Context) -> Self:
        unset = np.zeros((len(context.diagonal), context.count))
        weights = _core.orthonormalized(unset, context.seed, context.n_threads)
        return cls(weights, energies=np.zeros(context.count), scatters=np.zeros(context.count))

    def rescaled(self, factors: Array, growth: float, context: Context) -> Self:
        return type(self)(self.weights, self.energies * growth, self.scatters * growth)

    def updated(self, arrival: Arrival, context: Context) -> Self:
        state = _core.sanger_update(
            arrival.operator,
            self.weights,
            self.energies,
            self.scatters,
            arrival.rows_before,
            context.seed,
            context.n_threads,
        )
        return type(self)(*state)

    def joined(self, other: Any, row: Array, context: Context) -> Self:
        raise ValueError("solver='sanger' cannot merge. Use 'block' or 'exact'.")

    def follow(self, earlier: Array, count: int, context: Context) -> Array:
        return self.weights[:, np.argsort(-self.scatters, kind="stable")[:count]]

    def findings(self, request: _core.Request, context: Context) -> Findings:
        return Findings(*_core.neuron_findings(self.weights, self.scatters, request))

    def on_host(self) -> Self:
        return self


HostSummary: TypeAlias = Covariance | Factor | Neurons
SUMMARIES: dict[str, type[HostSummary]] = {"exact": Covariance, "block": Factor, "sanger": Neurons}
