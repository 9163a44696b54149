"""The two ways in which users give batches: as something to slice, and as a function."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy.sparse

from hebbpca._common.files import WatchedFiles
from hebbpca._common.inputs import check_shape, has_masked_values, is_foreign_number
from hebbpca._common.memory import memory_limit
from hebbpca._common.warn import warn
from hebbpca._rows.base import BATCH_ELEMENTS
from hebbpca._rows.batches import BatchRows

# If a pass must decode each stored chunk more often than this, the user is told.
_MOST_READS = 4


class CalledRows(BatchRows):
    """Each call of the function starts a pass."""

    reuses_memory = True

    def __init__(
        self, function: Callable[[], Iterable[Any]], *, is_spent_by_a_pass: bool = False
    ) -> None:
        self._function, self.is_spent_by_a_pass = function, is_spent_by_a_pass

    def read(self) -> Iterable[Any]:
        return self._function()


class SlicedRows(BatchRows):
    """Anything with a shape and row slices, such as an array on disk."""

    def __init__(self, X: Any, shape: Iterable[int]) -> None:
        self._X, self._shape = X, tuple(map(int, shape))
        check_shape(self._shape)
        self.files = WatchedFiles.behind(X)
        n_rows, n_features = self._shape

        # A band is a row of the stored chunks, all of which are decoded for any slice of it.
        chunk_rows = (getattr(X, "chunks", None) or (1,))[0]
        self._band_rows = max(min(chunk_rows, n_rows), 1) if isinstance(chunk_rows, int) else 1
        self._reads = min(-(-self._band_rows * n_features // _largest_slice()), self._band_rows)
        is_plain_hdf5 = getattr(X, "compression", True) is None  # it reads a part of a chunk
        if self._reads > _MOST_READS and not is_plain_hdf5:
            rows_that_fit = max(_largest_slice() // n_features, 1)
            remedy = f"Store it in chunks of at most {rows_that_fit} rows."
            _warn_of_reads(f"X has chunks of {chunk_rows} rows", self._reads, remedy)

    @property
    def known_length(self) -> int:
        return self._shape[0]

    def read(self) -> Iterator[Any]:
        """Slices of about BATCH_ELEMENTS entries or more, which end where the bands do."""
        (n_rows, row_size), band_rows = self._shape, self._band_rows
        start = 0
        while start < n_rows or start == 0:
            if self._reads > 1:
                count = min(-(-band_rows // self._reads), band_rows - start % band_rows)
            else:
                count = math.ceil(BATCH_ELEMENTS / row_size / band_rows) * band_rows
            part = self._X[start : min(start + count, n_rows)]
            if part.shape[0] != min(count, n_rows - start):
                raise ValueError(f"X[{start}:{start + count}] has the wrong shape, {part.shape}.")
            yield part
            start += count
            if hasattr(part, "nnz"):  # grow gently: the next rows may be far fuller
                row_size = max(part.nnz // count, row_size // 4, 64)


class StoredCscRows(BatchRows):
    """A backed AnnData's CSC matrix. Any slice takes a read of the whole, so slices are few."""

    @staticmethod
    def suits(X: Any) -> bool:
        return hasattr(X, "group") and getattr(X, "format", None) == "csc"

    def __init__(self, X: Any) -> None:
        check_shape(tuple(X.shape))
        self._X, starts = X, X.group["indptr"][:]
        self.files = WatchedFiles.behind(X)
        # An entry is held with its index, and twice over while it is turned to CSR.
        self._reads = max(math.ceil(4 * int(starts[-1]) / _largest_slice()), 1)
        cuts = np.searchsorted(starts, np.arange(BATCH_ELEMENTS, starts[-1], BATCH_ELEMENTS))
        self._column_cuts = sorted({0, *cuts.tolist(), X.shape[1]})
        if self._reads > _MOST_READS:
            _warn_of_reads("X is stored by columns (CSC)", self._reads, "Store it as CSR.")

    @property
    def known_length(self) -> int:
        return int(self._X.shape[0])

    def read(self) -> Iterator[Any]:
        cuts = [self.known_length * part // self._reads for part in range(self._reads + 1)]
        for start, stop in pairwise(cuts):
            yield scipy.sparse.hstack(
                [self._columns(*ends)[start:stop] for ends in pairwise(self._column_cuts)], "csr"
            )

    def _columns(self, first: int, end: int) -> Any:
        columns = self._X[:, first:end]
        columns.check_format()  # SciPy's slices trust the indices
        return columns


class ConvertedRows(BatchRows):
    """Rows in memory that the core cannot read in place, and that are too many to copy at once."""

    may_change = False

    @classmethod
    def of_array(cls, X: Any, gaps: bool) -> Self | None:
        is_large = X.size > BATCH_ELEMENTS // 4 and X.ndim == 2
        if is_large and (is_foreign_number(X.dtype) or (gaps and has_masked_values(X))):
            return cls(X, max(BATCH_ELEMENTS // 16 // X.shape[1], 16))
        return None

    def __init__(self, X: Any, rows_at_once: int) -> None:
        self._X, self._rows_at_once = X, rows_at_once

    @property
    def known_length(self) -> int:
        return len(self._X)

    def read(self) -> Iterator[Any]:
        by_position, count = getattr(self._X, "iloc", self._X), self._rows_at_once
        return (by_position[start : start + count] for start in range(0, len(self._X), count))


def _largest_slice() -> int:
    """In entries. Three slices are held at once, and a reader needs as much again."""
    return int(min(16 * BATCH_ELEMENTS, memory_limit() / 64))


def _warn_of_reads(cause: str, reads: int, remedy: str) -> None:
    warn(
        f"{cause}, so to keep memory bounded each pass reads it {reads} times. {remedy}",
        RuntimeWarning,
    )
