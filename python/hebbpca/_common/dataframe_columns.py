"""One column of pandas, polars or Arrow as NumPy arrays. Nulls become NaN.

Each of its rows holds a number, or else a list of numbers, such as an embedding.
"""

import datetime
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from hebbpca._common.types import Array

# Python's visit to a chunk takes as long as to copy about this many entries. So a column of many
# smaller chunks is joined into one.
_LEAST_CHUNK_ENTRIES, _MANY_CHUNKS = 4096, 16

# NumPy would turn these into numbers without a word, or with an error that names no cause.
_TEXT_AND_TIMES = (str, bytes, np.datetime64, np.timedelta64, datetime.date, datetime.timedelta)


def first_text_or_time(objects: Array) -> int | None:
    """The flat position of the first of these objects that is text, a date or a duration."""
    items = objects.ravel().tolist()
    if not any(issubclass(kind, _TEXT_AND_TIMES) for kind in set(map(type, items))):
        return None
    return next(i for i, item in enumerate(items) if isinstance(item, _TEXT_AND_TIMES))


def is_wider_than_numpy(polars_dtype: Any) -> bool:
    return str(polars_dtype) in ("Int128", "UInt128")


class Column(ABC):
    list_length: int | None = None  # that of the first list, if it holds lists
    _n_chunks = 1

    def __init__(self, name: Any, data: Any) -> None:
        self.name, self._data = name, data

    @property
    def width(self) -> int:
        return 1 if self.list_length is None else self.list_length

    def views(self) -> list[Array | None]:
        """Each chunk as a 2-D array over its own memory, or None where there can be none."""
        return [self._shaped(self._view, chunk) for chunk in self._chunks]

    def arrays(self) -> list[Array]:
        """Each chunk as a 2-D array, which is a copy only where there is no view."""
        return [
            self._shaped(self._copy, chunk) if view is None else view
            for chunk, view in zip(self._chunks, self.views(), strict=True)
        ]

    def entries_to_convert(self) -> int:
        if self._is_fragmented():
            return len(self._data) * self.width
        chunks = zip(self._chunks, self.views(), strict=True)
        return sum(len(chunk) * self.width for chunk, view in chunks if view is None)

    @property
    def _chunks(self) -> list[Any]:
        """One at least."""
        return [self._data]

    @abstractmethod
    def _view(self, chunk: Any) -> Array | None: ...

    @abstractmethod
    def _copy(self, chunk: Any) -> Array: ...

    def _is_fragmented(self) -> bool:
        entries = len(self._data) * self.width
        return self._n_chunks > max(_MANY_CHUNKS, entries / _LEAST_CHUNK_ENTRIES)

    def _shaped(self, convert: Callable[[Any], Array | None], chunk: Any) -> Any:
        try:
            values = convert(chunk)
            return None if values is None else _real(values).reshape(len(chunk), self.width)
        except (TypeError, ValueError) as error:
            column = "X" if self.name in (None, "") else f"Column {self.name!r} of X"
            raise ValueError(
                f"{column} must hold real numbers, or lists of one length. "
                f"{str(error).rstrip('.')}. Convert the column, or drop it."
            ) from error

    def _check_lengths(self, shortest: int | None, longest: int | None) -> None:
        if other := {shortest, longest} - {None, self.width}:
            raise ValueError(f"It has lists of {self.width} values, and of {other.pop()}.")


class ArrowColumn(Column):
    def __init__(self, name: Any, data: Any) -> None:
        super().__init__(name, data)
        self._types, self._n_chunks = sys.modules["pyarrow"].types, getattr(data, "num_chunks", 1)
        kind = getattr(data.type, "storage_type", data.type)  # of an extension
        if self._types.is_fixed_size_list(kind):
            self.list_length = kind.list_size
        elif str(kind).startswith(("list", "large_list")):  # their views too
            rows = (row for chunk in _own_chunks(data) for row in chunk if row.is_valid)
            self.list_length = len(next(rows, ()))

    @cached_property
    def _chunks(self) -> list[Any]:
        data = self._data
        if self._is_fragmented() and self._types.is_primitive(data.type):
            return [data]  # `to_numpy` joins it three times as fast as `combine_chunks`
        is_joined = self._n_chunks == 0 or self._is_fragmented()
        return list(_own_chunks(data.combine_chunks() if is_joined else data))

    def _view(self, chunk: Any) -> Array | None:
        if hasattr(chunk, "num_chunks") or chunk.null_count:
            return None
        values = self._values(chunk)
        is_plain = self._types.is_integer(values.type) or self._types.is_floating(values.type)
        return np.asarray(values) if is_plain and not values.null_count else None

    def _copy(self, chunk: Any) -> Array:
        values = _real(self._values(chunk).to_numpy(zero_copy_only=False))
        if self.list_length is None or not chunk.null_count:
            return values
        rows = np.full((len(chunk), self.width), np.nan, np.result_type(values, np.float32))
        is_valid = chunk.is_valid().to_numpy(zero_copy_only=False)
        rows[is_valid] = values.reshape(is_valid.sum(), self.width)
        return rows

    def _values(self, chunk: Any) -> Any:
        """Those of the rows that are not null, if they are lists."""
        if self.list_length is None:
            return chunk
        if len(lengths := np.asarray(chunk.value_lengths().drop_null())):
            self._check_lengths(int(lengths.min()), int(lengths.max()))
        return chunk.flatten()


