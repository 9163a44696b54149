"""How many components stand out from those of noise (Horn 1965)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hebbpca._common.parameters import (
    check_choice,
    check_flag,
    check_integer,
    check_real,
    draw_seed,
)
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._rows import open_rows
from hebbpca.analysis._reading import copy_into_memory

_FIRST_COUNT = 16  # components to compare; four times as many while all of them stand out
_TOL = 1e-4  # of the shuffled fits: far below the scatter from one shuffle to the next


class ParallelAnalysis(NamedTuple):
    n_components: int
    eigenvalues: Array
    thresholds: Array


def parallel_analysis(
    X: Any,
    *,
    scale: bool = True,
    quantile: float = 0.95,
    n_shuffles: int = 100,
    missing: str = "raise",
    n_threads: int | None = None,
    random_state: Any = 0,
) -> ParallelAnalysis:
    """Count the components that have more variance than chance would give them.

    Shuffling each column on its own keeps its values, and removes its ties to the others.

    Parameters
    ----------
    X : any input that `transform` takes, with no weights
        It is read once, into a copy in memory. A sparse matrix stays sparse.
    scale : bool
        Whether to standardize the columns, as Horn did.
    quantile : float
        The share of the shuffles that a component has to beat.
    n_shuffles : int
        Each costs one fit.
    missing : {"raise", "mean", "model"}
        As in `HebbianPCA`. Gaps stay where they are, and the values move among the other places.
    n_threads, random_state
        As in `HebbianPCA`.

    Returns
    -------
    n_components : int
        How many eigenvalues exceed their thresholds, up to the first that does not.
    eigenvalues, thresholds : ndarray
        The leading variances of X, and that quantile of the shuffled ones. They run past
        `n_components` where X has more.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> parallel_analysis(load_wine().data).n_components
    3
    """
    scale = check_flag("scale", scale)
    quantile = check_real("quantile", quantile, high=1)
    n_shuffles = check_integer("n_shuffles", n_shuffles, 1)
    rng = np.random.default_rng(draw_seed(random_state))
    gaps = check_choice("missing", missing, ("raise", "mean", "model")) != "raise"
    opened = open_rows(X, n_threads=thread_count(n_threads), single_pass=True, gaps=gaps)
    rows, weights = copy_into_memory(opened, "Shuffling X", gaps=gaps)
    if weights is not None:
        raise ValueError("parallel_analysis cannot shuffle weighted rows. Repeat them instead.")
    shuffled = _shuffler(rows, rng)

    def variances(data: AnyArray, count: int, tol: float | None) -> Array:
        model = HebbianPCA(count, scale=scale, tol=tol, missing=missing, n_threads=n_threads)
        return model.fit(data).explained_variance_.astype(np.float64)

    most = max(min(rows.shape[0] - 1, _count_columns_with_values(rows)), 1)
    count = min(_FIRST_COUNT, most)
    while True:
        eigenvalues = variances(rows, count, None)
        by_chance = [variances(shuffled(), count, _TOL) for _ in range(n_shuffles)]
        thresholds = np.quantile(by_chance, quantile, axis=0)
        stands_out = eigenvalues > thresholds * (1 + _TOL)  # a tie is not for rounding to decide
        if count == most or not stands_out.all():
            return ParallelAnalysis(int(stands_out.cumprod().sum()), eigenvalues, thresholds)
        count = min(4 * count, most)


def _count_columns_with_values(rows: AnyArray) -> int:
    if isinstance(rows, np.ndarray):
        return int(np.count_nonzero(~np.isnan(rows).all(axis=0)))
    n_gaps = np.bincount(rows.indices[np.isnan(rows.data)], minlength=rows.shape[1])
    return int(np.count_nonzero(n_gaps < rows.shape[0]))


def _shuffler(rows: AnyArray, rng: np.random.Generator) -> Callable[[], AnyArray]:
    """A function that gives the rows with each column's values in a new order, reusing one copy.

    Gaps stay in place: columns that are missing together say less about each other than others.
    """
    if isinstance(rows, np.ndarray):
        dense = np.array(rows, order="F")

        def move_values() -> Array:
            for column in dense.T:
                is_value = ~np.isnan(column)
                column[is_value] = rng.permutation(column[is_value])
            return dense

        return (
            move_values if np.isnan(dense).any() else lambda: rng.permuted(dense, axis=0, out=dense)
        )

    columns = rows.tocsc()
    columns.sum_duplicates()
    ends = columns.indptr[1:-1]
    places_and_gaps = np.split(columns.indices, ends), np.split(np.isnan(columns.data), ends)

    def move_nonzeros() -> AnyArray:
        for places, is_gap in zip(*places_and_gaps, strict=True):
            n_gaps = np.count_nonzero(is_gap)
            ranks = rng.choice(rows.shape[0] - n_gaps, len(places) - n_gaps, replace=False)
            # From a rank among the rows that have a value to a row: count the gaps before it.
            values_before_gaps = places[is_gap] - np.arange(n_gaps)
            places[~is_gap] = ranks + np.searchsorted(values_before_gaps, ranks, "right")
        return columns.tocsr()

    return move_nonzeros
