"""Makes the components right in the units of each column, however small a column is.

A residual bounds a vector's error as a whole. A column that is far smaller than the others, such
as a grid cell at the pole under area weights, has an entry that this error can swamp. Its
reconstruction, which is that entry times the column's `scale`, is then noise. But an entry of Sv is
the column's product with the scores, which errs only in proportion to the column. So one more
product gives those entries, as (Sv)ⱼ/λ.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from hebbpca._common.types import Array
from hebbpca._core import Precision, orthonormalized
from hebbpca._pca.report import Report

# A product errs by this times √(λ₁/λ), in each column's units.
_EPSILON, _FLOAT32_ROUNDING = 2.0**-52, 2.0**-22

# The product is taken when an entry may err by this many times tol, in its column's units. Under
# that, the rare words of sparse text would cost a pass that changes nothing of note.
_HARMFUL = 30


def with_small_columns_refined(
    report: Report, S: Any, diagonal: Array, tol: float, n_threads: int
) -> Report:
    """`diagonal` is that of the operator S."""
    values, vectors = report.values, report.vectors
    if not report.converged or report.solver not in ("lanczos", "exact"):
        return report
    # The exact solver decomposes its matrix to tol/100. The rest of its residual is the rounding of
    # that matrix, which is in proportion to each column.
    most = tol / 100 if report.solver == "exact" else tol
    # An entry errs by about error/√n, and is at most √(Sⱼⱼ/λ).
    unit, n = _HARMFUL * tol, len(diagonal)
    # The worst error beside the largest value clears most fits, at a small part of the cost.
    worst = min(max(_EPSILON, *report.residuals.tolist()), most)
    n_clear = np.count_nonzero(diagonal > values[0] * (worst / unit) ** 2 / n)
    if n_clear == np.count_nonzero(diagonal):
        return report
    too_small = values * (report.residuals.clip(_EPSILON, most) / unit) ** 2 / n
    too_small[values * tol**2 < values[0] * _EPSILON**2] = 0  # rounding would swamp their product
    columns = np.flatnonzero((diagonal > 0) & (diagonal < too_small.max()))
    if not columns.size:
        return report
    is_float32_enough = values[-1] * tol**2 > values[0] * _FLOAT32_ROUNDING**2
    takes_float32 = is_float32_enough and S.capabilities().float32 is not None
    precision = Precision.float32 if takes_float32 else Precision.float64
    product, entries = S.hebbian(vectors, precision)[columns], vectors[columns]
    np.divide(product, values, out=entries, where=diagonal[columns, None] < too_small)
    vectors[columns] = entries
    # This only mixes the vectors, so each column's entries keep their relative accuracy.
    vectors = orthonormalized(vectors, 0, n_threads)
    report.history.passes[-1] += 1
    return replace(report, vectors=vectors, passes=report.passes + 1)
