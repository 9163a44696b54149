"""From one array of any kind to a batch."""

import sys
from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import check_rows, check_weights
from hebbpca._common.types import AnyArray, Array
from hebbpca._gpu.device import device_of, library_of, sparse_library_of
from hebbpca._rows.base import Batch
from hebbpca._rows.host import HostBatch, HostJaxBatch, HostTensorBatch


def is_held_whole(X: Any) -> bool:
    """Whether X is in memory or on a device, as opposed to being read on demand."""
    return (
        isinstance(X, np.ndarray)
        or scipy.sparse.issparse(X)
        or hasattr(X, "columns")
        or hasattr(X, "__array_namespace__")
        or library_of(X) is not None
        or sparse_library_of(X) is not None
    )


def open_batch(
    X: Any, sample_weight: Any, n_threads: int, first_row: int = 0, *, gaps: bool = False
) -> Batch:
    batch: Batch
    if _is_host_tensor(X):
        batch = HostTensorBatch(check_rows(X.detach().numpy()), None, n_threads, first_row)
    elif _is_host_jax_array(X):
        batch = HostJaxBatch(check_rows(np.asarray(X)), None, n_threads, first_row)
    elif _is_on_device(X):
        from hebbpca._gpu.opening import open_on_device  # it builds on this package

        batch = open_on_device(X)
        batch.n_threads, batch.first_row = n_threads, first_row
    else:
        batch = HostBatch(check_rows(X, first_row, gaps=gaps), None, n_threads, first_row)
        if (arrow := sys.modules.get("pyarrow")) and isinstance(X, arrow.RecordBatch):
            batch.header = arrow.table(X)  # scikit-learn reads the names of a table only
        elif hasattr(X, "columns"):
            batch.header = X
    batch.weights = open_weights(sample_weight, batch.n_rows)
    return batch


def open_weights(sample_weight: Any, n_rows: int | None) -> Array | None:
    return None if sample_weight is None else check_weights(to_host(sample_weight), n_rows)


def to_host(array: AnyArray) -> AnyArray:
    """Bring an array from its device. Anything else is returned as it is."""
    if _is_host_tensor(array):
        return array.detach().numpy()
    if not _is_on_device(array):
        return array
    device = device_of(array)
    with device.active():
        return device.download(array)


def _is_host_tensor(X: Any) -> bool:
    # NumPy has no bfloat16.
    is_dense = library_of(X) == "torch" and sparse_library_of(X) is None
    return is_dense and X.is_cpu and X.dtype != sys.modules["torch"].bfloat16


def _is_host_jax_array(X: Any) -> bool:
    is_numpys = library_of(X) == "jax" and X.dtype.isbuiltin == 1
    return is_numpys and all(device.platform == "cpu" for device in X.devices())


def _is_on_device(X: Any) -> bool:
    if isinstance(X, np.ndarray | np.generic) or hasattr(X, "to_scipy_sparse"):
        return False
    return bool(library_of(X) or sparse_library_of(X)) or hasattr(X, "__array_namespace__")
