"""Every kind of object that holds rows, in one ordered table: how to know it, and to open it."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from hebbpca._common.dataframes import Dataframe, column_labels, is_dataframe
from hebbpca._common.extras import is_a, needs_extra
from hebbpca._common.inputs import check_rows
from hebbpca._common.types import AnyArray
from hebbpca._rows.base import Batch
from hebbpca._rows.batches import BatchRows
from hebbpca._rows.dataframes import batch_of_dataframe, rows_of_dataframe
from hebbpca._rows.host import HostBatch
from hebbpca._rows.items import Weighted
from hebbpca._rows.partitioned import Partitioned
from hebbpca._rows.readers import CalledRows, ConvertedRows, SlicedRows, StoredCscRows
from hebbpca._rows.tensors import HostJaxBatch, HostTensorBatch, tensors_memory


def _batch_of_array(X: Any, first_row: int, gaps: bool) -> Batch:
    batch = HostBatch(check_rows(X, first_row, gaps=gaps), None, 1)
    if not isinstance(X, np.ndarray):
        batch.column_labels = column_labels(X)
    return batch


class Container(NamedTuple):
    holds: Callable[[Any], bool]
    # Whether X is in memory or on a device, as opposed to being read on demand.
    is_held_whole: bool = False
    # From X, the number of its first row and whether gaps are allowed, to all its rows at once.
    batch: Callable[[Any, int, bool], Batch] = _batch_of_array
    # From X and whether gaps are allowed, to the rows as they are best read. None means `batch`.
    reader: Callable[[Any, bool], Batch | Partitioned | None] = lambda X, gaps: None
    # The values in this process's memory, if another library keeps them.
    to_host: Callable[[Any], AnyArray] = lambda X: X
    # Why X cannot be read, and what to write instead.
    refusal: str | None = None


def container_of(X: Any) -> Container:
    if type(X) is np.ndarray:  # first, since calls may be tiny and many
        return _ARRAY
    return next(container for container in _CONTAINERS if container.holds(X))


def register(container: Container) -> None:
    """Add a kind from a layer above. It is asked before those below."""
    _CONTAINERS.insert(0, container)


def without_labels(X: Any) -> Any:
    """What an xarray wraps: an array in memory or on Dask, or one that is read when sliced."""
    if not is_a(X, "xarray", "DataArray", "Variable"):
        return X
    variable = getattr(X, "variable", X)
    return variable.data if variable.chunks or getattr(variable, "_in_memory", False) else variable


def _batch_of_xarray(X: Any, first_row: int, gaps: bool) -> Batch:
    values = without_labels(X)
    values = values.to_numpy() if is_a(values, "xarray", "Variable") else values
    return container_of(values).batch(values, first_row, gaps)


def _reader_of_xarray(X: Any, gaps: bool) -> Batch | Partitioned | None:
    values = without_labels(X)
    if is_a(values, "xarray", "Variable"):
        return SlicedRows(values, values.shape)
    return container_of(values).reader(values, gaps)


def _is_dask(X: Any) -> bool:
    is_lazy = "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X)
    return bool(is_lazy) and not is_a(X, "xarray", "Dataset")


def _reader_of_dask(X: Any, gaps: bool) -> Partitioned:
    with needs_extra("dask"):
        from hebbpca._rows.cluster import DaskRows
    return DaskRows(X)


def _has(*attributes: str) -> Callable[[Any], bool]:
    return lambda X: all(hasattr(X, attribute) for attribute in attributes)


def _is(library: str, *kinds: str) -> Callable[[Any], bool]:
    return lambda X: is_a(X, library, *kinds)


def _is_iterable_of_batches(X: Any) -> bool:
    is_array_like = hasattr(X, "__array__") or isinstance(X, Sequence | Set)
    return isinstance(X, Iterable) and not is_array_like


_ARRAY = Container(lambda X: isinstance(X, np.ndarray), True, reader=ConvertedRows.of_array)

_CONTAINERS = [
    # In memory
    _ARRAY,
    Container(lambda X: type(X) in (list, tuple)),
    Container(lambda X: isinstance(X, Batch), True, lambda X, *_: X),
    Container(
        is_dataframe,
        True,
        lambda X, *_: batch_of_dataframe(Dataframe(X)),
        lambda X, _: rows_of_dataframe(X),
    ),
    Container(scipy.sparse.issparse, True),
    Container(
        _is("torch", "Tensor"),
        True,
        lambda X, *_: HostTensorBatch(check_rows(tensors_memory(X)), None, 1),
        to_host=tensors_memory,
    ),
    Container(
        _is("jax", "Array"), True, lambda X, *_: HostJaxBatch(check_rows(np.asarray(X)), None, 1)
    ),
    # Read on demand
    Container(_is("xarray", "DataArray", "Variable"), False, _batch_of_xarray, _reader_of_xarray),
    Container(_is_dask, reader=_reader_of_dask),
    Container(lambda X: isinstance(X, BatchRows), reader=lambda X, _: X),
    Container(StoredCscRows.suits, reader=lambda X, _: StoredCscRows(X)),
    # Those that would pass for one of the general kinds below, and then fail obscurely
    Container(
        lambda X: isinstance(X, Weighted),
        refusal="X is Weighted, which this call does not take. Pass X.X, and the weights as "
        "sample_weight if there is such an argument.",
    ),
    Container(
        lambda X: isinstance(X, str | bytes | os.PathLike),
        refusal="X is a path or text, and no file is opened here. Open it first, with "
        "np.load(path, mmap_mode='r'), pd.read_csv(path), h5py.File(path)[name] or the like.",
    ),
    Container(
        _is("xarray", "Dataset"),
        refusal="X is an xarray Dataset. Pass one of its variables, or X.to_dataarray().",
    ),
    Container(
        _is("polars", "LazyFrame"),
        refusal="X is a LazyFrame. Pass X.collect(), or lambda: X.collect_batches() if that is "
        "too large for memory.",
    ),
    Container(
        _is("pyarrow.dataset", "Dataset", "Scanner", "Fragment"),
        refusal="X is an Arrow dataset. Pass lambda: X.to_batches(), or X.to_table() if that "
        "fits in memory.",
    ),
    Container(
        _is("pyarrow.parquet", "ParquetFile"),
        refusal="X is a ParquetFile. Pass lambda: X.iter_batches(), or X.read() if that fits in "
        "memory.",
    ),
    Container(
        _is("scipy.sparse.linalg", "LinearOperator"),
        refusal="X is a LinearOperator, which has no rows to read. For its leading singular "
        "vectors, use hebbpca.linalg.svd(X, k).",
    ),
    Container(_has("obs", "X"), refusal="X is a whole AnnData. Pass its matrix, X.X, or a layer."),
    Container(
        lambda X: isinstance(X, Mapping),
        refusal="X, or a batch of it, is a dict or another mapping. Pass the array in it, X[key], "
        "or pd.DataFrame(X) if its values are columns.",
    ),
    # Known by what they can do
    Container(lambda X: hasattr(X, "columns") or hasattr(X, "__array_namespace__"), True),
    Container(_has("shape", "__getitem__"), reader=lambda X, _: SlicedRows(X, X.shape)),
    Container(_has("get_shape", "__getitem__"), reader=lambda X, _: SlicedRows(X, X.get_shape())),
    Container(callable, reader=lambda X, _: CalledRows(X)),
    Container(
        _is_iterable_of_batches,
        reader=lambda X, _: CalledRows(lambda: X, is_spent_by_a_pass=isinstance(X, Iterator)),
    ),
    Container(lambda X: True),
]
