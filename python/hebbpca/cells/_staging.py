"""One read of the counts, which keeps the chosen genes as a CSR matrix for the solvers."""

import math
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.files import TemporaryArray
from hebbpca._common.inputs import FLOAT32, FLOAT64
from hebbpca._common.memory import memory_limit
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows.sources import ENTRIES_PER_THREAD, ChunkedSource
from hebbpca.cells._pieces import Piece, read_pieces

# Of the process's memory, for one array. A matrix has two, and a CSC file is staged twice over.
_SHARE_OF_MEMORY = 1 / 6
_MOST_BYTES_FROM_A_FILE = 250e6  # likewise for one array: counts are left on disk to save memory
_TRANSPOSED_IN = 16  # parts, so that a part's workspace is small beside the whole


def staged_dtype(counts: ChunkedSource) -> np.dtype[Any]:
    """That of the results too. As in scanpy, integers give float32."""
    return FLOAT64 if counts.dtype.kind == "f" and counts.dtype.itemsize > 4 else FLOAT32


def _most_bytes(counts: ChunkedSource) -> float:
    """The size at which a staged array leaves memory."""
    share = _SHARE_OF_MEMORY * memory_limit()
    return min(share, _MOST_BYTES_FROM_A_FILE) if counts.is_in_file else share


class _Spool:
    """An array that grows at its end. If it gets too large, it moves to a temporary file."""

    def __init__(self, dtype: np.dtype[Any], most_bytes: float, files: ExitStack) -> None:
        self._dtype, self._most_bytes, self._files = dtype, most_bytes, files
        self._memory = bytearray()
        self._file: TemporaryArray | None = None

    def append(self, values: Array) -> None:
        self._memory += np.ascontiguousarray(values, self._dtype).data
        if self._file is None and len(self._memory) > self._most_bytes:
            self._file = self._files.enter_context(TemporaryArray(self._dtype))
        if self._file is not None:
            self._file.append(np.frombuffer(self._memory, self._dtype))
            self._memory = bytearray()

    def array(self) -> Array:
        return (
            np.frombuffer(self._memory, self._dtype) if self._file is None else self._file.array()
        )


class _Lines:
    """A compressed matrix that grows by whole lines."""

    def __init__(self, counts: ChunkedSource, files: ExitStack) -> None:
        self._lengths = [np.zeros(1, np.int64)]
        self._indices = _Spool(np.dtype(np.int32), _most_bytes(counts), files)
        self._data = _Spool(staged_dtype(counts), _most_bytes(counts), files)

    def append(self, lengths: Array, indices: Array, data: Array) -> None:
        self._lengths.append(lengths)
        self._indices.append(indices)
        self._data.append(data)

    def arrays(self) -> tuple[Array, Array, Array]:
        return np.concatenate(self._lengths).cumsum(), self._indices.array(), self._data.array()


def stage(counts: ChunkedSource, places: Array, *, are_counts: bool) -> tuple[AnyArray, Array]:
    """The chosen genes' values, and each cell's total over all the genes.

    `places` has each stored gene's column in the result, or −1.
    """
    totals = np.zeros(counts.rows.size)
    choose = partial(Piece.choose, places=places, dtype=staged_dtype(counts), are_counts=are_counts)
    with ExitStack() as files:
        lines = _Lines(counts, files)
        for chosen in read_pieces(counts, choose):
            totals[chosen.cells] += chosen.totals
            lines.append(chosen.lengths, chosen.indices, chosen.data)
        if counts.by_columns:
            lines = _by_cell(lines, places, counts, files)
        # SciPy's constructor would copy the indices as int64, to match indptr.
        X = scipy.sparse.csr_array(
            (counts.rows.size, int(places.max()) + 1), dtype=staged_dtype(counts)
        )
        X.indptr, X.indices, X.data = lines.arrays()
    return X, totals


def _by_cell(genes: _Lines, places: Array, counts: ChunkedSource, files: ExitStack) -> _Lines:
    """Transposes the genes' lines, for a range of cells at a time."""
    indptr, indices, data = genes.arrays()
    # Seen as rows, the lines have a column for each cell, and columns are what a piece can choose.
    whole = Piece(indptr, indices, data, counts.rows.size, 0, False, counts.n_threads)
    largest = _most_bytes(counts) / 32  # entries, with their copies on the way
    part_size = min(max(len(data) / _TRANSPOSED_IN, ENTRIES_PER_THREAD), largest)
    n_parts = min(max(math.ceil(len(data) / part_size), 1), counts.rows.size)

    cells = _Lines(counts, files)
    for some in np.array_split(np.arange(counts.rows.size), n_parts):
        rows = np.full(counts.rows.size, -1, np.int32)
        rows[some] = np.arange(len(some))
        kept = whole.choose(rows, staged_dtype(counts), are_counts=False)
        starts = np.concatenate([[0], kept.lengths.cumsum()]).astype(np.int32)
        shape = len(some), counts.columns.size
        part = scipy.sparse.csc_array((kept.data, kept.indices, starts), shape).tocsr()
        cells.append(np.diff(part.indptr), places[part.indices], part.data)
    return cells
