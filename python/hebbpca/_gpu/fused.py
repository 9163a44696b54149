"""Dense tensors on an NVIDIA GPU, read in place by the kernels."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hebbpca._common.inputs import FLOAT32, FLOAT64
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Arithmetic, Capabilities, Decoding, Frame, Precision
from hebbpca._gpu import costs
from hebbpca._gpu.array_api import ArrayBatch, ArrayOperator, is_in_float32s_range
from hebbpca._gpu.batch import leaves_gaps
from hebbpca._gpu.decoder import Decoder
from hebbpca._gpu.kernels import moments, products, scatter, thin_products
from hebbpca._gpu.kernels.products import MAGNIFICATION
from hebbpca._gpu.kernels.rows import RowsArgument
from hebbpca._gpu.moments import merged

# Two halves keep 22 bits of each operand.
_ROUNDOFF = 2.0**-22
# Past this many columns, it is cheaper to write Z out in float64 than to read X again.
_WIDEST_FOR_THIN_PRODUCTS = 2 * thin_products.WIDTH


class FusedBatch(ArrayBatch):
    def operator(self, frame: Frame) -> "FusedOperator":
        return FusedOperator(self, frame)

    def _column_moments(self, decoding: Decoding) -> AnyArray:
        steps = Decoder(self.device, decoding)
        rows = RowsArgument.of(
            self.X,
            columns=steps.columns,
            fill=steps.fill,
            lowest=steps.lowest,
            highest=steps.highest,
        )
        parts = moments.moments_of_parts(rows, self.device_weights, gaps=leaves_gaps(decoding))
        return merged(self.device, parts)


class FusedOperator(ArrayOperator):
    def capabilities(self) -> Capabilities:
        item, speedup = self.batch.stored_dtype.itemsize, costs.FLOAT16_FLOPS / costs.FLOAT64_FLOPS
        float32 = Arithmetic(
            roundoff=_ROUNDOFF,
            column_speedup=speedup / 3,  # three products of halves
            scatter_speedup=speedup,  # half the blocks, and the writing of Z
            read_speedup=(item + 24) / (2 * item),
        )
        return self._declared(8, float32)

    def product(self, W: AnyArray, precision: Precision) -> AnyArray:
        if precision == Precision.float32:
            return products.hebbian(self._magnified, W.T).T
        if W.shape[1] <= _WIDEST_FOR_THIN_PRODUCTS:
            return thin_products.hebbian(self._in_float64, W.T).T
        return super().product(W, precision)

    def rough_square(self) -> AnyArray:
        return scatter.rough_scatter(self._magnified).mul_(MAGNIFICATION**-2)

    def project(self, W: Array, precision: Precision) -> AnyArray:
        if precision == Precision.float64 or not is_in_float32s_range(W):
            return super().project(W, Precision.float64)
        rows = self._seen(FLOAT32 if self._fits_float32 else FLOAT64, 1)
        return products.project(rows, self.device.upload(W.T, FLOAT32))

    def framed_tiles(self, dtype: np.dtype[Any]) -> Iterator[AnyArray]:
        return scatter.float64_slabs(self._in_float64)

    def _can_centre_afterwards(self, dtype: np.dtype[Any]) -> bool:
        """Only float64 rows can be multiplied as they lie."""
        return self.batch.stored_dtype == FLOAT64 and super()._can_centre_afterwards(dtype)

    @cached_property
    def _magnified(self) -> RowsArgument:
        return self._seen(FLOAT32 if self._fits_float32 else FLOAT64, MAGNIFICATION)

    @cached_property
    def _in_float64(self) -> RowsArgument:
        return self._seen(FLOAT64, 1)

    def _seen(self, dtype: np.dtype[Any], magnification: float) -> RowsArgument:
        device, decoding, n = self.device, self.frame.decoding, self.n_features
        centre, gain = self.frame.centre, self.frame.gain * magnification
        vectors = {"centre": centre, "gain": gain}
        if dtype == FLOAT32:
            vectors["rest"] = (centre - centre.astype(FLOAT32)) * gain
        for name in ("fill", "lowest", "highest"):
            if len(vector := getattr(decoding, name)):
                vectors[name] = (vector - centre) * gain

        # One upload, in which each vector starts on a multiple of 16 bytes
        table = np.zeros((len(vectors), n + -n % 4), dtype)
        table[:, :n] = list(vectors.values())
        uploaded: dict[str, Any] = dict(zip(vectors, device.upload(table, dtype), strict=True))
        if len(decoding.columns):
            uploaded["columns"] = device.upload(decoding.columns, np.dtype(np.int64))
        if (weights := self.batch.device_weights) is not None:
            uploaded["roots"] = device.cast(weights.sqrt(), dtype)
        return RowsArgument.of(self.batch.X, **uploaded)
