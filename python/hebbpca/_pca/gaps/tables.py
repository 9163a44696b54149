"""Imputed rows, in the kind of table that they came in."""

import sys
from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.extras import is_a
from hebbpca._common.types import AnyArray
from hebbpca._rows.base import BATCH_ELEMENTS, Batch, RowFunction, Rows


def imputed_like(X: Any, rows: Rows, imputed: RowFunction) -> Any:
    """`rows` are those of X."""
    if scipy.sparse.issparse(X):
        return _sparse_like(X, rows, imputed)
    return _labelled_like(X, rows.column_labels, rows.map(imputed))


def _labelled_like(X: Any, labels: Any, values: AnyArray) -> Any:
    """The values with X's labels, if it is of a kind that has any."""
    if np.ma.isMaskedArray(X):
        return np.ma.masked_array(values, np.isnan(values))
    # The labels leave out a stored index, and have a name for each entry of a list.
    if labels is not None and is_a(X, "pandas", "DataFrame"):
        labels = X.columns if len(labels) == X.shape[1] else labels
        return sys.modules["pandas"].DataFrame(values, X.index, labels, copy=False)
    if labels is not None and is_a(X, "polars", "DataFrame"):
        return sys.modules["polars"].from_numpy(values, labels, orient="row").fill_nan(None)
    if labels is not None and is_a(X, "pyarrow", "Table", "RecordBatch"):
        columns = [sys.modules["pyarrow"].array(column, from_pandas=True) for column in values.T]
        return type(X).from_arrays(columns, labels)
    if is_a(X, "xarray", "DataArray"):
        return X.copy(deep=False, data=values)
    return values


def is_dask_table(X: Any) -> bool:
    return is_a(X, "dask.dataframe", "DataFrame")


def _sparse_like(X: Any, rows: Rows, imputed: RowFunction) -> Any:
    """X with each NaN filled. Only a few rows are dense at a time."""
    assert isinstance(rows, Batch)
    result = X.astype(rows.dtype).tocsr()
    result.sum_duplicates()
    for tile in rows.split(max(BATCH_ELEMENTS // rows.n_features, 1)):
        starts = result.indptr[tile.first_row : tile.first_row + tile.n_rows + 1]
        entries = slice(starts[0], starts[-1])
        if not np.isfinite(result.data[entries]).all():
            their_rows = np.repeat(np.arange(tile.n_rows), np.diff(starts))
            result.data[entries] = imputed(tile)[their_rows, result.indices[entries]]
    return result.asformat(X.format)
