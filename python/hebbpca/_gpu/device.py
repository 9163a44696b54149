"""Where an array lies, and what is done there besides arithmetic."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np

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
        """The bytes that are free, counting those that the library has cached for reuse."""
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


def on_its_device(method: Method) -> Method:
    """Run a method inside `self.device.active()`."""

    @wraps(method)
    def within(self: Any, *args: Any, **options: Any) -> Any:
        with self.device.active():
            return method(self, *args, **options)

    return cast(Method, within)
