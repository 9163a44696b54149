"""The eigenpairs of standardized rows, on the columns that are worth the solvers' work."""

from dataclasses import replace
from functools import partial

import numpy as np

from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import Array
from hebbpca._core import Frame, Step
from hebbpca._pca.options import Options
from hebbpca._pca.report import Report
from hebbpca._pca.solving import Known, solve
from hebbpca._pca.standardization import ROUNDING, Standardization
from hebbpca._rows import Batch, Rows
from hebbpca._rows.base import BATCH_ELEMENTS, narrowed
from hebbpca._rows.opening import as_float64

# A singular value is reported down to this share of the columns' size, which is two roundings.
SINGULAR_VALUE_RESOLUTION = 2 * 2.0**-52


def solve_rows(
    rows: Rows, n_rows: int, seen: Standardization, options: Options, n_threads: int
) -> Report:
    """The eigenpairs of ZᵀZ. The vectors have an entry for each column that `seen` chooses."""
    frame, takes_part = seen.frame, seen.chosen(seen.takes_part)
    init = None if options.init is None else seen.chosen(options.init[: options.count].T)
    (in_use,) = takes_part.nonzero()

    # Sparse rows cost nothing in an empty column, but each of the solver's vectors would.
    is_narrowed = rows.is_sparse and options.count <= len(in_use) <= len(takes_part) // 2
    is_narrowed = is_narrowed and (init is None or bool(init[in_use].any(axis=0).all()))
    if is_narrowed:
        frame = narrowed(frame, in_use)
    if init is not None:
        options = replace(options, init=(init[in_use] if is_narrowed else init).T)
    if options.step == Step.plain and options.rate:  # W += η·CW, and C = variance_unit · ZᵀZ
        options = replace(options, rate=options.rate * seen.variance_unit)

    known = _known(seen, frame, n_rows, len(in_use), rows.dtype, options)
    report = solve(rows.operator(frame), options, known, n_threads)
    if report.is_unexplained_rough:
        outside = rows.total_of_same_rows(partial(_scatter_outside, frame, report.vectors))
        report = replace(report, unexplained=outside, passes=report.passes + 1)
        report.history.passes[-1] += 1

    if is_narrowed:
        vectors = np.zeros((len(takes_part), len(report.values)), order="F")
        vectors[in_use] = report.vectors
        report = replace(report, vectors=vectors)
    elif len(in_use) < len(takes_part) and report.converged:
        report.vectors[~takes_part[:, None] & (report.values > 0)] = 0
    if report.limiting_column is not None and len(frame.decoding.columns):
        return replace(report, limiting_column=int(frame.decoding.columns[report.limiting_column]))
    return report


def _known(
    seen: Standardization,
    frame: Frame,
    n_rows: int,
    n_in_use: int,
    dtype: np.dtype[np.floating],
    options: Options,
) -> Known:
    diagonal, spreads = seen.diagonal, seen.centred_diagonal
    if np.count_nonzero(seen.is_constant):
        # Without scaling, what rounding left in a constant column is no reason to look closer.
        diagonal = np.where(seen.is_constant & (seen.centre != 0), 0, diagonal)
        spreads = np.where(seen.is_constant, 0, spreads)
    if len(columns := frame.decoding.columns):
        diagonal, spreads = diagonal[columns], spreads[columns]
    rank = min(n_rows - bool(np.count_nonzero(seen.centre)), n_in_use)
    if options.singular_values:  # what lies past the last of them is of no interest
        resolution = SINGULAR_VALUE_RESOLUTION**2 * diagonal
        return Known(seen.trace, min(rank, options.count), diagonal, spreads, resolution)

    # A value is rounded relative to its size before centring. In wide data, the largest eigenvalue
    # of such noise is about n/N times a column's own.
    noise = ROUNDING[dtype] * max(n_in_use / n_rows, 1) ** 0.5
    resolution = noise**2 * diagonal + seen.weight * np.square(noise * frame.centre * frame.gain)
    return Known(seen.trace, rank, diagonal, spreads, resolution)


def _scatter_outside(frame: Frame, V: Array, batch: Batch) -> float:
    """Σ w‖z − zVVᵀ‖², which is tr ZᵀZ less the eigenvalues of V, without their cancellation."""
    total = 0.0
    for tile in batch.split(max(BATCH_ELEMENTS // 4 // batch.n_features, 1)):
        Z, vectors = tile.framed(frame), tile.nearby(V, FLOAT64)
        for _ in range(2):  # the second projection removes the rounding error of the first
            Z = Z - Z @ vectors @ vectors.T
        squares = as_float64((Z * Z) @ tile.nearby(np.ones(len(V)), FLOAT64))
        weights = np.ones(len(squares)) if tile.weights is None else tile.weights
        total += float(weights[weights > 0] @ squares[weights > 0])
    return total
