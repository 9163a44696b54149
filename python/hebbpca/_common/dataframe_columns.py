"""One column of pandas, polars or Arrow as NumPy arrays. Nulls become NaN.

Each of its rows holds a number, or else a list of numbers, such as an embedding.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hebbpca._common.types import Array


class Column(ABC):
    name: Any
    chunks: list[Any]  # one at least
    list_length: int | None = None  # that of the first list, if it holds lists

    @property
    def width(self) -> int:
        return 1 if self.list_length is None else self.list_length

    def views(self) -> list[Array | None]:
        """Each chunk as a 2-D array over its own memory, or None where there can be none."""
        with self._named():
            return [self._shaped(self._view(chunk), chunk) for chunk in self.chunks]

    def arrays(self) -> list[Array]:
        """Each chunk as a 2-D array, which is a copy only where there is no view."""
        views = self.views()
        with self._named():
            return [
                self._shaped(self._copy(chunk), chunk) if view is None else view
                for chunk, view in zip(self.chunks, views, strict=True)
            ]

    @abstractmethod
    def _view(self, chunk: Any) -> Array | None: ...

    @abstractmethod
    def _copy(self, chunk: Any) -> Array: ...

    def _shaped(self, values: Array | None, chunk: Any) -> Any:
        return None if values is None else _real(values).reshape(len(chunk), self.width)

    def _check_lengths(self, shortest: int | None, longest: int | None) -> None:
        if other := {shortest, longest} - {None, self.width}:
            raise ValueError(f"It has lists of {self.width} values, and of {other.pop()}.")

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            column = "X" if self.name in (None, "") else f"Column {self.name!r} of X"
            raise ValueError(
                f"{column} must hold real numbers, or lists of one length. "
                f"{str(error).rstrip('.')}. Convert the column, or drop it."
            ) from error


class ArrowColumn(Column):
    def __init__(self, name: Any, data: Any) -> None:
        self.name, self._types = name, sys.modules["pyarrow"].types
        chunks = [data] if not hasattr(data, "chunks") else data.chunks or [data.combine_chunks()]
        self.chunks = [getattr(chunk, "storage", chunk) for chunk in chunks]  # of an extension
        kind = self.chunks[0].type
        if self._types.is_fixed_size_list(kind):
            self.list_length = kind.list_size
        elif self._types.is_list(kind) or self._types.is_large_list(kind):
            lists = (row for chunk in self.chunks for row in chunk if row.is_valid)
            self.list_length = len(next(lists, ()))

    def _view(self, chunk: Any) -> Array | None:
        if chunk.null_count:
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


class PolarsColumn(Column):
    def __init__(self, name: Any, data: Any) -> None:
        self.name, self.chunks = name, data.get_chunks() or [data]
        polars = sys.modules["polars"]
        self._may_be_ragged = data.dtype == polars.List
        if self._may_be_ragged:
            self.list_length = next(iter(data.list.len().drop_nulls()), 0)
        elif data.dtype == polars.Array:
            self.list_length = data.dtype.size

    def _view(self, chunk: Any) -> Array | None:
        try:
            return self._even(chunk).to_numpy(allow_copy=False)  # type: ignore[no-any-return]
        except RuntimeError:
            return None

    def _copy(self, chunk: Any) -> Array:
        return self._even(chunk).to_numpy()  # type: ignore[no-any-return]

    def _even(self, chunk: Any) -> Any:
        if not self._may_be_ragged:
            return chunk
        lengths = chunk.list.len()
        self._check_lengths(lengths.min(), lengths.max())
        return chunk.list.to_array(self.width)


class PandasColumn(Column):
    def __init__(self, name: Any, data: Any) -> None:
        self.name, self.chunks = name, [data]
        if data.dtype == object and len(data) and np.ndim(first := data.iloc[0]) == 1:
            self.list_length = len(first)

    def _view(self, chunk: Any) -> Array | None:
        if chunk.dtype.kind in "mM":
            raise ValueError(f"It holds {chunk.dtype}.")
        if isinstance(chunk.dtype, np.dtype):
            return None if chunk.dtype == object else np.asarray(chunk)
        is_nullable_number = chunk.dtype.kind in "biuf" and hasattr(chunk.dtype, "numpy_dtype")
        if is_nullable_number and not chunk.hasnans:
            return np.asarray(chunk.to_numpy(chunk.dtype.numpy_dtype))
        return None

    def _copy(self, chunk: Any) -> Array:
        if self.list_length is not None:
            lengths = [np.size(row) for row in chunk]
            self._check_lengths(min(lengths), max(lengths))
            return np.array(chunk.tolist())
        if chunk.dtype.kind not in "biuf":  # objects, text or categories
            return np.where(chunk.isna(), np.nan, np.asarray(chunk, object))
        return np.asarray(chunk.to_numpy(np.float64, na_value=np.nan))


def _real(values: Array) -> Array:
    if values.dtype.kind == "O":
        return values.astype(np.float64)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"It holds {values.dtype}.")
    return values
