"""From the user's object to rows, which know where they are stored and give operators."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from hebbpca._common.extras import needs_extra
from hebbpca._rows.base import Batch, Rows
from hebbpca._rows.batches import BatchRows
from hebbpca._rows.items import Weighted, unwrapped
from hebbpca._rows.opening import is_held_whole, open_batch, without_labels
from hebbpca._rows.readers import CalledRows, ConvertedRows, SlicedRows, StoredCscRows

__all__ = ["Batch", "Rows", "Weighted", "open_rows", "unwrapped"]


def open_rows(
    X: Any,
    sample_weight: Any = None,
    *,
    n_threads: int,
    single_pass: bool = False,
    gaps: bool = False,
    weighted: bool = True,
) -> Rows:
    """The rows of whatever the user passed. No more than a first batch is read.

    With `gaps`, masked values reach the core as NaN, as nulls always do. Unless the rows are
    `weighted`, any weights that come with them are not looked at.
    """
    X, sample_weight = unwrapped(X, sample_weight)
    X, sample_weight = without_labels(X), sample_weight if weighted else None
    if _is_dask(X):
        with needs_extra("dask"):
            from hebbpca._rows.cluster import DaskRows
        return DaskRows(X, sample_weight, gaps=gaps)
    if (reader := _reader_of(X, single_pass=single_pass, gaps=gaps)) is not None:
        return reader.opened(sample_weight, n_threads, gaps=gaps, weighted=weighted)
    return open_batch(X, sample_weight, n_threads, gaps=gaps)


def _reader_of(X: Any, *, single_pass: bool, gaps: bool) -> BatchRows | None:
    """None if X is a single batch."""
    if ConvertedRows.suits(X, gaps=gaps):
        return ConvertedRows(X)
    if is_held_whole(X):
        return None
    if isinstance(X, BatchRows):
        return X
    if hasattr(X, "obs") and hasattr(X, "X"):
        raise ValueError(f"X is a whole {type(X).__name__}. Pass its matrix, X.X, or a layer.")
    if StoredCscRows.suits(X):
        return StoredCscRows(X)
    if hasattr(X, "shape") and hasattr(X, "__getitem__"):
        return SlicedRows(X, X.shape)
    if hasattr(X, "get_shape") and hasattr(X, "__getitem__"):  # a slice of safetensors
        return SlicedRows(X, X.get_shape())
    if callable(X):
        return CalledRows(X)
    if isinstance(X, Iterator) and not single_pass:
        raise ValueError(
            f"X is a {type(X).__name__}, which can be read only once. Use StreamingPCA for one "
            "pass, or pass a function that returns a fresh iterator of batches."
        )
    is_array_like = hasattr(X, "__array__") or isinstance(X, Sequence | Mapping | Set)
    return CalledRows(lambda: X) if isinstance(X, Iterable) and not is_array_like else None


def _is_dask(X: Any) -> bool:
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(X)
