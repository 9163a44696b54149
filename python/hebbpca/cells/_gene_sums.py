"""Reads of the counts that sum a function of each gene's values, in each batch of cells."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from hebbpca._common.types import Array
from hebbpca.cells._cell_columns import columns_of
from hebbpca.cells._counts import Counts
from hebbpca.cells._pieces import Piece

_ROUNDING = 1e-12  # a variance below this share of the mean square is that of a constant gene


class Batches(NamedTuple):
    """The cells' batches, in the order of their labels. Without labels, all are in one."""

    of_cell: Array
    sizes: Array
    labels: list[str] | None = None

    @classmethod
    def of(cls, batch_key: Any, counts: Counts) -> Self:
        if counts.n_cells < 2:
            raise ValueError("n_top_genes needs at least 2 cells; X has 1 sample.")
        if batch_key is None:
            return cls(np.zeros(counts.n_cells, np.int32), np.array([counts.n_cells]))
        columns = columns_of("batch_key", batch_key, counts)
        if len(columns) != 1:
            raise ValueError(f"batch_key must be one column of labels; got {len(columns)}.")
        labels, of_cell = columns[0].levels()
        sizes = np.bincount(of_cell)
        if sizes.min() < 2:
            raise ValueError(
                f"The batch {labels[sizes.argmin()]!r} of {columns[0].title} has 1 cell, which is "
                "too small for a variance. Leave it out, or merge it with another."
            )
        return cls(of_cell, sizes, labels)


class GeneSums(NamedTuple):
    """Σy and Σy², each with a row for each batch and a column for each gene."""

    values: Array
    squares: Array
    cell_totals: Array

    def moments(self, sizes: Array) -> tuple[Array, Array]:
        """The means and variances (ddof = 1) in batches of these sizes."""
        n = sizes[:, None]
        means, mean_squares = self.values / n, self.squares / n
        spreads = mean_squares - means**2
        return means, np.where(spreads > _ROUNDING * mean_squares, spreads * (n / (n - 1)), 0)

    def pooled_moments(self) -> tuple[Array, Array]:
        """The same over all the cells."""
        pooled = GeneSums(self.values.sum(axis=0), self.squares.sum(axis=0), self.cell_totals)
        means, variances = pooled.moments(np.array([len(self.cell_totals)]))
        return means[0], variances[0]


def sum_genes(
    counts: Counts, batches: Batches, method: Callable[..., Any], *arguments: Any
) -> GeneSums:
    """One read, by one of the `sum_` methods in cpp/rows/counts.hpp.

    Among its `arguments`, a 1-D array is by cell, and a 2-D array is by batch and gene.
    """
    sums, totals = np.zeros((2, len(batches.sizes), counts.n_genes)), np.zeros(counts.n_cells)
    of_piece = partial(_sum_piece, batches.of_cell, method.__name__, arguments)
    for cells, own_totals, (present, genes), own_sums in counts.read(of_piece):
        totals[cells] += own_totals
        sums[:, present, genes] += own_sums
    return GeneSums(sums[0], sums[1], totals)


def _sum_piece(
    batch_of_cell: Array, method: str, arguments: tuple[Any, ...], piece: Piece
) -> tuple[slice, Array, tuple[Array, slice], Array]:
    """Only the batches that the piece has cells of get sums."""
    batches = batch_of_cell[piece.cells]
    is_present = np.bincount(batches) > 0
    present, batches = np.flatnonzero(is_present), (is_present.cumsum() - 1)[batches]
    parts = {1: piece.cells, 2: (present, piece.genes)}
    own = [value[parts[value.ndim]] if np.ndim(value) else value for value in arguments]
    totals, has_negative, sums = getattr(piece.core, method)(
        batches, len(present), *own, piece.n_threads
    )
    piece.check(totals, has_negative=has_negative)
    return piece.cells, totals, (present, piece.genes), sums.reshape(2, len(present), -1)
