"""Dense and sparse rows in this process's address space. The C++ core does the work."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse

from hebbpca import _core
from hebbpca._common.inputs import (
    LARGEST_VALUE,
    compressed_arrays,
    reject_unusable_value,
    result_dtype,
)
from hebbpca._common.memory import memory_limit, require_memory
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Decoding, Frame, Moments
from hebbpca._rows.base import AS_STORED, BATCH_ELEMENTS, Batch


class HostBatch(Batch):
    """A checked NumPy array or CSR matrix."""

    is_on_host = True

    def __init__(
        self, X: AnyArray, weights: Array | None, n_threads: int, first_row: int = 0
    ) -> None:
        self.X = X
        self.weights = weights
        self.n_threads = n_threads
        self.first_row = first_row
        self.n_rows, self.n_features = X.shape
        self.stored_dtype, self.dtype = X.dtype, result_dtype(X.dtype)
        self.is_sparse = not isinstance(X, np.ndarray)

    @cached_property
    def dense_rows(self) -> _core.DenseRows:
        return _core.ArrayRows(self.X)

    @cached_property
    def _sparse_rows(self) -> _core.SparseRows:
        require_memory(
            128.0 * self.n_features, f"A width of {self.n_features}", "Drop the empty columns."
        )
        indptr, indices, data = compressed_arrays(self.X)
        return _core.SparseRows(
            self.n_rows, self.n_features, indptr, indices, data, self.weights, self.n_threads
        )

    @property
    def n_entries(self) -> int:
        return int(self.X.indptr[-1]) if self.is_sparse else self.n_rows * self.n_features

    @property
    def n_bytes(self) -> int:
        return int(self.n_entries * (self.X.dtype.itemsize + 4 * self.is_sparse))

    def as_array(self) -> AnyArray | None:
        return self.X if type(self) is HostBatch else None

    def moments(self, decoding: Decoding = AS_STORED) -> Moments:
        if self.n_rows == 0:
            return Moments.none(decoding.width(self.n_features))
        if self.is_sparse:
            moments = self._sparse_rows.moments(decoding, self.n_threads)
        else:
            moments = self.dense_rows.moments(self.weights, decoding, self.n_threads)
        if not moments.are_within(LARGEST_VALUE):
            self._reject_values(decoding)
        return moments

    def operator(self, frame: Frame) -> _core.LocalOperator:
        operator: _core.LocalOperator
        if self.is_sparse:
            operator = _core.SparseOperator(self._sparse_rows, frame, self.n_threads)
        else:
            operator = _core.DenseOperator(self.dense_rows, self.weights, frame, self.n_threads)
        if self.n_bytes > memory_limit() / 2:
            operator.expect_disk(self.n_bytes)
        return operator

    def rows(self, start: int, stop: int, weights: Array | None = None) -> Self:
        weights = self._weights_of(start, stop, weights)
        X = self.X if stop - start == self.n_rows else self.X[start:stop]
        return type(self)(X, weights, self.n_threads, self.first_row + start)

    def project(self, frame: Frame, W: Array) -> AnyArray:
        require_memory(
            self.n_rows * W.shape[1] * self.dtype.itemsize,
            "The result",
            "Write it to disk with out=, or take it in parts with transform_batches.",
        )
        outputs = np.empty((self.n_rows, W.shape[1]), self.dtype)
        if self.n_rows:
            self.unweighted().operator(frame).project(W, outputs)
            # A bad input always reaches the outputs, which are far fewer.
            if not (np.isfinite(outputs.min()) and np.isfinite(outputs.max())):
                self._reject_values(frame.decoding)
        return self.nearby(outputs, self.dtype)

    def framed(self, frame: Frame) -> AnyArray:
        Z = np.empty((0, len(frame.centre)))
        if self.n_rows:
            Z = self.unweighted().operator(frame).read()
        reject_unusable_value(self.X, self.first_row, gaps=frame.decoding.has_gaps)
        return self.nearby(Z, np.dtype(np.float64))

    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        return np.asarray(array, dtype)

    def concatenate(self, parts: list[AnyArray]) -> AnyArray:
        return self.nearby(np.concatenate(parts), self.dtype)

    def host_copy(self, *, gaps: bool = False) -> AnyArray:
        reject_unusable_value(self.X, self.first_row, gaps=gaps)
        if self.is_sparse:
            return scipy.sparse.csr_array(self.X, dtype=self.dtype, copy=True)
        return self.X.astype(self.dtype, order="C")

    def fingerprint(self) -> int | None:
        return self._fingerprint_of(list(compressed_arrays(self.X)) if self.is_sparse else [self.X])

    def _fingerprint_of(self, arrays: list[Array]) -> int | None:
        arrays = arrays if self.weights is None else [*arrays, self.weights]
        if not all(array.flags.forc for array in arrays):
            return None
        # Of integers only, since the hash of a string differs from one process to the next.
        layouts = [(array.dtype.num, *array.shape, *array.strides) for array in arrays]
        return hash((*layouts, *(_core.fingerprint(array, self.n_threads) for array in arrays)))

    def detached(self) -> Self:
        weights = None if self.weights is None else self.weights.copy()
        X = self.X.copy() if self.is_sparse else self.X.copy(order="K")
        return type(self)(X, weights, self.n_threads, self.first_row)

    def unweighted(self) -> Self:
        if self.weights is None:
            return self
        return type(self)(self.X, None, self.n_threads, self.first_row)

    def _reject_values(self, decoding: Decoding) -> None:
        for part in self.split(max(BATCH_ELEMENTS * self.n_rows // (self.n_entries + 1), 1)):
            reject_unusable_value(part.X, part.first_row, gaps=decoding.has_gaps)
        raise ValueError(f"The results overflow {self.dtype}. Rescale X, or pass it as float64.")
