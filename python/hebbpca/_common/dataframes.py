"""The values and names of a pandas, polars or Arrow dataframe, or of one column of lists."""

import re
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hebbpca._common.dataframe_columns import (
    ArrowColumn,
    Column,
    PandasColumn,
    PolarsColumn,
    is_wider_than_numpy,
)
from hebbpca._common.extras import is_a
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
    """Whether `Dataframe` reads X. SciPy takes a frame of sparse columns."""
    if (library := _library(X, _FRAME_TYPES)) is None:
        return _library(X, _COLUMN_TYPES) is not None and _column(None, X).list_length is not None
    return library != "pandas" or not hasattr(getattr(X, "sparse", None), "to_coo")


def column_labels(X: Any) -> Sequence[Any] | None:
    """A label, of any type, for each of the values that a row of X gives, if X has labels."""
    if is_dataframe(X):
        return Dataframe(X).labels
    labels = getattr(X, "columns", None)
    return list(labels) if hasattr(labels, "__len__") else None  # type: ignore[arg-type]


def column_names(X: Any) -> list[str] | None:
    """X's labels, if all of them are text."""
    labels = column_labels(X)
    return list(labels) if labels and all(isinstance(label, str) for label in labels) else None


class Dataframe:
    """The numbers in a dataframe. A column of lists counts as one column for each entry."""

    def __init__(self, X: Any) -> None:
        self._library = _library(X, _FRAME_TYPES)  # None for a lone column
        self._X = X = self._without_index(X)
        self.n_rows = len(X)

    @cached_property
    def width(self) -> int:
        return self._X.shape[1] if self._is_plain else sum(column.width for column in self._columns)

    @property
    def labels(self) -> Sequence[Any] | None:
        if self._library is None:
            return None
        if self.width == self._X.shape[1]:
            labels = self._X.schema.names if self._library == "pyarrow" else self._X.columns
            return labels.tolist() if self._library == "pandas" else labels  # type: ignore[no-any-return]
        if len(self._columns) == 1:
            return None
        return [
            f"{column.name}" if column.list_length is None else f"{column.name}[{i}]"
            for column in self._columns
            for i in range(column.width)
        ]

    @cached_property
    def groups(self) -> list[list[Array]]:
        """Groups of columns side by side. A group is a list of 2-D chunks, one below another."""
        if self._library == "pandas" and self._is_plain:  # half the time, for each column
            return [[data.values[:, None]] for _, data in self._X.items()]
        return [column.arrays() for column in self._columns]

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """That of the array which the groups would make."""
        if self._library == "pandas" and self._is_plain:
            return np.result_type(*self._dtypes)
        if self._library == "pandas" and all(c.list_length is None for c in self._columns):
            # As in scikit-learn, pandas' own types count as float64.
            has_own_types = not all(isinstance(dtype, np.dtype) for dtype in self._dtypes)
            if has_own_types:
                return np.dtype(np.float64)
        return np.result_type(*{chunk.dtype for group in self.groups for chunk in group})

    def quick_array(self) -> Array | None:
        """The values as one array, if they lie so or are few."""
        is_small = self.n_rows * self.width <= SMALL_ENTRIES
        if (whole := self._as_one_array(may_copy=is_small)) is not None:
            return whole
        if not self.groups:
            return np.empty((self.n_rows, 0))
        if len(self.groups) == len(self.groups[0]) == 1 and self.groups[0][0].dtype == self.dtype:
            return self.groups[0][0]
        return self._copy() if is_small else None

    def array(self) -> Array:
        return self._copy() if (quick := self.quick_array()) is None else quick

    def entries_to_convert(self) -> int:
        """How many of the values cannot be read where they lie: nulls' neighbours, objects."""
        if self._library == "pandas" and self._is_plain:
            return 0
        return sum(column.entries_to_convert() for column in self._columns)

    def memory(self) -> list[Array]:
        """Arrays over all of the numbers that the frame holds in NumPy's form."""
        if (whole := self._as_one_array(may_copy=False)) is not None:
            return [whole]
        return [view for column in self._columns for view in column.views() if view is not None]

    def _without_index(self, X: Any) -> Any:
        """Pandas writes its index to Arrow and Parquet as more columns."""
        if self._library == "pyarrow":
            index = (X.schema.pandas_metadata or {}).get("index_columns", [])
            index = [*index, *filter(_UNNAMED_INDEX.fullmatch, X.schema.names)]
            kept = [i for i, name in enumerate(X.schema.names) if name not in index]
            return X if len(kept) == X.num_columns else X.select(kept)
        if self._library == "polars":
            index = list(filter(_UNNAMED_INDEX.fullmatch, X.columns))
            return X.drop(index) if index else X
        return X

    @cached_property
    def _dtypes(self) -> set[Any]:
        dtypes = self._X.dtypes
        return set(dtypes.tolist() if self._library == "pandas" else dtypes)

    @cached_property
    def _is_plain(self) -> bool:
        """Whether pandas or polars can convert it alone, which is quicker than column by column."""
        if self._library not in ("pandas", "polars") or not self._dtypes:
            return False
        if self._library == "pandas":
            return all(isinstance(d, np.dtype) and d.kind in "biuf" for d in self._dtypes)
        are_numbers = all(d.is_float() or d.is_integer() for d in self._dtypes)
        are_numpys = are_numbers and not any(map(is_wider_than_numpy, self._dtypes))
        return are_numpys and not any(self._X.null_count().row(0))

    def _as_one_array(self, *, may_copy: bool) -> Array | None:
        if self._is_plain and self._library == "polars":
            try:
                return np.asarray(self._X.to_numpy(allow_copy=may_copy))
            except RuntimeError:
                return None
        if self._is_plain and (may_copy or self._is_one_block()):
            return np.asarray(self._X.to_numpy(np.result_type(*self._dtypes)))
        return None

    def _is_one_block(self) -> bool:
        """Pandas gives a view of the first row only if it would give one of them all."""
        if self._library != "pandas" or not self._is_plain or len(self._dtypes) > 1:
            return False
        first_row = self._X.iloc[:1]
        return bool(np.may_share_memory(first_row.to_numpy(), first_row.to_numpy()))

    def _copy(self) -> Array:
        """In the order that is quickest to fill."""
        is_one_by_one = len(self.groups) == self.width
        array = np.empty((self.n_rows, self.width), self.dtype, "F" if is_one_by_one else "C")
        first = 0
        for group in self.groups:
            width = group[0].shape[1]
            np.concatenate(group, out=array[:, first : first + width])
            first += width
        return array

    @cached_property
    def _columns(self) -> list[Column]:
        X = self._X
        if self._library == "pandas":
            return [_pandas_column(name, data) for name, data in X.items()]
        if self._library == "polars":
            return [PolarsColumn(data.name, data) for data in X.get_columns()]
        if self._library == "pyarrow":
            return list(map(ArrowColumn, X.schema.names, X.columns))
        return [_column(getattr(X, "name", None), X)]


def _library(X: Any, types: dict[str, list[str]]) -> str | None:
    return next((library for library, kinds in types.items() if is_a(X, library, *kinds)), None)


def _column(name: Any, data: Any) -> Column:
    kinds: Any = {"pandas": _pandas_column, "polars": PolarsColumn, "pyarrow": ArrowColumn}
    return kinds[_library(data, _COLUMN_TYPES)](name, data)  # type: ignore[no-any-return]


def _pandas_column(name: Any, data: Any) -> Column:
    if hasattr(data.dtype, "pyarrow_dtype"):
        return ArrowColumn(name, sys.modules["pyarrow"].array(data.array))
    return PandasColumn(name, data)
