"""Models in files: a zip of .npy arrays and a JSON manifest, with no pickle inside."""

import json
import os
import zipfile
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hebbpca._common.files import replacing
from hebbpca._common.stored_names import STORED_NAMES, class_named
from hebbpca._common.types import Array
from hebbpca._storage.encoding import decode, encode
from hebbpca._storage.migrations import VERSION_1_CLASSES, check_format_version
from hebbpca._storage.model import Model, restored

_MANIFEST = "hebbpca.json"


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
    if not isinstance(model, Model) or type(model) not in STORED_NAMES:
        name = type(model).__name__
        raise TypeError(f"save takes one of hebbpca's own estimators; got {name}. Use pickle.")
    check_is_fitted(model)
    arrays: list[Array] = []
    parts = {key: encode(part, arrays) for key, part in model.__getstate__().items()}
    manifest = json.dumps({"class": STORED_NAMES[type(model)], **parts}, allow_nan=False)
    with replacing(path) as (file,), zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_MANIFEST, manifest)
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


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
            name = manifest.pop("class")
            cls = class_named(VERSION_1_CLASSES[name] if version == 1 else name)
            model = restored(cls, {key: decode(part, archive) for key, part in manifest.items()})
            model.get_params()
            check_is_fitted(model, "n_features_in_")
        except ModuleNotFoundError as error:  # the module of a class that we do not have
            raise _unreadable(path, error) from error
        except ImportError:  # an extra is missing, and the message names it
            raise
        except Exception as error:
            raise _unreadable(path, error) from error
    return model


def _unreadable(path: object, error: Exception) -> ValueError:
    return ValueError(f"{path} is not a model saved by hebbpca, or is damaged: {error!r}")
