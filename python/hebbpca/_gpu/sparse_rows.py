"""A CSR matrix as checked tensors, from PyTorch's, CuPy's or JAX's, in blocks of rows."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import torch

# To check or transpose a block takes up to 80 bytes for each of its entries, so a matrix is cut in
# this many. A block is large enough to fill a card, and small enough for PyTorch to sort.
_BLOCKS, _LEAST_ENTRIES, _MOST_ENTRIES = 16, 2**22, 2**30
_LONGEST = 2**31 - 2  # of a block, in rows or in entries: its indices have 32 bits


@dataclass(frozen=True)
class CsrTensors:
    """In each row the columns ascend, and none repeats."""

    starts: torch.Tensor
    columns: torch.Tensor
    values: torch.Tensor
    shape: tuple[int, int]

    @classmethod
    def checked(
        cls,
        starts: torch.Tensor,
        columns: torch.Tensor,
        values: torch.Tensor,
        shape: tuple[int, int],
    ) -> Self:
        """`starts` are checked already. A bad column would crash cuSPARSE."""
        n = shape[1]
        X = cls(starts.int().contiguous(), columns.int(), values, shape)
        columns = columns.long()
        places = X.rows.long() * n + columns
        faults = ((columns < 0) | (columns >= n)).any(), (places[1:] <= places[:-1]).any()
        is_outside, is_disordered = torch.stack(faults).tolist()
        if is_outside:
            raise ValueError(f"X has a column index out of range for its {n} columns.")
        if not is_disordered:
            return X
        places, order = places.sort(stable=True)
        places, repeats = places.unique_consecutive(return_counts=True)
        values = torch.segment_reduce(values[order].double(), "sum", lengths=repeats, unsafe=True)
        return cls._of_sorted((places // n).int(), (places % n).int(), values, X.shape)

    @classmethod
    def _of_sorted(
        cls, rows: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, shape: tuple[int, int]
    ) -> Self:
        every = torch.arange(shape[0] + 1, dtype=rows.dtype, device=rows.device)
        starts = torch.searchsorted(rows, every, out_int32=True)
        return cls(starts, columns, values, shape)

    @property
    def rows(self) -> torch.Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.starts.diff(), output_size=len(self.values))

    def transposed(self) -> Self:
        """PyTorch would sort the entries again for each product with a transpose."""
        columns, order = self.columns.sort(stable=True)
        return self._of_sorted(columns, self.rows[order], self.values[order], self.shape[::-1])

    def some_rows(self, start: int, stop: int) -> Self:
        starts = self.starts[start : stop + 1]
        at = slice(*torch.stack([starts[0], starts[-1]]).tolist())
        shape = (stop - start, self.shape[1])
        return type(self)(starts - at.start, self.columns[at], self.values[at], shape)

    def some_columns(self, chosen: torch.Tensor) -> Self:
        renumbered = self.columns.new_full((self.shape[1],), -1)
        renumbered[chosen] = torch.arange(len(chosen), device=chosen.device).to(renumbered.dtype)
        columns = renumbered[self.columns]
        kept = (columns >= 0).nonzero()[:, 0]
        shape = (self.shape[0], len(chosen))
        return self._of_sorted(self.rows[kept], columns[kept], self.values[kept], shape)

    def by_row(self, entries: torch.Tensor, how: str, initial: float = 0) -> torch.Tensor:
        """The sum or the maximum of a number for each entry."""
        if not len(entries):
            return entries.new_full(self.shape[:1], initial)
        return torch.segment_reduce(entries, how, offsets=self.starts, unsafe=True, initial=initial)

    def tensor(self) -> torch.Tensor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            return torch.sparse_csr_tensor(
                self.starts,
                self.columns,
                self.values,
                self.shape,
                device=self.values.device,
                check_invariants=False,
            )


@dataclass(frozen=True)
class CsrBlocks:
    """One block at least, each below the one before."""

    blocks: list[CsrTensors]

    @classmethod
    def checked(
        cls, starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, shape: Any
    ) -> Self:
        n_rows, n = shape
        if starts.shape != (n_rows + 1,) or values.ndim != 1 or columns.shape != values.shape:
            raise ValueError(f"X's index arrays do not fit a CSR matrix of shape {(n_rows, n)}.")
        falls = (starts[1:] < starts[:-1]).sum()
        first, count, n_falls = torch.stack([starts[0].long(), starts[-1].long(), falls]).tolist()
        if first != 0 or n_falls or count > len(values):  # JAX pads the values
            raise ValueError("X's row pointers must rise from 0 to the number of its entries.")

        size = min(max(count // _BLOCKS, _LEAST_ENTRIES), _MOST_ENTRIES)
        cuts = [(0, 0), (n_rows, count)]  # a row, and its first entry
        if count > size:
            marks = torch.arange(size, count, size, dtype=starts.dtype, device=starts.device)
            rows = torch.searchsorted(starts.contiguous(), marks)
            cuts = sorted({*cuts, *zip(rows.tolist(), starts[rows].tolist(), strict=True)})
        blocks = []
        for (top, begin), (bottom, end) in pairwise(cuts):
            if max(bottom - top, end - begin) > _LONGEST:
                raise ValueError(
                    f"Rows {top} to {bottom} of X, with {end - begin} entries, are past the limit "
                    f"of a sparse block on a device, {_LONGEST} of either. Pass a SciPy matrix."
                )
            parts = starts[top : bottom + 1] - begin, columns[begin:end], values[begin:end]
            blocks.append(CsrTensors.checked(*parts, (bottom - top, n)))
        return cls(blocks)

    @property
    def shape(self) -> tuple[int, int]:
        return sum(block.shape[0] for block in self.blocks), self.blocks[0].shape[1]

    def placed(self) -> Iterator[tuple[slice, CsrTensors]]:
        """Each block, after the rows that it holds."""
        top = 0
        for block in self.blocks:
            yield slice(top, top + block.shape[0]), block
            top += block.shape[0]

    def some_rows(self, start: int, stop: int) -> Self:
        blocks = [
            block.some_rows(max(start - at.start, 0), min(stop, at.stop) - at.start)
            for at, block in self.placed()
            if max(start, at.start) < min(stop, at.stop)
        ]
        return type(self)(blocks or [self.blocks[0].some_rows(0, 0)])
