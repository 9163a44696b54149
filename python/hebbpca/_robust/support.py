"""Which rows are ordinary: those near the central rows' components, and not far along them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hebbpca._common.memory import require_memory
from hebbpca._common.types import Array
from hebbpca._core import Frame
from hebbpca._pca.fitting import Fit
from hebbpca._pca.options import Options
from hebbpca._pca.rounding import least_squared_distance, squared_rounding
from hebbpca._robust import mcd
from hebbpca._robust.table import Table
from hebbpca._rows.opening import is_held_whole

_N_DIRECTIONS = 250  # the paper's number

# One Gaussian row in 600 has a z-score past 4.5 along any of that many directions. Small samples
# and heavy tails raise all the scores, so the bound is also half as much again as the h-th.
_PLAUSIBLE_Z, _PLAUSIBLE_RATIO = 4.5, 1.5
_LEAST_CLUSTER = 0.05  # a share of the rows. Fewer past that bound are taken for a heavy tail.

# A table this narrow has its MCD taken over all its columns, as in the paper and in rrcov.
_MOST_COLUMNS_FOR_MCD, _LEAST_ROWS_A_COLUMN = 10, 5


class Support(NamedTuple):
    mask: Array
    n_trimmed: int  # the number of leading components along which the rows were cut off
    variance_factor: float  # what gives them back the variance that was lost


def find_support(table: Table, options: Options, fraction: float) -> Support:
    N, n, k = table.n_rows, table.n_features, options.count
    rng, h = np.random.default_rng(options.seed), max(mcd.majority(N, fraction), min(k + 1, N))
    if n <= min(_MOST_COLUMNS_FOR_MCD, N / _LEAST_ROWS_A_COLUMN):
        options = replace(options, count=n)

    central, is_central, is_plausible = _central_fit(table, options, h, fraction, rng)
    frame, V, variances = _subspace(central, table.dtype)
    mask = np.ones(N, bool)
    if len(variances) < n:
        q = held_out_distances(table, central, is_central)
        cutoff = mcd.q_cutoff(mcd.cube_root_moments(q, fraction), mcd.LEVEL)
        noise = central.report.unexplained / central.seen.degrees_of_freedom
        rounding = least_squared_distance(variances.sum(), noise, table.dtype)
        mask = q <= max(cutoff, rounding, _nth_smallest(q, h))
    if not len(variances):
        return Support(mask, 0, 1.0)

    scores = table.projections(frame, V / np.sqrt(variances), mask)
    is_kept, factor = mcd.rows_in_ellipsoid(scores, h, rng)
    # A tight cluster lowers the determinant of any rows that it joins, even from far away.
    is_plausible = is_plausible[mask]
    if np.count_nonzero(is_kept & ~is_plausible) >= _LEAST_CLUSTER * N and is_plausible.sum() >= h:
        is_kept, factor = mcd.rows_in_ellipsoid(scores[is_plausible], h, rng)
        mask[mask] = is_plausible
    mask[mask] = is_kept
    return Support(mask, len(variances), factor)


def _central_fit(
    table: Table, options: Options, h: int, fraction: float, rng: np.random.Generator
) -> tuple[Fit, Array, Array]:
    """PCA of the h least outlying rows; their mask; and that of all but the obvious outliers."""
    outlyingness = _outlyingness(table, fraction, rng)
    is_central = _smallest(outlyingness, h)
    central = table.fit(is_central, options)
    frame, V, variances = _subspace(central, table.dtype)
    if len(variances):
        # Outliers that those directions missed have turned a component, and stand out along it.
        moments = _locations_and_scales(table, frame, V, np.sqrt(variances), fraction, rng)
        along = table.largest_offsets(frame, V, *moments)
        outlyingness = np.maximum(outlyingness, along)
        if not _are_plausible(along, h)[is_central].all():
            is_central = _smallest(outlyingness, h)
            central = table.fit(is_central, options)
    return central, is_central, _are_plausible(outlyingness, h)


def held_out_distances(table: Table, found: Fit, is_fitted: Array) -> Array:
    """Each row's Q in the frame of `_subspace`, as if the fit had not seen it.

    A fitted row of leverage ℓ has drawn the model towards itself, and its residual is shorter by
    the factor 1 − ℓ. Among many columns, that alone would make outliers of all the other rows.
    """
    frame, V, variances = _subspace(found, table.dtype)
    q, count = table.squared_distances(frame, V), int(is_fitted.sum())
    leverages = np.full(count, 1 / count)
    if len(variances):
        scores = table.projections(frame, V / np.sqrt(variances), is_fitted)
        leverages += np.einsum("ij,ij->i", scores, scores) / (count - 1)
    q[is_fitted] /= np.maximum(1 - leverages, 1 / count) ** 2
    return q


def _subspace(found: Fit, dtype: np.dtype[Any]) -> tuple[Frame, Array, Array]:
    """A frame in which no square overflows, the components that have variance, and that variance.

    Unlike the fit's own frame, it keeps the columns that were constant: other rows may vary there.
    """
    seen, values = found.seen, found.report.values
    varies = values > squared_rounding(dtype) * (seen.diagonal @ found.report.vectors**2)
    variances = values[varies] / seen.degrees_of_freedom
    return Frame(seen.centre, seen.gain, 0), found.report.vectors[:, varies], variances


def _locations_and_scales(
    table: Table, frame: Frame, W: Array, lengths: Array, fraction: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Those of the rows along each column of W, from a sample.

    `lengths` are distances between rows along them. Where most rows tie there is no scale, and
    any row that is off the tie by a small share of that distance must stand out.
    """
    sample = table.projections(frame, W, mcd.sampled(table.n_rows, mcd.MOST_SAMPLED_ROWS, rng))
    locations, scales = mcd.locations_and_scales(sample, fraction)
    return locations, np.where(lengths > 0, np.where(scales > 0, scales, 1e-9 * lengths), 1)


