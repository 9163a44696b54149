"""How a kernel's work is cut up. It depends on the shapes alone, and never on the card."""

from typing import Any

import torch
import triton
import triton.language as tl

# A float32 total over this many terms takes at most 256 additions, as the host's kernels do.
LONGEST_SPAN = 8192
# Shorter spans would write sums that are not small beside the values read.
SHORTEST_SPAN = 512
# Four waves on an H100, whose 132 multiprocessors each hold two programs.
PROGRAMS = 1056
# The most for each thread, if two programs of 256 threads are to share a multiprocessor.
REGISTERS = 128
# The float32 values in one array of a workspace: 128 MB.
WORKSPACE = 2**25


def launch(kernel: Any, n_programs: int, *arguments: Any, **options: Any) -> None:
    """On one axis, since only the first has room for 2³¹ programs."""
    kernel[n_programs,](*arguments, enable_fp_fusion=True, **options)  # Triton's default changes


def try_a_launch(scratch: torch.Tensor) -> None:
    """Raises if Triton cannot build and start a kernel. It writes to the first entry."""
    launch(_trial_kernel, 1, scratch)


@triton.jit
def _trial_kernel(scratch: tl.tensor) -> None:
    tl.store(scratch, 1.0)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def cut(depth: int, n_programs: int, grain: int, longest: int) -> tuple[int, int]:
    """The span and the count of the parts of a sum, so that the programs of all fill a card."""
    span = ceil_div(depth, max(PROGRAMS // n_programs, 1))
    n_parts = ceil_div(depth, min(max(span, SHORTEST_SPAN), longest))
    span = ceil_div(depth, n_parts * grain) * grain
    return span, ceil_div(depth, span)


def slab_rows(n_columns: int, count: int) -> int:
    """How many rows' products with `count` vectors fit the workspace."""
    return WORKSPACE // (max(count, 16) * ceil_div(n_columns, LONGEST_SPAN))
