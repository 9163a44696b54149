"""A decoding's vectors on a device, and its steps as array operations."""

import numpy as np

from hebbpca._common.types import AnyArray
from hebbpca._core import Decoding
from hebbpca._gpu.device import Device


class Decoder:
    def __init__(self, device: Device, decoding: Decoding) -> None:
        self.device = device
        self.columns = None
        if len(decoding.columns):
            self.columns = device.upload(decoding.columns, np.dtype(np.int64))
        self.fill, self.lowest, self.highest = (
            device.upload(vector) if len(vector) else None
            for vector in (decoding.fill, decoding.lowest, decoding.highest)
        )

    def chosen(self, X: AnyArray) -> AnyArray:
        return X if self.columns is None else self.device.take_columns(X, self.columns)

    def decoded(self, values: AnyArray, columns: AnyArray = ...) -> AnyArray:
        """Float64 values, filled and clamped: rows of them, or a vector that lies in `columns`."""
        xp = self.device.xp
        if self.fill is not None:
            values = xp.where(xp.isnan(values), self.fill[columns], values)
        if self.lowest is not None and self.highest is not None:
            clamped = xp.minimum(xp.maximum(values, self.lowest[columns]), self.highest[columns])
            values = xp.where(xp.isfinite(values), clamped, values)
        return values


def changes_values(decoding: Decoding) -> bool:
    return bool(len(decoding.fill) or len(decoding.lowest))
