"""The model of probabilistic PCA, in the form that cpp/operators/gaps/gaps.hpp works with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import zero_level

# The least that a component's variance exceeds the noise by, as a share of the noise. The sums
# over the rows are divided by it, and keep ten digits.
LEAST_SIGNAL = 1e-6


@dataclass(frozen=True)
class Gaussian:
    """The covariance V diag(signal) Vᵀ + noise·I, for orthonormal columns V."""

    V: Array
    signal: Array
    noise: float

    @cached_property
    def variances(self) -> Array:
        """λ"""
        return self.signal + self.noise

    @cached_property
    def noise_shares(self) -> Array:
        """σ²/λ"""
        return self.noise / self.variances

    @cached_property
    def shrinkage(self) -> Array:
        """√(1 − σ²/λ). A row's code is its scores times this."""
        return np.sqrt(self.signal / self.variances)

    @cached_property
    def U(self) -> Array:
        return np.ascontiguousarray(self.V * self.shrinkage)

    def off_components(self, A: Array) -> Array:
        """(I − VVᵀ)A"""
        return np.asarray(A - self.V @ (self.V.T @ A))


def noise_floor(column_variances: Array) -> float:
    """The least noise that the model works with. Exactly low-rank data have none at all.

    A row with fewer values than components is fixed by the noise alone, and gets about half of
    float64's digits at this level. The median keeps it low where a few columns dwarf the others.
    """
    zero = zero_level(float(column_variances.sum()))
    varying = column_variances[column_variances > zero]
    return max(zero, 1e-8 * float(np.median(varying))) if varying.size else 1.0
