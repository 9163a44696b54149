"""The genes that vary most for their mean, as scanpy's `highly_variable_genes` finds them.

Each flavor gives the columns that scanpy writes to `var`, for the genes that may be chosen.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from hebbpca._common.extras import needs_extra
from hebbpca._common.parameters import check_choice, check_integer
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._core import CountLines
from hebbpca.cells._counts import Counts, Needs
from hebbpca.cells._gene_sums import Batches, GeneSums, sum_genes
from hebbpca.cells._pearson import sums_over_zeros
from hebbpca.cells._pieces import Piece
from hebbpca.cells._preprocessing import Preprocessing

GeneTable = dict[str, Array]
CHOSEN = "highly_variable"

_FLAVORS = "seurat", "seurat_v3", "seurat_v3_paper", "pearson_residuals"
_N_BINS, _SPAN = 20, 0.3  # scanpy's, for "seurat" and for the loess of "seurat_v3"
_LARGEST_MEAN = 1e12  # of a gene. No counts reach it, but counts mistaken for logarithms do.


def flavor_of(model: Any) -> str:
    usual = "pearson_residuals" if model.normalize == "pearson" else "seurat"
    return check_choice("flavor", usual if model.flavor is None else model.flavor, _FLAVORS)


@dataclass(frozen=True)
class GeneChoice:
    n_top: int
    flavor: str
    batch_key: Any
    theta: float
    steps: Preprocessing

    @classmethod
    def of(cls, model: Any, steps: Preprocessing, theta: float) -> Self | None:
        if model.n_top_genes is None:
            if model.flavor is not None or model.batch_key is not None:
                raise ValueError("flavor and batch_key say how to choose genes: give n_top_genes.")
            return None
        n_top = check_integer("n_top_genes", model.n_top_genes, 1)
        return cls(n_top, flavor_of(model), model.batch_key, theta, steps)

    @property
    def needs(self) -> Needs:
        return Needs.NUMBERS if self.flavor == "seurat" else Needs.RAW_COUNTS

    def table(self, counts: Counts, candidates: Array) -> GeneTable:
        """The columns for all the genes. Those that are no candidates have NaN, 0 or False."""
        batches = Batches.of(self.batch_key, counts)
        method = self._by_dispersion if self.flavor == "seurat" else self._by_residuals
        table, varies = method(counts, batches, candidates)
        if batches.labels is None:
            del table["highly_variable_nbatches"]
        elif not self.flavor.startswith("seurat_v3"):
            in_all = table["highly_variable_nbatches"] == len(batches.sizes)
            table["highly_variable_intersection"] = in_all

        table[CHOSEN] &= varies
        if not table[CHOSEN].any():
            raise ValueError(
                "No gene varies more or less than others, so n_top_genes cannot choose."
            )
        if (n_chosen := table[CHOSEN].sum()) < self.n_top:
            message = f"n_top_genes={self.n_top}, but only {n_chosen} genes vary. All are used."
            warn(message)
        return {name: _widened(values, candidates) for name, values in table.items()}

    def _by_dispersion(
        self, counts: Counts, batches: Batches, candidates: Array
    ) -> tuple[GeneTable, Array]:
        """Satija and others (2015). The second result says which candidates vary at all."""
        sums = _normalized_sums(counts, batches, self.steps)
        means, variances = (moments[:, candidates] for moments in sums.moments(batches.sizes))
        # As in scanpy, a batch leaves out the genes that it has no counts of, and gives them 0.
        is_scored = (means > 0) | (batches.labels is None)
        dispersions, scores = np.zeros((2, *means.shape))
        is_top = np.zeros(means.shape, bool)
        for b, own in enumerate(is_scored):
            if own.any():
                dispersions[b, own], scores[b, own] = _dispersions(means[b, own], variances[b, own])
                is_top[b, own] = _top_with_ties(scores[b, own], self.n_top)

        chosen, n_batches, mean_scores = is_top[0], is_top.sum(axis=0), _mean(scores)
        if batches.labels is not None:
            names = counts.source.columns.names
            by_name = [] if names is None else [names[candidates].astype(str)]
            chosen = _first(self.n_top, -n_batches, -mean_scores, *by_name)
        table = {
            CHOSEN: chosen,
            "means": np.log1p(np.maximum(means, 0)).mean(axis=0),
            "dispersions": _mean(dispersions),
            "dispersions_norm": mean_scores.astype(np.float32),
            "highly_variable_nbatches": n_batches,
        }
        return table, sums.pooled_moments()[1][candidates] > 0

    def _by_residuals(
        self, counts: Counts, batches: Batches, candidates: Array
    ) -> tuple[GeneTable, Array]:
        """By the variance of standardized counts. The batches' ranks of the genes are merged."""
        sums = sum_genes(counts, batches, CountLines.sum_values, 0.0)
        if self.flavor == "pearson_residuals":
            name = "residual_variances"
            scores = _pearson_variances(counts, batches, sums, self.theta)
        else:
            name, scores = "variances_norm", _trend_variances(counts, batches, sums, candidates)
        scores = scores[:, candidates]
        # Genes with the same counts tie. This sort is unstable, but orders them as scanpy does.
        ranks = np.argsort(np.argsort(-scores, axis=1), axis=1)
        n_batches, medians = (ranks < self.n_top).sum(axis=0), np.full(len(ranks.T), np.nan, "f4")
        top_ranks = np.where(ranks < self.n_top, ranks, np.nan)
        medians[n_batches > 0] = np.nanmedian(top_ranks[:, n_batches > 0], axis=0)
        keys = (medians, -n_batches) if self.flavor == "seurat_v3" else (-n_batches, medians)
        means, variances = (moments[candidates] for moments in sums.pooled_moments())
        table = {
            CHOSEN: _first(self.n_top, *keys),
            "means": means,
            "variances": variances,
            name: scores.mean(axis=0),
            "highly_variable_rank": medians,
            "highly_variable_nbatches": n_batches,
        }
        return table, variances > 0


