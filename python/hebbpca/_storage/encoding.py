"""Plain values as strict JSON, with their arrays set aside."""

import math
import zipfile
from typing import Any

import numpy as np

from hebbpca._common.types import Array

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(value: Any, arrays: list[Array]) -> Any:
    """JSON in which each object is {kind: content}. Arrays are set aside, and named by index."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return {"objects": encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no such numbers
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, tuple | range):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(legacy=False), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": encode(value.bit_generator.state, arrays)}
    if hasattr(value, "__array__"):
        return encode(np.asarray(value), arrays)
    raise TypeError(f"The model holds a {type(value).__name__}, which only pickle can store.")


def decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in ("array", "scalar"):
        with archive.open(f"{content}.npy") as member:
            array = np.load(member, allow_pickle=False)
        return array if kind == "array" else array[()]
    builders: dict[str, Any] = {
        "objects": lambda items: np.array(items, dtype=object),
        "float": float,
        "tuple": tuple,
        "dict": dict,
        "random_state": _random_state,
        "generator": lambda state: np.random.Generator(_bit_generator(state)),
    }
    return builders[kind](decode(content, archive))


def _bit_generator(state: dict[str, Any]) -> Any:
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    generator = getattr(np.random, name)()
    generator.state = state
    return generator


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random_state = np.random.RandomState(_bit_generator(state))
    random_state.set_state(state)
    return random_state
