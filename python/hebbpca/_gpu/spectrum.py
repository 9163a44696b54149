"""The exact solver on a device. The scatter stays there, and only the answer crosses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hebbpca._common.types import AnyArray, Array
from hebbpca._gpu.device import Device

# Rounding each value to float16 can move an eigenvalue by 2⁻¹⁰ of itself, and so swap two that
# lie this close. All that lie so close to the last one wanted are measured with it.
_NEAR = 2.0**-9
# Mending gains about three digits a round, unless the spectrum is too graded for float16.
_MOST_PRODUCTS = 3


class Spectrum(NamedTuple):
    vectors: Array
    values: Array
    errors: Array  # ‖Sv − λv‖
    passes: int


class Eigenpairs:
    """All those of a scatter S. At most `count` are wanted, and no more than add up to `enough`."""

    def __init__(self, device: Device, S: AnyArray, count: int, enough: float) -> None:
        self.device, self.S, self.count, self.enough = device, S, count, enough
        if not device.download(device.xp.isfinite(device.xp.sum(S))):
            raise ValueError("The scatter is not finite: the data changed between passes.")
        self.values, self.vectors = self._descending(S)
        self.host_values = device.download(self.values)

    def leading(self) -> Spectrum:
        download, k = self.device.download, self._wanted(self.host_values)
        V = self.vectors[:, :k]
        errors = self._lengths(self.S @ V - V * self.values[:k])
        return Spectrum(download(V), self.host_values[:k], download(errors), passes=1)

    def mended(self, product: Callable[[AnyArray], AnyArray], tol: float) -> Spectrum:
        """The leading pairs of the true scatter, which `product` applies and S is close to."""
        device, xp, rough = self.device, self.device.xp, self.host_values
        k = self._wanted(rough)
        m = max(k, int(np.count_nonzero(rough > (1 - _NEAR) * rough[k - 1])))
        if self.enough:  # the true values may fall just short where these do not
            m = max(m, self._wanted((1 - _NEAR) * rough))
        V, U = self.vectors[:, :m], self.vectors[:, m:]
        n_products = 0
        while True:
            # The Ritz pairs (θ, v) in the span of V, and their residuals r
            H, n_products = product(V), n_products + 1
            within = V.T @ H
            thetas, rotation = self._descending((within + within.T) / 2)
            V = V @ rotation
            R = H @ rotation - V * thetas
            values, errors = device.download(xp.stack([thetas, self._lengths(R)]))
            k = self._wanted(values)
            is_met = (errors[:k] <= 0.7 * tol * values[:k]).all()  # the rest is for rounding
            if is_met or n_products == _MOST_PRODUCTS or not values[-1] > 0:
                return Spectrum(device.download(V[:, :k]), values[:k], errors[:k], 1 + n_products)

            # v += U(θ − Λ)⁻¹Uᵀr, with (Λ, U) the other pairs of S
            gaps = xp.maximum(thetas - self.values[m:, None], _NEAR / 2 * thetas)
            V = xp.linalg.qr(V + U @ (U.T @ R / gaps))[0]

    def _descending(self, S: AnyArray) -> tuple[AnyArray, AnyArray]:
        values, vectors = self.device.xp.linalg.eigh(-S)
        return -values, vectors

    def _lengths(self, V: AnyArray) -> AnyArray:
        return self.device.xp.sum(V * V, axis=0) ** 0.5

    def _wanted(self, values: Array) -> int:
        if self.enough == 0:
            return self.count
        n_short = int(np.count_nonzero(values.cumsum() <= self.enough))
        return min(n_short + 1, self.count, len(values))
