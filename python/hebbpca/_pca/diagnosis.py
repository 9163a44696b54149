"""Why a fit fell short of its tolerance, in words that name the remedy."""

from dataclasses import dataclass
from typing import Self

from hebbpca._common.types import Array
from hebbpca._core import Step
from hebbpca._pca.options import Options
from hebbpca._pca.report import Report
from hebbpca._pca.standardization import Standardization


@dataclass(frozen=True)
class Unresolved:
    """The rounding error of one column hides the small variances."""

    column: int
    is_its_mean: bool = False  # whether that, and not its spread, makes the column large

    @classmethod
    def of(cls, column: int, seen: Standardization) -> Self:
        return cls(column, bool(2 * seen.centred_diagonal[column] < seen.diagonal[column]))

    def message(self, names: Array | None) -> str:
        if self.is_its_mean:
            return (
                "The means of X are so far above its spread that, without centring, rounding "
                "hides the variances after the first. Subtract an offset, or centre X."
            )
        name = self.column if names is None else repr(names[self.column])
        return (
            f"Column {name} varies so much more than the others that rounding hides the small "
            "variances, and it nearly repeats other columns, so it cannot be taken out exactly. "
            "Use scale=True, put it in larger units, or drop it."
        )


def explain_miss(report: Report, options: Options) -> str:
    """For a solver that stopped before it met the tolerance."""
    worst = int(report.residuals.argmax())
    if report.residuals[worst] > options.tol:
        fault = f"component {worst} has a residual of {report.residuals[worst]:.2g}"
    else:
        fault = "the vectors found may not be the leading components"
    if report.solver == "exact":
        remedy = "Raise tol, which is near the limit of float64 for these data."
    elif report.solver == "lanczos":
        remedy = "Raise max_iter or tol, or use solver='exact'."
    elif options.step == Step.adaptive:
        remedy = "Raise max_iter or tol, or use solver='auto'."
    else:
        remedy = "Lower learning_rate and raise max_iter, or use step='adaptive'."
    return (
        f"solver={report.solver!r} did not reach tol={options.tol:g} in "
        f"{report.iterations} iterations: {fault}. {remedy}"
    )
