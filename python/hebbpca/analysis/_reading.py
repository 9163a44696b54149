"""Any input that `transform` takes, as parts that can each be read more than once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from typing import Any

import numpy as np

from hebbpca._common.extras import is_a
from hebbpca._common.memory import require_memory
from hebbpca._common.threads import thread_count
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Decoding, Frame
from hebbpca._pca.projection import Projection
from hebbpca._rows import Batch, Rows, Weighted
from hebbpca._rows.base import TILE_ELEMENTS
from hebbpca._rows.gathering import stacked_blocks
from hebbpca._rows.host import HostBatch
from hebbpca._rows.opening import as_float64, is_held_whole


def measure_rows(model: Any, X: Any, measure: Callable[[Any], Array]) -> tuple[Array, Any]:
    """What `measure` gives for each row of X, and the rows' pandas index if they have one.

    Batches are taken in a single pass, since a second might be empty, or in another order.
    """
    if not (isinstance(model, Projection) and _comes_in_batches(X)):
        results, indexes = [measure(X)], [_index_of(X)]
    else:
        results, indexes, row = [], [], 0
        for batch in X() if callable(X) else X:
            try:
                results.append(measure(partial(iter, [batch])))
            except ValueError as error:
                raise ValueError(f"In the batch that starts at row {row}: {error}") from error
            indexes.append(_index_of(batch))
            row += len(results[-1])
    if not any(map(len, results)):
        raise ValueError("X has 0 samples.")
    is_indexed = all(index is not None for index in indexes)
    return np.concatenate(results), indexes[0].append(indexes[1:]) if is_indexed else None


def score_batches(model: Any, X: Any) -> Iterator[Array]:
    """The scores in NumPy, a few rows at a time, whatever `set_output` has chosen."""
    parts = model.transform_batches(X) if isinstance(model, Projection) else [model.transform(X)]
    return map(as_float64, parts)


def host_parts(model: Projection, X: Any) -> Iterator[HostBatch]:
    """X, checked against the model, in parts that lie in this process's memory."""
    copy = partial(_host_copy, model._takes_gaps)
    for part in model._open(X).map_batches(copy):
        yield HostBatch(part.X, None, thread_count(model.n_threads))


def standardized_tiles(model: Projection, part: HostBatch) -> Iterator[tuple[HostBatch, Array]]:
    """A few rows at a time, and their values in standardized units, with NaN in the gaps."""
    frame = model._frame()
    lowest, highest = frame.decoding.lowest, frame.decoding.highest
    decoding = Decoding(has_gaps=model._takes_gaps, lowest=lowest, highest=highest)
    frame = Frame(frame.centre, frame.gain, 0, decoding)
    for tile in part.split(max(TILE_ELEMENTS // part.n_features, 1)):
        Z = tile.framed(frame)
        Z[:, ~model._has_values()] = np.nan
        yield tile, Z


def copy_into_memory(rows: Rows, purpose: str, *, gaps: bool) -> tuple[AnyArray, Array | None]:
    """All the rows as one array or CSR matrix, and their weights if they have any."""
    parts, n_bytes = [], 0
    for part in rows.map_batches(partial(_host_copy, gaps)):
        parts.append(part)
        n_bytes += part.X.nbytes if isinstance(part.X, np.ndarray) else 2 * part.X.data.nbytes
        require_memory(2.0 * n_bytes, purpose, "Pass a sample of its rows.")
    return stacked_blocks(parts)


def _host_copy(gaps: bool, batch: Batch) -> Weighted:
    weights = None if batch.weights is None else batch.weights.copy()
    return Weighted(batch.host_copy(gaps=gaps), weights)


def _comes_in_batches(X: Any) -> bool:
    is_array_like = hasattr(X, "shape") or hasattr(X, "__array__") or is_held_whole(X)
    if is_array_like or isinstance(X, Sequence | Mapping | Set):
        return False
    return callable(X) or isinstance(X, Iterable)


def _index_of(X: Any) -> Any:
    if is_a(X, "anndata", "AnnData"):
        return X.obs_names
    return X.index if is_a(X, "pandas", "DataFrame") else None
