"""Each column's moments in float64, in one read. Weights or gaps take another, to find anchors."""

import torch
import triton
import triton.language as tl

from hebbpca._common.inputs import LARGEST_VALUE
from hebbpca._gpu.kernels.launching import WORKSPACE, ceil_div, cut, launch
from hebbpca._gpu.kernels.rows import RowsArgument, decoded, stored

_LARGEST = tl.constexpr(LARGEST_VALUE)
_INFINITY = tl.constexpr(float("inf"))
_LONGEST_SPAN = 4096  # an anchor far from the mean costs a factor of this in rounding


def moments_of_parts(
    rows: RowsArgument, weights: torch.Tensor | None, *, gaps: bool
) -> torch.Tensor:
    """[weight, mean, scatter, magnitude] × parts × columns. A bad value's magnitude is infinite."""
    n_rows, n = len(rows.X), rows.n_columns
    step, block = (128, 16) if rows.is_column_major else (16, 128)
    n_blocks = ceil_div(n, block)
    longest = max(_LONGEST_SPAN, ceil_div(n_rows * n * 8, WORKSPACE))
    span, n_parts = cut(n_rows, n_blocks, step, longest)
    parts = rows.X.new_empty((4, n_parts, n), dtype=torch.float64)
    launch(
        _moments_kernel,
        n_blocks * n_parts,
        rows,
        n_rows,
        weights,
        parts,
        n_parts,
        span,
        gaps,
        block,
        step,
        num_warps=8,
    )
    return parts


@triton.jit
def _weighed(
    rows: RowsArgument,
    n_rows: tl.tensor,
    weights: tl.tensor,
    i: tl.tensor,
    j: tl.tensor,
    GAPS: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The stored values, the decoded ones, and the weight of each."""
    x = stored(rows, n_rows, i, j)
    if x.dtype != tl.float64 and (x.dtype.is_floating() or x.dtype.primitive_bitwidth <= 16):
        x = x.to(tl.float32)
    else:
        x = x.to(tl.float64)
    w = tl.where(i < n_rows, 1, 0).to(tl.float64)
    if weights is not None:
        w = tl.load(weights + i, i < n_rows, 0)
    if GAPS:
        w = tl.where(x == x, w, 0)
    value = decoded(x.to(tl.float64), x, rows, j)
    if GAPS or rows.fill is not None:
        x = tl.where(x == x, x, 0)
    return x, value, w


@triton.jit(do_not_specialize=["n_rows", "n_parts"])
def _moments_kernel(
    rows: RowsArgument,
    n_rows: tl.tensor,
    weights: tl.tensor,
    parts: tl.tensor,
    n_parts: tl.tensor,
    span: tl.tensor,
    GAPS: tl.constexpr,
    BLOCK: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """The sums are about each column's heaviest value, so a constant column's are exactly 0."""
    n_blocks = tl.cdiv(rows.n_columns, BLOCK)
    j = (tl.program_id(0) % n_blocks * BLOCK + tl.arange(0, BLOCK))[None, :]
    part = (tl.program_id(0) // n_blocks).to(tl.int64)  # the last step may pass row 2³¹
    first = part * span
    count = tl.minimum(span, n_rows - first)
    i = first + tl.arange(0, STEP)[:, None]
    zeros = tl.zeros((STEP, BLOCK), tl.float64)

    x, value, w = _weighed(rows, n_rows, weights, i, j, GAPS)
    heaviest = zeros + w
    if GAPS or weights is not None:
        for done in tl.range(STEP, count, STEP, num_stages=4):
            _, other, w = _weighed(rows, n_rows, weights, i + done, j, GAPS)
            value = tl.where(w > heaviest, other, value)
            heaviest = tl.maximum(heaviest, w)
    top = tl.max(heaviest, 0, keep_dims=True)
    anchor = tl.max(tl.where((heaviest == top) & (top > 0), value, -_INFINITY), 0, keep_dims=True)
    anchor = tl.where(top > 0, anchor, 0)

    totals, sums, squares = tl.zeros_like(w), zeros, zeros
    sizes = tl.zeros((STEP, BLOCK), tl.float64 if rows.lowest is not None else x.dtype)
    for done in tl.range(0, count, STEP, num_stages=4):
        x, value, w = _weighed(rows, n_rows, weights, i + done, j, GAPS)
        deviation = tl.where(w > 0, value - anchor, 0)
        weighted = deviation if weights is None else w * deviation
        totals += w
        sums += weighted
        squares += weighted * deviation
        size = tl.where(w > 0, tl.abs(x if rows.lowest is None else value), 0)
        is_usable = tl.abs(x) <= _LARGEST if x.dtype == tl.float64 else tl.abs(x) < _INFINITY
        sizes = tl.maximum(sizes, tl.where(is_usable, size, _INFINITY))

    weight = tl.sum(zeros + totals, 0, keep_dims=True)
    total = tl.sum(sums, 0, keep_dims=True)
    offset = total / tl.where(weight > 0, weight, 1)
    scatter = tl.maximum(tl.sum(squares, 0, keep_dims=True) - offset * total, 0)
    results = (weight, anchor + offset, scatter, tl.max(sizes, 0, keep_dims=True).to(tl.float64))
    for kind in tl.static_range(4):
        at = (kind * n_parts + part) * rows.n_columns + j
        tl.store(parts + at, results[kind], j < rows.n_columns)
