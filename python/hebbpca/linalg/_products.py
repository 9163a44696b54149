"""Products AW with a matrix, whether it is rows or a user's `LinearOperator`."""

import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from hebbpca._common.inputs import FLOAT32, FLOAT64
from hebbpca._common.types import Array
from hebbpca._core import Cost, Frame
from hebbpca._rows import Batch, Rows
from hebbpca._rows.host import HostBatch
from hebbpca._rows.opening import to_host

Product = Callable[[Array], Array]


def times_rows(rows: Rows, frame: Frame, dtype: np.dtype[Any], W: Array) -> Array:
    """ZW for all the rows. It is computed in `dtype`, or in a device's own dtype."""
    parts: list[Array] = rows.total_of_same_rows(partial(_times_batch, frame, dtype, W))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _times_batch(frame: Frame, dtype: np.dtype[Any], W: Array, batch: Batch) -> list[Array]:
    if isinstance(batch, HostBatch):
        outputs = np.empty((batch.n_rows, W.shape[1]), dtype)
        batch.operator(frame).project(W, outputs)
        return [outputs]
    outputs = np.asarray(to_host(batch.project(frame, W)))
    return [outputs if batch.weights is None else outputs * np.sqrt(batch.weights)[:, None]]


def dtype_of_operator(A: LinearOperator) -> np.dtype[Any]:
    """The dtype of the vectors that it is given, and of the results."""
    dtype = np.dtype(A.dtype)
    if dtype.kind not in "biuf":
        raise ValueError(f"A must be real; got a LinearOperator of dtype {dtype}.")
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize <= 4 else FLOAT64


def times_operator(A: LinearOperator, W: Array, *, transposed: bool = False) -> Array:
    """AW or AᵀW, checked. An error in the user's own code passes through as it is."""
    dtype, name = dtype_of_operator(A), "rmatvec" if transposed else "matvec"
    shape = (A.shape[transposed], W.shape[1])
    try:
        result = np.asarray((A.rmatmat if transposed else A.matmat)(W.astype(dtype)))
    except (NotImplementedError, TypeError, ValueError) as error:
        *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
        if innermost.f_globals["__name__"] != LinearOperator.__module__:
            raise
        raise ValueError(
            f"A must have a {name} that returns {shape[0]} numbers, since its shape is {A.shape}."
        ) from error
    if result.shape != shape:
        raise ValueError(f"A's {name} gave the shape {result.shape}, where {shape} was expected.")
    if result.dtype.kind not in "biuf":
        raise ValueError(f"A's {name} gave values of dtype {result.dtype}, and they must be real.")
    if not np.isfinite(result).all():
        raise ValueError(f"A's {name} gave NaN or infinity, for a finite vector.")
    is_single = result.dtype == FLOAT32 or dtype == FLOAT32
    return result.astype(FLOAT32 if is_single else FLOAT64)


def operator_cost(A: LinearOperator) -> Cost:
    """Nothing is known of the operator, so a vector is taken to cost 1,000 flops an entry.

    That makes the solver prefer few products to little algebra of its own.
    """
    return Cost(latency=1e-4, read=0, column=3e-8 * sum(A.shape), scatter=0)