def _normalized_sums(counts: Counts, batches: Batches, steps: Preprocessing) -> GeneSums:
    """Those of the values after normalizing and before any logarithm."""
    if steps.theta is not None:  # the dispersions are of counts that are normalized as usual
        steps = Preprocessing(True, None, False)
    if not steps.normalizes:
        # With no step to take, scanpy's method holds the values to be logarithms.
        log_of_base = 0.0 if steps.takes_log else counts.annotations.log_of_base
        sums = sum_genes(counts, batches, CountLines.sum_values, log_of_base)
        means = sums.values.sum(axis=0) / counts.n_cells
        if log_of_base and not means.max() < _LARGEST_MEAN:
            raise ValueError(
                "Without normalize or log1p, n_top_genes takes X to hold logarithms, as scanpy "
                f"does. Those of gene {means.argmax()} are too large for that. For counts, pass "
                "log1p=True."
            )
        return sums

    totals = np.zeros(counts.n_cells)
    if counts.source.by_columns:  # no piece holds a whole cell
        for piece in counts.read(partial(Piece.choose, places=None)):
            totals += piece.cell_totals
    # A median is not known before the last cell, so the sums are for a target of 1.
    values, squares, totals = sum_genes(counts, batches, CountLines.sum_shares, totals)
    target = steps.with_target(totals).target or 1.0
    return GeneSums(target * values, target**2 * squares, totals)


def _dispersions(means: Array, variances: Array) -> tuple[Array, Array]:
    """log(variance/mean), and that standardized among genes of a like mean. NaN if constant."""
    varies = (variances > 0) & (means > 0)
    dispersions, scores = np.full((2, len(means)), np.nan)
    dispersions[varies] = np.log(variances[varies] / means[varies])
    levels = np.log1p(np.maximum(means, 0))
    bins = np.searchsorted(np.linspace(levels.min(), levels.max(), _N_BINS + 1)[1:-1], levels)
    for number in np.unique(bins[varies]):
        alike = dispersions[in_bin := varies & (bins == number)]
        if len(alike) == 1:
            scores[in_bin] = 1
        elif alike.max() > alike.min():
            scores[in_bin] = (alike - alike.mean()) / alike.std(ddof=1)
    return dispersions, scores


