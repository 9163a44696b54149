"""The values and names of a pandas, polars or Arrow dataframe, or of one column of lists."""

import re
import sys
from typing import Any

import numpy as np

from hebbpca._common.columns import Columns
from hebbpca._common.dataframe_columns import ArrowColumn, Column, PandasColumn, PolarsColumn
from hebbpca._common.types import Array

# Up to this many entries (8 MB), one copy costs less than to gather the columns in every pass.
SMALL_ENTRIES = 2**20

_FRAME_TYPES = {
    "pandas": ["DataFrame"],
    "polars": ["DataFrame"],
    "pyarrow": ["Table", "RecordBatch"],
}
_COLUMN_TYPES = {"pandas": ["Series"], "polars": ["Series"], "pyarrow": ["Array", "ChunkedArray"]}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def is_dataframe(X: Any) -> bool:
    """Whether this module reads X. SciPy takes a frame of sparse columns."""
    if (library := _library(X, _FRAME_TYPES)) is None:
        return _library(X, _COLUMN_TYPES) is not None and _columns(X)[0].list_length is not None
    return library != "pandas" or not hasattr(getattr(X, "sparse", None), "to_coo")


def values_of(X: Any) -> Array | Columns:
    """One array if the values lie so or are few, and otherwise the columns where they lie."""
    X = _without_index(X)
    if (whole := _as_one_array(X, may_copy=True)) is not None:
        return whole
    columns = _columns(X)
    groups = [column.arrays() for column in columns]
    if not groups:
        return np.empty((len(X), 0))
    dtype = np.result_type(*{chunk.dtype for group in groups for chunk in group})
    if _library(X, _FRAME_TYPES) == "pandas" and not _has_lists(columns):
        # As in scikit-learn, pandas' own types count as float64.
        dtype = dtype if all(isinstance(d, np.dtype) for d in X.dtypes) else np.dtype(np.float64)
    if len(groups) == len(groups[0]) == 1 and groups[0][0].dtype == dtype:
        return groups[0][0]
    values = Columns(groups, dtype)
    is_small = values.shape[0] * values.shape[1] <= SMALL_ENTRIES
    return values.to_array() if is_small else values


def entries_to_convert(X: Any) -> int:
    """How many of the values cannot be read where they lie: nulls' neighbours, bits, objects."""
    X = _without_index(X)
    if _is_plain(X):
        return 0
    return sum(
        len(chunk) * column.width
        for column in _columns(X)
        for chunk, view in zip(column.chunks, column.views(), strict=True)
        if view is None
    )


def width_of(X: Any) -> int:
    return sum(column.width for column in _columns(_without_index(X)))


def memory_of(X: Any) -> list[Array]:
    """Arrays over all of the numbers that X holds in NumPy's form."""
    if (whole := _as_one_array(X, may_copy=False)) is not None:
        return [whole]
    return [
        view
        for column in _columns(_without_index(X))
        for view in column.views()
        if view is not None
    ]


def column_names(X: Any) -> list[str] | None:
    """A name for each of the values that a row of X gives, if X is a table that names them all."""
    if is_dataframe(X):
        X = _without_index(X)
        X = header_of(X, X.shape[1] if _is_plain(X) else width_of(X))
    names = list(getattr(X, "column_names", getattr(X, "columns", ())))
    return names if names and all(isinstance(name, str) for name in names) else None


def header_of(X: Any, width: int) -> Any:
    """Something from which scikit-learn reads the names of the `width` values of a row."""
    X, library = _without_index(X), _library(X, _FRAME_TYPES)
    if library is None:
        return np.empty((0, width))
    make = getattr(sys.modules[library], "table" if library == "pyarrow" else "DataFrame")
    if width == X.shape[1]:
        return make(X) if library == "pyarrow" else X  # it does not read a RecordBatch
    if len(columns := _columns(X)) == 1:
        return np.empty((0, width))
    names = [
        f"{column.name}" if column.list_length is None else f"{column.name}[{i}]"
        for column in columns
        for i in range(column.width)
    ]
    return make({name: np.empty(0) for name in names})


def _library(X: Any, types: dict[str, list[str]]) -> str | None:
    """A library that is not imported cannot have made X, so none is imported to ask."""
    for library, names in types.items():
        if (module := sys.modules.get(library)) is not None:
            for name in names:
                if isinstance(X, getattr(module, name)):
                    return library
    return None


def _without_index(X: Any) -> Any:
    """Pandas writes its index to Arrow and Parquet as more columns."""
    library = _library(X, _FRAME_TYPES)
    if library == "pyarrow":
        index = (X.schema.pandas_metadata or {}).get("index_columns", [])
        index = [*index, *filter(_UNNAMED_INDEX.fullmatch, X.schema.names)]
        kept = [i for i, name in enumerate(X.schema.names) if name not in index]
        return X if len(kept) == X.num_columns else X.select(kept)
    if library == "polars" and (index := list(filter(_UNNAMED_INDEX.fullmatch, X.columns))):
        return X.drop(index)
    return X


def _is_plain(X: Any) -> bool:
    """Whether it is a frame of numbers with no nulls. This is quicker than to view each column."""
    library = _library(X, _FRAME_TYPES)
    if library == "pandas":
        return all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(X.dtypes))
    if library == "polars":
        are_numbers = all(dtype.is_float() or dtype.is_integer() for dtype in set(X.dtypes))
        return are_numbers and not any(X.null_count().row(0) if X.width else ())
    if library == "pyarrow":
        types = sys.modules["pyarrow"].types
        are_numbers = all(types.is_floating(t) or types.is_integer(t) for t in X.schema.types)
        return are_numbers and not any(column.null_count for column in X.columns)
    return False


def _as_one_array(X: Any, *, may_copy: bool) -> Array | None:
    """The library's own quick conversion of plain numbers, or None."""
    library = _library(X, _FRAME_TYPES)
    if library not in ("pandas", "polars") or X.shape[1] == 0:
        return None
    may_copy = may_copy and X.shape[0] * X.shape[1] <= SMALL_ENTRIES
    if not _is_plain(X):
        return None
    if library == "polars":
        try:
            return np.asarray(X.to_numpy(allow_copy=may_copy))
        except RuntimeError:
            return None
    dtypes = set(X.dtypes)
    if may_copy or (len(dtypes) == 1 and _is_one_block(X)):
        return np.asarray(X.to_numpy(np.result_type(*dtypes)))
    return None


def _is_one_block(X: Any) -> bool:
    """Pandas gives a view of the first row only if it would give one of them all."""
    first_row = X.iloc[:1]
    return bool(np.may_share_memory(first_row.to_numpy(), first_row.to_numpy()))


def _columns(X: Any) -> list[Column]:
    library = _library(X, _FRAME_TYPES)
    if library == "pandas":
        return [_column(name, data) for name, data in X.items()]
    if library == "polars":
        return [PolarsColumn(data.name, data) for data in X.get_columns()]
    if library == "pyarrow":
        return list(map(ArrowColumn, X.schema.names, X.columns))
    return [_column(getattr(X, "name", None), X)]


def _column(name: Any, data: Any) -> Column:
    library = _library(data, _COLUMN_TYPES)
    if library != "pandas":
        return (PolarsColumn if library == "polars" else ArrowColumn)(name, data)
    if hasattr(data.dtype, "pyarrow_dtype"):
        return ArrowColumn(name, sys.modules["pyarrow"].array(data.array))
    return PandasColumn(name, data)


def _has_lists(columns: list[Column]) -> bool:
    return any(column.list_length is not None for column in columns)
