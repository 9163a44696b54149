"""Users' data as the clean arrays that the networks read. Nothing here writes to its input."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.utils import check_array

from hebbpca._common.inputs import DROP_OR_IMPUTE, reject_unusable_value, result_dtype
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows.opening import host_array, open_weights, readable_container, to_host

Table: TypeAlias = Any  # an Array in C order, or a CSR array; float32 or float64


def as_rows(data: Any) -> AnyArray:
    """One row or more of real numbers, in an array or a CSR matrix. No value is looked at."""
    readable_container(data)
    if callable(data) or isinstance(data, Iterator):
        raise ValueError(f"X must be in memory, not in batches; got a {type(data).__name__}.")
    rows = host_array(data)
    if rows.shape[0] == 0:
        raise ValueError(f"X has 0 samples (shape={rows.shape}).")
    return rows


def as_table(data: Any, name: str = "X", dtype: DTypeLike | None = None) -> Table:
    """Finite 2-D floats. By default they are float32 only if that holds every value."""
    with _speaking_of(name), np.errstate(over="ignore", invalid="ignore"):
        rows = as_rows(data)
        dtype = result_dtype(rows.dtype) if dtype is None else dtype
        is_sparse = sparse.issparse(rows)
        values = np.require(rows.data[: rows.nnz] if is_sparse else rows, dtype, ["C", "A"])
        # The sum is one quick read, and is finite unless a value is bad or they are very large.
        if not np.isfinite(np.einsum("i->", values.ravel())) and not np.isfinite(values).all():
            reject_unusable_value(rows, 0, remedy=DROP_OR_IMPUTE)
            raise ValueError(f"X has values past the range of {values.dtype}. Rescale X.")
    if is_sparse:
        return sparse.csr_array((values, rows.indices[: rows.nnz], rows.indptr), shape=rows.shape)
    return values


def as_targets(y: Any, n_rows: int, dtype: DTypeLike) -> Array:
    """Real targets as a dense table, a column an output."""
    if not sparse.issparse(y):
        y = as_labels(y, n_rows)
    table = as_table(y.reshape(-1, 1) if y.ndim == 1 else y, "y", dtype)
    return as_labels(table, n_rows)


def as_labels(y: Any, n_rows: int) -> Array:
    """Targets of any type as a dense array, with one value or one row for each row of X."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, np.ma.MaskedArray) and y.mask.any():
        raise ValueError(f"y has a masked value at row {np.argwhere(y.mask)[0, 0]}.")
    labels = as_table(y, "y").toarray() if sparse.issparse(y) else np.asarray(to_host(y))
    if labels.dtype == object and hasattr(y, "iloc"):  # pandas' nullable types
        labels = check_array(y, dtype=None, ensure_2d=False, ensure_all_finite=False)
    if labels.ndim not in (1, 2) or len(labels) != n_rows:
        raise ValueError(f"y must have X's {n_rows} rows, and 1 or 2 axes; got {labels.shape}.")
    return np.asarray(labels)


def as_weights(sample_weight: Any, n_rows: int) -> Array | None:
    weights = open_weights(sample_weight, n_rows)
    if weights is not None and not weights.any():
        raise ValueError("sample_weight must have a weight above zero; all are zero.")
    return weights


@contextmanager
def _speaking_of(name: str) -> Iterator[None]:
    """The shared checks call every table X."""
    try:
        yield
    except ValueError as error:
        raise ValueError(re.sub(r"\bX\b", name, str(error))) from None
