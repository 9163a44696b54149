"""From counts to the rows that are fitted or scored: normalized, logged, and regressed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import FLOAT32, FLOAT64
from hebbpca._common.parameters import check_flag, check_real
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows.host import HostBatch
from hebbpca._rows.sources import Chunk
from hebbpca.cells._cell_columns import Column
from hebbpca.cells._counts import Counts, Needs
from hebbpca.cells._low_rank_rows import LowRankRows
from hebbpca.cells._pearson import CELLS_AT_ONCE, Pearson, Polynomials, residuals_of_zeros
from hebbpca.cells._pieces import Piece
from hebbpca.cells._regression import Covariate, Regression, covariates_of, design_of
from hebbpca.cells._staging import Lines, Staged, gather, most_bytes_for, stage

_TARGETS = 1e-30, 1e30  # so that normalized counts fit in float32
_PRECISION = {FLOAT32: 1e-7, FLOAT64: 1e-13}  # of the zeros' residuals: about that of the results


class Design(NamedTuple):
    covariates: list[Covariate]
    matrix: AnyArray


class Prepared(NamedTuple):
    rows: Any  # what HebbianPCA takes
    steps: "Preprocessing"  # as they were taken
    gene_totals: Array | None  # of all the stored genes, if they were read


@dataclass(frozen=True)
class Preprocessing:
    """The steps before scaling. What a fit learns for them is None until `apply` has run."""

    normalizes: bool  # to a total
    target: float | None  # that total, which may be the median
    takes_log: bool
    theta: float | None = None  # for Pearson residuals
    pearson: Pearson | None = None
    regression: Regression | None = None

    @classmethod
    def of(cls, normalize: Any, log1p: Any, theta: float) -> Self:
        takes_log = check_flag("log1p", log1p)
        if isinstance(normalize, bool | np.bool_):
            return cls(bool(normalize), None, takes_log)
        if not (isinstance(normalize, str) and normalize == "pearson"):
            name = "normalize, unless True, False or 'pearson',"
            return cls(True, check_real(name, normalize, *_TARGETS), takes_log)
        if takes_log:
            raise ValueError("normalize='pearson' gives negative values too, so leave out log1p.")
        return cls(False, None, False, theta)

    @property
    def needs(self) -> Needs:
        if self.theta is not None:
            return Needs.RAW_COUNTS
        if self.takes_log:
            return Needs.NOT_LOGARITHMS
        return Needs.NOT_NEGATIVE if self.normalizes else Needs.NUMBERS

    def with_target(self, totals: Array) -> Self:
        """With the median of the nonzero totals for a target, if it awaits one."""
        if not self.normalizes or self.target is not None:
            return self
        return replace(self, target=float(np.median(totals[totals > 0])) if totals.any() else 1.0)

    def design(self, columns: list[Column], n_threads: int) -> Design | None:
        """It needs no counts, so the covariates are refused before any are read."""
        if self.regression is None and not columns:
            return None
        fitted = self.regression
        covariates = covariates_of(columns) if fitted is None else fitted.covariates
        matrix = design_of(covariates, columns)
        if fitted is not None:
            fitted.check_relations(HostBatch(matrix, None, n_threads))
        return Design(covariates, matrix)

    def apply(self, counts: Counts, columns: Array, design: Design | None) -> Prepared:
        """The rows of these stored columns, in this order. A column of −1 is an absent gene."""
        is_plain = self.needs == Needs.NUMBERS and design is None
        if is_plain and (ready := _as_stored(counts, columns)) is not None:
            return Prepared(ready, self, None)
        staged = stage(counts, columns)
        steps, rows = self.with_target(staged.cell_totals), staged.X
        if steps.theta is not None:
            rows, pearson = steps._residuals(staged, counts, columns >= 0, design)
            steps = replace(steps, pearson=pearson)
        else:
            steps._normalize(staged, counts.n_threads)
            if design is not None:
                R = np.zeros((design.matrix.shape[1], len(columns)))
                rows = LowRankRows(rows, design.matrix, R, counts.n_threads, most_bytes_for(counts))
        if design is not None:
            regression = steps.regression or Regression.of(design.covariates, rows)
            rows.R[-len(regression.coefficients) :] = -regression.coefficients
            steps = replace(steps, regression=regression)
        return Prepared(rows, steps, staged.gene_totals)

    def _normalize(self, staged: Staged, n_threads: int) -> None:
        """An empty cell stays empty."""
        if self.normalizes or self.takes_log:
            X, totals = staged.X, staged.cell_totals
            divisors = np.ones(len(totals))
            if self.target is not None:
                np.divide(totals, self.target, out=divisors, where=totals > 0)
            core = Piece.of(Chunk(X, 0, n_threads)).core
            core.normalize(X.data, divisors, self.takes_log, n_threads)

    def _residuals(
        self, staged: Staged, counts: Counts, is_present: Array, design: Design | None
    ) -> tuple[LowRankRows, Pearson]:
        """As in scanpy, a cell's total is over the chosen genes. L ends with the design."""
        assert self.theta is not None
        piece = Piece.of(Chunk(staged.X, 0, counts.n_threads))
        sums = piece.choose(None)
        pearson = self.pearson or Pearson(
            self.theta, _shares_of(sums.gene_totals), math.sqrt(counts.n_cells)
        )
        totals, shares = sums.cell_totals, _shares_of(pearson.shares * is_present)
        piece.core.divide_by_deviations(piece.data, totals, shares, self.theta, counts.n_threads)

        polynomials = Polynomials(totals, _PRECISION[counts.dtype])
        R = polynomials.coefficients(lambda at: residuals_of_zeros(at, shares, pearson.theta))
        if design is not None:
            R = np.vstack([R, np.zeros((design.matrix.shape[1], len(shares)))])

        def lines_of_l() -> Iterator[Lines]:
            for first in range(0, counts.n_cells, CELLS_AT_ONCE):
                cells = slice(first, first + CELLS_AT_ONCE)
                L = scipy.sparse.csr_array(polynomials.at(cells))
                L = L if design is None else scipy.sparse.hstack([L, design.matrix[cells]], "csr")
                yield np.diff(L.indptr), L.indices, L.data

        most_bytes, bounds = most_bytes_for(counts), np.full(len(shares), pearson.bound)
        L = gather(lines_of_l(), (counts.n_cells, len(R)), FLOAT64, most_bytes)
        rows = LowRankRows(staged.X, L, R, counts.n_threads, most_bytes)
        rows.clip(-bounds, bounds)
        return rows, pearson


def _shares_of(totals: Array) -> Array:
    shares: Array = totals / (totals.sum() or 1)
    return shares


def _as_stored(counts: Counts, columns: Array) -> AnyArray | None:
    """Values in memory that need no work are not staged, and a dense array stays dense."""
    X = counts.source.in_memory
    if X is None or X.dtype != counts.dtype:
        return None
    is_dense = isinstance(X, np.ndarray)
    takes_all = np.array_equal(columns, np.arange(counts.n_genes))
    if not (takes_all or (is_dense and X.flags.c_contiguous)):
        return None
    with np.errstate(all="ignore"):
        if not np.isfinite((X if is_dense else X.data).sum()):
            return None  # staging says where the fault is
    return X if takes_all else X.take(columns, axis=1)
