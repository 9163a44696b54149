"""Any input that `transform` takes, as parts that can each be read more than once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from typing import Any

import numpy as np

from hebbpca._common.extras import is_a
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows.opening import is_held_whole, to_host


def measure_rows(X: Any, measure: Callable[[Any], Array]) -> tuple[Array, Any]:
    """What `measure` gives for each row of X, and the rows' pandas index if they have one.

    Batches are taken in a single pass, since a second might be empty, or in another order.
    """
    if not _comes_in_batches(X):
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
    return map(as_float64, model.transform_batches(X))


def as_float64(array: AnyArray) -> Array:
    return np.asarray(to_host(array.compute() if hasattr(array, "dask") else array), np.float64)


def _comes_in_batches(X: Any) -> bool:
    is_array_like = hasattr(X, "shape") or hasattr(X, "__array__") or is_held_whole(X)
    if is_array_like or isinstance(X, Sequence | Mapping | Set):
        return False
    return callable(X) or isinstance(X, Iterable)


def _index_of(X: Any) -> Any:
    return X.index if is_a(X, "pandas", "DataFrame") else None
