"""Each kind of kernel, as a source of the tiles of its matrix."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils.extmath import row_norms

from hebbpca._common.types import AnyArray, Array
from hebbpca._common.warn import warn
from hebbpca._core.similarity import Formula, Function, Similarities, between
from hebbpca.decomposition._kernel_pca import points

# The core recomputes an RBF's exponent if its two terms could be larger than this.
_LARGEST_EXPONENT_TERMS = 128
_FLOPS_OF_A_COPY, _FLOPS_OF_A_CALL = 100, 1e5  # for one entry; only their order of size matters


class Kernel(ABC):
    """A kernel k, with the rows y that it compares others to. Its matrices hold k − `constant`."""

    constant = 0.0
    roundings = 1.0  # about how many the error of an entry amounts to
    given_epsilon = 0.0  # that of the entries' dtype, if they come from the user
    is_definite = False  # whether no centred matrix of it can have a negative eigenvalue
    calls_the_user = False  # whose function may be slow, and unsafe on several threads

    def __init__(self, Y: AnyArray) -> None:
        self.Y = Y

    @abstractmethod
    def among(self) -> Similarities:
        """k(y, y′), which is symmetric."""

    @abstractmethod
    def to(self, X: AnyArray) -> Similarities:
        """k(x, y), with a row for each x."""

    def weighted_sums(self, A: Array, offsets: Array, X: AnyArray, n_threads: int) -> Array:
        """KA + offsets, where K is the matrix from X's rows."""
        return require_finite(self.to(X).times(A, self.threads(n_threads)) + offsets)

    def threads(self, n_threads: int) -> int:
        return 1 if self.calls_the_user else n_threads


class ByFormula(Kernel):
    """exp(−γ‖x − y‖²), (γ x·y + coef0)^degree or tanh(γ x·y + coef0), computed by the core."""

    def __init__(
        self, Y: AnyArray, function: Function, gamma: float, coef0: float, degree: float
    ) -> None:
        super().__init__(Y)
        self._is_rbf, self._gamma = function == Function.exp, gamma
        self._is_sparse = points.is_best_sparse(Y)
        given = self._converted(Y)
        self._middle = points.middle_of(given)
        self._points = self._prepared(given)
        with np.errstate(all="ignore"):  # an overflow is reported once it reaches the matrix
            # The mean size of the terms that are summed in an argument of the function
            size = 2 * gamma * row_norms(self._points.shifted, squared=True).mean()
            origin = -size if self._is_rbf else float(gamma * self._middle @ self._middle + coef0)
            if function == Function.power:
                self.constant, self.roundings = np.power(origin, degree), max(degree, 1)
            else:
                self.constant = math.exp(origin) if self._is_rbf else math.tanh(origin)
                self.roundings = 1 + min(size, _LARGEST_EXPONENT_TERMS)
        self.is_definite = self._is_rbf or (
            function == Function.power and coef0 >= 0 and degree == int(degree)
        )
        self._formula = Formula(function, 2 * gamma if self._is_rbf else gamma, origin, degree)

    def among(self) -> Similarities:
        return self._between(self._points)

    def to(self, X: AnyArray) -> Similarities:
        return self._between(self._prepared(self._converted(X)))

    def _between(self, rows: points.Points) -> Similarities:
        return between(self._formula, rows, self._points, self.Y.shape[1], self._is_sparse)

    def _converted(self, X: AnyArray) -> AnyArray:
        return points.in_float64(X, sparse=self._is_sparse)

    def _prepared(self, X: AnyArray) -> points.Points:
        Z = points.shifted(X, self._middle)
        with np.errstate(all="ignore"):
            terms = -row_norms(Z, squared=True) if self._is_rbf else Z @ self._middle
            return points.Points(X, Z, self._gamma * terms)


class Cosine(ByFormula):
    def __init__(self, Y: AnyArray) -> None:
        super().__init__(Y, Function.power, 1, 0, 1)

    def _converted(self, X: AnyArray) -> AnyArray:
        return super()._converted(points.unit_rows(X))


class Precomputed(Kernel):
    """The rows are those of the matrix itself."""

    def __init__(self, Y: AnyArray) -> None:
        if Y.shape[0] != Y.shape[1]:
            raise ValueError(
                f"Precomputed metric requires shape (n_samples, n_samples) in fit; got {Y.shape}."
            )
        super().__init__(Y)
        self.given_epsilon = float(np.finfo(Y.dtype).eps)

    def among(self) -> Similarities:
        n_rows = self.Y.shape[0]
        # An error of one rounding in float32 is no sign of the wrong matrix.
        some = slice(None, None, 1 + n_rows // 256)
        sample = points.dense(self.Y[some, some]).astype(np.float64)
        if np.abs(sample - sample.T).max() > 1e-5 * np.abs(sample).max():
            warn("The precomputed kernel K is not symmetric, so (K + K.T) / 2 is used.")
        return Similarities(self._symmetric_tile, n_rows, n_rows, _FLOPS_OF_A_COPY)

    def to(self, X: AnyArray) -> Similarities:
        n_rows, n_columns = X.shape
        return Similarities(lambda i, j: points.dense(X[i, j]), n_rows, n_columns, _FLOPS_OF_A_COPY)

    def _symmetric_tile(self, rows: slice, columns: slice) -> Array:
        tile, mirrored = points.dense(self.Y[rows, columns]), points.dense(self.Y[columns, rows])
        mean: Array = np.add(tile, mirrored.T, dtype=np.float64)
        mean /= 2
        return mean


class ByFunction(Kernel):
    """The user's function of two rows, which scikit-learn calls for each pair in a tile."""

    calls_the_user = True

    def __init__(
        self, Y: AnyArray, function: Callable[..., float], options: dict[str, Any], n_jobs: Any
    ) -> None:
        super().__init__(Y)
        self._pairwise = partial(pairwise_kernels, metric=function, n_jobs=n_jobs, **options)
        self.given_epsilon = float(np.finfo(Y.dtype).eps)

    def among(self) -> Similarities:
        Y = self.Y
        return Similarities(
            lambda i, j: self._pairwise(Y[i], None if i == j else Y[j]),
            Y.shape[0],
            Y.shape[0],
            _FLOPS_OF_A_CALL,
        )

    def to(self, X: AnyArray) -> Similarities:
        Y = self.Y
        return Similarities(
            lambda i, j: self._pairwise(X[i], Y[j]), X.shape[0], Y.shape[0], _FLOPS_OF_A_CALL
        )


def require_finite(values: Array) -> Array:
    """The values, which were computed from a kernel's matrix, if they are all finite."""
    if not np.isfinite(values).all():
        raise ValueError(
            "The kernel gave NaN or infinity for some pair of rows. With kernel='poly', scale X "
            "or lower gamma; and a degree that is not whole needs gamma·x·y + coef0 ≥ 0."
        )
    return values
