"""What dense and sparse rows on a device have in common."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from hebbpca._common.inputs import FLOAT32, LARGEST_VALUE, check_dtype, check_shape, result_dtype
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Decoding, Frame, Moments, Precision
from hebbpca._gpu.device import Device, on_its_device
from hebbpca._gpu.operator import DeviceOperator
from hebbpca._rows.base import AS_STORED, Batch, RowFunction

# From a result of the library that computes to an array of the user's library.
Delivery = Callable[[AnyArray], AnyArray]


class DeviceBatch(Batch):
    is_on_host = False
    part_size = 16

    def __init__(
        self, X: Any, device: Device, dtype: np.dtype[Any], delivery: Delivery | None = None
    ) -> None:
        check_shape(tuple(X.shape))
        check_dtype(dtype)
        if not device.has_float64():
            raise ValueError(f"The device {device.place} has no float64. Pass X as a NumPy array.")
        self.X, self.device, self._delivery = X, device, delivery
        self.n_rows, self.n_features = X.shape
        self.stored_dtype, self.dtype = dtype, result_dtype(dtype)
        self.weights, self.n_threads, self.first_row = None, 1, 0

    @abstractmethod
    def operator(self, frame: Frame) -> DeviceOperator: ...

    @abstractmethod
    def _some_rows(self, start: int, stop: int) -> Any: ...

    @abstractmethod
    def _column_moments(self, decoding: Decoding) -> AnyArray:
        """As in moments.py. A column with an unusable value has a magnitude past the limit."""

    @abstractmethod
    def _reject_values(self, decoding: Decoding) -> None:
        """Raise a ValueError that says where the first unusable value is."""

    @cached_property
    def device_weights(self) -> AnyArray | None:
        return None if self.weights is None else self.device.upload(self.weights)

    @on_its_device
    def moments(self, decoding: Decoding = AS_STORED) -> Moments:
        if self.n_rows == 0:
            return Moments.none(decoding.width(self.n_features))
        observed, mean, scatter, magnitude = self.device.download(self._column_moments(decoding))
        if not magnitude.max() <= LARGEST_VALUE:
            self._reject_values(decoding)
        weight = self.n_rows if self.weights is None else self.weights.sum()
        observed = observed if leaves_gaps(decoding) else None
        return Moments(self.n_rows, weight, mean, scatter, magnitude, observed)

    @on_its_device
    def rows(self, start: int, stop: int, weights: Array | None = None) -> Self:
        part = self._with_weights(self._weights_of(start, stop, weights))
        if stop - start < self.n_rows:
            part.X, part.n_rows = self._some_rows(start, stop), stop - start
        part.first_row += start
        return part

    @on_its_device
    def project(self, frame: Frame, W: Array) -> AnyArray:
        if self.n_rows == 0 or W.shape[1] == 0:
            self.moments(frame.decoding)
            return self.nearby(np.empty((self.n_rows, W.shape[1])), self.dtype)
        operator = self._with_weights(None).operator(frame)
        # Float32's steps may overflow where its results do not.
        for precision in [Precision.float32] * (self.dtype == FLOAT32) + [Precision.float64]:
            outputs = operator.project(W, precision)
            if self.device.is_finite(outputs):  # a bad input always reaches the outputs
                return outputs
            self.moments(frame.decoding)
        raise ValueError(f"The results overflow {self.dtype}. Rescale X, or pass it as float64.")

    @on_its_device
    def framed(self, frame: Frame) -> AnyArray:
        if self.n_rows == 0:
            return self.device.zeros(0, len(frame.centre))
        Z = self._with_weights(None).operator(frame).framed()
        if not self.device.is_finite(Z):
            self.moments(frame.decoding)
        return Z

    @on_its_device
    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        convert = self.device.upload if isinstance(array, np.ndarray) else self.device.cast
        return convert(array, dtype)

    @on_its_device
    def concatenate(self, parts: list[AnyArray]) -> AnyArray:
        return self.device.xp.concat(parts)

    def map(self, function: RowFunction) -> AnyArray:
        with self.device.active():
            result = function(self)
        return self.deliver(result)

    def deliver(self, result: AnyArray) -> AnyArray:
        return result if self._delivery is None else self._delivery(result)

    @on_its_device
    def finish_reading(self) -> None:
        """Waits if the rows are borrowed: their library may reuse them once the call returns."""
        if self._delivery is not None:
            self.device.download(self.device.zeros(1))

    def _with_weights(self, weights: Array | None) -> Self:
        twin = copy.copy(self)
        twin.weights = weights
        vars(twin).pop("device_weights", None)
        return twin


def leaves_gaps(decoding: Decoding) -> bool:
    return decoding.has_gaps and not len(decoding.fill)
