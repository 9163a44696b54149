"""Which library an array is from, and the little in which PyTorch, CuPy and JAX differ."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np

from hebbpca._common.extras import is_a, needs_extra
from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import AnyArray, Array
from hebbpca._gpu.device import Device


class TorchDevice(Device):
    """PyTorch's own namespace is near enough to the standard to need no other package."""

    def placed(self) -> Any:
        # Triton launches on the current device, and DLPack exports only from it.
        return self.xp.cuda.device(self.place) if self.place.type == "cuda" else nullcontext()

    def _current_cuda_stream(self) -> Any:
        return self.xp.cuda.current_stream() if self.place.type == "cuda" else None

    def _on_its_cuda_stream(self) -> Any:
        return nullcontext() if self.cuda_stream is None else self.xp.cuda.stream(self.cuda_stream)

    def memory(self) -> float:
        if self.place.type != "cuda":
            return math.inf
        cuda, place = self.xp.cuda, self.place
        cached = cuda.memory_reserved(place) - cuda.memory_allocated(place)
        return float(cuda.mem_get_info(place)[0] + cached)

    def has_float64(self) -> bool:
        return bool(self.place.type != "mps")

    def upload(self, array: Array, dtype: np.dtype[Any] = FLOAT64) -> AnyArray:
        # CUDA has staged unpinned memory by the time that the call returns, so nothing need wait.
        tensor = self.xp.from_numpy(np.array(array, dtype, order="C"))
        return tensor.to(self.place, non_blocking=self.place.type == "cuda")

    def download(self, array: AnyArray) -> Array:
        is_foreign = array.is_floating_point() and array.element_size() < 4
        return (array.float() if is_foreign else array).numpy(force=True)  # type: ignore[no-any-return]

    def cast(self, array: AnyArray, dtype: np.dtype[Any], *, copy: bool = False) -> AnyArray:
        return array.to(getattr(self.xp, dtype.name), copy=copy)

    def largest(self, array: AnyArray) -> AnyArray:
        return array.amax(0)

    def smallest(self, array: AnyArray) -> AnyArray:
        return array.amin(0)

    def is_finite(self, array: AnyArray) -> bool:
        """In one read, and with no array of flags: a NaN is both the least and the greatest."""
        return bool(np.isfinite(self.download(self.xp.stack(array.aminmax()))).all())

    def take_columns(self, array: AnyArray, columns: AnyArray) -> AnyArray:
        return array[:, columns]

    def randomize(self, W: AnyArray, seed: int) -> None:
        W.uniform_(-1, 1, generator=self.xp.Generator(self.place).manual_seed(seed))

    def whiten(self, W: AnyArray, G: AnyArray) -> AnyArray:
        L = self.xp.linalg.cholesky_ex(G).L  # plain `cholesky` waits, to see if it must raise
        return self.xp.linalg.solve_triangular(L, W.T, upper=False).T


class CupyDevice(Device):
    """CuPy allocates on its current device, and takes no `device` argument."""

    def __init__(self, place: Any) -> None:
        cupy = sys.modules["cupy"]
        # Before version 14, it lacks the standard's name for `concatenate`.
        super().__init__(SimpleNamespace(**vars(cupy) | {"concat": cupy.concatenate}), place)
        self.here = {}

    def placed(self) -> Any:
        return self.xp.cuda.Device(self.place.id)

    def _current_cuda_stream(self) -> Any:
        return self.xp.cuda.get_current_stream()

    def _on_its_cuda_stream(self) -> Any:
        return nullcontext() if self.cuda_stream is None else self.cuda_stream

    def memory(self) -> float:
        return float(self.place.mem_info[0] + self.xp.get_default_memory_pool().free_bytes())

    def has_float64(self) -> bool:
        return True

    def download(self, array: AnyArray) -> Array:
        return array.get()  # type: ignore[no-any-return]

    def cast(self, array: AnyArray, dtype: np.dtype[Any], *, copy: bool = False) -> AnyArray:
        return array.astype(dtype, copy=copy)


class JaxDevice(Device):
    """It has no `place`: JAX moves new arrays to the rows, even where those are sharded."""

    writes_in_place = False

    @contextmanager
    def active(self) -> Iterator[None]:
        """By default JAX has no float64, and multiplies float32 in TF32."""
        jax = sys.modules["jax"]
        enable_x64 = jax.enable_x64 if hasattr(jax, "enable_x64") else jax.experimental.enable_x64
        with enable_x64(True), jax.default_matmul_precision("highest"), super().active():
            yield

    def has_float64(self) -> bool:
        return True

    def download(self, array: AnyArray) -> Array:
        return np.asarray(array, np.float32 if array.dtype == self.xp.bfloat16 else None)


def library_of(X: Any) -> str | None:
    for name, array_type in (("torch", "Tensor"), ("cupy", "ndarray"), ("jax", "Array")):
        if is_a(X, name, array_type):
            return name
    return None


def sparse_library_of(X: Any) -> str | None:
    if library_of(X) == "torch":
        return None if X.layout == sys.modules["torch"].strided else "torch"
    if (cupy_sparse := sys.modules.get("cupyx.scipy.sparse")) and cupy_sparse.issparse(X):
        return "cupy"
    jax_sparse = sys.modules.get("jax.experimental.sparse")
    return "jax" if jax_sparse and isinstance(X, jax_sparse.JAXSparse) else None


def device_of(array: AnyArray) -> Device:
    library = library_of(array)
    if library == "torch":
        return TorchDevice(sys.modules["torch"], array.device)
    if library == "jax":
        return JaxDevice(array.__array_namespace__(), None)
    if library == "cupy":
        return CupyDevice(array.device)
    with needs_extra("gpu"):
        from array_api_compat import array_namespace, device
    return Device(array_namespace(array), device(array))
