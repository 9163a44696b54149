"""A piece is some whole cells or some whole genes, in memory. The core reads it in one call."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.inputs import FLOAT32, LARGEST_VALUE, compressed_arrays
from hebbpca._common.types import Array
from hebbpca._rows.sources import Chunk

_SAMPLE = 2**16  # values, in which to look for a fraction: even dense cells show one by then


class Chosen(NamedTuple):
    """What is kept of a piece. The totals are over all of its entries."""

    cells: slice
    cell_totals: Array
    genes: slice
    gene_totals: Array
    lines: tuple[Array, Array, Array]  # their lengths, indices and values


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
    holds_counts: bool = False  # whether a negative value is an error

    @classmethod
    def of(cls, chunk: Chunk, *, holds_counts: bool = False) -> Self:
        X, first_line, n_threads = chunk
        if isinstance(X, np.ndarray):
            n_cells, n_genes = X.shape
            starts = np.arange(n_cells + 1) * n_genes
            genes = np.tile(np.arange(n_genes, dtype=np.int32), n_cells)
            arrays, by_gene = (starts, genes, X.ravel()), False
        else:
            arrays, by_gene = (X.indptr, X.indices, X.data), X.format == "csc"
        return cls(*arrays, X.shape[not by_gene], first_line, by_gene, n_threads, holds_counts)

    @property
    def lines(self) -> slice:
        return slice(self.first_line, self.first_line + len(self.indptr) - 1)

    @property
    def cells(self) -> slice:
        return slice(0, self.line_length) if self.by_gene else self.lines

    @property
    def genes(self) -> slice:
        return self.lines if self.by_gene else slice(0, self.line_length)

    @cached_property
    def core(self) -> _core.CountLines:
        indptr, indices, data = compressed_arrays(self)
        return _core.CountLines(
            len(indptr) - 1, self.line_length, indptr, indices, data, self.by_gene
        )

    def choose(self, places: Array | None, dtype: np.dtype[Any] = FLOAT32) -> Chosen:
        """Check every value, and keep the genes whose place is not −1. None keeps only totals."""
        places = np.full(self.genes.stop, -1, np.int32) if places is None else places
        cell_totals, has_negative, gene_totals, lines = self.core.choose(
            places[self.genes], dtype == FLOAT32, self.n_threads
        )
        self.check(cell_totals, has_negative=has_negative)
        return Chosen(self.cells, cell_totals, self.genes, gene_totals, lines)

    def check(self, cell_totals: Array, *, has_negative: bool) -> None:
        """Refuse an unusable value, which the core's sums have shown."""
        if not (np.abs(cell_totals) <= LARGEST_VALUE).all() or (self.holds_counts and has_negative):
            self._reject_value()

    def largest_unless_whole(self) -> float:
        """The largest value, or 0 if the first values are all whole numbers."""
        values = self.data[: self.indptr[-1]]
        if values.dtype.kind != "f" or (values[:_SAMPLE] == np.rint(values[:_SAMPLE])).all():
            return 0
        return float(values.max())

    def _reject_value(self) -> NoReturn:
        values = self.data[: self.indptr[-1]].astype(np.float64)
        is_bad = ~np.isfinite(values) | (self.holds_counts & (values < 0))
        entry = int(is_bad.argmax() if is_bad.any() else np.abs(values).argmax())
        line = self.first_line + int(np.searchsorted(self.indptr, entry, "right")) - 1
        cell, gene = (self.indices[entry], line) if self.by_gene else (line, self.indices[entry])
        value, place = values[entry], f"at cell {cell}, gene {gene}"
        if not np.isfinite(value):
            name = "NaN" if np.isnan(value) else "infinity"
            raise ValueError(f"X contains {name} {place}. Drop or fill such values.")
        if is_bad.any():
            raise ValueError(
                f"X has the negative value {value:g} {place}, but normalize, log1p and flavor take "
                "counts. If X is scaled already, leave them out, or name the layer of counts."
            )
        raise ValueError(
            f"X has {value:g} {place}, and a cell's total is limited to {LARGEST_VALUE:g}."
        )
