"""The call of the solvers, on the columns that are worth their work."""

import numpy as np

from hebbpca import _core
from hebbpca._common.types import Array
from hebbpca._core import Decoding, Frame
from hebbpca._pca.options import Options
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import Rows


def solve(
    rows: Rows, seen: Standardization, options: Options, request: _core.Request, n_threads: int
) -> "_core._Report":
    """The report, whose vectors have an entry for each of the chosen columns."""
    frame, takes_part = seen.frame, seen.chosen(seen.takes_part)
    init = None if options.init is None else seen.chosen(options.init[: request.count].T)
    # Without scaling, what rounding left in a constant column is no reason to look closer.
    sizes = seen.chosen(np.where(seen.is_constant & (seen.centre != 0), 0, seen.diagonal))

    # Sparse rows cost nothing in an empty column, but each of the solver's vectors would.
    in_use = np.flatnonzero(takes_part)
    is_mostly_empty = rows.is_sparse and request.count <= len(in_use) <= len(takes_part) // 2
    if not is_mostly_empty or (init is not None and not init[in_use].any(axis=0).all()):
        request.diagonal = sizes
        report = _core.solve(rows.operator(frame), options.solver, request, init, n_threads)
        if len(in_use) < len(takes_part) and report["converged"]:
            report["vectors"][np.ix_(~takes_part, report["values"] > 0)] = 0
        return _in_stored_columns(report, frame)

    request.diagonal = sizes[in_use]
    init = None if init is None else init[in_use]
    narrow = _narrowed(frame, in_use)
    report = _core.solve(rows.operator(narrow), options.solver, request, init, n_threads)
    vectors = np.zeros((len(takes_part), len(report["values"])), order="F")
    vectors[in_use] = report["vectors"]
    report["vectors"] = vectors
    return _in_stored_columns(report, narrow)


def _in_stored_columns(report: "_core._Report", frame: Frame) -> "_core._Report":
    if report["blurring_column"] is not None and len(frame.decoding.columns):
        report["blurring_column"] = int(frame.decoding.columns[report["blurring_column"]])
    return report


def _narrowed(frame: Frame, kept: Array) -> Frame:
    old = frame.decoding
    fill, lowest, highest = (
        step[kept] if len(step) else step for step in (old.fill, old.lowest, old.highest)
    )
    columns = old.columns[kept] if len(old.columns) else kept
    decoding = Decoding(columns, old.has_gaps, fill, lowest, highest)
    return Frame(frame.centre[kept], frame.gain[kept], frame.spread, decoding)
