"""A CSR matrix as three checked tensors, from PyTorch's, CuPy's or JAX's."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import torch


@dataclass(frozen=True)
class CsrTensors:
    """In each row the columns ascend, and none repeats."""

    starts: torch.Tensor
    columns: torch.Tensor
    values: torch.Tensor
    shape: tuple[int, int]

    @classmethod
    def checked(
        cls, starts: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, shape: Any
    ) -> Self:
        """A bad index would crash cuSPARSE, and leave the process unable to use the device."""
        n_rows, n = shape
        if starts.shape != (n_rows + 1,) or values.ndim != 1 or columns.shape != values.shape:
            raise ValueError(f"X's index arrays do not fit a CSR matrix of shape {(n_rows, n)}.")
        falls = (starts[1:] < starts[:-1]).sum()
        first, count, n_falls = torch.stack([starts[0].long(), starts[-1].long(), falls]).tolist()
        if first != 0 or n_falls or count > len(values):  # JAX pads the values
            raise ValueError("X's row pointers must rise from 0 to the number of its entries.")
        index = torch.int32 if max(count, n_rows) < 2**31 - 1 else torch.int64
        columns, values = columns[:count].long(), values[:count]
        X = cls(starts.to(index).contiguous(), columns.to(index), values, (n_rows, n))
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
        return cls._of_sorted((places // n).to(index), (places % n).to(index), values, X.shape)

    @classmethod
    def _of_sorted(
        cls, rows: torch.Tensor, columns: torch.Tensor, values: torch.Tensor, shape: tuple[int, int]
    ) -> Self:
        every = torch.arange(shape[0] + 1, dtype=rows.dtype, device=rows.device)
        starts = torch.searchsorted(rows, every, out_int32=rows.dtype == torch.int32)
        return cls(starts, columns, values, shape)

    @cached_property
    def rows(self) -> torch.Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.starts.diff(), output_size=len(self.values))

    @cached_property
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

    def tensor(self, values: torch.Tensor) -> torch.Tensor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            return torch.sparse_csr_tensor(
                self.starts,
                self.columns,
                values,
                self.shape,
                device=values.device,
                check_invariants=False,
            )
