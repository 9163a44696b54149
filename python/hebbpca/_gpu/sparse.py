"""Sparse rows on a device. The products are cuSPARSE's, in float64, and Z is never made dense."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, reduce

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
from hebbpca._gpu.sparse_rows import CsrBlocks, CsrTensors

_MOST_OUTPUTS = 2**25  # of one product: 256 MB


class SparseBatch(DeviceBatch):
    X: CsrBlocks
    is_sparse = True

    @property
    def n_entries(self) -> int:
        return sum(len(block.values) for block in self.X.blocks)

    def operator(self, frame: Frame) -> "SparseOperator":
        return SparseOperator(self, frame)

    def host_copy(self, *, gaps: bool = False) -> AnyArray:
        X = self._on_host()
        reject_unusable_value(X, self.first_row, gaps=gaps)
        return X

    def blocks(self, decoder: Decoder) -> Iterator[tuple[CsrTensors, torch.Tensor]]:
        """The chosen columns of each block, and its rows' weights."""
        for at, block in self.X.placed():
            weights = self.device_weights
            yield (
                block if decoder.columns is None else block.some_columns(decoder.columns),
                self.device.zeros(block.shape[0]) + 1 if weights is None else weights[at],
            )

    def _some_rows(self, start: int, stop: int) -> CsrBlocks:
        return self.X.some_rows(start, stop)

    def _column_moments(self, decoding: Decoding) -> AnyArray:
        decoder, total = Decoder(self.device, decoding), None
        for block, weights in self.blocks(decoder):
            part = self._moments_of(block.transposed(), weights, decoder, gaps=decoding.has_gaps)
            total = part if total is None else merged(self.device, torch.stack([total, part], 1))
        return total

    def _moments_of(
        self, T: CsrTensors, row_weights: torch.Tensor, decoder: Decoder, *, gaps: bool
    ) -> AnyArray:
        """Each column's entries are one part of it, and its zeros are another."""
        column, weights, stored = T.rows, row_weights[T.columns], T.values.double()
        values = decoder.decoded(stored, column)

        is_full = T.by_row((weights > 0).double(), "sum") == (row_weights > 0).sum()
        left = (row_weights.sum() - T.by_row(weights, "sum")).clamp(min=0).where(~is_full, 0)
        zero = decoder.decoded(torch.zeros_like(left))
        of_zeros = torch.stack([left, zero, torch.zeros_like(left), zero.abs() * (left > 0)])

        is_bad = (stored.abs() > LARGEST_VALUE) | (values.isnan() & (not gaps))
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
        blocks = [
            scipy.sparse.csr_array(
                tuple(map(self.device.download, (X.values, X.columns, X.starts))),
                X.shape,
                self.dtype,
            )
            for X in self.X.blocks
        ]
        return scipy.sparse.vstack(blocks, "csr")


class SparseOperator(DeviceOperator):
    batch: SparseBatch

    def capabilities(self) -> Capabilities:
        # For each vector, an entry gathers 8 bytes in each direction, and a row's output moves.
        n_entries = self.batch.n_entries
        column = (16 * n_entries + 48 * self.batch.n_rows) / costs.BYTES_PER_SECOND
        cost = Cost(
            latency=12 * len(self.batch.X.blocks) * costs.SECONDS_PER_LAUNCH,
            read=24 * n_entries / costs.BYTES_PER_SECOND,
            column=column,
            scatter=column * self.n_features,
        )
        return Capabilities(cost, None, None, self._device_cost())

    def product(self, W: AnyArray, precision: Precision) -> AnyArray:
        parts = []
        for some in W.split(max(_MOST_OUTPUTS // self.batch.n_rows, 4), dim=1):
            products = (block.hebbian(some) for block in self._blocks)
            parts.append(reduce(torch.Tensor.add_, products))
        return _joined(parts, dim=1)

    def square(self) -> AnyArray:
        identity = torch.eye(self.n_features, dtype=torch.float64, device=self.device.place)
        S = self.product(identity, Precision.float64)
        return (S + S.T) / 2

    def project(self, W: Array, precision: Precision) -> AnyArray:
        weights, dtype = self.device.upload(W), self.batch.dtype
        return _joined([self.device.cast(block.outputs(weights), dtype) for block in self._blocks])

    def framed(self) -> AnyArray:
        return _joined([block.dense() for block in self._blocks])

    @cached_property
    def _blocks(self) -> list["_FramedBlock"]:
        decoder = Decoder(self.device, self.frame.decoding)
        centre, gain = map(self.device.upload, (self.frame.centre, self.frame.gain))
        return [
            _FramedBlock(X, weights.sqrt(), decoder, centre, gain)
            for X, weights in self.batch.blocks(decoder)
        ]


class _FramedBlock:
    """Some rows of Z = A − √w·shiftᵀ, where A has X's pattern.

    A column with no zeros can lie far from the origin, so its centre is taken from its entries.
    """

    def __init__(
        self,
        X: CsrTensors,
        roots: torch.Tensor,
        decoder: Decoder,
        centre: torch.Tensor,
        gain: torch.Tensor,
    ) -> None:
        row, counts, zeros = X.rows, (roots > 0).double(), torch.zeros_like(centre)
        is_full = zeros.index_add(0, X.columns, counts[row]) == counts.sum()
        origin = torch.where(is_full, centre, decoder.decoded(zeros))
        values = decoder.decoded(X.values.double(), X.columns) - origin[X.columns]
        self._A = replace(X, values=values.mul_(roots[row]).mul_(gain[X.columns]))
        self._by_row, self._roots, self._shift = self._A.tensor(), roots, (centre - origin) * gain

    def outputs(self, W: torch.Tensor) -> torch.Tensor:
        W = W.contiguous()  # cuSPARSE is fastest with a row's numbers together
        return (self._by_row @ W).addr_(self._roots, self._shift @ W, alpha=-1)

    def hebbian(self, W: torch.Tensor) -> torch.Tensor:
        outputs = self.outputs(W)
        return (self._by_column @ outputs).addr_(self._shift, self._roots @ outputs, alpha=-1)

    def dense(self) -> torch.Tensor:
        Z = -torch.outer(self._roots, self._shift)
        Z[self._A.rows, self._A.columns] += self._A.values
        return Z

    @cached_property
    def _by_column(self) -> torch.Tensor:
        return self._A.transposed().tensor()


def _joined(parts: list[torch.Tensor], dim: int = 0) -> torch.Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim=dim)
