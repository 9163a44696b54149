"""What is refused or doubted about data with gaps."""

import numpy as np

from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._core import Moments
from hebbpca._pca.options import Options
from hebbpca._pca.standardization import Standardization

# Sums of the same weights in another order differ by less than this share.
_ROUNDING = 1e-12


def has_gaps(observed: Array, weight: float) -> Array:
    """Which columns have gaps, given the weight of their values and that of all the rows."""
    return observed < (1 - _ROUNDING) * weight


def varying_columns(seen: Standardization) -> Array:
    """Which columns take part in a model. One that is constant would only lower its noise."""
    return np.asarray(seen.takes_part & ~(seen.is_constant & (seen.centre != 0)))


def need_a_model(seen: Standardization, options: Options) -> bool:
    """With no gaps in a column that varies, the ordinary fit is the most likely model of rank k."""
    varies = varying_columns(seen)
    has_own_rank = options.gap_rank not in (0, options.count) and varies.sum() > 1
    return bool(has_own_rank or has_gaps(seen.observed[varies], seen.weight).any())


def check_columns_with_values(moments: Moments, count: int | None) -> None:
    n = int(np.count_nonzero(moments.observed))
    if n == 0:
        raise ValueError("X has no values: every entry of every row that counts is a gap.")
    if count is not None and count > n:
        raise ValueError(f"n_components={count} is more than the {n} columns that have values.")


def warn_of_thin_columns(
    seen: Standardization, count: int, missing: str, names: Array | None
) -> None:
    """A column's mean and k loadings can match k + 1 values exactly, whatever they are."""
    observed, weight, least = seen.observed, seen.weight, count + 2.0
    if missing == "mean":  # it only shrinks a column, so a few gaps never matter
        least = min(least, weight / 2)
    thin = np.flatnonzero(has_gaps(observed, weight) & (observed > 0) & (observed < least))
    if thin.size:
        column = thin[observed[thin].argmin()]
        name = column if names is None else repr(names[column])
        warn(
            f"{thin.size} column(s) have too few values to trust their loadings and fills: column "
            f"{name} has {observed[column]:g}, for {count} component(s). Drop such "
            "columns, or ask for fewer components."
        )
