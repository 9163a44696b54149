"""What a fitted model computes for rows with gaps. These run wherever the rows are."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from hebbpca import _core
from hebbpca._common.memory import require_memory
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Decoding, Frame
from hebbpca._pca.gaps.gaussian import Gaussian, noise_floor
from hebbpca._rows.base import BATCH_ELEMENTS, Batch, RowFunction
from hebbpca._rows.host import HostBatch
from hebbpca._rows.opening import to_host

# A component with no more variance than the noise still needs a code to read its score from.
_FAINTEST_SIGNAL = 1e-30


@dataclass(frozen=True)
class GapReader:
    """A fitted model's view of rows with gaps. It leaves out the columns that had no values."""

    frame: Frame  # of every column, with the gaps left as NaN
    fill: Array  # each column's mean, or NaN if it had no values
    model: Gaussian  # of the other columns
    fills_by_model: bool

    @classmethod
    def of(
        cls,
        frame: Frame,
        fill: Array,
        V: Array,
        variances: Array,
        noise: float,
        *,
        fills_by_model: bool,
    ) -> Self:
        V = V[~np.isnan(fill)]
        if V.shape[0] == V.shape[1]:  # the last variance serves as the noise
            noise = float(variances.min())
        if noise == 0:
            noise = noise_floor(V**2 @ variances)
        signal = np.maximum(variances - noise, _FAINTEST_SIGNAL * noise)
        decoding = Decoding(
            has_gaps=True, lowest=frame.decoding.lowest, highest=frame.decoding.highest
        )
        return cls(
            Frame(frame.centre, frame.gain, 0, decoding),
            fill,
            Gaussian(V, signal, noise),
            fills_by_model,
        )

    @cached_property
    def columns(self) -> Array | slice:
        is_empty = np.isnan(self.fill)
        return np.flatnonzero(~is_empty) if is_empty.any() else slice(None)

    @property
    def mean_filling(self) -> Frame:
        frame, decoding = self.frame, self.frame.decoding
        fill = np.nan_to_num(self.fill)
        return Frame(
            frame.centre, frame.gain, 0, Decoding((), True, fill, decoding.lowest, decoding.highest)
        )

    def unless_complete(self, of_complete: RowFunction, with_gaps: RowFunction) -> RowFunction:
        """Sparse rows with no gaps keep the function whose cost follows their nonzeros."""
        return with_gaps if np.isnan(self.fill).any() else partial(_choose, of_complete, with_gaps)

    def scores(self, divisors: Array, batch: Batch) -> AnyArray:
        """Vᵀ times the row as the model fills it, over `divisors`."""
        factors = 1 / (self.model.shrinkage * divisors)

        def of_tile(tile: Batch) -> Array:
            return np.asarray(self._infer(self._framed(tile), tile)[0] * factors)

        def in_place(part: Batch) -> Array:
            codes = self._infer_in_frame(part, self._frame_of_columns)[0]
            if not np.isfinite(codes).all():  # an unusable value always reaches them
                _by_tiles(of_tile, part, len(factors))  # framing the rows says where it is
            return np.asarray(codes * factors)

        if not batch.is_on_host:
            return _by_tiles(of_tile, batch, len(factors))
        return _by_tiles(in_place, batch, len(factors), BATCH_ELEMENTS // 4 // (len(factors) + 2))

    def squared_errors(self, units: Array, batch: Batch) -> AnyArray:
        """The squared distance of the observed entries from their reconstruction."""
        V, squared_units = self.model.V, units[self.columns] ** 2

        def of_tile(tile: Batch) -> Array:
            Z = self._framed(tile)
            errors = Z - np.where(np.isnan(Z), self._fills(Z, tile), Z) @ V @ V.T
            return np.asarray(np.nan_to_num(errors, copy=False) ** 2 @ squared_units)

        return _by_tiles(of_tile, batch)

    def log_likelihoods(self, batch: Batch) -> AnyArray:
        """Those of the observed entries, in the input's units."""
        model, gain = self.model, self.frame.gain[self.columns]
        for_each_value = math.log(2 * math.pi * model.noise) - 2 * np.log(gain)

        def of_tile(tile: Batch) -> Array:
            Z = self._framed(tile)
            codes, squared_errors, log_determinants = self._infer(Z, tile)
            log_determinants += ~np.isnan(Z) @ for_each_value - np.log(model.noise_shares).sum()
            distances = squared_errors / model.noise + codes**2 @ (1 / model.variances)
            return np.asarray(-0.5 * (log_determinants + distances))

        return _by_tiles(of_tile, batch)

    def imputed(self, batch: Batch) -> AnyArray:
        """The rows as they are stored, with each gap filled."""
        n, columns = batch.n_features, self.columns
        as_stored = Frame(np.zeros(n), np.ones(n), 0, Decoding(has_gaps=True))

        def of_tile(tile: Batch) -> Array:
            X, fills = np.asarray(to_host(tile.framed(as_stored))), self.fill
            if self.fills_by_model:
                fills = np.full(X.shape, np.nan)
                fills[:, columns] = (
                    self._fills(self._framed(tile), tile) / self.frame.gain[columns]
                    + self.frame.centre[columns]
                )
            return np.where(np.isnan(X), fills, X)

        return _by_tiles(of_tile, batch, n)

    def _framed(self, tile: Batch) -> Array:
        return np.asarray(to_host(tile.framed(self.frame)))[:, self.columns]

    def _fills(self, Z: Array, tile: Batch) -> Array:
        """What would stand in each place of Z, if it were a gap."""
        if self.fills_by_model:
            return self._infer(Z, tile)[0] @ self.model.U.T
        return ((self.fill - self.frame.centre) * self.frame.gain)[self.columns]

    @cached_property
    def _frame_of_columns(self) -> Frame:
        frame, columns = self.frame, self.columns
        if isinstance(columns, slice):
            return frame
        bounds = {
            name: bound[columns]
            for name in ("lowest", "highest")
            if len(bound := getattr(frame.decoding, name))
        }
        return Frame(
            frame.centre[columns], frame.gain[columns], 0, Decoding(columns, True, **bounds)
        )

    def _infer(self, Z: Array, tile: Batch) -> tuple[Array, Array, Array]:
        n = Z.shape[1]
        as_framed = Frame(np.zeros(n), np.ones(n), 0, Decoding(has_gaps=True))
        return self._infer_in_frame(HostBatch(Z, None, tile.n_threads), as_framed)

    def _infer_in_frame(self, batch: Batch, frame: Frame) -> tuple[Array, Array, Array]:
        """Each row's code s, ‖e‖² and log |A|, as cpp/operators/gaps/gaps.hpp defines them."""
        assert isinstance(batch, HostBatch)
        Z = batch.unweighted().operator(frame)
        return _core.infer_gaps(Z, self.model.U, self.model.noise_shares, batch.n_threads)


def _choose(of_complete: RowFunction, with_gaps: RowFunction, batch: Batch) -> AnyArray:
    if isinstance(batch, HostBatch) and batch.is_sparse and not np.isnan(batch.X.data).any():
        return of_complete(batch)
    return with_gaps(batch)


def _by_tiles(
    function: Callable[[Batch], Array], batch: Batch, width: int | None = None, most_rows: int = 0
) -> AnyArray:
    """The function's results for a few rows at a time: `width` for each row, or a single one."""
    shape = (batch.n_rows,) if width is None else (batch.n_rows, width)
    require_memory(
        math.prod(shape) * batch.dtype.itemsize, "The result", "Write it to disk with out=."
    )
    results, row = np.empty(shape, batch.dtype), 0
    for tile in batch.split(max(most_rows or BATCH_ELEMENTS // 8 // batch.n_features, 1)):
        if tile.n_rows:
            results[row : row + tile.n_rows] = function(tile)
        row += tile.n_rows
    return batch.nearby(results, batch.dtype)
