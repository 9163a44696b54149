"""How many components stand out from those of noise (Horn 1965)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hebbpca._common.memory import require_memory
from hebbpca._common.parameters import check_flag, check_integer, check_real, draw_seed
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._pca.estimator import HebbianPCA
from hebbpca._rows import Batch, open_rows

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
    rows = _copy_into_memory(X, thread_count(n_threads))
    shuffled = _shuffler(rows, rng)

    def variances(data: AnyArray, count: int, tol: float | None) -> Array:
        model = HebbianPCA(count, scale=scale, tol=tol, n_threads=n_threads).fit(data)
        return model.explained_variance_.astype(np.float64)

    most = max(min(rows.shape[0] - 1, rows.shape[1]), 1)
    count = min(_FIRST_COUNT, most)
    while True:
        eigenvalues = variances(rows, count, None)
        by_chance = [variances(shuffled(), count, _TOL) for _ in range(n_shuffles)]
        thresholds = np.quantile(by_chance, quantile, axis=0)
        stands_out = eigenvalues > thresholds * (1 + _TOL)  # a tie is not for rounding to decide
        if count == most or not stands_out.all():
            return ParallelAnalysis(int(stands_out.cumprod().sum()), eigenvalues, thresholds)
        count = min(4 * count, most)


def _copy_into_memory(X: Any, n_threads: int) -> AnyArray:
    parts, n_bytes = [], 0
    for part in open_rows(X, n_threads=n_threads, single_pass=True).map_batches(_unweighted_copy):
        parts.append(part)
        n_bytes += part.nbytes if isinstance(part, np.ndarray) else 2 * part.data.nbytes
        require_memory(2.0 * n_bytes, "Shuffling X", "Pass a sample of its rows.")
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
    return np.concatenate(parts)


def _unweighted_copy(batch: Batch) -> AnyArray:
    if batch.weights is not None:
        raise ValueError("parallel_analysis cannot shuffle weighted rows. Repeat them instead.")
    return batch.host_copy()


def _shuffler(rows: AnyArray, rng: np.random.Generator) -> Callable[[], AnyArray]:
    """A function that gives the rows with each column in a new order, reusing one copy."""
    if isinstance(rows, np.ndarray):
        dense = np.array(rows, order="F")
        return lambda: rng.permuted(dense, axis=0, out=dense)
    columns = rows.tocsc()
    columns.sum_duplicates()

    def move_nonzeros() -> AnyArray:
        for places in np.split(columns.indices, columns.indptr[1:-1]):
            places[:] = rng.choice(rows.shape[0], len(places), replace=False)
        return columns.tocsr()

    return move_nonzeros
