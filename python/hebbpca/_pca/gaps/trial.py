"""A model, tried on known values: each sampled row is given the gaps of another as well.

That hides entries in the patterns that X really has. A block of columns that go missing together is
much harder to fill than as many scattered gaps.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.types import Array
from hebbpca._core import Decoding, Frame
from hebbpca._pca.gaps.expected import expected_product
from hebbpca._pca.gaps.likelihood import Point
from hebbpca._pca.gaps.problem import local_operator
from hebbpca._pca.gaps.sample import Sample
from hebbpca._rows.host import HostBatch

_MOST_COLUMNS = 256  # whose fills are measured: those with the most variance in their gaps


class Completed(NamedTuple):
    """Rows as a model completes them."""

    codes: Array
    scores: Array
    variances: Array  # of the scores, with the uncertainty of the fills
    doubts: Array  # that uncertainty, averaged over the rows


@dataclass(frozen=True)
class Trial:
    W: Array  # a row's scores are its products with these columns
    weights: Array
    share: float  # of the rows that have gaps. Here every row takes on those of one of them.
    columns: Array  # those that the next three arrays have
    is_hidden: Array
    fill_errors: Array  # 0 where nothing is hidden
    mean_errors: Array  # the same, of filling with the columns' means
    before: Completed
    after: Completed  # with the entries hidden

    @classmethod
    def of(cls, point: Point, W: Array, units: Array, sample: Sample, n_threads: int) -> Self:
        """`units` take the model's columns to those in which the components are reported."""
        problem, Z, weights = point.problem, sample.values, sample.weights
        gaps = np.isnan(Z)
        has_gaps = gaps.any(axis=1)
        donors = np.random.default_rng(0).permutation(np.flatnonzero(has_gaps))
        is_hidden = gaps[np.resize(donors, len(Z))] & ~gaps
        share = float(np.average(has_gaps, weights=weights))
        before = _completed(point, W, HostBatch(Z, weights, n_threads))
        after = _completed(point, W, HostBatch(np.where(is_hidden, np.nan, Z), weights, n_threads))

        in_gaps = (problem.weight - problem.observed) * problem.column_variances * units**2
        columns = np.argsort(-in_gaps)[:_MOST_COLUMNS]
        Z, is_hidden = Z[:, columns], is_hidden[:, columns]
        fill_errors = (Z - point.mean[columns]) - after.codes @ point.model.U[columns].T
        mean_errors = Z - problem.column_means[columns]
        fill_errors[~is_hidden] = mean_errors[~is_hidden] = 0
        return cls(W, weights, share, columns, is_hidden, fill_errors, mean_errors, before, after)


def _completed(point: Point, W: Array, rows: HostBatch) -> Completed:
    model, weights, n = point.model, rows.weights, len(W)
    assert weights is not None
    frame = Frame(point.mean, np.ones(n), 0, Decoding(has_gaps=True))
    Z = local_operator(rows.unweighted(), frame)
    codes, scores, _, _ = _core.infer_gaps(Z, model.U, model.noise_shares, W, rows.n_threads)
    H = expected_product(frame, model, np.zeros(n), W, rows)
    H += (point.column_noises * (weights @ np.isnan(rows.X)))[:, None] * W
    variances = (W * H).sum(axis=0) / weights.sum()
    return Completed(codes, scores, variances, variances - weights @ scores**2 / weights.sum())
