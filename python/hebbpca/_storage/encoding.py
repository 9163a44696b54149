"""Plain values as strict JSON, with their arrays set aside."""

import math
import os
import zipfile
from collections.abc import Mapping, Sequence, Set
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from hebbpca._common.types import Array
from hebbpca._rows.opening import to_host
from hebbpca._storage.tables import export_pandas, is_table_or_categories, restore_pandas

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(value: Any, arrays: list[Array]) -> Any:
    """JSON in which each object is {kind: content}. Arrays are set aside, and named by index."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return {"objects": encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.isbuiltin == 2:  # such as bfloat16, which a .npy file cannot name
            value = value.astype(np.float32)
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no such numbers
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Real):  # such as a Fraction
        return int(value) if isinstance(value, Integral) else encode(float(value), arrays)
    if isinstance(value, tuple | range):
        return {"tuple": encode(list(value), arrays)}
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [encode(item, arrays) for item in value]
    if isinstance(value, Mapping):
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, Set):  # in order, so that equal models give equal files
        return {"set": encode(sorted(value, key=repr), arrays)}
    if isinstance(value, slice):
        return {"slice": encode([value.start, value.stop, value.step], arrays)}
    if isinstance(value, os.PathLike):
        return {"path": os.fspath(value)}
    if value is np.random:  # scikit-learn takes it, like None, for the global generator
        return None
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(legacy=False), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": encode(value.bit_generator.state, arrays)}
    if is_table_or_categories(value):
        return {"pandas": encode(export_pandas(value), arrays)}
    if scipy.sparse.issparse(value := to_host(value)):
        X = scipy.sparse.csr_array(value)
        return {"sparse": encode([(X.data, X.indices, X.indptr), X.shape], arrays)}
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
        "set": set,
        "slice": lambda parts: slice(*parts),
        "path": Path,
        "sparse": lambda parts: scipy.sparse.csr_array(*parts),
        "pandas": restore_pandas,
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
