"""The minimum covariance determinant (MCD), and the cut-offs that are built on it."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special, stats

from hebbpca import _core
from hebbpca._common.types import Array

LEVEL = 0.975  # the share of Gaussian rows that a cut-off keeps, as in the papers
MOST_SAMPLED_ROWS = 2000  # from these, a robust scale is known to about 2.5%


def majority(n_rows: int, fraction: float) -> int:
    """h: that fraction of the rows, and more than half of them."""
    return min(max(math.ceil(fraction * n_rows), n_rows // 2 + 1), n_rows)


def sampled(n_rows: int, count: int, rng: np.random.Generator) -> Array:
    """A mask of `count` random rows, or of all if there are no more."""
    mask = np.zeros(n_rows, bool)
    mask[rng.choice(n_rows, min(count, n_rows), replace=False)] = True
    return mask


def trimming_factor(share: float, k: int) -> float:
    """A Gaussian's variance in k dimensions, over that of its innermost `share`."""
    return float(share / special.chdtr(k + 2, special.chdtri(k, 1 - share)))


def locations_and_scales(A: Array, fraction: float) -> tuple[Array, Array]:
    """Each column's mean and deviation, by the reweighted MCD. They are right for a Gaussian."""
    h = majority(len(A), fraction)
    reach = math.sqrt(special.chdtri(1, 1 - LEVEL) / special.chdtri(1, 1 - h / (len(A) + 1)))
    locations, scales = _core.column_mcds(A, h, max(reach, 1))
    return locations, scales * math.sqrt(trimming_factor(LEVEL, 1))


def cube_root_moments(q: Array, fraction: float) -> tuple[float, float, int]:
    """The robust mean and deviation of ∛Q, which is nearly Gaussian (Wilson and Hilferty 1931),
    and the number of rows that they are sure to rest on."""
    (location,), (scale,) = locations_and_scales(np.cbrt(q)[:, None], fraction)
    return float(location), float(scale), majority(len(q), fraction)


def q_cutoff(moments: tuple[float, float, int], level: float) -> float:
    """The Q that this share of ordinary rows stay within. Student's t allows for a small sample."""
    location, scale, count = moments
    reach = special.stdtrit(count - 1, level) * math.sqrt(1 + 1 / count)
    return float(max(location + reach * scale, 0) ** 3)


def rows_in_ellipsoid(T: Array, h: int, rng: np.random.Generator) -> tuple[Array, float]:
    """A mask of the rows within the cut-off of the h rows of least covariance determinant, and the
    factor that gives their variances back what the cut-off took.

    T must be white over some h central rows. The starts compete on a sample, and the best goes on
    with all the rows.
    """
    N, k = T.shape
    sample = T[sampled(N, max(MOST_SAMPLED_ROWS, 20 * k), rng)]
    h_of_sample = majority(len(sample), h / N) if len(sample) < N else h
    ends = (_core.concentrate(sample, h_of_sample, *start) for start in _starts(sample))
    _, centre, covariance, _ = min(ends, key=lambda end: end[0])
    *_, distances = _core.concentrate(T, h, centre, covariance)
    cutoff = max(_distance_cutoff(h, k, h / N), np.partition(distances, h - 1)[h - 1])
    is_kept = distances <= cutoff
    return is_kept, _lost_variance_factor(cutoff, float(distances[is_kept].mean()), k)


def _lost_variance_factor(cutoff: float, mean_distance: float, k: int) -> float:
    """That of the Gaussian whose rows within the cut-off have this mean squared distance.

    Outliers widen the cut-off, so the share of the ordinary rows that it keeps is not `LEVEL`. A
    share below 0.9 would say that the rows are not Gaussian, so it is taken as 0.9.
    """
    shares = 1 - np.geomspace(0.1, 1e-6, 100)
    factors = np.array([trimming_factor(share, k) for share in shares])
    cutoffs_over_means = special.chdtri(k, 1 - shares) * factors / k
    observed = cutoff / mean_distance if mean_distance > 0 else math.inf
    return float(np.interp(observed, cutoffs_over_means, factors))


def _distance_cutoff(count: int, k: int, share: float) -> float:
    """The limit for a new row, whose distance is from the innermost `share`, of `count` rows."""
    if count <= k:
        return math.inf
    limit = k * (count + 1) / (count - k) * stats.f.ppf(LEVEL, k, count - k)
    return float(limit * trimming_factor(share, k))


def _starts(T: Array) -> Iterator[tuple[Array, Array]]:
    """Centres and covariances: T's own, and the six of Hubert, Rousseeuw and Verdonck (2012)."""
    yield np.zeros(T.shape[1]), np.eye(T.shape[1])
    centre, scales = np.median(T, axis=0), median_deviations(T)
    Z = (T - centre) / scales
    for rough in _rough_covariances(Z):
        # Only its axes are trusted. The centre and the variances along them are measured robustly.
        axes = np.linalg.eigh(rough)[1]
        along, back = Z @ axes, axes.T * scales
        yield (
            centre + np.median(along, axis=0) @ back,
            back.T * median_deviations(along) ** 2 @ back,
        )


def _rough_covariances(Z: Array) -> Iterator[Array]:
    ranks, lengths = stats.rankdata(Z, axis=0), np.linalg.norm(Z, axis=1, keepdims=True)
    for bounded in (
        np.tanh(Z),
        ranks,
        special.ndtri((ranks - 1 / 3) / (len(Z) + 1 / 3)),
        Z / np.where(lengths > 0, lengths, 1),
        Z[lengths[:, 0] <= np.median(lengths)],
    ):
        centred = bounded - bounded.mean(axis=0)
        yield centred.T @ centred
    # Gnanadesikan and Kettenring's: 4 cov(x, y) = var(x + y) − var(x − y).
    columns = Z.T[:, :, None]
    yield np.array([median_deviations(Z + x) ** 2 - median_deviations(Z - x) ** 2 for x in columns])


def median_deviations(A: Array) -> Array:
    """Each column's median absolute deviation, as a Gaussian's deviation; or 1 if that is 0."""
    deviations = np.median(np.abs(A - np.median(A, axis=0)), axis=0) / special.ndtri(0.75)
    return np.where(deviations > 0, deviations, 1)
