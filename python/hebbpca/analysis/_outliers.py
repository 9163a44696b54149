"""Rows that lie far along the components (Hotelling's T²), or far off them (Q)."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from hebbpca._common.parameters import check_real
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import zero_level
from hebbpca._rows import unwrapped
from hebbpca._rows.tables import as_weights
from hebbpca.analysis._fitted import check_model, sample_size, score_variances, unwhitened
from hebbpca.analysis._reading import as_float64, measure_rows, score_batches


class Outliers(NamedTuple):
    t2: AnyArray
    q: AnyArray
    t2_limit: float
    q_limit: float
    flagged: AnyArray


def outliers(
    model: Any, X: Any, *, level: float = 0.99, reference: Any = None, sample_weight: Any = None
) -> Outliers:
    """Two distances for each row, and the limits that ordinary rows stay within.

    Parameters
    ----------
    model : a fitted PCA
    X : any input that `transform` takes
    level : float
        The share of ordinary rows that stay within each limit.
    reference : any input that `transform` takes, optional
        Ordinary rows, which set the limit of Q. By default X serves, so give this whenever X is
        small, or may hold many outliers.
    sample_weight : array, optional
        How many times each reference row counts. The reference may also be `Weighted` as a whole.

    Returns
    -------
    t2, q : arrays of shape (n_samples,)
        Σ tⱼ²/λⱼ over the scores t, and the squared residual in standardized units. For a pandas
        DataFrame these and `flagged` are Series, with its index.
    t2_limit, q_limit : float
    flagged : boolean array of shape (n_samples,)
        Whether the row is past either limit.
    """
    check_model(model)
    level = check_real("level", level, high=1)
    variances = score_variances(model)
    t2_limit = _t2_limit(model, int(np.count_nonzero(variances)), level)

    reference, sample_weight = unwrapped(X if reference is None else reference, sample_weight)
    X, _ = unwrapped(X)
    measure = partial(_distances, unwhitened(model), variances)
    distances, index = measure_rows(X, measure)
    t2, q = distances.T
    reference_q = q if reference is X else measure_rows(reference, measure)[0][:, 1]
    q_limit = _q_limit(reference_q, as_weights(sample_weight, len(reference_q)), level)
    if np.count_nonzero(variances) < model.components_.shape[1]:
        q_limit = max(q_limit, _rounding_level(model) * float(variances.sum()))

    flagged = (t2 > t2_limit) | (q > q_limit)
    if index is not None:
        import pandas as pd

        t2, q = pd.Series(t2, index, name="t2"), pd.Series(q, index, name="q")
        flagged = pd.Series(flagged, index, name="flagged")
    return Outliers(t2, q, t2_limit, q_limit, flagged)


def _distances(model: Any, variances: Array, X: Any) -> Array:
    """T² and Q, side by side. A component with no variance is no part of the model, so a row's
    score on it counts towards Q."""
    varies = variances > 0
    parts = [np.empty((0, 2))]
    for scores in score_batches(model, X):
        squares = scores * scores
        t2 = (squares[:, varies] / variances[varies]).sum(axis=1)
        parts.append(np.column_stack([t2, squares[:, ~varies].sum(axis=1)]))
    distances = np.concatenate(parts)
    if len(distances) and len(variances) < model.components_.shape[1]:
        distances[:, 1] += as_float64(model._standardized_errors(X))
    return distances


def _t2_limit(model: Any, k: int, level: float) -> float:
    """k(N² − 1) / (N(N − k)) · F(k, N − k), which holds for rows that the fit has not seen."""
    if k == 0:
        return 0.0
    N = sample_size(model)
    if k >= N:
        raise ValueError(
            f"The limit of T² needs more rows than components; the model has {k} components, "
            f"from rows that count as {N:g}. Fit fewer components, or more rows."
        )
    return float(k * (N * N - 1) / (N * (N - k)) * stats.f.ppf(level, k, N - k))


def _q_limit(q: Array, weights: Array | None, level: float) -> float:
    """g·χ²(h), with the mean m and the variance v of Q: g = v/2m and h = 2m²/v (Box 1954)."""
    count = len(q) if weights is None else weights.sum()
    if count <= 1:
        raise ValueError(
            f"The limit of Q needs more than one reference row; these count as {count:g}. Pass "
            "ordinary rows, such as those of the fit, as reference=."
        )
    m = float(np.average(q, weights=weights))
    if not np.isfinite(m):
        raise ValueError("Q overflows in the reference rows. Rescale them, or pass float64.")
    if m == 0:
        return 0.0
    # v/m², since v itself can overflow. The floor keeps h finite where every Q is the same.
    spread = max(np.average((q / m - 1) ** 2, weights=weights) * count / (count - 1), 1e-12)
    return float(m * spread / 2 * stats.chi2.ppf(level, 2 / spread))


def _rounding_level(model: Any) -> float:
    """The share of the variance below which Q is rounding, as it is for data of rank k."""
    # Ten roundings of the components, or ten times what a fit takes for no variance at all.
    return max((10 * float(np.finfo(model.components_.dtype).eps)) ** 2, 10 * zero_level(1))
