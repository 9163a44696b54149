"""Checks of users' rows and weights. They copy only what the core cannot read in place."""

import sys
from typing import Any, NoReturn

import numpy as np
import scipy.sparse
from sklearn.utils import check_array

from hebbpca import _core
from hebbpca._common.dataframe_columns import first_text_or_time
from hebbpca._common.dataframes import Dataframe, is_dataframe
from hebbpca._common.types import AnyArray, Array

# Squares of values up to this, times weights up to that, add up without overflow in float64.
LARGEST_VALUE = 1e130
LARGEST_WEIGHT = 1e30

# What to do about a NaN, a masked value or a null. Only the PCA estimators have an option for it.
DROP_OR_IMPUTE = "Drop or impute such values."
_DROP_OR_SET_MISSING = (
    "Drop such values, or pass missing='mean' or missing='model' to HebbianPCA, or "
    "missing='mean' to StreamingPCA."
)

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def result_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    is_float = dtype.kind in "fV"  # bfloat16 is of kind V
    return FLOAT32 if dtype.itemsize <= (4 if is_float else 1) else FLOAT64


def is_foreign_number(dtype: np.dtype[Any]) -> bool:
    """Whether it is one of the small types of `ml_dtypes` that the core cannot read, as float8."""
    return dtype.isbuiltin == 2 and dtype.name != "bfloat16" and np.can_cast(dtype, FLOAT32)


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be 2-D, with a sample in each row; got shape {shape}. Reshape your data "
            "with X.reshape(1, -1) for one sample, or X.reshape(len(X), -1) for many. If these "
            "are batches, pass a function that returns an iterator of them."
        )
    if shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if shape[1] >= 2**31:
        raise ValueError(f"X has {shape[1]} features, and the limit is {2**31 - 1}.")


def check_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "biuf" and dtype.name != "bfloat16":
        lead = "Complex data not supported. " if dtype.kind == "c" else ""
        raise ValueError(f"{lead}X must hold real numbers; got dtype {dtype}.")


def check_rows(
    X: Any, first_row: int = 0, *, gaps: bool = False, remedy: str = _DROP_OR_SET_MISSING
) -> AnyArray:
    """X as a 2-D NumPy array or a CSR matrix of real numbers.

    A null becomes NaN. So does a masked value with `gaps`; without, it is refused.
    """
    if type(X) is not np.ndarray or X.dtype.kind == "O":
        X = _as_array(X, first_row, gaps, remedy)
    check_shape(X.shape)
    if is_foreign_number(X.dtype):
        X = X.astype(FLOAT32)
    check_dtype(X.dtype)
    return X if isinstance(X, np.ndarray) else _as_csr(X)


def _as_array(X: Any, first_row: int, gaps: bool, remedy: str) -> AnyArray:
    """A NumPy array or a SciPy sparse matrix, of any shape and type."""
    if is_dataframe(X):
        return Dataframe(X).array()
    if hasattr(X, "to_scipy_sparse"):  # pydata's sparse arrays
        X = X.to_scipy_sparse()
    if hasattr(X, "sparse") and any(dtype.fill_value != 0 for dtype in np.ravel(X.dtypes)):
        X = X.sparse.to_dense()  # a conversion to SciPy would put 0 for pandas' fill value
    if isinstance(X, list | tuple) and any(np.ma.isMaskedArray(row) for row in X):
        X = np.ma.array(X)
    if has_masked_values(X) and X.ndim == 2:
        if not gaps:
            row, column = np.unravel_index(np.argmax(X.mask), X.shape)
            place = f"at row {first_row + row}, column {column}"
            raise ValueError(f"X has a masked value {place}. {remedy}")
        X = _with_nan(X)
    if scipy.sparse.issparse(X):
        return X
    if hasattr(X, "sparse"):  # pandas' sparse columns
        return check_array(X, accept_sparse=True, ensure_all_finite=False, ensure_2d=False)
    X = np.asarray(X)
    return _objects_as_numbers(X, first_row) if X.dtype.kind == "O" else X


def _objects_as_numbers(X: Array, first_row: int) -> Array:
    if X.ndim == 2 and (place := first_text_or_time(X)) is not None:
        row, column = divmod(place, X.shape[1])
        raise ValueError(
            f"X must hold real numbers, and has {X[row, column]!r} at row {first_row + row}, "
            f"column {column}. Convert the column, or drop it."
        )
    if (pandas := sys.modules.get("pandas")) is not None:  # its NA is no float
        X = np.where(pandas.isna(X), np.nan, X)
    return X.astype(np.float64)


