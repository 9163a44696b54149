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
    return _labelled_like(X, rows.header, rows.map(imputed))


def _labelled_like(X: Any, header: Any, values: AnyArray) -> Any:
    """The values with X's labels, if it is of a kind that has any."""
    if np.ma.isMaskedArray(X):
        return np.ma.masked_array(values, np.isnan(values))
    # The header leaves out a stored index, and has a name for each entry of a list.
    header = header if hasattr(X, "columns") else None
    if is_a(header, "pandas", "DataFrame"):
        return sys.modules["pandas"].DataFrame(values, X.index, header.columns, copy=False)
    if is_a(header, "polars", "DataFrame"):
        return sys.modules["polars"].from_numpy(values, header.columns, orient="row").fill_nan(None)
    if is_a(header, "pyarrow", "Table"):
        return type(X).from_arrays(
            [sys.modules["pyarrow"].array(column, from_pandas=True) for column in values.T],
            header.column_names,
        )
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
