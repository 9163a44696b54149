"""Zᵀ(ZW) in float64 for a few vectors, which is how the solvers check the fast products.

It uses no tensor cores: Triton 3.6 can miscompile a float64 `dot` of values stored in 16 bits.
"""

import torch
import triton
import triton.language as tl

from hebbpca._gpu.kernels.launching import LONGEST_SPAN, ceil_div, cut, launch, slab_rows
from hebbpca._gpu.kernels.rows import RowsArgument, framed

WIDTH = 4  # the kernel has a total for each


def hebbian(rows: RowsArgument, W: torch.Tensor) -> torch.Tensor:
    """Zᵀ(Zw) for each row w of W, in two reads for every four."""
    H = W.new_zeros(W.shape)
    for first in range(0, len(W), WIDTH):
        weights = W[first : first + WIDTH].contiguous()
        for _, slab in rows.slabs(slab_rows(rows.n_columns, WIDTH)):
            outputs = _multiply(slab, weights, backward=False)
            H[first : first + WIDTH].add_(_multiply(slab, outputs, backward=True))
    return H


def _multiply(rows: RowsArgument, vectors: torch.Tensor, *, backward: bool) -> torch.Tensor:
    count, depth = vectors.shape
    size = rows.n_columns if backward else len(rows.X)
    # A tile's last axis is the one that is contiguous in X.
    axis, block, step = (1, 32, 64) if backward == rows.is_column_major else (0, 64, 32)
    n_blocks = ceil_div(size, block)
    span, n_parts = cut(depth, n_blocks, step, LONGEST_SPAN)
    parts = vectors.new_empty((n_parts, count, size))
    launch(
        _thin_kernel,
        n_blocks * n_parts,
        rows,
        len(rows.X),
        vectors,
        depth,
        parts,
        count,
        size,
        span,
        backward,
        axis,
        block,
        step,
    )
    return parts.sum(0)


@triton.jit(do_not_specialize=["n_rows", "depth", "count", "size"])
def _thin_kernel(
    rows: RowsArgument,
    n_rows: tl.tensor,
    vectors: tl.tensor,
    depth: tl.tensor,
    parts: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
    span: tl.tensor,
    BACKWARD: tl.constexpr,
    AXIS: tl.constexpr,
    BLOCK: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    n_blocks = tl.cdiv(size, BLOCK)
    m = tl.program_id(0) % n_blocks * BLOCK + tl.arange(0, BLOCK)
    part = tl.program_id(0) // n_blocks
    first = part * span
    zeros = tl.zeros((BLOCK, STEP) if AXIS == 1 else (STEP, BLOCK), tl.float64)
    a, b, c, d = zeros, zeros, zeros, zeros
    for done in tl.range(0, tl.minimum(span, depth - first), STEP, num_stages=4):
        k = tl.expand_dims(first + done + tl.arange(0, STEP), 1 - AXIS)
        if BACKWARD:
            z = framed(rows, n_rows, k, tl.expand_dims(m, AXIS))
        else:
            z = framed(rows, n_rows, tl.expand_dims(m, AXIS), k)
        a += z * _entries(vectors, 0, count, k, depth)
        b += z * _entries(vectors, 1, count, k, depth)
        c += z * _entries(vectors, 2, count, k, depth)
        d += z * _entries(vectors, 3, count, k, depth)
    totals = (a, b, c, d)
    for v in tl.static_range(4):
        at = (part.to(tl.int64) * count + v) * size + m
        tl.store(parts + at, tl.sum(totals[v], AXIS), m < tl.where(v < count, size, 0))


@triton.jit
def _entries(
    vectors: tl.tensor, v: tl.constexpr, count: tl.tensor, k: tl.tensor, depth: tl.tensor
) -> tl.tensor:
    return tl.load(vectors + v * depth.to(tl.int64) + k, k < tl.where(v < count, depth, 0), 0)
