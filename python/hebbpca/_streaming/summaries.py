"""What each streaming solver remembers of the scatter ZᵀZ. A summary never changes in place."""

from dataclasses import dataclass
from typing import ClassVar, Self, TypeAlias

import numpy as np

from hebbpca import _core
from hebbpca._common.memory import memory_limit
from hebbpca._common.types import Array
from hebbpca._core import Frame, Precision
from hebbpca._rows import Batch
from hebbpca._rows.host import HostBatch


@dataclass(frozen=True)
class Context:
    """What an operation on a summary needs besides its data."""

    count: int  # of components
    seed: int
    n_threads: int


@dataclass(frozen=True)
class Arrival:
    """A batch, and how it is to be seen."""

    batch: Batch
    frame: Frame
    trace: float  # the batch's tr ZᵀZ
    total_trace: float  # with all the rows so far
    is_float32: bool
    rows_before: int


@dataclass(frozen=True)
class Covariance:
    """The whole scatter."""

    scatter: Array
    rows_per_update: ClassVar[int] = 8192

    @staticmethod
    def width(n: int, count: int) -> int:
        return n

    @classmethod
    def empty(cls, n: int, context: Context) -> Self:
        return cls(np.zeros((n, n), order="F"))

    def rescaled(self, factors: Array, growth: float, context: Context) -> Self:
        return type(self)(self.scatter * factors * factors[:, None])

    def updated(self, arrival: Arrival, context: Context) -> Self:
        scatter = arrival.batch.operator(arrival.frame).scatter(Precision.float64)
        return type(self)(np.add(scatter, self.scatter, out=np.require(scatter, requirements="W")))

    def joined(self, other: Self, between: Array, context: Context) -> Self:
        return type(self)(self.scatter + other.scatter + np.outer(between, between).T)

    def eigenpairs(self, trace: float, share: float, context: Context) -> tuple[Array, Array]:
        request = _core.Request()
        request.count, request.share, request.trace = context.count, share, trace
        request.tol, request.seed, request.memory = 1e-10, context.seed, memory_limit()
        report = _core.solve_matrix(self.scatter, request, context.n_threads)
        return report["values"], report["vectors"]

    def eigenvectors_near(self, V: Array, trace: float, context: Context) -> Array:
        """The best that the span of V and SV holds (Rayleigh–Ritz)."""
        S, threads = self.scatter, context.n_threads
        span = np.hstack([V, _core.inner_products(S, V, threads) / trace])
        Q = _core.orthonormalized(span, context.seed, threads)
        within = _core.inner_products(Q, _core.inner_products(S, Q, threads), threads)
        _, rotation = Covariance(within).eigenpairs(trace, 0, context)
        return _core.inner_products(Q.T, rotation, threads)


@dataclass(frozen=True)
class Factor:
    """The scatter as FFᵀ. F has orthogonal columns, longest first: the components and spares."""

    factor: Array
    rows_per_update: ClassVar[int] = 2048

    @staticmethod
    def width(n: int, count: int) -> int:
        return min(n, max(2 * count, count + 8))

    @classmethod
    def empty(cls, n: int, context: Context) -> Self:
        return cls(np.zeros((n, 0)))

    def rescaled(self, factors: Array, growth: float, context: Context) -> Self:
        factor = self.factor * factors[:, None]
        return type(self)(factor) if (factors == factors[0]).all() else self._of(factor, context)

    def updated(self, arrival: Arrival, context: Context) -> Self:
        # Float32 products blur an eigenvalue by about 2⁻²²·λ1, and rows never lower λk.
        last_value = np.square(self.factor[:, context.count - 1 : context.count]).sum()
        is_safe = arrival.is_float32 and arrival.total_trace < 1e4 * last_value
        factor = _core.block_update(
            arrival.batch.operator(arrival.frame),
            arrival.trace,
            self.factor,
            context.count,
            self.width(len(self.factor), context.count),
            Precision.float32 if is_safe else Precision.float64,
            context.seed,
            context.n_threads,
        )
        return type(self)(factor)

    def joined(self, other: Self, between: Array, context: Context) -> Self:
        return self._of(np.column_stack([self.factor, other.factor, between]), context)

    def eigenpairs(self, trace: float, share: float, context: Context) -> tuple[Array, Array]:
        leading = self.factor[:, : context.count]
        values = np.einsum("ij,ij->j", leading, leading)
        vectors = np.zeros((len(leading), context.count), order="F")
        vectors[:, : len(values)] = leading / np.sqrt(np.where(values > 0, values, 1))
        vectors = _core.orthonormalized(vectors, context.seed, context.n_threads)
        return np.pad(values, (0, context.count - len(values))), vectors

    def _of(self, factor: Array, context: Context) -> Self:
        width = self.width(len(factor), context.count)
        return type(self)(_core.compress_factor(factor, width, context.n_threads))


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
    def empty(cls, n: int, context: Context) -> Self:
        zeros = np.zeros((n, context.count))
        return cls(_core.orthonormalized(zeros, context.seed, context.n_threads), *zeros[[0, 0]])

    def rescaled(self, factors: Array, growth: float, context: Context) -> Self:
        return type(self)(self.weights, self.energies * growth, self.scatters * growth)

    def updated(self, arrival: Arrival, context: Context) -> Self:
        batch = arrival.batch
        assert isinstance(batch, HostBatch)
        # Old outputs fade so that step t is about 6/(λt), which has Ση = ∞ and Ση² < ∞.
        t = arrival.rows_before + 1 + np.arange(batch.n_rows)
        state = _core.sanger_update(
            batch.operator(arrival.frame),
            self.weights,
            self.energies,
            self.scatters,
            1 - 5 / (t + 20),
            context.seed,
            context.n_threads,
        )
        return type(self)(*state)

    def eigenpairs(self, trace: float, share: float, context: Context) -> tuple[Array, Array]:
        order = np.argsort(-self.scatters, kind="stable")
        # Each sum follows its own neuron's path, so together they can pass the trace.
        excess = max(self.scatters.sum() / trace, 1)
        return self.scatters[order] / excess, self.weights[:, order]


Summary: TypeAlias = Covariance | Factor | Neurons
SUMMARIES: dict[str, type[Summary]] = {"exact": Covariance, "block": Factor, "sanger": Neurons}
