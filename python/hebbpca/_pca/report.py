"""What a solver found."""

from dataclasses import replace
from typing import Self

from hebbpca._common.history import History
from hebbpca._common.records import record
from hebbpca._common.types import Array


@record
class Report:
    """The leading eigenpairs of an operator, in the operator's own units."""

    solver: str
    values: Array
    vectors: Array  # one in each column
    residuals: Array
    unexplained: float  # the trace less the values, or 0 if that is only rounding
    converged: bool
    iterations: int
    passes: int
    history: History
    # A column whose rounding error hides smaller values, and which deflation could not remove.
    limiting_column: int | None = None
    is_unexplained_rough: bool = False  # if so, `unexplained` is only an estimate of its size

    def leading(self, count: int) -> Self:
        """The report of the first `count` pairs alone."""
        iterations, passes, values, residuals = self.history
        return replace(
            self,
            values=self.values[:count],
            vectors=self.vectors[:, :count],
            residuals=self.residuals[:count],
            unexplained=self.unexplained + float(self.values[count:].sum()),
            converged=self.converged or count == 0,
            history=History(iterations, passes, values[:, :count], residuals[:, :count]),
        )
