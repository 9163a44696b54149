"""Reads the counts in pieces, and checks on the first read that they are what the steps take."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial
from typing import TypeVar

from hebbpca._common.inputs import FLOAT32, FLOAT64
from hebbpca._common.warn import warn
from hebbpca._rows.sources import Chunk, ChunkedSource
from hebbpca.cells._opening import Annotations
from hebbpca.cells._pieces import Piece

Result = TypeVar("Result")

# The largest logarithm of a matrix lies between log 2 and log2 of a million. Counts that have
# fractions, as after a correction for ambient RNA, reach far higher.
_LARGEST_LOGARITHM = 0.5, 20


class Needs(IntEnum):
    """What the steps ask of the values. Each level includes those before it."""

    NUMBERS = 0
    NOT_NEGATIVE = 1
    NOT_LOGARITHMS = 2
    RAW_COUNTS = 3


class Counts:
    def __init__(self, source: ChunkedSource, annotations: Annotations, needs: Needs) -> None:
        self.source, self.annotations, self.needs = source, annotations, needs
        self.n_cells, self.n_genes = source.rows.size, source.columns.size
        self.n_threads = source.n_threads
        # Of the staged values and the results. As in scanpy, integers give float32.
        self.dtype = FLOAT64 if source.dtype.kind == "f" and source.dtype.itemsize > 4 else FLOAT32

    def read(self, function: Callable[[Piece], Result]) -> Iterator[Result]:
        """The function of each piece, in order."""
        inspects = self.source.reads == 0 and self.needs >= Needs.NOT_LOGARITHMS
        visit = partial(_visit, function, self.needs >= Needs.NOT_NEGATIVE, inspects)
        largest = 0.0
        for result, own_largest in self.source.read(visit):
            largest = max(largest, own_largest)
            yield result
        if inspects:
            self._check_kind(largest)

    def _check_kind(self, largest: float) -> None:
        """`largest` is 0 if the values are whole numbers."""
        seem_logged = _LARGEST_LOGARITHM[0] < largest <= _LARGEST_LOGARITHM[1]
        evidence = f"X has fractions, and nothing above {largest:.3g}"
        if self.needs == Needs.RAW_COUNTS:
            rule = "Pearson residuals and the flavor 'seurat_v3' take raw counts"
            if seem_logged:
                raise ValueError(
                    f"{evidence}, so it seems to hold logarithms already. {rule}: name their "
                    "layer with layer=."
                )
            if largest:
                warn(f"X has fractions, but {rule}.")
        elif seem_logged or (self.annotations.is_x and self.annotations.log1p_record is not None):
            warn(
                f"{evidence if seem_logged else 'The AnnData has a log1p in uns'}, so X seems to "
                "hold logarithms already, and they are taken again. Leave out normalize and "
                "log1p, or name the layer of counts."
            )


def _visit(
    function: Callable[[Piece], Result], holds_counts: bool, inspects: bool, chunk: Chunk
) -> tuple[Result, float]:
    piece = Piece.of(chunk, holds_counts=holds_counts)
    return function(piece), piece.largest_unless_whole() if inspects else 0
