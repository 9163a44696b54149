"""The one call of the solvers, for an operator or for standardized rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hebbpca import _core
from hebbpca._common.history import History
from hebbpca._common.memory import memory_limit
from hebbpca._common.types import Array
from hebbpca._core import Decoding, Frame, Step
from hebbpca._pca.options import Options
from hebbpca._pca.report import Report
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows

_DEFAULT_RATE = {Step.adaptive: 0.1, Step.normalized: 0.01}
_SMALLEST_TOL = 1e-100  # so that dividing by it cannot overflow


@dataclass(frozen=True)
class Known:
    """What is known of an operator before it is solved."""

    trace: float = 1
    rank: int | None = None  # it has no more nonzero eigenvalues
    diagonal: Array | None = None


def solve(operator: Any, options: Options, known: Known, n_threads: int) -> Report:
    """The leading eigenpairs. `options` must have a count and a tolerance."""
    request = _core.Request()
    request.count, request.share, request.trace = options.count, options.share, known.trace
    if known.rank is not None:
        request.rank = known.rank
    if known.diagonal is not None:
        request.diagonal = known.diagonal
    request.tol = max(options.tol, _SMALLEST_TOL)
    request.max_iter, request.fixed_iterations = options.max_iter, options.fixed_iterations
    request.step = options.step
    # The plain step's default, 1/(2 tr S), is below 1/λ1.
    request.learning_rate = options.rate or _DEFAULT_RATE.get(
        options.step, 0.5 / (known.trace or 1)
    )
    request.memory, request.seed = memory_limit(), options.seed
    if options.progress is not None:
        request.progress = options.progress
    init = None if options.init is None else options.init[: options.count].T
    found = _core.solve(operator, options.solver, request, init, n_threads)
    return Report(
        found["solver"].name,
        found["values"],
        found["vectors"],
        found["residuals"],
        found["unexplained"],
        found["converged"],
        found["iterations"],
        found["passes"],
        History(*found["history"]),
        found["blurring_column"],
    )


def solve_rows(
    rows: Rows, n_rows: int, seen: Standardization, options: Options, n_threads: int
) -> Report:
    """The eigenpairs of ZᵀZ. The vectors have an entry for each column that `seen` chooses."""
    frame, takes_part = seen.frame, seen.chosen(seen.takes_part)
    init = None if options.init is None else seen.chosen(options.init[: options.count].T)
    # Without scaling, what rounding left in a constant column is no reason to look closer.
    diagonal = seen.chosen(np.where(seen.is_constant & (seen.centre != 0), 0, seen.diagonal))
    in_use = np.flatnonzero(takes_part)
    rank = min(n_rows - int(seen.centre.any()), len(in_use))

    # Sparse rows cost nothing in an empty column, but each of the solver's vectors would.
    is_narrowed = rows.is_sparse and options.count <= len(in_use) <= len(takes_part) // 2
    is_narrowed = is_narrowed and (init is None or bool(init[in_use].any(axis=0).all()))
    if is_narrowed:
        frame, diagonal = _narrowed(frame, in_use), diagonal[in_use]
        init = None if init is None else init[in_use]
    if init is not None:
        options = replace(options, init=init.T)
    if options.step == Step.plain and options.rate:  # W += η·CW, and C = variance_unit · ZᵀZ
        options = replace(options, rate=options.rate * seen.variance_unit)

    report = solve(rows.operator(frame), options, Known(seen.trace, rank, diagonal), n_threads)
    if is_narrowed:
        vectors = np.zeros((len(takes_part), len(report.values)), order="F")
        vectors[in_use] = report.vectors
        report = replace(report, vectors=vectors)
    elif len(in_use) < len(takes_part) and report.converged:
        report.vectors[np.ix_(~takes_part, report.values > 0)] = 0
    if report.limiting_column is not None and len(frame.decoding.columns):
        return replace(report, limiting_column=int(frame.decoding.columns[report.limiting_column]))
    return report


def _narrowed(frame: Frame, kept: Array) -> Frame:
    old = frame.decoding
    fill, lowest, highest = (
        step[kept] if len(step) else step for step in (old.fill, old.lowest, old.highest)
    )
    columns = old.columns[kept] if len(old.columns) else kept
    decoding = Decoding(columns, old.has_gaps, fill, lowest, highest)
    return Frame(frame.centre[kept], frame.gain[kept], frame.spread, decoding)
