"""Rows that lie far along the components (Hotelling's T²), or far off them (Q)."""

from typing import Any, NamedTuple

import numpy as np

from hebbpca._common.parameters import check_real
from hebbpca._common.types import AnyArray, Array
from hebbpca._common.warn import warn
from hebbpca._robust.estimator import RobustPCA
from hebbpca._rows import unwrapped
from hebbpca.analysis._distances import Distances
from hebbpca.analysis._fitted import (
    check_model,
    is_centred,
    of_genotypes,
    sample_size,
    score_variances,
)
from hebbpca.analysis._limits import QLaw, robust_q_limit, rounding_of_q, t2_limit

# How nearly the fitted rows give back the model's own sums. It is ten times float32's default tol.
_AGREEMENT = 1e-3


class Outliers(NamedTuple):
    t2: AnyArray
    q: AnyArray
    t2_limit: float
    q_limit: float
    flagged: AnyArray


def flag_rows(t2: Array, q: Array, t2_limit: float, q_limit: float, index: Any) -> Outliers:
    flagged = (t2 > t2_limit) | (q > q_limit)
    if index is None:
        return Outliers(t2, q, t2_limit, q_limit, flagged)
    from pandas import Series

    t2, q = Series(t2, index, name="t2"), Series(q, index, name="q")
    return Outliers(t2, q, t2_limit, q_limit, Series(flagged, index, name="flagged"))


def outliers(
    model: Any, X: Any, *, level: float = 0.99, reference: Any = None, sample_weight: Any = None
) -> Outliers:
    """Two distances for each row, and the limits that ordinary rows stay within.

    To watch new rows as they arrive, see `Monitor`, which stores its limits.

    Parameters
    ----------
    model : a fitted PCA
    X : any input that `transform` takes
        The rows of the fit are recognized, and get the limit of T² that holds for them.
    level : float
        The share of ordinary rows that stay within each limit.
    reference : any input that `transform` takes, optional
        Ordinary rows, which set the limit of Q. By default X serves, with a warning unless it is
        the data of the fit. A `RobustPCA` keeps a limit from its fit, which serves for any X.
    sample_weight : array, optional
        How many times each reference row counts. The reference may also be `Weighted` as a whole.

    Returns
    -------
    t2, q : arrays of shape (n_samples,)
        Σ tⱼ²/λⱼ over the scores t, and the squared residual in standardized units. A row with gaps
        has the Q of its observed entries, scaled to a complete row's limit. A `GenotypePCA` has no
        Q, and gives NaN. For a pandas DataFrame or an AnnData, these and `flagged` are Series.
    t2_limit, q_limit : float
    flagged : boolean array of shape (n_samples,)
        Whether the row is past either limit.
    """
    check_model(model)
    level = check_real("level", level, high=1)
    limit = t2_limit(model, level, of_fitted_rows=False)
    if reference is None or reference is X:
        rows = ordinary = Distances.of(model, *unwrapped(X, sample_weight))
    else:
        rows = Distances.of(model, *unwrapped(X))
        ordinary = Distances.of(model, *unwrapped(reference, sample_weight))

    if isinstance(model, RobustPCA):
        is_own = reference is None and (rows.weights == 1).all()
        q_limit = robust_q_limit(model, level, None if is_own else ordinary)
        return flag_rows(rows.t2, rows.q, limit, q_limit, rows.index)
    if are_fitted := _are_fitted_rows(model, rows):
        limit = t2_limit(model, level, of_fitted_rows=True)
    if of_genotypes(model):
        return flag_rows(rows.t2, rows.q, limit, np.nan, rows.index)
    q, q_limit = QLaw.of(model, ordinary).scaled_q_and_limit(model, rows, level)
    if reference is None and not are_fitted and q_limit > rounding_of_q(model):
        warn(
            "X is not the data of the fit, yet it sets its own limit of Q, so a fault that many of "
            "its rows share goes unseen. Pass ordinary rows as reference=, or use "
            "analysis.Monitor. If X is the data of a weighted fit, pass its sample_weight."
        )
    return flag_rows(rows.t2, q, limit, q_limit, rows.index)


def _are_fitted_rows(model: Any, rows: Distances) -> bool:
    """Whether the rows give back the model's count, mean and variances, in whatever order."""
    variances, weight = score_variances(model), float(rows.weights.sum())
    k = np.count_nonzero(variances)
    if k == 0:
        return not rows.q.any()
    N = sample_size(model)
    if abs(weight - N) > 1e-5 * N:
        return False
    if of_genotypes(model):  # missing calls, and founders' frequencies, move the sums
        return True

    # The mean scores of new rows would make this sum about k, or more.
    if is_centred(model) and rows.score_sums @ rows.score_sums > _AGREEMENT * k * N:
        return False
    # Gaps, and a stream that keeps only a summary, leave the scores' variances inexact.
    is_exact = not len(rows.gaps) and not np.any(getattr(model, "shortfall_", 0))
    if is_exact and abs(rows.weights @ rows.t2 / (k * (N - 1)) - 1) > _AGREEMENT:
        return False
    if not is_centred(model):
        return True
    total = variances[0] / float(model.explained_variance_ratio_[0])
    unexplained = total - variances.sum()
    return bool(rows.weights @ rows.q / (N - 1) <= unexplained + _AGREEMENT * total)
