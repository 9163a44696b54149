"""Models in files: a zip of .npy arrays and a JSON manifest, with no pickle inside."""

import importlib
import json
import os
import uuid
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.types import Array
from hebbpca._storage.model import Model, check_format_version

_MANIFEST = "hebbpca.json"

# A file can name these classes and no others.
_MODULES = {
    "HebbianPCA": "hebbpca",
    "StreamingPCA": "hebbpca",
    "LinearAutoencoder": "hebbpca.linear",
    "ReducedRankRegression": "hebbpca.linear",
    "Autoencoder": "hebbpca.network",
    "MLPClassifier": "hebbpca.network",
    "MLPRegressor": "hebbpca.network",
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Store a fitted model in one file. If that fails, a file already at `path` is untouched.

    Examples
    --------
    >>> import tempfile
    >>> from hebbpca import HebbianPCA, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(HebbianPCA(1).fit([[0, 0], [2, 0]]), f"{folder}/pca.npz")
    ...     load(f"{folder}/pca.npz").explained_variance_
    array([2.])
    """
    name = type(model).__name__
    if name not in _MODULES or type(model) is not _model_class(name):
        raise TypeError(f"save takes one of {', '.join(_MODULES)}; got {name}. Use pickle.")
    check_is_fitted(model)
    arrays: list[Array] = []
    stored = model.__getstate__()
    manifest = stored | {"class": name, "state": _encode(stored["state"], arrays)}

    target = Path(path).resolve()
    target.parent.stat()  # so that a missing folder is reported by its own name
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(_MANIFEST, json.dumps(manifest))
                for index, array in enumerate(arrays):
                    with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` stored. No code in the file is run."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            if (member := archive.testzip()) is not None:
                raise ValueError(f"{member} fails its checksum")
            manifest = json.loads(archive.read(_MANIFEST))
            version = int(manifest["format_version"])
        except Exception as error:  # damage shows as errors of many types
            raise _unreadable(path, error) from error
        check_format_version(version)
        try:
            model: Model = object.__new__(_model_class(manifest["class"]))
            model.__setstate__(manifest | {"state": _decode(manifest["state"], archive)})
            model.get_params()
            check_is_fitted(model)
        except Exception as error:
            raise _unreadable(path, error) from error
    return model


def _unreadable(path: object, error: Exception) -> ValueError:
    return ValueError(f"{path} is not a model saved by hebbpca, or is damaged: {error!r}")


def _model_class(name: str) -> Any:
    return getattr(importlib.import_module(_MODULES[name]), name)


def _encode(value: Any, arrays: list[Array]) -> Any:
    """JSON in which each object is {kind: content}. Arrays are set aside, and named by index."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return {"objects": _encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple | range):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, np.random.RandomState):
        return {"random_state": _encode(value.get_state(legacy=False), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": _encode(value.bit_generator.state, arrays)}
    if hasattr(value, "__array__"):
        return _encode(np.asarray(value), arrays)
    raise TypeError(f"The model holds a {type(value).__name__}, which only pickle can store.")


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in ("array", "scalar"):
        with archive.open(f"{content}.npy") as member:
            array = np.load(member, allow_pickle=False)
        return array if kind == "array" else array[()]
    builders: dict[str, Any] = {
        "objects": lambda items: np.array(items, dtype=object),
        "tuple": tuple,
        "dict": dict,
        "random_state": _random_state,
        "generator": lambda state: np.random.Generator(_bit_generator(state)),
    }
    return builders[kind](_decode(content, archive))


def _bit_generator(state: dict[str, Any]) -> Any:
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    generator = getattr(np.random, name)()
    generator.state = state
    return generator


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    random_state = np.random.RandomState(_bit_generator(state))
    random_state.set_state(state)
    return random_state
