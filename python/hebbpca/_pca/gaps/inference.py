"""What a fitted model computes for rows with gaps. These run wherever the rows are."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from hebbpca import _core
from hebbpca._common.memory import require_memory
from hebbpca._common.types import AnyArray, Array
from hebbpca._core import Decoding, Frame
from hebbpca._pca.gaps.gap_model import GapModel, leaving_gaps
from hebbpca._pca.gaps.gaussian import Gaussian, noise_floor
from hebbpca._rows.base import TILE_ELEMENTS, Batch, RowFunction
from hebbpca._rows.host import HostBatch
from hebbpca._rows.opening import as_float64, to_host

# A component with no more variance than the noise still needs a code to read its score from.
_FAINTEST_SIGNAL = 1e-30


class _Inferred(NamedTuple):
    """Each row's s, Wᵀẑ, ‖e‖² and log |A|, as cpp/operators/gaps/gaps.hpp defines them."""

    codes: Array
    outputs: Array
    squared_errors: Array
    log_determinants: Array


@dataclass(frozen=True)
class GapReader:
    """A fitted model's view of rows with gaps. It leaves out the columns that had no values."""

    frame: Frame  # of every column, with the gaps left as NaN
    fill: Array  # each column's mean, or NaN if it had no values
    model: Gaussian  # of the other columns
    richer: GapModel | None  # what fills the gaps, if `model` does not
    fills_by_model: bool

    @classmethod
    def of(
        cls,
        frame: Frame,
        fill: Array,
        V: Array,
        variances: Array,
        noise: float,
        richer: GapModel | None,
        *,
        fills_by_model: bool,
    ) -> Self:
        V = V[~np.isnan(fill)]
        if V.shape[0] == V.shape[1]:  # the last variance serves as the noise
            noise = float(variances.min())
        if noise == 0:
            noise = noise_floor(V**2 @ variances)
        signal = np.maximum(variances - noise, _FAINTEST_SIGNAL * noise)
        return cls(
            Frame(frame.centre, frame.gain, 0, leaving_gaps(frame.decoding)),
            fill,
            Gaussian(V, signal, noise),
            richer,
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
        row_size = len(divisors) + len(self._filler.signal) + 2
        row_size = row_size if batch.is_on_host else batch.n_features
        return _by_tiles(
            lambda tile: self._scores(tile) / divisors, batch, (len(divisors),), row_size
        )

    def squared_errors(self, units: Array, batch: Batch) -> AnyArray:
        """The squared distance of the observed entries from their reconstruction."""
        V, squared_units = self.model.V, units[self.columns] ** 2

        def of_tile(tile: Batch) -> Array:
            if self.fills_by_model:
                scores = self._scores(tile)
            else:
                scores = self._framed(tile, self.mean_filling) @ V
            squares = np.square(self._framed(tile, self.frame) - scores @ V.T)
            return np.asarray(np.fmax(squares, 0, out=squares) @ squared_units)  # 0 for a NaN

        return _by_tiles(of_tile, batch, (), batch.n_features)

    def log_likelihoods(self, batch: Batch) -> AnyArray:
        """Those of the observed entries, in the input's units."""
        model, gain = self._filler.gaussian, self._filler.gain
        for_each_value = math.log(2 * math.pi * model.noise) - 2 * np.log(gain)

        def of_tile(tile: Batch) -> Array:
            codes, _, squared_errors, log_determinants = self._infer(tile, self._filler)
            is_observed = ~np.isnan(self._framed(tile, self.frame))
            log_determinants += is_observed @ for_each_value - np.log(model.noise_shares).sum()
            distances = squared_errors / model.noise + codes**2 @ (1 / model.variances)
            return np.asarray(-0.5 * (log_determinants + distances))

        return _by_tiles(of_tile, batch, (), batch.n_features)

    def imputed(self, batch: Batch) -> AnyArray:
        """The rows as they are stored, with each gap filled."""
        n, filler = batch.n_features, self._filler
        decoder = np.full((len(filler.signal), n), np.nan)  # from a code to the input's units
        decoder[:, self.columns] = filler.gaussian.U.T / filler.gain
        centre = self.fill.copy()
        centre[self.columns] = filler.centre

        def of_tile(tile: Batch) -> Array:
            X: Array = np.require(to_host(tile.framed(_as_stored(n))), requirements=["C", "W"])
            gaps = np.flatnonzero(np.isnan(X))
            if self.fills_by_model:
                fills = self._infer(tile, filler).codes @ decoder
                fills += centre
                X.put(gaps, fills.take(gaps))
            else:
                X.put(gaps, self.fill[gaps % n])
            return X

        return _by_tiles(of_tile, batch, (n,), n)

    def _framed(self, tile: Batch, frame: Frame) -> Array:
        return as_float64(tile.framed(frame))[:, self.columns]

    @cached_property
    def _own_model(self) -> GapModel:
        frame, columns = self.frame, self.columns
        return GapModel.of(frame.centre[columns], frame.gain[columns], self.model)

    @property
    def _filler(self) -> GapModel:
        return self.richer or self._own_model

    def _scores(self, tile: Batch) -> Array:
        own, richer, V = self._own_model, self.richer, self.model.V
        if richer is None:
            return np.asarray(self._infer(tile, own).codes / self.model.shrinkage)
        outputs = self._infer(tile, richer, V * (own.gain / richer.gain)[:, None]).outputs
        return np.asarray(outputs + (richer.centre - own.centre) * own.gain @ V)

    def _infer(self, tile: Batch, by: GapModel, W: Array | None = None) -> _Inferred:
        frame, model = by.frame(self._decoding_of_columns), by.gaussian
        if isinstance(tile, HostBatch):
            Z = tile.unweighted().operator(frame)
        else:
            values = self._framed(tile, self.frame) / self._own_model.gain
            values = (values + (self._own_model.centre - by.centre)) * by.gain
            Z = HostBatch(values, None, tile.n_threads).operator(_as_stored(values.shape[1]))
        W = np.empty((len(by.V), 0)) if W is None else W
        inferred = _Inferred(*_core.infer_gaps(Z, model.U, model.noise_shares, W, tile.n_threads))
        # An unusable value shows in these, and framing the rows says where it is.
        if not (np.isfinite(inferred.codes).all() and np.isfinite(inferred.squared_errors).all()):
            for part in tile.split(max(TILE_ELEMENTS // tile.n_features, 1)):
                part.framed(self.frame)
        return inferred

    @cached_property
    def _decoding_of_columns(self) -> Decoding:
        decoding, columns = self.frame.decoding, self.columns
        if isinstance(columns, slice):
            return decoding
        lowest, highest = decoding.lowest, decoding.highest
        if len(lowest):
            lowest, highest = lowest[columns], highest[columns]
        return Decoding(columns, True, lowest=lowest, highest=highest)


def _as_stored(n: int) -> Frame:
    return Frame(np.zeros(n), np.ones(n), 0, Decoding(has_gaps=True))


def _choose(of_complete: RowFunction, with_gaps: RowFunction, batch: Batch) -> AnyArray:
    if isinstance(batch, HostBatch) and batch.is_sparse and not np.isnan(batch.X.data).any():
        return of_complete(batch)
    return with_gaps(batch)


def _by_tiles(
    function: Callable[[Batch], Array], batch: Batch, width: tuple[int, ...], row_size: int
) -> AnyArray:
    """The function's results, a few rows at a time. It works with `row_size` numbers a row."""
    shape = (batch.n_rows, *width)
    require_memory(
        math.prod(shape) * batch.dtype.itemsize, "The result", "Write it to disk with out=."
    )
    results, row = np.empty(shape, batch.dtype), 0
    for tile in batch.split(max(TILE_ELEMENTS // row_size, 1)):
        if tile.n_rows:
            results[row : row + tile.n_rows] = function(tile)
        row += tile.n_rows
    return batch.nearby(results, batch.dtype)
