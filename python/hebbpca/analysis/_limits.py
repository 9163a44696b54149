"""The limits that ordinary rows keep T² and Q within."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import stats

from hebbpca._common.types import Array
from hebbpca._pca.rounding import least_squared_distance
from hebbpca._robust.estimator import RobustPCA
from hebbpca.analysis._distances import Distances, freedom_by_pattern
from hebbpca.analysis._fitted import is_centred, sample_size, score_variances

_LEAST_SPREAD = 1e-12  # keeps χ²'s degrees of freedom finite where every Q is the same

# A pattern of gaps with this many reference rows has its own moments count as much as those carried
# over from the other patterns. From 50 rows, the standard deviation of Q is known to about 15%.
_ROWS_FOR_HALF_WEIGHT = 50
_LEAST_ROWS_OF_A_PATTERN = 10  # fewer would have little weight, and are not worth storing


def t2_limit(model: Any, level: float, *, of_fitted_rows: bool) -> float:
    """For Gaussian rows (Tracy, Young and Mason 1992).

    A fitted row has drawn the model towards itself, so its T² cannot pass (N − 1)²/N.
    """
    k = int(np.count_nonzero(score_variances(model)))
    if k == 0:
        return 0.0
    N = sample_size(model)
    if k >= N:
        raise ValueError(
            f"The limit of T² needs more rows than components; the model has {k} components, "
            f"from rows that count as {N:g}. Fit fewer components, or more rows."
        )
    if not of_fitted_rows:
        return float(k * (N * N - 1) / (N * (N - k)) * stats.f.ppf(level, k, N - k))
    freedom = N - 1 if is_centred(model) else N
    largest = (N - 1) * freedom / N
    if freedom <= k:  # every row has the largest T², so leave room for float32's default tol
        return largest * (1 + 1e-3)
    return float(largest * stats.beta.ppf(level, k / 2, (freedom - k) / 2))


class _Patterns(NamedTuple):
    """The distinct patterns of gaps among some rows, of which the first has no gaps.

    The moments are those that the columns' noise would give Q. A *spread* is a variance over the
    squared mean.
    """

    gaps: Array
    means: Array
    spreads: Array
    of_row: Array

    @classmethod
    def of(cls, model: Any, noise: Array, rows: Distances) -> Self:
        of_row = np.zeros(len(rows.q), np.intp)
        complete = np.zeros((1, rows.gaps.shape[1]), np.uint8)
        if not len(noise):
            return cls(complete, np.ones(1), np.zeros(1), of_row)
        gaps, numbers = np.unique(np.vstack([complete, rows.gaps]), axis=0, return_inverse=True)
        of_row[rows.rows_with_gaps] = numbers.ravel()[1:]
        moments = [_noise_moments(noise, freedom) for freedom in freedom_by_pattern(model, gaps)]
        means, spreads = np.hstack(moments)
        return cls(gaps, means, spreads, of_row)


@dataclass(frozen=True)
class QLaw:
    """The distribution of Q over ordinary rows: g·χ²(h), with Q's mean and variance (Box 1954).

    The columns' noise carries those moments from one pattern of gaps to another.
    """

    noise: Array  # each column's, in units of the largest; empty if the model takes no gaps
    size: float  # the mean, over the reference rows, of Q over what the noise would make it
    spread: float  # of that ratio
    noise_spread: float  # what the noise alone would make that
    common_gaps: Array  # the patterns that many reference rows have
    common_moments: Array  # for each of those: its rows' count, size and spread

    @classmethod
    def of(cls, model: Any, reference: Distances) -> Self:
        noise = _column_noise(reference)
        patterns = _Patterns.of(model, noise, reference)
        means = patterns.means[patterns.of_row]
        # A row with no more values than components has no residual to learn from.
        weights = reference.weights * (means > 0) if means.any() else reference.weights
        if weights.sum() <= 1:
            raise ValueError(
                "The limit of Q needs more than one reference row; these count as "
                f"{weights.sum():g}. Pass ordinary rows, such as those of the fit, as reference=."
            )
        if not np.isfinite(reference.q).all():
            raise ValueError("Q overflows in the reference rows. Rescale them, or pass float64.")
        ratios = reference.q / np.where(means > 0, means, 1)
        ((_, size, spread),) = _moments_by_group(ratios, weights, np.zeros(len(ratios), np.intp))
        noise_spread = np.average(patterns.spreads[patterns.of_row], weights=weights)
        moments = _moments_by_group(ratios, weights, patterns.of_row)
        common = np.flatnonzero(moments[:, 0] >= _LEAST_ROWS_OF_A_PATTERN)
        return cls(noise, size, spread, noise_spread, patterns.gaps[common], moments[common])

    def scaled_q_and_limit(self, model: Any, rows: Distances, level: float) -> tuple[Array, float]:
        """The rows' Q, and a complete row's limit.

        A row with gaps has a limit of its own. Its Q is scaled by the ratio of the two limits, so
        that one number serves for all rows.
        """
        patterns = _Patterns.of(model, self.noise, rows)
        means, spreads = self._moments(patterns)
        spreads = np.maximum(spreads, _LEAST_SPREAD)
        limits = means * spreads / 2 * stats.chi2.ppf(level, 2 / spreads)
        limits = np.maximum(limits, rounding_of_q(model))
        factors = np.divide(limits[0], limits, out=np.ones(len(limits)), where=limits > 0)
        return rows.q * factors[patterns.of_row], float(limits[0])

    def _moments(self, patterns: _Patterns) -> tuple[Array, Array]:
        """Q's mean and spread for each pattern."""
        if self.spread >= self.noise_spread:
            # Heavy tails act as a random factor on the whole row, whatever its gaps.
            excess = (self.spread - self.noise_spread) / (1 + self.noise_spread)
            spreads = patterns.spreads + excess * (1 + patterns.spreads)
        else:
            spreads = patterns.spreads * self.spread / self.noise_spread
        known = dict(zip(map(bytes, self.common_gaps), self.common_moments, strict=True))
        own = np.array([known.get(bytes(gaps), np.zeros(3)) for gaps in patterns.gaps])
        own_counts, own_sizes, own_spreads = own.T
        weights = own_counts / (own_counts + _ROWS_FOR_HALF_WEIGHT)
        sizes = self.size + weights * (own_sizes - self.size)
        return sizes * patterns.means, spreads + weights * (own_spreads - spreads)


