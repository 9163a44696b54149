"""A fit of the model, in the form that the solvers' answers take."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from hebbpca._common.history import History
from hebbpca._common.types import Array
from hebbpca._pca.attributes import with_signs_fixed
from hebbpca._pca.gaps.expected import ExpectedScatter, remeasured
from hebbpca._pca.gaps.gap_model import GapModel
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.gaps.misfit import Misfit
from hebbpca._pca.gaps.problem import Problem
from hebbpca._pca.gaps.search import Search
from hebbpca._pca.report import Report
from hebbpca._pca.standardization import Standardization

_ROUNDED_MISS = 1e-5


class Outcome(NamedTuple):
    seen: Standardization  # with the model's mean, and its variance for each column
    report: Report
    why_not: str | None  # what to tell the user, if the fit stopped short
    gap_model: GapModel | None = None
    misfit: Misfit | None = None

    @classmethod
    def of(
        cls, seen: Standardization, point: Point, count: int, search: Search, misfit: Misfit | None
    ) -> Self:
        own, V = point.problem.seen, point.model.V
        variances, residuals = (_padded(values, count) for values in point.spectrum())
        if count >= len(V):  # the last component is the one direction that is left to the noise
            V = np.column_stack([V, np.linalg.qr(V, mode="complete")[0][:, -1]])
        noise = point.noise if count < len(V) else 0
        # Its trace is the model's at the answer. Short of that, the model's keeps the ratios sound.
        diagonal = point.expected_diagonal
        diagonal = diagonal * (variances.sum() + max(len(V) - count, 0) * noise) / diagonal.sum()
        why_not = search.explain_miss(point)
        report = _report(seen, own, with_signs_fixed(V), variances, residuals, noise, search)
        seen = remeasured(seen, own.widened(point.mean) / seen.gain, own.widened(diagonal))
        return cls(seen, replace(report, converged=why_not is None), why_not, None, misfit)

    @classmethod
    def of_one_column(
        cls, seen: Standardization, problem: Problem, count: int, search: Search
    ) -> Self:
        """Its most likely variance is that of its observed entries."""
        variance = problem.squares / np.maximum(problem.observed - 1, 1)
        variances, residuals = _padded(variance, count), np.zeros(count)
        search.records = [(search.passes, variances, residuals)]
        report = _report(seen, problem.seen, np.ones((1, 1)), variances, residuals, 0, search)
        seen = remeasured(seen, 0, problem.seen.widened(variance))
        return cls(seen, report, None)

    @classmethod
    def of_richer(
        cls, scatter: ExpectedScatter, report: Report, search: Search, misfit: Misfit | None
    ) -> Self:
        """From the solvers' report on a richer model's expected scatter."""
        point, seen, own = scatter.point, scatter.seen, scatter.point.problem.seen
        V = np.ascontiguousarray(seen.chosen(own.widened(point.model.V)))
        # A constant column gets the least noise of any, so that it still has a likelihood.
        gain = np.where(seen.is_constant, own.chosen(own.gain).max(), own.gain)
        model = GapModel(
            seen.chosen(point.centre), seen.chosen(gain), V, point.model.signal, point.model.noise
        )
        # Columns that the others determine leave only half of the digits to the model's residuals.
        is_at_rounding = point.miss <= _ROUNDED_MISS and not search.has_run_out
        why_not, passes = None if is_at_rounding else search.explain_miss(point), search.passes
        iterations, count = len(search.records), len(report.values)
        last = (iterations, passes, report.values, report.residuals)
        # The constant columns are left out of the noise, as they are in the model of rank k.
        noise = report.unexplained / max(int(seen.takes_part.sum()) - count, 1)
        report = replace(
            report,
            solver="em",
            unexplained=noise * (len(V) - count),
            converged=report.converged and why_not is None,
            iterations=iterations,
            passes=passes,
            history=History(*(np.array([part]) for part in last)),
        )
        return cls(seen, report, why_not, model, misfit)


def _padded(values: Array, count: int) -> Array:
    return np.append(values[:count], np.zeros(max(count - len(values), 0)))


def _report(
    seen: Standardization,
    own: Standardization,
    V: Array,
    variances: Array,
    residuals: Array,
    noise: float,
    search: Search,
) -> Report:
    """V is over the columns of `own`. Components past those are the axes of constant columns."""
    count, freedom = len(variances), seen.degrees_of_freedom
    constant = np.flatnonzero(seen.chosen(own.widened(np.ones(len(V)))) == 0)[: count - V.shape[1]]
    V = seen.chosen(own.widened(V))
    axes = np.zeros((len(V), len(constant)))
    axes[constant, np.arange(len(constant))] = 1
    passes, all_variances, all_residuals = zip(*search.records, strict=True)
    history = History(
        np.arange(1, len(passes) + 1),
        np.array(passes),
        np.array([_padded(row, count) for row in all_variances]) * freedom,
        np.array([_padded(row, count) for row in all_residuals]),
    )
    return Report(
        solver="em",
        values=variances * freedom,
        vectors=np.column_stack([V, axes]),
        residuals=residuals,
        unexplained=noise * (len(V) - count) * freedom,
        converged=True,
        iterations=len(passes),
        passes=search.passes,
        history=history,
    )