def _trend_variances(counts: Counts, batches: Batches, sums: GeneSums, candidates: Array) -> Array:
    """Stuart and others (2019): the variance, in units of the one that is usual at that mean."""
    means, variances = sums.moments(batches.sizes)
    usual = np.ones_like(means)
    for b, size in enumerate(batches.sizes):
        varies = candidates & (variances[b] > 0)
        trend = _loess(np.log10(means[b, varies]), np.log10(variances[b, varies]))
        if trend is None:
            which = "X" if batches.labels is None else f"The batch {batches.labels[b]!r}"
            raise ValueError(
                f"{which} is too small for the loess of flavor='seurat_v3': the {varies.sum()} "
                f"genes that vary in its {size} cells have too few distinct means. Leave out the "
                "genes that few cells have, merge small batches, or use another flavor."
            )
        usual[b, varies] = 10**trend
    n = batches.sizes[:, None]
    capped = sum_genes(counts, batches, CountLines.sum_capped, means + np.sqrt(usual * n))
    scatters: Array = n * means**2 + capped.squares - 2 * capped.values * means
    return np.where(variances > 0, scatters / ((n - 1) * usual), 0)


def _loess(x: Array, y: Array) -> Array | None:
    """None if some neighbourhood has too few distinct x to determine a parabola."""
    with needs_extra("cells"):
        from skmisc.loess import loess

    n_near = int(_SPAN * len(x))
    # The library does not survive every such input, so the plainest cases never reach it.
    if n_near < 5 or np.unique(x, return_counts=True)[1].max() >= n_near:
        return None
    model = loess(x, y, span=_SPAN, degree=2)
    try:
        model.fit()
    except ValueError:
        return None
    return np.array(model.outputs.fitted_values)


def _pearson_variances(counts: Counts, batches: Batches, sums: GeneSums, theta: float) -> Array:
    """The variance (ddof = 0) of each gene's clipped residuals in each batch."""
    in_batch, totals = sums.values.sum(axis=1, keepdims=True), sums.cell_totals
    shares = sums.values / np.where(in_batch > 0, in_batch, 1)
    bound = math.sqrt(batches.sizes[0])  # scanpy keeps the first batch's bound for them all
    values, squares, _ = sum_genes(
        counts, batches, CountLines.sum_residuals, totals, shares, theta, bound
    )
    for b in range(len(shares)):
        of_zeros = sums_over_zeros(totals[batches.of_cell == b], shares[b], theta, bound)
        values[b] += of_zeros[0]
        squares[b] += of_zeros[1]
    n = batches.sizes[:, None]
    variances: Array = np.maximum(squares / n - (values / n) ** 2, 0)
    return variances


def _top_with_ties(scores: Array, n_top: int) -> Array:
    """A mask of the highest scores, and of any that tie with the last. NaN is never among them."""
    top: Array = scores >= np.sort(scores[~np.isnan(scores)])[-n_top:].min(initial=np.inf)
    return top


def _first(n_top: int, *keys: Array) -> Array:
    """A mask of the first genes, when sorted by each key in turn with NaN last."""
    chosen = np.zeros(len(keys[0]), bool)
    chosen[np.lexsort(keys[::-1])[:n_top]] = True
    return chosen


def _mean(by_batch: Array) -> Array:
    """Over the batches that have a value."""
    return np.asarray(np.ma.masked_invalid(by_batch).mean(axis=0).filled(np.nan))


def _widened(values: Array, candidates: Array) -> Array:
    whole = np.full(len(candidates), np.nan if values.dtype.kind == "f" else 0, values.dtype)
    whole[candidates] = values
    return whole
