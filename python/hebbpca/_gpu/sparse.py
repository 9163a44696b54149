"""Sparse rows on a device. The products are cuSPARSE's, in float64, and Z is never made dense."""

import math
from functools import cached_property

import scipy.sparse
import torch

from hebbpca._common.inputs import LARGEST_VALUE, reject_unusable_value
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Capabilities, Cost, Decoding, Frame, Precision
from hebbpca._gpu import costs
from hebbpca._gpu.batch import DeviceBatch
from hebbpca._gpu.decoder import Decoder
from hebbpca._gpu.moments import merged
from hebbpca._gpu.operator import DeviceOperator
from hebbpca._gpu.sparse_rows import CsrTensors

_MOST_OUTPUTS = 2**25  # of one product: 256 MB


class SparseBatch(DeviceBatch):
    X: CsrTensors
    is_sparse = True

    @property
    def n_entries(self) -> int:
        return len(self.X.values)

    def operator(self, frame: Frame) -> "SparseOperator":
        return SparseOperator(self, frame)

    def host_copy(self, *, gaps: bool = False) -> AnyArray:
        X = self._on_host()
        reject_unusable_value(X, self.first_row, gaps=gaps)
        return X

    def chosen(self, decoder: Decoder) -> CsrTensors:
        return self.X if decoder.columns is None else self.X.some_columns(decoder.columns)

    def row_weights(self) -> torch.Tensor:
        weights = self.device_weights
        return self.device.zeros(self.n_rows) + 1 if weights is None else weights

    def _some_rows(self, start: int, stop: int) -> CsrTensors:
        return self.X.some_rows(start, stop)

    def _column_moments(self, decoding: Decoding) -> AnyArray:
        """Each column's entries are one part of it, and its zeros are another."""
        decoder, row_weights = Decoder(self.device, decoding), self.row_weights()
        T = self.chosen(decoder).transposed
        column, weights, stored = T.rows, row_weights[T.columns], T.values.double()
        values = decoder.decoded(stored, column)

        is_full = T.by_row((weights > 0).double(), "sum") == (row_weights > 0).sum()
        left = (row_weights.sum() - T.by_row(weights, "sum")).clamp(min=0).where(~is_full, 0)
        zero = decoder.decoded(torch.zeros_like(left))
        of_zeros = torch.stack([left, zero, torch.zeros_like(left), zero.abs() * (left > 0)])

        is_bad = (stored.abs() > LARGEST_VALUE) | (values.isnan() & (not decoding.has_gaps))
        weights = weights.where(~values.isnan(), 0)
        values = values.where(weights > 0, 0)
        weight = T.by_row(weights, "sum")
        heaviest = values.where(weights == T.by_row(weights, "max")[column], -math.inf)
        anchor = T.by_row(heaviest, "max", -math.inf).where(weight > 0, 0)
        deviations = values - anchor[column]
        offset = T.by_row(deviations * weights, "sum") / weight.where(weight > 0, 1)
        scatter = T.by_row((deviations - offset[column]).square() * weights, "sum")
        magnitude = T.by_row(values.abs().where(~is_bad, math.inf), "max")
        of_entries = torch.stack([weight, anchor + offset, scatter, magnitude])
        return merged(self.device, torch.stack([of_entries, of_zeros], dim=1))

    def _reject_values(self, decoding: Decoding) -> None:
        reject_unusable_value(self._on_host(), self.first_row, gaps=decoding.has_gaps)

    def _on_host(self) -> AnyArray:
        parts = (self.device.download(a) for a in (self.X.values, self.X.columns, self.X.starts))
        return scipy.sparse.csr_array(tuple(parts), self.X.shape, self.dtype, copy=True)


class SparseOperator(DeviceOperator):
    """Z = A − √w·shiftᵀ, where A has X's pattern.

    A column with no zeros can lie far from the origin, so its centre is taken from its entries.
    """

    batch: SparseBatch

    def capabilities(self) -> Capabilities:
        # For each vector, an entry gathers 8 bytes in each direction, and a row's output moves.
        n_entries = self.batch.n_entries
        column = (16 * n_entries + 48 * self.batch.n_rows) / costs.BYTES_PER_SECOND
        cost = Cost(
            latency=12 * costs.SECONDS_PER_LAUNCH,
            read=24 * n_entries / costs.BYTES_PER_SECOND,
            column=column,
            scatter=column * self.n_features,
        )
        return Capabilities(cost, None, None, self._device_cost())

    def product(self, W: AnyArray, precision: Precision) -> AnyArray:
        parts = []
        for some in W.split(max(_MOST_OUTPUTS // self.batch.n_rows, 4), dim=1):
            outputs = self._outputs(some)
            sums = self._roots @ outputs
            parts.append((self._by_column @ outputs).addr_(self._shift, sums, alpha=-1))
        return parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)

    def square(self) -> AnyArray:
        identity = torch.eye(self.n_features, dtype=torch.float64, device=self.device.place)
        S = self.product(identity, Precision.float64)
        return (S + S.T) / 2

    def project(self, W: Array, precision: Precision) -> AnyArray:
        return self.device.cast(self._outputs(self.device.upload(W)), self.batch.dtype)

    def framed(self) -> AnyArray:
        X, Z = self._X, -torch.outer(self._roots, self._shift)
        Z[X.rows, X.columns] += self._by_row.values()
        return Z

    def _outputs(self, W: torch.Tensor) -> torch.Tensor:
        W = W.contiguous()  # cuSPARSE is fastest with a row's numbers together
        return (self._by_row @ W).addr_(self._roots, self._shift @ W, alpha=-1)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.device, self.frame.decoding)

    @cached_property
    def _X(self) -> CsrTensors:
        return self.batch.chosen(self._decoder)

    @cached_property
    def _roots(self) -> torch.Tensor:
        return self.batch.row_weights().sqrt()

    @cached_property
    def _origin(self) -> torch.Tensor:
        """What is taken from a column's entries: its centre if it is full, or else its zero."""
        X, counts, zeros = self._X, (self._roots > 0).double(), self.device.zeros(self.n_features)
        is_full = zeros.index_add(0, X.columns, counts[X.rows]) == counts.sum()
        centre = self.device.upload(self.frame.centre)
        return torch.where(is_full, centre, self._decoder.decoded(zeros))

    @cached_property
    def _gain(self) -> torch.Tensor:
        return self.device.upload(self.frame.gain)

    @cached_property
    def _shift(self) -> torch.Tensor:
        return (self.device.upload(self.frame.centre) - self._origin) * self._gain

    @cached_property
    def _by_row(self) -> torch.Tensor:
        X = self._X
        return X.tensor(self._entries(X.values, X.rows, X.columns))

    @cached_property
    def _by_column(self) -> torch.Tensor:
        T = self._X.transposed
        return T.tensor(self._entries(T.values, T.columns, T.rows))

    def _entries(self, stored: torch.Tensor, row: torch.Tensor, column: torch.Tensor) -> AnyArray:
        values = self._decoder.decoded(stored.double(), column) - self._origin[column]
        return values.mul_(self._roots[row]).mul_(self._gain[column])
