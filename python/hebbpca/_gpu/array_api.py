"""Dense rows in any library that follows the array API standard, read in tiles where they lie."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hebbpca._common.inputs import FLOAT32, FLOAT64, LARGEST_VALUE, reject_unusable_value
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Arithmetic, Capabilities, Cost, Decoding, Frame, Gram, Precision
from hebbpca._gpu import costs, moments
from hebbpca._gpu.batch import DeviceBatch
from hebbpca._gpu.decoder import Decoder, changes_values
from hebbpca._gpu.device import on_its_device
from hebbpca._gpu.operator import DeviceOperator

# Float32 sums run over one tile, so its rows bound their rounding; its elements bound memory.
_TILE_ROWS = 4096
_TILE_ELEMENTS = 2**25
_PARTS_AT_A_TIME = 32  # how many tiles' moments wait to be merged


class ArrayBatch(DeviceBatch):
    def operator(self, frame: Frame) -> "ArrayOperator":
        return ArrayOperator(self, frame)

    @on_its_device
    def host_copy(self, *, gaps: bool = False) -> AnyArray:
        X = self.device.download(self.X).astype(self.dtype, order="C")
        reject_unusable_value(X, self.first_row, gaps=gaps)
        return X

    def tiles(self, dtype: np.dtype[Any]) -> list[slice]:
        """The rows of each tile, for arithmetic in this dtype."""
        size = max(_TILE_ELEMENTS // self.n_features, 1)
        size = min(size, _TILE_ROWS if dtype == FLOAT32 else 16 * _TILE_ROWS)
        return [slice(i, min(i + size, self.n_rows)) for i in range(0, self.n_rows, size)]

    def _some_rows(self, start: int, stop: int) -> AnyArray:
        return self.X[start:stop, :]

    def _column_moments(self, decoding: Decoding) -> AnyArray:
        device, decoder, weights = self.device, Decoder(self.device, decoding), self.device_weights
        parts = []
        for at in self.tiles(FLOAT64):
            X = device.cast(decoder.chosen(self.X[at, :]), FLOAT64, copy=True)
            if weights is None and not (decoding.has_gaps or changes_values(decoding)):
                parts.append(moments.of_plain_tile(device, X))
            else:
                w = None if weights is None else weights[at][:, None]
                parts.append(moments.of_tile(device, X, w, decoder, gaps=decoding.has_gaps))
            if len(parts) == _PARTS_AT_A_TIME:
                parts = [moments.merged(device, device.xp.stack(parts, axis=1))]
        return moments.merged(device, device.xp.stack(parts, axis=1))

    def _reject_values(self, decoding: Decoding) -> None:
        xp = self.device.xp
        for at in self.tiles(FLOAT32):
            sizes = xp.abs(self.device.cast(self.X[at, :], FLOAT64))
            if xp.any(sizes > LARGEST_VALUE if decoding.has_gaps else ~(sizes <= LARGEST_VALUE)):
                X = self.device.download(self.X[at, :])
                reject_unusable_value(X, self.first_row + at.start, gaps=decoding.has_gaps)


class ArrayOperator(DeviceOperator):
    batch: ArrayBatch

    @on_its_device
    def capabilities(self) -> Capabilities:
        is_exact = self._float32_is_exact
        float32 = Arithmetic(column_speedup=1, scatter_speedup=1, read_speedup=2)
        return self._declared(8 * len(self.batch.tiles(FLOAT32)), float32 if is_exact else None)

    def product(self, W: AnyArray, precision: Precision) -> AnyArray:
        device, dtype = self.device, self._arithmetic(precision)
        if self._can_centre_afterwards(dtype):
            return self._product_in_place(W, dtype)
        H, W = device.zeros(W.shape[1], self.n_features), device.cast(W, dtype)
        for Z in self.framed_tiles(dtype):
            H += device.cast((Z @ W).T @ Z, FLOAT64)
        return H.T

    def square(self) -> AnyArray:
        S = self.device.zeros(self.n_features, self.n_features)
        for Z in self.framed_tiles(FLOAT64):
            S += Z.T @ Z
        return S

    def project(self, W: Array, precision: Precision) -> AnyArray:
        dtype = self._arithmetic(precision) if is_in_float32s_range(W) else FLOAT64
        weights = self.device.upload(W, dtype)
        parts = (self.device.cast(Z @ weights, self.batch.dtype) for Z in self.framed_tiles(dtype))
        return self.device.joined(parts, self.batch.n_rows)

    def framed(self) -> AnyArray:
        return self.device.joined(self.framed_tiles(FLOAT64), self.batch.n_rows)

    @on_its_device
    def gram(self, precision: Precision) -> Array:
        xp = self.device.xp
        strips = [
            xp.concat([A @ B.T for B in self.framed_tiles(FLOAT64)], axis=1)
            for A in self.framed_tiles(FLOAT64)
        ]
        return self.device.download(xp.concat(strips))

    @on_its_device
    def combine(self, outputs: Array) -> Array:
        H, first = self.device.zeros(outputs.shape[1], self.n_features), 0
        for Z in self.framed_tiles(FLOAT64):
            H += self.device.upload(outputs[first : first + Z.shape[0]].T) @ Z
            first += Z.shape[0]
        return self.device.download(H).T

    def framed_tiles(self, dtype: np.dtype[Any]) -> Iterator[AnyArray]:
        """Tiles of Z. The centre is subtracted in two parts, so float32 loses none of it."""
        device, batch, decoder = self.device, self.batch, self._decoder
        exact = dtype if self._fits_float32 and not changes_values(self.frame.decoding) else FLOAT64
        centre, gain = (device.cast(vector, exact) for vector in (self._centre, self._gain))
        rest = device.cast(self._centre - device.cast(centre, FLOAT64), exact)
        weights = batch.device_weights
        roots = None if weights is None else device.cast(device.xp.sqrt(weights), exact)[:, None]
        for at in batch.tiles(dtype):
            Z = decoder.decoded(device.cast(decoder.chosen(batch.X[at, :]), exact, copy=True))
            Z -= centre
            if exact == FLOAT32:
                Z -= rest
            if roots is not None:  # before the gain, which could overflow a row of weight 0
                Z *= roots[at, :]
            Z *= gain
            yield device.cast(Z, dtype)

    def _product_in_place(self, W: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        """O = XW − 1·μW and H = XᵀO − μᵀ·1ᵀO, which write nothing of X's size."""
        device, W = self.device, W * self._gain[:, None]
        bias, W = device.cast(self._centre @ W, dtype), device.cast(W, dtype)
        H, sums = device.zeros(W.shape[1], self.n_features), device.zeros(W.shape[1])
        for at in self.batch.tiles(dtype):
            X = device.cast(self.batch.X[at, :], dtype)
            outputs = X @ W - bias
            H += device.cast(outputs.T @ X, FLOAT64)
            sums += device.xp.sum(outputs, axis=0, dtype=device.xp.float64)
        return ((H - sums[:, None] * self._centre) * self._gain).T

    def _declared(self, launches: int, float32: Arithmetic | None) -> Capabilities:
        """A float64 pass reads X, writes Z, and reads that twice."""
        n_rows, n = self.batch.n_rows, self.n_features
        cost = Cost(
            latency=launches * costs.SECONDS_PER_LAUNCH,
            read=n_rows * n * (self.batch.stored_dtype.itemsize + 24) / costs.BYTES_PER_SECOND,
            column=4 * n_rows * n / costs.FLOAT64_FLOPS,
            scatter=2 * n_rows * n * n / costs.FLOAT64_FLOPS,
        )
        gram = Gram(n_rows, cost.scatter * n_rows / n) if n_rows < n else None
        return Capabilities(cost, float32, gram, self._device_cost())

    def _can_centre_afterwards(self, dtype: np.dtype[Any]) -> bool:
        frame = self.frame
        if self.batch.weights is not None or len(frame.decoding.columns):
            return False
        holds_rows = (dtype == FLOAT64 or self._fits_float32) and not changes_values(frame.decoding)
        return bool(holds_rows and np.square(frame.centre * frame.gain).sum() <= frame.spread)

    def _arithmetic(self, precision: Precision) -> np.dtype[Any]:
        return FLOAT32 if precision == Precision.float32 and self._float32_is_exact else FLOAT64

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.device, self.frame.decoding)

    @cached_property
    def _centre(self) -> AnyArray:
        return self.device.upload(self.frame.centre)

    @cached_property
    def _gain(self) -> AnyArray:
        return self.device.upload(self.frame.gain)

    @cached_property
    def _fits_float32(self) -> bool:
        """Whether float32 holds the rows, and each step from them to Z."""
        gain, weights = self.frame.gain, self.batch.weights
        counts = gain[:1] if weights is None else weights[weights > 0]
        factors = np.concatenate([gain, counts])
        is_moderate = factors.min() > 2**-60 and factors.max() < 2**60
        is_near = np.abs(self.frame.centre).max() < 2**100
        return bool(self.batch.dtype == FLOAT32 and is_moderate and is_near)

    @cached_property
    def _float32_is_exact(self) -> bool:
        """False where TF32 or autocast would round the operands of a float32 product."""
        xp, here, side = self.device.xp, self.device.here, 512  # so that tensor cores are chosen
        fine = xp.full((side, side), 1 + 2**-22, dtype=xp.float32, **here)
        product = fine @ xp.eye(side, dtype=xp.float32, **here)
        return bool(product.dtype == xp.float32 and xp.all(product == fine))


def is_in_float32s_range(W: Array) -> bool:
    """Whether every column can be rounded to float32, with digits to spare at both ends."""
    sizes = np.maximum(W.max(axis=0), -W.min(axis=0))
    return bool(((sizes == 0) | ((sizes > 2**-60) & (sizes < 2**100))).all())
