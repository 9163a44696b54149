"""How many components the evidence favours (Minka 2000), for n_components="mle"."""

import math

import numpy as np
from scipy.special import gammaln

from hebbpca._common.types import Array

# Equal eigenvalues count as this share apart. At 0, the approximation would be infinite.
_LEAST_GAP = 2.0**-52


def likeliest_count(values: Array, n_samples: float) -> int:
    """The k from 1 to n − 1 with the most evidence, given all n eigenvalues, largest first."""
    rank = int(np.count_nonzero(values))
    if rank < len(values) or rank == 1:  # a model with no noise has infinite evidence
        return max(rank, 1)
    return 1 + int(log_evidence(values, n_samples).argmax())


def log_evidence(values: Array, N: float) -> Array:
    """Laplace's approximation to log p(X | k), for k = 1, …, n − 1, less a constant."""
    n, k = len(values), np.arange(1, len(values))
    noise = np.cumsum(values[::-1])[-2::-1] / (n - k)
    likelihood = -N / 2 * (np.cumsum(np.log(values[:-1])) + (n - k) * np.log(noise))

    # The prior is uniform over the sets of k orthonormal vectors, which have m dimensions.
    m = n * k - k * (k + 1) / 2
    halves = (n - k + 1) / 2
    prior = np.cumsum(gammaln(halves) - halves * math.log(math.pi) - math.log(2))
    volume = (m + k) / 2 * math.log(2 * math.pi / N) - _log_curvature(values, noise) / 2
    evidence: Array = likelihood + prior + volume
    return evidence


def _log_curvature(values: Array, noise: Array) -> Array:
    """Σ log((λᵢ − λⱼ)(1/λ̂ⱼ − 1/λ̂ᵢ)) over i ≤ k and j > i, where λ̂ is the noise past k."""
    n, result, without_noise = len(values), np.empty(len(noise)), 0.0
    for last in range(n - 1):  # the index of component k
        without_noise += _log_gaps(values[last], values[last + 1 :])
        without_noise += _log_gaps(1 / values[last], 1 / values[:last])
        with_noise = _log_gaps(1 / noise[last], 1 / values[: last + 1])
        result[last] = without_noise + (n - last - 1) * with_noise
    return result


def _log_gaps(larger: float, smaller: Array) -> float:
    return float(np.log(np.maximum(larger - smaller, _LEAST_GAP * larger)).sum())
