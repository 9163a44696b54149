"""A matrix of cells × genes wherever it is stored, read in the order in which it is stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import FLOAT32, FLOAT64, check_rows, check_shape
from hebbpca._common.types import AnyArray
from hebbpca._rows import open_rows
from hebbpca.cells._pieces import Piece

Result = TypeVar("Result")

# A thread's share of a piece takes a few milliseconds, which hides the cost of a call.
ENTRIES_PER_THREAD = 2**21
_MOST_THREADS_FED = 16  # so that a piece on disk takes 256 MB at most
_FULL_LINES = 8  # in a piece at least, since each piece gives sums that are as long as a line
# Dask computes this many chunks at once, which bounds the results that wait to be staged.
_CHUNKS_AT_ONCE = 64


class Counts(ABC):
    by_gene = False  # whether the pieces are ranges of genes, and not of cells
    in_memory: AnyArray | None = None  # the matrix, if HebbianPCA can read it in place
    is_in_file = False

    def __init__(self, X: Any, n_threads: int) -> None:
        check_shape(tuple(X.shape))
        self.n_cells, self.n_genes = map(int, X.shape)
        if self.n_cells == 0:
            raise ValueError(f"X has 0 samples (shape={tuple(X.shape)}): it holds no cells.")
        stored = np.dtype(X.dtype)
        if stored.kind not in "biuf":
            lead = "Complex data not supported. " if stored.kind == "c" else ""
            raise ValueError(f"{lead}X must hold real numbers; got dtype {stored}.")
        # Of the staged values and the results. As in scanpy, integers give float32.
        self.dtype = FLOAT64 if stored.kind == "f" and stored.itemsize > 4 else FLOAT32
        self.n_threads = n_threads
        self.reads = 0.0  # 1.5 halfway through the second

    def read(self, function: Callable[[Piece], Result]) -> Iterator[Result]:
        """The function of each piece, in order."""
        before, n_lines = self.reads, self.n_genes if self.by_gene else self.n_cells
        for lines_read, result in self._map(partial(_with_position, function)):
            self.reads = before + lines_read / n_lines
            yield result

    @abstractmethod
    def _map(self, function: Callable[[Piece], Result]) -> Iterator[Result]: ...


def _with_position(function: Callable[[Piece], Result], piece: Piece) -> tuple[int, Result]:
    return piece.lines.stop, function(piece)


class CompressedCounts(Counts):
    """CSR or CSC: SciPy's, or AnnData's on HDF5 or Zarr. Each holds three arrays to slice."""

    def __init__(self, X: Any, n_threads: int) -> None:
        super().__init__(X, n_threads)
        self.by_gene = X.format == "csc"
        is_scipys = scipy.sparse.issparse(X)
        indptr, self._indices, self._data = (
            getattr(X, name) if is_scipys else X.group[name]
            for name in ("indptr", "indices", "data")
        )
        self._indptr = indptr = np.asarray(indptr[:], np.int64)
        n_lines = self.n_genes if self.by_gene else self.n_cells
        n_stored = min(self._indices.shape[0], self._data.shape[0])
        has_ends = len(indptr) == n_lines + 1 and indptr[0] == 0 and indptr[-1] <= n_stored
        if not has_ends or (np.diff(indptr) < 0).any():
            raise ValueError(
                f"The sparse matrix is malformed: indptr must be {n_lines + 1} numbers that rise "
                f"from 0 to at most {n_stored}, the length of indices and data."
            )
        self.in_memory = X if is_scipys and not self.by_gene else None
        self.is_in_file = not is_scipys

    def _map(self, function: Callable[[Piece], Result]) -> Iterator[Result]:
        indptr, first = self._indptr, 0
        length = self.n_cells if self.by_gene else self.n_genes
        most = max(
            ENTRIES_PER_THREAD * min(self.n_threads, _MOST_THREADS_FED), _FULL_LINES * length
        )
        while first < len(indptr) - 1:
            stop = max(int(np.searchsorted(indptr, indptr[first] + most, "right")) - 1, first + 1)
            entries = slice(int(indptr[first]), int(indptr[stop]))
            arrays = indptr[first : stop + 1] - indptr[first], self._indices[entries]
            yield function(
                Piece(*arrays, self._data[entries], length, first, self.by_gene, self.n_threads)
            )
            first = stop


class DenseCounts(Counts):
    """An array in memory, or anything else with row slices, such as an HDF5 or Zarr array."""

    def __init__(self, X: Any, n_threads: int) -> None:
        super().__init__(X, n_threads)
        self._X = X
        self.in_memory = X if isinstance(X, np.ndarray) else None
        self.is_in_file = self.in_memory is None

    def _map(self, function: Callable[[Piece], Result]) -> Iterator[Result]:
        def of_batch(batch: Any) -> Result:
            return function(Piece.of(batch.X, batch.first_row, self.n_threads))

        return open_rows(self._X, n_threads=self.n_threads).map_batches(of_batch)


class DaskCounts(Counts):
    """Each chunk is read on a worker, and only what is kept of it comes back."""

    def __init__(self, X: Any, n_threads: int) -> None:
        if np.isnan(X.shape).any():
            X = X.copy().compute_chunk_sizes()
        super().__init__(X, n_threads)
        self._X = X
        # AnnData cuts a CSC file into ranges of genes, and joining those would read it whole.
        self.by_gene = X.numblocks[0] == 1 and X.numblocks[1] > 1

    def _map(self, function: Callable[[Piece], Result]) -> Iterator[Result]:
        from dask.base import compute
        from dask.delayed import delayed

        grid, lengths = self._X.to_delayed(), self._X.chunks[self.by_gene]
        shared = delayed(lambda: function)()  # one node, so that its arrays travel once
        tasks = [
            delayed(_of_chunks)(shared, list(chunks), int(stop - length), self.by_gene)
            for chunks, length, stop in zip(
                grid.T if self.by_gene else grid, lengths, np.cumsum(lengths), strict=True
            )
            if length
        ]
        for first in range(0, len(tasks), _CHUNKS_AT_ONCE):
            yield from compute(*tasks[first : first + _CHUNKS_AT_ONCE])


def _of_chunks(
    function: Callable[[Piece], Result], chunks: list[Any], first_line: int, by_gene: bool
) -> Result:
    """A worker runs one task on each of its threads, so one thread is a task's share."""
    if by_gene:
        (X,) = chunks
        is_csc = scipy.sparse.issparse(X) and X.format == "csc"
        return function(
            Piece.of(X if is_csc else scipy.sparse.csc_array(check_rows(X)), first_line, 1)
        )
    chunks = [check_rows(chunk) for chunk in chunks if chunk.shape[1]]
    if len(chunks) == 1:
        (X,) = chunks
    elif all(isinstance(chunk, np.ndarray) for chunk in chunks):
        X = np.hstack(chunks)
    else:
        X = scipy.sparse.hstack([scipy.sparse.csr_array(chunk) for chunk in chunks], "csr")
    return function(Piece.of(X, first_line, 1))
