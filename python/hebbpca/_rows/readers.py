"""The two ways in which users give batches: as something to slice, and as a function."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hebbpca._common.inputs import check_shape, has_masked_values
from hebbpca._rows.base import BATCH_ELEMENTS
from hebbpca._rows.batches import BatchRows


class CalledRows(BatchRows):
    """Each call of the function starts a pass."""

    reuses_memory = True

    def __init__(self, function: Callable[[], Iterable[Any]]) -> None:
        self._function = function

    def read(self) -> Iterable[Any]:
        return self._function()


class SlicedRows(BatchRows):
    """Anything with a shape and row slices, such as an array on disk."""

    def __init__(self, X: Any) -> None:
        check_shape(tuple(X.shape))
        self._X = X

    @property
    def known_length(self) -> int:
        return int(self._X.shape[0])

    def read(self) -> Iterable[Any]:
        return _slices(self._X)


class MaskedRows(SlicedRows):
    """A masked array that is too large to copy. Each slice gets its NaNs as it is read."""

    may_change = False

    @staticmethod
    def suits(X: Any) -> bool:
        return has_masked_values(X) and X.size > BATCH_ELEMENTS // 4

    def read(self) -> Iterable[Any]:
        count = max(BATCH_ELEMENTS // 16 // self._X.shape[1], 16)
        return (self._X[start : start + count] for start in range(0, len(self._X), count))


def _slices(X: Any) -> Iterator[Any]:
    """Slices of about BATCH_ELEMENTS entries, cut between the stored chunks where those fit."""
    n_rows, n_features = X.shape
    chunk_rows = (getattr(X, "chunks", None) or (1,))[0]
    if not isinstance(chunk_rows, int) or chunk_rows * n_features > 16 * BATCH_ELEMENTS:
        chunk_rows = 1
    row_size, start = n_features, 0
    while start < n_rows or start == 0:
        count = math.ceil(BATCH_ELEMENTS / row_size / chunk_rows) * chunk_rows
        part = X[start : min(start + count, n_rows)]
        if part.shape[0] != min(count, n_rows - start):
            raise ValueError(f"X[{start}:{start + count}] has the wrong shape, {part.shape}.")
        yield part
        start += count
        if hasattr(part, "nnz"):  # grow gently: the next rows may be far fuller
            row_size = max(part.nnz / count, row_size / 4, 64)