def has_masked_values(X: Any) -> bool:
    return isinstance(X, np.ma.MaskedArray) and X.dtype.names is None and np.ma.is_masked(X)


def _with_nan(X: Any) -> Array:
    if X.dtype.kind not in "biufO" and X.dtype.isbuiltin != 2:
        return np.asarray(X)  # to be refused for its type
    gap = np.array(np.nan, result_dtype(X.dtype))
    return np.where(X.mask, gap, np.asarray(X))


def compressed_arrays(X: Any) -> tuple[Array, Array, Array]:
    """(indptr, indices, data), as the core takes them."""
    indptr, indices = (
        np.require(index, np.int32 if index.dtype == np.int32 else np.int64, ["C", "A"])
        for index in (X.indptr, X.indices)
    )
    return indptr, indices, np.asarray(X.data)


def _as_csr(X: Any) -> Any:
    # SciPy's conversions and slices trust the indices, so check them first.
    if X.format in ("csr", "csc"):
        shape = X.shape if X.format == "csr" else X.shape[::-1]
        _core.check_compressed(*shape, *compressed_arrays(X))  # type: ignore[call-arg]
    elif X.format == "bsr":
        indptr, indices, blocks = compressed_arrays(X)
        n_rows, n_cols = np.floor_divide(X.shape, X.blocksize)
        _core.check_compressed(n_rows, n_cols, indptr, indices, blocks[:, 0, 0])
    elif X.format == "coo":  # the constructor checks; summing repeats in int8 would wrap
        X = scipy.sparse.coo_array((X.data, (X.row, X.col)), X.shape, result_dtype(X.dtype))
    else:
        return _as_csr(X.tocsr())
    return X.tocsr()


def check_weights(sample_weight: Any, n_rows: int | None) -> Array:
    """One float64 weight a row. A single number stays one if `n_rows` is not yet known."""
    if np.ma.is_masked(sample_weight) or np.iscomplexobj(np.asarray(sample_weight)):
        raise ValueError("sample_weight must hold real numbers, none of them masked.")
    weights = np.asarray(sample_weight, np.float64, order="C")
    if weights.ndim == 0 and n_rows is not None:
        weights = np.full(n_rows, weights)
    if weights.ndim > 1 or (n_rows is not None and len(weights) != n_rows):
        raise ValueError(
            f"sample_weight must have one number for each of the {n_rows or ''} rows; "
            f"got shape {weights.shape}."
        )
    if not (usable := (weights >= 0) & (weights <= LARGEST_WEIGHT)).all():
        row = np.argmin(usable)
        raise ValueError(
            f"sample_weight is {weights.flat[row]} at row {row}. Weights count rows, so they must "
            f"be finite, not negative, and at most {LARGEST_WEIGHT:g}; use 0 to leave a row out."
        )
    return np.require(weights, requirements="A")


def reject_unusable_value(
    X: AnyArray, first_row: int, *, gaps: bool = False, remedy: str = _DROP_OR_SET_MISSING
) -> None:
    """Raise a ValueError for the first NaN, infinite or overlarge value, if there is one.

    With `gaps`, a NaN is usable.
    """
    if scipy.sparse.issparse(X):
        X = X.tocoo()
        if (bad := np.flatnonzero(_is_unusable(X.data, gaps))).size:
            first = bad[np.lexsort((X.col[bad], X.row[bad]))[0]]
            _reject(X.data[first], first_row + X.row[first], X.col[first], remedy)
    elif (unusable := _is_unusable(X, gaps)).any():
        row, column = np.unravel_index(np.argmax(unusable), X.shape)
        _reject(X[row, column], first_row + int(row), int(column), remedy)


def _is_unusable(values: Array, gaps: bool) -> Array:
    is_wide = values.dtype.kind == "f" and values.dtype.itemsize >= 8
    usable = np.abs(values) <= LARGEST_VALUE if is_wide else np.isfinite(values)
    return np.logical_not(usable | np.isnan(values) if gaps else usable)


def _reject(value: Any, row: int, column: int, remedy: str) -> NoReturn:
    place = f"at row {row}, column {column}"
    if np.isfinite(value):
        raise ValueError(f"X has {value} {place}, past the limit of {LARGEST_VALUE:g}. Rescale X.")
    if np.isnan(value):
        raise ValueError(f"X contains NaN, first {place}. {remedy}")
    raise ValueError(f"X contains infinity, first {place}. {DROP_OR_IMPUTE}")
