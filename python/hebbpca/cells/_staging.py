"""One read of the counts, which keeps the chosen genes as a CSR matrix for the solvers."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from hebbpca._common.files import TemporaryArray
from hebbpca._common.memory import memory_limit
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows.sources import ENTRIES_PER_THREAD, Chunk
from hebbpca.cells._counts import Counts
from hebbpca.cells._pieces import Piece

Lines = tuple[Array, Array, Array]  # their lengths, indices and values

# Of the process's memory, for one array. A matrix has two, and a step may write it anew.
_SHARE_OF_MEMORY = 1 / 6
_MOST_BYTES_FROM_A_FILE = 250e6  # likewise for one array: counts are left on disk to save memory
_HEADROOM = 1.5  # over the predicted size. Pages that are never written take no memory.
_TRANSPOSED_IN = 16  # parts, so that a part's workspace is small beside the whole


class Staged(NamedTuple):
    X: AnyArray  # the chosen genes' values
    cell_totals: Array  # over all the genes
    gene_totals: Array  # of all the genes


def most_bytes_for(counts: Counts) -> float:
    """The size at which a staged array leaves memory."""
    share = _SHARE_OF_MEMORY * memory_limit()
    return min(share, _MOST_BYTES_FROM_A_FILE) if counts.source.is_in_file else share


def stage(counts: Counts, columns: Array) -> Staged:
    """The stored `columns`, in this order. A column of −1 gives zeros."""
    places = np.full(counts.n_genes, -1, np.int32)
    places[columns[columns >= 0]] = np.flatnonzero(columns >= 0)
    cell_totals, gene_totals = np.zeros(counts.n_cells), np.zeros(counts.n_genes)

    def chosen_lines() -> Iterator[Lines]:
        for chosen in counts.read(partial(Piece.choose, places=places, dtype=counts.dtype)):
            cell_totals[chosen.cells] += chosen.cell_totals
            gene_totals[chosen.genes] += chosen.gene_totals
            yield chosen.lines

    lines, most_bytes = chosen_lines(), most_bytes_for(counts)
    if counts.source.by_columns:
        genes = gather(lines, (counts.n_genes, counts.n_cells), counts.dtype, most_bytes)
        lines = _by_cell(genes, places, counts)
        del genes  # so that it is freed as soon as it has been read
    X = gather(lines, (counts.n_cells, len(columns)), counts.dtype, most_bytes)
    return Staged(X, cell_totals, gene_totals)


def gather(
    parts: Iterable[Lines], shape: tuple[int, int], dtype: np.dtype[Any], most_bytes: float
) -> AnyArray:
    """The CSR matrix whose rows are these lines. An array past `most_bytes` is a mapped file."""
    with ExitStack() as files:
        indptr, n_lines = np.zeros(shape[0] + 1, np.int64), 0
        indices, data = (_Spool(np.dtype(kind), most_bytes, files) for kind in (np.int32, dtype))
        for lengths, own_indices, own_data in parts:
            indptr[n_lines + 1 :][: len(lengths)] = indptr[n_lines] + lengths.cumsum()
            n_lines += len(lengths)
            indices.append(own_indices, n_lines / shape[0])
            data.append(own_data, n_lines / shape[0])
        # SciPy's constructor would copy the indices, to match an indptr of int64.
        X = scipy.sparse.csr_array(shape, dtype=dtype)
        X.indptr = indptr.astype(np.int32 if indptr[-1] < 2**31 else np.int64)
        X.indices, X.data = indices.array(), data.array()
    return X


class _Spool:
    """An array that grows at its end. If it gets too large, it moves to a temporary file."""

    def __init__(self, dtype: np.dtype[Any], most_bytes: float, files: ExitStack) -> None:
        self._most, self._files = int(most_bytes / dtype.itemsize), files
        self._memory, self._size = np.empty(0, dtype), 0
        self._file: TemporaryArray | None = None

    def append(self, values: Array, share_done: float) -> None:
        """`share_done` predicts the final size, so that the array is seldom copied to grow."""
        size, dtype = self._size + len(values), self._memory.dtype
        if self._file is None and size > self._most:
            self._file = self._files.enter_context(TemporaryArray(dtype))
            self._file.append(self._memory[: self._size])
            self._memory = np.empty(0, dtype)
        if self._file is not None:
            self._file.append(values)
            return
        if size > len(self._memory):
            room = np.empty(min(int(_HEADROOM * size / share_done), self._most), dtype)
            room[: self._size] = self._memory[: self._size]
            self._memory = room
        self._memory[self._size : size], self._size = values, size

    def array(self) -> Array:
        return self._memory[: self._size] if self._file is None else self._file.array()


def _by_cell(genes: AnyArray, places: Array, counts: Counts) -> Iterator[Lines]:
    """Transposes a CSR matrix with a row for each stored gene, for a range of cells at a time."""
    # It has a column for each cell, and columns are what a piece can choose.
    whole, n_entries = Piece.of(Chunk(genes, 0, counts.n_threads)), len(genes.data)
    largest = most_bytes_for(counts) / 32  # entries, with their copies on the way
    part_size = min(max(n_entries / _TRANSPOSED_IN, ENTRIES_PER_THREAD), largest)
    n_parts = min(max(math.ceil(n_entries / part_size), 1), counts.n_cells)

    for some in np.array_split(np.arange(counts.n_cells), n_parts):
        rows = np.full(counts.n_cells, -1, np.int32)
        rows[some] = np.arange(len(some))
        *_, (lengths, indices, data) = whole.core.choose(
            rows, genes.dtype == np.float32, counts.n_threads
        )
        starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
        part = scipy.sparse.csc_array((data, indices, starts), (len(some), counts.n_genes)).tocsr()
        yield np.diff(part.indptr), places[part.indices], part.data