def _outlyingness(table: Table, fraction: float, rng: np.random.Generator) -> Array:
    """Each row's largest robust z-score along directions through two rows (Stahel; Donoho)."""
    require_memory(
        32.0 * table.n_features * _N_DIRECTIONS,
        "The search for outliers",
        "Drop the empty columns.",
    )
    is_anchor = mcd.sampled(table.n_rows, _N_DIRECTIONS, rng)
    anchors = table.values(is_anchor)  # each direction passes through two of these rows
    frame = Frame(np.median(anchors, axis=0), 1 / _column_scales(anchors, table.framing.scale), 0)

    first, second = np.triu_indices(len(anchors), 1)
    pairs = mcd.sampled(len(first), _N_DIRECTIONS, rng)
    W = anchors[first[pairs]].T
    W -= anchors[second[pairs]].T
    W *= frame.gain[:, None]
    lengths = np.sqrt(np.einsum("ij,ij->j", W, W))
    W /= np.where(lengths > 0, lengths, 1)
    locations, scales = _locations_and_scales(table, frame, W, lengths, fraction, rng)
    outlyingness = table.largest_offsets(frame, W, locations, scales)

    # Among many columns, any row stands out along a direction that passes through it.
    offsets = np.abs((anchors - frame.centre) * frame.gain @ W - locations) / scales
    for ends in (first[pairs], second[pairs]):
        offsets[ends, np.arange(len(ends))] = 0
    outlyingness[is_anchor] = offsets.max(axis=1)

    if not is_held_whole(table.X) and not np.array_equal(anchors, table.values(is_anchor)):
        raise ValueError(
            "The rows of X changed between passes, or came in another order. RobustPCA marks "
            "rows by their place, so turn off any shuffling."
        )
    return outlyingness


def _column_scales(rows: Array, scale: bool | Array) -> Array:
    if isinstance(scale, bool):
        return mcd.median_deviations(rows) if scale else np.ones(rows.shape[1])
    return scale


def _are_plausible(outlyingness: Array, h: int) -> Array:
    bound = max(_PLAUSIBLE_Z, _PLAUSIBLE_RATIO * _nth_smallest(outlyingness, h))
    return outlyingness <= bound


def _nth_smallest(values: Array, count: int) -> float:
    return float(np.partition(values, count - 1)[count - 1])


def _smallest(values: Array, count: int) -> Array:
    """A mask of that many rows. Among equal values, the earlier rows are taken."""
    bound = _nth_smallest(values, count)
    mask: Array = values < bound
    mask[np.flatnonzero(values == bound)[: count - mask.sum()]] = True
    return mask
