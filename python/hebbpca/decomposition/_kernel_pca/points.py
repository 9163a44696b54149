"""Rows, dense or sparse, made ready for the formulas of cpp/operators/similarity/formula.hpp."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from sklearn.preprocessing import normalize

from hebbpca._common.types import AnyArray, Array
from hebbpca._rows import Batch, Rows
from hebbpca._rows.host import HostBatch
from hebbpca.decomposition._dtypes import model_dtype

_SAMPLED_ROWS, _SAMPLED_ENTRIES = 63, 2**22  # for a median that need only be roughly right
_DENSE_SHARE = 1 / 8  # of nonzeros, above which dense products are the faster


class Points(NamedTuple):
    given: AnyArray  # x
    shifted: AnyArray  # x − m
    terms: Array  # a(x)


def gathered(rows: Rows, *, copy: bool) -> AnyArray:
    """All the rows, checked, as one array or CSR matrix of floats."""
    if type(rows) is HostBatch and rows.n_rows and rows.stored_dtype == model_dtype(rows):
        _unweighted(rows).moments()  # which finds a NaN sooner than a copy's check does
        return rows.X.copy() if copy else rows.X
    parts = rows.total(lambda batch: [_unweighted(batch).host_copy()])
    if parts is None:
        raise ValueError(f"X has 0 samples (shape=(0, {rows.n_features})).")
    dtype = np.result_type(model_dtype(rows), *(part.dtype for part in parts))
    if any(map(scipy.sparse.issparse, parts)):
        return scipy.sparse.vstack(list(map(scipy.sparse.csr_array, parts)), "csr", dtype)
    return np.concatenate(parts, dtype=dtype)


def _unweighted(batch: Batch) -> Batch:
    if batch.weights is not None:
        raise ValueError("KernelPCA takes no weights. Pass the rows alone, or repeat them.")
    return batch


def dense(X: AnyArray) -> Array:
    return np.asarray(X.toarray() if scipy.sparse.issparse(X) else X)


def is_best_sparse(X: AnyArray) -> bool:
    return bool(scipy.sparse.issparse(X) and X.nnz < _DENSE_SHARE * X.shape[0] * X.shape[1])


def in_float64(X: AnyArray, *, sparse: bool) -> AnyArray:
    """A C-ordered array, or a CSR matrix whose indices rise."""
    if not sparse:
        return np.ascontiguousarray(dense(X), np.float64)
    X = scipy.sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    return X


def unit_rows(X: AnyArray) -> AnyArray:
    """Each row over its length. A row of zeros stays as it is."""
    if scipy.sparse.issparse(X):
        return normalize(normalize(in_float64(X, sparse=True), "max", copy=False), copy=False)
    lengths = np.hypot.reduce(X, axis=1, keepdims=True, dtype=np.float64, initial=0)
    return X / np.where(lengths > 0, lengths, 1)


def middle_of(X: AnyArray) -> Array:
    """The columns' medians in a sample. No outlier moves them, and a sparse column's is 0."""
    n_rows, n_columns = X.shape
    count = min(n_rows, _SAMPLED_ROWS, max(_SAMPLED_ENTRIES // n_columns, 5))
    sample = dense(X[np.linspace(0, n_rows - 1, count, dtype=int)])
    return np.asarray(np.median(sample, axis=0))


def shifted(X: AnyArray, middle: Array) -> AnyArray:
    if not scipy.sparse.issparse(X):
        return X - middle
    ones = scipy.sparse.csr_array(np.ones((X.shape[0], 1)))
    return in_float64(X - ones @ scipy.sparse.csr_array(middle[None]), sparse=True)
