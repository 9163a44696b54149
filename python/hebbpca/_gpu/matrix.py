"""A formed scatter that stays on its device. See `FormedMatrix` in cpp/operators."""

from functools import cached_property

import numpy as np

from hebbpca._common.types import AnyArray, Array
from hebbpca._gpu.device import Device, on_its_device


class DeviceMatrix:
    """`roundoff` is the relative error of the operands that S was formed from."""

    def __init__(self, device: Device, S: AnyArray, roundoff: float) -> None:
        self.device, self._S, self.roundoff = device, S, roundoff
        self.trace = float(device.download(device.xp.sum(device.xp.linalg.diagonal(S))))
        if not np.isfinite(self.trace):
            raise ValueError("The scatter is not finite: the data changed between passes.")

    @on_its_device
    def times(self, W: Array) -> Array:
        return self.device.download(self._S @ self.device.upload(W))

    @on_its_device
    def add_product(self, L: Array, R: Array) -> None:
        self._S = self._S + self.device.upload(L) @ self.device.upload(R).T
        vars(self).pop("_eigenpairs", None)

    @on_its_device
    def values(self) -> Array:
        """All the eigenvalues, largest first."""
        return self.device.download(self._eigenpairs[0])

    @on_its_device
    def leading(self, count: int) -> tuple[Array, Array]:
        """The first eigenvectors v, and ‖Sv − λv‖ for each."""
        xp, (values, vectors) = self.device.xp, self._eigenpairs
        V = vectors[:, :count]
        R = self._S @ V - V * values[:count]
        both = self.device.download(xp.concat([V, xp.sum(R * R, axis=0, keepdims=True) ** 0.5]))
        return both[:-1], both[-1]

    @cached_property
    def _eigenpairs(self) -> tuple[AnyArray, AnyArray]:
        values, vectors = self.device.xp.linalg.eigh(-self._S)
        return -values, vectors
