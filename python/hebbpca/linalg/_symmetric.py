"""A symmetric matrix that is known only by its products, as an operator for the solvers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hebbpca._common.inputs import FLOAT32
from hebbpca._common.types import Array
from hebbpca._core import Capabilities, Cost, Precision
from hebbpca._pca.probes import frobenius_norm, probes, unit_for
from hebbpca.linalg._products import Product

# For float32 this is an eighth of its epsilon. The solvers allow 16 times as much, of the Frobenius
# norm, which on all but the steepest spectra is far above the error of a product.
_FLOAT32_ROUNDOFF, _FLOAT64_ROUNDOFF = 2.0**-26, 2.0**-52


@dataclass(frozen=True)
class Symmetric:
    """S / unit, where `unit` is a power of two near the Frobenius norm of S."""

    times: Product
    n_features: int
    cost: Cost
    is_factored: bool
    unit: float
    size: float  # the norm of S / unit
    is_single: bool  # whether the products are rounded to float32
    asymmetry: float  # about ‖S − Sᵀ‖ / ‖S‖

    @classmethod
    def of(cls, times: Product, n: int, cost: Cost, seed: int, *, is_factored: bool) -> Self:
        """Measures S by one product."""
        W = probes(n, seed)
        H = times(W)
        size = frobenius_norm(H)
        unit = unit_for(size)
        inner = np.einsum("ij,ik->jk", W, H.astype(np.float64) / unit)
        asymmetry = float(np.abs(inner - inner.T).mean()) * unit / size if size else 0
        return cls(times, n, cost, is_factored, unit, size / unit, H.dtype == FLOAT32, asymmetry)

    @property
    def roundoff(self) -> float:
        return _FLOAT32_ROUNDOFF if self.is_single else _FLOAT64_ROUNDOFF

    def capabilities(self) -> Capabilities:
        return Capabilities(self.cost, is_factored=self.is_factored)

    def hebbian(self, W: Array, precision: Precision = Precision.float64, /) -> Array:
        return self.times(W).astype(np.float64) / self.unit


def relative_residuals(errors: Array, values: Array, rounding: float, tol: float) -> Array:
    """Each column's length over |value|, or over rounding/tol if that is more."""
    lengths = np.hypot.reduce(errors, axis=0, initial=0)
    return np.asarray(lengths / np.maximum(np.abs(values), max(rounding / tol, 1e-300)))
