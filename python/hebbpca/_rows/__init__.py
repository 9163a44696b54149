"""From the user's object to rows, which know where they are stored and give operators."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from hebbpca._common.extras import needs_extra
from hebbpca._rows.base import Batch, Rows
from hebbpca._rows.batches import BatchRows
from hebbpca._rows.opening import is_held_whole, open_batch
from hebbpca._rows.readers import CalledRows, MaskedRows, SlicedRows

__all__ = ["Batch", "Rows", "open_rows"]


def open_rows(
    X: Any,
    sample_weight: Any = None,
    *,
    n_threads: int,
    single_pass: bool = False,
    gaps: bool = False,
) -> Rows:
    """The rows of whatever the user passed. No more than a first batch is read.

    With `gaps`, masked values reach the core as NaN, as nulls always do.
    """
    if isinstance(X, BatchRows):
        return X.opened(sample_weight, n_threads, gaps=gaps)
    if _is_dask(X):
        with needs_extra("dask"):
            from hebbpca._rows.cluster import DaskRows
        return DaskRows(X, sample_weight, gaps=gaps)
    if gaps and MaskedRows.suits(X):
        return MaskedRows(X).opened(sample_weight, n_threads, gaps=gaps)
    if is_held_whole(X):
        return open_batch(X, sample_weight, n_threads, gaps=gaps)
    if hasattr(X, "obs") and hasattr(X, "X"):
        raise ValueError(f"X is a whole {type(X).__name__}. Pass its matrix, X.X, or a layer.")
    if hasattr(X, "shape") and hasattr(X, "__getitem__"):
        return SlicedRows(X).opened(sample_weight, n_threads, gaps=gaps)
    if callable(X):
        return CalledRows(X).opened(sample_weight, n_threads, gaps=gaps)
    if isinstance(X, Iterator) and not single_pass:
        raise ValueError(
            f"X is a {type(X).__name__}, which can be read only once. Use StreamingPCA for one "
            "pass, or pass a function that returns a fresh iterator of batches."
        )
    is_array_like = hasattr(X, "__array__") or isinstance(X, Sequence | Mapping | Set)
    if isinstance(X, Iterable) and not is_array_like:
        return CalledRows(lambda: X).opened(sample_weight, n_threads, gaps=gaps)
    return open_batch(X, sample_weight, n_threads, gaps=gaps)


def _is_dask(X: Any) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(X)
