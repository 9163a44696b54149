"""The genes that vary most for their mean (Satija and others 2015), as scanpy's "seurat" finds."""

import warnings
from functools import partial

import numpy as np

from hebbpca._common.inputs import FLOAT32
from hebbpca._common.types import Array
from hebbpca._rows.sources import ChunkedSource
from hebbpca.cells._pieces import Piece, read_pieces
from hebbpca.cells._preprocessing import Preprocessing, divisors_of

_N_BINS = 20  # scanpy's
_ROUNDING = 1e-12  # a variance below this share of the mean square is that of a constant gene
_LARGEST_MEAN = 1e12  # of a gene. No counts reach it, but counts mistaken for logarithms do.


def most_variable(
    counts: ChunkedSource, steps: Preprocessing, log_of_base: float, candidates: Array, n_top: int
) -> Array:
    """A mask of the `n_top` most variable candidates, and of any that tie with the last."""
    if counts.rows.size < 2:
        raise ValueError("n_top_genes needs at least 2 cells; X has 1 sample.")
    means, variances = _gene_moments(counts, steps, log_of_base)
    scores = np.full(counts.columns.size, np.nan)
    scores[candidates] = _dispersion_scores(means[candidates], variances[candidates])
    ranked = np.sort(scores[~np.isnan(scores)])[::-1]
    if not len(ranked):
        raise ValueError("No gene varies more or less than others, so n_top_genes cannot choose.")
    if len(ranked) < n_top:
        message = f"n_top_genes={n_top}, but only {len(ranked)} genes vary. All of those are used."
        warnings.warn(message, UserWarning, stacklevel=2)
    chosen: Array = scores >= ranked[min(n_top, len(ranked)) - 1]
    return chosen


def _dispersion_scores(means: Array, variances: Array) -> Array:
    """log(variance/mean), standardized among genes of a like mean. NaN for a constant gene."""
    varies = (variances > 0) & (means > 0)
    dispersions = np.log(variances[varies] / means[varies])
    levels = np.log1p(np.maximum(means, 0))
    inner_edges = np.linspace(levels.min(), levels.max(), _N_BINS + 1)[1:-1]
    bins = np.searchsorted(inner_edges, levels[varies])
    standardized = np.full(len(bins), np.nan)
    for number in np.unique(bins):
        alike = dispersions[bins == number]
        if len(alike) == 1:
            standardized[bins == number] = 1
        elif alike.max() > alike.min():
            standardized[bins == number] = (alike - alike.mean()) / alike.std(ddof=1)
    scores = np.full(len(means), np.nan)
    scores[varies] = standardized
    return scores


def _gene_moments(
    counts: ChunkedSource, steps: Preprocessing, log_of_base: float
) -> tuple[Array, Array]:
    """Each gene's mean and variance, after normalizing and before any logarithm."""
    known_totals = None
    if counts.by_columns and steps.normalizes:  # no piece holds a whole cell
        known_totals = sum(read_pieces(counts, partial(_totals, steps)), np.zeros(counts.rows.size))
    # With neither step to take, scanpy's method holds the values to be logarithms.
    survey = partial(_survey, steps, 0 if steps.takes_counts else log_of_base, known_totals)
    sums, totals = np.zeros((2, counts.columns.size)), np.zeros(counts.rows.size)
    for cells, own_totals, genes, own_sums in read_pieces(counts, survey):
        totals[cells] += own_totals
        sums[:, genes] += own_sums

    N, unit = counts.rows.size, steps.fitted(totals).target or 1.0
    means = unit * sums[0] / N
    if not steps.takes_counts and not means.max() < _LARGEST_MEAN:
        raise ValueError(
            f"Without normalize or log1p, n_top_genes takes X to hold logarithms, as scanpy does. "
            f"Those of gene {means.argmax()} are too large for that. For counts, pass log1p=True."
        )
    mean_squares = unit**2 * sums[1] / N
    spreads = mean_squares - means**2
    return means, np.where(spreads > _ROUNDING * mean_squares, spreads * N / (N - 1), 0)


def _totals(steps: Preprocessing, piece: Piece) -> Array:
    n_genes = piece.lines.stop if piece.by_gene else piece.line_length
    no_genes = np.full(n_genes, -1, np.int32)
    return piece.choose(no_genes, FLOAT32, are_counts=steps.takes_counts).totals


def _survey(
    steps: Preprocessing, log_of_base: float, known_totals: Array | None, piece: Piece
) -> tuple[slice, Array, slice, Array]:
    """The target is not known before the last cell, so these sums are for a target of 1."""
    totals = _totals(steps, piece)
    divisors = np.ones(len(totals))
    if steps.normalizes:
        divisors = divisors_of(totals if known_totals is None else known_totals, 1)
    return piece.cells, totals, piece.genes, piece.sum_genes(divisors, log_of_base)
