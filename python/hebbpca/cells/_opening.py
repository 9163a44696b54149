"""From the user's object to a source of counts, with what an AnnData says about them."""

import math
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hebbpca._common.extras import is_a, needs_extra
from hebbpca._common.files import WatchedFiles
from hebbpca._rows.sources import ChunkedSource, open_source


class Annotations(NamedTuple):
    gene_names: Any = None
    read_obs: Callable[[], Any] | None = None  # gives the table with a row for each cell
    log1p_record: Any = None  # scanpy's uns["log1p"], if it has taken logarithms
    is_x: bool = False  # whether the matrix is an AnnData's X, and neither a layer nor its `raw`

    @property
    def log_of_base(self) -> float:
        base = None if self.log1p_record is None else self.log1p_record.get("base")
        return 1.0 if base is None else math.log(base)


def is_anndata(X: Any) -> bool:
    return is_a(X, "anndata", "AnnData")


@contextmanager
def open_counts(
    X: Any, layer: str | None, n_threads: int
) -> Iterator[tuple[ChunkedSource, Annotations]]:
    """`layer` applies to an AnnData or its file. A file is open for as long as the context."""
    with ExitStack() as files:
        if isinstance(X, str | os.PathLike):
            matrix, annotations = _of_path(Path(X), layer, files)
        elif is_anndata(X):
            matrix, annotations = _of_anndata(X, layer)
        elif is_a(X, "anndata", "Raw"):
            matrix, annotations = _of_raw(X)
        else:
            matrix = X.X if hasattr(X, "var_names") else X
            annotations = Annotations(getattr(X, "var_names", None))
        names = annotations.gene_names
        yield open_source(matrix, n_threads, what=("cells", "genes"), names=names), annotations


def _of_anndata(adata: Any, layer: str | None) -> tuple[Any, Annotations]:
    try:
        X = adata.X if layer is None else None
    except KeyError:  # which a backed AnnData raises if its file has no X
        X = None
    record = adata.uns.get("log1p")
    annotations = Annotations(adata.var_names, lambda: adata.obs, record, layer is None)
    return _layer_of(X, adata.layers, layer), annotations


def _of_raw(raw: Any) -> tuple[Any, Annotations]:
    """A `raw` has no `obs` or `uns` of its own. Its `to_adata` takes its owner's, but copies X."""
    owner = raw._adata
    if owner.isbacked and not raw.var_names.equals(owner.raw.var_names):
        raise ValueError(
            "X is a slice of the genes of a backed raw, and AnnData slices only their names, not "
            "their values. Pass the whole raw, and choose with genes=."
        )
    return raw.X, Annotations(raw.var_names, lambda: owner.obs, owner.uns.get("log1p"))


def _of_path(path: Path, layer: str | None, files: ExitStack) -> tuple[Any, Annotations]:
    """AnnData's own `backed` mode would load every layer, and all that is known of the cells."""
    with needs_extra("cells"):
        from anndata.io import read_elem, read_h5ad, sparse_dataset

    root = _root_of(path, files)
    if "var" not in root:
        raise ValueError(f"{path} is no AnnData file: it has no 'var'. Pass an .h5ad or a .zarr.")
    if is_a(root["var"], "h5py", "Dataset"):
        # Before AnnData 0.7, a table was one array. The reader warns as it updates other parts.
        with warnings.catch_warnings(action="ignore"):
            adata = read_h5ad(path, backed="r")
        files.callback(adata.file.close)
        return _of_anndata(adata, layer)
    matrix = _layer_of(root.get("X"), root.get("layers", {}), layer)
    if not hasattr(matrix, "shape"):
        matrix = sparse_dataset(matrix)
    record = read_elem(root["uns/log1p"]) if "uns/log1p" in root else None
    names = read_elem(root["var"]).index
    return matrix, Annotations(names, lambda: read_elem(root["obs"]), record, layer is None)


def _root_of(path: Path, files: ExitStack) -> Any:
    import h5py
    import zarr

    store: Any = str(path)
    if not path.is_dir():
        files.enter_context(WatchedFiles([path]).unchanged())
        if h5py.is_hdf5(path):
            return files.enter_context(h5py.File(path, "r"))
        if not zipfile.is_zipfile(path):
            raise ValueError(f"{path} is no AnnData file: it is neither HDF5 nor a zipped Zarr.")
        store = files.enter_context(zarr.storage.ZipStore(path, mode="r"))
    try:
        return zarr.open_group(store, mode="r")
    except zarr.errors.GroupNotFoundError:
        raise ValueError(f"{path} is no AnnData file: it has no Zarr group at its top.") from None


def _layer_of(X: Any, layers: Any, layer: str | None) -> Any:
    if layer is None and X is None:
        raise ValueError(f"The AnnData has no X. Pass layer=, one of {list(layers)}.")
    if layer is not None and layer not in layers:
        raise ValueError(f"The AnnData has no layer {layer!r}. Its layers are {list(layers)}.")
    return X if layer is None else layers[layer]
