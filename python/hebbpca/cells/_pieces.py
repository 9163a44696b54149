"""A piece is some whole cells or some whole genes, in memory. The core reads it in one call."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, NoReturn, Self, TypeVar

import numpy as np

from hebbpca import _core
from hebbpca._common.inputs import FLOAT32, LARGEST_VALUE, compressed_arrays
from hebbpca._common.types import Array
from hebbpca._rows.sources import Chunk, ChunkedSource

Result = TypeVar("Result")


class Chosen(NamedTuple):
    """What is kept of a piece."""

    cells: slice
    totals: Array  # of those cells, over all the piece's genes
    lengths: Array  # of the piece's lines
    indices: Array
    data: Array


@dataclass(frozen=True)
class Piece:
    """Compressed lines. A line is a cell's counts, or with `by_gene` a gene's."""

    indptr: Array
    indices: Array
    data: Array
    line_length: int
    first_line: int
    by_gene: bool
    n_threads: int

    @classmethod
    def of(cls, chunk: Chunk) -> Self:
        X, first_line, n_threads = chunk
        if isinstance(X, np.ndarray):
            n_cells, n_genes = X.shape
            starts = np.arange(n_cells + 1) * n_genes
            genes = np.tile(np.arange(n_genes, dtype=np.int32), n_cells)
            return cls(starts, genes, X.ravel(), n_genes, first_line, False, n_threads)
        by_gene = X.format == "csc"
        length = X.shape[0 if by_gene else 1]
        return cls(X.indptr, X.indices, X.data, length, first_line, by_gene, n_threads)

    @property
    def lines(self) -> slice:
        return slice(self.first_line, self.first_line + len(self.indptr) - 1)

    @property
    def cells(self) -> slice:
        return slice(None) if self.by_gene else self.lines

    @property
    def genes(self) -> slice:
        return self.lines if self.by_gene else slice(None)

    def choose(self, places: Array, dtype: np.dtype[Any], *, are_counts: bool) -> Chosen:
        """Check every value, and keep the genes whose place is not −1."""
        totals, has_negative, *entries = self._in_core().choose(
            places[self.genes], dtype == FLOAT32, self.n_threads
        )
        if not (np.abs(totals) <= LARGEST_VALUE).all() or (are_counts and has_negative):
            self._reject_value(are_counts)
        return Chosen(self.cells, totals, *entries)

    def sum_genes(self, divisors: Array, log_of_base: float) -> Array:
        """Σy and Σy² in two rows, as in cpp/rows/counts.hpp."""
        return self._in_core().sum_genes(divisors, log_of_base, self.n_threads)

    def _in_core(self) -> _core.CountLines:
        indptr, indices, data = compressed_arrays(self)
        return _core.CountLines(
            len(indptr) - 1, self.line_length, indptr, indices, data, self.by_gene
        )

    def _reject_value(self, are_counts: bool) -> NoReturn:
        values = self.data[: self.indptr[-1]].astype(np.float64)
        is_bad = ~np.isfinite(values) | (are_counts & (values < 0))
        entry = int(is_bad.argmax() if is_bad.any() else np.abs(values).argmax())
        line = self.first_line + int(np.searchsorted(self.indptr, entry, "right")) - 1
        cell, gene = (self.indices[entry], line) if self.by_gene else (line, self.indices[entry])
        value, place = values[entry], f"at cell {cell}, gene {gene}"
        if not np.isfinite(value):
            name = "NaN" if np.isnan(value) else "infinity"
            raise ValueError(f"X contains {name} {place}. Drop or fill such values.")
        if is_bad.any():
            raise ValueError(
                f"X has the negative value {value:g} {place}, but normalize and log1p take counts. "
                "If X is scaled already, leave them out, or name the layer that holds the counts."
            )
        raise ValueError(
            f"X has {value:g} {place}, and a cell's total is limited to {LARGEST_VALUE:g}."
        )


def read_pieces(counts: ChunkedSource, function: Callable[[Piece], Result]) -> Iterator[Result]:
    """One read of the counts: the function of each piece, in order."""
    return counts.read(partial(_of_chunk, function))


def _of_chunk(function: Callable[[Piece], Result], chunk: Chunk) -> Result:
    return function(Piece.of(chunk))
