"""The size of a matrix that is known only by its products, and the unit to solve it in."""

import math

import numpy as np
from scipy.linalg import norm

from hebbpca._common.types import Array

_N_PROBES = 4  # the products of three or four estimate a norm to within a factor of about 3


def probes(n: int, seed: int) -> Array:
    """Gaussian vectors w, one in each column. The mean of ‖Aw‖² is A's squared Frobenius norm."""
    return np.random.default_rng(seed).standard_normal((n, _N_PROBES))


def frobenius_norm(products: Array) -> float:
    """An estimate of ‖A‖, from the products of A with some `probes`."""
    return float(norm(products.ravel().astype(np.float64))) / math.sqrt(products.shape[1])


def unit_for(norm: float) -> float:
    """A power of two. An operator that is divided by it has a norm near 1, as the solvers need."""
    return math.ldexp(1, math.frexp(norm)[1])
