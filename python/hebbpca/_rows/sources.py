"""A matrix where it is stored, read in chunks along the axis that it is stored by.

`Rows` serve the solvers. A source serves the steps before them, such as choosing genes or people.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse

from hebbpca import _core
from hebbpca._common.axis import Axis
from hebbpca._common.dataframes import column_names
from hebbpca._common.files import WatchedFiles
from hebbpca._common.inputs import check_dtype, check_rows, check_shape
from hebbpca._common.types import AnyArray
from hebbpca._rows import open_rows
from hebbpca._rows.opening import host_array, is_held_whole, readable_container

Result = TypeVar("Result")

# A thread's share of a chunk takes a few milliseconds, which hides the cost of a call.
ENTRIES_PER_THREAD = 2**21
_MOST_THREADS_FED = 16  # so that a chunk on disk takes 256 MB at most
_FULL_LINES = 8  # in a chunk at least, since each chunk gives sums that are as long as a line
# Dask computes this many chunks at once, which bounds the results that wait to be used.
_CHUNKS_AT_ONCE = 64


class Source:
    """What every source has. One that the core reads by itself, such as a .bed, needs no more.

    It reads inside `with source.files.unchanged()`.
    """

    def __init__(self, rows: Axis, columns: Axis, files: WatchedFiles | None = None) -> None:
        self.rows, self.columns, self.files = rows, columns, files or WatchedFiles()


class Chunk(NamedTuple):
    """Some whole lines: rows in a NumPy array or a CSR matrix, or columns in a CSC matrix.

    A sparse chunk's indices are not checked yet. The core checks them, and so does `check_rows`.
    """

    X: AnyArray
    first_line: int
    n_threads: int  # that the work on it may use

    @property
    def lines(self) -> slice:
        by_columns = getattr(self.X, "format", None) == "csc"
        return slice(self.first_line, self.first_line + self.X.shape[by_columns])


class ChunkedSource(Source, ABC):
    by_columns = False  # whether the chunks are ranges of columns, and not of rows
    in_memory: AnyArray | None = None  # the matrix, if the solvers can read it in place
    is_in_file = False

    def __init__(self, X: Any, rows: Axis, columns: Axis, n_threads: int) -> None:
        super().__init__(rows, columns, WatchedFiles.behind(X))
        self.X, self.dtype, self.n_threads = X, np.dtype(X.dtype), n_threads
        self.reads = 0.0  # 1.5 halfway through the second
        self._fingerprints: dict[int, int | None] = {}  # of the chunks, by their last line

    def read(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        """The function of each chunk, in order, or a ValueError if the stored values change."""
        before, n_lines = self.reads, self.X.shape[self.by_columns]
        may_change = not is_held_whole(self.X)
        with self.files.unchanged():
            for stop, fingerprint, result in self._map(partial(_visit, function, may_change)):
                if self._fingerprints.setdefault(stop, fingerprint) != fingerprint:
                    raise ValueError("X changed between two reads: the later gave other values.")
                self.reads = before + stop / n_lines
                yield result

    @abstractmethod
    def _map(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        """Each call cuts the chunks in the same places."""


def open_source(
    X: Any,
    n_threads: int,
    *,
    what: tuple[str, str] = ("rows", "columns"),
    names: Iterable[Any] | None = None,
) -> ChunkedSource:
    """`what` names the axes in messages. The columns' `names` are by default a table's own."""
    container = readable_container(X)
    names = column_names(X) if names is None else names
    kind: type[ChunkedSource]
    if hasattr(X, "numblocks"):
        kind, X = _DaskSource, X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X
    elif _is_compressed(X):
        kind = _CompressedSource
    else:
        if container.is_held_whole or not (hasattr(X, "shape") and hasattr(X, "__getitem__")):
            X = host_array(X)
        kind = _CompressedSource if _is_compressed(X) else _DenseSource
    shape = tuple(map(int, X.shape))
    check_shape(shape)
    check_dtype(np.dtype(X.dtype))
    if shape[0] == 0:
        raise ValueError(f"X has 0 samples (shape={shape}): it holds no {what[0]}.")
    return kind(X, Axis(what[0], shape[0]), Axis(what[1], shape[1], names), n_threads)


def _is_compressed(X: Any) -> bool:
    has_arrays = scipy.sparse.issparse(X) or hasattr(X, "group")
    return has_arrays and getattr(X, "format", None) in ("csr", "csc")


def _visit(
    function: Callable[[Chunk], Result], may_change: bool, chunk: Chunk
) -> tuple[int, int | None, Result]:
    X, fingerprint = chunk.X, None
    if may_change:
        arrays = [X] if isinstance(X, np.ndarray) else [X.indptr, X.indices, X.data]
        whole = map(np.ascontiguousarray, arrays)
        fingerprint = hash(tuple(_core.fingerprint(array, chunk.n_threads) for array in whole))
    return chunk.lines.stop, fingerprint, function(chunk)


class _CompressedSource(ChunkedSource):
    """CSR or CSC: SciPy's, or AnnData's on HDF5 or Zarr. Each holds three arrays to slice."""

    def __init__(self, X: Any, rows: Axis, columns: Axis, n_threads: int) -> None:
        super().__init__(X, rows, columns, n_threads)
        self.by_columns, self.is_in_file = X.format == "csc", not scipy.sparse.issparse(X)
        self.in_memory = None if self.is_in_file or self.by_columns else X
        indptr, self._indices, self._data = (
            X.group[name] if self.is_in_file else getattr(X, name)
            for name in ("indptr", "indices", "data")
        )
        self._indptr = indptr = np.asarray(indptr[:], np.int64)
        n_lines = X.shape[self.by_columns]
        n_stored = min(self._indices.shape[0], self._data.shape[0])
        has_ends = len(indptr) == n_lines + 1 and indptr[0] == 0 and indptr[-1] <= n_stored
        if not has_ends or (np.diff(indptr) < 0).any():
            raise ValueError(
                f"The sparse matrix is malformed: indptr must be {n_lines + 1} numbers that rise "
                f"from 0 to at most {n_stored}, the length of indices and data."
            )

    def _map(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        indptr, first = self._indptr, 0
        length = self.rows.size if self.by_columns else self.columns.size
        most = max(
            ENTRIES_PER_THREAD * min(self.n_threads, _MOST_THREADS_FED), _FULL_LINES * length
        )
        while first < len(indptr) - 1:
            stop = max(int(np.searchsorted(indptr, indptr[first] + most, "right")) - 1, first + 1)
            entries = slice(int(indptr[first]), int(indptr[stop]))
            # SciPy's constructor would scan the indices, and might copy them.
            X = scipy.sparse.csr_array((stop - first, length))
            X = X.T if self.by_columns else X
            X.indices, X.data = self._indices[entries], self._data[entries]
            is_narrow = X.indices.dtype == np.int32 and len(X.indices) < 2**31
            starts = indptr[first : stop + 1] - indptr[first]
            X.indptr = starts.astype(np.int32) if is_narrow else starts
            yield function(Chunk(X, first, self.n_threads))
            first = stop


class _DenseSource(ChunkedSource):
    """An array in memory, or anything else with row slices, such as an HDF5 or Zarr array."""

    def __init__(self, X: Any, rows: Axis, columns: Axis, n_threads: int) -> None:
        super().__init__(X, rows, columns, n_threads)
        self.in_memory = X if isinstance(X, np.ndarray) else None
        self.is_in_file = self.in_memory is None

    def _map(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        def of_batch(batch: Any) -> Result:
            return function(Chunk(batch.X, batch.first_row, self.n_threads))

        return open_rows(self.X, n_threads=self.n_threads).map_batches(of_batch)


class _DaskSource(ChunkedSource):
    """Each chunk is read on a worker, and only the function's result comes back."""

    def __init__(self, X: Any, rows: Axis, columns: Axis, n_threads: int) -> None:
        super().__init__(X, rows, columns, n_threads)
        # AnnData cuts a CSC file into ranges of columns, and joining those would read it whole.
        self.by_columns = X.numblocks[0] == 1 and X.numblocks[1] > 1

    def _map(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        from dask.base import compute
        from dask.delayed import delayed

        grid, lengths = self.X.to_delayed(), self.X.chunks[self.by_columns]
        shared = delayed(lambda: function)()  # one node, so that its arrays travel once
        tasks = [
            delayed(_of_blocks)(shared, list(blocks), int(stop - length), self.by_columns)
            for blocks, length, stop in zip(
                grid.T if self.by_columns else grid, lengths, np.cumsum(lengths), strict=True
            )
            if length
        ]
        for first in range(0, len(tasks), _CHUNKS_AT_ONCE):
            yield from compute(*tasks[first : first + _CHUNKS_AT_ONCE])


def _of_blocks(
    function: Callable[[Chunk], Result], blocks: list[Any], first_line: int, by_columns: bool
) -> Result:
    """A worker runs one task on each of its threads, so one thread is a task's share."""
    if by_columns:
        (X,) = blocks
        is_csc = scipy.sparse.issparse(X) and X.format == "csc"
        X = X if is_csc else scipy.sparse.csc_array(check_rows(X))
    elif len(blocks := [check_rows(block) for block in blocks if block.shape[1]]) == 1:
        (X,) = blocks
    elif all(isinstance(block, np.ndarray) for block in blocks):
        X = np.hstack(blocks)
    else:
        X = scipy.sparse.hstack([scipy.sparse.csr_array(block) for block in blocks], "csr")
    return function(Chunk(X, first_line, 1))
