"""The one path from a stored value to z, which every kernel takes in its registers."""

import math
from typing import NamedTuple, Self

import torch
import triton
import triton.language as tl


class RowsArgument(NamedTuple):
    """A tensor and how it is seen, as one argument of a kernel.

    z = root · clamp(x is NaN ? fill : (x − centre) · gain − rest, lowest, highest)

    The vectors' dtype is that of the arithmetic. A step whose vector is None is compiled out.
    """

    X: torch.Tensor
    n_columns: int
    row_stride: int
    column_stride: int
    # How many neighbours along each axis one load can take. Triton only notices multiples of 16.
    row_grain: tl.constexpr
    column_grain: tl.constexpr
    columns: torch.Tensor | None = None  # the chosen ones
    roots: torch.Tensor | None = None  # √w
    centre: torch.Tensor | None = None
    gain: torch.Tensor | None = None
    rest: torch.Tensor | None = None  # what rounding took from the centre, times the gain
    fill: torch.Tensor | None = None
    lowest: torch.Tensor | None = None
    highest: torch.Tensor | None = None

    @classmethod
    def of(cls, X: torch.Tensor, **vectors: torch.Tensor | None) -> Self:
        X = X.view(torch.uint8) if X.dtype == torch.bool else X
        columns, (n_rows, n_columns), (down, across) = vectors.get("columns"), X.shape, X.stride()

        def grain(stride: int, count: int, other_stride: int) -> tl.constexpr:
            widest = 16 // X.element_size()
            return tl.constexpr(math.gcd(widest, count, other_stride) if stride == 1 else 1)

        row_grain = grain(down, n_rows, across)
        if columns is not None:
            return cls(X, len(columns), down, across, row_grain, tl.constexpr(1), **vectors)
        return cls(X, n_columns, down, across, row_grain, grain(across, n_columns, down), **vectors)

    @property
    def is_column_major(self) -> bool:
        return self.row_stride < self.column_stride

    def slabs(self, most_rows: int) -> list[tuple[slice, Self]]:
        """Consecutive parts, to bound a workspace. Each starts as well aligned as X does."""
        step = max(most_rows // 128, 1) * 128
        if len(self.X) <= step:
            return [(slice(None), self)]
        spans = [slice(first, first + step) for first in range(0, len(self.X), step)]
        return [
            (at, self._replace(X=self.X[at], roots=None if self.roots is None else self.roots[at]))
            for at in spans
        ]


@triton.jit
def multiple_of(count: tl.tensor, grain: tl.constexpr) -> tl.tensor:
    """The count, written so that the compiler can see that the grain divides it."""
    return count // grain * grain


@triton.jit
def of_columns(vector: tl.tensor, rows: RowsArgument, j: tl.tensor) -> tl.tensor:
    return tl.load(vector + j, j < multiple_of(rows.n_columns, rows.column_grain), 0)


@triton.jit
def stored(rows: RowsArgument, n_rows: tl.tensor, i: tl.tensor, j: tl.tensor) -> tl.tensor:
    """X[i, j], and 0 outside X. One of i and j is a column vector, and the other a row vector."""
    has_row = i < multiple_of(n_rows, rows.row_grain)
    has_column = j < multiple_of(rows.n_columns, rows.column_grain)
    if rows.columns is not None:
        j = of_columns(rows.columns, rows, j)
    down = i.to(tl.int64) * multiple_of(rows.row_stride, rows.column_grain)
    across = j.to(tl.int64) * multiple_of(rows.column_stride, rows.row_grain)
    return tl.load(rows.X + down + across, has_row & has_column, 0)


@triton.jit
def decoded(value: tl.tensor, x: tl.tensor, rows: RowsArgument, j: tl.tensor) -> tl.tensor:
    """The value, filled where x is a gap, and clamped. An unusable x stays not finite."""
    if rows.fill is not None:
        value = tl.where(x != x, of_columns(rows.fill, rows, j), value)
        x = tl.where(x != x, 0, x)
    if rows.lowest is not None:
        value = tl.maximum(value, of_columns(rows.lowest, rows, j))
        value = tl.minimum(value, of_columns(rows.highest, rows, j)) + x * 0
    return value


@triton.jit
def framed(rows: RowsArgument, n_rows: tl.tensor, i: tl.tensor, j: tl.tensor) -> tl.tensor:
    """Z[i, j]. Past the last column it is 0, and past the last row it is junk, but never NaN.

    Triton feeds tensor cores straight from registers only if z depends on loads and constants
    alone. A mask made from i or j would send each tile through shared memory once more.
    """
    x = stored(rows, n_rows, i, j).to(rows.centre.dtype.element_ty)  # type: ignore[union-attr]
    z = (x - of_columns(rows.centre, rows, j)) * of_columns(rows.gain, rows, j)
    if rows.rest is not None:
        z -= of_columns(rows.rest, rows, j)
    z = decoded(z, x, rows, j)
    if rows.roots is not None:
        root = tl.load(rows.roots + i, i < n_rows, 0)
        z = tl.where(root > 0, z, 0) * root  # a row of weight 0 may have overflowed
    return z
