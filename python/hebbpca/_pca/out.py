"""Where results go: into an array of the user's, a batch at a time, or into a dataframe."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn import get_config

from hebbpca._common.dataframes import Dataframe, is_dataframe
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows import Rows, unwrapped
from hebbpca._rows.base import RowFunction
from hebbpca._rows.containers import without_labels
from hebbpca._rows.opening import is_held_whole, to_host


def write_results(out: Any, X: Any, rows: Rows, function: RowFunction, width: int) -> None:
    """`rows` are those of X, and the function gives `width` numbers for each."""
    X, _ = unwrapped(X)
    _check_out(without_labels(out), without_labels(X), width)
    row = 0
    for results in rows.map_batches(function):
        start, row = row, row + results.shape[0]
        if row > out.shape[0]:
            raise ValueError(f"out has {out.shape[0]} rows, and X has more.")
        out[start:row, :] = results if type(results) is type(out) else to_host(results)
    if row < out.shape[0]:
        raise ValueError(f"out has {out.shape[0]} rows, and X has {row}.")


def for_set_output(model: Any, scores: AnyArray) -> AnyArray:
    """The scores as a NumPy array, if scikit-learn is about to make a dataframe of them."""
    if isinstance(scores, np.ndarray) or output_container(model) == "default":
        return scores
    return np.asarray(to_host(scores))


def output_container(model: Any) -> str:
    """What `set_output`, or scikit-learn's configuration, has chosen for the model's scores."""
    chosen = getattr(model, "_sklearn_output_config", {})
    return str(chosen.get("transform", get_config()["transform_output"]))


def _check_out(out: Any, X: Any, width: int) -> None:
    shape = tuple(getattr(out, "shape", ()))
    known = X.shape[0] if hasattr(X, "shape") else None
    n_rows = known if isinstance(known, int) else shape[0] if shape else "n_samples"
    if shape != (n_rows, width):
        raise ValueError(f"out must have shape ({n_rows}, {width}); got {shape}.")
    if is_dataframe(out):
        raise ValueError("out must be an array. For a dataframe, use set_output.")
    if "float" not in str(out.dtype) and getattr(out.dtype, "kind", None) != "f":
        raise ValueError(f"out must hold floating-point numbers; got dtype {out.dtype}.")
    if _overlaps(out, X):
        raise ValueError("out shares memory with X, which is never written to.")


def _overlaps(out: Any, X: Any) -> bool:
    if not is_held_whole(out):  # two handles on one h5py or Zarr array are equal
        return out is X or (type(out) is type(X) and (out == X) is True)
    return out is X or any(np.shares_memory(a, b) for a in _memory(out) for b in _memory(X))


def _memory(X: Any) -> list[Array]:
    """NumPy's views of the values, so far as they lie in this process's memory."""
    if is_dataframe(X):
        return Dataframe(X).memory()
    if isinstance(X, list | tuple):
        return [row for row in X if isinstance(row, np.ndarray)]
    X = to_host(X) if getattr(X, "is_cpu", False) else X
    if scipy.sparse.issparse(X):
        X = getattr(X, "data", None)
    return [X] if isinstance(X, np.ndarray) else []
