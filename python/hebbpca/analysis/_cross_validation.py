"""How many components help to fill hidden entries (Wold 1978; Bro and others 2008)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hebbpca import _core
from hebbpca._common.memory import require_memory
from hebbpca._common.parameters import check_integer, draw_seed
from hebbpca._common.threads import one_blas_thread, thread_count
from hebbpca._common.types import Array
from hebbpca._common.warn import warn
from hebbpca._pca.framing import Framing
from hebbpca._pca.gaps.factor_analysis import FactorAnalysis
from hebbpca._pca.gaps.problem import local_operator
from hebbpca._pca.gaps.search import Search
from hebbpca._pca.gaps.start import Start
from hebbpca._pca.options import Options
from hebbpca._pca.standardization import Standardization
from hebbpca._rows import open_rows
from hebbpca._rows.host import HostBatch
from hebbpca.analysis._reading import copy_into_memory

_FIRST_RANK = 8  # and twice as many while the least error lies near the last
_LEAST_ROWS = 5

# Errors below this share of a variance are those of stopping a fit early, and count as equal.
_NO_ERROR = 1e-4

# The model takes a column's noise to follow its error of prediction, which holds only for k ≪ n.
# Spare components make up for that. On tables of 7 to 14 columns they gained up to this × (k/n)².
_BIAS = 0.6


class CrossValidation(NamedTuple):
    n_components: int
    errors: Array


def cross_validation(
    X: Any,
    *,
    max_components: int = 64,
    n_folds: int = 5,
    n_threads: int | None = None,
    random_state: Any = 0,
) -> CrossValidation:
    """Count the components that help to predict an entry from the rest of its row.

    The entries are dealt at random into folds. Each fold is hidden in turn, and filled by a model
    of the others. Every column has a noise of its own there, so the columns' units do not matter.

    Parameters
    ----------
    X : any input that `transform` takes, with no weights
        It may have gaps. It is read once, into a dense copy in memory.
    max_components : int
        The most to try. If the error still falls there, a warning says so.
    n_folds : int
        Each hides this share of the entries, and costs a fit.
    n_threads, random_state
        As in `HebbianPCA`.

    Returns
    -------
    n_components : int
        The fewest whose error is about the least: within one standard error, or somewhat
        more where the columns are few.
    errors : ndarray
        `errors[k]` is the fills' mean squared error with k components, as a share of each column's
        variance. `errors[0]`, that of the columns' means, is about 1.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> signal = rng.standard_normal((300, 3)) @ rng.standard_normal((3, 20))
    >>> noise = rng.standard_normal((300, 20)) * np.geomspace(0.1, 3, 20)
    >>> cross_validation(signal + noise).n_components
    3
    """
    max_components = check_integer("max_components", max_components, 1)
    n_folds = check_integer("n_folds", n_folds, 2, 100)
    seed, n_threads = draw_seed(random_state), thread_count(n_threads)
    Z = _standardized_copy(X, n_threads)
    folds = _deal(Z, n_folds, np.random.default_rng(seed))
    highest = min(Z.shape) - 1
    most = min(max_components, highest)

    rank = min(_FIRST_RANK, most)
    while True:
        by_row = np.zeros((len(Z), rank + 1))
        with one_blas_thread():
            for fold in range(n_folds):
                by_row += _squared_errors(Z, folds == fold, rank, seed, n_threads)
        count, errors = _choose(by_row, folds >= 0)
        if rank == most or 1.5 * count <= rank:
            break
        rank = min(2 * rank, most)
    if count == max_components < highest:
        warn(
            f"The error still falls at max_components={max_components}, so X has that many "
            "components or more. Raise max_components to find out."
        )
    return CrossValidation(count, errors)


def _choose(by_row: Array, is_observed: Array) -> CrossValidation:
    """From each row's squared errors at each rank. Rows err independently, and entries do not."""
    counts = np.count_nonzero(is_observed, axis=1)
    errors = by_row.sum(axis=0) / counts.sum()
    best = errors.argmin()
    standard_error = np.linalg.norm(by_row[:, best] - errors[best] * counts) / counts.sum()
    bias = _BIAS * (np.arange(len(errors)) / is_observed.shape[1]) ** 2 * errors
    is_as_good = errors - bias <= errors[best] + standard_error + _NO_ERROR
    return CrossValidation(int(is_as_good.argmax()), errors)


def _standardized_copy(X: Any, n_threads: int) -> Array:
    """The columns that vary and have values enough to hide some, with a variance of 1."""
    opened = open_rows(X, n_threads=n_threads, single_pass=True, gaps=True)
    rows, weights = copy_into_memory(opened, "Hiding entries of X", gaps=True)
    if weights is not None:
        raise ValueError("cross_validation takes no weights: a row's copies would fill each other.")
    require_memory(
        48.0 * rows.shape[0] * rows.shape[1], "Hiding entries of X", "Pass a sample of its rows."
    )
    batch = HostBatch(rows.toarray() if sparse.issparse(rows) else rows, None, n_threads)
    seen = _standardization(batch)
    kept = seen.takes_part & (seen.observed >= _LEAST_ROWS)
    if np.count_nonzero(kept) < 2:
        raise ValueError(
            f"cross_validation needs two columns that vary and have {_LEAST_ROWS} values or more; "
            f"X has {np.count_nonzero(kept)}, and the shape {rows.shape}."
        )
    return np.ascontiguousarray((batch.X[:, kept] - seen.mean[kept]) / seen.scale[kept])


def _standardization(batch: HostBatch) -> Standardization:
    framing = Framing(scale=True, missing="model")
    return framing.standardization(batch, batch.moments(framing.decoding))


def _deal(Z: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Each entry's fold, or −1 for a gap. The folds have equal shares of every column."""
    folds = np.full(Z.shape, -1, np.int8)
    for column, has_value in zip(folds.T, ~np.isnan(Z.T), strict=True):
        places = rng.permutation(np.flatnonzero(has_value))
        column[places] = (np.arange(len(places)) + rng.integers(n_folds)) % n_folds
    return folds


def _squared_errors(Z: Array, is_hidden: Array, rank: int, seed: int, n_threads: int) -> Array:
    """For each row, Σ (fill − value)² over its hidden entries, with 0 to `rank` components.

    One model is fitted, and those of lower rank are its leading components.
    """
    batch = HostBatch(np.where(is_hidden, np.nan, Z), None, n_threads)
    seen = _standardization(batch)
    rows, columns = np.nonzero(is_hidden)

    def by_row(errors: Array) -> Array:
        return np.bincount(rows, errors**2, len(Z))

    # A column that is constant but for hidden entries is filled by its mean at every rank.
    errors = Z[rows, columns] - seen.mean[columns]
    sums = np.tile(by_row(errors)[:, None], rank + 1)
    if np.count_nonzero(seen.takes_part) < 2:
        return sums
    search = Search(len(Z), Options(seed=seed), n_threads)
    point = FactorAnalysis(batch, seen, search).roughly(rank)
    own, frame = point.problem.seen, point.problem.frame
    visible = local_operator(
        batch, _core.Frame(own.chosen(point.centre), frame.gain, 0, frame.decoding)
    )
    errors = Z[rows, columns] - point.centre[columns]
    for k in range(1, point.rank + 1):
        model = Start.from_higher_rank(point, k).model
        no_outputs = np.empty((len(model.V), 0))
        codes = _core.infer_gaps(visible, model.U, model.noise_shares, no_outputs, n_threads)[0]
        fills = codes @ (own.widened(model.U).T / own.gain)
        sums[:, k:] = by_row(errors - fills[rows, columns])[:, None]
    return sums
