"""From the user's object to counts, with the genes' names."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from hebbpca._common.extras import needs_extra
from hebbpca._common.inputs import check_rows
from hebbpca._common.types import Array
from hebbpca._rows.opening import is_held_whole, to_host
from hebbpca.cells._counts import CompressedCounts, Counts, DaskCounts, DenseCounts


class Opened(NamedTuple):
    counts: Counts
    names: Array | None  # of the genes
    log1p_record: Any = None  # scanpy's uns["log1p"], if it has taken logarithms

    @property
    def log_of_base(self) -> float:
        base = None if self.log1p_record is None else self.log1p_record.get("base")
        return 1.0 if base is None else math.log(base)


def is_anndata(X: Any) -> bool:
    anndata = sys.modules.get("anndata")
    return anndata is not None and isinstance(X, anndata.AnnData)


@contextmanager
def open_counts(X: Any, layer: str | None, n_threads: int) -> Iterator[Opened]:
    """`layer` applies to an AnnData or its file. A file is open for as long as the context."""
    with ExitStack() as files:
        if isinstance(X, str | os.PathLike):
            matrix, names, record = _open_file(Path(X), layer, files)
        elif is_anndata(X):
            matrix = _layer_of(X.X if layer is None else None, X.layers, layer)
            names, record = X.var_names, X.uns.get("log1p")
        else:  # a table's columns are named, and so are those of an AnnData's `raw`
            matrix = X.X if hasattr(X, "var_names") else X
            names, record = _column_names(X), None
        if names is not None:
            names = np.asarray(names, dtype=object)
        yield Opened(_counts_of(matrix, n_threads), names, record)


def _open_file(path: Path, layer: str | None, files: ExitStack) -> tuple[Any, Any, Any]:
    """AnnData's own `backed` mode would load every layer, and all that is known of the cells."""
    with needs_extra("cells"):
        import h5py
        import zarr
        from anndata.io import read_elem, sparse_dataset

    if path.is_dir():
        root = zarr.open_group(str(path), mode="r")
    else:
        root = files.enter_context(h5py.File(path, "r"))
    if "var" not in root:
        raise ValueError(f"{path} is no AnnData file: it has no 'var'. Pass an .h5ad or a .zarr.")
    matrix = _layer_of(root.get("X"), root.get("layers", {}), layer)
    if not hasattr(matrix, "shape"):
        matrix = sparse_dataset(matrix)
    record = read_elem(root["uns/log1p"]) if "uns/log1p" in root else None
    return matrix, read_elem(root["var"]).index, record


def _layer_of(X: Any, layers: Any, layer: str | None) -> Any:
    if layer is None and X is None:
        raise ValueError(f"The AnnData has no X. Pass layer=, one of {list(layers)}.")
    if layer is not None and layer not in layers:
        raise ValueError(f"The AnnData has no layer {layer!r}. Its layers are {list(layers)}.")
    return X if layer is None else layers[layer]


def _column_names(X: Any) -> Any:
    for attribute in ("var_names", "column_names", "columns"):
        if (names := getattr(X, attribute, None)) is not None:
            return list(names) if all(isinstance(name, str) for name in names) else None
    return None


def _counts_of(X: Any, n_threads: int) -> Counts:
    if hasattr(X, "numblocks"):
        return DaskCounts(X, n_threads)
    is_compressed = getattr(X, "format", None) in ("csr", "csc")
    if is_compressed and (scipy.sparse.issparse(X) or hasattr(X, "group")):
        return CompressedCounts(X, n_threads)
    if is_held_whole(X) or not (hasattr(X, "shape") and hasattr(X, "__getitem__")):
        X = check_rows(to_host(X), remedy="Drop or fill such values.")
    return (CompressedCounts if scipy.sparse.issparse(X) else DenseCounts)(X, n_threads)
