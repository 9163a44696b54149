"""From one array of any kind to a batch."""

import sys
from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.columns import Columns
from hebbpca._common.dataframes import header_of, is_dataframe, values_of
from hebbpca._common.extras import is_a
from hebbpca._common.inputs import check_rows, check_shape, check_weights
from hebbpca._common.types import AnyArray, Array
from hebbpca._gpu.libraries import device_of, library_of, sparse_library_of
from hebbpca._rows.base import Batch
from hebbpca._rows.dataframes import ColumnBatch
from hebbpca._rows.host import HostBatch, HostJaxBatch, HostTensorBatch


def is_held_whole(X: Any) -> bool:
    """Whether X is in memory or on a device, as opposed to being read on demand."""
    return (
        isinstance(X, np.ndarray)
        or scipy.sparse.issparse(X)
        or is_dataframe(X)
        or (hasattr(X, "columns") and not _is_xarray(X))
        or hasattr(X, "__array_namespace__")
        or library_of(X) is not None
        or sparse_library_of(X) is not None
    )


def without_labels(X: Any) -> Any:
    """What an xarray wraps: an array in memory or on Dask, or one that is read when sliced."""
    if not _is_xarray(X):
        return X
    if hasattr(X, "data_vars"):
        raise ValueError("X is an xarray Dataset. Pass one of its variables, or X.to_dataarray().")
    variable = getattr(X, "variable", X)
    return variable.data if variable.chunks or getattr(variable, "_in_memory", False) else variable


def open_batch(
    X: Any, sample_weight: Any, n_threads: int, first_row: int = 0, *, gaps: bool = False
) -> Batch:
    batch: Batch
    if type(X) is np.ndarray:  # first, since batches may be tiny and many
        batch = HostBatch(check_rows(X), None, n_threads, first_row)
    elif is_dataframe(X):
        if isinstance(values := values_of(X), Columns):
            batch = ColumnBatch(values, None, n_threads, first_row)
        else:
            batch = HostBatch(check_rows(values), None, n_threads, first_row)
        batch.header = header_of(X, batch.n_features)
    elif _is_xarray(X):
        values = without_labels(X)
        values = values.to_numpy() if _is_xarray(values) else values
        batch = open_batch(values, None, n_threads, first_row, gaps=gaps)
    elif _is_host_tensor(X):
        batch = HostTensorBatch(check_rows(_tensors_memory(X)), None, n_threads, first_row)
    elif _is_host_jax_array(X):
        batch = HostJaxBatch(check_rows(np.asarray(X)), None, n_threads, first_row)
    elif _is_on_device(X):
        from hebbpca._gpu.opening import open_on_device  # it builds on this package

        batch = open_on_device(X)
        batch.n_threads, batch.first_row = n_threads, first_row
    else:
        batch = HostBatch(check_rows(X, first_row, gaps=gaps), None, n_threads, first_row)
        if hasattr(X, "columns"):
            batch.header = X
    batch.weights = open_weights(sample_weight, batch.n_rows)
    return batch


def open_weights(sample_weight: Any, n_rows: int | None) -> Array | None:
    return None if sample_weight is None else check_weights(to_host(sample_weight), n_rows)


def to_host(array: AnyArray) -> AnyArray:
    """Bring an array from its device. Anything else is returned as it is."""
    if _is_host_tensor(array):
        return _tensors_memory(array)
    if not _is_on_device(array):
        return array
    device = device_of(array)
    with device.active():
        return device.download(array)


def _is_xarray(X: Any) -> bool:
    return is_a(X, "xarray", "DataArray", "Variable", "Dataset")


def _is_host_tensor(X: Any) -> bool:
    if library_of(X) != "torch" or not X.is_cpu:
        return False
    # NumPy has neither bfloat16 nor float8. A sparse tensor's few values are converted.
    is_foreign = str(X.dtype).startswith(("torch.bfloat16", "torch.float8"))
    return not is_foreign or sparse_library_of(X) is not None


def _tensors_memory(X: Any) -> AnyArray:
    """A tensor on the CPU as a NumPy array or a SciPy sparse matrix."""
    torch, X = sys.modules["torch"], X.detach()
    if X.layout == torch.strided:
        return X.resolve_neg().numpy()
    check_shape(tuple(X.shape))
    if X.is_floating_point() and X.element_size() < 4:  # SciPy has no such types
        X = X.float()
    if X.dense_dim():  # only the rows are sparse
        return X.to_dense().numpy()
    shape = tuple(X.shape)
    if X.layout == torch.sparse_coo:
        X = X.coalesce()
        return scipy.sparse.coo_array((X.values().numpy(), tuple(X.indices().numpy())), shape)
    if X.layout == torch.sparse_csr:
        parts = X.values(), X.col_indices(), X.crow_indices()
        return scipy.sparse.csr_array(tuple(part.numpy() for part in parts), shape)
    if X.layout == torch.sparse_csc:
        return _tensors_memory(X.t()).T
    return _tensors_memory(X.to_sparse_coo())


def _is_host_jax_array(X: Any) -> bool:
    return library_of(X) == "jax" and all(device.platform == "cpu" for device in X.devices())


def _is_on_device(X: Any) -> bool:
    if isinstance(X, np.ndarray | np.generic) or hasattr(X, "to_scipy_sparse"):
        return False
    return bool(library_of(X) or sparse_library_of(X)) or hasattr(X, "__array_namespace__")
