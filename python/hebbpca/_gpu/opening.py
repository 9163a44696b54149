"""From an array on a device to the batch that reads it fastest.

PyTorch is the engine. CuPy and JAX lend it their memory through DLPack, which copies nothing, and
makes the receiver's stream wait for the work queued on the lender's.
"""

import sys
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from hebbpca._common.extras import is_a
from hebbpca._common.inputs import check_shape
from hebbpca._common.types import AnyArray
from hebbpca._common.warn import warn
from hebbpca._gpu.array_api import ArrayBatch
from hebbpca._gpu.batch import Delivery, DeviceBatch
from hebbpca._gpu.libraries import device_of, library_of, sparse_library_of
from hebbpca._rows.containers import Container, register

_DLPACK_CUDA = 2
_KERNELS_READ = {"bool", "float16", "bfloat16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def register_devices() -> None:
    """Add arrays on a device to the kinds that `open_rows` knows."""
    register(Container(_is_on_device, True, lambda X, *_: open_on_device(X), to_host=_download))
    register(
        Container(
            _has_no_memory_of_its_own,
            refusal="X is a tensor that holds no values of its own, such as a DTensor or a meta "
            "tensor. Pass a plain one: for a DTensor, X.full_tensor().",
        )
    )


def _has_no_memory_of_its_own(X: Any) -> bool:
    """A subclass that takes over PyTorch's operations has a null pointer for its data."""
    if not is_a(X, "torch", "Tensor"):
        return False
    plain = sys.modules["torch"].Tensor
    return bool(X.is_meta or type(X).__torch_dispatch__ is not plain.__torch_dispatch__)


def _is_on_device(X: Any) -> bool:
    if (library := library_of(X)) is not None:
        return not is_read_by_host(X, library)
    if isinstance(X, np.ndarray | np.generic) or hasattr(X, "to_scipy_sparse"):
        return False
    return hasattr(type(X), "__array_namespace__") or sparse_library_of(X) is not None


def is_read_by_host(X: Any, library: str) -> bool:
    if library != "torch":
        return library == "jax" and all(device.platform == "cpu" for device in X.devices())
    # NumPy has neither bfloat16 nor float8. A sparse tensor's few values are converted.
    is_foreign = str(X.dtype).startswith(("torch.bfloat16", "torch.float8"))
    return bool(X.is_cpu and (not is_foreign or sparse_library_of(X) is not None))


def _download(array: AnyArray) -> AnyArray:
    device = device_of(array)
    with device.active():
        return device.download(array)


def open_on_device(X: Any) -> DeviceBatch:
    if (library := sparse_library_of(X)) is not None:
        return _open_sparse(X, library)
    library, delivery = library_of(X), None
    if library == "torch":
        X = X.detach().resolve_neg()
    elif library == "jax":
        delivery = _in_jaxs_precision
    is_readable = str(X.dtype).rpartition(".")[2] in _KERNELS_READ
    if is_readable and library is not None and has_kernels(X):
        from hebbpca._gpu.fused import FusedBatch

        if (tensor := X if library == "torch" else _borrow(X)) is not None:
            device = device_of(tensor)
            return FusedBatch(tensor, device, device.host_dtype(tensor), _delivery_to(library))
    device = device_of(X)
    return ArrayBatch(X, device, device.host_dtype(X), delivery)


def has_kernels(X: AnyArray) -> bool:
    """Whether X is in the memory of one GPU that the kernels run on."""
    library = library_of(X)
    if library == "torch":
        return bool(X.is_cuda and _kernels_run_on(X.device.index))
    if library == "jax" and [device.platform for device in X.devices()] != ["gpu"]:
        return False
    if library == "cupy" and min(X.strides, default=0) < 0:  # these can abort PyTorch
        return False
    kind, index = X.__dlpack_device__()
    return kind == _DLPACK_CUDA and _kernels_run_on(index)


@cache
def _kernels_run_on(index: int) -> bool:
    """They are compiled in the tests for Triton 3.6 and later, and for Ampere and later."""
    if not (find_spec("torch") and find_spec("triton")):
        return False
    import torch
    import triton

    is_recent = tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 6)
    is_nvidia = torch.version.cuda is not None and torch.cuda.is_available()
    if not (is_recent and is_nvidia and torch.cuda.get_device_capability(index) >= (8, 0)):
        return False
    return can_launch(torch.empty(1, device=f"cuda:{index}"))


def can_launch(scratch: AnyArray) -> bool:
    """Triton builds a C extension at its first launch, for which slim images lack the tools."""
    from hebbpca._gpu.kernels.launching import try_a_launch

    try:
        with device_of(scratch).placed():
            try_a_launch(scratch)
    except Exception as error:  # of the compiler, the linker or the loader
        warn(
            f"Triton cannot launch a kernel, so the slower array API route is used: {error!r}. "
            "Triton needs a C compiler and Python.h; on Debian, install gcc and python3-dev.",
            RuntimeWarning,
        )
        return False
    return True


def _open_sparse(X: Any, library: str) -> DeviceBatch:
    if not find_spec("torch"):
        raise ImportError("A sparse matrix on a device needs PyTorch: pip install torch")
    from hebbpca._gpu.sparse import SparseBatch
    from hebbpca._gpu.sparse_rows import CsrBlocks

    check_shape(tuple(X.shape))
    if library == "torch":
        X = X.detach().to_sparse_csr()
        starts, columns, values = X.crow_indices(), X.col_indices(), X.values()
    else:
        X = X.tocsr() if library == "cupy" else _as_jax_csr(X)
        starts, columns, values = (_borrow(part) for part in (X.indptr, X.indices, X.data))
        if starts is None or columns is None or values is None:
            raise ValueError(
                "X is a sparse matrix in memory that PyTorch cannot borrow, such as managed memory "
                "or a TPU's. Pass it as a SciPy matrix: for CuPy, X.get()."
            )
    device = device_of(values)
    rows = CsrBlocks.checked(starts, columns, values, X.shape)
    return SparseBatch(rows, device, device.host_dtype(values), _delivery_to(library))


def _as_jax_csr(X: Any) -> Any:
    sparse = sys.modules["jax.experimental.sparse"]
    if isinstance(X, sparse.CSR | sparse.BCSR):
        return X
    if isinstance(X, sparse.BCOO):
        return sparse.BCSR.from_bcoo(X)
    raise ValueError(f"X is JAX's {type(X).__name__}. Pass a BCSR, CSR or BCOO matrix.")


def _borrow(array: AnyArray) -> AnyArray | None:
    """None if DLPack cannot lend this memory to PyTorch, as with CuPy's managed memory."""
    import torch

    try:
        with device_of(array).placed():  # CuPy's current stream is that of its current device
            return torch.from_dlpack(array)
    except (BufferError, RuntimeError):  # which of them depends on PyTorch's version
        return None


def _delivery_to(library: str) -> Delivery | None:
    return None if library == "torch" else partial(_hand_back, library)


def _hand_back(library: str, tensor: AnyArray) -> AnyArray:
    namespace = sys.modules["jax.numpy" if library == "jax" else library]
    with device_of(tensor).placed():  # CUDA has one current device for PyTorch and CuPy
        return namespace.from_dlpack(tensor.contiguous())


def _in_jaxs_precision(result: AnyArray) -> AnyArray:
    """Float64 results become float32, unless the user has turned float64 on."""
    jax = sys.modules["jax"]
    return jax.numpy.asarray(result, jax.dtypes.canonicalize_dtype(result.dtype))
