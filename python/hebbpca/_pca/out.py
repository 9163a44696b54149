"""Writing results into an array of the user's, a batch at a time."""

from typing import Any

import numpy as np

from hebbpca._rows import Rows
from hebbpca._rows.base import RowFunction
from hebbpca._rows.opening import is_held_whole, to_host


def write_results(out: Any, X: Any, rows: Rows, function: RowFunction, width: int) -> None:
    """`rows` are those of X, and the function gives `width` numbers for each."""
    _check_out(out, X, width)
    row = 0
    for results in rows.map_batches(function):
        start, row = row, row + results.shape[0]
        if row > out.shape[0]:
            raise ValueError(f"out has {out.shape[0]} rows, and X has more.")
        out[start:row, :] = results if type(results) is type(out) else to_host(results)
    if row < out.shape[0]:
        raise ValueError(f"out has {out.shape[0]} rows, and X has {row}.")


def _check_out(out: Any, X: Any, width: int) -> None:
    shape = tuple(getattr(out, "shape", ()))
    known = X.shape[0] if hasattr(X, "shape") else None
    n_rows = known if isinstance(known, int) else shape[0] if shape else "n_samples"
    if shape != (n_rows, width):
        raise ValueError(f"out must have shape ({n_rows}, {width}); got {shape}.")
    if "float" not in str(out.dtype) and getattr(out.dtype, "kind", None) != "f":
        raise ValueError(f"out must hold floating-point numbers; got dtype {out.dtype}.")
    if _overlaps(out, X):
        raise ValueError("out shares memory with X, which is never written to.")


def _overlaps(out: Any, X: Any) -> bool:
    if not is_held_whole(out):  # two handles on one h5py or Zarr array are equal
        return type(out) is type(X) and bool(out == X)
    arrays = [to_host(a) if getattr(a, "is_cpu", False) else a for a in (out, X)]
    if all(isinstance(a, np.ndarray) for a in arrays):
        return bool(np.shares_memory(*arrays))
    return out is X
