"""Slabs of Z written out, and ZᵀZ from them.

Each entry of Z enters n products, so it is framed once and stored, a slab at a time.
"""

from collections.abc import Iterator

import torch
import triton
import triton.language as tl

from hebbpca._gpu.kernels.launching import REGISTERS, WORKSPACE, ceil_div, launch
from hebbpca._gpu.kernels.rows import RowsArgument, framed

_BLOCK, _STEP = 128, 64
# Tensor cores truncate, which takes about 2⁻¹⁶ from a sum of this many positive terms.
_SPAN = 4096
_SLAB_BYTES = 8 * WORKSPACE


def float64_slabs(rows: RowsArgument) -> Iterator[torch.Tensor]:
    """Each is overwritten by the next."""
    n, slabs = rows.n_columns, rows.slabs(_SLAB_BYTES // (8 * rows.n_columns))
    buffer = rows.X.new_empty((len(slabs[0][1].X), n), dtype=torch.float64)
    for _, slab in slabs:
        yield _write(slab, buffer[: len(slab.X)])


def rough_scatter(rows: RowsArgument) -> torch.Tensor:
    """The scatter of Z rounded to float16, which is right to three digits or more."""
    n, n_blocks = rows.n_columns, ceil_div(rows.n_columns, _BLOCK)
    side = n_blocks * _BLOCK
    slabs = rows.slabs(min(_SLAB_BYTES // (2 * side), _SPAN * max(WORKSPACE // side**2, 1)))
    longest = ceil_div(len(slabs[0][1].X), _STEP) * _STEP
    buffer = rows.X.new_empty((longest, side), dtype=torch.float16)
    parts = rows.X.new_zeros((ceil_div(longest, _SPAN), side, side), dtype=torch.float32)
    for _, slab in slabs:
        Z = _write(slab, buffer[: ceil_div(len(slab.X), _STEP) * _STEP])
        n_programs = n_blocks**2 * ceil_div(len(Z), _SPAN)
        launch(
            _square_kernel,
            n_programs,
            Z,
            len(Z),
            side,
            parts,
            _SPAN,
            _BLOCK,
            _STEP,
            num_warps=8,
            num_stages=3,
            maxnreg=REGISTERS,
        )
    lower = parts.sum(0)[:n, :n].tril()
    return (lower + lower.tril(-1).T).double()


def _write(rows: RowsArgument, Z: torch.Tensor) -> torch.Tensor:
    """Fills Z, with zeros where it is larger than the rows."""
    height, width = (128, 32) if rows.is_column_major else (32, 128)
    n_programs = ceil_div(Z.shape[0], height) * ceil_div(Z.shape[1], width)
    launch(_write_kernel, n_programs, rows, len(rows.X), Z, *Z.shape, height, width, num_warps=8)
    return Z


@triton.jit(do_not_specialize=["n_rows", "height"])
def _write_kernel(
    rows: RowsArgument,
    n_rows: tl.tensor,
    Z: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    n_blocks = tl.cdiv(width, WIDTH)
    i = (tl.program_id(0) // n_blocks * HEIGHT + tl.arange(0, HEIGHT))[:, None]
    j = (tl.program_id(0) % n_blocks * WIDTH + tl.arange(0, WIDTH))[None, :]
    z = tl.where(i < n_rows, framed(rows, n_rows, i, j), 0)
    if Z.dtype.element_ty == tl.float16:
        z = z.to(tl.float32)
    tl.store(Z + i.to(tl.int64) * width + j, z.to(Z.dtype.element_ty), (i < height) & (j < width))


@triton.jit
def _square_kernel(
    Z: tl.tensor,
    height: tl.tensor,
    side: tl.tensor,
    parts: tl.tensor,
    SPAN: tl.constexpr,
    BLOCK: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Adds SPAN rows' share to one block of ZᵀZ, unless that lies above the diagonal."""
    n_blocks = side // BLOCK
    across = tl.program_id(0) % n_blocks
    down = tl.program_id(0) // n_blocks % n_blocks
    part = tl.program_id(0) // n_blocks // n_blocks
    if across > down:
        return
    a = (down * BLOCK + tl.arange(0, BLOCK))[:, None]
    b = (across * BLOCK + tl.arange(0, BLOCK))[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for done in range(0, tl.minimum(SPAN, height - part * SPAN), STEP):
        starts = (part * SPAN + done + tl.arange(0, STEP)).to(tl.int64) * side
        total = tl.dot(tl.load(Z + starts[None, :] + a), tl.load(Z + starts[:, None] + b), total)
    block = parts + (part.to(tl.int64) * side + a) * side + b
    tl.store(block, tl.load(block) + total)
