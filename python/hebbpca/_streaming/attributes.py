"""A stream's fitted attributes, and what must be said with them."""

from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._core import orthonormalized, zero_level
from hebbpca._pca.attributes import fitted_attributes
from hebbpca._pca.diagnosis import Unresolved
from hebbpca._pca.gaps.checks import check_columns_with_values, warn_of_thin_columns
from hebbpca._pca.sample_size import check_sample_size
from hebbpca._pca.standardization import Standardization
from hebbpca._streaming.plan import Plan
from hebbpca._streaming.stream import Answer, Stream

# Rows of weight 1 leave more than this share of their faded sum as degrees of freedom.
_LEAST_FADED_FREEDOM = 0.4

# The means' rounding error is worth a warning past this share of the variance, which is the
# loosest default tol of a fit.
_MOST_ROUNDING = 1e-4


def stream_attributes(stream: Stream, names: Array | None, n_threads: int) -> dict[str, Any]:
    plan, answer = stream.plan, stream.answer(n_threads)
    found, seen = answer.findings, answer.standardization
    if answer.moments.scatter.any():
        _check_weights(answer, plan)
    values, vectors = found.values, found.vectors
    if plan.takes_gaps:
        values, vectors = _within_columns_with_values(answer, plan, n_threads)
        seen = seen.with_gaps_filled()
        warn_of_thin_columns(seen, len(values), "mean", names)
    if (doubt := _doubt(answer, plan, names)) is not None:
        warn(doubt, ConvergenceWarning)
    attributes = fitted_attributes(values, vectors, seen, stream.dtype, found.unexplained)
    return attributes | {"shortfall_": found.shortfall * seen.variance_unit}


def _check_weights(answer: Answer, plan: Plan) -> None:
    weight, freedom = answer.moments.weight, answer.standardization.degrees_of_freedom
    if freedom == 0:
        faded = ", faded by half_life," if plan.half_life else ""
        raise NotFittedError(
            f"So far sample_weight{faded} sums to {weight:g}, too little for a variance. Weights "
            "count rows: multiply them up, or add more rows."
        )
    if plan.half_life is None:
        check_sample_size(answer.moments.rows, weight, plan.n_features)
    elif freedom < _LEAST_FADED_FREEDOM * weight:
        warn(
            f"sample_weight, faded by half_life, sums to only {weight:.3g}. Weights count rows, so "
            f"variances come out {weight / freedom:.3g} times the weighted mean squares. Multiply "
            "the weights up, or raise half_life.",
            RuntimeWarning,
        )


def _within_columns_with_values(answer: Answer, plan: Plan, n_threads: int) -> tuple[Array, Array]:
    """The eigenpairs, with no entry for a column that has had only gaps."""
    is_counted = plan.parameters["n_components"] is not None and not plan.share
    try:
        check_columns_with_values(answer.moments, plan.count if is_counted else None)
    except ValueError as error:  # more rows may bring values
        raise NotFittedError(str(error)) from None
    has_values = answer.moments.observed > 0
    if has_values.all():
        return answer.values, answer.vectors
    count = min(len(answer.values), int(np.count_nonzero(has_values)))
    # Only a component with no variance can have had a part in the other columns.
    vectors = orthonormalized(answer.vectors[has_values, :count], plan.seed, n_threads)
    return answer.values[:count], vectors


def _has_huge_means(seen: Standardization) -> bool:
    """Whether, without centring, the rounding error of the means hides the variances.

    The largest mean does no harm, since its column is kept apart like any other large column.
    """
    squares = seen.weight * np.square(np.nan_to_num(seen.fill - seen.centre) * seen.gain)
    return (
        0
        < _MOST_ROUNDING * float(seen.centred_diagonal.sum())
        < zero_level(squares.sum() - squares.max())
    )


def _doubt(answer: Answer, plan: Plan, names: Array | None) -> str | None:
    found, trace = answer.findings, answer.standardization.trace
    if not plan.center and _has_huge_means(answer.standardization):
        return Unresolved(0, is_its_mean=True).message(names)
    if found.limiting_column is not None:
        return Unresolved(found.limiting_column).message(names)
    if len(found.values) < plan.n_features and 0 < found.values.sum() <= plan.share * trace:
        return (
            f"The {len(found.values)} components that are tracked explain "
            f"{found.values.sum() / trace:.3g} of the variance, short of {plan.share}. Give "
            "n_components as a count, or use solver='exact'."
        )
    if found.may_miss_components:
        return (
            "solver='block' has discarded enough variance to hide a component as large as those "
            "that it reports, so explained_variance_ may be too low, by shortfall_ at most. Use "
            "solver='exact', or HebbianPCA if the rows can be read again. Shuffled rows, larger "
            "batches and a larger n_components all make it discard less."
        )
    return None
