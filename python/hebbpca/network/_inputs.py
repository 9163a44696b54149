"""Users' data as the clean arrays that the networks read. Nothing here writes to its input."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse
from sklearn.utils import check_array

Array: TypeAlias = NDArray[Any]
Table: TypeAlias = Any  # an Array in C order, or a CSR array; float32 or float64


def as_table(data: Any, name: str, dtype: DTypeLike | None = None) -> Table:
    """Return finite 2-D floats. By default they are float32 only if that holds every value."""
    refuse_masked(data, name)
    data = check_array(
        data,
        accept_sparse=True,
        ensure_all_finite=False,
        input_name=name,
    )
    if data.dtype.kind == "O":
        data = data.astype(np.float64)
    if data.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers; got dtype {data.dtype}.")
    if dtype is None:
        is_narrow = data.dtype.itemsize <= (4 if data.dtype.kind == "f" else 1)
        dtype = np.float32 if is_narrow else np.float64
    with np.errstate(over="ignore", invalid="ignore"):
        table = _as_csr(data, dtype) if sparse.issparse(data) else np.require(data, dtype, "CAE")
        _refuse_nonfinite(table, name)
    return table


def as_targets(y: Any, n_rows: int, dtype: DTypeLike) -> Array:
    """Return real targets as a dense table, a column an output."""
    require_targets(y)
    y = y.toarray() if sparse.issparse(y) else y
    y = check_array(y, ensure_2d=False, ensure_all_finite=False, input_name="y")
    require_rows("y", len(y), n_rows)
    targets: Array = as_table(y.reshape(n_rows, -1), "y", dtype)
    return targets


def as_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    refuse_masked(sample_weight, "sample_weight")
    weights = np.asarray(sample_weight)
    if weights.shape not in [(), (n_rows,)]:
        raise ValueError(f"sample_weight must have shape ({n_rows},); got {weights.shape}.")
    column: Array = as_table(np.broadcast_to(weights, n_rows)[:, None], "sample_weight", np.float64)
    if column.min() < 0:
        raise ValueError(
            f"sample_weight must not be negative; got {column.min()} in row {column.argmin()}."
        )
    if not column.any():
        raise ValueError("sample_weight must have a weight above zero; all are zero.")
    return column[:, 0]


def require_targets(y: Any) -> None:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    refuse_masked(y, "y")


def require_rows(name: str, found: int, n_rows: int) -> None:
    if found != n_rows:
        raise ValueError(f"{name} has {found} rows, and X has {n_rows}.")


def refuse_masked(data: Any, name: str) -> None:
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        first = tuple(np.argwhere(data.mask)[0].tolist())
        raise ValueError(f"{name} has masked values, the first at {first}. Fill or drop them.")


def _as_csr(matrix: Any, dtype: DTypeLike) -> Any:
    if matrix.shape[1] >= 2**31:
        raise ValueError(f"A network reads fewer than 2**31 columns; got {matrix.shape[1]}.")
    # SciPy's conversions trust the indices, and its checks tidy them: check a shallow copy.
    if matrix.format in ("csr", "csc", "bsr"):
        matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
        matrix.check_format(full_check=True)
    elif matrix.format == "coo":
        matrix = type(matrix)((matrix.data, (matrix.row, matrix.col)), shape=matrix.shape)
    csr = sparse.csr_array(matrix)
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    values = np.require(csr.data, dtype, "CAE")
    return sparse.csr_array((values, csr.indices, csr.indptr), shape=csr.shape)


def _refuse_nonfinite(table: Table, name: str) -> None:
    values = table.data if sparse.issparse(table) else table.reshape(-1)
    if np.isfinite(np.einsum("i->", values)) or np.isfinite(values).all():
        return
    first = int(np.argmin(np.isfinite(values)))
    if sparse.issparse(table):
        row, column = int(np.searchsorted(table.indptr, first, "right")) - 1, table.indices[first]
    else:
        row, column = divmod(first, table.shape[1])
    what = "NaN" if np.isnan(values[first]) else f"infinity, or a value past {table.dtype}'s range,"
    raise ValueError(f"{name} contains {what} at row {row}, column {column}.")
