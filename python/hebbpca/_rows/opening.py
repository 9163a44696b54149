"""From the user's object and weights to rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hebbpca._common.inputs import DROP_OR_IMPUTE, check_rows, check_weights
from hebbpca._common.types import AnyArray, Array
from hebbpca._rows.base import Batch, Rows
from hebbpca._rows.containers import Container, container_of
from hebbpca._rows.items import is_bare_pair, rows_and_weights, unwrapped, warn_if_labels


def open_rows(
    X: Any,
    sample_weight: Any = None,
    *,
    n_threads: int,
    single_pass: bool = False,
    gaps: bool = False,
    weighted: bool = True,
) -> Rows:
    """The rows of whatever the user passed. No more than a first batch is read.

    With `gaps`, masked values reach the core as NaN, as nulls always do. Unless the rows are
    `weighted`, any weights that come with them are not looked at.
    """
    X, sample_weight = unwrapped(X, sample_weight)
    container, sample_weight = readable_container(X), sample_weight if weighted else None
    reader = container.reader(X, gaps) or container.batch(X, 0, gaps)
    if isinstance(reader, Batch):
        return _placed(reader, sample_weight, n_threads, 0)
    if reader.is_spent_by_a_pass and not single_pass:
        raise ValueError(
            f"X is a {type(X).__name__}, which can be read only once. Use StreamingPCA for one "
            "pass, or pass a function that returns a fresh iterator of batches."
        )
    return reader.opened(BatchOpener(sample_weight, n_threads, gaps, weighted))


def open_batch(
    X: Any, sample_weight: Any, n_threads: int, first_row: int = 0, *, gaps: bool = False
) -> Batch:
    """All of X at once."""
    batch = readable_container(X).batch(X, first_row, gaps)
    return _placed(batch, sample_weight, n_threads, first_row)


def host_array(X: Any) -> AnyArray:
    """All of X as a NumPy array or a CSR matrix, for code that takes no `Rows`."""
    return check_rows(readable_container(X).to_host(X), remedy=DROP_OR_IMPUTE)


def open_weights(sample_weight: Any, n_rows: int | None) -> Array | None:
    return None if sample_weight is None else check_weights(to_host(sample_weight), n_rows)


def to_host(array: AnyArray) -> AnyArray:
    """Bring an array from its device. Anything else is returned as it is."""
    return container_of(array).to_host(array)


def as_float64(result: AnyArray) -> Array:
    """A row function's result as a NumPy array, wherever it lies. One on Dask is computed."""
    return np.asarray(to_host(result.compute() if hasattr(result, "dask") else result), np.float64)


def is_held_whole(X: Any) -> bool:
    """Whether X is in memory or on a device, as opposed to being read on demand."""
    return container_of(X).is_held_whole


def readable_container(X: Any) -> Container:
    if (container := container_of(X)).refusal is not None:
        raise ValueError(container.refusal)
    return container


def _placed(batch: Batch, sample_weight: Any, n_threads: int, first_row: int) -> Batch:
    batch.n_threads, batch.first_row = n_threads, first_row
    batch.weights = open_weights(sample_weight, batch.n_rows)
    return batch


@dataclass
class BatchOpener:
    """Opens what a reader yields, for one call of an estimator."""

    sample_weight: Any
    n_threads: int
    gaps: bool
    weighted: bool
    _has_seen_a_pair: bool = False

    def check_weights(self, n_rows: int | None) -> None:
        self.sample_weight = open_weights(self.sample_weight, n_rows)

    def batches(self, items: Iterable[Any]) -> Iterator[Batch]:
        """One pass. `check_weights` comes before the first."""
        weights, row = self.sample_weight, 0
        for item in items:
            X, own_weights = rows_and_weights(item)
            if not self.weighted:
                own_weights = None
            elif not self._has_seen_a_pair and is_bare_pair(item):
                self._has_seen_a_pair = True
                warn_if_labels(to_host(own_weights))
            batch = open_batch(X, own_weights, self.n_threads, row, gaps=self.gaps)
            if weights is not None:
                if own_weights is not None:
                    raise ValueError("Give weights in sample_weight or in the batches, not both.")
                part = weights[row : row + batch.n_rows] if weights.ndim else weights
                batch.weights = open_weights(part, batch.n_rows)
            row += batch.n_rows
            yield batch
        if weights is not None and weights.ndim and row:
            open_weights(weights, row)