def _own_chunks(data: Any) -> Any:
    chunks = data.iterchunks() if hasattr(data, "iterchunks") else [data]
    return (getattr(chunk, "storage", chunk) for chunk in chunks)


class PolarsColumn(Column):
    def __init__(self, name: Any, data: Any) -> None:
        super().__init__(name, data)
        self._polars, self._n_chunks = sys.modules["polars"], data.n_chunks()
        self._may_be_ragged = data.dtype == self._polars.List
        if self._may_be_ragged:
            self.list_length = next(iter(data.list.len().drop_nulls()), 0)
        elif data.dtype == self._polars.Array:
            self.list_length = data.dtype.size
        self._is_too_wide = is_wider_than_numpy(getattr(data.dtype, "inner", data.dtype))

    @cached_property
    def _chunks(self) -> list[Any]:
        data = self._data.rechunk() if self._is_fragmented() else self._data
        return data.get_chunks() or [data]

    def _view(self, chunk: Any) -> Array | None:
        try:
            return None if self._is_too_wide else self._even(chunk).to_numpy(allow_copy=False)
        except RuntimeError:
            return None

    def _copy(self, chunk: Any) -> Array:
        chunk = self._even(chunk)
        if self._is_too_wide:
            real = self._polars.Float64
            chunk = chunk.cast(self._polars.Array(real, self.width) if self.list_length else real)
        return chunk.to_numpy()  # type: ignore[no-any-return]

    def _even(self, chunk: Any) -> Any:
        if not self._may_be_ragged:
            return chunk
        lengths = chunk.list.len()
        self._check_lengths(lengths.min(), lengths.max())
        return chunk.list.to_array(self.width)


class PandasColumn(Column):
    def __init__(self, name: Any, data: Any) -> None:
        super().__init__(name, data.values)
        self._dtype = data.dtype
        if self._dtype == np.object_ and len(data) and np.ndim(first := self._data[0]) == 1:
            self.list_length = len(first)

    def _view(self, chunk: Any) -> Array | None:
        dtype = self._dtype
        if dtype.kind in "mM":
            raise ValueError(f"It holds {dtype}.")
        if isinstance(dtype, np.dtype):
            return None if dtype.kind == "O" else np.asarray(chunk)
        is_nullable_number = dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype")
        if is_nullable_number and not chunk.isna().any():
            return np.asarray(chunk.to_numpy(dtype.numpy_dtype))
        return None

    def _copy(self, chunk: Any) -> Array:
        if self._dtype.kind in "biuf":
            return np.asarray(chunk.to_numpy(np.float64, na_value=np.nan))
        objects = np.ascontiguousarray(chunk, object)  # or text, or categories
        if self.list_length is not None:
            lengths = [np.size(row) for row in objects]
            self._check_lengths(min(lengths), max(lengths))
            return np.array(objects.tolist())
        pandas = sys.modules["pandas"]
        if pandas.api.types.infer_dtype(objects, skipna=False) in _KINDS_OF_NUMBERS:
            return objects.astype(np.float64)
        return np.where(pandas.isna(objects), np.nan, objects)


_KINDS_OF_NUMBERS = ("floating", "integer", "mixed-integer-float")  # as pandas infers them


def _real(values: Array) -> Array:
    if values.dtype.kind == "O":
        if (place := first_text_or_time(values)) is not None:
            value = values.flat[place]
            raise ValueError(f"It holds {value!r}, a {type(value).__name__}.")
        return values.astype(np.float64)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"It holds {values.dtype}.")
    return values
