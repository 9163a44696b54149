"""The few things that ROBPCA asks of X, each of which is a pass over rows of any kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Frame
from hebbpca._pca.fitting import Fit, fit
from hebbpca._pca.framing import Framing
from hebbpca._pca.options import Options
from hebbpca._pca.row_functions import Quadratic
from hebbpca._rows import Batch, Rows, open_rows
from hebbpca._rows.base import identity_frame
from hebbpca._rows.host import HostBatch
from hebbpca._rows.opening import as_float64

# Results and temporaries are made a tile at a time, of about this many numbers: 1 MB of float64.
_TILE_ELEMENTS = 2**17


@dataclass(frozen=True)
class Table:
    """X, with the settings of its fits. A mask of rows reaches each batch as its weights."""

    X: Any
    n_rows: int
    n_features: int
    dtype: np.dtype[Any]  # of results
    framing: Framing
    n_threads: int

    def fit(self, mask: Array, options: Options) -> Fit:
        """PCA of the marked rows."""
        rows = self._open(mask)
        return fit(rows, rows.moments(), self.framing, options, self.n_threads)

    def values(self, mask: Array) -> Array:
        """The marked rows, dense."""
        return _gathered(self._open(mask), _marked_values)

    def projections(self, frame: Frame, W: Array, mask: Array) -> Array:
        """ZW for the marked rows."""
        function = partial(_marked_projections, frame, W)
        return _gathered(self._open(mask), partial(_by_tiles, function, W.shape[1]))

    def largest_offsets(self, frame: Frame, W: Array, locations: Array, scales: Array) -> Array:
        """Each row's largest |zw − location| / scale over the columns w."""
        function = partial(_largest_offsets, frame, W, locations, scales)
        return _gathered(self._open(), partial(_by_tiles, function, W.shape[1]))

    def squared_distances(self, frame: Frame, V: Array) -> Array:
        """Each row's, from the span of V."""
        rows, (n, k) = self._open(), V.shape
        function = Quadratic(frame, V, np.ones(n), np.zeros(k))
        return _gathered(rows, partial(_by_tiles, function, k + 1 if rows.is_sparse else n))

    def _open(self, mask: Array | None = None) -> Rows:
        return open_rows(self.X, None if mask is None else 1.0 * mask, n_threads=self.n_threads)


def _gathered(rows: Rows, function: Callable[[Batch], Array]) -> Array:
    return np.concatenate([as_float64(part) for part in rows.map_batches(function)])


def _by_tiles(function: Callable[[Batch], AnyArray], row_size: int, batch: Batch) -> Array:
    tiles = batch.split(max(batch.part_size * _TILE_ELEMENTS // row_size, 16))
    with np.errstate(over="ignore"):  # a distance that overflows is still the largest
        return np.concatenate([as_float64(function(tile)) for tile in tiles])


def _marked_values(batch: Batch) -> Array:
    as_stored = identity_frame(batch.n_features)
    picked = _picked(batch)
    parts = [batch.rows(i, i + 1) for i in _marked(batch).tolist()] if picked is None else [picked]
    rows = [as_float64(part.framed(as_stored)) for part in parts]
    return np.concatenate([np.empty((0, batch.n_features)), *rows])


def _marked_projections(frame: Frame, W: Array, tile: Batch) -> Array:
    if (picked := _picked(tile)) is not None:
        return as_float64(picked.project(frame, W))
    return as_float64(tile.project(frame, W))[_marked(tile)]


def _largest_offsets(frame: Frame, W: Array, locations: Array, scales: Array, tile: Batch) -> Array:
    offsets = as_float64(tile.project(frame, W)) - locations
    offsets /= scales
    return np.asarray(np.abs(offsets, out=offsets).max(axis=1))


def _marked(batch: Batch) -> Array:
    assert batch.weights is not None
    return np.flatnonzero(batch.weights)


def _picked(batch: Batch) -> Batch | None:
    """A copy of the marked rows, if they are few, and of an array or a CSR matrix."""
    marked = _marked(batch)
    if type(batch) is not HostBatch or 2 * len(marked) > batch.n_rows:
        return None
    return HostBatch(batch.X[marked], None, batch.n_threads)
