"""Rows on a GPU, or in any library that follows the array API standard.

X is read in tiles where it lies. Only vectors and n×p blocks cross to the host.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device, is_cupy_array, is_torch_array, to_device

from hebbpca._common.inputs import (
    FLOAT32,
    FLOAT64,
    LARGEST_VALUE,
    check_shape,
    reject_unusable_value,
)
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Arithmetic, Capabilities, Cost, Decoding, Frame, Moments, Precision
from hebbpca._rows.base import AS_STORED, Batch, Operator

# Float32 sums run over one tile, so its rows bound their rounding; its elements bound memory.
_TILE_ROWS = 4096
_TILE_ELEMENTS = 2**25

# A nominal accelerator, for the cost model.
_BYTES_PER_SECOND = 1e12
_FLOAT64_FLOPS = 1e13
_LINK_BYTES_PER_SECOND = 4e9
_SECONDS_PER_TILE = 5e-5


def download(array: AnyArray) -> Array:
    xp = array_namespace(array)
    if is_torch_array(array):
        array = array.detach()
        array = xp.astype(array, xp.float32) if array.dtype == xp.bfloat16 else array
    if is_torch_array(array) or is_cupy_array(array):
        return np.asarray(to_device(array, "cpu"))
    return np.from_dlpack(to_device(array, xp.__array_namespace_info__().default_device()))


class DeviceBatch(Batch):
    is_on_host = False

    def __init__(
        self, X: AnyArray, weights: Array | None, n_threads: int, first_row: int = 0
    ) -> None:
        self.X = self.header = X.detach() if is_torch_array(X) else X
        self.xp = xp = array_namespace(X)
        self.weights = weights
        self.n_threads = n_threads
        self.first_row = first_row
        check_shape(tuple(X.shape))
        self.n_rows, self.n_features = X.shape
        if xp.isdtype(X.dtype, "real floating"):
            self._bits, narrow = xp.finfo(X.dtype).bits, 32
        elif xp.isdtype(X.dtype, ("bool", "integral")):
            self._bits, narrow = 8 if X.dtype == xp.bool else xp.iinfo(X.dtype).bits, 8
        else:
            raise ValueError(f"X must hold real numbers; got dtype {X.dtype}.")
        self.dtype = FLOAT32 if self._bits <= narrow else FLOAT64
        if "float64" not in xp.__array_namespace_info__().dtypes(device=device(X)):
            raise ValueError(f"The device {device(X)} has no float64. Pass X as a NumPy array.")

    def moments(self, decoding: Decoding = AS_STORED) -> Moments:
        xp, total = self.xp, Moments.none(decoding.width(self.n_features))
        for tile in self._tiles():
            w = np.ones(tile.n_rows) if tile.weights is None else tile.weights
            weight, shares = w.sum(), self.nearby(w / (w.sum() or 1), FLOAT64)
            X = tile._decoded(decoding, FLOAT64)
            magnitude = download(xp.maximum(xp.max(X, axis=0), -xp.min(X, axis=0)))
            if not magnitude.max() <= LARGEST_VALUE:
                reject_unusable_value(download(tile.X), tile.first_row)
            # About a row of the data itself, a constant column is exactly 0.
            anchor = X[int(w.argmax()), :]
            deviations = X - anchor
            offset = shares @ deviations
            deviations -= offset
            deviations *= deviations
            mean, variance = download(xp.stack([anchor + offset, shares @ deviations]))
            total += Moments(tile.n_rows, weight, mean, variance * weight, magnitude)
        return total

    def operator(self, frame: Frame) -> Operator:
        return _DeviceOperator(self, frame)

    def capabilities(self) -> Capabilities:
        n, elements = self.n_features, self.n_entries
        crossing = 16 * n / _LINK_BYTES_PER_SECOND
        cost = Cost(
            latency=_SECONDS_PER_TILE * (1 + self.n_rows / self._tile_rows),
            read=2 * elements * self._bits / 8 / _BYTES_PER_SECOND,
            column=4 * elements / _FLOAT64_FLOPS + crossing,
            scatter=(2 * elements / _FLOAT64_FLOPS + crossing) * n,
        )
        return Capabilities(cost, Arithmetic() if self._float32_is_exact else None)

    def hebbian(self, frame: Frame, W: Array, precision: Precision) -> Array:
        xp, dtype = self.xp, self._arithmetic(precision)
        H = xp.zeros((W.shape[1], len(W)), dtype=xp.float64, device=device(self.X))
        if not self._can_centre_afterwards(frame, dtype):
            weights = self.nearby(W, dtype)
            for Z in self._framed_tiles(frame, dtype):
                H += xp.astype((Z @ weights).T @ Z, xp.float64)
            return download(H).T

        # O = XW − 1·μW and H = XᵀO − μᵀ·1ᵀO, which read X in place and write nothing its size.
        W = W * frame.gain[:, None]
        weights = self.nearby(W, dtype)
        bias = self.nearby(np.einsum("j,jk->k", frame.centre, W), dtype)
        sums = xp.zeros_like(H[:, 0])
        for tile in self._tiles():
            X = tile.nearby(tile.X, dtype)
            outputs = X @ weights - bias
            if tile.weights is not None:
                outputs *= self.nearby(tile.weights[:, None], dtype)
            H += xp.astype(outputs.T @ X, xp.float64)
            sums += xp.sum(outputs, axis=0, dtype=xp.float64)
        H -= sums[:, None] * self.nearby(frame.centre, FLOAT64)
        return download(H * self.nearby(frame.gain, FLOAT64)).T

    def scatter(self, frame: Frame, precision: Precision) -> Array:
        xp, n = self.xp, len(frame.centre)
        S = xp.zeros((n, n), dtype=xp.float64, device=device(self.X))
        for Z in self._framed_tiles(frame, self._arithmetic(precision)):
            S += xp.astype(Z.T @ Z, xp.float64)
        return download(S).T

    def rows(self, start: int, stop: int, weights: Array | None = None) -> Self:
        part = copy.copy(self)
        part.X, part.n_rows = self.X[start:stop, :], stop - start
        part.weights = self._weights_of(start, stop, weights)
        part.first_row += start
        return part

    def project(self, frame: Frame, W: Array) -> AnyArray:
        dtype = self._arithmetic(Precision[self.dtype.name])
        weights = self.nearby(W, dtype)
        unweighted = copy.copy(self)
        unweighted.weights = None
        tiles = unweighted._framed_tiles(frame, dtype)
        with np.errstate(all="ignore"):  # a library built on NumPy would warn before our error
            parts = [self.nearby(Z @ weights, self.dtype) for Z in tiles]
        outputs = self.concatenate(parts or [self.nearby(np.empty((0, W.shape[1])), self.dtype)])
        if not self.xp.all(self.xp.isfinite(outputs)):
            self.moments(frame.decoding)
            raise ValueError(f"The results overflow {self.dtype}. Rescale X, or use float64.")
        return outputs

    def framed(self, frame: Frame) -> AnyArray:
        centre, gain = self.nearby(frame.centre, FLOAT64), self.nearby(frame.gain, FLOAT64)
        Z = (self._decoded(frame.decoding, FLOAT64) - centre) * gain
        if not self.xp.all(self.xp.isfinite(Z)):
            self.moments(frame.decoding)
        return Z

    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        if not isinstance(array, np.ndarray):
            return self.xp.astype(array, getattr(self.xp, dtype.name), copy=False)
        return self.xp.asarray(np.array(array, dtype, order="C"), device=device(self.X))

    def concatenate(self, parts: list[AnyArray]) -> AnyArray:
        return self.xp.concat(parts)

    def host_copy(self) -> AnyArray:
        X = download(self.X).astype(self.dtype, order="C")
        reject_unusable_value(X, self.first_row)
        return X

    @property
    def _tile_rows(self) -> int:
        return max(min(_TILE_ROWS, _TILE_ELEMENTS // self.n_features), 1)

    def _tiles(self) -> Iterator[Self]:
        return self.split(self._tile_rows) if self.n_rows else iter(())

    def _framed_tiles(self, frame: Frame, dtype: np.dtype[Any]) -> Iterator[AnyArray]:
        """Tiles of Z. The centre is subtracted in two parts, so float32 loses none of it."""
        is_narrow = dtype == self.dtype == FLOAT32 and _is_moderate(frame) and _keeps_values(frame)
        exact = FLOAT32 if is_narrow else FLOAT64
        rounded: Array = frame.centre.astype(exact)
        centre, rest, gain = (
            self.nearby(vector, exact) for vector in (rounded, frame.centre - rounded, frame.gain)
        )
        for tile in self._tiles():
            Z = tile._decoded(frame.decoding, exact) - centre
            if is_narrow:
                Z -= rest
            Z *= gain
            if tile.weights is not None:
                Z *= self.nearby(np.sqrt(tile.weights)[:, None], exact)
            yield self.nearby(Z, dtype)

    def _decoded(self, decoding: Decoding, dtype: np.dtype[Any]) -> AnyArray:
        xp, X = self.xp, self.nearby(self.X, dtype)
        if len(decoding.columns):
            X = xp.take(X, self.nearby(decoding.columns, np.dtype(np.int64)), axis=1)
        if len(decoding.fill):
            X = xp.where(xp.isnan(X), self.nearby(decoding.fill, dtype), X)
        if len(decoding.lowest):
            lowest, highest = (
                self.nearby(decoding.lowest, dtype),
                self.nearby(decoding.highest, dtype),
            )
            X = xp.where(xp.isfinite(X), xp.minimum(xp.maximum(X, lowest), highest), X)
        return X

    def _can_centre_afterwards(self, frame: Frame, dtype: np.dtype[Any]) -> bool:
        distance = np.square(frame.centre * frame.gain).sum()
        holds_rows = dtype == FLOAT64 or (self.dtype == FLOAT32 and _is_moderate(frame))
        return bool(holds_rows and _keeps_values(frame) and distance <= frame.spread)

    def _arithmetic(self, precision: Precision) -> np.dtype[Any]:
        return FLOAT32 if precision == Precision.float32 and self._float32_is_exact else FLOAT64

    @cached_property
    def _float32_is_exact(self) -> bool:
        """False where TF32 or autocast would round the operands of a float32 product."""
        xp, side = self.xp, 512  # large enough for tensor cores to be chosen
        fine = xp.full((side, side), 1 + 2**-22, dtype=xp.float32, device=device(self.X))
        product = fine @ xp.eye(side, dtype=xp.float32, device=device(self.X))
        return bool(product.dtype == xp.float32 and xp.all(product == fine))


@dataclass(frozen=True)
class _DeviceOperator:
    batch: DeviceBatch
    frame: Frame

    @property
    def n_features(self) -> int:
        return len(self.frame.centre)

    def capabilities(self) -> Capabilities:
        return self.batch.capabilities()

    def hebbian(self, W: Array, precision: Precision) -> Array:
        return self.batch.hebbian(self.frame, W, precision)

    def scatter(self, precision: Precision) -> Array:
        return self.batch.scatter(self.frame, precision)


def _keeps_values(frame: Frame) -> bool:
    decoding = frame.decoding
    return not (len(decoding.columns) or len(decoding.fill) or len(decoding.lowest))


def _is_moderate(frame: Frame) -> bool:
    """Whether products of the raw rows, which are about 1/gain in size, stay in float32's range."""
    gain, centre = frame.gain, np.abs(frame.centre)
    return bool(gain.min() > 2**-60 and gain.max() < 2**60 and centre.max() < 2**100)