def robust_q_limit(model: RobustPCA, level: float, reference: Distances | None) -> float:
    """One that outliers among the reference rows cannot raise. By default, those are the fit's."""
    if reference is not None and (len(reference.q) < 2 or (reference.weights != 1).any()):
        raise ValueError("A RobustPCA needs more than one reference row, and takes no weights.")
    limit = model._q_limit(level, None if reference is None else reference.q)
    return max(limit, rounding_of_q(model))


def rounding_of_q(model: Any) -> float:
    """The Q below which there is only rounding, as for data of rank k."""
    variances = score_variances(model)
    if np.count_nonzero(variances) == model.components_.shape[1]:
        return 0.0
    noise = float(getattr(model, "noise_variance_", 0))
    return least_squared_distance(float(variances.sum()), noise, model.components_.dtype)


def _column_noise(reference: Distances) -> Array:
    """One more degree of freedom at the mean noise serves the columns that were seldom seen."""
    sums, counts = reference.noise_sums
    if sums.sum() <= 0:
        return np.ones(len(sums))
    noise = (np.maximum(sums, 0) + sums.sum() / counts.sum()) / (counts + 1)
    return np.asarray(noise / noise.max())


def _noise_moments(noise: Array, freedom: Array) -> Array:
    """Q's mean and spread, for each row f of `freedom` and the columns' noise d.

    The mean is Σ dⱼfⱼ. The variance is 2Σ dⱼ·E(rⱼ²), where a squared residual rⱼ² holds fⱼ² of its
    own column's noise, and fⱼ(1 − fⱼ) of the row's mean noise.
    """
    means = freedom @ noise
    mean_noise = means / np.maximum(freedom.sum(axis=1), 1)
    variances = 2 * (freedom**2 @ noise**2 + mean_noise * ((freedom - freedom**2) @ noise))
    return np.array([means, variances / np.where(means > 0, means, 1) ** 2])


def _moments_by_group(values: Array, weights: Array, groups: Array) -> Array:
    """A row for each group: its weight, its mean, and its variance over its squared mean."""
    counts = np.bincount(groups, weights)
    means = np.bincount(groups, weights * values) / np.where(counts > 0, counts, 1)
    # The values are divided by their mean before they are squared, which could overflow.
    offsets = (values - means[groups]) / np.where(means > 0, means, np.inf)[groups]
    spreads = np.bincount(groups, weights * offsets**2) / np.where(counts > 1, counts - 1, 1)
    return np.column_stack([counts, means, spreads])
