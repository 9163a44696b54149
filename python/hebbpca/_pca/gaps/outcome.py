"""A fit of the model, in the form that the solvers' answers take."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from hebbpca._common.history import History
from hebbpca._common.types import Array
from hebbpca._pca.attributes import with_signs_fixed
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.report import Report
from hebbpca._pca.standardization import Standardization


@dataclass
class Log:
    """The passes so far, and for each iteration what `history_` holds."""

    passes: int = 0
    records: list[tuple[int, int, Array, Array]] = field(default_factory=list)

    def add(self, variances: Array, residuals: Array) -> None:
        self.records.append((len(self.records) + 1, self.passes, variances, residuals))


class Outcome(NamedTuple):
    seen: Standardization  # with the model's mean, and its variance for each column
    report: Report
    why_not: str | None  # what to tell the user, if the fit stopped short

    @classmethod
    def of(
        cls, seen: Standardization, point: Point, count: int, log: Log, why_not: str | None
    ) -> Self:
        V, (variances, residuals) = point.model.V, point.spectrum(count)
        if count == len(V):  # the last component is the one direction that is left to the noise
            V = np.column_stack([V, np.linalg.qr(V, mode="complete")[0][:, -1]])
        V = with_signs_fixed(V)
        report = _report(V, variances, residuals, point.noise, seen, log)
        column_variances = V**2 @ (variances - point.noise) + point.noise
        seen = _remeasured(seen, point.mean, column_variances)
        return cls(seen, replace(report, converged=why_not is None), why_not)

    @classmethod
    def of_one_column(cls, seen: Standardization, log: Log) -> Self:
        """Its most likely variance is that of its observed entries."""
        observed, fill = (
            seen.chosen(seen.observed),
            seen.chosen((seen.fill - seen.centre) * seen.gain),
        )
        scatter = seen.trace - fill**2 * (seen.weight - observed)
        variances, zeros = scatter / np.maximum(observed - 1, 1), np.zeros(1)
        log.add(variances, zeros)
        report = _report(np.ones((1, 1)), variances, zeros, 0, seen, log)
        seen = _remeasured(seen, zeros, variances)
        return cls(seen, report, None)


def _remeasured(seen: Standardization, mean: Array, column_variances: Array) -> Standardization:
    move, variances = seen.widened(np.column_stack([mean, column_variances])).T
    move, diagonal = move / seen.gain, variances * seen.degrees_of_freedom
    return replace(seen, mean=seen.mean + move, centre=seen.centre + move, diagonal=diagonal)


def _report(
    V: Array, variances: Array, residuals: Array, noise: float, seen: Standardization, log: Log
) -> Report:
    iterations, passes, all_variances, all_residuals = map(np.array, zip(*log.records, strict=True))
    freedom = seen.degrees_of_freedom
    return Report(
        solver="em",
        values=variances * freedom,
        vectors=V,
        residuals=residuals,
        unexplained=noise * (len(V) - len(variances)) * freedom,
        converged=True,
        iterations=len(iterations),
        passes=log.passes,
        history=History(iterations, passes, all_variances * freedom, all_residuals),
    )
