"""Dense and sparse rows in this process's address space. The C++ core does the work."""

import sys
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
from hebbpca._core import Cost, Frame, Moments, Precision
from hebbpca._rows.base import BATCH_ELEMENTS, Batch

DISK_BYTES_PER_SECOND = 1e9


class HostBatch(Batch):
    """A checked NumPy array or CSR matrix."""

    def __init__(
        self, X: AnyArray, weights: Array | None, n_threads: int, first_row: int = 0
    ) -> None:
        self.X = self.header = X
        self.weights = weights
        self.n_threads = n_threads
        self.first_row = first_row
        self.n_rows, self.n_features = X.shape
        self.dtype = result_dtype(X.dtype)
        self.is_sparse = not isinstance(X, np.ndarray)

    @cached_property
    def native(self) -> _core.LocalSource:
        if not self.is_sparse:
            return _core.DenseSource(self.X, self.weights, self.n_threads)
        require_memory(
            128.0 * self.n_features, f"A width of {self.n_features}", "Drop the empty columns."
        )
        indptr, indices, data = compressed_arrays(self.X)
        return _core.SparseSource(
            self.n_rows, self.n_features, indptr, indices, data, self.weights, self.n_threads
        )

    @property
    def n_entries(self) -> int:
        return int(self.X.indptr[-1]) if self.is_sparse else self.n_rows * self.n_features

    @property
    def n_bytes(self) -> int:
        return int(self.n_entries * (self.X.dtype.itemsize + 4 * self.is_sparse))

    @property
    def _is_on_disk(self) -> bool:
        return self.n_bytes > memory_limit() / 2

    @property
    def for_core(self) -> object:
        # Through Python, the solvers see our cost. Few rows need the core's Gram matrix more.
        return self if self._is_on_disk and self.n_rows > self.n_features else self.native

    def moments(self) -> Moments:
        if self.n_rows == 0:
            zeros = np.zeros(self.n_features)
            return Moments(0, 0, zeros, zeros, zeros)
        moments = self.native.moments()
        if not (np.isfinite(moments.mean).all() and moments.magnitude.max() <= LARGEST_VALUE):
            self._reject_values()
        return moments

    def cost(self) -> Cost:
        cost = self.native.cost()
        read = self.n_bytes / DISK_BYTES_PER_SECOND if self._is_on_disk else cost.read
        return Cost(cost.latency, read, cost.column, cost.scatter, cost.float32_is_faster)

    def hebbian(self, frame: Frame, W: Array, precision: Precision) -> Array:
        return self.native.hebbian(frame, W, precision)

    def scatter(self, frame: Frame, precision: Precision) -> Array:
        return self.native.scatter(frame, precision)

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
            self.native.project(frame, W, outputs)
            # A bad input always reaches the outputs, which are far fewer.
            if not (np.isfinite(outputs.min()) and np.isfinite(outputs.max())):
                self._reject_values()
        return self.nearby(outputs, self.dtype)

    def framed(self, frame: Frame) -> AnyArray:
        reject_unusable_value(self.X, self.first_row)
        X = self.X.astype(np.float64).toarray() if self.is_sparse else self.X
        return self.nearby((X - frame.centre) * frame.gain, np.dtype(np.float64))

    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        return np.asarray(array, dtype)

    def concatenate(self, parts: list[AnyArray]) -> AnyArray:
        return self.nearby(np.concatenate(parts), self.dtype)

    def host_copy(self) -> AnyArray:
        reject_unusable_value(self.X, self.first_row)
        if self.is_sparse:
            return scipy.sparse.csr_array(self.X, dtype=self.dtype, copy=True)
        return self.X.astype(self.dtype, order="C")

    def _reject_values(self) -> None:
        for part in self.split(max(BATCH_ELEMENTS * self.n_rows // (self.n_entries + 1), 1)):
            reject_unusable_value(part.X, part.first_row)
        raise ValueError(f"The results overflow {self.dtype}. Rescale X, or pass it as float64.")


class HostTensorBatch(HostBatch):
    """The memory of a PyTorch tensor on the CPU. Results are tensors too."""

    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        return sys.modules["torch"].from_numpy(np.require(array, dtype, "W"))
