"""ZW and ZᵀO with float32's accuracy, on tensor cores, which keep 11 bits of each operand.

Each operand is split into a high and a low half, and three of the four products are taken (Ootomo
and Yokota 2022). Float16 halves are the fastest. TF32 halves have float32's range.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl

from hebbpca._gpu.kernels.launching import LONGEST_SPAN, REGISTERS, ceil_div, cut, launch, slab_rows
from hebbpca._gpu.kernels.rows import RowsArgument, framed

# Float16 holds up to 2¹⁶, and loses digits below 2⁻¹⁴. A frame brings tr ZᵀZ near 1, which bounds
# every z, and every output of a unit vector. So they are all magnified by this.
MAGNIFICATION = 2.0**14

_TILE_BYTES = 88 * 1024  # of shared memory; the rest is for the frame's vectors
_PADDING = 64  # a multiple of every step along a sum


class Halves(NamedTuple):
    """Vectors in rows, padded with zeros to whole tiles."""

    high: torch.Tensor
    low: torch.Tensor
    count: int  # type: ignore[assignment]


def hebbian(rows: RowsArgument, W: torch.Tensor) -> torch.Tensor:
    """Zᵀ(Zw) for each row w of W. The gain of `rows` holds the magnification."""
    lengths = torch.linalg.vector_norm(W, dim=1, keepdim=True)
    weights = _split(W[None], MAGNIFICATION, torch.float16, lengths)
    H = None
    for _, slab in rows.slabs(slab_rows(rows.n_columns, len(W))):
        outputs = _split(_multiply(slab, weights), 1 / MAGNIFICATION, torch.float16)
        part = _multiply(slab, outputs, backward=True).sum(0)
        H = part.double() if H is None else H.add_(part)
    assert H is not None
    return H.mul_(lengths / MAGNIFICATION**2)


def project(rows: RowsArgument, W: torch.Tensor) -> torch.Tensor:
    """ZWᵀ, for float32 W. Nothing bounds new rows, so the halves are TF32."""
    weights = _split(W[None], 1.0, torch.float32)
    outputs = W.new_empty((len(rows.X), len(W)))
    for at, slab in rows.slabs(slab_rows(rows.n_columns, len(W))):
        into = outputs[at].T
        parts = _multiply(slab, weights, sole_part=into)
        if len(parts) > 1:
            into.copy_(parts.sum(0))
    return outputs


def _block_width(count: int) -> int:
    return 16 if count <= 16 else 32 if count <= 32 else 64


def _split(
    parts: torch.Tensor, factor: float, dtype: torch.dtype, lengths: torch.Tensor | None = None
) -> Halves:
    """The halves of factor · Σ parts / lengths."""
    n_parts, count, size = parts.shape
    width = _block_width(count)
    height, padded = ceil_div(count, width) * width, ceil_div(size, _PADDING) * _PADDING
    high, low = (parts.new_empty((height, padded), dtype=dtype) for _ in range(2))
    n_programs = height // 16 * (padded // _PADDING)
    parts = parts.contiguous()
    launch(
        _split_kernel,
        n_programs,
        parts,
        lengths,
        high,
        low,
        factor,
        n_parts,
        count,
        size,
        padded,
        _PADDING,
    )
    return Halves(high, low, count)


def _multiply(
    rows: RowsArgument,
    vectors: Halves,
    *,
    backward: bool = False,
    sole_part: torch.Tensor | None = None,
) -> torch.Tensor:
    """Parts that add up to Zv, or to Zᵀv if `backward`, with a row for each vector v."""
    n_rows, item = len(rows.X), rows.X.element_size()
    size, depth = (rows.n_columns, n_rows) if backward else (n_rows, rows.n_columns)
    width = _block_width(vectors.count)
    # A tile of X is 16 kB at most, and 128 bytes deep where it can be: one line of the cache.
    is_tf32 = vectors.high.dtype == torch.float32
    block, step = 64 if item == 8 else 128, 64 if item <= 2 and not is_tf32 else 32
    of_X, of_vectors = block * step * item, 2 * width * step * vectors.high.element_size()
    is_plain = rows.rest is not None and rows.fill is None and rows.lowest is None
    # Narrower loads need an address each, and so more registers.
    has_wide_loads = max(rows.row_grain.value, rows.column_grain.value) * item == 16
    n_programs = ceil_div(size, block) * (len(vectors.high) // width)
    span, n_parts = cut(depth, n_programs, _PADDING, LONGEST_SPAN)
    if n_parts == 1 and sole_part is not None:
        parts = sole_part[None]
    else:
        parts = vectors.high.new_empty((n_parts, vectors.count, size), dtype=torch.float32)
    launch(
        _product_kernel,
        n_programs * n_parts,
        rows,
        n_rows,
        vectors.high,
        vectors.low,
        vectors.high.shape[1],
        parts,
        vectors.count,
        size,
        span,
        BY_VECTOR=parts.stride(2) == 1,
        BACKWARD=backward,
        BLOCK=block,
        STEP=step,
        WIDTH=width,
        # With fewer threads than that, Triton 3.6 sends z through shared memory on its way back.
        num_warps=block // 16,
        num_stages=min((_TILE_BYTES + of_X) // (of_X + of_vectors), 5),
        maxnreg=REGISTERS if is_plain and has_wide_loads else None,  # the others would spill
    )
    return parts


@triton.jit
def _halves(value: tl.tensor, dtype: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    if dtype == tl.float16:
        high = value.to(tl.float16)
    else:  # rounded to the 19 bits that TF32 has of float32's 32
        high = ((value.to(tl.int32, bitcast=True) + 0x1000) & -0x2000).to(tl.float32, bitcast=True)
    return high, (value - high.to(tl.float32)).to(dtype)


@triton.jit(do_not_specialize=["n_parts", "count", "size"])
def _split_kernel(
    parts: tl.tensor,
    lengths: tl.tensor,
    highs: tl.tensor,
    lows: tl.tensor,
    factor: tl.tensor,
    n_parts: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
    padded: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    n_blocks = padded // BLOCK
    vector = (tl.program_id(0) // n_blocks * 16 + tl.arange(0, 16)).to(tl.int64)[:, None]
    k = (tl.program_id(0) % n_blocks * BLOCK + tl.arange(0, BLOCK))[None, :]
    total = tl.zeros((16, BLOCK), tl.float64)
    for part in range(n_parts):
        at = (part * count + vector) * size + k
        total += tl.load(parts + at, (vector < count) & (k < size), 0).to(tl.float64)
    if lengths is not None:
        length = tl.load(lengths + vector, vector < count, 0)
        total *= 1 / tl.where(length > 0, length, 1)
    high, low = _halves((total * factor).to(tl.float32), highs.dtype.element_ty)
    tl.store(highs + vector * padded + k, high)
    tl.store(lows + vector * padded + k, low)


@triton.jit(do_not_specialize=["n_rows", "count", "size"])
def _product_kernel(
    rows: RowsArgument,
    n_rows: tl.tensor,
    highs: tl.tensor,
    lows: tl.tensor,
    depth: tl.tensor,
    parts: tl.tensor,
    count: tl.tensor,
    size: tl.tensor,
    span: tl.tensor,
    BY_VECTOR: tl.constexpr,
    BACKWARD: tl.constexpr,
    BLOCK: tl.constexpr,
    STEP: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """A program sums `span` terms of BLOCK × WIDTH results. Neighbours share their tiles of X."""
    n_groups, n_blocks = tl.cdiv(count, WIDTH), tl.cdiv(size, BLOCK)
    v = (tl.program_id(0) % n_groups * WIDTH + tl.arange(0, WIDTH)).to(tl.int64)[None, :]
    m = (tl.program_id(0) // n_groups % n_blocks * BLOCK + tl.arange(0, BLOCK))[:, None]
    part = tl.program_id(0) // n_groups // n_blocks
    first = part * span
    total = tl.zeros((BLOCK, WIDTH), tl.float32)
    for done in range(0, tl.minimum(span, depth - first), STEP):
        k = first + done + tl.arange(0, STEP)
        if BACKWARD:  # the junk past the last row meets zeros, so it must be finite
            z = tl.clamp(framed(rows, n_rows, k[None, :], m).to(tl.float32), -65504.0, 65504.0)
        else:
            z = framed(rows, n_rows, m, k[None, :]).to(tl.float32)
        z_high, z_low = _halves(z, highs.dtype.element_ty)
        high, low = tl.load(highs + v * depth + k[:, None]), tl.load(lows + v * depth + k[:, None])
        terms = tl.dot(z_low, high, input_precision="tf32")
        terms = tl.dot(z_high, low, terms, input_precision="tf32")
        terms = tl.dot(z_high, high, terms, input_precision="tf32")
        # Tensor cores truncate their sums, so the running total is kept outside them.
        total = tl.fma(terms, 1.0, total)
    at = v * size + m if BY_VECTOR else m.to(tl.int64) * count + v
    tl.store(parts + part.to(tl.int64) * count * size + at, total, (m < size) & (v < count))
