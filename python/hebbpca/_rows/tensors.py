"""PyTorch's and JAX's arrays on the CPU, whose memory the core reads."""

import sys
from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.inputs import check_shape
from hebbpca._common.types import AnyArray
from hebbpca._rows.host import HostBatch


class HostTensorBatch(HostBatch):
    """Results are tensors too."""

    def nearby(self, array: AnyArray, dtype: np.dtype[Any]) -> AnyArray:
        return sys.modules["torch"].from_numpy(np.require(array, dtype, "W"))


class HostJaxBatch(HostBatch):
    """Results are JAX's too, in the precision that it allows."""

    def deliver(self, result: AnyArray) -> AnyArray:
        jax = sys.modules["jax"]
        return jax.device_put(result, jax.devices("cpu")[0])


def tensors_memory(X: Any) -> AnyArray:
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
        return tensors_memory(X.t()).T
    return tensors_memory(X.to_sparse_coo())
