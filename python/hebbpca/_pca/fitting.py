"""The one fit: from rows and settings to a frozen result. Estimators only store that."""

from typing import Any

import numpy as np

from hebbpca._common.records import record
from hebbpca._common.types import Array
from hebbpca._core import Moments
from hebbpca._pca.attributes import fitted_attributes
from hebbpca._pca.diagnosis import Unresolved, explain_miss
from hebbpca._pca.framing import Framing
from hebbpca._pca.gaps import checks as gap_checks
from hebbpca._pca.gaps.fit import ModelFit
from hebbpca._pca.gaps.gap_model import GapModel
from hebbpca._pca.gaps.misfit import Misfit
from hebbpca._pca.minka import likeliest_count
from hebbpca._pca.options import Options
from hebbpca._pca.report import Report
from hebbpca._pca.solving_rows import solve_rows
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows


@record
class Fit:
    seen: Standardization
    report: Report  # in the frame of `seen`
    options: Options  # with the count and the tolerance that were used
    unresolved: Unresolved | None = None
    why_not: str | None = None  # what to tell the user, if the model of gaps stopped short
    gap_model: GapModel | None = None  # what fills gaps, if the components and the noise do not
    misfit: Misfit | None = None  # why its fills are not to be trusted

    @property
    def gap_rank(self) -> int:
        return len(self.report.values if self.gap_model is None else self.gap_model.signal)

    def attributes(self, dtype: np.dtype[Any]) -> dict[str, Any]:
        """scikit-learn's fitted attributes."""
        report = self.report
        return fitted_attributes(
            report.values, report.vectors, self.seen, dtype, report.unexplained
        )

    def warning(self, names: Array | None = None) -> str | None:
        """Why the answer is not to be trusted, if it is not. `names` are the columns'."""
        if self.report.converged or self.options.fixed_iterations:
            return None
        if self.unresolved is not None:
            return self.unresolved.message(names)
        return self.why_not or explain_miss(self.report, self.options)


def fit(rows: Rows, moments: Moments, framing: Framing, options: Options, n_threads: int) -> Fit:
    """`moments` are those of the rows under `framing.decoding`."""
    if framing.takes_gaps:
        gap_checks.check_columns_with_values(moments, options.count)
    seen = framing.standardization(rows, moments)
    why_not, gap_model, misfit = None, None, None
    options = options.for_rows(moments.rows, len(seen.chosen(seen.mean)), rows.dtype)
    if framing.missing == "model" and gap_checks.need_a_model(seen, options):
        model = ModelFit(rows, moments.rows, seen, framing.center, options, n_threads)
        seen, report, why_not, gap_model, misfit = model.run()
    else:
        report = solve_rows(rows, moments.rows, seen, options, n_threads)

    column = report.limiting_column
    unresolved = None if column is None else Unresolved.of(column, seen)
    if options.cut is not None:
        count = likeliest_count(report.values, seen.weight) if options.cut == "mle" else 0
        report = report.leading(count)
    return Fit(seen, report, options, unresolved, why_not, gap_model, misfit)
