"""Where an array lies, and the little that differs between the libraries that compute there."""

import copy
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from types import SimpleNamespace
from typing import Any, Self, TypeVar, cast

import numpy as np

from hebbpca._common.extras import needs_extra
from hebbpca._common.inputs import FLOAT64
from hebbpca._common.types import AnyArray, Array

Method = TypeVar("Method", bound=Callable[..., Any])


class Device:
    """A device of any library that follows the array API standard."""

    writes_in_place = True
    cuda_stream: Any = None  # that work joins, if it is not to be the current one

    def __init__(self, xp: Any, place: Any) -> None:
        self.xp, self.place = xp, place
        self.here = {"device": place}  # the argument of the functions that make arrays

    def placed(self) -> Any:
        """A context in which this is the library's current device."""
        return nullcontext()

    @contextmanager
    def active(self) -> Iterator[None]:
        """The context to compute in. Overflow is found in the results, so nothing warns of it."""
        with self.placed(), self._on_its_cuda_stream(), np.errstate(all="ignore"):
            yield

    def pinned(self) -> Self:
        """A twin that keeps to the current CUDA stream, for arrays that outlive the call.

        The user may change streams between calls, and work on two streams is not ordered.
        """
        twin = copy.copy(self)
        with self.placed():
            twin.cuda_stream = self._current_cuda_stream()
        return twin

    def is_same_as(self, other: "Device") -> bool:
        is_there = type(self) is type(other) and self.place == other.place
        return bool(is_there and self.cuda_stream == other.cuda_stream)

    def _current_cuda_stream(self) -> Any:
        return None

    def _on_its_cuda_stream(self) -> Any:
        return nullcontext()

    def memory(self) -> float:
        return math.inf

    def has_float64(self) -> bool:
        return "float64" in self.xp.__array_namespace_info__().dtypes(device=self.place)

    def host_dtype(self, array: AnyArray) -> np.dtype[Any]:
        """NumPy's dtype of the same kind and size."""
        name = str(array.dtype).rpartition(".")[2]
        if name.startswith(("bfloat", "float8", "complex")):
            name = "complex64" if name.startswith("complex") else "float16"
        return np.dtype(name)

    def upload(self, array: Array, dtype: np.dtype[Any] = FLOAT64) -> AnyArray:
        return self.xp.asarray(np.array(array, dtype, order="C"), **self.here)

    def download(self, array: AnyArray) -> Array:
        host = self.xp.__array_namespace_info__().default_device()
        return np.from_dlpack(array.to_device(host))

    def cast(self, array: AnyArray, dtype: np.dtype[Any], *, copy: bool = False) -> AnyArray:
        return self.xp.astype(array, getattr(self.xp, dtype.name), copy=copy)

    def zeros(self, *shape: int) -> AnyArray:
        return self.xp.zeros(shape, dtype=self.xp.float64, **self.here)

    def largest(self, array: AnyArray) -> AnyArray:
        """Each column's maximum, which is NaN if it has one."""
        return self.xp.max(array, axis=0)

    def smallest(self, array: AnyArray) -> AnyArray:
        return self.xp.min(array, axis=0)

    def is_finite(self, array: AnyArray) -> bool:
        return bool(self.download(self.xp.all(self.xp.isfinite(array))))

    def joined(self, parts: Iterator[AnyArray], n_rows: int) -> AnyArray:
        """The parts, one below another. Each may be overwritten by the next."""
        if not self.writes_in_place:
            return self.xp.concat(list(parts))
        whole, first = None, 0
        for part in parts:
            if part.shape[0] == n_rows:
                return part
            if whole is None:
                whole = self.xp.empty((n_rows, part.shape[1]), dtype=part.dtype, **self.here)
            whole[first : first + part.shape[0], :] = part
            first += part.shape[0]
        return whole

    def take_columns(self, array: AnyArray, columns: AnyArray) -> AnyArray:
        return self.xp.take(array, columns, axis=1)

    def randomize(self, W: AnyArray, seed: int) -> None:
        W[...] = self.upload(np.random.default_rng(seed).uniform(-1, 1, W.shape))

    def whiten(self, W: AnyArray, G: AnyArray) -> AnyArray:
        """WL⁻ᵀ, where LLᵀ = G. It is junk, and no error, if G is not positive definite."""
        try:
            return self.xp.linalg.solve(self.xp.linalg.cholesky(G), W.T).T
        except np.linalg.LinAlgError:
            return self.xp.zeros_like(W)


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
        return float(self.xp.cuda.get_device_properties(self.place).total_memory)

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
    """A library that is not imported cannot have made X, so none is imported to ask."""
    for name, array_type in (("torch", "Tensor"), ("cupy", "ndarray"), ("jax", "Array")):
        if isinstance(X, getattr(sys.modules.get(name), array_type, ())):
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


def on_its_device(method: Method) -> Method:
    """For the ways into an object that has a `device`."""

    @wraps(method)
    def within(self: Any, *args: Any, **options: Any) -> Any:
        with self.device.active():
            return method(self, *args, **options)

    return cast(Method, within)
