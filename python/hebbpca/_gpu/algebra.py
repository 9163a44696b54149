"""The block algebra of `_rows/base.py`, for vectors that stay on a device."""

from collections.abc import Callable

import numpy as np

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Precision
from hebbpca._gpu.device import Device, on_its_device


class DeviceAlgebra:
    def __init__(
        self, device: Device, n: int, product: Callable[[AnyArray, Precision], AnyArray]
    ) -> None:
        self.device, self.n, self._product = device, n, product

    @on_its_device
    def allocate(self, cols: int) -> AnyArray:
        return self.device.zeros(cols, self.n).T  # so that each vector is contiguous

    @on_its_device
    def upload(self, vectors: Array, to: AnyArray) -> None:
        to[...] = self.device.upload(vectors.T).T

    @on_its_device
    def download(self, V: AnyArray) -> Array:
        return self.device.download(V)

    @on_its_device
    def copy(self, V: AnyArray, to: AnyArray) -> None:
        to[...] = self.device.cast(V, FLOAT64, copy=True)  # the two may overlap

    @on_its_device
    def randomize(self, W: AnyArray, seed: int) -> None:
        self.device.randomize(W, seed)

    @on_its_device
    def hebbian(self, W: AnyArray, precision: Precision) -> AnyArray:
        return self._product(W, precision)

    @on_its_device
    def inner_products(self, V: AnyArray, W: AnyArray) -> Array:
        return self.device.download(V.T @ W)

    @on_its_device
    def add_combinations(self, V: AnyArray, C: Array, W: AnyArray, alpha: float) -> None:
        W += self.combinations(V, alpha * C)

    @on_its_device
    def combinations(self, V: AnyArray, C: Array) -> AnyArray:
        return (self.device.upload(C.T) @ V.T).T

    @on_its_device
    def factor(self, W: AnyArray, V: AnyArray, Q: AnyArray) -> tuple[Array, Array] | None:
        """Two rounds of projection and Cholesky QR, with one wait for both."""
        device, p, m = self.device, W.shape[1], V.shape[1]
        C = V.T @ W
        outside = W - V @ C
        rough = device.whiten(outside, outside.T @ outside)
        rough -= V @ (V.T @ rough)
        G = rough.T @ rough
        found = device.whiten(rough, G)
        small = device.download(device.xp.concat([C, found.T @ outside, G]))
        # From nearly orthonormal vectors, the second round leaves no error to speak of.
        if not np.abs(small[m + p :] - np.eye(p)).sum(axis=0).max() < 0.5:
            return None
        Q[...] = found
        return small[:m], small[m : m + p]

    @on_its_device
    def eigenpairs(self, T: Array) -> tuple[Array, Array]:
        xp = self.device.xp
        values, vectors = xp.linalg.eigh(self.device.upload(T.T).T)  # reads the lower triangle
        both = self.device.download(xp.concat([values[:, None], vectors.T], axis=1))[::-1]
        return both[:, 0], both[:, 1:].T
